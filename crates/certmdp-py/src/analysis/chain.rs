//! The Markov chain that a stationary policy induces.

use certmdp::Settings;
use certmdp::analysis::{self, Visits};
use pyo3::prelude::*;

use super::inputs::{OwnedPolicy, convert_start, run_analysis};
use crate::arrays::{Array, Floats, copy_array, into_readonly_array};
use crate::errors::to_py_err;
use crate::model::Model;

/// The core's `Chain`.
#[pyclass(frozen, module = "certmdp._native.analysis")]
pub(super) struct Chain(analysis::Chain);

/// The fields of `Visits`.
type VisitsFields<'py> = (Array<'py, f64>, Vec<f64>, f64, &'static str, u64);

fn convert_visits(py: Python, visits: Visits) -> VisitsFields {
    let Visits { by_state, totals, residual, method, rows_read } = visits;
    (into_readonly_array(py, by_state), totals, residual, method, rows_read)
}

#[pymethods]
impl Chain {
    #[new]
    fn new(py: Python, model: &Model, owned_policy: OwnedPolicy) -> PyResult<Self> {
        let policy = owned_policy.to_stationary()?;
        py.detach(|| analysis::Chain::new(&model.0, policy)).map(Self).map_err(to_py_err)
    }

    /// The transition matrix in CSR form: probabilities, column indices and row offsets.
    fn rows<'py>(&self, py: Python<'py>) -> (Array<'py, f64>, Array<'py, i64>, Array<'py, i64>) {
        let (mut entries, mut starts): ((Vec<f64>, Vec<i64>), _) = (Default::default(), vec![0]);
        for state in 0..self.0.n_states() {
            entries.extend(self.0.row(state).map(|(next, p)| (p, next as i64)));
            starts.push(entries.0.len() as i64);
        }
        (
            numpy::PyArray1::from_vec(py, entries.0),
            numpy::PyArray1::from_vec(py, entries.1),
            numpy::PyArray1::from_vec(py, starts),
        )
    }

    fn recurrent_classes(&self, py: Python) -> Vec<Vec<usize>> {
        py.detach(|| self.0.recurrent_classes().to_vec())
    }

    fn stationary<'py>(
        &self,
        py: Python<'py>,
        start: Option<Floats>,
        guess: Option<Floats>,
    ) -> PyResult<VisitsFields<'py>> {
        let (start, guess) = (convert_start(start)?, copy_array(guess)?);
        Ok(convert_visits(
            py,
            run_analysis(py, &Settings::default(), |settings| {
                self.0.stationary(&start, guess.as_deref(), settings)
            })?,
        ))
    }

    fn occupancy<'py>(
        &self,
        py: Python<'py>,
        start: Option<Floats>,
        discount: f64,
    ) -> PyResult<VisitsFields<'py>> {
        let start = convert_start(start)?;
        Ok(convert_visits(
            py,
            run_analysis(py, &Settings::default(), |settings| self.0.occupancy(&start, discount, settings))?,
        ))
    }

    /// In the order of the model's input.
    fn compute_pair_visits<'py>(
        &self,
        py: Python<'py>,
        model: &Model,
        visits: Floats,
    ) -> PyResult<Array<'py, f64>> {
        let by_pair = self.0.by_pair(visits.as_slice()?);
        Ok(model.collect_by_input(py, 0.0, |_, pair| by_pair[pair]))
    }
}

#[pyfunction]
pub(super) fn find_most_visited(visits: Floats, fraction: f64) -> PyResult<Vec<usize>> {
    Ok(analysis::most_visited(visits.as_slice()?, fraction))
}
