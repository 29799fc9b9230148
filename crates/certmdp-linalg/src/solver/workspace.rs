//! Memory that solvers share.

use super::SetupError;
use crate::LinearOperator;
use crate::backend::zeros;
use crate::sparse::system::SystemMatrix;

/// A pool of vectors, and the assembled matrix `I - M` of the latest operator.
#[derive(Default)]
pub struct Workspace {
    /// Reusing vectors avoids the page faults of fresh memory.
    free_vectors: Vec<Vec<f64>>,
    pub(super) system: SystemMatrix,
}

impl Workspace {
    /// A vector with arbitrary contents.
    pub fn take_vector(&mut self, len: usize) -> Vec<f64> {
        self.free_vectors.pop().filter(|vector| vector.len() == len).unwrap_or_else(|| zeros(len))
    }

    /// Returns vectors to the pool.
    pub fn recycle_vectors(&mut self, vectors: impl IntoIterator<Item = Vec<f64>>) {
        self.free_vectors.extend(vectors);
    }

    /// Frees the assembled matrix.
    pub fn clear_matrix(&mut self) {
        self.system = SystemMatrix::default();
    }

    /// Assembles `I - M`, unless it is up to date.
    pub(super) fn assemble(&mut self, operator: &dyn LinearOperator) -> Result<&SystemMatrix, SetupError> {
        self.system.update(operator.as_csr().ok_or(SetupError::Unsupported)?, &operator.properties());
        Ok(&self.system)
    }
}
