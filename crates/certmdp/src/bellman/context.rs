//! What all operators have in common.

use certmdp_linalg::backend::{Communicator, CpuContext};

use super::precision::RoundingModel;
use crate::model::MatrixStatistics;

/// Vectors of values have an entry for each of this rank's states, but rows refer to states by their indices in the
/// whole model. `communicator` converts between the two.
#[derive(Clone, Copy)]
pub(crate) struct OperatorContext<'a> {
    pub(crate) discount: f64,
    /// The number of this rank's states.
    pub(crate) state_count: usize,
    /// This rank's terminal states, by local index.
    pub(crate) terminals: &'a [u32],
    /// Of the whole model.
    pub(crate) matrix: MatrixStatistics,
    /// Bounds the error of a reward, beyond a few units in its last place.
    pub(crate) reward_error: f64,
    pub(crate) cpu: CpuContext,
    pub(crate) communicator: Communicator<'a>,
}

impl OperatorContext<'_> {
    /// What holding the values relative to `offset` subtracts from every reward.
    #[inline(always)]
    pub(crate) fn get_shift(&self, offset: f64) -> f64 {
        (1.0 - self.discount) * offset
    }

    pub(crate) fn get_rounding_model(&self) -> RoundingModel {
        RoundingModel::new(self.matrix.max_row_len, self.reward_error)
    }

    /// Estimates the rounding error of a backup near the fixed point, where centred values have this `magnitude`.
    pub(crate) fn estimate_rounding_error(&self, magnitude: f64, offset: f64) -> f64 {
        self.get_rounding_model().bound_error(magnitude, magnitude, self.get_shift(offset))
    }

    /// The number of states in each block of a hybrid Gauss-Seidel sweep.
    pub(crate) fn get_sweep_block_len(&self) -> usize {
        certmdp_linalg::sparse::compute_sweep_block_len(self.state_count, self.matrix.mean_row_len())
    }
}
