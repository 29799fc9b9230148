//! Predicts from the structure of the first operator whether Richardson iteration would be slow.

use super::{AutoLinearSolver, Kind};
use crate::tuning::prediction::*;
use crate::{CsrView, LinearOperator, OperatorProperties};

impl AutoLinearSolver {
    /// Before the first solve, skips Richardson iteration if it would be slow. Returns whether the operator's entries
    /// were found to lie near the diagonal. Collective.
    pub fn inspect_operator(&mut self, operator: &dyn LinearOperator) -> bool {
        let properties = operator.properties();
        // The discount alone bounds the iterations per decade, however slowly the chain mixes.
        let worst_rate = 1.0 / -properties.discount.log10();
        if !self.is_automatic()
            || !self.history.is_empty()
            || !properties.is_stored
            || worst_rate <= RATE_MARGIN * compute_max_iterations_per_decade(&properties) as f64
        {
            return false;
        }
        if properties.max_row_len == 1 && properties.is_stored_locally() {
            self.select(Kind::FunctionalGraph, "the model is deterministic");
        } else if (properties.is_contiguous || properties.mean_row_len <= MAX_LOCAL_ROW_LEN)
            && operator.as_csr().is_some_and(|view| is_near_diagonal(view, &properties))
        {
            self.leave_richardson("each step covers few of the states");
            return true;
        }
        false
    }
}

/// The slowest acceptable rate of Richardson iteration. Long rows multiply well with SIMD and are costly to convert,
/// so Gauss-Seidel must save more iterations on them.
pub(super) fn compute_max_iterations_per_decade(properties: &OperatorProperties) -> usize {
    let max_factor = if properties.is_contiguous { MAX_CONTIGUOUS_RATE_FACTOR } else { MAX_RATE_FACTOR };
    BASE_ITERATIONS_PER_DECADE * (properties.mean_row_len / ENTRIES_PER_RATE_FACTOR).clamp(1, max_factor)
}

/// Whether the expected distance from the diagonal is small in more than two thirds of a sample of rows.
fn is_near_diagonal(view: CsrView, properties: &OperatorProperties) -> bool {
    let first_index = properties.communicator.first_index();
    let is_near = |&row: &usize| {
        let distance: f64 =
            view.entries(row).map(|(column, p)| p * column.abs_diff(first_index + row) as f64).sum();
        distance <= MAX_RELATIVE_DISTANCE * properties.global_row_count as f64
    };
    let near_count = (0..SAMPLE_COUNT)
        .map(|k| (2 * k + 1) * view.row_count() / (2 * SAMPLE_COUNT))
        .filter(is_near)
        .count();
    properties.communicator.sum(3.0 * near_count as f64 - 2.0 * SAMPLE_COUNT as f64) > 0.0
}
