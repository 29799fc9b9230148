//! Borrows NumPy arrays, which the package has made contiguous, and moves vectors into NumPy arrays.

use certmdp::{Indices, Matrix};
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

pub(crate) type Floats<'py> = PyReadonlyArray1<'py, f64>;
pub(crate) type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// State, action or row indices, in either of the index types of NumPy and SciPy.
pub(crate) enum Integers<'py> {
    Int32(PyReadonlyArray1<'py, i32>),
    Int64(PyReadonlyArray1<'py, i64>),
}

// Derived extraction would build an exception for each variant that it rules out, at a microsecond or more.
impl<'py> FromPyObject<'_, 'py> for Integers<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
        if object.cast::<PyUntypedArray>()?.dtype().itemsize() == size_of::<i32>() {
            return Ok(Self::Int32(object.extract()?));
        }
        Ok(Self::Int64(object.extract()?))
    }
}

impl Integers<'_> {
    pub(crate) fn indices(&self) -> PyResult<Indices<'_>> {
        Ok(match self {
            Self::Int32(array) => array.as_slice()?.into(),
            Self::Int64(array) => array.as_slice()?.into(),
        })
    }
}

/// A flattened dense matrix, or a CSR matrix as `(starts, columns, values)`.
pub(crate) enum Rows<'py> {
    Dense(Floats<'py>),
    Sparse(Integers<'py>, Integers<'py>, Floats<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Rows<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if !object.is_instance_of::<PyTuple>() {
            return Ok(Self::Dense(object.extract()?));
        }
        let (starts, columns, values) = object.extract()?;
        Ok(Self::Sparse(starts, columns, values))
    }
}

impl Rows<'_> {
    pub(crate) fn matrix(&self) -> PyResult<Matrix<'_>> {
        Ok(match self {
            Self::Dense(values) => Matrix::Dense(values.as_slice()?),
            Self::Sparse(starts, columns, values) => Matrix::Sparse {
                starts: starts.indices()?,
                columns: columns.indices()?,
                values: values.as_slice()?,
            },
        })
    }
}

/// Copies an array that is needed while other Python threads run, as they could change it.
pub(crate) fn copy_array<T: Element + Copy>(array: Option<PyReadonlyArray1<T>>) -> PyResult<Option<Vec<T>>> {
    Ok(array.map(|array| array.to_vec()).transpose()?)
}

/// Moves a vector into a read-only array.
pub(crate) fn into_readonly_array<T: Element>(py: Python<'_>, vector: Vec<T>) -> Array<'_, T> {
    let array = PyArray1::from_vec(py, vector);
    array.readwrite().make_nonwriteable();
    array
}
