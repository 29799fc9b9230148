//! A block of consecutive rows of a [`SystemMatrix`](super::system::SystemMatrix), with its Gauss-Seidel and
//! matrix-vector kernels. The tridiagonal part is stored apart from the other entries, which come in pairs.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::ops::Range;

use itertools::izip;
use pulp::{Arch, Simd, WithSimd};

use crate::tuning::system::DROP_TOLERANCE;

/// Invariant: every row index and every stored column is below `column_count`, and `pair_starts` delimits at least
/// `min_pair_count` pairs for each row within `entries[..entry_count]`.
///
/// Threads write blocks concurrently, so the alignment prevents false sharing.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct RowBlock {
    arch: Arch,
    first_row: usize,
    column_count: usize,
    tridiagonal: Vec<TridiagonalPart>,
    pair_starts: Vec<u32>,
    entries: Vec<Entry>,
    entry_count: usize,
    /// Rows are padded to this many pairs, because loops with a constant trip count are much faster.
    min_pair_count: usize,
}

/// A sweep has just computed the value of one of the two neighbours, and keeps it in a register.
#[derive(Clone, Copy)]
struct TridiagonalPart {
    inverse_diagonal: f64,
    /// The weights of the columns `row - 1` and `row + 1`.
    neighbours: [f32; 2],
}

#[derive(Clone, Copy, Default)]
struct Entry {
    column: u32,
    weight: f32,
}

impl RowBlock {
    /// Removes all rows and keeps the allocations.
    pub(crate) fn reset(
        &mut self,
        arch: Arch,
        rows: Range<usize>,
        column_count: usize,
        min_pair_count: usize,
    ) {
        assert!(column_count <= u32::MAX as usize && rows.start <= column_count);
        (self.arch, self.first_row, self.column_count, self.min_pair_count) =
            (arch, rows.start, column_count, min_pair_count);
        self.tridiagonal.clear();
        self.entry_count = 0;
        self.pair_starts.clear();
        self.pair_starts.push(0);
        self.tridiagonal.reserve(rows.len());
        self.entries.resize(self.entries.len().max(2 * rows.len() * min_pair_count + 64), Entry::default());
        self.pair_starts.reserve(rows.len());
    }

    pub(crate) fn arch(&self) -> Arch {
        self.arch
    }

