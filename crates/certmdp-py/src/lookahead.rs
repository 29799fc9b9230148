//! One-step lookahead: Q-values, advantages and greedy policies.

use certmdp::{Error, Mdp, Objective};
use numpy::PyArrayMethods;
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, into_readonly_array};
use crate::criterion::Criterion;
use crate::errors::to_py_err;
use crate::model::Model;
use crate::solution::Solution;

fn run_lookahead<T: Send>(
    model: &Model,
    values: &Floats,
    criterion: &Criterion,
    function: fn(&Mdp, &[f64], Objective) -> Result<T, Error>,
) -> PyResult<T> {
    let copy = values.to_vec()?;
    values.py().detach(|| function(&model.0, &copy, criterion.0)).map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn compute_q_values<'py>(
    model: &Model,
    values: Floats<'py>,
    criterion: &Criterion,
) -> PyResult<Array<'py, f64>> {
    let scores = run_lookahead(model, &values, criterion, certmdp::q_values)?;
    Ok(model.collect_scores(values.py(), |pair| scores[pair]))
}

#[pyfunction]
pub(crate) fn compute_advantages<'py>(
    model: &Model,
    values: Floats<'py>,
    criterion: &Criterion,
) -> PyResult<Array<'py, f64>> {
    let scores = run_lookahead(model, &values, criterion, certmdp::advantages)?;
    Ok(model.collect_scores(values.py(), |pair| scores[pair]))
}

#[pyfunction]
pub(crate) fn compute_greedy_policy<'py>(
    model: &Model,
    values: Floats<'py>,
    criterion: &Criterion,
) -> PyResult<Array<'py, i32>> {
    Ok(into_readonly_array(values.py(), run_lookahead(model, &values, criterion, certmdp::greedy_policy)?))
}

/// A solution's Q-values or advantages, for each of the stages whose models are given.
#[pyfunction]
pub(crate) fn compute_stage_scores<'py>(
    py: Python<'py>,
    models: Vec<Bound<'py, Model>>,
    solution: &Solution,
    advantages: bool,
) -> PyResult<Vec<Array<'py, f64>>> {
    let solution = solution.to_core(py)?;
    let function = if advantages { certmdp::Solution::advantages } else { certmdp::Solution::q_values };
    let compute_stage = |(stage, model): (usize, &Bound<Model>)| {
        let model = model.get();
        let scores = py.detach(|| function(&solution, &model.0, stage)).map_err(to_py_err)?;
        py.check_signals().map(|()| model.collect_scores(py, |pair| scores[pair]))
    };
    models.iter().enumerate().map(compute_stage).collect()
}

#[pyfunction]
pub(crate) fn find_optimal_actions(
    py: Python,
    model: &Model,
    solution: &Solution,
    stage: usize,
) -> PyResult<Vec<Vec<usize>>> {
    let solution = solution.to_core(py)?;
    py.detach(|| solution.optimal_actions(&model.0, stage)).map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn compute_log_choice_probabilities<'py>(
    py: Python<'py>,
    model: &Model,
    solution: &Solution,
) -> PyResult<Array<'py, f64>> {
    let solution = solution.to_core(py)?;
    let logs = py.detach(|| certmdp::log_choice_probabilities(&model.0, &solution)).map_err(to_py_err)?;
    Ok(model.collect_by_input(py, f64::NEG_INFINITY, |_, pair| logs[pair]))
}
