//! Converts keyword arguments. An argument of a wrong type or shape raises a `SettingsError` that names it.

use std::time::Duration;

use certmdp::{Error, Parameter, message};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;

use crate::errors::to_py_err;

/// A keyword argument that is not `None`.
pub(crate) struct Keyword<'a, 'py> {
    pub(crate) parameter: Parameter,
    pub(crate) value: &'a Bound<'py, PyAny>,
}

/// Applies `convert` to an optional argument.
pub(crate) fn convert_optional<'a, 'py, T>(
    parameter: Parameter,
    value: Option<&'a Bound<'py, PyAny>>,
    convert: impl FnOnce(&Keyword<'a, 'py>) -> PyResult<T>,
) -> PyResult<Option<T>> {
    value.filter(|value| !value.is_none()).map(|value| convert(&Keyword { parameter, value })).transpose()
}

impl<'py> Keyword<'_, 'py> {
    pub(crate) fn to_number(&self) -> PyResult<f64> {
        self.extract_non_boolean("a number")
    }

    pub(crate) fn to_count(&self) -> PyResult<usize> {
        self.extract_non_boolean("a non-negative integer")
    }

    /// One count, or an iterable of them.
    pub(crate) fn to_counts(&self) -> PyResult<Vec<usize>> {
        let Ok(items) = self.value.try_iter() else { return Ok(vec![self.to_count()?]) };
        items.map(|item| Keyword { parameter: self.parameter, value: &item? }.to_count()).collect()
    }

    /// A Boolean, or the integer 0 or 1.
    pub(crate) fn to_flag(&self) -> PyResult<bool> {
        self.value.extract().or_else(|_| match self.value.extract::<u8>() {
            Ok(integer @ (0 | 1)) => Ok(integer == 1),
            _ => Err(self.build_error("True or False")),
        })
    }

    /// Seconds. Infinity is the longest duration.
    pub(crate) fn to_duration(&self) -> PyResult<Duration> {
        const EXPECTED: &str = "a number of seconds, at least 0";
        match self.extract_non_boolean::<f64>(EXPECTED)? {
            seconds if seconds >= 0.0 => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
            _ => Err(self.build_error(EXPECTED)),
        }
    }

    /// The variant of one of the core's named enums.
    pub(crate) fn to_variant<T: std::str::FromStr<Err = Error>>(&self) -> PyResult<T> {
        let name = self.value.cast::<pyo3::types::PyString>().map_err(|_| self.build_error("a string"))?;
        name.to_cow()?.parse().map_err(to_py_err)
    }

    fn extract_non_boolean<T: FromPyObjectOwned<'py>>(&self, expected: &str) -> PyResult<T> {
        let is_boolean = self.value.is_instance_of::<pyo3::types::PyBool>();
        self.value.extract().ok().filter(|_| !is_boolean).ok_or_else(|| self.build_error(expected))
    }

    pub(crate) fn build_error(&self, expected: &str) -> PyErr {
        // `reprlib` abbreviates large arrays and lists.
        let reprlib = self.value.py().import("reprlib");
        match reprlib.and_then(|reprlib| reprlib.call_method1("repr", (self.value,))) {
            Ok(actual) => to_py_err(Error::invalid_value(message!(
                "{} must be {expected}, not {actual}",
                self.parameter
            ))),
            Err(error) => error,
        }
    }
}