    pub(crate) fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.tridiagonal.len()
    }

    /// The multiply-adds of one sweep.
    pub(crate) fn sweep_cost(&self) -> usize {
        2 * self.tridiagonal.len() + self.entry_count
    }

    /// Appends a row of `(column, weight)` entries with distinct columns. The diagonal follows from `row_sum`, so a
    /// diagonal entry is ignored. Weights up to `DROP_TOLERANCE * row_sum` are lumped into the diagonal.
    #[inline(always)]
    pub(crate) fn push_row(&mut self, row_sum: f64, entries: impl ExactSizeIterator<Item = (u32, f32)>) {
        let (tridiagonal, len) = self.stage_row(self.rows().end as u32, row_sum, entries);
        self.pair_starts
            .push(u32::try_from((self.entry_count + len) / 2).expect("a block has fewer than 2^33 entries"));
        self.entry_count += len;
        self.tridiagonal.push(tridiagonal);
    }

    /// Like `push_row`, but overwrites `row`. Returns false, and changes nothing, if the new row needs more space.
    #[inline(always)]
    pub(crate) fn replace_row(
        &mut self,
        row: usize,
        row_sum: f64,
        entries: impl ExactSizeIterator<Item = (u32, f32)>,
    ) -> bool {
        let index = row - self.first_row;
        let positions = self.entry_range(index);
        let (tridiagonal, len) = self.stage_row(row as u32, row_sum, entries);
        if len > positions.len() {
            return false;
        }
        let padding = Entry { column: row as u32, weight: 0.0 };
        for (k, position) in positions.enumerate() {
            self.entries[position] = if k < len { self.entries[self.entry_count + k] } else { padding };
        }
        self.tridiagonal[index] = tridiagonal;
        true
    }

    #[inline(always)]
    fn entry_range(&self, index: usize) -> Range<usize> {
        2 * self.pair_starts[index] as usize..2 * self.pair_starts[index + 1] as usize
    }

    /// Writes a row's entries after those in use. Returns its tridiagonal part and their padded count.
    #[inline(always)]
    fn stage_row(
        &mut self,
        row: u32,
        row_sum: f64,
        entries: impl ExactSizeIterator<Item = (u32, f32)>,
    ) -> (TridiagonalPart, usize) {
        let end = self.entry_count + entries.len().max(2 * self.min_pair_count) + 2;
        if self.entries.len() < end {
            self.entries.resize(end + end / 2, Entry::default());
        }
        let staged = &mut self.entries[self.entry_count..end];
        let drop_threshold = (DROP_TOLERANCE * row_sum) as f32;
        let (mut band, mut len, mut max_column, mut diagonal) = ([0.0; 4], 0, row, row_sum);
        // Branch-free: every entry is written to both `staged` and `band`, and is counted in at most one.
        for (column, weight) in entries {
            let is_kept = (weight > drop_threshold) & (column != row);
            let band_index = column.wrapping_sub(row).wrapping_add(1).min(3);
            let weight = f32::from_bits(select_unpredictable(is_kept, weight.to_bits(), 0));
            (staged[len], band[band_index as usize]) = (Entry { column, weight }, weight);
            len += usize::from(is_kept & (band_index == 3));
            max_column = max_column.max(column);
            diagonal += f64::from(weight);
        }
        assert!((max_column as usize) < self.column_count);
        let padded_len = len.next_multiple_of(2).max(2 * self.min_pair_count);
        for k in 0..2 * self.min_pair_count.max(1) {
            staged[(len + k).min(padded_len)] = Entry { column: row, weight: 0.0 };
        }
        (TridiagonalPart { inverse_diagonal: 1.0 / diagonal, neighbours: [band[0], band[2]] }, padded_len)
    }

    /// Whether some row consists of only the diagonal entry `row_sum`.
    pub(crate) fn has_absorbing_row(&self, row_sum: f64) -> bool {
        self.tridiagonal.iter().rev().any(|part| part.inverse_diagonal == 1.0 / row_sum)
    }

    /// # Safety
    /// `index` is below the row count, and `WIDTH` is 0 or the number of pairs in every row.
    #[inline(always)]
    unsafe fn get_pairs<const WIDTH: usize>(&self, index: usize) -> &[[Entry; 2]] {
        // SAFETY: by the invariant, a row's range lies within `entries`.
        unsafe {
            let range = match WIDTH {
                0 => {
                    *self.pair_starts.get_unchecked(index) as usize
                        ..*self.pair_starts.get_unchecked(index + 1) as usize
                }
                _ => index * WIDTH..(index + 1) * WIDTH,
            };
            self.entries.as_chunks().0.get_unchecked(range)
        }
    }

    pub(crate) fn diagonals(&self) -> impl Iterator<Item = f64> {
        self.tridiagonal.iter().map(|part| 1.0 / part.inverse_diagonal)
    }

    pub(crate) fn diagonal(&self, row: usize) -> f64 {
        1.0 / self.tridiagonal[row - self.first_row].inverse_diagonal
    }

    /// Calls `visit` with the column and the weight of each off-diagonal entry of `row`.
    #[inline(always)]
    pub(crate) fn for_each_entry(&self, row: usize, mut visit: impl FnMut(usize, f32)) {
        let index = row - self.first_row;
        let mut visit_nonzero = |column: usize, weight: f32| {
            if weight > 0.0 {
                visit(column, weight);
            }
        };
        let [subdiagonal, superdiagonal] = self.tridiagonal[index].neighbours;
        visit_nonzero(row.wrapping_sub(1), subdiagonal);
        visit_nonzero(row + 1, superdiagonal);
        for entry in &self.entries[self.entry_range(index)] {
            visit_nonzero(entry.column as usize, entry.weight);
        }
    }

    /// Calls `visit` with every column outside the block that a sweep reads, possibly more than once.
    pub(crate) fn for_each_halo_column(&self, visit: impl FnMut(usize)) {
        let rows = self.rows();
        let adjacent = [rows.start.saturating_sub(1), rows.end.min(self.column_count - 1)];
        let columns =
            self.entries[..self.entry_count].iter().map(|entry| entry.column as usize).chain(adjacent);
        columns.filter(|column| column.wrapping_sub(rows.start) >= rows.len()).for_each(visit);
    }

    /// One Gauss-Seidel sweep. `rhs` covers the block, and `x` all columns.
    pub(crate) fn sweep<const FORWARD: bool>(&self, rhs: &[f64], x: &mut [f64]) {
        assert!(x.len() == self.column_count && rhs.len() == self.tridiagonal.len());
        self.arch.dispatch(Dispatch(self, SweepKernel::<FORWARD> { rhs, x }));
    }

    /// Writes the product of each row with `x`.
    pub(crate) fn multiply(&self, x: &[f64], output: &mut [f64]) {
        assert!(x.len() == self.column_count && output.len() == self.tridiagonal.len());
        self.arch.dispatch(Dispatch(self, MultiplyKernel { x, output }));
    }
}

