//! Transitions in two-dimensional blocks, for pipelined parallel Gauss-Seidel sweeps.
//!
//! No inner loop ends at a row boundary, so a sweep reads the two triangles separately without branch mispredictions.
//! A block waits for an earlier one only when it needs that block's outflows. The result equals that of a serial
//! sweep, for any thread count.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use crate::backend::{Parallelism, prefetch, zeros};
use crate::sparse::{ColumnIndices, CsrMatrix};
use crate::tuning::parallel::SPIN_COUNT;
use crate::tuning::stationary::{ENTRY_PREFETCH_DISTANCE, MIN_BLOCK_LEN, TARGET_BLOCK_COUNT};

/// A transition of the embedded jump chain. Its ends are offsets within their blocks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Entry {
    source: u16,
    target: u16,
    probability: f64,
}

/// Invariant: the ends of each entry in a bin are below the lengths of the bin's two blocks.
pub(super) struct BlockedTransitions {
    /// The number of states in each block but the last.
    block_len: usize,
    state_count: usize,
    entries: Vec<Entry>,
    /// For each source block, the ranges of `entries` by target block: first the lower triangle, up to the diagonal
    /// block, then the upper triangle, from the diagonal block on. The lower triangle of the diagonal block is sorted by
    /// decreasing source, and every other bin by increasing source.
    bins: Vec<Vec<Range<usize>>>,
}

impl BlockedTransitions {
    /// `matrix` is square, with explicit column indices. Rows whose holding time is 0 are omitted.
    pub(super) fn new(matrix: &CsrMatrix, holding_times: &[f64], parallelism: Parallelism) -> Self {
        let (row_starts, state_count) = (matrix.parts().0, matrix.column_count());
        assert!(matrix.row_count() == state_count && u32::try_from(matrix.entry_count()).is_ok());
        let block_len =
            (state_count / TARGET_BLOCK_COUNT).next_power_of_two().clamp(MIN_BLOCK_LEN, 1 << u16::BITS);
        let mut entries: Vec<Entry> = zeros(matrix.entry_count());
        let mut free_entries = &mut entries[row_starts[0]..];
        let jobs = (0..state_count).step_by(block_len).map(|first| {
            let states = first..state_count.min(first + block_len);
            (
                free_entries.split_off_mut(..row_starts[states.end] - row_starts[first]).unwrap_or_default(),
                states,
            )
        });
        let bins = parallelism.map(jobs, |(entries, states)| {
            let offset = row_starts[states.start];
            let bins = sort_into_bins(matrix, holding_times, states, block_len.ilog2(), entries).into_iter();
            bins.map(|bin| offset + bin.start..offset + bin.end).collect()
        });
        Self { block_len, state_count, entries, bins }
    }

    /// `is_upper` must be true if `source_block < target_block`, and false if it is greater.
    fn get_bin(&self, source_block: usize, target_block: usize, is_upper: bool) -> &[Entry] {
        &self.entries[self.bins[source_block][target_block + usize::from(is_upper)].clone()]
    }

    /// Computes the lower `inflows` if `FORWARD`, else the upper ones, and adds them to `other_inflows`.
    pub(super) fn sweep_triangular<const FORWARD: bool>(
        &self,
        other_inflows: &mut [f64],
        inflows: &mut [f64],
        parallelism: Parallelism,
    ) {
        assert!(other_inflows.len() == self.state_count && inflows.len() == self.state_count);
        let block_count = self.bins.len();
        let block_at = |step: usize| if FORWARD { step } else { block_count - 1 - step };
        let finished: Vec<OnceLock<&[f64]>> = vec![OnceLock::new(); block_count];
        let mut jobs =
            Vec::from_iter(other_inflows.chunks_mut(self.block_len).zip(inflows.chunks_mut(self.block_len)));
        if !FORWARD {
            jobs.reverse();
        }
        // Jobs start in order, so a job waits only for jobs that have started.
        parallelism.for_each(jobs.into_iter().enumerate(), |(step, (other_inflows, inflows))| {
            inflows.fill(0.0);
            for (earlier, outflows) in finished[..step].iter().enumerate() {
                let bin = self.get_bin(block_at(earlier), block_at(step), FORWARD);
                if !bin.is_empty() {
                    // SAFETY: the two slices are as long as the bin's blocks.
                    unsafe { fold_bin(bin, wait_for_block(outflows), inflows, |sum, _, flow| sum + flow) };
                }
            }
            let diagonal_bin = self.get_bin(block_at(step), block_at(step), FORWARD);
            // SAFETY: both slices are as long as the block.
            unsafe { sweep_diagonal_bin(diagonal_bin, other_inflows, inflows) };
            other_inflows.iter_mut().zip(&*inflows).for_each(|(sum, inflow)| *sum += inflow);
            finished[step].get_or_init(|| other_inflows);
        });
    }

