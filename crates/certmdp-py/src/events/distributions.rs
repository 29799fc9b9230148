//! Standard distributions of events, and discretized AR(1) processes.

use certmdp::events::{self, Autoregression, Tail};
use pyo3::prelude::*;

use crate::arrays::{Array, into_readonly_array};
use crate::errors::to_py_err;
use crate::input_checks::build_interruptibly;

fn select_tail(rescale: bool) -> Tail {
    if rescale { Tail::Rescale } else { Tail::Lump }
}

#[pyfunction]
pub(crate) fn compute_poisson_pmf(
    py: Python<'_>,
    mean: f64,
    maximum: Option<usize>,
    rescale: bool,
) -> PyResult<Array<'_, f64>> {
    Ok(into_readonly_array(py, events::poisson(mean, maximum, select_tail(rescale)).map_err(to_py_err)?))
}

#[pyfunction]
pub(crate) fn compute_binomial_pmf(
    py: Python<'_>,
    trials: usize,
    probability: f64,
    maximum: Option<usize>,
    rescale: bool,
) -> PyResult<Array<'_, f64>> {
    Ok(into_readonly_array(
        py,
        events::binomial(trials, probability, maximum, select_tail(rescale)).map_err(to_py_err)?,
    ))
}

/// Returns the levels and the flattened transition matrix: Tauchen's with `width`, and otherwise Rouwenhorst's.
#[pyfunction]
pub(crate) fn discretize_autoregression(
    py: Python<'_>,
    n: usize,
    process: (f64, f64, f64),
    width: Option<f64>,
) -> PyResult<[Array<'_, f64>; 2]> {
    let (persistence, deviation, mean) = process;
    let process = Autoregression { persistence, deviation, mean };
    let discretize = || width.map_or_else(|| process.rouwenhorst(n), |width| process.tauchen(n, width));
    let chain = py.detach(|| build_interruptibly(discretize))?;
    Ok([into_readonly_array(py, chain.values), into_readonly_array(py, chain.transitions.concat())])
}
