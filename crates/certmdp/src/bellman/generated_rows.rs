//! The kernels of one policy of a model that generates its rows.

use itertools::izip;

use super::{GeneratedOperator, OperatorContext};
use crate::model::Step;

/// Each block boundary delays updates, and each block can occupy a thread.
const MIN_BLOCK_LEN: usize = 1 << 13;
const MAX_BLOCK_COUNT: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct GeneratedRows<'a> {
    pub(super) operator: &'a GeneratedOperator<'a>,
    /// The action of each local state.
    pub(super) actions: &'a [u32],
}

/// The expectation of `values` under a row. Like a stored row, it is divided by its sum.
#[inline(always)]
pub(super) fn compute_expectation(step: &Step<usize>, values: &[f64]) -> f64 {
    let (product, sum) =
        step.entries().fold((0.0, 0.0), |(product, sum), (next, p)| (product + p * values[next], sum + p));
    product / sum
}

impl GeneratedRows<'_> {
    /// `output = g P x` for the local states from `first_state` on. `x` has global indices.
    pub(super) fn multiply(&self, first_state: usize, x: &[f64], output: &mut [f64]) {
        let (OperatorContext { discount, communicator, .. }, mut step) = (self.operator.context, Step::new());
        for (state, &action, output) in
            izip!(communicator.first_index() + first_state.., &self.actions[first_state..], output)
        {
            self.operator.model.pair(state, action, &mut step);
            *output = discount * compute_expectation(&step, x);
        }
    }

    /// Writes the policy's rewards for the local states from `first_state` on.
    pub(super) fn compute_rewards(&self, first_state: usize, rewards: &mut [f64]) {
        let (model, mut step) = (self.operator.model, Step::new());
        let (sign, first_index) =
            (model.sense().signed(1.0), self.operator.context.communicator.first_index());
        for (state, &action, reward) in
            izip!(first_index + first_state.., &self.actions[first_state..], rewards)
        {
            model.pair(state, action, &mut step);
            *reward = self.operator.compute_reward(state, &step, sign).0;
        }
    }

    /// Approximates the solution of `(I - gP) x = rhs` by block Jacobi, with one symmetric Gauss-Seidel sweep per block.
    pub(super) fn relax(&self, rhs: &[f64], x: &mut [f64]) {
        let OperatorContext { discount, state_count, cpu, communicator, .. } = self.operator.context;
        let block_len = state_count.div_ceil((state_count / MIN_BLOCK_LEN).clamp(1, MAX_BLOCK_COUNT));
        let jobs = izip!(
            0..state_count,
            x.chunks_mut(block_len),
            rhs.chunks(block_len),
            self.actions.chunks(block_len)
        );
        cpu.parallelism.for_each(jobs, |(block, x, rhs, actions)| {
            let (first_state, mut step) = (communicator.first_index() + block * block_len, Step::new());
            x.fill(0.0);
            for index in (0..x.len()).chain((0..x.len()).rev()) {
                self.operator.model.pair(first_state + index, actions[index], &mut step);
                let (mut row_sum, mut off_diagonal_sum, mut product) = (0.0, 0.0, 0.0);
                x[index] = 0.0;
                for (next, p) in step.entries() {
                    row_sum += p;
                    off_diagonal_sum += if next == first_state + index { 0.0 } else { p };
                    product += p * x.get(next.wrapping_sub(first_state)).unwrap_or(&0.0);
                }
                let scale = discount / row_sum;
                x[index] = (rhs[index] + scale * product) / (1.0 - discount + scale * off_diagonal_sum);
            }
        });
    }
}