    /// Like [`GeneratorMatrix::fold_inflows`](super::GeneratorMatrix::fold_inflows), given the states' `outflows`.
    /// Unless `BOTH_TRIANGLES`, it covers only the upper inflows.
    pub(super) fn fold_inflows<const BOTH_TRIANGLES: bool>(
        &self,
        outflows: &[f64],
        accumulators: &mut [f64],
        parallelism: Parallelism,
        combine: impl Fn(f64, usize, f64) -> f64 + Sync,
    ) {
        assert!(outflows.len() == self.state_count && accumulators.len() == self.state_count);
        parallelism.for_each(
            accumulators.chunks_mut(self.block_len).enumerate(),
            |(target_block, accumulators)| {
                let upper = (0..=target_block).filter(|_| BOTH_TRIANGLES).map(|block| (block, true));
                for (source_block, is_upper) in
                    upper.chain((target_block..self.bins.len()).map(|block| (block, false)))
                {
                    let (bin, first) =
                        (self.get_bin(source_block, target_block, is_upper), source_block * self.block_len);
                    let combine = |accumulator, source, flow| combine(accumulator, first + source, flow);
                    // SAFETY: the two slices are at least as long as the bin's blocks.
                    unsafe { fold_bin(bin, &outflows[first..], accumulators, combine) };
                }
            },
        );
    }
}

/// Sorts the transitions from one block of `1 << shift` states into `entries` by counting, and returns its bins.
fn sort_into_bins(
    matrix: &CsrMatrix,
    holding_times: &[f64],
    states: Range<usize>,
    shift: u32,
    entries: &mut [Entry],
) -> Vec<Range<usize>> {
    let (row_starts, ColumnIndices::Explicit(targets), rates) = matrix.parts() else {
        unreachable!("contiguous rows use ContiguousTransitions")
    };
    let (diagonal, mask) = (states.start >> shift, (1 << shift) - 1);
    // Each block has several counters, to hide the latency of an increment in memory.
    let mut counts = vec![[0u32; 8]; matrix.column_count().div_ceil(1 << shift)];
    let is_only_block = counts.len() == 1;
    match is_only_block {
        true => counts[0][0] = entries.len() as u32,
        false => targets[row_starts[states.start]..row_starts[states.end]].chunks(8).for_each(|chunk| {
            chunk.iter().zip(0..8).for_each(|(&target, k)| counts[(target >> shift) as usize][k] += 1);
        }),
    }
    let mut bin_starts = vec![0];
    counts.iter().for_each(|counts| {
        bin_starts.push(bin_starts[bin_starts.len() - 1] + counts.iter().sum::<u32>() as usize)
    });
    // The diagonal block is filled from both ends. Self-loops are written into the remaining gap.
    let (mut bin_ends, mut front, mut back) =
        (bin_starts.clone(), bin_starts[diagonal], bin_starts[diagonal + 1]);
    for source in states.filter(|&state| holding_times[state] != 0.0) {
        let (range, holding_time) = (matrix.row_range(source), holding_times[source]);
        for (&target, rate) in targets[range.clone()].iter().zip(&rates[range]) {
            let target = target as usize;
            let mut position = select_unpredictable(target > source, front, back.wrapping_sub(1));
            let is_diagonal = is_only_block || target >> shift == diagonal;
            if !is_only_block {
                let bin_end = &mut bin_ends[target >> shift];
                position = select_unpredictable(is_diagonal, position, *bin_end);
                *bin_end += 1;
            }
            front += usize::from(is_diagonal & (target > source));
            back -= usize::from(is_diagonal & (target < source));
            entries[position] = Entry {
                source: (source & mask) as u16,
                target: (target & mask) as u16,
                probability: rate * holding_time,
            };
        }
    }
    let mut bins = Vec::from_iter((0..counts.len()).map(|block| bin_starts[block]..bin_ends[block]));
    bins.splice(diagonal..=diagonal, [back..bin_starts[diagonal + 1], bin_starts[diagonal]..front]);
    bins
}

#[inline(always)]
fn for_each_entry(bin: &[Entry], mut visit: impl FnMut(usize, usize, f64)) {
    let mut visit =
        |&Entry { source, target, probability }: &Entry| visit(source.into(), target.into(), probability);
    let (chunks, rest) = bin.as_chunks::<4>();
    for chunk in chunks {
        prefetch(chunk, ENTRY_PREFETCH_DISTANCE);
        chunk.iter().for_each(&mut visit);
    }
    rest.iter().for_each(visit);
}

/// # Safety
/// Each source is an index of `outflows`, and each target an index of `accumulators`.
#[inline(always)]
unsafe fn fold_bin(
    bin: &[Entry],
    outflows: &[f64],
    accumulators: &mut [f64],
    combine: impl Fn(f64, usize, f64) -> f64,
) {
    for_each_entry(bin, |source, target, probability| {
        // SAFETY: guaranteed by the caller.
        let (accumulator, outflow) =
            unsafe { (accumulators.get_unchecked_mut(target), outflows.get_unchecked(source)) };
        *accumulator = combine(*accumulator, source, probability * outflow);
    });
}

/// # Safety
/// Both ends of each entry are indices of both slices.
unsafe fn sweep_diagonal_bin(bin: &[Entry], other_inflows: &[f64], inflows: &mut [f64]) {
    // SAFETY: guaranteed by the caller.
    for_each_entry(bin, |source, target, probability| unsafe {
        *inflows.get_unchecked_mut(target) +=
            probability * (other_inflows.get_unchecked(source) + inflows.get_unchecked(source));
    });
}

/// Spins before it parks, because a block takes less time than parking a thread.
fn wait_for_block<'a>(outflows: &OnceLock<&'a [f64]>) -> &'a [f64] {
    (0..SPIN_COUNT).take_while(|_| outflows.get().is_none()).for_each(|_| std::hint::spin_loop());
    outflows.wait()
}
