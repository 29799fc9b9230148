//! The sparse matrix-vector product of policy sweeps and Q-values: `output = addend + scale * rows * values`.

use certmdp_linalg::backend::{CpuContext, compute_block_len};

use super::layout::{Kernel, RowLayout, dispatch_kernel};
use crate::model::CsrMatrix;

/// A matrix with fewer entries stays in cache, and gains nothing from prefetching.
const MIN_PREFETCHED_ENTRIES: usize = 1 << 17;
/// In rows.
const PREFETCH_DISTANCE: usize = 8;

/// A scaled selection of rows, as a linear map.
#[derive(Clone, Copy)]
pub(crate) struct SparseProduct<'a> {
    pub(crate) rows: &'a CsrMatrix,
    /// The row of each output. None stands for all rows in order.
    pub(crate) row_indices: Option<&'a [u32]>,
    pub(crate) scale: f64,
    pub(crate) cpu: CpuContext,
}

impl SparseProduct<'_> {
    /// `output = addend + scale * rows * values`.
    pub(crate) fn apply(self, addend: Option<&[f64]>, values: &[f64], output: &mut [f64]) {
        let block = self.get_block_len(output.len());
        self.cpu.parallelism.for_each(output.chunks_mut(block).enumerate(), |(k, output)| {
            self.multiply(k * block, values, output);
            if let Some(addend) = addend {
                output.iter_mut().zip(&addend[k * block..]).for_each(|(output, addend)| *output += addend);
            }
        });
    }

    fn get_block_len(self, len: usize) -> usize {
        compute_block_len(len, len * (2 + self.rows.mean_row_len()))
    }

    /// Computes the outputs from row `first_row` on, on this thread.
    pub(crate) fn multiply(self, first_row: usize, values: &[f64], output: &mut [f64]) {
        dispatch_kernel(self.cpu, self.rows, MultiplyKernel { product: self, first_row, values, output });
    }
}

struct MultiplyKernel<'a> {
    product: SparseProduct<'a>,
    first_row: usize,
    values: &'a [f64],
    output: &'a mut [f64],
}

impl Kernel for MultiplyKernel<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, rows: impl RowLayout) {
        let SparseProduct { row_indices, scale, .. } = self.product;
        let Some(row_indices) = row_indices else {
            for (row, output) in (self.first_row..).zip(self.output) {
                *output = scale * rows.dot(row, self.values);
            }
            return;
        };
        let (row_indices, should_prefetch) =
            (&row_indices[self.first_row..], self.product.rows.entry_count() > MIN_PREFETCHED_ENTRIES);
        for (index, output) in self.output.iter_mut().enumerate() {
            if let Some(&far_row) = row_indices.get(index + 2 * PREFETCH_DISTANCE).filter(|_| should_prefetch)
            {
                rows.prefetch(row_indices[index + PREFETCH_DISTANCE] as usize, far_row as usize);
            }
            *output = scale * rows.dot(row_indices[index] as usize, self.values);
        }
    }
}
