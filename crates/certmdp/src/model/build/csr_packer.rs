//! Validates, normalizes and copies rows into CSR storage in one parallel pass.
//!
//! This handles only canonical rows: sorted, without duplicates, and valid or empty. Others must be
//! canonicalized first.

use std::ops::Range;

use certmdp_linalg::backend::{Parallelism, zeros};
use certmdp_linalg::sparse::compute_row_starts;

use super::input_matrix::{Columns, Indices, InputRow, Matrix, RowSelection, sample_stratified, with_slice};
use crate::ModelError;
use crate::interrupt::InterruptToken;
use crate::model::{ColumnIndices, CsrMatrix, SHORT_ROW_LEN, Size, is_near_one};

pub(super) fn is_valid_row_sum(sum: f64, normalize: bool) -> bool {
    is_near_one(sum) || (normalize && sum.is_normal() && sum > 0.0)
}

/// Whether a non-empty row is canonical, so that packing accepts it.
pub(super) fn is_canonical(row: InputRow, n_states: usize, normalize: bool) -> bool {
    is_increasing(row)
        && row.column(row.values.len() - 1) < n_states
        && compute_valid_sum(row.values, normalize).is_some()
}

/// Returns `None` if some row is not canonical. `size` holds the model's state and pair counts.
pub(super) fn pack_rows(
    selection: RowSelection,
    normalize: bool,
    size: Size,
) -> Result<Option<CsrMatrix>, ModelError> {
    let Some(mut packer) = CsrPacker::new(selection, size, 0.0)? else { return Ok(None) };
    let blocks = packer.blocks.clone();
    Ok(packer.fill(selection, &blocks, normalize)?.then(|| packer.finish()))
}

/// CSR storage with its row offsets computed. Its pages are not touched until the rows are filled.
pub(super) struct CsrPacker {
    pub(super) blocks: Vec<Range<usize>>,
    starts: Vec<usize>,
    targets: Vec<u32>,
    probabilities: Vec<f64>,
    is_contiguous: bool,
    n_states: usize,
}

impl CsrPacker {
    /// None for dense rows that are mostly zeros. `released_bytes` of the input are freed during the copy.
    pub(super) fn new(
        selection: RowSelection,
        model_size: Size,
        released_bytes: f64,
    ) -> Result<Option<Self>, ModelError> {
        let (starts, is_contiguous) = match try_contiguous_layout(selection) {
            Some(starts) => (starts, true),
            None if matches!(selection.source.matrix, Matrix::Dense(_)) => return Ok(None),
            None => (compute_selection_starts(selection, |row| row.values.len()), false),
        };
        let size = starts[selection.len()];
        let allocated_bytes = 8.0 * starts.len() as f64 + if is_contiguous { 4.0 * size as f64 } else { 0.0 };
        Size { nonzeros: size, ..model_size }.check_replacing(allocated_bytes, released_bytes)?;
        let (targets, probabilities) = (
            zeros(if is_contiguous { selection.len() } else { size + SHORT_ROW_LEN }),
            zeros(size + SHORT_ROW_LEN),
        );
        // Blocks span whole huge pages, so that threads seldom wait for each other's page faults.
        let (blocks, n_states) = (selection.blocks(16).collect(), selection.source.n_states);
        Ok(Some(Self { blocks, starts, targets, probabilities, is_contiguous, n_states }))
    }

    /// Copies consecutive blocks. Returns false if they contain a row that is not canonical.
    pub(super) fn fill(
        &mut self,
        selection: RowSelection,
        blocks: &[Range<usize>],
        normalize: bool,
    ) -> Result<bool, ModelError> {
        let interrupt = InterruptToken::for_current_thread();
        let (starts, is_contiguous, n_states) = (&self.starts, self.is_contiguous, self.n_states);
        let first = blocks.first().map_or(0, |block| block.start);
        let mut remaining_probabilities = &mut self.probabilities[starts[first]..];
        let mut remaining_targets = &mut self.targets[if is_contiguous { first } else { starts[first] }..];
        let jobs = blocks.iter().cloned().map(|block| {
            let size = starts[block.end] - starts[block.start];
            let targets = remaining_targets.split_off_mut(..if is_contiguous { block.len() } else { size });
            (
                block,
                targets.unwrap_or_default(),
                remaining_probabilities.split_off_mut(..size).unwrap_or_default(),
            )
        });
        let copy_block = |(block, targets, probabilities): (Range<usize>, &mut [u32], &mut [f64])| {
            let base = starts[block.start];
            interrupt.check().is_ok()
                && block.enumerate().all(|(k, position)| {
                    let (row, span) =
                        (selection.row(position), starts[position] - base..starts[position + 1] - base);
                    let slots = &mut probabilities[span.clone()];
                    if slots.is_empty() {
                        return row.values.is_empty();
                    }
                    if is_contiguous {
                        copy_contiguous(row, &mut targets[k], slots, n_states, normalize)
                    } else {
                        copy_indexed(row, &mut targets[span], slots, n_states)
                            && normalize_row(slots, normalize)
                    }
                })
        };
        let is_canonical = Parallelism::ALL
            .fold(jobs, copy_block, true, |all, is_block_canonical| all && is_block_canonical);
        interrupt.check().map(|()| is_canonical)
    }

