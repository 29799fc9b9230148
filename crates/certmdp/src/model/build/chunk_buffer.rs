//! Buffers chunks of CSR rows, and concatenates them without holding all rows twice.

use certmdp_linalg::backend::{Parallelism, zeros};

use super::deduplicate;
use crate::ModelError;
use crate::interrupt::check_interrupt;
use crate::memory::is_available;
use crate::model::{ColumnIndices, CsrMatrix, SHORT_ROW_LEN};

/// Allocators keep small freed blocks, but return those of 32 MB to the system. So small chunks are
/// concatenated until their column indices are that large.
const MIN_JOINED_ENTRIES: usize = 1 << 23;
/// Very small chunks are concatenated sooner, because each has a fixed overhead.
const MAX_PENDING_CHUNKS: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct CsrChunkBuffer {
    joined: Vec<CsrMatrix>,
    pending: Vec<CsrMatrix>,
    pending_size: usize,
    /// Each pair's row, once some chunk has shared rows.
    row_of: Option<Vec<u32>>,
    n_rows: usize,
    size: usize,
    bytes: usize,
}

impl CsrChunkBuffer {
    /// The number of probabilities stored.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn push(&mut self, rows: CsrMatrix, row_of: Option<Vec<u32>>) -> Result<(), ModelError> {
        let row_range = self.n_rows as u32..(self.n_rows + rows.row_count()) as u32;
        match row_of {
            Some(chunk_row_of) => {
                let all = self.row_of.get_or_insert_with(|| (0..row_range.start).collect());
                all.extend(chunk_row_of.iter().map(|row| row_range.start + row));
            }
            None => self.row_of.iter_mut().for_each(|all| all.extend(row_range.clone())),
        }
        self.n_rows += rows.row_count();
        self.size += rows.entry_count();
        self.bytes += rows.bytes();
        self.pending_size += rows.entry_count();
        self.pending.push(rows);
        // Concatenation copies the chunks, so it is deferred if memory is low.
        if (self.pending_size >= MIN_JOINED_ENTRIES || self.pending.len() >= MAX_PENDING_CHUNKS)
            && is_available(12 * self.pending_size)
        {
            self.joined.push(concatenate(std::mem::take(&mut self.pending))?);
            self.pending_size = 0;
        }
        Ok(())
    }

    /// Requires at least one chunk. Deduplicates rows across chunks if most are duplicates.
    pub(super) fn finish(mut self) -> Result<(CsrMatrix, Option<Vec<u32>>), ModelError> {
        self.joined.append(&mut self.pending);
        let rows = concatenate(self.joined)?;
        let Some(shared) = deduplicate::deduplicate_stored_rows(&rows) else {
            return Ok((rows, self.row_of));
        };
        let row_of = match self.row_of {
            Some(old) => old.into_iter().map(|row| shared.row_of[row as usize]).collect(),
            None => shared.row_of,
        };
        Ok((rows.select_rows(&shared.source_indices, Parallelism::ALL), Some(row_of)))
    }
}

/// Each chunk is freed once it is copied, and the output takes physical memory only as it is filled.
fn concatenate(mut chunks: Vec<CsrMatrix>) -> Result<CsrMatrix, ModelError> {
    if chunks.len() == 1 {
        return Ok(chunks.remove(0));
    }
    let is_contiguous = chunks.iter().any(CsrMatrix::is_contiguous) && chunks.iter().all(is_consecutive);
    let listed_size = |chunk: &CsrMatrix| match chunk.parts() {
        (_, ColumnIndices::Contiguous(_), probabilities) if !is_contiguous => {
            probabilities.iter().filter(|p| **p != 0.0).count()
        }
        _ => chunk.entry_count(),
    };
    let (len, size) = (
        chunks.iter().map(CsrMatrix::row_count).sum::<usize>(),
        chunks.iter().map(listed_size).sum::<usize>(),
    );
    let (mut starts, mut probabilities): (Vec<usize>, Vec<f64>) =
        (zeros(len + 1), zeros(size + SHORT_ROW_LEN));
    let mut targets: Vec<u32> = zeros(if is_contiguous { len } else { size + SHORT_ROW_LEN });
    let (n_states, mut first) = (chunks[0].column_count(), 0);
    for chunk in chunks {
        check_interrupt()?;
        let ((chunk_starts, chunk_targets, chunk_probabilities), mut end) = (chunk.parts(), starts[first]);
        let ends = &mut starts[first + 1..][..chunk.row_count()];
        if chunk.is_contiguous() && !is_contiguous {
            for (row, slot) in ends.iter_mut().enumerate() {
                for (next, probability) in chunk.entries(row) {
                    (targets[end], probabilities[end]) = (next as u32, probability);
                    end += 1;
                }
                *slot = end;
            }
        } else {
            ends.iter_mut().zip(&chunk_starts[1..]).for_each(|(slot, chunk_end)| *slot = end + chunk_end);
            probabilities[end..][..chunk.entry_count()]
                .copy_from_slice(&chunk_probabilities[..chunk.entry_count()]);
            match chunk_targets {
                ColumnIndices::Contiguous(firsts) => {
                    targets[first..][..chunk.row_count()].copy_from_slice(firsts)
                }
                ColumnIndices::Explicit(listed) if is_contiguous => {
                    let slots = targets[first..].iter_mut().zip(&chunk_starts[..chunk.row_count()]);
                    slots.for_each(|(slot, &start)| *slot = listed[start]);
                }
                ColumnIndices::Explicit(listed) => {
                    targets[end..][..chunk.entry_count()].copy_from_slice(&listed[..chunk.entry_count()])
                }
            }
        }
        first += chunk.row_count();
    }
    let targets =
        if is_contiguous { ColumnIndices::Contiguous(targets) } else { ColumnIndices::Explicit(targets) };
    Ok(CsrMatrix::new(starts, targets, probabilities, n_states).expect("every chunk is valid"))
}

/// Whether every row leads to consecutive states.
fn is_consecutive(chunk: &CsrMatrix) -> bool {
    let ColumnIndices::Explicit(targets) = chunk.parts().1 else { return true };
    (0..chunk.row_count()).all(|row| targets[chunk.row_range(row)].array_windows().all(|&[a, b]| a + 1 == b))
}
