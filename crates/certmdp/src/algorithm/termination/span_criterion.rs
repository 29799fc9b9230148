//! Termination on the span of `Lv - v`, for the inner solves of the undiscounted criteria.

use certmdp_linalg::MinMax;

use super::StagnationDetector;
use crate::bellman::OperatorContext;
use crate::certificate::ValueBounds;
use crate::{Method, Progress, Stop};

/// Within this factor of the rounding error, a stagnant solve ends early. The caller continues with more accurate
/// residuals, so little is lost.
const NEAR_ROUNDING_FACTOR: f64 = 1e4;

pub(crate) struct SpanCriterion {
    /// The span to reach, given the current span of the values and the magnitude of the gain.
    pub(crate) get_target_span: Box<dyn Fn(f64, f64) -> f64>,
    /// Whether the method, the iteration limit and the iterates of the settings refer to this solve. Any other uses
    /// `auto`, without a limit.
    pub(crate) is_primary: bool,
}

impl SpanCriterion {
    /// `change` is that of the latest iteration, and `gain` its range before the offset's shift was subtracted.
    pub(in crate::algorithm) fn check(
        &self,
        context: &OperatorContext,
        method: Method,
        bounds: &ValueBounds,
        (change, gain): (MinMax, MinMax),
        stagnation: &mut StagnationDetector,
        progress: &mut Progress,
    ) -> Option<Stop> {
        let target_span =
            (self.get_target_span)(bounds.statistics.ranges.output.span(), gain.nearest_zero().abs());
        (progress.bound, progress.target) = (change.span(), target_span.max(bounds.rounding_error));
        if progress.bound <= progress.target {
            return Some(Stop::Converged);
        }
        let (rounding_level, max_stalled_iterations) = match method {
            _ if stagnation.min_residual <= NEAR_ROUNDING_FACTOR * bounds.rounding_error => {
                (f64::INFINITY, 10)
            }
            Method::Auto => (f64::INFINITY, 1000 + context.state_count.isqrt()),
            _ => (0.0, 0),
        };
        stagnation
            .update(change.span(), rounding_level, max_stalled_iterations)
            .then_some(Stop::RoundingFloor)
    }
}
