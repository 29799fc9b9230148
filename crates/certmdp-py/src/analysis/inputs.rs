//! Converts the policies and initial distributions of the analyses, and runs an analysis interruptibly.

use certmdp::analysis::{self, AnalysisError, Rule};
use certmdp::{Outcomes, Policy, Settings};
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Array, Floats, Integers, Rows, into_readonly_array};
use crate::criterion::Criterion;
use crate::errors::{ConvergenceError, ModelError, to_py_err};
use crate::model::Model;
use crate::monitor::run_monitored;

/// A copy of a policy, which no Python thread can modify. `Staged` concatenates the actions of all stages.
pub(crate) enum OwnedPolicy {
    Actions(Vec<i32>),
    Randomized(Vec<(usize, usize, f64)>),
    Staged(Vec<i32>),
}

impl<'py> FromPyObject<'_, 'py> for OwnedPolicy {
    type Error = PyErr;

    /// An array of actions; states, actions and probabilities; or a tuple of the actions of all stages.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        type IndexArray<'py> = PyReadonlyArray1<'py, i64>;
        let actions =
            |array: &Bound<'py, PyAny>| Ok::<_, PyErr>(array.extract::<PyReadonlyArray1<i32>>()?.to_vec()?);
        let Ok(parts) = object.cast::<PyTuple>() else { return actions(&object).map(Self::Actions) };
        if parts.len() == 1 {
            return actions(&parts.get_item(0)?).map(Self::Staged);
        }
        let (states, actions, probabilities): (IndexArray, IndexArray, Floats) = object.extract()?;
        let entries = states.as_slice()?.iter().zip(actions.as_slice()?).zip(probabilities.as_slice()?);
        Ok(Self::Randomized(
            entries.map(|((&state, &action), &p)| (state as usize, action as usize, p)).collect(),
        ))
    }
}

impl OwnedPolicy {
    pub(super) fn to_rule(&self) -> Rule<'_> {
        match self {
            Self::Actions(actions) => Policy::Deterministic(actions).into(),
            Self::Randomized(choices) => Policy::Randomized(choices).into(),
            Self::Staged(actions) => Rule::Staged(actions),
        }
    }

    pub(crate) fn to_stationary(&self) -> PyResult<Policy<'_>> {
        match self.to_rule() {
            Rule::Stationary(policy) => Ok(policy),
            Rule::Staged(_) => Err(ModelError::new_err(
                "this requires a stationary policy, which is the same in every period",
            )),
        }
    }
}

/// `start` has a weight for each state. `None` selects the model's initial distribution.
pub(super) fn convert_start(start: Option<Floats>) -> PyResult<Vec<(usize, f64)>> {
    start.map_or(Ok(Vec::new()), |start| Ok(start.as_slice()?.iter().copied().enumerate().collect()))
}

pub(super) fn convert_analysis_error(error: AnalysisError) -> PyErr {
    match error {
        AnalysisError::Solve(error) => to_py_err(error),
        other => ConvergenceError::new_err(other.to_string()),
    }
}

/// Runs `work` without the GIL, and stops it on Ctrl-C.
pub(super) fn run_analysis<T: Send>(
    py: Python,
    settings: &Settings,
    work: impl FnOnce(&Settings) -> Result<T, AnalysisError> + Send,
) -> PyResult<T> {
    let (result, exception) = run_monitored(py, settings, None, work);
    exception.map_or_else(|| result.map_err(convert_analysis_error), Err)
}

#[pyfunction]
pub(super) fn build_priority_policy<'py>(
    py: Python<'py>,
    model: &Model,
    actions: Vec<usize>,
) -> PyResult<Array<'py, i32>> {
    Ok(into_readonly_array(py, analysis::priority(&model.0, &actions).map_err(to_py_err)?))
}

#[pyfunction]
pub(super) fn list_quantities<'a>(model: &'a Model, criterion: Option<&Criterion>) -> Vec<&'a str> {
    analysis::list_quantities(&model.0, criterion.map(|criterion| criterion.0))
}

/// The outcomes before equal next states were merged, as the `outcomes` argument of `from_pairs`.
#[pyfunction]
pub(super) fn get_unmerged_outcomes(py: Python, model: &Model) -> PyResult<Py<PyAny>> {
    let arrays = |Outcomes { starts, next_states, probabilities, rewards, measures }| {
        let column = |amounts: Option<Vec<f64>>| amounts.map(|amounts| into_readonly_array(py, amounts));
        let measures: Vec<_> = measures.into_iter().map(column).collect();
        (
            into_readonly_array(py, starts),
            into_readonly_array(py, next_states),
            into_readonly_array(py, probabilities),
            column(rewards),
            measures,
        )
    };
    model.0.unmerged_outcomes().map(arrays).into_py_any(py)
}

#[pyfunction]
pub(super) fn has_averaged_outcomes(model: &Model) -> bool {
    model.0.has_averaged_outcomes()
}

#[pyfunction]
pub(super) fn with_outcome_amounts(
    model: &Model,
    columns: Vec<Option<(Rows, Option<Integers>)>>,
) -> PyResult<Model> {
    let mut borrowed = vec![None; columns.len()];
    for (slot, column) in borrowed.iter_mut().zip(&columns) {
        if let Some((amounts, rows)) = column {
            *slot = Some((amounts.matrix()?, rows.as_ref().map(Integers::indices).transpose()?));
        }
    }
    model.0.with_outcome_amounts(&borrowed).map(Model).map_err(to_py_err)
}
