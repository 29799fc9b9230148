//! Exact forecasts by period.

use certmdp::analysis::{self, ValueQuantity};
use pyo3::prelude::*;

use super::inputs::{OwnedPolicy, convert_start, run_analysis};
use crate::arrays::{Array, Floats, copy_array, into_readonly_array};
use crate::criterion::Criterion;
use crate::model::Model;

/// Returns the flattened tables, and the expected terminal value.
#[pyfunction]
pub(super) fn forecast<'py>(
    py: Python<'py>,
    model: &Model,
    owned_policy: OwnedPolicy,
    start: Option<Floats>,
    horizon: (usize, f64, Option<Floats>),
    by_state: bool,
    criterion: Option<&Criterion>,
) -> PyResult<([Array<'py, f64>; 5], f64)> {
    let (periods, discount, terminal_values) = horizon;
    let (start, terminal_values) = (convert_start(start)?, copy_array(terminal_values)?);
    let accounting = (discount, criterion.and_then(|criterion| ValueQuantity::from_objective(criterion.0)));
    let (result, terminal_value) = run_analysis(py, &Default::default(), |settings| {
        let mut result = analysis::forecast_value(
            &model.0,
            owned_policy.to_rule(),
            &start,
            periods,
            accounting,
            by_state,
            settings,
        )?;
        let terminal_value = terminal_values
            .map_or(Ok(0.0), |values| result.add_terminal_values(&model.0, &values, discount))?;
        Ok((result, terminal_value))
    })?;
    let tables = [result.states, result.actions, result.amounts, result.totals, result.discounted_totals];
    Ok((tables.map(|table| into_readonly_array(py, table)), terminal_value))
}
