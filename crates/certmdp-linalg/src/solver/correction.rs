//! The unknown and the residual of one solve.

use super::Workspace;
use crate::backend::compute_block_len;
use crate::tuning::MAX_CORRECTION;
use crate::{MinMax, OperatorProperties};

/// The approximate solution `x = step + constant` of `(I - M) x = b`.
pub struct Correction {
    /// The non-constant part of `x`. It is zero before the solve.
    pub step: Vec<f64>,
    /// The constant part of `x`.
    pub constant: f64,
    /// `b` before the solve. The solver overwrites it.
    pub residual: Vec<f64>,
    /// The range of `b` before the solve. Afterwards its span estimates that of `b - (I - M) x`.
    pub residual_range: MinMax,
}

impl Correction {
    /// Takes two vectors from `workspace`. The caller initialises them, and `residual_range`.
    pub fn allocate(row_count: usize, workspace: &mut Workspace) -> Self {
        let (step, residual) = (workspace.take_vector(row_count), workspace.take_vector(row_count));
        Self { step, constant: 0.0, residual, residual_range: MinMax::EMPTY }
    }

    /// Returns both vectors to `workspace`.
    pub fn recycle(self, workspace: &mut Workspace) {
        workspace.recycle_vectors([self.step, self.residual]);
    }

    /// If the residual has one sign, solves exactly for its constant part nearest to 0.
    pub(super) fn deflate_constant(&mut self, discount: f64) {
        let shift = self.residual_range.nearest_zero();
        if shift != 0.0 {
            self.constant += shift / (1.0 - discount);
            self.residual.iter_mut().for_each(|residual| *residual -= shift);
            self.residual_range = self.residual_range.shifted(-shift);
        }
    }

    /// Applies a direct solver, which overwrites a right-hand side with the solution.
    pub(super) fn solve_directly(&mut self, solve_in_place: impl FnOnce(&mut [f64])) {
        solve_in_place(&mut self.residual);
        std::mem::swap(&mut self.step, &mut self.residual);
        self.residual_range = MinMax { low: 0.0, high: 0.0 };
    }

    /// Adds `constant` to `offset` and `step` to `values`, unless the solver broke down or overflowed. Collective.
    pub fn add_to(&self, offset: &mut f64, values: &mut [f64], properties: &OperatorProperties) {
        let parallelism = properties.cpu.parallelism;
        let block_len = compute_block_len(self.step.len(), self.step.len() / 2);
        let range = parallelism.fold(self.step.chunks(block_len), MinMax::of, MinMax::EMPTY, MinMax::union);
        if properties.communicator.union(range).magnitude() + self.constant.abs() < MAX_CORRECTION {
            *offset += self.constant;
            parallelism
                .for_each(values.chunks_mut(block_len).zip(self.step.chunks(block_len)), |(values, step)| {
                    values.iter_mut().zip(step).for_each(|(value, step)| *value += step)
                });
        }
    }
}
