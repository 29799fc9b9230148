//! The state grid of an event model, and the mapping from coordinates to state indices.

use itertools::Itertools;

use crate::interrupt::check_interrupt;
use crate::memory::check_available;
use crate::{Coordinates, Labels, MAX_COUNT, ModelError};

/// The index of a value that is not on an axis. Multiplied by any stride, it exceeds every state index
/// without overflow.
pub(super) const INVALID_INDEX: u64 = 1 << 31;
/// A computed value matches a level within this tolerance, relative to the axis's smallest gap.
const LEVEL_TOLERANCE: f64 = 1e-6;
/// `f64` represents every integer below this exactly.
const EXACT_INTEGER_LIMIT: f64 = (1u64 << 53) as f64;

/// One component of the state, and the levels that it can take.
#[derive(Clone, Debug)]
pub struct Axis {
    name: String,
    levels: Vec<f64>,
    /// The levels in increasing order, with their indices.
    sorted: Vec<(f64, u32)>,
    tolerance: f64,
    is_integer: bool,
    /// The first level, if the levels are consecutive integers.
    first_integer: Option<i64>,
}

impl Axis {
    /// An axis of integers, which are also the states' coordinates along it.
    pub fn integers(name: &str, levels: impl IntoIterator<Item = i64>) -> Result<Self, ModelError> {
        let levels = levels.into_iter();
        check_available(40.0 * levels.size_hint().0 as f64, 0.0, || format!("the axis {name}"))?;
        Self::new(name, levels.map(|level| level as f64).collect())
    }

    /// An axis of distinct numbers. Unless all are integers, a state's coordinate is the index of its level.
    pub fn new(name: &str, levels: Vec<f64>) -> Result<Self, ModelError> {
        let axis_error = |problem: String| Err(ModelError::new(format!("the axis {name} {problem}")));
        if levels.is_empty() || levels.len() > MAX_COUNT {
            return axis_error(format!("has {} levels; give it from 1 to {MAX_COUNT}", levels.len()));
        }
        if let Some(level) = levels.iter().find(|level| level.is_nan() || level.abs() >= EXACT_INTEGER_LIMIT)
        {
            return axis_error(format!("holds {level}; give finite numbers below 2^53"));
        }
        check_available(24.0 * levels.len() as f64, 0.0, || format!("the axis {name}"))?;
        let mut sorted: Vec<(f64, u32)> = levels.iter().copied().zip(0..).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some([(level, _), _]) = sorted.array_windows().find(|[a, b]| a.0 == b.0) {
            return axis_error(format!("holds {level} twice; remove one"));
        }
        let gap = sorted.array_windows().map(|[a, b]| b.0 - a.0).reduce(f64::min).unwrap_or(1.0);
        let is_integer = levels.iter().all(|level| level.fract() == 0.0);
        let is_consecutive = is_integer && levels.array_windows().all(|[a, b]| b - a == 1.0);
        let first_integer = is_consecutive.then_some(levels[0] as i64);
        let tolerance = LEVEL_TOLERANCE * if is_integer { 1.0 } else { gap };
        Ok(Self { name: name.into(), levels, sorted, tolerance, is_integer, first_integer })
    }

    /// The index of the level that matches `value`, or `INVALID_INDEX`.
    #[inline]
    pub(super) fn find_index(&self, value: f64) -> u64 {
        match self.sorted.get(self.sorted.partition_point(|&(level, _)| level < value - self.tolerance)) {
            Some(&(level, index)) if level <= value + self.tolerance => index.into(),
            _ => INVALID_INDEX,
        }
    }

    #[inline(always)]
    pub(super) fn find_integer_index(&self, value: i64) -> u64 {
        match self.first_integer {
            Some(first_integer) => self.check_index(value.wrapping_sub(first_integer)),
            None => self.find_index(value as f64),
        }
    }

    pub(super) fn find_coordinate_index(&self, coordinate: i64) -> u64 {
        if self.is_integer { self.find_integer_index(coordinate) } else { self.check_index(coordinate) }
    }

    #[inline(always)]
    fn check_index(&self, index: i64) -> u64 {
        if (index as u64) < self.levels.len() as u64 { index as u64 } else { INVALID_INDEX }
    }

