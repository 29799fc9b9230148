//! Maps the values of one coordinate to the cells of a plot.

use itertools::Itertools;

use crate::draw::Axis;
use crate::draw::scale::round_up_step;
use crate::html::truncate_name;
use crate::number_format::typeset_number;

pub(super) struct CoordinateAxis {
    name: String,
    /// The distinct coordinate values, sorted.
    positions: Vec<i64>,
    /// The number of positions per cell.
    pub(super) stride: usize,
}

impl CoordinateAxis {
    /// Missing coordinate values get empty cells, as a wall across a map needs, unless they would fill most of the
    /// plot.
    pub(super) fn new(name: &str, coordinates: impl Iterator<Item = i64>, max_cells: usize) -> Self {
        let mut positions: Vec<i64> = coordinates.dedup().sorted_unstable().dedup().collect();
        let (first, last) = (positions[0], positions[positions.len() - 1]);
        let step = positions.windows(2).map(|window| window[1].abs_diff(window[0])).min().unwrap_or(1);
        let is_regular = positions.iter().all(|position| position.abs_diff(first).is_multiple_of(step));
        if is_regular && last.abs_diff(first) / step < 3 * positions.len() as u64 {
            positions = (first..=last).step_by(step as usize).collect();
        }
        Self { name: truncate_name(name, 40), stride: positions.len().div_ceil(max_cells), positions }
    }

    pub(super) fn cell_count(&self) -> usize {
        self.positions.len().div_ceil(self.stride)
    }

    pub(super) fn find_cell(&self, coordinate: i64) -> Option<usize> {
        self.positions.binary_search(&coordinate).ok().map(|index| index / self.stride)
    }

    pub(super) fn build_axis(&self, is_reversed: bool) -> Axis {
        let (count, first) = (self.positions.len(), self.positions[0]);
        let label_lengths = [first, self.positions[count - 1]]
            .map(|position| typeset_number(&position.to_string()).chars().count());
        let max_tick_count = (36 / (label_lengths[0].max(label_lengths[1]) + 2)).max(2);
        let tick_stride = round_up_step(count as f64 / max_tick_count as f64).max(1.0) as usize;
        let is_contiguous = self.positions[count - 1].abs_diff(first) == count as u64 - 1;
        let first_tick =
            if is_contiguous { first.wrapping_neg().rem_euclid(tick_stride as i64) as usize } else { 0 };
        let build_tick = |index: usize| {
            let fraction = (index as f64 + 0.5) / (self.cell_count() * self.stride) as f64;
            (
                if is_reversed { 1.0 - fraction } else { fraction },
                typeset_number(&self.positions[index].to_string()),
            )
        };
        Axis {
            name: self.name.clone(),
            ticks: (first_tick..count).step_by(tick_stride).map(build_tick).collect(),
        }
    }
}
