//! The core's checks of ambiguous and oversized input, and Ctrl-C while a model is built.

use std::cell::OnceCell;
use std::rc::Rc;

use certmdp::{Labels, ModelError, input_rules, interrupt, memory};
use pyo3::prelude::*;

use crate::arrays::Floats;
use crate::errors::to_py_err;

/// Runs `build`, with or without the GIL, and raises what a signal handler raises meanwhile.
pub(crate) fn build_interruptibly<T>(build: impl FnOnce() -> Result<T, ModelError>) -> PyResult<T> {
    let exception = Rc::new(OnceCell::new());
    let handler_exception = Rc::clone(&exception);
    let should_stop = move || {
        if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
            handler_exception.get_or_init(|| error);
        }
        handler_exception.get().is_some()
    };
    let result = interrupt::run_interruptible(should_stop, build);
    match Rc::into_inner(exception).and_then(OnceCell::into_inner) {
        Some(error) => Err(error),
        None => result.map_err(to_py_err),
    }
}

#[pyfunction]
pub(crate) fn check_memory(required_bytes: f64, subject: &str) -> PyResult<()> {
    memory::check_available(required_bytes, 0.0, || subject.into()).map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn check_terminal_amounts(
    name: &str,
    amounts_by_state: Floats,
    terminals: Vec<usize>,
    state_names: Option<Vec<String>>,
) -> PyResult<()> {
    let labels = Labels { state_names, ..Labels::default() };
    input_rules::check_terminal_amounts(name, amounts_by_state.as_slice()?, &terminals, &labels)
        .map_err(to_py_err)
}

#[pyfunction]
pub(crate) fn resolve_state_indices(
    name: &str,
    entries: Vec<usize>,
    n_states: usize,
) -> PyResult<Vec<usize>> {
    input_rules::resolve_state_indices(name, &entries, n_states).map_err(to_py_err)
}
