//! When a discounted solve has done enough, and when it can do no more.

mod span_criterion;
mod stagnation;
mod stopping_rule;
mod tolerance_criterion;

pub(crate) use span_criterion::SpanCriterion;
pub(super) use stagnation::StagnationDetector;
pub(super) use stopping_rule::check_stopping_rule;
pub(super) use tolerance_criterion::ToleranceCriterion;

use crate::{Settings, StoppingRule};

pub(super) enum Termination {
    /// The proven bounds meet a tolerance.
    Tolerance(ToleranceCriterion),
    /// The latest change meets a textbook rule with this threshold.
    Rule(StoppingRule, f64),
    /// The solve serves an undiscounted criterion.
    Span(SpanCriterion),
}

impl Termination {
    /// `min_scale` replaces the magnitude of the largest value where that is smaller.
    pub(super) fn new(settings: &Settings, min_scale: f64) -> Self {
        match settings.stopping_rule {
            Some((rule, threshold)) => Self::Rule(rule, threshold),
            None => Self::Tolerance(ToleranceCriterion::new(min_scale)),
        }
    }

    /// The widest bounds that would end the solve; 0 unless bounds are what ends it.
    pub(super) fn get_max_width(&self) -> f64 {
        if let Self::Tolerance(criterion) = self { criterion.max_width } else { 0.0 }
    }

    /// Whether the method, the iteration limit and the iterates of the settings refer to this solve.
    pub(super) fn is_primary(&self) -> bool {
        !matches!(self, Self::Span(SpanCriterion { is_primary: false, .. }))
    }
}
