//! Compressed sparse row (CSR) matrices, with explicit or contiguous column indices.

use std::ops::Range;

use super::generate_id;
use crate::backend::{Parallelism, compute_block_len, zeros};

/// A kernel for short rows reads this many entries from the start of every row, so builders append this many
/// padding entries after the last row.
pub const SHORT_ROW_LEN: usize = 4;

/// The column indices of a [`CsrMatrix`].
#[derive(Clone, Debug)]
pub enum ColumnIndices {
    /// One index for each entry, increasing within a row.
    Explicit(Vec<u32>),
    /// The first column of each row. The row's entries lie in consecutive columns, and may be zero.
    Contiguous(Vec<u32>),
}

/// Why arrays do not form a [`CsrMatrix`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CsrError {
    /// `row_starts` is empty or decreases.
    #[error("row_starts must be non-empty and non-decreasing")]
    RowStarts,
    /// `values` or the column indices do not cover `row_starts`.
    #[error("the lengths of values and columns do not match row_starts")]
    Length,
    /// A column index is out of bounds.
    #[error("a column index is not below column_count")]
    ColumnIndex,
}

/// An immutable sparse matrix.
///
/// Kernels read it without bounds checks, and rely on what [`new`](Self::new) checks: the row starts do not decrease
/// and lie within the arrays, and every column index, padding included, is below the column count.
#[derive(Clone, Debug)]
pub struct CsrMatrix {
    row_starts: Vec<usize>,
    columns: ColumnIndices,
    values: Vec<f64>,
    column_count: usize,
    max_row_len: usize,
    id: u64,
}

impl CsrMatrix {
    /// Checks the invariant in one parallel pass over the indices. `row_starts` ends with the entry count.
    pub fn new(
        row_starts: Vec<usize>,
        columns: ColumnIndices,
        values: Vec<f64>,
        column_count: usize,
    ) -> Result<Self, CsrError> {
        let (&entry_count, row_count) =
            (row_starts.last().ok_or(CsrError::RowStarts)?, row_starts.len().saturating_sub(1));
        let covers_rows = match &columns {
            ColumnIndices::Explicit(indices) => indices.len() >= entry_count,
            ColumnIndices::Contiguous(first_columns) => first_columns.len() == row_count,
        };
        if !covers_rows || values.len() < entry_count {
            return Err(CsrError::Length);
        }
        let block_len = compute_block_len(row_count, row_count / 4);
        let find_max_row_len = |first_row: usize| {
            let starts = &row_starts[first_row..=row_count.min(first_row + block_len)];
            starts
                .array_windows()
                .map(|&[start, end]| end.checked_sub(start).unwrap_or(usize::MAX))
                .fold(0, usize::max)
        };
        let max_row_len =
            Parallelism::ALL.fold((0..row_count).step_by(block_len), find_max_row_len, 0, usize::max);
        if max_row_len == usize::MAX {
            return Err(CsrError::RowStarts);
        }
        let is_in_bounds = match &columns {
            ColumnIndices::Explicit(indices) => are_all_below(indices, column_count),
            ColumnIndices::Contiguous(first_columns) => {
                let limit = column_count.min(u32::MAX as usize);
                let mut rows = first_columns.iter().zip(row_starts.array_windows());
                rows.all(|(&first, [start, end])| first as usize + (end - start) <= limit)
            }
        };
        if !is_in_bounds {
            return Err(CsrError::ColumnIndex);
        }
        Ok(Self { row_starts, columns, values, column_count, max_row_len, id: generate_id() })
    }

