//! The model builders. Each validates its input and ends in `arrays::assemble_model`.
//!
//! The pipeline is: sort the pairs (`pair_order`), find shared rows (`deduplicate`), and copy the rows into CSR
//! storage (`csr_packer`), after sorting and merging their entries if necessary (`canonicalize`).

pub(super) mod arrays;
mod builder;
mod canonicalize;
mod chunk_buffer;
mod chunks;
mod csr_packer;
mod deduplicate;
pub(super) mod drain;
mod explore;
mod input_matrix;
mod outcome_amounts;
mod outcome_recorder;
mod pair_order;
pub(super) mod rate_rows;
mod rates;
mod reward_accumulator;

pub use arrays::{Options, Pairs};
pub use builder::{Builder, PairBuilder};
pub use chunks::Chunks;
pub use drain::Entries;
pub use explore::{Explored, explore};
pub use input_matrix::{Indices, Matrix};
pub use outcome_amounts::expected_amounts;
pub(crate) use outcome_recorder::OutcomeRecorder;
pub use rates::Lumps;
