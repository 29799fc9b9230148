//! Bounds for a stochastic shortest-path problem from a Lyapunov function. Bertsekas and Tsitsiklis, "An analysis of
//! stochastic shortest path problems" (1991), gives the underlying theory.
//!
//! Take values `v` with residuals `d`, and any `h >= 0` that is 0 in the terminal node, with the *decrease* `h - P
//! h`. If `d <= above * decrease` for every pair, no proper policy gets more than `v + above * h`. If one pair in
//! each state has `decrease > 0` and `d >= -below * decrease`, the policy of those pairs is proper, and gets at least
//! `v - below * h`. The largest expected hitting time among nearly optimal policies is such an `h`.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::zeros;

use super::context::SolveContext;
use super::multiword::MultiwordVector;
use super::residuals::{ResidualKind, Residuals};
use super::vanishing_discount::{INITIAL_DISCOUNT_GAP, MIN_DISCOUNT_GAP, VanishingDiscountSolver};
use crate::algorithm::SpanCriterion;

pub(super) const ROUND_UP: f64 = 1.0 + 4.0 * f64::EPSILON;

/// The residual span to which the hitting times are solved. It must be below 1/2.
const HITTING_TIME_RESIDUAL: f64 = 0.4;
/// The discount gap times the largest hitting time: the value to aim for, and the largest that is accepted.
const TARGET_GAP_HORIZON: f64 = 0.1;
const MAX_GAP_HORIZON: f64 = 0.2;
const GAP_REDUCTION: f64 = 0.01;
/// A gap below this is not reduced further.
const LAST_DISCOUNT_GAP: f64 = 1e-14;

/// The policies over which the hitting time is maximised.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PolicySet {
    NearlyOptimal,
    Greedy,
}

/// The multiples of `h` by which the bounds lie below and above the values. Infinite for a side that is not proven.
#[derive(Clone, Copy)]
pub(super) struct BoundFactors {
    pub(super) below: f64,
    pub(super) above: f64,
}

/// The smallest factors for which `hitting_times` prove bounds.
pub(super) fn compute_bound_factors(
    solver: &VanishingDiscountSolver,
    hitting_times: &[f64],
    context: &mut SolveContext,
) -> BoundFactors {
    let (quotient, residuals) = (solver.quotient, &solver.residuals);

    let increases = Residuals::new(
        quotient,
        &MultiwordVector::new(hitting_times.to_vec()),
        ResidualKind::Homogeneous,
        context.settings.get_cpu_context(),
    );
    context.monitor.work.rows_read += quotient.model.n_rows() as u64;
    let (mut below, mut above, mut max_factor) = (0.0_f64, 0.0_f64, f64::INFINITY);
    for node in quotient.iter_nodes() {
        for pair in quotient.model.pairs(node) {
            let (residual, decrease) = (residuals.get_interval(pair), -increases.get_interval(pair).high);
            if pair == residuals.greedy_pairs[node] as usize {
                below = if decrease > 0.0 { below.max(-residual.low / decrease) } else { f64::INFINITY };
            }
            if decrease > 0.0 {
                above = above.max(residual.high / decrease);
            } else if residual.high < 0.0 && decrease.is_finite() {
                max_factor = max_factor.min(residual.high / decrease.min(-f64::MIN_POSITIVE));
            } else {
                max_factor = 0.0;
            }
        }
    }
    let [below, above] = [below, above].map(|factor| factor * ROUND_UP + f64::MIN_POSITIVE);
    // A negative `h` would reverse the upper bound. It can occur if the greedy policy is not proper.
    let is_valid = above * ROUND_UP <= max_factor && MinMax::of(hitting_times).low >= 0.0;
    BoundFactors { below, above: if is_valid { above } else { f64::INFINITY } }
}

/// Computes `h` as the values of a reward of 1 for each step, plus the pair's advantage in units of the residual
/// norm. A residual below 1/2 gives every pair a decrease that covers its residual. Returns false if `h` exceeds
/// `hitting_time_limit`, or does not converge.
pub(super) fn compute_hitting_times<'s>(
    solver: &mut VanishingDiscountSolver<'_, 's>,
    hitting_times: &mut Vec<f64>,
    policies: PolicySet,
    hitting_time_limit: f64,
    context: &mut SolveContext<'s>,
) -> bool {
    let (quotient, residuals, disadvantage_unit) =
        (solver.quotient, &solver.residuals, 2.0 * solver.compute_residual_norm());
    let mut rewards: Vec<f64> = zeros(quotient.rewards.len());
    for node in quotient.iter_nodes() {
        let greedy_pair = residuals.greedy_pairs[node] as usize;
        for pair in quotient.model.pairs(node) {
            let advantage =
                (residuals.get_interval(pair).high - residuals.get_interval(greedy_pair).high).min(0.0);
            rewards[pair] = if policies == PolicySet::Greedy && pair != greedy_pair {
                f64::NEG_INFINITY
            } else {
                1.0 + advantage / disadvantage_unit
            };
        }
    }
    let mut discount_gap =
        solver.get_discount_gap().max(TARGET_GAP_HORIZON / hitting_time_limit).min(INITIAL_DISCOUNT_GAP);
    loop {
        let criterion =
            SpanCriterion { get_target_span: Box::new(|_, _| HITTING_TIME_RESIDUAL), is_primary: false };
        let initial_values = hitting_times
            .iter()
            .map(|&time| if (0.0..TARGET_GAP_HORIZON / discount_gap).contains(&time) { time } else { 0.0 })
            .collect();
        *hitting_times =
            solver.solve_discounted(rewards.clone(), discount_gap, initial_values, criterion, context);
        let max_hitting_time = MinMax::of(hitting_times).high;
        if discount_gap * max_hitting_time <= MAX_GAP_HORIZON {
            return true;
        }
        if max_hitting_time > hitting_time_limit || discount_gap < LAST_DISCOUNT_GAP || context.stop.is_some()
        {
            return false;
        }
        discount_gap = (GAP_REDUCTION * discount_gap).max(MIN_DISCOUNT_GAP);
    }
}
