//! A generator that borrows the rows of a transition matrix, so that elimination copies nothing.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::blocked::BlockedTransitions;
use super::contiguous::ContiguousTransitions;
use super::{ColumnBounds, CooGenerator, FlowHistogram, GeneratorMatrix, fold_inflows_serially};
use crate::backend::{CpuContext, compute_block_len, vectorized};
use crate::sparse::{ColumnIndices, CsrMatrix, ordering};
use crate::stationary::gth::TILE_SIZE;
use crate::stationary::probability::{clamp_probability, compute_holding_time, convert_inflows};
use crate::tuning::stationary::CONTIGUOUS_SPEEDUP;
use crate::vector::add_multiple;

/// A closed class, indexed by the states of the whole chain.
pub(crate) struct CsrGenerator<'a> {
    matrix: &'a CsrMatrix,
    holding_times: Vec<f64>,
    envelope: Vec<ColumnBounds>,
    cpu: CpuContext,
    /// Built for the first sweep.
    layout: OnceLock<SweepLayout<'a>>,
}

enum SweepLayout<'a> {
    Blocked(BlockedTransitions),
    Contiguous(ContiguousTransitions<'a>),
}

impl<'a> CsrGenerator<'a> {
    /// `matrix` is square with sorted rows, and `class` is a closed class in increasing order.
    pub(crate) fn new(matrix: &'a CsrMatrix, class: &[usize], cpu: CpuContext) -> Self {
        let state_count = matrix.row_count();
        assert!(matrix.column_count() == state_count);
        let tiles_per_job = compute_block_len(state_count, matrix.entry_count() / 4).div_ceil(TILE_SIZE);
        let (mut holding_times, mut envelope) =
            (vec![0.0; state_count], vec![ColumnBounds::EMPTY; state_count.div_ceil(TILE_SIZE)]);
        let jobs = holding_times
            .chunks_mut(TILE_SIZE * tiles_per_job)
            .zip(envelope.chunks_mut(tiles_per_job))
            .enumerate();
        cpu.parallelism.for_each(jobs, |(job, (holding_times, envelope))| {
            let first = job * TILE_SIZE * tiles_per_job;
            let [start, end] = [first, first + holding_times.len()]
                .map(|bound| class.partition_point(|&state| state < bound));
            for &state in &class[start..end] {
                let (mut outflow_rate, mut bounds) = (0.0, envelope[(state - first) / TILE_SIZE]);
                matrix.for_each_stored_entry(state, |target, rate| {
                    outflow_rate += if target == state { 0.0 } else { rate }
                });
                get_extreme_columns(matrix, state)
                    .into_iter()
                    .for_each(|column| bounds.include(column, state_count));
                holding_times[state - first] = compute_holding_time(outflow_rate);
                envelope[(state - first) / TILE_SIZE] = bounds;
            }
        });
        Self { matrix, holding_times, envelope, cpu, layout: OnceLock::new() }
    }

    fn get_layout(&self) -> &SweepLayout<'a> {
        self.layout.get_or_init(|| match self.matrix.parts().1 {
            ColumnIndices::Explicit(_) => SweepLayout::Blocked(BlockedTransitions::new(
                self.matrix,
                &self.holding_times,
                self.cpu.parallelism,
            )),
            ColumnIndices::Contiguous(first_columns) => SweepLayout::Contiguous(ContiguousTransitions::new(
                self.matrix,
                first_columns,
                &self.holding_times,
            )),
        })
    }

    #[inline(always)]
    fn for_each_transition_from(&self, sources: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) {
        for source in sources.filter(|&state| self.holding_times[state] != 0.0) {
            self.matrix.for_each_stored_entry(source, |target, rate| {
                if target != source && rate > 0.0 {
                    visit(source, target, rate);
                }
            });
        }
    }

    fn compute_outflows(&self, distribution: &[f64]) -> Vec<f64> {
        distribution
            .iter()
            .zip(&self.holding_times)
            .map(|(probability, &time)| if time > 0.0 { probability / time } else { 0.0 })
            .collect()
    }
}

/// The first and the last two stored columns of a row.
#[inline(always)]
fn get_extreme_columns(matrix: &CsrMatrix, row: usize) -> [usize; 3] {
    let range = matrix.row_range(row);
    let offsets = [0, range.len().saturating_sub(2), range.len() - 1];
    match matrix.parts().1 {
        ColumnIndices::Explicit(indices) => offsets.map(|offset| indices[range.start + offset] as usize),
        ColumnIndices::Contiguous(first_columns) => {
            offsets.map(|offset| first_columns[row] as usize + offset)
        }
    }
}

