//! What the settings require of the bounds, and what floating point allows of the values, under any criterion.

use crate::model::MAX_VALUE;
use crate::{Error, Settings};

pub(crate) const DEFAULT_ABSOLUTE_TOLERANCE: f64 = 1e-6;
pub(crate) const DEFAULT_RELATIVE_TOLERANCE: f64 = 1e-8;

/// The tolerance that the settings give, if any, where the largest value has `max_magnitude`.
pub(crate) fn get_explicit_tolerance(settings: &Settings, max_magnitude: f64) -> Option<f64> {
    // Where all values are 0, no fraction of them could be met.
    let scale = if max_magnitude > 0.0 { max_magnitude } else { 1.0 };
    let relative = settings.relative_tolerance.map(|fraction| fraction * scale);
    [settings.tolerance, relative].into_iter().flatten().reduce(f64::min)
}

/// The default tolerance, before it is raised to the rounding floor.
pub(crate) fn get_default_tolerance(max_magnitude: f64) -> f64 {
    DEFAULT_ABSOLUTE_TOLERANCE.min(DEFAULT_RELATIVE_TOLERANCE * max_magnitude)
}

/// Whether bounds of this `width` are as narrow as the default tolerance requires of a state with this `value`.
#[inline]
pub(crate) fn is_within_default_width(value: f64, width: f64) -> bool {
    width <= DEFAULT_ABSOLUTE_TOLERANCE * value.abs().max(1.0)
}

/// Refuses a `reward` whose discounted sum would overflow.
pub(crate) fn validate_reward_magnitude(reward: f64, discount: f64) -> Result<(), Error> {
    if reward / (1.0 - discount) <= MAX_VALUE { Ok(()) } else { Err(Error::Overflow { reward, discount }) }
}
