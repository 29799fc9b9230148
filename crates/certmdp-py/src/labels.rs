//! A model's labels as a dictionary of plain values, in both directions.

use certmdp::{Coordinates, Labels, StateSet};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Array, into_readonly_array};

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct PlainLabels<'py> {
    state_names: Option<Vec<String>>,
    action_names: Option<Vec<String>>,
    coordinates: Option<(Vec<String>, Bound<'py, PyArray1<i64>>)>,
    sets: Vec<(String, Vec<usize>)>,
    start: Vec<(usize, f64)>,
    discount: Option<f64>,
}

impl<'py> PlainLabels<'py> {
    pub(crate) fn new(py: Python<'py>, labels: &Labels) -> Self {
        let Labels { state_names, action_names, coordinates, sets, start, discount } = labels.clone();
        let coordinates =
            coordinates.map(|Coordinates { axes, values }| (axes, into_readonly_array(py, values)));
        let sets = sets.into_iter().map(|StateSet { name, states }| (name, states)).collect();
        Self { state_names, action_names, coordinates, sets, start, discount }
    }

    pub(crate) fn into_labels(self) -> PyResult<Labels> {
        let Self { state_names, action_names, coordinates, sets, start, discount } = self;
        let convert_coordinates =
            |(axes, values): (_, Array<i64>)| values.to_vec().map(|values| Coordinates { axes, values });
        let coordinates = coordinates.map(convert_coordinates).transpose()?;
        let sets = sets.into_iter().map(|(name, states)| StateSet { name, states }).collect();
        Ok(Labels { state_names, action_names, coordinates, sets, start, discount })
    }
}