    /// Builds a matrix from rows of `(column, value)` entries.
    pub fn from_rows<R: IntoIterator<Item = (usize, f64)>>(
        column_count: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<Self, CsrError> {
        let (mut row_starts, mut entries): (_, (Vec<u32>, Vec<f64>)) = (vec![0], Default::default());
        for row in rows {
            for (column, value) in row {
                entries.extend([(u32::try_from(column).map_err(|_| CsrError::ColumnIndex)?, value)]);
            }
            row_starts.push(entries.0.len());
        }
        entries.extend([(0, 0.0); SHORT_ROW_LEN]);
        Self::new(row_starts, ColumnIndices::Explicit(entries.0), entries.1, column_count)
    }

    /// For a square matrix, marks the rows that are reachable from those with a positive entry in `weights`.
    pub fn find_reachable(&self, weights: &[f64]) -> Vec<bool> {
        let mut visited: Vec<bool> = weights.iter().map(|&weight| weight > 0.0).collect();
        let mut stack: Vec<usize> = (0..weights.len()).filter(|&row| visited[row]).collect();
        while let Some(row) = stack.pop() {
            let columns = self.entries(row).map(|(column, _)| column);
            stack.extend(columns.filter(|&column| !std::mem::replace(&mut visited[column], true)));
        }
        visited
    }

    /// Copies the rows `row_indices`. The index `row_count + column` stands for a row with a single 1 in `column`.
    pub fn select_rows(&self, row_indices: &[u32], parallelism: Parallelism) -> Self {
        let unit_column = |row: u32| {
            row.checked_sub(self.row_count() as u32)
                .inspect(|&column| assert!((column as usize) < self.column_count))
        };
        let row_len = |row: u32| unit_column(row).map_or_else(|| self.row_range(row as usize).len(), |_| 1);
        let row_starts =
            compute_row_starts(row_indices.len(), parallelism, |index| row_len(row_indices[index]));
        let entry_count = row_starts[row_indices.len()];
        let (explicit, mut columns) = match &self.columns {
            ColumnIndices::Explicit(indices) => {
                (Some(indices), zeros(entry_count + SHORT_ROW_LEN * self.column_count.min(1)))
            }
            ColumnIndices::Contiguous(first_columns) => {
                let first_column =
                    |&row: &u32| unit_column(row).unwrap_or_else(|| first_columns[row as usize]);
                (None, row_indices.iter().map(first_column).collect())
            }
        };
        let mut values: Vec<f64> = zeros(entry_count + SHORT_ROW_LEN);
        let (mut free_columns, mut free_values) =
            (if explicit.is_some() { &mut columns[..] } else { &mut [] }, &mut values[..]);
        let block_len = 4 * compute_block_len(row_indices.len(), entry_count);
        let jobs = row_indices.chunks(block_len).enumerate().map(|(block, rows)| {
            let len = row_starts[block * block_len + rows.len()] - row_starts[block * block_len];
            (
                rows,
                free_columns.split_off_mut(..len).unwrap_or_default(),
                free_values.split_off_mut(..len).unwrap_or_default(),
            )
        });
        parallelism.for_each(jobs, |(rows, columns, values)| {
            let mut start = 0;
            for &row in rows {
                if let Some(column) = unit_column(row) {
                    columns.get_mut(start).into_iter().for_each(|slot| *slot = column);
                    values[start] = 1.0;
                    start += 1;
                    continue;
                }
                let range = self.row_range(row as usize);
                let end = start + range.len();
                if let Some(indices) = explicit {
                    columns[start..end].copy_from_slice(&indices[range.clone()]);
                }
                values[start..end].copy_from_slice(&self.values[range]);
                start = end;
            }
        });
        let columns = if explicit.is_some() {
            ColumnIndices::Explicit(columns)
        } else {
            ColumnIndices::Contiguous(columns)
        };
        Self { row_starts, columns, values, max_row_len: self.max_row_len.max(1), id: generate_id(), ..*self }
    }

    /// Replaces each column index `j` by `permutation[j]`. Rows are no longer sorted afterwards.
    pub fn permute_columns(self, permutation: &[u32], parallelism: Parallelism) -> Self {
        assert!(are_all_below(permutation, self.column_count));
        let mut indices = match self.columns {
            ColumnIndices::Explicit(indices) => indices,
            ColumnIndices::Contiguous(first_columns) => {
                let rows = first_columns.iter().zip(self.row_starts.array_windows());
                let columns = rows.flat_map(|(&first, [start, end])| first..first + (end - start) as u32);
                std::iter::repeat_n(0, self.row_starts[0]).chain(columns).collect()
            }
        };
        let block_len = compute_block_len(indices.len(), indices.len());
        parallelism.for_each(indices.chunks_mut(block_len), |indices| {
            indices.iter_mut().for_each(|index| *index = permutation[*index as usize])
        });
        Self { columns: ColumnIndices::Explicit(indices), id: generate_id(), ..self }
    }

    /// For each group of consecutive rows, whether all its rows have the same column indices. `group_starts` ends
    /// with the row count. Empty unless the indices are explicit and the matrix [has short rows](Self::has_short_rows).
    pub fn find_equal_patterns(&self, group_starts: &[u32]) -> Vec<bool> {
        let (ColumnIndices::Explicit(indices), true) = (&self.columns, self.has_short_rows()) else {
            return Vec::new();
        };
        let is_equal = |a: u32, b: u32| {
            let (a, b) = (self.row_range(a as usize), self.row_range(b as usize));
            a.len() == b.len() && a.zip(b).all(|(a, b)| indices[a] == indices[b])
        };
        let mut flags = vec![false; group_starts.len() - 1];
        let block_len = compute_block_len(group_starts.len(), self.entry_count());
        Parallelism::ALL.for_each(flags.chunks_mut(block_len).enumerate(), |(block, flags)| {
            for (flag, &[first, end]) in
                flags.iter_mut().zip(group_starts[block * block_len..].array_windows())
            {
                *flag = (first + 1..end).all(|row| is_equal(first, row));
            }
        });
        flags
    }

    /// Whether no row exceeds [`SHORT_ROW_LEN`], and rows are long enough that most entries read are not padding.
    #[inline]
    pub fn has_short_rows(&self) -> bool {
        self.max_row_len <= SHORT_ROW_LEN && 2 * self.entry_count() >= 5 * self.row_count()
    }

    /// The number of rows.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// The number of stored entries, including explicit zeros.
    #[inline]
    pub fn entry_count(&self) -> usize {
        self.row_starts[self.row_count()]
    }

    /// The mean number of stored entries per row, rounded down.
    #[inline]
    pub fn mean_row_len(&self) -> usize {
        self.entry_count() / self.row_count().max(1)
    }

    /// Whether the column indices are [`Contiguous`](ColumnIndices::Contiguous).
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        matches!(self.columns, ColumnIndices::Contiguous(_))
    }

