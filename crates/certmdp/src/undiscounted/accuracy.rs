//! The accuracy that an undiscounted solve must reach.

use super::witness::Bounds;
use crate::algorithm::tolerance::{DEFAULT_ABSOLUTE_TOLERANCE, DEFAULT_RELATIVE_TOLERANCE};
use crate::{Mdp, Objective, Settings};

/// The width that rounding adds to the bounds of a value, relative to its magnitude.
const RELATIVE_ROUNDING: f64 = 8.0 * f64::EPSILON;
/// The default width is raised to this multiple of the rounding. An explicit one is raised to its reciprocal.
const ROUNDING_FLOOR_FACTOR: f64 = 8.0;
/// The fraction of a state's allowed width that the proof may use. The rest is for rounding.
const STATE_WIDTH_FRACTION: f64 = 0.9;
/// A gain can be a reward times a small probability. This is the smallest ratio of the two that sets the scale.
pub(super) const MIN_GAIN_FRACTION: f64 = 1e-4;

/// A tolerance, before the magnitude of the values is known.
#[derive(Clone, Copy)]
pub(super) struct Accuracy {
    pub(super) absolute: Option<f64>,
    pub(super) relative: Option<f64>,
    /// A stopping rule's threshold for the residual norm. It replaces both tolerances.
    pub(super) threshold: Option<f64>,
    /// Replaces the largest magnitude where that is smaller, so that a relative tolerance is positive.
    pub(super) min_scale: f64,
    /// The fraction of the default tolerance that applies without `absolute` and `relative`.
    pub(super) default_fraction: f64,
    /// With `absolute` or `relative`: a cap on the width, relative to `max(1, |smallest value|)`.
    pub(super) max_state_width: f64,
}

impl Default for Accuracy {
    fn default() -> Self {
        Self {
            absolute: None,
            relative: None,
            threshold: None,
            min_scale: 0.0,
            default_fraction: 1.0,
            max_state_width: f64::INFINITY,
        }
    }
}

impl Accuracy {
    pub(super) fn new(settings: &Settings, min_scale: f64) -> Self {
        let threshold = settings.stopping_rule.map(|(_, threshold)| threshold);
        Self {
            absolute: settings.tolerance,
            relative: settings.relative_tolerance,
            threshold,
            min_scale,
            ..Self::default()
        }
    }

    /// This accuracy multiplied by `fraction`.
    pub(super) fn scale_by(self, fraction: f64) -> Self {
        let [absolute, relative] =
            [self.absolute, self.relative].map(|explicit| explicit.map(|x| fraction * x));
        Self { absolute, relative, default_fraction: fraction * self.default_fraction, ..self }
    }

    pub(super) fn from_absolute(absolute: f64) -> Self {
        Self { absolute: Some(absolute), ..Self::default() }
    }

    /// The tolerance, and the widest bounds that meet it after rounding.
    fn compute_tolerance_and_width(self, smallest: f64, largest: f64) -> (f64, f64) {
        let (rounding, scale) = (RELATIVE_ROUNDING * largest, largest.max(self.min_scale));
        let relative = self.relative.map(|fraction| fraction * scale);
        if let Some(tolerance) = [self.absolute, relative].into_iter().flatten().reduce(f64::min) {
            let width = (tolerance - rounding).max(rounding / ROUNDING_FLOOR_FACTOR);
            return (tolerance, width.min(self.max_state_width * smallest.max(1.0)));
        }
        let tolerance =
            self.default_fraction * DEFAULT_ABSOLUTE_TOLERANCE.min(DEFAULT_RELATIVE_TOLERANCE * scale);
        let floor = self.default_fraction
            * (ROUNDING_FLOOR_FACTOR * rounding)
                .min(STATE_WIDTH_FRACTION * DEFAULT_ABSOLUTE_TOLERANCE * smallest.max(1.0));
        let width = (tolerance - rounding).max(floor);
        (tolerance.max(width + rounding), width)
    }

    /// The widest bounds that meet this accuracy, for values with magnitudes from `smallest` to `largest`.
    pub(super) fn compute_target_width(self, smallest: f64, largest: f64) -> f64 {
        self.compute_tolerance_and_width(smallest, largest).1
    }

    /// The tolerance to report with `bounds`. The default covers the rounding of the largest value.
    pub(super) fn compute_tolerance(self, bounds: &Bounds) -> f64 {
        let magnitudes = bounds.values.iter().filter(|value| value.is_finite()).map(|value| value.abs());
        let largest = magnitudes.fold(0.0, f64::max);
        // The smallest value limits the width in each state, which `is_met` tests separately.
        self.compute_tolerance_and_width(largest, largest).0
    }

    /// Whether `bounds` meet this accuracy. The policy attains `lower`, so the width also bounds its loss in a state.
    pub(super) fn is_met(self, bounds: &Bounds) -> bool {
        if let Some(threshold) = self.threshold {
            return bounds.residual <= threshold;
        }
        let (tolerance, max_width) =
            (self.compute_tolerance(bounds), self.default_fraction * DEFAULT_ABSOLUTE_TOLERANCE);
        let is_narrow = |(value, lower, upper): (&f64, &f64, &f64)| {
            lower == upper || upper - lower <= max_width * value.abs().max(1.0)
        };
        bounds.compute_error_bound(&bounds.values) <= tolerance
            && bounds.loss <= tolerance
            && (self.absolute.or(self.relative).is_some()
                || itertools::izip!(&bounds.values, &bounds.lower, &bounds.upper).all(is_narrow))
    }
}

/// The lower limit on the magnitude to which a relative tolerance refers.
pub(super) fn compute_min_scale(mdp: &Mdp, objective: Objective) -> f64 {
    let smallest =
        Some(mdp.rewards.statistics.min_nonzero_magnitude).filter(|scale| scale.is_finite()).unwrap_or(1.0);
    match objective {
        Objective::Reach(_) => 1.0,
        Objective::Average => MIN_GAIN_FRACTION * smallest,
        _ => 0.5 * smallest,
    }
}
