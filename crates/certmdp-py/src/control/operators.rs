//! Fixed-point and Newton iterations on Python callbacks, and the Bellman operator.

use std::sync::OnceLock;

use certmdp::operators::{self, Approximation, Derivative, Error, Stopping};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, into_readonly_array};
use crate::errors::{ModelError, to_py_err};
use crate::model::Model;

type Vector<'py> = Array<'py, f64>;
/// Rows, columns and entries.
type Triplets<'py> = (Array<'py, usize>, Array<'py, usize>, Vector<'py>);
/// `tolerance`, `max_iterations` and `keep_iterates`.
type StoppingFields = (f64, Option<usize>, bool);
/// The fields of `Approximation`, and the message if it did not converge.
type ApproximationFields<'py> = (Vector<'py>, Option<f64>, f64, usize, Vector<'py>, Option<String>);

/// The core's callbacks are infallible, so the first exception is stored here and an empty result stops the core.
#[derive(Default)]
struct CallbackRunner(OnceLock<PyErr>);

impl CallbackRunner {
    fn call<'py, T>(
        &self,
        function: &Bound<'py, PyAny>,
        point: &[f64],
        read: impl FnOnce(Bound<'py, PyAny>) -> PyResult<T>,
    ) -> Option<T> {
        let result = function.call1((PyArray1::from_slice(function.py(), point),)).and_then(read);
        result.map_err(|error| self.0.set(error)).ok()
    }

    fn call_for_vector(&self, function: &Bound<PyAny>, point: &[f64]) -> Vec<f64> {
        self.call(function, point, |output| Ok(output.extract::<Floats>()?.to_vec()?)).unwrap_or_default()
    }

    fn convert_result(
        self,
        py: Python<'_>,
        result: Result<Approximation, Error>,
    ) -> PyResult<ApproximationFields<'_>> {
        self.0.into_inner().map_or(Ok(()), Err)?;
        let message = result.as_ref().err().map(Error::to_string);
        let Approximation { point, error_bound, residual, iterations, iterates } = match result {
            Ok(approximation) => approximation,
            Err(Error::NotConverged(_, approximation)) => *approximation,
            Err(Error::Invalid(message)) => return Err(ModelError::new_err(message)),
        };
        Ok((
            into_readonly_array(py, point),
            error_bound,
            residual,
            iterations,
            into_readonly_array(py, iterates.concat()),
            message,
        ))
    }
}

fn build_stopping((tolerance, max_iterations, keep_iterates): StoppingFields) -> Stopping {
    Stopping { tolerance, max_iterations, keep_iterates }
}

#[pyfunction]
pub(crate) fn successive_approximation<'py>(
    operator: &Bound<'py, PyAny>,
    start: Floats,
    modulus: f64,
    stopping: StoppingFields,
) -> PyResult<ApproximationFields<'py>> {
    let runner = CallbackRunner::default();
    let apply = |point: &[f64]| runner.call_for_vector(operator, point);
    let result =
        operators::successive_approximation(apply, &start.to_vec()?, modulus, build_stopping(stopping));
    runner.convert_result(operator.py(), result)
}

fn read_derivative(result: Bound<PyAny>) -> PyResult<Derivative> {
    let Ok((rows, columns, entries)) = result.extract::<Triplets>() else {
        return Ok(Derivative::Dense(result.extract::<Floats>()?.to_vec()?));
    };
    let triplets = rows.to_vec()?.into_iter().zip(columns.to_vec()?).zip(entries.to_vec()?);
    Ok(Derivative::Sparse(triplets.map(|((row, column), entry)| (row, column, entry)).collect()))
}

#[pyfunction]
pub(crate) fn newton_kantorovich<'py>(
    function: &Bound<'py, PyAny>,
    derivative: &Bound<'py, PyAny>,
    start: Floats,
    stopping: StoppingFields,
) -> PyResult<ApproximationFields<'py>> {
    let (py, runner, start) = (function.py(), CallbackRunner::default(), start.to_vec()?);
    let (function, derivative) = (function.as_unbound(), derivative.as_unbound());
    // Factorization is slow, so the GIL is held only during the callbacks.
    let result = py.detach(|| {
        let apply = |point: &[f64]| Python::attach(|py| runner.call_for_vector(function.bind(py), point));
        let linearize = |point: &[f64]| {
            let result = Python::attach(|py| runner.call(derivative.bind(py), point, read_derivative));
            result.unwrap_or(Derivative::Dense(Vec::new()))
        };
        operators::newton_kantorovich(apply, linearize, &start, build_stopping(stopping))
    });
    runner.convert_result(py, result)
}

#[pyclass(frozen, module = "certmdp._native.control")]
pub(crate) struct Bellman(operators::Bellman);

impl Bellman {
    /// Runs `method` on a copy of `array`, without the GIL.
    fn run_detached<T: Send>(
        &self,
        array: &Floats,
        method: impl FnOnce(&operators::Bellman, &[f64]) -> Result<T, certmdp::Error> + Send,
    ) -> PyResult<T> {
        let copy = array.to_vec()?;
        array.py().detach(|| method(&self.0, &copy)).map_err(to_py_err)
    }
}

#[pymethods]
impl Bellman {
    #[new]
    fn new(model: &Model, discount: f64) -> PyResult<Self> {
        operators::Bellman::new(&model.0, discount).map(Self).map_err(to_py_err)
    }

    fn apply<'py>(&self, values: Floats<'py>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(values.py(), self.run_detached(&values, operators::Bellman::apply)?))
    }

    fn residual<'py>(&self, values: Floats<'py>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(values.py(), self.run_detached(&values, operators::Bellman::residual)?))
    }

    fn active_sets(&self, values: Floats, tolerance: Option<f64>) -> PyResult<Vec<Vec<usize>>> {
        self.run_detached(&values, |bellman, values| bellman.active_sets(values, tolerance))
    }

    fn directional_derivative<'py>(
        &self,
        values: Floats<'py>,
        direction: Floats,
        tolerance: Option<f64>,
    ) -> PyResult<Vector<'py>> {
        let direction = direction.to_vec()?;
        let derivative = self.run_detached(&values, |bellman, values| {
            bellman.directional_derivative(values, &direction, tolerance)
        })?;
        Ok(PyArray1::from_vec(values.py(), derivative))
    }

    fn residual_derivative<'py>(&self, values: Floats<'py>) -> PyResult<Triplets<'py>> {
        let (py, triplets) =
            (values.py(), self.run_detached(&values, operators::Bellman::residual_derivative)?);
        let (rows, columns, entries) = triplets.into_iter().collect();
        Ok((PyArray1::from_vec(py, rows), PyArray1::from_vec(py, columns), PyArray1::from_vec(py, entries)))
    }

    fn basis_derivative<'py>(&self, basis: Floats<'py>, weights: Vec<f64>) -> PyResult<Vector<'py>> {
        let derivative =
            self.run_detached(&basis, |bellman, basis| bellman.basis_derivative(basis, &weights))?;
        Ok(PyArray1::from_vec(basis.py(), derivative))
    }
}
