//! The matrix `A = I - M`, in the format of Gauss-Seidel, AMG and skyline LU.
//!
//! Off-diagonal entries are stored as positive single-precision *weights*. The diagonal is defined as the row sum plus
//! the weights, so rounding the weights leaves the row sums exact. That matters when the discount is near 1.

use super::generate_id;
use super::off_rank::OffRankBlock;
use super::row_block::RowBlock;
use crate::operator::OperatorKey;
use crate::tuning::system::{FOUR_BLOCK_WORK, PADDING_SAMPLE_COUNT, TWO_BLOCK_WORK};
use crate::{CsrView, OperatorProperties};

/// The number of rows in each block of a hybrid Gauss-Seidel sweep. There are at most four blocks, because each
/// block boundary delays updates by one sweep, and each block keeps its own copy of the iterate.
pub fn compute_sweep_block_len(row_count: usize, mean_row_len: usize) -> usize {
    row_count.div_ceil(match row_count * (2 + mean_row_len) {
        ..TWO_BLOCK_WORK => 1,
        TWO_BLOCK_WORK..FOUR_BLOCK_WORK => 2,
        _ => 4,
    })
}

/// A square M-matrix in row blocks that threads can sweep concurrently.
#[derive(Default)]
pub(crate) struct SystemMatrix {
    /// All but the last have the same number of rows.
    blocks: Vec<RowBlock>,
    row_sums: Vec<f64>,
    off_rank: OffRankBlock,
    key: OperatorKey,
    version: u64,
}

impl SystemMatrix {
    pub(crate) fn from_block(block: RowBlock, row_sums: Vec<f64>) -> Self {
        Self { blocks: vec![block], row_sums, ..Self::default() }
    }

    /// Makes this the matrix of `view`. If only the row selection has changed, only the changed rows are rewritten.
    pub(crate) fn update(&mut self, view: CsrView, properties: &OperatorProperties) {
        let OperatorProperties { discount, cpu, communicator, mean_row_len, .. } = *properties;
        if self.key.matches(view, discount) {
            return;
        }
        if !self.key.is_compatible(view, discount) {
            *self = Self { key: OperatorKey::new(view, discount), ..Self::default() };
        }
        self.version = generate_id();
        let (row_count, first_index) = (view.row_count(), communicator.first_index());
        let block_len = compute_sweep_block_len(row_count, mean_row_len);
        self.row_sums.resize(row_count, 1.0 - discount);
        if communicator.is_distributed() {
            self.off_rank.update(view, properties, &mut self.row_sums);
        }
        let row_sums = &self.row_sums;
        let entries = |row: usize, source_row: u32| {
            view.matrix.stored_entries(source_row as usize).map(move |(column, probability)| {
                // An off-rank entry is mapped to the diagonal, which the block ignores.
                let column = column.wrapping_sub(first_index);
                (if column < row_count { column } else { row } as u32, (discount * probability) as f32)
            })
        };
        self.blocks.resize_with(row_count.div_ceil(block_len), RowBlock::default);
        let jobs = self.blocks.iter_mut().zip(self.key.row_indices.chunks_mut(block_len)).enumerate();
        cpu.parallelism.for_each(jobs, |(index, (block, old_indices))| {
            let rows = index * block_len..index * block_len + old_indices.len();
            let new_indices = &view.row_indices[rows.clone()];
            let mut changes =
                rows.clone().zip(new_indices).zip(&*old_indices).filter(|((_, new), old)| new != old);
            let is_patched = block.rows() == rows
                && changes.all(|((row, &new), _)| block.replace_row(row, row_sums[row], entries(row, new)));
            if !is_patched {
                let count_outside_band = |row: usize| {
                    view.entries(row).filter(|&(column, _)| column.abs_diff(first_index + row) > 1).count()
                };
                let sample = rows.clone().step_by(rows.len().div_ceil(PADDING_SAMPLE_COUNT));
                let pair_count = sample.map(count_outside_band).max().unwrap_or(0).div_ceil(2);
                block.reset(cpu.arch, rows.clone(), row_count, pair_count.clamp(1, 2));
                rows.zip(new_indices)
                    .for_each(|(row, &new)| block.push_row(row_sums[row], entries(row, new)));
            }
            old_indices.copy_from_slice(new_indices);
        });
    }

    /// Changes whenever [`update`](Self::update) changes the matrix.
    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    pub(crate) fn blocks(&self) -> &[RowBlock] {
        &self.blocks
    }

    pub(crate) fn row_sums(&self) -> &[f64] {
        &self.row_sums
    }

    pub(crate) fn off_rank(&self) -> &OffRankBlock {
        &self.off_rank
    }

    pub(crate) fn arch(&self) -> pulp::Arch {
        self.blocks[0].arch()
    }

    /// Whether some local row has no off-diagonal entry.
    pub(crate) fn has_absorbing_row(&self, discount: f64) -> bool {
        self.blocks.iter().any(|block| block.has_absorbing_row(1.0 - discount))
    }

    pub(crate) fn row_count(&self) -> usize {
        self.row_sums.len()
    }

    /// The multiply-adds of one sweep.
    pub(crate) fn sweep_cost(&self) -> usize {
        self.blocks.iter().map(RowBlock::sweep_cost).sum()
    }

    #[inline(always)]
    pub(crate) fn find_block(&self, row: usize) -> &RowBlock {
        self.blocks.iter().find(|block| row < block.rows().end).expect("the row index is in bounds")
    }

    /// Calls `visit` with the row, the column and the weight of every off-diagonal entry.
    #[inline(always)]
    pub(crate) fn for_each_entry(&self, mut visit: impl FnMut(usize, usize, f32)) {
        for block in &self.blocks {
            block
                .rows()
                .for_each(|row| block.for_each_entry(row, |column, weight| visit(row, column, weight)));
        }
    }

    /// One serial symmetric Gauss-Seidel sweep.
    pub(crate) fn sweep_symmetric(&self, rhs: &[f64], x: &mut [f64]) {
        self.blocks.iter().for_each(|block| block.sweep::<true>(&rhs[block.rows()], x));
        self.blocks.iter().rev().for_each(|block| block.sweep::<false>(&rhs[block.rows()], x));
    }

    /// `output = A x`, without the off-rank entries.
    pub(crate) fn multiply(&self, x: &[f64], output: &mut [f64]) {
        self.blocks.iter().for_each(|block| block.multiply(x, &mut output[block.rows()]));
    }
}
