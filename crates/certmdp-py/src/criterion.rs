//! The criterion, the target states and the initial distribution.

use certmdp::Objective;
use pyo3::prelude::*;

use crate::errors::to_py_err;
use crate::model::{Model, select_sense};

/// The core's `Objective`.
#[pyclass(frozen, module = "certmdp._native")]
pub(crate) struct Criterion(pub(crate) Objective);

#[pymethods]
impl Criterion {
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name()
    }

    #[getter]
    fn discount(&self) -> PyResult<f64> {
        self.0.discount().map_err(to_py_err)
    }

    /// The discount factor, formatted for display.
    #[getter]
    fn formatted_discount(&self) -> PyResult<String> {
        self.discount().map(certmdp_report::numbers::factor)
    }

    #[getter]
    fn discount_rate(&self) -> Option<f64> {
        self.0.discount_rate()
    }

    /// Whether it asks for the lowest probability of reaching the targets.
    #[getter]
    fn minimize(&self) -> bool {
        self.0 == Objective::Reach(select_sense(true))
    }

    #[getter]
    fn horizon(&self) -> Option<usize> {
        self.0.horizon()
    }

    #[getter]
    fn temperature(&self) -> Option<f64> {
        self.0.temperature()
    }
}

#[pyfunction]
pub(crate) fn with_targets(py: Python, model: &Model, targets: Vec<usize>) -> PyResult<Model> {
    py.detach(|| model.0.until(&targets)).map(Model).map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn get_targets(model: &Model) -> Option<Vec<usize>> {
    model.0.targets().map(<[usize]>::to_vec)
}

#[pyfunction]
pub(crate) fn with_cemetery(py: Python, model: &Model, discount: f64) -> PyResult<Model> {
    py.detach(|| model.0.with_cemetery(discount)).map(Model).map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn with_start(model: &Model, start: Vec<(usize, f64)>) -> PyResult<Model> {
    model.0.with_start(&start).map(Model).map_err(to_py_err)
}
