//! SIMD Gauss-Seidel sweeps directly over rows with contiguous columns.

use std::ops::Range;

use crate::backend::prefetch;
use crate::sparse::CsrMatrix;
use crate::tuning::stationary::ROW_PREFETCH_DISTANCE;

/// The part of a row on one side of the diagonal.
#[derive(Clone, Copy, Default)]
struct RowSegment {
    start: u32,
    len: u32,
    first_target: u32,
}

impl RowSegment {
    /// The positions of its rates, and its targets.
    #[inline(always)]
    fn ranges(self) -> [Range<usize>; 2] {
        [self.start, self.first_target].map(|first| first as usize..first as usize + self.len as usize)
    }
}

pub(super) struct ContiguousTransitions<'a> {
    rates: &'a [f64],
    /// The rows of the lower triangle, and those of the upper triangle.
    triangles: [Vec<RowSegment>; 2],
}

impl<'a> ContiguousTransitions<'a> {
    /// Omits the rows whose holding time is 0.
    pub(super) fn new(matrix: &'a CsrMatrix, first_columns: &[u32], holding_times: &[f64]) -> Self {
        assert!(u32::try_from(matrix.entry_count()).is_ok());
        let get_segment = |state: usize, is_upper: bool| {
            let (range, first_target) = (matrix.row_range(state), first_columns[state]);
            let (start, len) =
                (range.start as u32, if holding_times[state] == 0.0 { 0 } else { range.len() as u32 });
            let split = (state as u32 + u32::from(is_upper)).saturating_sub(first_target).min(len);
            match is_upper {
                true => {
                    RowSegment { start: start + split, len: len - split, first_target: first_target + split }
                }
                false => RowSegment { start, len: split, first_target },
            }
        };
        let triangles = [false, true]
            .map(|is_upper| (0..holding_times.len()).map(|state| get_segment(state, is_upper)).collect());
        Self { rates: matrix.parts().2, triangles }
    }

    /// Prefetches the first three cache lines. The hardware prefetcher handles the rest of a longer row.
    #[inline(always)]
    fn prefetch_row(&self, segment: &RowSegment) {
        (0..3).for_each(|line| prefetch(self.rates, segment.start as usize + 7 * line));
    }

    /// Computes the lower inflows if `FORWARD`, else the upper ones. `compute_probability` takes a state and that inflow.
    #[inline(always)]
    pub(super) fn sweep_triangular<const FORWARD: bool>(
        &self,
        inflows: &mut [f64],
        compute_probability: impl Fn(usize, f64) -> f64,
    ) {
        let (state_count, rates) = (inflows.len(), self.rates);
        let segments = &self.triangles[usize::from(FORWARD)][..state_count];
        inflows.fill(0.0);
        for step in 0..state_count {
            let state = if FORWARD { step } else { state_count - 1 - step };
            // The hardware prefetcher does not follow a stream with gaps, especially backwards.
            let upcoming = if FORWARD {
                state + ROW_PREFETCH_DISTANCE
            } else {
                state.wrapping_sub(ROW_PREFETCH_DISTANCE)
            };
            if let Some(segment) = segments.get(upcoming).filter(|segment| segment.len > 0) {
                self.prefetch_row(segment);
            }
            let [positions, targets] = segments[state].ranges();
            if positions.is_empty() {
                continue;
            }
            let probability = compute_probability(state, inflows[state]);
            fold_segment(&rates[positions], &mut inflows[targets], |sum, rate| sum + probability * rate);
        }
    }

    /// See [`GeneratorMatrix::fold_inflows`](super::GeneratorMatrix::fold_inflows).
    #[inline(always)]
    pub(super) fn fold_inflows(
        &self,
        distribution: &[f64],
        accumulators: &mut [f64],
        combine: impl Fn(f64, usize, f64) -> f64,
    ) {
        for (source, &probability) in distribution.iter().enumerate() {
            if let Some(segment) = self.triangles[0].get(source + ROW_PREFETCH_DISTANCE) {
                self.prefetch_row(segment);
            }
            for segments in &self.triangles {
                let [positions, targets] = segments[source].ranges();
                fold_segment(&self.rates[positions], &mut accumulators[targets], |accumulator, rate| {
                    combine(accumulator, source, rate * probability)
                });
            }
        }
    }
}

/// Segments are too short for the compiler's unrolled loop. The last four entries may overlap the preceding ones.
#[inline(always)]
fn fold_segment(rates: &[f64], accumulators: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
    let fold = |accumulators: &mut [f64], rates: &[f64]| {
        accumulators
            .iter_mut()
            .zip(rates)
            .for_each(|(accumulator, &rate)| *accumulator = combine(*accumulator, rate));
    };
    let (Some(&(mut tail)), Some(tail_rates)) = (accumulators.last_chunk::<4>(), rates.last_chunk::<4>())
    else {
        return fold(accumulators, rates);
    };
    fold(&mut tail, tail_rates);
    for (chunk, rates) in accumulators.as_chunks_mut::<4>().0.iter_mut().zip(rates.as_chunks::<4>().0) {
        let mut sums = *chunk;
        fold(&mut sums, rates);
        *chunk = sums;
        std::hint::black_box(());
    }
    accumulators.last_chunk_mut().into_iter().for_each(|chunk| *chunk = tail);
}
