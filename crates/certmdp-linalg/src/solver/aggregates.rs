//! Aggregates and their piecewise-constant transfer operators, which AMG and multilevel aggregation share.

use crate::tuning::amg::DOUBLE_CYCLE_COST_RATIO;

/// Marks a row that is in no aggregate yet.
pub(crate) const UNASSIGNED: u32 = u32::MAX;

/// A map from fine rows to coarse rows. The index `count` marks a row that is excluded from the coarse level.
pub(crate) struct Aggregates {
    pub(crate) indices: Vec<u32>,
    pub(crate) count: usize,
}

impl Aggregates {
    /// The aggregates that result from aggregating these by `outer`.
    pub(crate) fn compose(mut self, outer: &Self) -> Self {
        let map = |index: u32| outer.indices.get(index as usize).copied().unwrap_or(outer.count as u32);
        self.indices.iter_mut().for_each(|index| *index = map(*index));
        Self { count: outer.count, ..self }
    }

    /// Sums `fine` over each aggregate. If any row is excluded, `coarse` needs `count + 1` entries.
    pub(crate) fn restrict(&self, fine: &[f64], coarse: &mut [f64]) {
        coarse.fill(0.0);
        self.indices.iter().zip(fine).for_each(|(&index, value)| coarse[index as usize] += value);
    }

    /// Replaces each entry of `fine` by `combine(entry, coarse value of its aggregate)`.
    pub(crate) fn prolong(&self, coarse: &[f64], fine: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
        fine.iter_mut()
            .zip(&self.indices)
            .for_each(|(value, &index)| *value = combine(*value, coarse[index as usize]));
    }
}

/// Whether a coarse level is cheap enough to visit twice per cycle, as a K-cycle or a W-cycle does.
pub(crate) fn allows_double_cycle(coarse_cost: usize, fine_cost: usize) -> bool {
    let (numerator, denominator) = DOUBLE_CYCLE_COST_RATIO;
    denominator * coarse_cost < numerator * fine_cost
}
