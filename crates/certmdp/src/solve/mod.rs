//! The entry points for every criterion. They validate a request, and select an operator and an algorithm for it.

mod columns;
mod constrained;
mod dispatch;
mod horizon;
pub(crate) mod mixture;
pub(crate) mod policy;
mod program;
mod soft;

pub use columns::evaluate_columns;
pub use policy::evaluate;
pub use program::solve_within;

use certmdp_linalg::backend::with_thread_limit;

use crate::algorithm::solve_discounted;
use crate::algorithm::tolerance::is_within_default_width;
use crate::rates::UniformizedProblem;
use crate::{
    Error, Horizon, Mdp, Method, Objective, Parameter, Settings, Solution, Stop, message, undiscounted,
};

/// Finds the optimal values and an optimal policy, with proven bounds on both.
///
/// # Errors
/// [`Error::NotConverged`] holds the best solution so far if a limit or the progress callback ends the solve
/// before the tolerance is reached. The other errors mean bad input.
pub fn solve(mdp: &Mdp, objective: Objective, settings: &Settings) -> Result<Solution, Error> {
    with_thread_limit(settings.threads, || {
        if let Some(uniformized) = UniformizedProblem::new(mdp, objective)? {
            return uniformized.run_solver(settings, solve);
        }
        if settings.method == Method::LinearProgram && matches!(objective, Objective::Discounted(_)) {
            return solve_within(mdp, objective, &[], &[], settings);
        }
        Solution::require_converged(enforce_default_width(
            solve_best_effort(mdp, objective, settings)?,
            settings,
        ))
    })
}

/// Under the default tolerance, withdraws convergence if any state's bounds are wider than its own value allows.
fn enforce_default_width(solution: Solution, settings: &Settings) -> Solution {
    let certificate = &solution.certificate;
    let is_default =
        settings.tolerance.or(settings.relative_tolerance).is_none() && settings.stopping_rule.is_none();
    let is_narrow = |(&value, &lower, &upper): (&f64, &f64, &f64)| {
        let (min, max) = (lower.min(value), upper.max(value));
        min == max || is_within_default_width(value, max - min)
    };
    let is_too_wide = is_default
        && solution.converged()
        && !is_within_default_width(0.0, 2.0 * certificate.error_bound)
        && !itertools::izip!(solution.certified_values(), &certificate.lower, &certificate.upper)
            .all(is_narrow);
    if is_too_wide { Solution { stop: Stop::RoundingFloor, ..solution } } else { solution }
}

/// Solves as far as the settings allow.
pub(crate) fn solve_best_effort(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    let discount = objective.discount()?;
    settings.validate()?;
    if settings.checkpoints.is_some() && objective.is_undiscounted() {
        return Err(Error::incompatible(message!(
            "{} requires a discounted solve; omit it",
            Parameter::Checkpoint
        )));
    }
    if objective.is_undiscounted() {
        return undiscounted::solve_best_effort(mdp, objective, settings);
    }
    match objective {
        Objective::Horizon { stages, .. } => Horizon::new(mdp, stages, discount).solve_best_effort(settings),
        Objective::Soft { temperature, .. } => soft::solve_best_effort(mdp, discount, temperature, settings),
        _ if settings.method == Method::LinearProgram => {
            crate::algorithm::linear_program::solve_best_effort(mdp, discount, settings)
        }
        _ => solve_discounted(mdp, discount, settings),
    }
}