    /// Every block must have been filled.
    pub(super) fn finish(self) -> CsrMatrix {
        let targets = if self.is_contiguous {
            ColumnIndices::Contiguous(self.targets)
        } else {
            ColumnIndices::Explicit(self.targets)
        };
        CsrMatrix::new(self.starts, targets, self.probabilities, self.n_states)
            .expect("every block was validated")
    }
}

/// The row offsets for storing each row as a contiguous range of states, if that takes no more memory than
/// storing column indices.
fn try_contiguous_layout(selection: RowSelection) -> Option<Vec<usize>> {
    /// Vector instructions gain nothing on shorter rows.
    const MIN_CONTIGUOUS_LENGTH: usize = SHORT_ROW_LEN + 1;
    let n_states = selection.source.n_states;
    let width = |row: InputRow| match row.values.len() {
        0 => 0,
        len => row.column(len - 1).wrapping_sub(row.column(0)).min(n_states - 1) + 1,
    };
    let (mut rows, mut nonzeros, mut widths) = (0, 0, 0);
    for row in sample_stratified(selection.len(), 64).map(|position| selection.row(position)) {
        rows += 1;
        nonzeros += row.values.iter().filter(|p| **p != 0.0).count();
        widths += width(row);
    }
    if 2 * widths > 3 * nonzeros || nonzeros < MIN_CONTIGUOUS_LENGTH * rows {
        return None;
    }
    let starts = compute_selection_starts(selection, width);
    (2 * starts[selection.len()] <= 3 * (selection.source.size() + selection.len())).then_some(starts)
}

fn compute_selection_starts(selection: RowSelection, size: impl Fn(InputRow) -> usize + Sync) -> Vec<usize> {
    compute_row_starts(selection.len(), Parallelism::ALL, |position| size(selection.row(position)))
}

// The checks below read the copy, not the source, which Python code could change in between.

#[inline(always)]
fn copy_indexed(row: InputRow, targets: &mut [u32], slots: &mut [f64], n_states: usize) -> bool {
    if row.values.len() != slots.len() {
        return false;
    }
    slots.copy_from_slice(row.values);
    let clamp = |column: usize| column.min(n_states) as u32;
    match row.columns {
        Columns::From(first) => {
            targets.iter_mut().zip(first..).for_each(|(target, column)| *target = clamp(column))
        }
        Columns::Listed(columns) => with_slice!(columns, slice => {
            targets.iter_mut().zip(slice).for_each(|(target, &column)| *target = clamp(column as usize));
        }),
    }
    let increasing = targets.array_windows().fold(true, |all, [a, b]| all & (a < b));
    increasing && targets.last().is_some_and(|&last| (last as usize) < n_states)
}

#[inline(always)]
fn is_increasing(row: InputRow) -> bool {
    match row.columns {
        Columns::From(_) => true,
        Columns::Listed(columns) => {
            with_slice!(columns, slice => slice.array_windows().fold(true, |all, [a, b]| all & (a < b)))
        }
    }
}

/// Normalizes before it inserts the explicit zeros, so that a row has the same probabilities in either
/// layout.
#[inline(always)]
fn copy_contiguous(
    row: InputRow,
    first_target: &mut u32,
    slots: &mut [f64],
    n_states: usize,
    normalize: bool,
) -> bool {
    let (first, len) = (row.column(0), row.values.len());
    let fits = first <= n_states - slots.len() && row.column(len - 1) == first + slots.len() - 1;
    if !fits || len > slots.len() || !is_increasing(row) {
        return false;
    }
    *first_target = first as u32;
    slots[..len].copy_from_slice(row.values);
    let is_valid = normalize_row(&mut slots[..len], normalize);
    match row.columns {
        Columns::Listed(columns) if is_valid && len < slots.len() => with_slice!(columns, slice => {
            slice.iter().enumerate().rev().all(|(k, &column)| {
                let p = std::mem::take(&mut slots[k]);
                slots.get_mut((column as usize).wrapping_sub(first)).map(|slot| *slot += p).is_some()
            })
        }),
        _ => is_valid,
    }
}

/// Leaves the row's exact sum within `2 * len * EPSILON` of 1, which the certificate relies on. A row that
/// is that close already stays as it is, so that rescaling twice changes nothing.
#[inline(always)]
fn normalize_row(row: &mut [f64], normalize: bool) -> bool {
    let Some(sum) = compute_valid_sum(row, normalize) else { return false };
    if (sum - 1.0).abs() > row.len() as f64 * f64::EPSILON {
        row.iter_mut().for_each(|p| *p /= sum);
    }
    true
}

/// The row's sum, or `None` if the sum is invalid or an entry is negative.
#[inline(always)]
fn compute_valid_sum(row: &[f64], normalize: bool) -> Option<f64> {
    let (chunks, rest) = row.as_chunks::<8>();
    let (mut sums, mut negative) = ([0.0; 8], false);
    for chunk in chunks {
        for (sum, &p) in sums.iter_mut().zip(chunk) {
            *sum += p;
            negative |= p < 0.0;
        }
    }
    let mut sum = if chunks.is_empty() { 0.0 } else { sums.iter().sum() };
    for &p in rest {
        sum += p;
        negative |= p < 0.0;
    }
    (!negative && is_valid_row_sum(sum, normalize)).then_some(sum)
}
