//! Infinite horizon: Newton's method for the discrete algebraic Riccati equation (Hewer, 1971), which is
//! policy iteration.
//!
//! From a stabilizing gain, `X` decreases to the stabilizing solution, and every iterate's gain is
//! stabilizing. Each step solves for a correction from the residual, so it also acts as iterative refinement.
//! The iteration stops when the correction is within the rounding error of the residual.

use faer::Scale;

use super::dense::{
    DenseMatrix, apply_congruence, compute_product_trace, compute_spectral_radius, diagonal, identity,
    symmetrize,
};
use super::system::LqrSystem;
use super::{Error, Matrix, Problem};

/// Far from the solution, a step may only halve the error.
const MAX_ITERATIONS: usize = 200;
/// Exact steps never increase the cost, so this many increases show that rounding error dominates.
const MAX_COST_INCREASES: usize = 4;
/// A solution with a larger estimated relative error is rejected.
const MAX_RELATIVE_ERROR: f64 = 1e-3;

/// The optimal stabilizing feedback for an infinite horizon.
#[derive(Clone, Debug, PartialEq)]
pub struct Regulator {
    /// `K`, controls by states: the control is `u = -Kx`.
    pub gain: Matrix,
    /// `X`: the expected cost from `x` is `x'Xx + constant`.
    pub cost_matrix: Matrix,
    /// The noise's contribution to the cost. With a discount factor of 1 it is infinite, unless the noise has
    /// no cost.
    pub constant: f64,
    /// The long-run average cost per period, if the discount factor is 1.
    pub average_cost: Option<f64>,
    /// The largest entry of the difference between the two sides of the Riccati equation.
    pub residual: f64,
    /// An estimate, not a bound, of the largest error in an entry of `X`.
    pub error_estimate: f64,
    /// The spectral radius of `A - BK`. It is below `1 / sqrt(discount)`, so with discounting the state may
    /// still grow.
    pub spectral_radius: f64,
    /// The number of Newton steps.
    pub iterations: usize,
}

impl Problem {
    /// Solves for an infinite horizon.
    pub fn solve(&self) -> Result<Regulator, Error> {
        let system = self.validate()?;
        if self.terminal_cost.is_some() {
            return Err(Error::Invalid("terminal_cost needs a horizon; give one, or leave it out".into()));
        }
        system.run_newton().map_err(|error| system.diagnose_failure(error))
    }
}

impl LqrSystem<'_> {
    fn run_newton(&self) -> Result<Regulator, Error> {
        let (mut gain, mut x) = self.find_stabilizing_gain()?;
        let (n, mut increase_count) = (self.n_states(), 0);
        for step in 1..=MAX_ITERATIONS {
            gain = self.compute_greedy_gain(&x, Some(&gain))?;
            let Some([correction, rounding]) =
                self.solve_lyapunov(&gain, self.compute_residual(&x, &gain))?
            else {
                let is_marginal = self.compute_stability_margin(&gain)?.abs() < 1e-6;
                return Err(if is_marginal { Error::Marginal } else { Error::IllConditioned });
            };
            x += &correction;
            // Test each diagonal entry separately, because the state variables may differ widely in scale.
            let absolute_tolerance = f64::EPSILON.powi(2) * x.norm_max();
            let has_converged = |i| {
                correction[(i, i)].abs()
                    <= 4.0 * (rounding[(i, i)] + f64::EPSILON * x[(i, i)].abs()) + absolute_tolerance
            };
            increase_count += usize::from(correction.diagonal().column_vector().sum() > 0.0);
            if (0..n).all(has_converged) || increase_count == MAX_COST_INCREASES {
                return self.build_regulator(&x, &gain, &correction, &rounding, step);
            }
        }
        Err(Error::IllConditioned)
    }

    /// `cost + gF'XF - X` for the closed-loop matrix `F`, and an estimate of its rounding error.
    ///
    /// It is computed from `F - I`, which avoids cancellation when `F` is close to the identity.
    fn compute_residual(&self, x: &DenseMatrix, gain: &DenseMatrix) -> [DenseMatrix; 2] {
        let (n, discount) = (self.n_states(), self.discount);
        let increment = &self.a - identity(n) - &self.b * gain;
        let x_increment = x * &increment;
        let change = Scale(2.0) * &x_increment + increment.transpose() * &x_increment;
        let residual = self.compute_stage_cost(gain) + Scale(discount) * change - Scale(1.0 - discount) * x;

        let entrywise_abs = |matrix: &DenseMatrix| {
            DenseMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)].abs())
        };
        let (increment, x) = (entrywise_abs(&increment), entrywise_abs(x));
        let (x_increment, control_cost) =
            (&x * &increment, apply_congruence(&entrywise_abs(gain), &entrywise_abs(&self.r)));
        let rounding = |i| {
            let change = 2.0 * x_increment[(i, i)] + increment.col(i).transpose() * x_increment.col(i);
            let cost = self.q[(i, i)].abs() + control_cost[(i, i)];
            f64::EPSILON * (cost + discount * change + (1.0 - discount) * x[(i, i)])
        };
        [symmetrize(&residual), diagonal(n, rounding)]
    }

    /// One minus the spectral radius of the discounted closed-loop matrix.
    fn compute_stability_margin(&self, gain: &DenseMatrix) -> Result<f64, Error> {
        Ok(1.0 - self.discount.sqrt() * compute_spectral_radius(&self.compute_closed_loop(gain))?)
    }

    fn build_regulator(
        &self,
        x: &DenseMatrix,
        previous_gain: &DenseMatrix,
        correction: &DenseMatrix,
        rounding: &DenseMatrix,
        iterations: usize,
    ) -> Result<Regulator, Error> {
        let (gain, discount) = (self.compute_greedy_gain(x, Some(previous_gain))?, self.discount);
        let spectral_radius = compute_spectral_radius(&self.compute_closed_loop(&gain))?;
        let margin = 1.0 - discount.sqrt() * spectral_radius;
        // A margin that the error in X could explain is treated as 0.
        if margin < 1e-3 {
            let perturbed_margin = self.compute_stability_margin(
                &self.compute_greedy_gain(&(x + rounding - correction), Some(&gain))?,
            )?;
            if margin <= 8.0 * f64::EPSILON || (perturbed_margin - margin).abs() > 0.02 * margin {
                return Err(Error::Marginal);
            }
        }
        let error_estimate = correction.norm_max() + rounding.norm_max();
        if error_estimate > MAX_RELATIVE_ERROR * x.norm_max().max(self.q.norm_max()) {
            return Err(Error::IllConditioned);
        }
        let noise_cost = compute_product_trace(x, &self.noise);
        Ok(Regulator {
            constant: if noise_cost == 0.0 { 0.0 } else { noise_cost * discount / (1.0 - discount) },
            average_cost: (discount == 1.0).then_some(noise_cost),
            residual: self.compute_residual(x, &gain)[0].norm_max(),
            gain: Matrix::from_dense(&gain),
            cost_matrix: Matrix::from_dense(x),
            error_estimate,
            spectral_radius,
            iterations,
        })
    }
}
