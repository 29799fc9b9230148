//! Builds a model from the arrays that the user's `step` returns. A batch is short and borrows them, so it
//! holds the GIL.

use certmdp::events::{self, Axis, Batch, Column, Grid, Places};
use certmdp::{Measure, Options};
use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray3};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::arrays::Floats;
use crate::errors::to_py_err;
use crate::input_checks::build_interruptibly;
use crate::labels::PlainLabels;
use crate::model::{Model, select_sense};

/// A 3-D array, which the package has made row-major.
type Array3<'py, T> = PyReadonlyArray3<'py, T>;

fn borrow_column<'a, T: Element>(array: &'a Array3<T>) -> PyResult<Column<'a, T>> {
    Ok(Column { values: array.as_slice()?, shape: array.as_array().dim().into() })
}

#[derive(FromPyObject)]
enum Levels<'py> {
    Integers(Array3<'py, i64>),
    Reals(Array3<'py, f64>),
}

impl Levels<'_> {
    fn to_coordinates(&self) -> PyResult<Places<'_>> {
        match self {
            Self::Integers(array) => borrow_column(array).map(Places::Integers),
            Self::Reals(array) => borrow_column(array).map(Places::Reals),
        }
    }
}

#[pyclass(module = "certmdp._native.events")]
pub(crate) struct Assembler {
    inner: Option<events::Assembler>,
    event_names: Vec<String>,
}

fn build_consumed_error() -> PyErr {
    PyRuntimeError::new_err("the model has been built")
}

#[pymethods]
impl Assembler {
    #[new]
    fn new(
        axes: Vec<(String, Floats)>,
        event_names: Vec<String>,
        labels: PlainLabels,
        terminals: Vec<usize>,
        measures: Vec<String>,
        minimize: bool,
        normalize: bool,
    ) -> PyResult<Self> {
        let axis = |(name, levels): &(String, Floats)| Axis::new(name, levels.to_vec()?).map_err(to_py_err);
        let grid = Grid::new(axes.iter().map(axis).collect::<PyResult<_>>()?).map_err(to_py_err)?;
        let labels = labels.into_labels()?;
        let n_actions = labels.action_names.as_ref().map_or(0, Vec::len);
        let measures = measures.into_iter().map(|name| Measure { name, amounts: Vec::new() }).collect();
        let options = Options { sense: select_sense(minimize), terminals, normalize, labels, measures };
        let assembler = build_interruptibly(|| events::Assembler::new(grid, n_actions, options))?;
        Ok(Self { inner: Some(assembler), event_names })
    }

    fn keep_outcomes(&mut self, keep: bool) -> PyResult<()> {
        self.inner.as_mut().ok_or_else(build_consumed_error)?.keep_outcomes(keep);
        Ok(())
    }

    fn add(
        &mut self,
        shape: [usize; 3],
        pairs: (PyReadonlyArray1<u32>, PyReadonlyArray1<u32>),
        probabilities: Array3<f64>,
        next: Vec<Levels>,
        rewards: Array3<f64>,
        measures: Vec<Array3<f64>>,
    ) -> PyResult<()> {
        let batch = Batch {
            shape,
            states: pairs.0.as_slice()?,
            actions: pairs.1.as_slice()?,
            probabilities: borrow_column(&probabilities)?,
            next: &next.iter().map(Levels::to_coordinates).collect::<PyResult<Vec<_>>>()?,
            rewards: borrow_column(&rewards)?,
            measures: &measures.iter().map(borrow_column).collect::<PyResult<Vec<_>>>()?,
            event_names: &self.event_names,
        };
        self.inner.as_mut().ok_or_else(build_consumed_error)?.add(&batch).map_err(to_py_err)
    }

    fn finish(&mut self, py: Python) -> PyResult<Model> {
        let assembler = self.inner.take().ok_or_else(build_consumed_error)?;
        py.detach(|| build_interruptibly(|| assembler.finish())).map(Model)
    }
}
