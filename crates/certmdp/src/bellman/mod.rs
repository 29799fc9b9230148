//! Bellman operators and their kernels.
//!
//! With rewards `r`, transition rows `P` and discount factor `g`, the Q-value of a pair under values `v` is
//! `Q(s, a) = r(s, a) + g P(s, a) v`. An operator `L` reduces each state's Q-values to one value: by their maximum,
//! their log-sum-exp or a fixed average. Solvers hold `v` as `offset + centred`. As rows sum to 1, the offset only
//! subtracts the *shift* `(1 - g) offset` from every reward.

mod backup;
mod context;
mod generated;
mod generated_rows;
mod in_place;
mod index;
mod layer;
mod layout;
mod linearization;
mod multiply;
mod operator;
mod precision;
mod reducer;
mod short;
mod stored;
mod top_two;

use crate::Layer;
pub(crate) use backup::{Backup, BackupStatistics, RangeStatistics, TieBreaking};
pub(crate) use context::OperatorContext;
pub(crate) use generated::GeneratedOperator;
pub(crate) use in_place::{ActionSearch, HybridGaussSeidel};
pub(crate) use index::PairIndex;
pub(crate) use linearization::Linearization;
pub(crate) use multiply::SparseProduct;
pub(crate) use operator::{BellmanOperator, DiscountedOperator, ExtendedPrecisionBackup, InPlaceBackup};
pub(crate) use precision::{DoubleWord, TripleWordSum, compute_mixed_residual, sum_layers, two_sum};
pub(crate) use reducer::{PolicyOperator, SoftOperator};
pub(crate) use stored::StoredOperator;
