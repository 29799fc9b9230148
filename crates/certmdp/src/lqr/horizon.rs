//! Finite horizon: backward induction (the Riccati difference equation in Joseph form).
//!
//! `X(t) = cost(K) + gF'X(t + 1)F`, for the greedy gain `K` and its closed loop `F`. In this form an error in
//! `K` counts only to second order, and semidefinite costs give a semidefinite `X`.

use faer::Scale;

use super::dense::{apply_congruence, compute_product_trace, symmetrize};
use super::error::check_result_size;
use super::{Error, Matrix, Problem};

/// The optimal gain for each stage of a finite horizon. Stage 0 is the first decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// At stage `t` the control is `u = -gains[t] x`.
    pub gains: Vec<Matrix>,
    /// The expected cost from `x` at stage `t` is `x' cost_matrices[t] x + constants[t]`. The last matrix, one
    /// past the last gain, is the terminal cost.
    pub cost_matrices: Vec<Matrix>,
    /// The noise's contribution to the cost-to-go at each stage.
    pub constants: Vec<f64>,
}

impl Problem {
    /// Solves for `horizon` decisions.
    pub fn solve_for(&self, horizon: usize) -> Result<Schedule, Error> {
        let system = self.validate()?;
        if horizon == 0 {
            return Err(Error::Invalid("the horizon must be at least 1".into()));
        }
        check_result_size(horizon, system.n_states() * (system.n_states() + system.n_controls()) + 16)?;
        let (mut x, mut constant) = (system.terminal.clone(), 0.0);
        let (mut gains, mut cost_matrices, mut constants) =
            (Vec::new(), vec![Matrix::from_dense(&x)], vec![0.0]);
        for remaining_stages in 1..=horizon {
            system.report_progress(remaining_stages)?;
            let gain = system.compute_greedy_gain(&x, None).map_err(|error| match error {
                Error::IllConditioned => Error::Overflow(remaining_stages),
                other => other,
            })?;
            constant = self.discount * (constant + compute_product_trace(&x, &system.noise));
            let continuation_cost =
                Scale(self.discount) * apply_congruence(&system.compute_closed_loop(&gain), &x);
            x = symmetrize(&(system.compute_stage_cost(&gain) + continuation_cost));
            if !(x.is_all_finite() && constant.is_finite()) {
                return Err(Error::Overflow(remaining_stages));
            }
            gains.push(Matrix::from_dense(&gain));
            cost_matrices.push(Matrix::from_dense(&x));
            constants.push(constant);
        }
        gains.reverse();
        cost_matrices.reverse();
        constants.reverse();
        Ok(Schedule { gains, cost_matrices, constants })
    }
}
