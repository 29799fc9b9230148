//! GTH elimination (Grassmann, Taksar and Heyman, 1985).
//!
//! Each pivot is the sum of the remaining rates of its row, so nothing is subtracted, and every probability has a small
//! relative error (O'Cinneide, 1993) unless the rate of some path underflows. Across a high barrier between two sets of
//! states, such a path determines their probabilities.
//!
//! Underflow changes a rate of a Schur complement by at most `FLUSH_THRESHOLD`. That changes the distribution by at
//! most the same amount times an expected hitting time of the last state (Cho and Meyer, 2000). A factorisation in
//! `f64` is accepted if that time is bounded, or if nothing underflowed. Otherwise it is repeated in [`ScaledFloat`].

mod multifrontal;
mod scalar;
mod skyline;
mod tile;

pub(super) use multifrontal::MultifrontalGth;
pub(super) use skyline::SkylineGth;
pub(super) use tile::TILE_SIZE;

use super::probability::normalize;
use super::{ScaledFloat, StationaryContext, StationaryError};
use crate::MinMax;
use crate::tuning::gth::{
    MAX_FACTOR_ENTRIES, MAX_HITTING_TIME, MAX_MULTIPLY_ADDS, MAX_PIVOT_HOLDING_TIME, MIN_ESCAPE_FLOW,
    MIN_TRACKED_PROBABILITY,
};
use crate::tuning::stationary::{MIN_RELIABLE_PROBABILITY, MULTIPLY_ADDS_PER_ENTRY};

fn is_within_limits(entry_count: f64, multiply_adds: f64) -> bool {
    entry_count <= MAX_FACTOR_ENTRIES && multiply_adds <= MAX_MULTIPLY_ADDS
}

/// Whether a pivot was clamped, which is a larger perturbation than underflow.
fn has_clamped_pivot(max_holding_time: f64) -> bool {
    max_holding_time > MAX_PIVOT_HOLDING_TIME
}

/// Normalises `weights`, and returns whether every probability times its pivot is far above the underflow threshold.
/// The sum of the reciprocals of those products bounds every hitting time.
fn normalize_and_check_range(weights: &mut [f64], max_holding_time: f64) -> bool {
    let is_finite = normalize(weights).is_normal();
    let min_probability = MinMax::of(weights).low;
    is_finite
        && min_probability >= MIN_RELIABLE_PROBABILITY.max(MIN_ESCAPE_FLOW * max_holding_time)
        && !has_clamped_pivot(max_holding_time)
}

/// Whether underflow is harmless, given `visit_counts` from a back substitution with a unit inflow into every state.
/// Their sum bounds the expected hitting time of the last state in the elimination order. `tracked_probability` is
/// that of a state that must be accurate in relative terms.
fn is_hitting_time_bounded(visit_counts: &[f64], tracked_probability: Option<f64>) -> bool {
    visit_counts.iter().sum::<f64>() <= MAX_HITTING_TIME
        && tracked_probability.is_none_or(|probability| probability >= MIN_TRACKED_PROBABILITY)
}

/// Charges an elimination in [`ScaledFloat`] that would take `multiply_adds` in `f64`.
fn consume_scaled_work(multiply_adds: f64, context: &mut StationaryContext) -> Result<(), StationaryError> {
    context.consume_work(
        multiply_adds * <ScaledFloat as scalar::Rate>::RELATIVE_COST as f64 / MULTIPLY_ADDS_PER_ENTRY,
    )
}
