//! Partitions the states into slices, one for each combination of the coordinates that are not plotted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use certmdp::{Coordinates, Mdp};
use itertools::Itertools;

use super::line::Line;
use super::{Grid, View};
use crate::html::truncate_name;

pub(crate) struct Slices<'a> {
    mdp: &'a Mdp,
    /// The one or two plotted coordinates. Empty if no coordinate varies.
    plotted_axes: Vec<usize>,
    /// The other coordinates that vary.
    sliced_axes: Vec<usize>,
    members: Vec<Vec<usize>>,
    /// The slice that contains the most probable initial state.
    pub(crate) start_slice: usize,
}

impl<'a> Slices<'a> {
    pub(crate) fn new(mdp: &'a Mdp, start: &[(usize, f64)]) -> Self {
        let mut slices = Self {
            mdp,
            plotted_axes: Vec::new(),
            sliced_axes: Vec::new(),
            members: vec![Vec::new()],
            start_slice: 0,
        };
        let Some(coordinates) = &mdp.labels().coordinates else { return slices };
        let iter_located_states =
            || (0..mdp.n_states()).filter_map(|state| Some((state, coordinates.of(state)?)));
        let count_distinct_values = |axis: usize| {
            iter_located_states()
                .map(|(_, position)| position[axis])
                .dedup()
                .sorted_unstable()
                .dedup()
                .count()
        };
        let sizes =
            (0..coordinates.axes.len()).map(|axis| (Reverse(count_distinct_values(axis)), axis)).sorted();
        let mut varying = sizes.filter(|(size, _)| size.0 > 1).map(|(_, axis)| axis);
        slices.plotted_axes = varying.by_ref().take(2).sorted().collect();
        slices.sliced_axes = varying.sorted().collect();
        if slices.plotted_axes.is_empty() {
            return slices;
        }
        let mut groups: BTreeMap<Vec<i64>, Vec<usize>> = BTreeMap::new();
        for (state, position) in iter_located_states() {
            groups
                .entry(slices.sliced_axes.iter().map(|&axis| position[axis]).collect())
                .or_default()
                .push(state);
        }
        slices.members = groups.into_values().collect();
        if let Some((state, _)) = start.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)) {
            slices.start_slice =
                slices.members.iter().position(|states| states.binary_search(state).is_ok()).unwrap_or(0);
        }
        slices
    }

    pub(crate) fn count(&self) -> usize {
        self.members.len()
    }

    fn coordinates(&self) -> &'a Coordinates {
        self.mdp.labels().coordinates.as_ref().expect("plotted axes imply coordinates")
    }

    fn get_coordinate(&self, state: usize, axis: usize) -> i64 {
        self.coordinates().of(state).expect("every member of a slice has coordinates")[axis]
    }

    /// Such as "wind = 2, tack = 0"; empty if there is only one slice.
    pub(crate) fn name(&self, slice: usize) -> String {
        let format_coordinate = |&axis: &usize| {
            format!(
                "{} = {}",
                truncate_name(&self.coordinates().axes[axis], 30),
                self.get_coordinate(self.members[slice][0], axis)
            )
        };
        truncate_name(&self.sliced_axes.iter().map(format_coordinate).join(", "), 200)
    }

    /// A note that identifies the start slice, if there are several slices.
    pub(crate) fn get_note(&self) -> Option<String> {
        (self.count() > 1).then(|| format!("The plot shows the states with {}.", self.name(self.start_slice)))
    }

    pub(crate) fn is_in_start_slice(&self, state: usize) -> bool {
        self.members[self.start_slice].binary_search(&state).is_ok()
    }

    /// States without coordinates are laid out by `values`.
    pub(crate) fn build_view(&self, slice: usize, values: &[f64]) -> View {
        if self.plotted_axes.is_empty() {
            View::without_coordinates(self.mdp, values)
        } else {
            self.lay_out(&self.members[slice])
        }
    }

    /// The view of the bounding box of `states` in the start slice, if it is much smaller than the slice.
    pub(crate) fn zoom_to(&self, states: &[usize]) -> Option<View> {
        let members = &self.members[self.start_slice];
        let find_range = |&axis: &usize| {
            let positions = states.iter().filter_map(|&state| Some(self.coordinates().of(state)?[axis]));
            positions
                .minmax()
                .into_option()
                .map(|(low, high)| (axis, low.saturating_sub(1)..=high.saturating_add(1)))
        };
        let window: Vec<_> = self.plotted_axes.iter().map(find_range).collect::<Option<_>>()?;
        let is_inside = |&state: &usize| {
            window.iter().all(|(axis, range)| range.contains(&self.get_coordinate(state, *axis)))
        };
        let inside: Vec<_> = members.iter().copied().filter(is_inside).collect();
        (members.len() > 150 && (2..members.len() / 4).contains(&inside.len())).then(|| self.lay_out(&inside))
    }

    fn lay_out(&self, states: &[usize]) -> View {
        match self.plotted_axes[..] {
            [first, second] => View::Grid(Grid::new(self.mdp, self.coordinates(), [first, second], states)),
            _ => {
                let positions =
                    states.iter().map(|&state| (self.get_coordinate(state, self.plotted_axes[0]), state));
                View::Line(Line::new(&self.coordinates().axes[self.plotted_axes[0]], positions))
            }
        }
    }
}