    /// An upper bound on the number of stored entries in a row.
    #[inline]
    pub fn max_row_len(&self) -> usize {
        self.max_row_len
    }

    /// The size of the arrays.
    pub fn bytes(&self) -> usize {
        let (ColumnIndices::Explicit(indices) | ColumnIndices::Contiguous(indices)) = &self.columns;
        8 * self.row_starts.len() + 4 * indices.len() + 8 * self.values.len()
    }

    /// The row starts, the column indices and the values.
    #[inline]
    pub fn parts(&self) -> (&[usize], &ColumnIndices, &[f64]) {
        (&self.row_starts, &self.columns, &self.values)
    }

    /// Equal only for clones of one matrix.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// The positions of a row's entries.
    #[inline(always)]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        self.row_starts[row]..self.row_starts[row + 1]
    }

    /// The column of the entry at `position` in [`row_range`](Self::row_range), or `None` if its value is 0.
    #[inline(always)]
    pub fn column_at(&self, row: usize, position: usize) -> Option<usize> {
        (self.values[position] != 0.0).then(|| match &self.columns {
            ColumnIndices::Explicit(indices) => indices[position] as usize,
            ColumnIndices::Contiguous(first_columns) => {
                first_columns[row] as usize + position - self.row_starts[row]
            }
        })
    }

    /// The non-zero `(column, value)` entries of a row.
    #[inline(always)]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.stored_entries(row).filter(|&(_, value)| value != 0.0)
    }

    /// The `(column, value)` entries of a row, including explicit zeros.
    #[inline(always)]
    pub fn stored_entries(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let range = self.row_range(row);
        let (explicit, first_column) = match &self.columns {
            ColumnIndices::Explicit(indices) => (Some(&indices[range.clone()]), 0),
            ColumnIndices::Contiguous(first_columns) => (None, first_columns[row] as usize),
        };
        let column = move |k: usize| explicit.map_or(first_column + k, |indices| indices[k] as usize);
        self.values[range].iter().enumerate().map(move |(k, &value)| (column(k), value))
    }

    /// Like [`stored_entries`](Self::stored_entries), with the branch on the layout outside the loop.
    #[inline(always)]
    pub(crate) fn for_each_stored_entry(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let range = self.row_range(row);
        let values = self.values[range.clone()].iter();
        match &self.columns {
            ColumnIndices::Explicit(indices) => {
                indices[range].iter().zip(values).for_each(|(&column, &value)| visit(column as usize, value))
            }
            ColumnIndices::Contiguous(first_columns) => {
                (first_columns[row] as usize..).zip(values).for_each(|(column, &value)| visit(column, value))
            }
        }
    }
}

