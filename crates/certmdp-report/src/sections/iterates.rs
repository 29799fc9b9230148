//! Runs the textbook methods in batches, to bound the memory of their iterates.

use certmdp::{Error, Iterate, Method, Settings, Solution, Stop, StoppingRule, solve};

use crate::context::{ReportContext, Result};

/// The maximum number of values in one batch. With `keep_iterates`, a solve stores all of its iterates.
const MAX_STORED_VALUES: usize = 4_000_000;

/// Solves, and returns the best solution so far if a limit in `settings` is reached.
pub(super) fn solve_best_effort(context: &ReportContext, settings: &Settings) -> Result<Solution> {
    match solve(context.report.mdp, context.report.solution.objective, settings) {
        Err(Error::NotConverged(best)) if best.stop != Stop::Interrupted => Ok(*best),
        result => Ok(result?),
    }
}

pub(super) fn compute_max_distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(first, second)| (first - second).abs()).fold(0.0, f64::max)
}

pub(super) fn compute_batch_size(context: &ReportContext) -> usize {
    (MAX_STORED_VALUES / context.report.mdp.n_states()).max(1)
}

/// Calls `visit` with each of at most `max_sweeps` iterates. Returns whether the residual fell below `threshold`.
pub(super) fn run_value_iteration(
    context: &ReportContext,
    start_values: &[f64],
    max_sweeps: usize,
    threshold: f64,
    mut visit: impl FnMut(&Iterate),
) -> Result<bool> {
    let mut settings = Settings {
        method: Method::ValueIteration,
        stopping_rule: Some((StoppingRule::Residual, threshold)),
        initial_values: Some(start_values.to_vec()),
        keep_iterates: true,
        ..context.settings.clone()
    };
    let mut remaining_sweeps = max_sweeps;
    loop {
        settings.max_iterations = Some(remaining_sweeps.min(compute_batch_size(context)));
        let mut solution = solve_best_effort(context, &settings)?;
        solution.iterates.iter().for_each(&mut visit);
        remaining_sweeps -= solution.iterates.len();
        if remaining_sweeps == 0 || solution.stop != Stop::IterationLimit {
            return Ok(solution.converged());
        }
        settings.initial_values = solution.iterates.pop().map(|last| last.values);
    }
}