/// `a * b + c`, fused if the instruction set has FMA.
#[inline(always)]
fn multiply_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
}

/// # Safety
/// `pairs` belong to a block, and `x` has an entry for each of its columns.
#[inline(always)]
unsafe fn accumulate_pairs<S: Simd>(mut sum: f64, pairs: &[[Entry; 2]], x: &[f64]) -> f64 {
    // SAFETY: `stage_row` checked every column.
    let load = |entry: &Entry| unsafe { *x.get_unchecked(entry.column as usize) };
    for [a, b] in pairs {
        sum += multiply_add::<S>(f64::from(a.weight), load(a), f64::from(b.weight) * load(b));
    }
    sum
}

/// A loop over the rows of a block.
trait Kernel {
    /// `WIDTH` is the number of pairs in every row, or 0 if it varies.
    fn run<S: Simd, const WIDTH: usize>(self, block: &RowBlock);
}

struct Dispatch<'a, K>(&'a RowBlock, K);

impl<K: Kernel> WithSimd for Dispatch<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(block @ RowBlock { entry_count, min_pair_count, tridiagonal, .. }, kernel) = self;
        match min_pair_count {
            1 if *entry_count == 2 * tridiagonal.len() => kernel.run::<S, 1>(block),
            2 if *entry_count == 4 * tridiagonal.len() => kernel.run::<S, 2>(block),
            _ => kernel.run::<S, 0>(block),
        }
    }
}

/// [`RowBlock::multiply`] has checked the lengths.
struct MultiplyKernel<'a> {
    x: &'a [f64],
    output: &'a mut [f64],
}

impl Kernel for MultiplyKernel<'_> {
    #[inline(always)]
    fn run<S: Simd, const WIDTH: usize>(self, block: &RowBlock) {
        let (Self { x, output }, last_column) = (self, block.column_count - 1);
        for (index, part, output) in izip!(0.., &block.tridiagonal, output) {
            let (row, [subdiagonal, superdiagonal]) =
                (block.first_row + index, part.neighbours.map(f64::from));
            let band_sum = multiply_add::<S>(
                subdiagonal,
                x[row.saturating_sub(1)],
                superdiagonal * x[(row + 1).min(last_column)],
            );
            // SAFETY: `index` is below the row count, and `x` has an entry for every column.
            let sum = unsafe { accumulate_pairs::<S>(band_sum, block.get_pairs::<WIDTH>(index), x) };
            *output = x[row] / part.inverse_diagonal - sum;
        }
    }
}

/// [`RowBlock::sweep`] has checked the lengths.
struct SweepKernel<'a, const FORWARD: bool> {
    rhs: &'a [f64],
    x: &'a mut [f64],
}

impl<const FORWARD: bool> Kernel for SweepKernel<'_, FORWARD> {
    #[inline(always)]
    fn run<S: Simd, const WIDTH: usize>(self, block: &RowBlock) {
        let Self { rhs, x } = self;
        let (first_row, parts) = (block.first_row, &block.tridiagonal[..]);
        // The first and the last row of the matrix lack one neighbour, whose weight is 0.
        let get_or_zero = |row: usize| x.get(row).copied().unwrap_or(0.0);
        let (before, after) = (get_or_zero(first_row.wrapping_sub(1)), get_or_zero(first_row + parts.len()));
        let (mut previous, last_next) = if FORWARD { (before, after) } else { (after, before) };
        for step in 0..parts.len() {
            let index = if FORWARD { step } else { parts.len() - 1 - step };
            // SAFETY: `index` is below the row count. By the invariant its row is a valid column, and so is the next
            // row except at the last step.
            unsafe {
                let TridiagonalPart { inverse_diagonal, neighbours } = parts.get_unchecked(index);
                let next_row =
                    if FORWARD { first_row + index + 1 } else { (first_row + index).wrapping_sub(1) };
                let next = if step + 1 < parts.len() { *x.get_unchecked(next_row) } else { last_next };
                let sum = multiply_add::<S>(
                    f64::from(neighbours[usize::from(FORWARD)]),
                    next,
                    *rhs.get_unchecked(index),
                );
                let scaled_sum =
                    accumulate_pairs::<S>(sum, block.get_pairs::<WIDTH>(index), x) * inverse_diagonal;
                previous = multiply_add::<S>(
                    f64::from(neighbours[usize::from(!FORWARD)]) * inverse_diagonal,
                    previous,
                    scaled_sum,
                );
                *x.get_unchecked_mut(first_row + index) = previous;
            }
        }
    }
}
