//! Parameter sweeps.

use certmdp::analysis::{self, AnalysisError, Refinement};
use pyo3::prelude::*;

use super::inputs::convert_analysis_error;
use crate::criterion::Criterion;
use crate::model::Model;
use crate::monitor::run_monitored;
use crate::settings::Settings;
use crate::solution::Solution;

/// An exception of the `build` callback, or an error of the sweep.
struct SweepError(PyErr);

impl From<AnalysisError> for SweepError {
    fn from(error: AnalysisError) -> Self {
        Self(convert_analysis_error(error))
    }
}

type Flip = (f64, f64, Vec<(String, String, String)>);
type PlainSweep = (Vec<(f64, Solution)>, Vec<Flip>);

/// `build` returns the model and the criterion for a parameter value.
#[pyfunction]
pub(super) fn sweep(
    py: Python,
    build: Py<PyAny>,
    values: Vec<f64>,
    refinement: (Option<f64>, usize, bool),
    settings: &Settings,
) -> PyResult<PlainSweep> {
    let (precision, max_flips, is_integer) = refinement;
    let problem = |py: Python, value: f64| {
        py.check_signals()?;
        let (model, criterion): (Bound<Model>, Bound<Criterion>) =
            build.bind(py).call1((value,))?.extract()?;
        Ok((model.get().0.clone(), criterion.get().0))
    };
    let (result, exception) = run_monitored(py, &settings.0, None, |settings| {
        let refinement = Refinement { precision, most_flips: max_flips, whole: is_integer };
        analysis::sweep(&values, refinement, settings, |value| {
            Python::attach(|py| problem(py, value)).map_err(SweepError)
        })
    });
    let result = exception.map_or_else(|| result.map_err(|SweepError(error)| error), Err)?;
    let flip = |flip: analysis::Flip| {
        (
            flip.low,
            flip.high,
            flip.changes.into_iter().map(|change| (change.state, change.before, change.after)).collect(),
        )
    };
    let points = result.points.into_iter().map(|point| (point.value, Solution::new(py, point.solution)));
    Ok((points.collect(), result.flips.into_iter().map(flip).collect()))
}
