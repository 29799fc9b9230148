//! Deduplicates identical rows, so that a backup multiplies each distinct row once.

use std::hash::{Hash, Hasher};

use certmdp_linalg::backend::{Parallelism, compute_block_len, zeros};
use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::input_matrix::{Columns, InputRow, RowSelection, sample_stratified};
use crate::model::{ColumnIndices, CsrMatrix};

/// Sharing costs an indirection per pair, so it needs a minimum mean row length and number of pairs per row.
const MIN_MEAN_ROW_LENGTH: usize = 3;
const MIN_DUPLICATION_FACTOR: usize = 3;

/// A row, compared by its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RowKey<'a> {
    first: usize,
    columns: &'a [u8],
    values: &'a [u8],
}

impl<'a> From<InputRow<'a>> for RowKey<'a> {
    #[inline(always)]
    fn from(row: InputRow<'a>) -> Self {
        let (first, columns) = match row.columns {
            Columns::From(first) => (first, &[][..]),
            Columns::Listed(columns) => (0, columns.bytes()),
        };
        Self { first, columns, values: bytemuck::cast_slice(row.values) }
    }
}

impl Hash for RowKey<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.first);
        hasher.write(self.columns);
        hasher.write(self.values);
    }
}

/// The distinct rows of a selection, and the distinct row of each position.
pub(super) struct DeduplicatedRows {
    pub(super) source_indices: Vec<u32>,
    pub(super) row_of: Vec<u32>,
}

/// Merges identical rows, if a sample suggests that most rows are duplicates.
pub(super) fn deduplicate_by_content(selection: RowSelection) -> Option<DeduplicatedRows> {
    if !has_mostly_duplicates(selection) {
        return None;
    }
    let min_block_size = selection.blocks(4).next()?.len();
    let DeduplicatedRows { source_indices, row_of } =
        deduplicate_rows(selection.len(), min_block_size, |position| selection.row(position).into());
    Some(DeduplicatedRows {
        source_indices: source_indices
            .into_iter()
            .map(|position| selection.source_index(position as usize) as u32)
            .collect(),
        row_of,
    })
}

/// Like `deduplicate_by_content`, for stored rows.
pub(super) fn deduplicate_stored_rows(rows: &CsrMatrix) -> Option<DeduplicatedRows> {
    let (_, targets, probabilities) = rows.parts();
    let key = |row: usize| {
        let columns = match targets {
            ColumnIndices::Explicit(targets) => Columns::Listed(targets[rows.row_range(row)].into()),
            ColumnIndices::Contiguous(firsts) => Columns::From(firsts[row] as usize),
        };
        RowKey::from(InputRow { columns, values: &probabilities[rows.row_range(row)] })
    };
    (rows.mean_row_len() >= MIN_MEAN_ROW_LENGTH && has_few_distinct(rows.row_count(), key)).then(|| {
        deduplicate_rows(rows.row_count(), compute_block_len(rows.row_count(), rows.entry_count()), key)
    })
}

fn deduplicate_rows<'a>(
    len: usize,
    min_block_size: usize,
    key: impl Fn(usize) -> RowKey<'a> + Sync,
) -> DeduplicatedRows {
    const BLOCK_COUNT: usize = 8;
    let mut row_of: Vec<u32> = zeros(len);
    let block_size = len.div_ceil(BLOCK_COUNT).max(min_block_size);
    let tables = Parallelism::ALL.map(row_of.chunks_mut(block_size).enumerate(), |(k, slots)| {
        let mut table = IndexMap::with_hasher(FixedState::default());
        for (position, slot) in (k * block_size..).zip(slots) {
            let entry = table.entry(key(position));
            *slot = entry.index() as u32;
            entry.or_insert(position as u32);
        }
        table
    });
    let mut all = IndexMap::with_hasher(FixedState::default());
    let mut renumber = |(key, source_index)| all.insert_full(key, source_index).0 as u32;
    let global_indices: Vec<Vec<u32>> =
        tables.into_iter().map(|table| table.into_iter().map(&mut renumber).collect()).collect();
    Parallelism::ALL.for_each(
        row_of.chunks_mut(block_size).zip(&global_indices),
        |(slots, global_indices)| {
            slots.iter_mut().for_each(|slot| *slot = global_indices[*slot as usize]);
        },
    );
    DeduplicatedRows { source_indices: all.into_values().collect(), row_of }
}

pub(super) fn has_mostly_duplicates(selection: RowSelection) -> bool {
    selection.source.size() >= MIN_MEAN_ROW_LENGTH * selection.source.n_rows
        && has_few_distinct(selection.len(), |position| selection.row(position).into())
}

/// Merges positions with the same source index, if there are any.
pub(super) fn deduplicate_by_index(source_indices: &[u32]) -> Option<DeduplicatedRows> {
    let mut distinct = IndexSet::with_hasher(FixedState::default());
    let row_of =
        source_indices.iter().map(|&source_index| distinct.insert_full(source_index).0 as u32).collect();
    (distinct.len() < source_indices.len())
        .then(|| DeduplicatedRows { source_indices: distinct.into_iter().collect(), row_of })
}

/// Uses the Chao1 estimator of the number of distinct rows, from those that occur once and twice in a sample.
fn has_few_distinct<'a>(len: usize, key: impl Fn(usize) -> RowKey<'a>) -> bool {
    let mut counts = IndexMap::with_hasher(FixedState::default());
    for position in sample_stratified(len, 4 * len.isqrt()) {
        *counts.entry(key(position)).or_insert(0) += 1;
    }
    let count_with_frequency =
        |frequency: usize| counts.values().filter(|&&count| count == frequency).count();
    (counts.len() + count_with_frequency(1) * count_with_frequency(1) / (2 * count_with_frequency(2) + 2))
        * MIN_DUPLICATION_FACTOR
        <= len
}
