//! Rounding error bounds, and the computations that need more than working precision.

mod extended_backup;
mod multiword;
mod residual;
mod rounding;

pub(crate) use multiword::{DoubleWord, TripleWordSum, sum_layers, two_sum};
pub(crate) use residual::compute_mixed_residual;
pub(super) use residual::{
    bound_residual_error, compute_double_word_residual, compute_pair_residual, compute_pair_residuals,
    gather_layers, get_excess_error,
};
pub(crate) use rounding::RoundingModel;
