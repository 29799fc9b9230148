//! The textbook stopping rules (Puterman, *Markov Decision Processes*, sections 6.3 and 6.6).

use certmdp_linalg::MinMax;

use super::StagnationDetector;
use crate::{Progress, Stop, StoppingRule};

/// Tests the latest `change` of the values, whose backup has this `rounding_error`.
pub(in crate::algorithm) fn check_stopping_rule(
    (rule, threshold): (StoppingRule, f64),
    change: MinMax,
    discount: f64,
    rounding_error: f64,
    stagnation: &mut StagnationDetector,
    progress: &mut Progress,
) -> Option<Stop> {
    let scaled_threshold = threshold * (1.0 - discount) / discount;
    (progress.bound, progress.target) = match rule {
        StoppingRule::Residual => (change.magnitude(), threshold),
        StoppingRule::ValueError => (change.magnitude(), scaled_threshold),
        StoppingRule::PolicyLoss => (change.magnitude(), scaled_threshold / 2.0),
        StoppingRule::Span => (change.span(), scaled_threshold),
    };
    if progress.bound < progress.target {
        return Some(Stop::Converged);
    }
    let effective_horizon = 1.0 / (1.0 - discount);
    let rounding_level = 4.0 * effective_horizon * rounding_error;
    stagnation
        .update(progress.bound, rounding_level, 100 + effective_horizon as usize)
        .then_some(Stop::RoundingFloor)
}
