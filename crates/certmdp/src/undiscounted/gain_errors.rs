//! Bounds, state by state, on the error that the gains of the end components contribute.
//!
//! A state's gain depends only on the components that optimal pairs can reach from it. Action elimination
//! (MacQueen, 1967) removes each pair for which `P upper < lower`. So the rounding error of a gain of -1e20 does not
//! widen the bounds of the states that avoid that component.

use super::context::SolveContext;
use super::witness::Bounds;
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::graph::{Graph, propagate_maximum};
use crate::stop_check::{Abort, StopCheck};

/// Errors below this fraction of `max(1, |gain|)` are not reduced further.
const NEGLIGIBLE_ERROR: f64 = DEFAULT_ABSOLUTE_TOLERANCE / 8.0;
/// A pass separates gains that differ by a factor of about 1e14.
const MAX_PASSES: usize = 20;

/// `bounds` hold for the representative gains, and `component_errors` has the error of the representative in each
/// state of a component. Returns the amount by which each state's bounds must be widened.
pub(super) fn compute_state_errors(
    graph: &Graph,
    bounds: &Bounds,
    component_errors: &[f64],
    context: &mut SolveContext,
) -> Result<Vec<f64>, Abort> {
    let mdp = graph.mdp;
    let mut errors = vec![component_errors.iter().copied().fold(0.0, f64::max); mdp.n_states()];
    if !(errors[0] + bounds.loss).is_finite() {
        return Ok(errors);
    }
    let mut allowed = graph.build_available_mask();
    let rounding = (5 * mdp.transitions.rows.max_row_len() + 16) as f64 * f64::EPSILON;
    for pass in 0..MAX_PASSES {
        let is_negligible = |state: usize| {
            mdp.is_terminal(state) || errors[state] <= NEGLIGIBLE_ERROR * bounds.values[state].abs().max(1.0)
        };
        if (0..mdp.n_states()).all(is_negligible) {
            break;
        }
        let mut has_eliminated = false;
        for state in 0..mdp.n_states() {
            context.record_work(graph.work_per_state)?;
            let lower = (bounds.lower[state] - errors[state]).next_down();
            for pair in mdp.pairs(state) {
                let terms = mdp.outcomes(pair).map(|(next, p)| p * (bounds.upper[next] + errors[next]));
                let upper: f64 = terms.map(|term| term + rounding * term.abs() + f64::MIN_POSITIVE).sum();
                if allowed[pair] && upper < lower {
                    (allowed[pair], has_eliminated) = (false, true);
                }
            }
        }
        if pass > 0 && !has_eliminated {
            break;
        }
        errors = propagate_maximum(graph, &allowed, component_errors, context)?;
    }
    Ok(errors)
}
