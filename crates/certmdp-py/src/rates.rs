//! Continuous-time models.

use certmdp::{Lumps, Mdp, Timing};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, Integers, Rows, into_readonly_array};
use crate::errors::to_py_err;
use crate::model::{Model, ModelOptions, borrow_pairs, build_options};

/// The lump sums paid on decisions and on transitions, and the measures' lump sums by measure index.
type PlainLumps<'py> = (Option<Floats<'py>>, Option<Rows<'py>>, Vec<(usize, Rows<'py>)>);

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "positional arguments are the cheapest to pass")]
pub(crate) fn from_rates(
    n_states: usize,
    states: Integers,
    actions: Integers,
    rates: Rows,
    available: Option<PyReadonlyArray1<bool>>,
    reward_rates: Floats,
    lumps: PlainLumps,
    minimize: bool,
    model_options: ModelOptions,
) -> PyResult<Model> {
    let pairs =
        borrow_pairs(n_states, (&states, &actions), (&rates, None), available.as_ref(), &reward_rates)?;
    let (decisions, transitions, measures) = &lumps;
    let measures = measures.iter().map(|(measure, lumps)| Ok((*measure, lumps.matrix()?)));
    let measures = measures.collect::<PyResult<Vec<_>>>()?;
    let lumps = Lumps {
        decisions: decisions.as_ref().map(|lumps| lumps.as_slice()).transpose()?,
        transitions: transitions.as_ref().map(Rows::matrix).transpose()?,
        measures: &measures,
    };
    Mdp::from_rates(&pairs, lumps, build_options(minimize, Some(model_options))?)
        .map(Model)
        .map_err(to_py_err)
}

/// The fields of the core's `Timing`, for `pickle`. Each decision's rate and lump sum are interleaved.
type PlainTiming<Numbers> = (f64, Numbers, Option<Numbers>);

#[pyfunction]
pub(crate) fn get_timing<'py>(py: Python<'py>, model: &Model) -> Option<PlainTiming<Array<'py, f64>>> {
    let Timing { speed, returns, decisions } = model.0.timing()?;
    let flat = decisions.as_ref().map(|pairs| pairs.iter().flat_map(|&(rate, lump)| [rate, lump]).collect());
    Some((*speed, into_readonly_array(py, returns.to_vec()), flat.map(|flat| into_readonly_array(py, flat))))
}

#[pyfunction]
pub(crate) fn with_timing(model: &Model, timing: PlainTiming<Floats>) -> PyResult<Model> {
    let (speed, returns, flat) = timing;
    let flat = flat.as_ref().map(|flat| flat.as_slice()).transpose()?;
    let decisions = flat.map(|flat| flat.as_chunks().0.iter().map(|&[rate, lump]| (rate, lump)).collect());
    model
        .0
        .with_timing(Timing { speed, returns: returns.as_slice()?.into(), decisions })
        .map(Model)
        .map_err(to_py_err)
}
