//! Termination on the proven bounds. `docs/certificate.md` specifies the tolerances.

use certmdp_linalg::MinMax;

use super::StagnationDetector;
use crate::algorithm::tolerance::{DEFAULT_ABSOLUTE_TOLERANCE, get_default_tolerance};
use crate::bellman::OperatorContext;
use crate::certificate::{STATE_ROUNDING, ValueBounds};
use crate::{Method, Settings, Stop};

/// The rounding floor, in rounding errors of one backup times the effective horizon.
const FLOOR_FACTOR: f64 = 6.0;
/// Further above the rounding error of one backup, `auto` has stronger linear solvers to try before it gives up.
const NEAR_ROUNDING_FACTOR: f64 = 1000.0;

/// What the tolerance amounts to, given what is known about the values so far.
pub(in crate::algorithm) struct ToleranceCriterion {
    /// The absolute tolerance to report.
    pub(in crate::algorithm) tolerance: f64,
    /// The widest bounds that meet it. This leaves room for rounding the values themselves.
    pub(in crate::algorithm) max_width: f64,
    /// The narrowest bounds that the first layer of values can be relied on to reach.
    rounding_floor: f64,
    /// Half the smallest non-zero reward. The largest optimal value has at least this magnitude unless all are 0, and
    /// a fraction of it is then still a tolerance that can be met.
    min_scale: f64,
    /// After a refinement, bounds on the magnitude of the largest optimal value.
    refined_scale: Option<MinMax>,
}

impl ToleranceCriterion {
    pub(super) fn new(min_scale: f64) -> Self {
        Self { tolerance: 0.0, max_width: 0.0, rounding_floor: 0.0, min_scale, refined_scale: None }
    }

    /// Bounds on the magnitude of the largest optimal value.
    fn bound_scale(&self, bounds: &ValueBounds) -> MinMax {
        self.refined_scale.unwrap_or_else(|| {
            let (ranges, margins) = (bounds.statistics.ranges, bounds.margins);
            let values = ranges.output.shifted(ranges.offset);
            let low = (values.high + margins.low).max(-(values.low + margins.high)).max(self.min_scale);
            MinMax { low, high: (values.high + margins.high).max(-(values.low + margins.low)) }
        })
    }

    /// Fixes the scale before a refinement, after which backups see only a correction to values whose largest
    /// magnitude is `base_magnitude`.
    pub(in crate::algorithm) fn fix_scale(&mut self, bounds: &ValueBounds, base_magnitude: f64) {
        let low = self.bound_scale(bounds).low.max(base_magnitude - bounds.get_width());
        self.refined_scale = Some(MinMax { low, high: base_magnitude + bounds.get_width() });
    }

    /// Accounts for the latest backup. `bound_min_magnitude` gives a lower bound on the magnitude of every
    /// non-terminal state's value, and is called only if the default tolerance must be raised.
    pub(in crate::algorithm) fn update(
        &mut self,
        settings: &Settings,
        context: &OperatorContext,
        bounds: &ValueBounds,
        bound_min_magnitude: impl FnOnce() -> f64,
    ) {
        let (scale, ranges) = (self.bound_scale(bounds), bounds.statistics.ranges);
        let representation_error = 1.5 * STATE_ROUNDING * (scale.high + 2.0 * bounds.margins.magnitude());
        if self.refined_scale.is_none() {
            // An offset far from the solution's inflates the rounding error only for now.
            let shift = context.get_shift(ranges.offset.abs().min(2.0 * scale.low));
            self.rounding_floor =
                FLOOR_FACTOR * ranges.bound_rounding_error(shift) / (1.0 - context.discount);
        }
        let relative = settings.relative_tolerance.map(|fraction| fraction * scale.low);
        let explicit = [settings.tolerance, relative].into_iter().flatten().reduce(f64::min);
        self.tolerance = explicit.unwrap_or(get_default_tolerance(scale.low));
        self.max_width = self.tolerance - representation_error;
        if explicit.is_some() {
            // Where the values cannot be represented that finely, still get as close as they allow.
            let attainable = self.tolerance.max(f64::EPSILON * scale.low);
            self.max_width = self.max_width.max(representation_error / 8.0).min(attainable);
        } else if self.rounding_floor > self.max_width {
            let state_limit = 0.99 * DEFAULT_ABSOLUTE_TOLERANCE * bound_min_magnitude().max(1.0);
            self.max_width = self.rounding_floor.min(state_limit);
            self.tolerance = self.tolerance.max(self.max_width + representation_error);
        }
    }

    /// The rounding error of a backup with which the tolerance can be met comfortably.
    pub(in crate::algorithm) fn get_max_rounding_error(&self, discount: f64) -> f64 {
        (1.0 - discount) * self.max_width / (4.0 * FLOOR_FACTOR)
    }

    /// `change` is that of the latest iteration.
    pub(in crate::algorithm) fn check(
        &self,
        context: &OperatorContext,
        method: Method,
        bounds: &ValueBounds,
        change: MinMax,
        stagnation: &mut StagnationDetector,
    ) -> Option<Stop> {
        if bounds.get_width() <= self.max_width {
            return Some(Stop::Converged);
        }
        let span = bounds.statistics.residual.span();
        let is_near_floor = stagnation.min_residual <= NEAR_ROUNDING_FACTOR * bounds.rounding_error;
        let solves_linear_systems = matches!(method, Method::Auto | Method::PolicyIteration);
        let max_stalled_iterations = if solves_linear_systems && is_near_floor { 10 } else { 100 };
        let rounding_level = 4.0 * bounds.rounding_error / (1.0 - context.discount);
        let is_stagnant = stagnation.update(span.min(change.span()), rounding_level, max_stalled_iterations);
        (span <= bounds.rounding_error || is_stagnant).then_some(Stop::RoundingFloor)
    }
}
