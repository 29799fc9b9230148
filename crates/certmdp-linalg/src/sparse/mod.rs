//! Sparse matrix formats and orderings.
//!
//! Each format that a kernel reads without bounds checks has private fields, and checks its invariant on construction.

mod adjacency;
mod csr;
pub(crate) mod ell;
pub(crate) mod off_rank;
pub(crate) mod ordering;
pub(crate) mod row_block;
pub(crate) mod system;

pub use adjacency::ReverseAdjacency;
pub use csr::{ColumnIndices, CsrError, CsrMatrix, SHORT_ROW_LEN, compute_row_starts};
pub use system::compute_sweep_block_len;

/// A number that no other call in this process returns, and that is not 0. Caches use it as a key.
fn generate_id() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    NEXT_ID.fetch_add(1, Relaxed)
}
