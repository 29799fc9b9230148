//! Builds a model from chunks, which the package converts one at a time.

use certmdp::{Measure, Size};
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::arrays::{Floats, Integers, Rows};
use crate::errors::to_py_err;
use crate::input_checks::build_interruptibly;
use crate::model::{Model, ModelOptions, borrow_pairs, build_options};

/// The core's `Chunks`, until the model is built.
#[pyclass(module = "certmdp._native")]
pub(crate) struct Chunks(Option<certmdp::Chunks>);

fn build_consumed_error() -> PyErr {
    PyRuntimeError::new_err("the model has been built")
}

#[pymethods]
impl Chunks {
    #[new]
    fn new(
        n_states: usize,
        expected: (usize, usize),
        minimize: bool,
        model_options: ModelOptions,
    ) -> PyResult<Self> {
        Size { states: n_states, pairs: expected.0.max(n_states), nonzeros: expected.1 }
            .check()
            .map_err(to_py_err)?;
        Ok(Self(Some(
            certmdp::Chunks::new(n_states, build_options(minimize, Some(model_options))?)
                .map_err(to_py_err)?,
        )))
    }

    /// Holds the GIL, like every builder that borrows arrays.
    #[expect(clippy::too_many_arguments, reason = "positional arguments are the cheapest to pass")]
    fn push(
        &mut self,
        n_states: usize,
        states: Integers,
        actions: Integers,
        transitions: Rows,
        rows: Option<Integers>,
        available: Option<PyReadonlyArray1<bool>>,
        rewards: Floats,
        measures: Vec<(String, Floats)>,
        outcome_amounts: Vec<Option<Rows>>,
    ) -> PyResult<()> {
        let pairs = borrow_pairs(
            n_states,
            (&states, &actions),
            (&transitions, rows.as_ref()),
            available.as_ref(),
            &rewards,
        )?;
        let measure = |(name, amounts): (String, Floats)| Ok(Measure { name, amounts: amounts.to_vec()? });
        let measures = measures.into_iter().map(measure).collect::<PyResult<Vec<_>>>()?;
        let matrices = outcome_amounts.iter().map(|amounts| amounts.as_ref().map(Rows::matrix).transpose());
        let matrices = matrices.collect::<PyResult<Vec<_>>>()?;
        let chunks = self.0.as_mut().ok_or_else(build_consumed_error)?;
        build_interruptibly(|| chunks.push_with_outcome_amounts(&pairs, &measures, &matrices))
    }

    fn build(&mut self, py: Python) -> PyResult<Model> {
        let chunks = self.0.take().ok_or_else(build_consumed_error)?;
        py.detach(|| build_interruptibly(|| chunks.build())).map(Model)
    }
}
