//! A solve that stores no rows, in one process.

use certmdp_linalg::backend::SelfExchange;

use crate::{Error, Model, Objective, Settings, Solution};

/// Solves a discounted model without storing its rows, in memory that follows its states alone.
///
/// The states are the numbers below `n_states`. The model is asked for its rows again and again, from several
/// threads, and must repeat them exactly: the bounds rest on that, and only a sample is checked. Its measures and
/// names are not used. The method is `auto` or value iteration.
///
/// ```
/// use certmdp::{Model, Objective, Settings, Step, solve_matrix_free};
///
/// struct Ring;
///
/// impl Model for Ring {
///     type State = usize;
///     type Action = usize;
///
///     fn actions(&self, _: &usize) -> impl IntoIterator<Item = usize> {
///         1..3
///     }
///
///     fn step(&self, &state: &usize, &stride: &usize, step: &mut Step<usize>) {
///         step.reward(stride as f64).outcome((state + stride) % 1000, 0.5).outcome(state, 0.5);
///     }
/// }
///
/// let solution = solve_matrix_free(&Ring, 1000, Objective::Discounted(0.5), &Settings::default())?;
/// assert!((solution.values[7] - 4.0).abs() <= solution.certificate.error_bound);
/// # Ok::<(), certmdp::Error>(())
/// ```
///
/// # Errors
/// As for [`solve`](crate::solve()).
pub fn solve_matrix_free<M: Model<State = usize, Action = usize> + Sync>(
    model: &M,
    n_states: usize,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    super::solve_matrix_free(&SelfExchange, model, n_states, objective, settings)
}
