//! Bellman residuals of the original rates, in triple-word arithmetic.

use crate::Mdp;
use crate::bellman::TripleWordSum;

/// Adding values of at most 1e290 to a reward of this magnitude could overflow, and cannot change it.
const MAX_REFINED_REWARD: f64 = 1e306;

/// `r + k (q + rho)` for the reward rate `r`, the decision lump `k` and the total rate `q` of a pair.
fn sum_reward_rate(mdp: &Mdp, state: usize, pair: usize, discount_rate: f64) -> TripleWordSum {
    let ((reward_rate, lump), mut sum) = (mdp.rate_and_lump(pair), TripleWordSum::default());
    sum.add(reward_rate);
    if lump != 0.0 {
        sum.add_product(lump, discount_rate);
        mdp.rates(state, pair).for_each(|(_, rate)| sum.add_product(lump, rate));
    }
    sum
}

/// The reward per unit of time of a pair, lumps included, as a rounded value and its remainder.
pub(super) fn split_reward_rate(mdp: &Mdp, state: usize, pair: usize, discount_rate: f64) -> (f64, f64) {
    let mut sum = sum_reward_rate(mdp, state, pair, discount_rate);
    let rounded = sum.round().0;
    if !rounded.is_finite() {
        return (mdp.reward(pair), 0.0);
    }
    sum.add(-rounded);
    (rounded, sum.round().0)
}

/// `r + k (q + rho) + sum of rate * (v(next) - v(state)) - rho v(state)`, and a bound on its error beyond two
/// roundings of its own magnitude.
pub(super) fn compute_residual(
    mdp: &Mdp,
    state: usize,
    pair: usize,
    discount_rate: f64,
    values: &[f64],
) -> (f64, f64) {
    let mut sum = sum_reward_rate(mdp, state, pair, discount_rate);
    if !(-MAX_REFINED_REWARD..MAX_REFINED_REWARD).contains(&sum.round().0) {
        return (split_reward_rate(mdp, state, pair, discount_rate).0, 0.0);
    }
    for (next, rate) in mdp.rates(state, pair) {
        sum.add_product(rate, values[next]);
        sum.add_product(-rate, values[state]);
    }
    sum.add_product(-discount_rate, values[state]);
    let (residual, error) = sum.round();
    (residual, (2.0 * error - f64::EPSILON * residual.abs()).max(0.0))
}
