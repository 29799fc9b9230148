//! The layout for models in which no row has more than four entries, as on grids and in queues.
//!
//! Every row is read as four entries, with the padding masked out, so nothing branches on a row's length. Where
//! all of a state's rows have the same columns, their values are fetched only once.

#![allow(unsafe_code)]

use std::ops::Range;

use pulp::Simd;

use super::layout::RowLayout;
use super::top_two::TopTwo;
use crate::model::{CsrMatrix, SHORT_ROW_LEN};

#[derive(Clone, Copy)]
pub(super) struct ShortRowLayout<'a, S> {
    simd: S,
    row_starts: &'a [usize],
    columns: &'a [u32],
    probabilities: &'a [f64],
    column_count: usize,
}

/// For each row length, 1 for its entries and 0 for the padding.
static MASKS: [[f64; SHORT_ROW_LEN]; 8] = {
    let (mut masks, mut k) = ([[0.0; SHORT_ROW_LEN]; 8], 0);
    while k < 8 * SHORT_ROW_LEN {
        masks[k / SHORT_ROW_LEN][k % SHORT_ROW_LEN] =
            if k % SHORT_ROW_LEN < k / SHORT_ROW_LEN { 1.0 } else { 0.0 };
        k += 1;
    }
    masks
};

impl<'a, S: Simd> ShortRowLayout<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, rows: &'a CsrMatrix, columns: &'a [u32]) -> Option<Self> {
        let (row_starts, _, probabilities) = rows.parts();
        let is_padded = columns.len().min(probabilities.len()) >= rows.entry_count() + SHORT_ROW_LEN;
        (is_padded && rows.has_short_rows()).then_some(Self {
            simd,
            row_starts,
            columns,
            probabilities,
            column_count: rows.column_count(),
        })
    }

    /// The values at a row's columns, and zeros for the padding.
    ///
    /// # Safety
    /// `range` is the range of a row, and `values` has an entry for every column.
    #[inline(always)]
    unsafe fn gather(self, range: Range<usize>, values: &[f64]) -> [f64; SHORT_ROW_LEN] {
        let mask = &MASKS[range.end.wrapping_sub(range.start) % 8];
        // SAFETY: `new` checked that four columns follow every start, and every column is in bounds.
        let fetched = [0, 1, 2, 3]
            .map(|k| unsafe { *values.get_unchecked(*self.columns.get_unchecked(range.start + k) as usize) });
        self.multiply_lanes(&fetched, mask)
    }

    /// # Safety
    /// `start` is the start of a row.
    #[inline(always)]
    unsafe fn dot_gathered(self, start: usize, gathered: &[f64; SHORT_ROW_LEN]) -> f64 {
        // SAFETY: `new` checked that four probabilities follow every start.
        let [a, b, c, d] =
            self.multiply_lanes(unsafe { &*self.probabilities.as_ptr().add(start).cast() }, gathered);
        (a + c) + (b + d)
    }

    #[inline(always)]
    fn multiply_lanes(
        self,
        left: &[f64; SHORT_ROW_LEN],
        right: &[f64; SHORT_ROW_LEN],
    ) -> [f64; SHORT_ROW_LEN] {
        if S::F64_LANES == SHORT_ROW_LEN {
            return bytemuck::cast(self.simd.mul_f64s(bytemuck::cast(*left), bytemuck::cast(*right)));
        }
        [0, 1, 2, 3].map(|k| left[k] * right[k])
    }
}

impl<S: Simd> RowLayout for ShortRowLayout<'_, S> {
    #[inline(always)]
    fn dot(self, row: usize, values: &[f64]) -> f64 {
        assert!(values.len() >= self.column_count);
        let range = self.row_starts[row]..self.row_starts[row + 1];
        // SAFETY: `range` is the range of a row, and the length of `values` was checked above.
        unsafe { self.dot_gathered(range.start, &self.gather(range, values)) }
    }

    #[inline(always)]
    fn find_top_two(
        self,
        pairs: Range<usize>,
        has_equal_columns: bool,
        rewards: &[f64],
        discount: f64,
        values: &[f64],
    ) -> TopTwo {
        assert!(values.len() >= self.column_count);
        let (row_starts, rewards) = (&self.row_starts[pairs.start..pairs.end + 1], &rewards[pairs.clone()]);
        let mut top = TopTwo::EMPTY;
        // SAFETY: the offsets are those of rows, and the length of `values` was checked above.
        unsafe {
            if has_equal_columns {
                let gathered = self.gather(row_starts[0]..row_starts[1], values);
                for (pair, (reward, &start)) in pairs.zip(rewards.iter().zip(row_starts)) {
                    top.update(pair, reward + discount * self.dot_gathered(start, &gathered));
                }
            } else {
                for (pair, (reward, &[start, end])) in
                    pairs.zip(rewards.iter().zip(row_starts.array_windows()))
                {
                    top.update(
                        pair,
                        reward + discount * self.dot_gathered(start, &self.gather(start..end, values)),
                    );
                }
            }
        }
        top
    }

    /// The hardware prefetcher suffices for rows this short.
    #[inline(always)]
    fn prefetch(self, _: usize, _: usize) {}
}
