//! The stored iterates of Anderson acceleration. Reading them dominates its cost, so they are compressed.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::backend::prefetch;
use crate::tuning::anderson::{CHUNK_LEN, DEPTH, MIN_RATIO};
use crate::vector::dot;

/// The upper 32 bits of an `f64`. Six digits suffice for a correction, and unlike `f32` it keeps the exponent range.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct TruncatedFloat(u32);

impl TruncatedFloat {
    #[inline(always)]
    fn new(value: f64) -> Self {
        Self((value.to_bits().wrapping_add(1 << 31) >> 32) as u32)
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        f64::from_bits(u64::from(self.0) << 32)
    }
}

/// The latest vector of a sequence, and a ring buffer of the differences `v[k - 1] - v[k]`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DifferenceBuffer {
    latest: [f64; CHUNK_LEN],
    differences: [[TruncatedFloat; CHUNK_LEN]; DEPTH],
}

impl DifferenceBuffer {
    #[inline(always)]
    fn push(&mut self, iteration: usize, vector: impl Iterator<Item = f64>) {
        prefetch_next_chunk(&self.differences[iteration % DEPTH]);
        prefetch_next_chunk(&self.latest);
        for ((difference, latest), value) in
            self.differences[iteration % DEPTH].iter_mut().zip(&mut self.latest).zip(vector)
        {
            (*difference, *latest) = (TruncatedFloat::new(*latest - value), value);
        }
    }

    #[inline(always)]
    fn load_difference(&self, iteration: usize) -> [f64; CHUNK_LEN] {
        prefetch_next_chunk(&self.differences[iteration % DEPTH]);
        let mut difference = [0.0; CHUNK_LEN];
        difference
            .iter_mut()
            .zip(&self.differences[iteration % DEPTH])
            .for_each(|(value, stored)| *value = stored.to_f64());
        difference
    }
}

/// Prefetches the same field of the next [`HistoryChunk`]. The fields are too short for the hardware prefetcher.
#[inline(always)]
fn prefetch_next_chunk<T>(field: &[T; CHUNK_LEN]) {
    let stride = size_of::<HistoryChunk>() / size_of::<T>();
    (0..CHUNK_LEN).step_by(64 / size_of::<T>()).for_each(|k| prefetch(field, stride + k));
}

/// The history of `CHUNK_LEN` consecutive entries.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HistoryChunk {
    iterates: DifferenceBuffer,
    updates: DifferenceBuffer,
}

impl HistoryChunk {
    /// Records the last iteration of `window`. For each iteration of `window`, adds the inner product of its update
    /// difference with the last one to `sums[0]`, and that with the last update to `sums[1]`.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        window: Range<usize>,
        previous: &[f64],
        iterate: &[f64],
        sums: &mut [[f64; DEPTH]; 2],
    ) {
        let (Self { iterates, updates }, last) = (self, window.end - 1);
        iterates.push(last, iterate.iter().copied());
        updates.push(last, iterate.iter().zip(previous).map(|(new, old)| new - old));
        let last_difference = updates.load_difference(last);
        for (k, iteration) in window.enumerate() {
            let difference = updates.load_difference(iteration);
            sums[0][k] += dot(&difference, &last_difference);
            sums[1][k] += dot(&difference, &updates.latest);
        }
    }

    /// Subtracts the iterate differences of `window`, times `coefficients`, from `iterate`.
    #[inline(always)]
    pub(super) fn combine(&self, window: Range<usize>, coefficients: [f64; DEPTH], iterate: &mut [f64]) {
        for (iteration, coefficient) in window.zip(coefficients) {
            let differences = &self.iterates.differences[iteration % DEPTH];
            prefetch_next_chunk(differences);
            iterate
                .iter_mut()
                .zip(differences)
                .for_each(|(value, difference)| *value -= coefficient * difference.to_f64());
        }
        // Small entries have no influence on the coefficients, and could otherwise become negative.
        for (value, unaccelerated) in iterate.iter_mut().zip(&self.iterates.latest) {
            *value = if *value > MIN_RATIO * unaccelerated { *value } else { MIN_RATIO * unaccelerated };
        }
    }
}
