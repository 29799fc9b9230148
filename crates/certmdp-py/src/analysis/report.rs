//! The HTML report, and the diagrams for notebooks.

use std::path::PathBuf;

use certmdp_report::Report;
use numpy::PyArrayMethods;
use pyo3::prelude::*;

use super::inputs::{OwnedPolicy, convert_start, run_analysis};
use crate::arrays::Floats;
use crate::errors::to_py_err;
use crate::model::Model;
use crate::settings::Settings;
use crate::solution::Solution;

/// The fields of a `Report` besides its model and its solution.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct ReportOptions<'py> {
    title: Option<String>,
    sections: Option<Vec<String>>,
    policies: Vec<(String, OwnedPolicy)>,
    start: Option<Floats<'py>>,
    periods: Option<usize>,
    seed: u64,
    discounts: Option<Vec<f64>>,
    sweeps: Option<usize>,
    initial_values: Option<Floats<'py>>,
    varies_by_stage: bool,
}

#[pyfunction]
pub(super) fn render_report(
    py: Python,
    model: &Model,
    solution: &Solution,
    options: ReportOptions,
    settings: &Settings,
) -> PyResult<String> {
    let ReportOptions {
        title,
        sections,
        policies,
        start,
        periods,
        seed,
        discounts,
        sweeps,
        initial_values,
        varies_by_stage,
    } = options;
    let policies = policies
        .iter()
        .map(|(name, owned_policy)| Ok((&**name, owned_policy.to_stationary()?)))
        .collect::<PyResult<Vec<_>>>()?;
    let sections: Option<Vec<&str>> =
        sections.as_ref().map(|names| names.iter().map(|name| &**name).collect());
    let (solution, start) = (solution.to_core(py)?, convert_start(start)?);
    let initial_values = initial_values.map(|values| values.to_vec()).transpose()?;
    let report = Report {
        title: title.as_deref(),
        sections: sections.as_deref(),
        policies: &policies,
        start: &start,
        periods,
        seed,
        discounts: discounts.as_deref(),
        sweeps,
        initial_values: initial_values.as_deref(),
        varies_by_stage,
        ..Report::new(&model.0, &solution)
    };
    run_analysis(py, &settings.0, |settings| Report { settings: settings.clone(), ..report }.to_html())
}

#[pyfunction]
pub(super) fn save_report(py: Python, path: PathBuf, html: &str) -> PyResult<()> {
    py.detach(|| certmdp_io::write_whole(&path, |file| file.write_all(html.as_bytes())))
        .map_err(crate::files::convert_io_error)
}

#[pyfunction]
pub(super) fn draw_model(py: Python, model: &Model) -> PyResult<String> {
    py.detach(|| certmdp_report::draw_model(&model.0)).map_err(to_py_err)
}

#[pyfunction]
pub(super) fn draw_solution(py: Python, model: &Model, solution: &Solution) -> PyResult<String> {
    let solution = solution.to_core(py)?;
    py.detach(|| certmdp_report::draw_solution(&model.0, &solution)).map_err(to_py_err)
}
