//! The result of one application of an operator to all states, and the statistics that a certificate needs.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{compute_block_len, zeros};

use super::precision::RoundingModel;
use super::{BellmanOperator, Layer, OperatorContext};
use crate::Work;

/// Which action a backup chooses among the best.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TieBreaking {
    FirstBest,
    /// The incumbent stays unless another action beats it by more than the rounding error.
    KeepIncumbent,
}

/// The ranges of a backup's input and output, which determine its rounding error. Both exclude the offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RangeStatistics {
    pub(crate) offset: f64,
    pub(crate) input: MinMax,
    pub(crate) output: MinMax,
    pub(crate) rounding: RoundingModel,
}

impl RangeStatistics {
    /// Bounds the rounding error of each backed-up value and of its change, under this `shift`.
    pub(crate) fn bound_rounding_error(&self, shift: f64) -> f64 {
        self.rounding.bound_error(self.input.magnitude(), self.output.magnitude(), shift)
    }
}

/// The summary of a backup, over all ranks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BackupStatistics {
    pub(crate) ranges: RangeStatistics,
    /// The range of the Bellman residual `Lv - v`.
    pub(crate) residual: MinMax,
    /// The most by which an incumbent that was kept may fall short of the best action.
    pub(crate) tie_allowance: f64,
}

/// The arrays of the latest backup.
pub(crate) struct Backup<O: BellmanOperator> {
    /// The values that were backed up.
    pub(crate) point: Layer,
    /// `L point`, less the point's offset.
    pub(crate) values: Vec<f64>,
    pub(super) policy: Vec<O::Choice>,
    pub(super) workspace: O::Workspace,
}

impl<O: BellmanOperator> Backup<O> {
    pub(crate) fn new(operator: &O) -> Self {
        let state_count = operator.context().state_count;
        Self {
            point: Layer::zeros(state_count),
            values: zeros(state_count),
            policy: zeros(state_count),
            workspace: operator.create_workspace(),
        }
    }

    /// The choice that gave each state's value.
    pub(crate) fn policy(&self) -> &[O::Choice] {
        &self.policy
    }

    /// Re-centres `values` and copies them to `point`. Returns their range, and an upper bound on the increase of any
    /// centred value since the previous point.
    pub(super) fn set_point(&mut self, context: &OperatorContext, values: &mut Layer) -> (MinMax, f64) {
        let range = values.centre(context);
        self.point.offset = values.offset;
        let block = compute_block_len(values.centred.len(), values.centred.len() / 2);
        let copy_block = |(old, new): (&mut [f64], &[f64])| {
            let change = MinMax::of_change(new, old);
            old.copy_from_slice(new);
            change
        };
        let jobs = self.point.centred.chunks_mut(block).zip(values.centred.chunks(block));
        let change = context.cpu.parallelism.fold(jobs, copy_block, MinMax::EMPTY, MinMax::union);
        (range, context.communicator.union(change).high.next_up())
    }
}

/// The statistics of one block of states.
#[derive(Clone, Copy)]
pub(super) struct BlockStatistics {
    output: MinMax,
    residual: MinMax,
    rows_read: usize,
}

impl BlockStatistics {
    pub(super) const EMPTY: Self = Self { output: MinMax::EMPTY, residual: MinMax::EMPTY, rows_read: 0 };

    /// Subtracts `shift` from `output`, which holds the reduced Q-values of a block, and summarises the result.
    /// `input` begins with the same states' centred values.
    #[inline(always)]
    pub(super) fn finish_block(output: &mut [f64], input: &[f64], shift: f64, rows_read: usize) -> Self {
        output.iter_mut().for_each(|value| *value -= shift);
        Self {
            output: MinMax::of(output),
            residual: MinMax::of_change(output, &input[..output.len()]),
            rows_read,
        }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            output: self.output.union(other.output),
            residual: self.residual.union(other.residual),
            rows_read: self.rows_read + other.rows_read,
        }
    }

    /// Combines the merged statistics of all ranks, and counts the rows read.
    pub(super) fn finish_backup(
        self,
        context: &OperatorContext,
        offset: f64,
        input: MinMax,
        rounding: RoundingModel,
        work: &mut Work,
    ) -> BackupStatistics {
        work.rows_read += self.rows_read as u64;
        let (output, residual) =
            (context.communicator.union(self.output), context.communicator.union(self.residual));
        BackupStatistics {
            ranges: RangeStatistics { offset, input, output, rounding },
            residual,
            tie_allowance: 0.0,
        }
    }
}
