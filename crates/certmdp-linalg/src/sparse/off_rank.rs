//! The entries of `M` whose columns belong to other ranks. The local [`SystemMatrix`](super::system::SystemMatrix)
//! adds their weights to its row sums, and solvers move their products to the right-hand side.

use crate::backend::Communicator;
use crate::{CsrView, OperatorProperties};

#[derive(Default)]
pub(crate) struct OffRankBlock {
    /// For each row of the view's matrix, whether it has an off-rank column. Computed once.
    has_remote_column: Vec<bool>,
    /// `(local row, global column, weight)`.
    entries: Vec<(u32, u32, f32)>,
}

impl OffRankBlock {
    /// Collects the off-rank entries of `view`, and writes `row_sums`. All calls must pass the same matrix.
    pub(super) fn update(&mut self, view: CsrView, properties: &OperatorProperties, row_sums: &mut [f64]) {
        let first_index = properties.communicator.first_index();
        let is_remote = |&(column, _): &(usize, f64)| column.wrapping_sub(first_index) >= view.row_count();
        if self.has_remote_column.is_empty() {
            let rows = 0..view.matrix.row_count();
            self.has_remote_column =
                rows.map(|row| view.matrix.entries(row).any(|entry| is_remote(&entry))).collect();
        }
        self.entries.clear();
        row_sums.fill(1.0 - properties.discount);
        for row in (0..view.row_count()).filter(|&row| self.has_remote_column[view.row_indices[row] as usize])
        {
            for (column, probability) in view.entries(row).filter(is_remote) {
                let weight = (properties.discount * probability) as f32;
                self.entries.push((row as u32, column as u32, weight));
                row_sums[row] += f64::from(weight);
            }
        }
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Exchanges the halo of the vector that `read_local` reads, and calls `visit(entry_index, row, product)` for each
    /// entry. Collective.
    pub(crate) fn for_each_product(
        &self,
        communicator: Communicator,
        read_local: impl Fn(usize) -> f64,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        let halo = communicator.fetch_halo(read_local);
        for (index, &(row, column, weight)) in self.entries.iter().enumerate() {
            visit(index, row as usize, f64::from(weight) * halo[column as usize]);
        }
    }
}
