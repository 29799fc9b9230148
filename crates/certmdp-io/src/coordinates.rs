//! Collects state coordinates, which a file may list in any order and for a subset of the states.

use certmdp::{Coordinates, Labels};
use foldhash::HashSet;

#[derive(Debug, Default)]
pub(crate) struct CoordinateCollector {
    pub(crate) axes: Vec<String>,
    pub(crate) states: Vec<u32>,
    values: Vec<i64>,
}

impl CoordinateCollector {
    pub(crate) fn new(axes: Vec<String>) -> Self {
        Self { axes, ..Self::default() }
    }

    /// `point` has one coordinate for each axis.
    pub(crate) fn push(&mut self, state: u32, point: &[i64]) {
        if self.states.last() != Some(&state) || !self.values.ends_with(point) {
            self.states.push(state);
            self.values.extend_from_slice(point);
        }
    }

    /// Fails with the index of a state that has two different points.
    pub(crate) fn finish(self, n_states: usize) -> Result<Option<Coordinates>, usize> {
        let Self { axes, states, values: listed_values } = self;
        let width = axes.len();
        // If almost no state has coordinates, the dense array would be far larger than the file.
        if listed_values.is_empty() || n_states.saturating_mul(width) > 16 * listed_values.len() + (1 << 20) {
            return Ok(None);
        }
        let mut values = vec![Coordinates::NOWHERE; n_states * width];
        for (&state, point) in states.iter().zip(listed_values.chunks(width)) {
            let slot = &mut values[state as usize * width..][..width];
            if slot[0] != Coordinates::NOWHERE && slot != point {
                return Err(state as usize);
            }
            slot.copy_from_slice(point);
        }
        Ok(Some(Coordinates { axes, values }))
    }
}

/// Unnamed states are displayed by their coordinates. If those are not unique, this names all
/// states by index.
pub(crate) fn disambiguate_state_names(labels: &mut Labels, n_states: usize) {
    let (Some(coordinates), None) = (&labels.coordinates, &labels.state_names) else { return };
    let points = || (0..n_states).filter_map(|state| coordinates.of(state));
    let mut seen = HashSet::default();
    if !points().is_sorted_by(|a, b| a < b) && !points().all(|point| seen.insert(point)) {
        labels.state_names = Some((0..n_states).map(|state| state.to_string()).collect());
    }
}
