//! Saves and loads solutions.

use std::path::PathBuf;

use certmdp_io::{Fingerprint, SavedSolution, Subject};
use pyo3::prelude::*;

use crate::files::{convert_io_error, run_in_background};
use crate::labels::PlainLabels;
use crate::model::Model;
use crate::solution::Solution;

#[pyfunction]
pub(crate) fn compute_fingerprint(py: Python, model: &Model) -> String {
    py.detach(|| Fingerprint::of(&model.0).to_string())
}

/// A model's labels, fingerprint and targets.
type ModelMetadata<'py> = (PlainLabels<'py>, String, Option<Vec<usize>>);

/// A table needs the model to show a soft solution's probabilities.
#[pyfunction]
pub(crate) fn save_solution(
    py: Python,
    path: PathBuf,
    solution: &Solution,
    metadata: ModelMetadata,
    model: Option<&Model>,
) -> PyResult<()> {
    let (solution, (labels, fingerprint, targets)) = (solution.to_core(py)?, metadata);
    let choices = py.detach(|| model.map(|model| solution.randomized_policy(&model.0)).transpose());
    let choices = choices.map_err(crate::errors::to_py_err)?.flatten();
    let subject = Subject { labels: labels.into_labels()?, fingerprint, targets, choices };
    run_in_background(py, move |_| certmdp_io::save_solution(path, &solution, &subject))
}

#[pyfunction]
pub(crate) fn load_solution(py: Python<'_>, path: PathBuf) -> PyResult<(Solution, ModelMetadata<'_>)> {
    let SavedSolution { solution, subject } = run_in_background(py, |_| certmdp_io::load_solution(path))?;
    Ok((
        Solution::new(py, solution),
        (PlainLabels::new(py, &subject.labels), subject.fingerprint, subject.targets),
    ))
}

/// The solution with the action indices of `model`, in place of those of `labels`.
#[pyfunction]
pub(crate) fn renumber_actions(
    py: Python,
    solution: &Solution,
    labels: PlainLabels,
    model: &Model,
) -> PyResult<Solution> {
    let mut solution = solution.to_core(py)?;
    certmdp_io::renumber_actions(&mut solution, &labels.into_labels()?, &model.0)
        .map_err(convert_io_error)?;
    Ok(Solution::new(py, solution))
}
