//! Doubling algorithms: Smith's squaring iteration for the discrete Lyapunov equation, and the
//! structure-preserving doubling algorithm (SDA) for the Riccati equation. Each step doubles the horizon.

use faer::prelude::Solve;
use faer::{Mat, Scale, Side};

use super::Error;
use super::dense::{DenseMatrix, apply_congruence, diagonal, identity, symmetrize};
use super::system::LqrSystem;

/// The largest `f64` below 1, raised to the power 2^60, is negligible.
const MAX_DOUBLINGS: usize = 60;
/// Doubling stops at this norm of the matrix power. The truncation error is proportional to its square.
const POWER_NORM_TOLERANCE: f64 = 1e-10;

impl LqrSystem<'_> {
    /// Solves the Lyapunov equation `X = cost + gF'XF` for each cost matrix in `sums`, where `F` is the
    /// closed-loop matrix of `gain`. Returns `None` if `gain` is not stabilizing.
    pub(super) fn solve_lyapunov<const N: usize>(
        &self,
        gain: &DenseMatrix,
        mut sums: [DenseMatrix; N],
    ) -> Result<Option<[DenseMatrix; N]>, Error> {
        let mut power = Scale(self.discount.sqrt()) * self.compute_closed_loop(gain);
        for step in 0..MAX_DOUBLINGS {
            self.report_progress(step)?;
            if !(power.is_all_finite() && sums.iter().all(|sum| sum.is_all_finite())) {
                break;
            }
            if power.norm_max() <= POWER_NORM_TOLERANCE {
                return Ok(Some(sums.each_ref().map(symmetrize)));
            }
            sums = sums.map(|sum| apply_congruence(&power, &sum) + sum);
            power = &power * &power;
        }
        Ok(None)
    }

    /// A stabilizing gain and its cost matrix.
    ///
    /// SDA on the original costs gives a nearly optimal gain, but fails if `R` is singular or `Q` does not
    /// detect an unstable mode. With positive definite costs it finds a stabilizing gain whenever one exists.
    pub(super) fn find_stabilizing_gain(&self) -> Result<(DenseMatrix, DenseMatrix), Error> {
        let (n, m) = (self.n_states(), self.n_controls());
        let input_norm_squared =
            |j| Some(self.b.col(j).squared_norm_l2()).filter(|sum| sum.is_normal()).unwrap_or(1.0);
        let regularized = |weight: f64| LqrSystem {
            a: self.a.clone(),
            b: self.b.clone(),
            q: identity(n),
            r: diagonal(m, |j| weight * input_norm_squared(j)),
            cross: Mat::zeros(n, m),
            terminal: Mat::new(),
            noise: Mat::new(),
            ..*self
        };
        // A high control cost gives a small gain, which is less sensitive to rounding error.
        for system in [self, &regularized(1.0), &regularized(1e8)] {
            if let Some(gain) = system.run_doubling()?
                && let Some([cost]) = self.solve_lyapunov(&gain, [self.compute_stage_cost(&gain)])?
            {
                return Ok((gain, cost));
            }
        }
        Err(Error::IllConditioned)
    }

    /// The structure-preserving doubling algorithm: after `k` steps, `cost` is that of `2^k` periods.
    fn run_doubling(&self) -> Result<Option<DenseMatrix>, Error> {
        let Ok(factors) = self.r.llt(Side::Lower) else { return Ok(None) };
        // The control `u + R⁻¹N'x` has no cross term.
        let shift = factors.solve(self.cross.transpose().to_owned());
        let mut power = Scale(self.discount.sqrt()) * self.compute_closed_loop(&shift);
        let mut gramian = Scale(self.discount) * (&self.b * factors.solve(self.b.transpose().to_owned()));
        let mut cost = self.compute_stage_cost(&shift);
        for step in 0..MAX_DOUBLINGS {
            self.report_progress(step)?;
            let coupling = identity(self.n_states()) + &gramian * &cost;
            if !(coupling.is_all_finite() && power.is_all_finite()) {
                break;
            }
            if power.norm_max() <= POWER_NORM_TOLERANCE {
                return Ok(self.compute_greedy_gain(&cost, None).ok());
            }
            let coupling = coupling.partial_piv_lu();
            let damped = coupling.solve(&power);
            gramian = symmetrize(&(&power * coupling.solve(&gramian) * power.transpose() + &gramian));
            cost = symmetrize(&(power.transpose() * (&cost * &damped) + &cost));
            power = &power * damped;
        }
        Ok(None)
    }
}
