//! Closed-loop simulation with Gaussian noise.

use std::f64::consts::TAU;

use faer::{Col, ColRef};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::dense::{DenseMatrix, factor_covariance};
use super::error::check_result_size;
use super::problem::read_matrix;
use super::{Error, Matrix, Problem};

/// The gains to apply, optimal or not.
#[derive(Clone, Copy, Debug)]
pub enum Feedback<'a> {
    /// One gain, for this many periods.
    Constant(&'a Matrix, usize),
    /// A gain for each period, after which the terminal cost is paid.
    ByStage(&'a [Matrix]),
}

/// One simulated trajectory.
#[derive(Clone, Debug, PartialEq)]
pub struct Trajectory {
    /// A row for each period, and one for the final state.
    pub states: Matrix,
    /// A row for each period.
    pub controls: Matrix,
    /// Each period's cost, undiscounted.
    pub costs: Vec<f64>,
    /// The discounted sum of the costs, with the terminal cost.
    pub total_cost: f64,
}

impl Problem {
    /// Runs the system from `start`. The same seed gives the same noise.
    pub fn simulate(&self, feedback: Feedback, start: &[f64], seed: u64) -> Result<Trajectory, Error> {
        let system = self.validate()?;
        let (n, m) = (system.n_states(), system.n_controls());
        let (gains, periods) = match feedback {
            Feedback::Constant(gain, periods) => (std::slice::from_ref(gain), periods),
            Feedback::ByStage(gains) => (gains, gains.len()),
        };
        for gain in gains {
            read_matrix("the gain", Some(gain), (m, "control"), (n, "state"))?;
        }
        if start.len() != n || !start.iter().all(|entry| entry.is_finite()) {
            return Err(Error::Invalid(format!(
                "the start must hold a finite number for each of the {n} states, not {start:?}"
            )));
        }
        check_result_size(periods, n + m + 1)?;
        let noise_factor = self.noise.as_ref().map(|_| factor_covariance(&system.noise)).transpose()?;
        let bilinear_form =
            |left: &Col<f64>, matrix: &DenseMatrix, right: &Col<f64>| left.transpose() * (matrix * right);

        let (mut rng, mut x) = (Pcg64::seed_from_u64(seed), ColRef::from_slice(start).to_owned());
        let (mut states, mut controls, mut costs) = (start.to_vec(), Vec::new(), Vec::new());
        let (mut total_cost, mut weight) = (0.0, 1.0);
        for (period, gain) in gains.iter().cycle().take(periods).enumerate() {
            system.report_progress(period)?;
            let u = -(gain.view() * &x);
            let cost = bilinear_form(&x, &system.q, &x)
                + bilinear_form(&u, &system.r, &u)
                + 2.0 * bilinear_form(&x, &system.cross, &u);
            x = &system.a * &x + &system.b * &u;
            if let Some(noise_factor) = &noise_factor {
                x += noise_factor * Col::from_fn(n, |_| sample_standard_normal(&mut rng));
            }
            if !(cost.is_finite() && x.is_all_finite()) {
                return Err(Error::Overflow(period + 1));
            }
            states.extend(x.iter());
            controls.extend(u.iter().map(|entry| entry + 0.0));
            costs.push(cost);
            total_cost += weight * cost;
            weight *= self.discount;
        }
        if matches!(feedback, Feedback::ByStage(_)) {
            total_cost += weight * bilinear_form(&x, &system.terminal, &x);
        }
        let (states, controls) = (Matrix::new(periods + 1, n, states)?, Matrix::new(periods, m, controls)?);
        Ok(Trajectory { states, controls, costs, total_cost })
    }
}

/// The Box-Muller transform.
fn sample_standard_normal(rng: &mut Pcg64) -> f64 {
    let (radial, angular): (f64, f64) = (rng.random(), rng.random());
    (-2.0 * (1.0 - radial).ln()).sqrt() * (TAU * angular).cos()
}
