//! Reads policies and values from files.

use std::path::PathBuf;

use crate::errors::render_notes;
use certmdp::Policy;
use certmdp_io::{Answer, Wanted};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::files::{convert_io_error, run_in_background};
use crate::model::Model;

fn load_answer(py: Python, path: PathBuf, model: &Model, content: Wanted) -> PyResult<Answer> {
    let mdp = model.0.clone();
    run_in_background(py, move |_| certmdp_io::load_answer(path, &mdp, content))
}

/// Returns each stage's policy (actions, or states, actions and probabilities), and the reader's notes.
#[pyfunction]
pub(crate) fn load_policy(
    py: Python,
    path: PathBuf,
    model: &Model,
) -> PyResult<(Vec<Py<PyAny>>, Vec<String>)> {
    let answer = load_answer(py, path, model, Wanted::Policy)?;
    let stages = answer.policies().map_err(convert_io_error)?.into_iter().map(|policy| match policy {
        Policy::Deterministic(actions) => PyArray1::from_slice(py, actions).into_py_any(py),
        Policy::Of(solution) => PyArray1::from_slice(py, &solution.policy).into_py_any(py),
        Policy::Randomized(choices) => {
            let (states, actions, probabilities): (Vec<_>, Vec<_>, Vec<_>) =
                choices.iter().copied().collect();
            let [states, actions] = [states, actions].map(|indices| PyArray1::from_vec(py, indices));
            (states, actions, PyArray1::from_vec(py, probabilities)).into_py_any(py)
        }
    });
    Ok((stages.collect::<PyResult<_>>()?, render_notes(&answer.notes)))
}

#[pyfunction]
pub(crate) fn load_values<'py>(
    py: Python<'py>,
    path: PathBuf,
    model: &Model,
) -> PyResult<(Array<'py, f64>, Vec<String>)> {
    let answer = load_answer(py, path, model, Wanted::Values)?;
    Ok((PyArray1::from_slice(py, answer.values().map_err(convert_io_error)?), render_notes(&answer.notes)))
}
