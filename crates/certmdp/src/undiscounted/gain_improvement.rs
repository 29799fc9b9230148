//! The gain-improvement step of multichain policy iteration (Howard, 1960), for models with big-M costs.
//!
//! Leaving a recurrent class with a poor gain is optimal at any finite cost, but a discounted solve does not pay more
//! than about 1e15 times the difference in gain. The residuals then stall at the gains `u` of the greedy policy.
//! Adding a large multiple of `u` to the values makes a pair with `P u > u` greedy.

use super::quotient::Quotient;
use super::residuals::Residuals;

/// A pair improves the gain if `P u - u` exceeds this fraction of the residual norm.
const MIN_IMPROVEMENT: f64 = 1e-3;
/// The discounted solves find every pair whose disadvantage is repaid in fewer steps than this.
const MIN_PAYBACK_STEPS: f64 = 1e13;
/// A disadvantage below this multiple of the smallest non-zero reward is not a big M.
const MIN_BIG_M_RATIO: f64 = 1e6;

/// The correction of the values that makes the cheapest gain-improving pair greedy, if there is such a pair.
pub(super) fn compute_gain_correction(
    quotient: &Quotient,
    residuals: &Residuals,
    residual_norm: f64,
) -> Option<Vec<f64>> {
    let (model, mut gains) = (&quotient.model, vec![0.0; quotient.model.n_states()]);
    let offset = if quotient.terminal_node.is_some() { 0.0 } else { residuals.range.midpoint() };
    quotient
        .iter_nodes()
        .for_each(|node| gains[node] = residuals.estimates[residuals.greedy_pairs[node] as usize] - offset);
    let min_disadvantage = MIN_BIG_M_RATIO * quotient.source.mdp.rewards.statistics.min_nonzero_magnitude;
    let mut min_steps = f64::INFINITY;
    for node in quotient.iter_nodes() {
        for pair in model.pairs(node) {
            let disadvantage = gains[node] + offset - residuals.estimates[pair];
            let improvement: f64 =
                model.outcomes(pair).map(|(next, p)| p * (gains[next] - gains[node])).sum();
            if improvement > MIN_IMPROVEMENT * residual_norm
                && disadvantage > min_disadvantage.max(MIN_PAYBACK_STEPS * improvement)
            {
                min_steps = min_steps.min(disadvantage / improvement);
            }
        }
    }
    (min_steps * residual_norm < crate::model::MAX_VALUE)
        .then(|| gains.iter().map(|gain| 2.0 * min_steps * gain).collect())
}
