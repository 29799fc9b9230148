//! The matrix `M = discount * P` of the system `(I - M) x = b`, where `P` is row-stochastic.

use std::ops::Range;

use crate::MinMax;
use crate::backend::{Communicator, CpuContext, compute_block_len, vectorized};
use crate::sparse::CsrMatrix;

/// Post-processes a block of a product while it is in cache. The arguments are the block's local rows, its part of
/// the output, and its part of an auxiliary vector.
pub type BlockEpilogue<'a> = dyn Fn(Range<usize>, &mut [f64], &mut [f64]) -> MinMax + Sync + 'a;

/// A discounted transition matrix `M = discount * P`. Vectors hold this rank's rows.
pub trait LinearOperator: Sync {
    /// The dimensions, and the statistics by which solvers are selected.
    fn properties(&self) -> OperatorProperties<'_>;

    /// `output = M x`. Collective.
    fn apply(&self, x: &[f64], output: &mut [f64]);

    /// [`apply`](Self::apply), followed by `epilogue` on each block of a partition of the rows. Returns the union of
    /// its results over all ranks. `auxiliary` may be empty. Row-wise operators use [`apply_by_blocks`].
    fn apply_fused(
        &self,
        x: &[f64],
        output: &mut [f64],
        auxiliary: &mut [f64],
        epilogue: &BlockEpilogue,
    ) -> MinMax {
        self.apply(x, output);
        self.properties().communicator.union(epilogue(0..output.len(), output, auxiliary))
    }

    /// The entries of `P`, which Gauss-Seidel, AMG and LU need. `None` for a matrix-free operator.
    fn as_csr(&self) -> Option<CsrView<'_>> {
        None
    }

    /// A hint that about `product_count` more products will follow.
    fn prepare_products(&self, _product_count: f64) {}

    /// Writes an inexpensive approximation of `(I - M)^-1 rhs` to `x`. It preconditions matrix-free operators.
    fn relax(&self, rhs: &[f64], x: &mut [f64]) {
        x.copy_from_slice(rhs);
    }
}

/// All but `row_count` must be equal on every rank, so that the ranks select the same solver.
#[derive(Clone, Copy)]
pub struct OperatorProperties<'a> {
    /// The number of rows on this rank.
    pub row_count: usize,
    /// The number of rows on all ranks.
    pub global_row_count: usize,
    /// The sum of each row of `M`, in `[0, 1)`.
    pub discount: f64,
    /// An estimate of the mean number of entries in a row.
    pub mean_row_len: usize,
    /// An upper bound on the number of entries in a row.
    pub max_row_len: usize,
    /// Whether most entries lie in rows with contiguous columns.
    pub is_contiguous: bool,
    /// Whether [`LinearOperator::as_csr`] returns a view.
    pub is_stored: bool,
    /// The threads and the instruction set.
    pub cpu: CpuContext,
    /// The ranks.
    pub communicator: Communicator<'a>,
}

impl OperatorProperties<'_> {
    /// Whether this process stores all rows, which direct solvers require.
    pub fn is_stored_locally(&self) -> bool {
        self.is_stored && !self.communicator.is_distributed()
    }
}

/// The matrix `P` as a selection of rows: local row `i` is row `row_indices[i]` of `matrix`.
#[derive(Clone, Copy)]
pub struct CsrView<'a> {
    /// The candidate rows, with global column indices.
    pub matrix: &'a CsrMatrix,
    /// The selected rows.
    pub row_indices: &'a [u32],
}

impl<'a> CsrView<'a> {
    /// The number of selected rows.
    pub fn row_count(self) -> usize {
        self.row_indices.len()
    }

    /// The non-zero `(column, value)` entries of a local row.
    #[inline(always)]
    pub fn entries(self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        self.matrix.entries(self.row_indices[row] as usize)
    }
}

/// Identifies the stored operator from which a cached matrix or factorisation was computed.
#[derive(Default)]
pub(crate) struct OperatorKey {
    matrix_id: u64,
    discount: f64,
    pub(crate) row_indices: Vec<u32>,
}

impl OperatorKey {
    pub(crate) fn new(view: CsrView, discount: f64) -> Self {
        Self { matrix_id: view.matrix.id(), discount, row_indices: view.row_indices.to_vec() }
    }

    /// Whether the operator differs at most in its selection of rows.
    pub(crate) fn is_compatible(&self, view: CsrView, discount: f64) -> bool {
        (self.matrix_id, self.discount, self.row_indices.len())
            == (view.matrix.id(), discount, view.row_count())
    }

    pub(crate) fn matches(&self, view: CsrView, discount: f64) -> bool {
        self.is_compatible(view, discount) && self.row_indices == view.row_indices
    }
}

/// [`LinearOperator::apply_fused`] for an operator that computes its rows independently. It exchanges the halo, and
/// calls `multiply_block(first_row, global_x, output_block)` in parallel.
pub fn apply_by_blocks(
    properties: &OperatorProperties,
    multiply_block: impl Fn(usize, &[f64], &mut [f64]) + Sync,
    x: &[f64],
    output: &mut [f64],
    auxiliary: &mut [f64],
    epilogue: &BlockEpilogue,
) -> MinMax {
    let OperatorProperties { cpu, communicator, mean_row_len, .. } = *properties;
    let global_x = communicator.exchange_halo(x);
    let (global_x, block_len) =
        (&*global_x, compute_block_len(output.len(), output.len() * (2 + mean_row_len)));
    let mut auxiliary_blocks = auxiliary.chunks_mut(block_len);
    let jobs = output.chunks_mut(block_len).enumerate();
    let jobs =
        jobs.map(|(block, output)| (block * block_len, output, auxiliary_blocks.next().unwrap_or_default()));
    let run_block = |(first_row, output, auxiliary): (usize, &mut [f64], &mut [f64])| {
        multiply_block(first_row, global_x, output);
        epilogue(first_row..first_row + output.len(), output, auxiliary)
    };
    communicator.union(cpu.parallelism.fold(jobs, run_block, MinMax::EMPTY, MinMax::union))
}

/// [`LinearOperator::apply_fused`], with `epilogue` compiled for the operator's instruction set if it is marked
/// `#[inline(always)]`.
pub fn apply_with_epilogue(
    operator: &dyn LinearOperator,
    x: &[f64],
    output: &mut [f64],
    auxiliary: &mut [f64],
    epilogue: impl Fn(Range<usize>, &mut [f64], &mut [f64]) -> MinMax + Sync,
) -> MinMax {
    let arch = operator.properties().cpu.arch;
    operator.apply_fused(x, output, auxiliary, &|rows, output, auxiliary| {
        vectorized(
            arch,
            #[inline(always)]
            || epilogue(rows, output, auxiliary),
        )
    })
}
