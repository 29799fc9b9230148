//! Arithmetic on probabilities in `f64`, clamped away from the subnormal range.

use crate::tuning::stationary::MIN_PROBABILITY;
use crate::vector::dot;

#[inline(always)]
pub(super) fn clamp_probability(probability: f64) -> f64 {
    if probability < MIN_PROBABILITY { MIN_PROBABILITY } else { probability }
}

/// The mean time until a state with this total outflow rate is left.
#[inline(always)]
pub(super) fn compute_holding_time(outflow_rate: f64) -> f64 {
    1.0 / clamp_probability(outflow_rate)
}

/// One instruction, where `f64::max` takes several to handle NaN.
#[inline(always)]
pub(super) fn select_max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Replaces `lower_inflows` by the probabilities that balance both inflows.
#[inline(always)]
pub(super) fn convert_inflows(lower_inflows: &mut [f64], upper_inflows: &[f64], holding_times: &[f64]) {
    for ((lower, upper), holding_time) in lower_inflows.iter_mut().zip(upper_inflows).zip(holding_times) {
        *lower = clamp_probability((*lower + upper) * holding_time);
    }
}

/// Divides `weights` by their sum, and returns the sum.
#[inline(always)]
pub(super) fn normalize(weights: &mut [f64]) -> f64 {
    // Blocked summation keeps the rounding error of a million terms below the step tolerance.
    const BLOCK_LEN: usize = 1024;
    let sum: f64 = weights.chunks(BLOCK_LEN).map(|block| dot(block, &[1.0; BLOCK_LEN][..block.len()])).sum();
    let scale = 1.0 / sum;
    weights.iter_mut().for_each(|weight| *weight = clamp_probability(*weight * scale));
    sum
}
