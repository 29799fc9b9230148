//! A solution whose large vectors have moved into NumPy's arrays.

use std::mem::take;

use certmdp::{Detail, Iterate, Sense, Work};
use numpy::{Element, PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Array, into_readonly_array};
use crate::criterion::Criterion;
use crate::detail::PlainDetail;
use crate::model::Model;
use crate::pickling::SolutionState;

/// The core's `Solution`.
#[pyclass(frozen, module = "certmdp._native")]
pub(crate) struct Solution {
    #[pyo3(get)]
    values: Py<PyArray1<f64>>,
    #[pyo3(get)]
    policy: Py<PyArray1<i32>>,
    #[pyo3(get)]
    lower: Py<PyArray1<f64>>,
    #[pyo3(get)]
    upper: Py<PyArray1<f64>>,
    /// The values and the actions of all stages, under a finite horizon.
    #[pyo3(get)]
    stages: Option<StageTables>,
    inner: certmdp::Solution,
}

type StageTables = (Py<PyArray1<f64>>, Py<PyArray1<i32>>);

impl Solution {
    pub(crate) fn new(py: Python, mut inner: certmdp::Solution) -> Self {
        Self {
            values: into_readonly_array(py, take(&mut inner.values)).unbind(),
            policy: into_readonly_array(py, take(&mut inner.policy)).unbind(),
            lower: into_readonly_array(py, take(&mut inner.certificate.lower)).unbind(),
            upper: into_readonly_array(py, take(&mut inner.certificate.upper)).unbind(),
            stages: match &mut inner.detail {
                Detail::Stages(tables) => Some((
                    into_readonly_array(py, take(&mut tables.values)).unbind(),
                    into_readonly_array(py, take(&mut tables.policy)).unbind(),
                )),
                _ => None,
            },
            inner,
        }
    }

    /// A complete copy, for the few functions of the core that take a solution.
    pub(crate) fn to_core(&self, py: Python) -> PyResult<certmdp::Solution> {
        let mut solution = self.inner.clone();
        solution.values = copy_entries(py, &self.values)?;
        solution.policy = copy_entries(py, &self.policy)?;
        solution.certificate.lower = copy_entries(py, &self.lower)?;
        solution.certificate.upper = copy_entries(py, &self.upper)?;
        if let (Detail::Stages(tables), Some((values, policy))) = (&mut solution.detail, &self.stages) {
            (tables.values, tables.policy) = (copy_entries(py, values)?, copy_entries(py, policy)?);
        }
        Ok(solution)
    }
}

/// Python code can assign even a read-only array a new shape or dtype, so the type is checked again.
fn copy_entries<T: Element>(py: Python, array: &Py<PyArray1<T>>) -> PyResult<Vec<T>> {
    Ok(array.bind(py).as_any().cast::<PyArrayDyn<T>>()?.to_vec()?)
}

/// The fields of the package's `Iterate`.
type IterateFields<'py> = (Array<'py, f64>, Array<'py, i32>, f64, Option<Array<'py, f64>>);

#[pymethods]
impl Solution {
    #[new]
    fn restore(py: Python, state: SolutionState) -> PyResult<Self> {
        Ok(Self::new(py, state.into_solution()?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(SolutionState<'py>,)> {
        Ok((SolutionState::new(py, self.to_core(py)?)?,))
    }

    #[getter]
    fn error_bound(&self) -> f64 {
        self.inner.certificate.error_bound
    }

    #[getter]
    fn policy_loss_bound(&self) -> f64 {
        self.inner.certificate.policy_loss_bound
    }

    #[getter]
    fn residual(&self) -> f64 {
        self.inner.certificate.residual
    }

    #[getter]
    fn evaluated(&self) -> bool {
        self.inner.evaluated
    }

    #[getter]
    fn criterion(&self) -> Criterion {
        Criterion(self.inner.objective)
    }

    #[getter]
    fn minimize(&self) -> bool {
        self.inner.sense == Sense::Minimize
    }

    /// Without the tables of the stages, which are in `stages`.
    fn detail<'py>(&self, py: Python<'py>) -> Option<PlainDetail<'py>> {
        PlainDetail::new(py, self.inner.detail.clone())
    }

    /// The lower and the upper bounds of all stages.
    fn stage_bounds<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py, f64>, Array<'py, f64>)> {
        let (solution, mut bounds) = (self.to_core(py)?, (Vec::new(), Vec::new()));
        if let Some(tables) = solution.detail.stages() {
            for stage in 0..tables.error_bounds.len() {
                bounds.extend((0..solution.values.len()).map(|state| tables.bounds_of(stage, state)));
            }
        }
        Ok((into_readonly_array(py, bounds.0), into_readonly_array(py, bounds.1)))
    }

    #[getter]
    fn tolerance(&self) -> Option<f64> {
        self.inner.tolerance
    }

    #[getter]
    fn converged(&self) -> bool {
        self.inner.converged()
    }

    #[getter]
    fn stop(&self) -> String {
        self.inner.stop.to_string()
    }

    #[getter]
    fn stop_reason(&self) -> &'static str {
        self.inner.stop.name()
    }

    #[getter]
    fn method(&self) -> &'static str {
        self.inner.method.name()
    }

    #[getter]
    fn reason(&self) -> &str {
        &self.inner.reason
    }

    #[getter]
    fn techniques(&self) -> Vec<&'static str> {
        self.inner.techniques.iter().map(|technique| technique.name()).collect()
    }

    #[getter]
    fn iterations(&self) -> usize {
        self.inner.iterations
    }

    #[getter]
    fn work(&self) -> (u64, u64, u64, u64, u64) {
        let Work { backups, sweeps, evaluations, rows_read, refinements } = self.inner.work;
        (backups, sweeps, evaluations, rows_read, refinements)
    }

    fn iterates<'py>(&self, py: Python<'py>, model: &Model) -> Vec<IterateFields<'py>> {
        let convert = |Iterate { values, policy, change, q_values }: &Iterate| {
            let q_values = q_values.as_ref().map(|scores| model.collect_scores(py, |pair| scores[pair]));
            (
                into_readonly_array(py, values.clone()),
                into_readonly_array(py, policy.clone()),
                *change,
                q_values,
            )
        };
        self.inner.iterates.iter().map(convert).collect()
    }
}
