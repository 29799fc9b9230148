//! The rules by which [`AutoLinearSolver`] replaces a solver.

use super::{AutoLinearSolver, Kind, SolveOutcome};
use crate::OperatorProperties;
use crate::solver::{ConvergenceRate, SetupError};
use crate::tuning::auto::{GAUSS_SEIDEL_FAILURE_RATE, GAUSS_SEIDEL_SLOW_RATE, MAX_CONSECUTIVE_FAILURES};

impl AutoLinearSolver {
    /// Moves on from Richardson iteration, if that is selected and the selection is automatic.
    pub fn leave_richardson(&mut self, reason: &'static str) {
        if self.kind() == Kind::Richardson && self.is_automatic() {
            self.select(self.second_kind, reason);
        }
    }

    /// Responds to a failure to get below `best_span`: by a stronger method, or else by the Richardson fallback.
    pub fn escalate(&mut self, reason: &'static str, best_span: f64) {
        match self.kind() {
            kind if kind.is_direct() || self.is_fallback_active() => {}
            Kind::Richardson if self.is_automatic() => self.select(self.second_kind, reason),
            Kind::GaussSeidel => self.select(Kind::GcrAmg, reason),
            Kind::GcrAmg => self.select(Kind::GcrThresholdLu, reason),
            Kind::GcrThresholdLu if self.can_use_sparse_lu => self.select(Kind::SparseLu, reason),
            _ => {
                self.fallback.activate(best_span / 2.0);
                self.selection.consecutive_failures = 0;
            }
        }
    }

    /// Replaces a solver whose set-up failed. Every sequence of substitutes ends in one that accepts any operator.
    pub(super) fn select_substitute(&mut self, error: SetupError, properties: &OperatorProperties) {
        match (self.kind(), error) {
            (Kind::SkylineLu, SetupError::TooLarge) => {
                self.select(Kind::GaussSeidel, "the band grew too wide")
            }
            (Kind::SparseLu, SetupError::TooLarge) => {
                self.can_use_sparse_lu = false;
                let kind = if self.is_automatic() { Kind::GcrThresholdLu } else { Kind::GcrAmg };
                self.select(kind, "the factors of a sparse LU would be too large");
            }
            (Kind::DenseLu, SetupError::TooLarge) => {
                self.select(Kind::GcrAmg, "the factors of a dense LU would be too large")
            }
            (kind, _) if kind.is_direct() && properties.is_stored => {
                self.select(Kind::GcrAmg, "the direct solver does not support the matrix")
            }
            _ => self.select(Kind::GcrRelaxation, "the matrix is not stored"),
        }
    }

    /// Revises the selection after a solve. A Krylov solve fails if `final_span` exceeds `required_span`.
    pub(super) fn review_rate(
        &mut self,
        rate: ConvergenceRate,
        final_span: f64,
        required_span: f64,
        properties: &OperatorProperties,
    ) -> SolveOutcome {
        match self.kind() {
            kind if kind.is_direct() => return SolveOutcome::Direct,
            Kind::Richardson if rate.is_stalled => self.leave_richardson("the chain mixes slowly"),
            Kind::GaussSeidel => return self.review_gauss_seidel(rate, properties),
            kind if kind.is_krylov() && self.record_result(final_span > required_span) => {
                self.escalate("GCR stalled", final_span)
            }
            _ => {}
        }
        SolveOutcome::Iterative
    }

    fn review_gauss_seidel(
        &mut self,
        rate: ConvergenceRate,
        properties: &OperatorProperties,
    ) -> SolveOutcome {
        let ConvergenceRate { iteration_count, iterations_per_decade, .. } = rate;
        // A first solve without any progress would only mislead the outer iteration.
        let is_useless = iterations_per_decade == f64::INFINITY && self.selection.iteration_count == 0;
        self.selection.iteration_count += iteration_count;
        let has_failed = self.record_result(iterations_per_decade > GAUSS_SEIDEL_FAILURE_RATE);
        // The rate says little until updates have propagated across the graph, whose diameter is taken as a grid's.
        let has_propagated = self.selection.iteration_count > 2 * properties.global_row_count.isqrt();
        if is_useless || has_failed || (iterations_per_decade > GAUSS_SEIDEL_SLOW_RATE && has_propagated) {
            self.select(Kind::GcrAmg, "sweeps were too slow");
        }
        if is_useless { SolveOutcome::Discarded } else { SolveOutcome::Iterative }
    }

    /// Returns whether the selected solver has now failed too often in a row.
    fn record_result(&mut self, is_failure: bool) -> bool {
        let failures = &mut self.selection.consecutive_failures;
        *failures = if is_failure { *failures + 1 } else { 0 };
        *failures >= MAX_CONSECUTIVE_FAILURES
    }
}