fn are_all_below(indices: &[u32], limit: usize) -> bool {
    // An OR of comparisons vectorises on every target; a maximum of `u32` does not with baseline SSE2.
    let Ok(limit) = u32::try_from(limit) else { return true };
    let exceeds = |block: &[u32]| block.iter().fold(false, |any, &index| any | (index >= limit));
    let blocks = indices.chunks(compute_block_len(indices.len(), indices.len() / 8));
    !Parallelism::ALL.fold(blocks, exceeds, false, |a, b| a | b)
}

/// The prefix sums of `row_len` over `0..row_count`, from 0 to the total.
pub fn compute_row_starts(
    row_count: usize,
    parallelism: Parallelism,
    row_len: impl Fn(usize) -> usize + Sync,
) -> Vec<usize> {
    let mut starts: Vec<usize> = zeros(row_count + 1);
    let block_len = compute_block_len(row_count, row_count);
    parallelism.for_each(starts[1..].chunks_mut(block_len).enumerate(), |(block, lengths)| {
        (block * block_len..).zip(lengths).for_each(|(row, slot)| *slot = row_len(row));
    });
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::ColumnIndices::{Contiguous, Explicit};
    use super::*;

    #[test]
    fn new_rejects_arrays_that_break_the_invariant() {
        let cases = [
            (vec![], Explicit(vec![]), CsrError::RowStarts),
            (vec![0, 9, 2], Explicit(vec![0, 1]), CsrError::RowStarts),
            (vec![0, 3], Explicit(vec![0, 1, 2]), CsrError::Length),
            (vec![0, 2], Explicit(vec![0]), CsrError::Length),
            (vec![0, 1, 2], Contiguous(vec![0]), CsrError::Length),
            (vec![0, 2], Explicit(vec![0, 3]), CsrError::ColumnIndex),
            (vec![0, 2], Explicit(vec![0, 1, 3]), CsrError::ColumnIndex),
            (vec![0, 2], Contiguous(vec![2]), CsrError::ColumnIndex),
        ];
        for (row_starts, columns, expected) in cases {
            assert_eq!(CsrMatrix::new(row_starts, columns, vec![0.5; 2], 3).unwrap_err(), expected);
        }
        let matrix = CsrMatrix::new(vec![0, 2], Contiguous(vec![1]), vec![0.5; 2], 3).unwrap();
        assert_eq!(Vec::from_iter(matrix.entries(0)), [(1, 0.5), (2, 0.5)]);
    }
}
