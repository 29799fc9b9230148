//! Builds a model from rows that are freed as they are copied, so that memory never holds them twice.

use std::ops::Range;

use certmdp_linalg::backend::Parallelism;

use super::arrays::{
    EmptyRowMeaning, assemble_model, check_shape, count_actions, map_source_rows, store_rows,
};
use super::csr_packer::{CsrPacker, is_canonical};
use super::input_matrix::{InputMatrix, RowSelection};
use super::pair_order::order_pairs_in_range;

use super::deduplicate;
use crate::ModelError;
use crate::interrupt::InterruptToken;
use crate::model::{CsrMatrix, Indices, Matrix, Mdp, Options, Pairs, Size};

/// The copy is made in this many parts.
const STAGE_COUNT: usize = 64;
/// With fewer entries, the memory saved is not worth the extra pass.
const MIN_DRAINED_ENTRIES: usize = 1 << 16;

/// The next states and the probabilities of sparse rows, in buffers that can be truncated.
pub trait Entries {
    /// The remaining entries, in row-major order.
    fn entries(&mut self) -> (&mut [u32], &mut [f64]);

    /// Declares that only the first `len` entries will be read again.
    fn release(&mut self, len: usize);
}

impl Entries for (Vec<u32>, Vec<f64>) {
    fn entries(&mut self) -> (&mut [u32], &mut [f64]) {
        (&mut self.0, &mut self.1)
    }

    fn release(&mut self, len: usize) {
        self.0.truncate(len);
        self.1.truncate(len);
        self.0.shrink_to_fit();
        self.1.shrink_to_fit();
    }
}

impl Mdp {
    /// As [`from_pairs`](Self::from_pairs), for a sparse row for each pair, which runs from its entry in `starts`
    /// to the next. Where the pairs are grouped by state and each row is sorted and without repeats, the entries
    /// are released from the end as they are copied.
    pub fn from_entries(
        n_states: usize,
        pairs: (Indices, Indices),
        rewards: &[f64],
        rows: (&[usize], &mut dyn Entries),
        options: Options,
    ) -> Result<Self, ModelError> {
        build_draining(
            (&pairs_without_rows(n_states, pairs, rewards), 0..n_states),
            rows,
            options,
            EmptyRowMeaning::Unavailable,
        )
    }
}

pub(in crate::model) fn pairs_without_rows<'a>(
    n_states: usize,
    (states, actions): (Indices<'a>, Indices<'a>),
    rewards: &'a [f64],
) -> Pairs<'a> {
    Pairs { n_states, states, actions, rewards, transitions: Matrix::Dense(&[]), rows: None, available: None }
}

/// Builds the model of a range of states, whose rows may lead to any state.
pub(in crate::model) fn build_draining(
    (pair_data, states): (&Pairs, Range<usize>),
    (starts, entries): (&[usize], &mut dyn Entries),
    options: Options,
    empty: EmptyRowMeaning,
) -> Result<Mdp, ModelError> {
    let pairs = Pairs { transitions: view_matrix(starts, entries), ..*pair_data };
    let source = check_shape(&pairs)?;

    options.labels.validate(pairs.n_states)?;
    let order = order_pairs_in_range(&pairs, states, &options.terminals, &options.labels)?;
    let source_indices = map_source_rows(&pairs, source, &order, &options.labels)?;
    let selection = RowSelection { source, source_indices: source_indices.as_deref() };
    if source.size() < MIN_DRAINED_ENTRIES
        || deduplicate::has_mostly_duplicates(selection)
        || !are_canonical(selection, options.normalize, empty)
    {
        drop(source_indices);
        let stored = store_rows(&pairs, &options, source, &order, empty)?;
        return assemble_model((count_actions(pair_data), pair_data.rewards), options, order, stored);
    }
    let size = Size { states: order.first_pair.len() - 1, pairs: order.actions.len(), nonzeros: 0 };
    let packer =
        CsrPacker::new(selection, size, 12.0 * source.size() as f64)?.expect("only dense rows are declined");
    let rows = drain_rows(packer, source_indices.as_deref(), (starts, entries), pair_data.n_states)?;
    drop(source_indices);
    assemble_model((count_actions(pair_data), pair_data.rewards), options, order, (rows, None))
}

/// After entries are freed, a row cannot be canonicalized or its error described, so this checks all rows
/// first.
fn are_canonical(selection: RowSelection, normalize: bool, empty: EmptyRowMeaning) -> bool {
    let is_canonical = |position: usize| match selection.row(position) {
        row if row.values.is_empty() => empty == EmptyRowMeaning::Unavailable,
        row => is_canonical(row, selection.source.n_states, normalize),
    };
    // The caller's next step reports an interrupt.
    let interrupt = InterruptToken::for_current_thread();
    let is_block_canonical = |mut block: Range<usize>| interrupt.check().is_ok() && block.all(is_canonical);
    Parallelism::ALL.fold(selection.blocks(1), is_block_canonical, true, |all, is_block_canonical| {
        all && is_block_canonical
    })
}

/// Fills `packer` with canonical rows, from the last to the first.
fn drain_rows(
    mut packer: CsrPacker,
    source_indices: Option<&[u32]>,
    (starts, entries): (&[usize], &mut dyn Entries),
    n_states: usize,
) -> Result<CsrMatrix, ModelError> {
    let (blocks, n_rows) = (packer.blocks.clone(), starts.len() - 1);
    let stages: Vec<_> = blocks.chunks(blocks.len().div_ceil(STAGE_COUNT).max(4)).collect();
    let source_index =
        |position: usize| source_indices.map_or(position, |source_indices| source_indices[position] as usize);
    let rows = stages.iter().map(|blocks| blocks.iter().cloned().flatten().map(source_index));
    let ends =
        rows.map(|rows| rows.filter(|&row| row < n_rows).map(|row| starts[row + 1]).max().unwrap_or(0));
    let retained_lengths: Vec<usize> =
        ends.scan(0, |max_end, end| Some(std::mem::replace(max_end, end.max(*max_end)))).collect();
    for (blocks, retained_length) in stages.into_iter().zip(retained_lengths).rev() {
        let source = InputMatrix { matrix: view_matrix(starts, entries), n_rows, n_states };
        if !packer.fill(RowSelection { source, source_indices }, blocks, true)? {
            return Err(ModelError::new("the rows changed while they were copied"));
        }
        entries.release(retained_length);
    }
    Ok(packer.finish())
}

fn view_matrix<'a>(starts: &'a [usize], entries: &'a mut dyn Entries) -> Matrix<'a> {
    let (columns, values) = entries.entries();
    Matrix::Sparse { starts: starts.into(), columns: (&*columns).into(), values }
}
