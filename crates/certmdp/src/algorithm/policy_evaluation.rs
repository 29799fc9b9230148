//! Policy evaluation by iterative refinement: linear solves for corrections, until the residual is small enough.

use certmdp_linalg::solver::InnerTolerance;

use crate::bellman::Linearization;
use crate::evaluate::PolicyEvaluator;
use crate::monitor::SolveMonitor;
use crate::{Layer, Stop};

/// After this many corrections without progress, a stronger linear solver takes over.
const MAX_STALLED_CORRECTIONS: usize = 32;

/// Replaces `values` by the fixed point of `linearization`: to a residual of `target_span`, or to the limit of
/// rounding. It counts as one evaluation.
pub(super) fn evaluate_policy(
    linearization: &Linearization,
    target_span: f64,
    values: &mut Layer,
    evaluator: &mut PolicyEvaluator,
    monitor: &mut SolveMonitor,
) -> Result<(), Stop> {
    let context = linearization.context();
    let (evaluation_count, effective_horizon) =
        (monitor.work.evaluations + 1, 1.0 / (1.0 - context.discount));
    let (mut min_residual, mut stalled_count) = (f64::INFINITY, 0_usize);
    evaluator.linear_solver.inspect_operator(linearization);
    loop {
        let rounding = context.estimate_rounding_error(values.centre(context).magnitude(), values.offset);
        let min_span = target_span.max(rounding / 8.0);
        let tolerance =
            InnerTolerance { target_span: 0.0, min_span, max_krylov_span: 0.0, best_span: f64::INFINITY };
        let outcome = evaluator.improve_values(linearization, values, None, |_| tolerance, monitor);
        monitor.work.evaluations = evaluation_count;
        let (initial_residual, final_span) = outcome?;
        let residual = initial_residual.magnitude();
        stalled_count = if residual < 0.99 * min_residual { 0 } else { stalled_count + 1 };
        min_residual = min_residual.min(residual);
        // Rounding can sustain a cycle whose residual is up to the effective horizon times the rounding error.
        let is_stagnant = (stalled_count > 0 && residual <= rounding)
            || (stalled_count > 3 && residual <= effective_horizon * rounding);
        if residual <= rounding / 4.0 || is_stagnant || final_span < target_span {
            return Ok(());
        }
        if (stalled_count + 1).is_multiple_of(MAX_STALLED_CORRECTIONS) {
            evaluator.linear_solver.escalate("the residual stagnated", min_residual);
        }
        monitor.poll()?;
    }
}
