//! Compares policies with the optimum.

use certmdp::analysis::{self, Assessment};
use pyo3::prelude::*;

use super::inputs::{OwnedPolicy, convert_start, run_analysis};
use crate::arrays::{Array, Floats, copy_array, into_readonly_array};
use crate::criterion::Criterion;
use crate::model::Model;
use crate::settings::Settings;
use crate::solution::Solution;

#[derive(IntoPyObject)]
pub(super) struct PlainAssessment<'py> {
    values: Array<'py, f64>,
    error_bound: f64,
    value: f64,
    gap: f64,
    smallest_gap: f64,
    largest_gap: f64,
    /// For each difference: the state and the two actions; and the visits, the cost and the loss.
    differences: (Array<'py, usize>, Array<'py, f64>),
    visits: Array<'py, f64>,
    totals: Vec<f64>,
    period_totals: Option<Vec<f64>>,
}

#[pyfunction]
pub(super) fn compare<'py>(
    py: Python<'py>,
    model: &Model,
    owned_policies: Vec<OwnedPolicy>,
    problem: (PyRef<Criterion>, Option<Floats>),
    start: Option<Floats>,
    periods: Option<usize>,
    settings: &Settings,
) -> PyResult<(Solution, Array<'py, f64>, Vec<PlainAssessment<'py>>)> {
    let (policies, start) = (
        owned_policies.iter().map(OwnedPolicy::to_stationary).collect::<PyResult<Vec<_>>>()?,
        convert_start(start)?,
    );
    let (objective, terminal_values) = (problem.0.0, copy_array(problem.1)?);
    let result = run_analysis(py, &settings.0, |settings| {
        analysis::compare_with_terminal_values(
            &model.0,
            &policies,
            objective,
            terminal_values.as_deref(),
            &start,
            periods,
            settings,
        )
    })?;
    let convert_assessment = |assessment: Assessment| PlainAssessment {
        values: into_readonly_array(py, assessment.values),
        error_bound: assessment.error_bound,
        value: assessment.value,
        gap: assessment.gap,
        smallest_gap: assessment.smallest_gap,
        largest_gap: assessment.largest_gap,
        differences: (
            into_readonly_array(
                py,
                assessment
                    .differences
                    .iter()
                    .flat_map(|row| [row.state, row.action, row.optimal_action])
                    .collect(),
            ),
            into_readonly_array(
                py,
                assessment.differences.iter().flat_map(|row| [row.visits, row.cost, row.loss]).collect(),
            ),
        ),
        visits: into_readonly_array(py, assessment.visits),
        totals: assessment.totals,
        period_totals: assessment.period_totals,
    };
    Ok((
        Solution::new(py, result.optimum),
        into_readonly_array(py, result.start),
        result.assessments.into_iter().map(convert_assessment).collect(),
    ))
}
