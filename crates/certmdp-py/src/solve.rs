//! Solving, evaluating and verifying.

use certmdp::{Claim, Error, Verdict};
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;

use crate::analysis::OwnedPolicy;
use crate::arrays::{Array, Floats, copy_array, into_readonly_array};
use crate::criterion::Criterion;
use crate::errors::{convert_error, to_py_err};
use crate::model::Model;
use crate::monitor::{ProgressCallback, run_monitored};
use crate::problem::Problem;
use crate::settings::Settings;
use crate::solution::Solution;

/// A solution, and the exception to raise with it if the solve ended early.
type SolveResult = (Solution, Option<Py<PyBaseException>>);

fn build_solve_result(
    py: Python,
    (result, exception): (Result<certmdp::Solution, Error>, Option<PyErr>),
) -> PyResult<SolveResult> {
    let convergence_error = result.as_ref().err().map(convert_error);
    let solution = match result {
        Ok(solution) => solution,
        Err(Error::NotConverged(solution)) => *solution,
        Err(error) => return Err(exception.unwrap_or_else(|| to_py_err(error))),
    };
    let first_error = exception.or(convergence_error);
    Ok((Solution::new(py, solution), first_error.map(|error| error.into_value(py))))
}

#[pyfunction]
pub(crate) fn solve(
    py: Python,
    problem: &Problem,
    settings: &Settings,
    callback: Option<ProgressCallback>,
) -> PyResult<SolveResult> {
    build_solve_result(py, run_monitored(py, &settings.0, callback, |settings| problem.0.solve(settings)))
}

/// There is one policy, unless the horizon is finite.
#[pyfunction]
pub(crate) fn evaluate(
    py: Python,
    problem: &Problem,
    policies: Vec<OwnedPolicy>,
    settings: &Settings,
    callback: Option<ProgressCallback>,
) -> PyResult<SolveResult> {
    let policies = policies.iter().map(OwnedPolicy::to_stationary).collect::<PyResult<Vec<_>>>()?;
    build_solve_result(
        py,
        run_monitored(py, &settings.0, callback, |settings| problem.0.evaluate(&policies, settings)),
    )
}

/// Each column has an amount for each input pair. An exception is returned with the column that raised it.
#[pyfunction]
pub(crate) fn evaluate_columns(
    py: Python,
    model: &Model,
    criterion: &Criterion,
    policy: OwnedPolicy,
    columns: Vec<Floats>,
    settings: &Settings,
    callback: Option<ProgressCallback>,
) -> PyResult<Vec<SolveResult>> {
    let (mdp, policy) = (&model.0, policy.to_stationary()?);
    let reorder_by_pair = |column: &Floats| {
        let column = column.as_slice()?;
        Ok((0..mdp.n_pairs())
            .map(|pair| mdp.input_position(pair).map_or(0.0, |input| column[input]))
            .collect())
    };
    let columns = columns.iter().map(reorder_by_pair).collect::<PyResult<Vec<Vec<f64>>>>()?;
    let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
    let run = |settings: &_| certmdp::evaluate_columns(mdp, policy, &columns, criterion.0, settings);
    match run_monitored(py, &settings.0, callback, run) {
        (Ok(solutions), exception) => {
            let exception = |py| exception.as_ref().map(|error| error.clone_ref(py));
            solutions
                .into_iter()
                .map(|solution| build_solve_result(py, (Ok(solution), exception(py))))
                .collect()
        }
        (Err(error), exception) => Ok(vec![build_solve_result(py, (Err(error), exception))?]),
    }
}

/// The fields of the package's `Verdict`.
#[derive(IntoPyObject)]
pub(crate) struct VerdictFields<'py> {
    unsupported: Vec<String>,
    lower: Array<'py, f64>,
    upper: Array<'py, f64>,
    policy: Array<'py, i32>,
    error_bound: f64,
    policy_loss_bound: f64,
    residual: f64,
}

#[derive(FromPyObject)]
pub(crate) enum Candidate<'py> {
    Solution(Bound<'py, Solution>),
    Arrays(Floats<'py>, Option<PyReadonlyArray1<'py, i32>>),
}

/// `tolerance` claims a maximum for both bounds, in addition to the solution's claims.
#[pyfunction]
pub(crate) fn verify<'py>(
    py: Python<'py>,
    problem: &Problem,
    candidate: Candidate,
    tolerance: Option<f64>,
) -> PyResult<VerdictFields<'py>> {
    let (solution, arrays);
    let claim = match candidate {
        Candidate::Solution(argument) => {
            solution = argument.get().to_core(py)?;
            Claim::from(&solution)
        }
        Candidate::Arrays(values, policy) => {
            arrays = (values.to_vec()?, copy_array(policy)?);
            Claim { values: &arrays.0, policy: arrays.1.as_deref(), ..Claim::default() }
        }
    };
    let verdict = py.detach(|| crate::input_checks::build_interruptibly(|| Ok(problem.0.verify(&claim))))?;
    let mut verdict = verdict.map_err(to_py_err)?;
    tolerance.into_iter().for_each(|tolerance| verdict.require_tolerance(tolerance));
    let Verdict { certificate, policy, unsupported } = verdict;
    Ok(VerdictFields {
        unsupported,
        lower: into_readonly_array(py, certificate.lower),
        upper: into_readonly_array(py, certificate.upper),
        policy: into_readonly_array(py, policy),
        error_bound: certificate.error_bound,
        policy_loss_bound: certificate.policy_loss_bound,
        residual: certificate.residual,
    })
}
