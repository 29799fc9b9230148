//! The inner product of a CSR row with a vector, for each row layout and instruction set. Kernels are written once,
//! against [`RowLayout`], and compiled for each.

#![allow(unsafe_code)]

use std::ops::Range;

use certmdp_linalg::backend::{CpuContext, prefetch};
use pulp::{Simd, WithSimd};

use super::short::ShortRowLayout;
use super::top_two::TopTwo;
use crate::model::{ColumnIndices, CsrMatrix};

pub(crate) trait RowLayout: Copy {
    /// The expectation of `values` under `row`.
    fn dot(self, row: usize, values: &[f64]) -> f64;

    /// The two largest Q-values of `pairs`, whose row indices equal their pair indices. With `has_equal_columns`, all
    /// these rows have the same column indices.
    #[inline(always)]
    fn find_top_two(
        self,
        pairs: Range<usize>,
        _has_equal_columns: bool,
        rewards: &[f64],
        discount: f64,
        values: &[f64],
    ) -> TopTwo {
        let (first, rewards) = (pairs.start, &rewards[pairs.clone()]);
        TopTwo::of(
            pairs,
            #[inline(always)]
            |k| rewards[k] + discount * self.dot(first + k, values),
        )
    }

    /// Prefetches the entries of `near_row`, and the row start of `far_row`.
    fn prefetch(self, near_row: usize, far_row: usize);
}

/// A loop over rows. `run` must be `#[inline(always)]`, to be compiled with the chosen instructions.
pub(crate) trait Kernel {
    type Output;

    fn run(self, rows: impl RowLayout) -> Self::Output;
}

/// ContiguousLayout `kernel`, compiled for the layout of `rows` and the instruction set of `cpu`.
pub(crate) fn dispatch_kernel<K: Kernel>(cpu: CpuContext, rows: &CsrMatrix, kernel: K) -> K::Output {
    struct Dispatch<'a, K>(&'a CsrMatrix, K);

    impl<K: Kernel> WithSimd for Dispatch<'_, K> {
        type Output = K::Output;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> K::Output {
            let Self(rows, kernel) = self;
            let (row_starts, columns, probabilities) = rows.parts();
            let column_count = rows.column_count();
            match columns {
                ColumnIndices::Explicit(columns) => match ShortRowLayout::new(simd, rows, columns) {
                    Some(short) => kernel.run(short),
                    None => {
                        kernel.run(ExplicitLayout { simd, row_starts, columns, probabilities, column_count })
                    }
                },
                ColumnIndices::Contiguous(first_columns) => {
                    kernel.run(ContiguousLayout { simd, row_starts, first_columns, probabilities })
                }
            }
        }
    }

    cpu.arch.dispatch(Dispatch(rows, kernel))
}

#[derive(Clone, Copy)]
struct ExplicitLayout<'a, S> {
    simd: S,
    row_starts: &'a [usize],
    columns: &'a [u32],
    probabilities: &'a [f64],
    column_count: usize,
}

impl<S: Simd> RowLayout for ExplicitLayout<'_, S> {
    #[inline(always)]
    fn prefetch(self, near_row: usize, far_row: usize) {
        prefetch(self.row_starts, far_row);
        let (start, end) = (self.row_starts[near_row], self.row_starts[near_row + 1]);
        for position in [start, end.wrapping_sub(1)] {
            prefetch(self.columns, position);
            prefetch(self.probabilities, position);
        }
        prefetch(self.probabilities, start.midpoint(end));
    }

    #[inline(always)]
    fn dot(self, row: usize, values: &[f64]) -> f64 {
        assert!(values.len() >= self.column_count);
        let range = self.row_starts[row]..self.row_starts[row + 1];
        // SAFETY: by the invariant of `CsrMatrix`, a row's range lies within both arrays.
        let (columns, probabilities) =
            unsafe { (self.columns.get_unchecked(range.clone()), self.probabilities.get_unchecked(range)) };
        // SAFETY: by the same invariant every column is below `column_count`, and there are that many values.
        let value = |column: u32| unsafe { *values.get_unchecked(column as usize) };
        let (mut total, mut offset) = (-0.0, 0);
        if S::F64_LANES > 1 && columns.len() >= 8 {
            // Lanes are filled by scalar loads, which on most processors are faster than the gather instruction.
            let mut sum = self.simd.splat_f64s(0.0);
            for (&weights, columns) in
                S::as_simd_f64s(probabilities).0.iter().zip(columns.chunks_exact(S::F64_LANES))
            {
                let mut gathered = sum;
                let lanes: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut gathered));
                lanes.iter_mut().zip(columns).for_each(|(lane, &column)| *lane = value(column));
                sum = self.simd.mul_add_e_f64s(weights, gathered, sum);
            }
            (total, offset) = (self.simd.reduce_sum_f64s(sum), columns.len() - columns.len() % S::F64_LANES);
        }
        let ((chunks, columns), (weights, probabilities)) =
            (columns[offset..].as_chunks::<4>(), probabilities[offset..].as_chunks::<4>());
        for (&[a, b, c, d], p) in chunks.iter().zip(weights) {
            total += (p[0] * value(a) + p[1] * value(b)) + (p[2] * value(c) + p[3] * value(d));
        }
        match (columns, probabilities) {
            (&[a], &[p]) => total + p * value(a),
            (&[a, b], &[p, q]) => total + (p * value(a) + q * value(b)),
            (&[a, b, c], &[p, q, r]) => (total + r * value(c)) + (p * value(a) + q * value(b)),
            _ => total,
        }
    }
}

#[derive(Clone, Copy)]
struct ContiguousLayout<'a, S> {
    simd: S,
    row_starts: &'a [usize],
    first_columns: &'a [u32],
    probabilities: &'a [f64],
}

impl<S: Simd> RowLayout for ContiguousLayout<'_, S> {
    #[inline(always)]
    fn prefetch(self, near_row: usize, far_row: usize) {
        prefetch(self.row_starts, far_row);
        prefetch(self.first_columns, far_row);
        // The hardware prefetcher handles the rest of a longer row.
        let (start, end) = (self.row_starts[near_row], self.row_starts[near_row + 1]);
        for line in 0..((end - start) / 8 + 1).min(8) {
            prefetch(self.probabilities, start + 8 * line);
        }
    }

    #[inline(always)]
    fn dot(self, row: usize, values: &[f64]) -> f64 {
        let probabilities = &self.probabilities[self.row_starts[row]..self.row_starts[row + 1]];
        dot(self.simd, probabilities, &values[self.first_columns[row] as usize..][..probabilities.len()])
    }
}

/// The dot product of two slices of equal length.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    /// Independent sums, enough to hide the latency of an addition.
    const ACCUMULATORS: usize = 4;
    let ((left, left_rest), (right, right_rest)) = (S::as_simd_f64s(left), S::as_simd_f64s(right));
    let ((left_groups, left), (right_groups, right)) =
        (left.as_chunks::<ACCUMULATORS>(), right.as_chunks::<ACCUMULATORS>());
    let mut sums = [simd.splat_f64s(0.0); ACCUMULATORS];
    for (left, right) in left_groups.iter().zip(right_groups) {
        for k in 0..ACCUMULATORS {
            sums[k] = simd.mul_add_e_f64s(left[k], right[k], sums[k]);
        }
    }
    let mut sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    for (&left, &right) in left.iter().zip(right) {
        sum = simd.mul_add_e_f64s(left, right, sum);
    }
    left_rest.iter().zip(right_rest).fold(simd.reduce_sum_f64s(sum), |total, (a, b)| total + a * b)
}
