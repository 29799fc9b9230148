//! A backup that reads every row and stores no bounds. In backward induction it is the faster one while the values
//! change so unevenly that no action can be eliminated.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::compute_block_len;
use itertools::izip;

use crate::Layer;
use crate::Work;
use crate::bellman::layout::{Kernel, RowLayout, dispatch_kernel};
use crate::bellman::{Backup, BellmanOperator, PairIndex, RangeStatistics, StoredOperator, TieBreaking};

/// Elimination gets this many stages to skip a quarter of the rows.
const TRIAL_STAGE_COUNT: usize = 5;
/// After a failed trial, the next begins this many stages after it did.
const TRIAL_PERIOD: usize = 64;

impl StoredOperator<'_> {
    /// Implements [`BellmanOperator::advance`], by whichever backup has recently been the cheaper.
    pub(in crate::bellman) fn advance_adaptively(
        &self,
        values: &mut Layer,
        backup: &mut Backup<Self>,
        work: &mut Work,
    ) -> RangeStatistics {
        let (stage_count, rows_read) = (backup.workspace.unproductive_count, work.rows_read);
        backup.workspace.unproductive_count += usize::from(self.transitions.row_of.is_none());
        let ranges = if stage_count % TRIAL_PERIOD >= TRIAL_STAGE_COUNT {
            backup.workspace.discard_bounds();
            self.apply_full(values, backup, work)
        } else {
            let ranges = self.apply(values, backup, TieBreaking::FirstBest, work).ranges;
            if (1..self.rewards.len() * 3 / 4).contains(&((work.rows_read - rows_read) as usize)) {
                backup.workspace.unproductive_count = 0;
            }
            ranges
        };
        std::mem::swap(&mut values.centred, &mut backup.values);
        ranges
    }

    /// Every pair must have a row of its own, and all rows must be on this rank.
    fn apply_full(&self, values: &Layer, backup: &mut Backup<Self>, work: &mut Work) -> RangeStatistics {
        let (rows, cpu) = (&self.transitions.rows, self.context.cpu);
        let (input, shift) = (&values.centred[..], self.context.get_shift(values.offset));
        let block = compute_block_len(input.len(), (self.rewards.len() + rows.entry_count()) / 2);
        let run_block = |(first_state, output, policy): (usize, &mut [f64], &mut [PairIndex])| {
            let input_range = MinMax::of(&input[first_state..][..output.len()]);
            let kernel = FullBackupKernel { operator: self, input, shift, first_state, output, policy };
            (input_range, dispatch_kernel(cpu, rows, kernel))
        };
        work.backups += 1;
        work.rows_read += rows.row_count() as u64;
        let jobs = izip!(
            (0..input.len()).step_by(block),
            backup.values.chunks_mut(block),
            backup.policy.chunks_mut(block)
        );
        let merge = |a: (MinMax, MinMax), b: (MinMax, MinMax)| (a.0.union(b.0), a.1.union(b.1));
        let (input, output) = cpu.parallelism.fold(jobs, run_block, (MinMax::EMPTY, MinMax::EMPTY), merge);
        RangeStatistics { offset: values.offset, input, output, rounding: self.context.get_rounding_model() }
    }
}

struct FullBackupKernel<'a> {
    operator: &'a StoredOperator<'a>,
    input: &'a [f64],
    shift: f64,
    first_state: usize,
    output: &'a mut [f64],
    policy: &'a mut [PairIndex],
}

impl Kernel for FullBackupKernel<'_> {
    /// The range of the output.
    type Output = MinMax;

    #[inline(always)]
    fn run(self, rows: impl RowLayout) -> MinMax {
        let Self { operator, input, shift, first_state, output, policy } = self;
        let (transitions, rewards, discount) =
            (operator.transitions, &*operator.rewards, operator.context.discount);
        let pair_ranges = transitions.first_pair[first_state..].array_windows();
        for (state, value, choice, &[first, end]) in izip!(first_state.., &mut *output, policy, pair_ranges) {
            let pairs = first as usize..end as usize;
            let top =
                rows.find_top_two(pairs, transitions.has_common_sparsity(state), rewards, discount, input);
            (*value, *choice) = (top.first - shift, PairIndex::new(top.argmax));
        }
        MinMax::of(output)
    }
}
