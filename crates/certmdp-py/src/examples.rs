//! The built-in models.

use certmdp::examples::{Parameter, find};
use pyo3::prelude::*;

use crate::errors::to_py_err;
use crate::input_checks::build_interruptibly;
use crate::model::Model;

#[pyfunction]
pub(crate) fn build_example(py: Python, name: &str, assignments: Vec<(String, String)>) -> PyResult<Model> {
    let assignments: Vec<_> = assignments.iter().map(|(key, text)| (key.as_str(), text.as_str())).collect();
    py.detach(|| build_interruptibly(|| find(name)?.build(&assignments))).map(Model)
}

/// A summary, and each parameter's name, description and default.
type Description = (&'static str, Vec<(&'static str, String, String)>);

#[pyfunction]
pub(crate) fn describe_example(name: &str) -> PyResult<Description> {
    let example = find(name).map_err(to_py_err)?;
    let describe = |Parameter { name, description, default, .. }| (name, description, default);
    Ok((example.summary, example.parameters().into_iter().map(describe).collect()))
}