    fn coordinate(&self, index: usize) -> i64 {
        if self.is_integer { self.levels[index] as i64 } else { index as i64 }
    }

    /// The error message for a `value` that matches no level.
    pub(super) fn describe_invalid_level(&self, value: f64) -> String {
        let (low, high) = (self.sorted[0].0, self.sorted[self.sorted.len() - 1].0);
        let (location, remedy) = if (low..=high).contains(&value) {
            ("between the levels of the grid".into(), "round it to one")
        } else {
            (format!("off the grid, which runs from {low} to {high}"), "clip it, widen the grid")
        };
        format!("the next {} is {value}, {location}; {remedy}, or rule the action out", self.name)
    }
}

/// All combinations of the levels of some axes, numbered in row-major order: the last axis changes fastest.
#[derive(Clone, Debug)]
pub struct Grid {
    /// Each axis, with its stride.
    pub(super) axes: Vec<(Axis, u64)>,
    n_states: usize,
}

impl Grid {
    /// The grid of these axes.
    pub fn new(axes: Vec<Axis>) -> Result<Self, ModelError> {
        let n_states = axes.iter().fold(1, |count: usize, axis| count.saturating_mul(axis.levels.len()));
        if axes.is_empty() || n_states > MAX_COUNT {
            return Err(ModelError::new(format!(
                "a grid needs an axis, and can have at most {MAX_COUNT} states"
            )));
        }
        let mut stride = n_states;
        let with_stride = |axis: Axis| {
            stride /= axis.levels.len();
            (axis, stride as u64)
        };
        Ok(Self { axes: axes.into_iter().map(with_stride).collect(), n_states })
    }

    /// The number of states.
    pub fn n_states(&self) -> usize {
        self.n_states
    }

    /// The index of the state with these coordinates, if there is one.
    pub fn state(&self, coordinates: &[i64]) -> Option<usize> {
        let steps = self.axes.iter().zip(coordinates);
        let index = steps.fold(0, |sum: u64, ((axis, stride), &coordinate)| {
            sum.saturating_add(stride * axis.find_coordinate_index(coordinate))
        });
        (coordinates.len() == self.axes.len() && index < self.n_states as u64).then_some(index as usize)
    }

    fn axis_indices(&self, state: usize) -> impl Iterator<Item = (&Axis, usize)> {
        self.axes.iter().map(move |(axis, stride)| (axis, state / *stride as usize % axis.levels.len()))
    }

    /// The coordinates of a state.
    pub fn coordinates(&self, state: usize) -> impl Iterator<Item = i64> {
        self.axis_indices(state).map(|(axis, index)| axis.coordinate(index))
    }

    /// The bytes that [`set_labels`](Self::set_labels) allocates.
    pub(super) fn estimate_label_bytes(&self) -> f64 {
        let has_names = !self.axes.iter().all(|(axis, _)| axis.is_integer);
        let axis_count = self.axes.len() as f64;
        self.n_states as f64 * (8.0 * axis_count + if has_names { 48.0 + 20.0 * axis_count } else { 0.0 })
    }

    /// Sets the state coordinates, and also state names if some axis has non-integer levels.
    pub(super) fn set_labels(&self, labels: &mut Labels) -> Result<(), ModelError> {
        let axes = self.axes.iter().map(|(axis, _)| axis.name.clone()).collect();
        let mut values = Vec::with_capacity(self.n_states * self.axes.len());
        let poll = |state: usize| if state.is_multiple_of(1 << 14) { check_interrupt() } else { Ok(()) };
        (0..self.n_states)
            .try_for_each(|state| poll(state).map(|()| values.extend(self.coordinates(state))))?;
        labels.coordinates = Some(Coordinates { axes, values });
        if labels.state_names.is_none() && !self.axes.iter().all(|(axis, _)| axis.is_integer) {
            let level = |(axis, index): (&Axis, usize)| axis.levels[index];
            let name = |state| format!("({})", self.axis_indices(state).map(level).format(", "));
            labels.state_names = Some(
                (0..self.n_states)
                    .map(|state| poll(state).map(|()| name(state)))
                    .collect::<Result<_, _>>()?,
            );
        }
        Ok(())
    }
}