impl GeneratorMatrix for CsrGenerator<'_> {
    fn holding_times(&self) -> &[f64] {
        &self.holding_times
    }

    fn effective_entry_count(&self) -> usize {
        self.matrix.entry_count() / if self.matrix.is_contiguous() { CONTIGUOUS_SPEEDUP } else { 1 }
    }

    #[inline(always)]
    fn for_each_transition(&self, visit: impl FnMut(usize, usize, f64)) {
        self.for_each_transition_from(0..self.state_count(), visit);
    }

    fn to_coo(&self) -> Cow<'_, CooGenerator> {
        let get_row =
            |state: usize| self.matrix.entries(state).filter(move |_| self.holding_times[state] != 0.0);
        Cow::Owned(CooGenerator::from_rows(self.state_count(), get_row))
    }

    fn to_csr(&self, _: impl Fn(usize) -> bool) -> Cow<'_, CsrMatrix> {
        Cow::Borrowed(self.matrix)
    }

    fn compute_upper_inflows(&self, distribution: &[f64], upper_inflows: &mut [f64]) {
        match self.get_layout() {
            SweepLayout::Blocked(blocked) => {
                blocked.fold_inflows::<false>(
                    &self.compute_outflows(distribution),
                    upper_inflows,
                    self.cpu.parallelism,
                    |sum, _, flow| sum + flow,
                );
            }
            SweepLayout::Contiguous(contiguous) => {
                contiguous.sweep_triangular::<false>(upper_inflows, |state, _| distribution[state])
            }
        }
    }

    fn sweep(&self, distribution: &mut [f64], upper_inflows: &mut [f64]) {
        let (times, CpuContext { parallelism, arch, .. }) = (&self.holding_times[..], self.cpu);
        match self.get_layout() {
            SweepLayout::Blocked(blocked) => {
                blocked.sweep_triangular::<true>(upper_inflows, distribution, parallelism);
                blocked.sweep_triangular::<false>(distribution, upper_inflows, parallelism);
                distribution
                    .iter_mut()
                    .zip(times)
                    .for_each(|(inflow, time)| *inflow = clamp_probability(*inflow * time));
            }
            SweepLayout::Contiguous(contiguous) => vectorized(
                arch,
                #[inline(always)]
                move || {
                    let upper = &*upper_inflows;
                    contiguous.sweep_triangular::<true>(distribution, move |state, lower| {
                        (lower + upper[state]) * times[state]
                    });
                    let lower = &*distribution;
                    contiguous.sweep_triangular::<false>(upper_inflows, move |state, upper| {
                        (lower[state] + upper) * times[state]
                    });
                    convert_inflows(distribution, upper_inflows, times);
                },
            ),
        }
    }

    fn envelope(&self) -> Cow<'_, [ColumnBounds]> {
        Cow::Borrowed(&self.envelope)
    }

    fn order_breadth_first(&self) -> Option<Vec<u32>> {
        ordering::order_breadth_first(self.matrix)
    }

    fn fold_inflows(
        &self,
        distribution: &[f64],
        accumulators: &mut [f64],
        combine: impl Fn(f64, usize, f64) -> f64 + Sync,
    ) {
        match self.layout.get() {
            Some(SweepLayout::Blocked(blocked)) => {
                blocked.fold_inflows::<true>(
                    &self.compute_outflows(distribution),
                    accumulators,
                    self.cpu.parallelism,
                    combine,
                );
            }
            Some(SweepLayout::Contiguous(contiguous)) => vectorized(
                self.cpu.arch,
                #[inline(always)]
                || contiguous.fold_inflows(distribution, accumulators, combine),
            ),
            None => fold_inflows_serially(self, distribution, accumulators, combine),
        }
    }

    fn sum_flows_by_bin(
        &self,
        distribution: &[f64],
        bin_count: usize,
        find_bin: impl Fn(usize, usize) -> usize + Sync,
    ) -> Vec<f64> {
        // Each job has its own histogram, so it gets at least as many states as there are bins.
        let state_count = self.state_count();
        let block_len = compute_block_len(state_count, self.matrix.entry_count() / 4).max(bin_count);
        let sum_block = |first: usize| {
            let mut histogram = FlowHistogram::new(bin_count);
            self.for_each_transition_from(
                first..state_count.min(first + block_len),
                |source, target, rate| {
                    histogram.add(find_bin(source, target), target, rate * distribution[source]);
                },
            );
            histogram.into_sums()
        };
        let (mut sums, jobs) = (vec![0.0; bin_count], (0..state_count).step_by(block_len));
        self.cpu.parallelism.fold(jobs, sum_block, (), |(), partial| add_multiple(&mut sums, 1.0, &partial));
        sums
    }
}
