//! A maximising backup with temporary action elimination (Hastings, 1976): it skips pairs that cannot be best.
//!
//! If no value has increased by more than `x` since a Q-value was computed, that Q-value has increased by at most
//! `g x`. The *cumulative increase* sums these amounts over the backups. A Q-value is stored less the cumulative
//! increase at that time, so adding the current one gives an upper bound on it at any later time.

use std::ops::Range;

use certmdp_linalg::backend::{compute_block_len, zeros};
use itertools::izip;

use crate::Layer;
use crate::Work;
use crate::bellman::backup::BlockStatistics;
use crate::bellman::top_two::TopTwo;
use crate::bellman::{Backup, BackupStatistics, BellmanOperator, OperatorContext, TieBreaking};

/// The bounds that one backup keeps for the next.
pub(crate) struct ActionElimination {
    /// For each state, the highest stored bound among the pairs other than its incumbent.
    runner_up_bounds: Vec<f64>,
    /// A stored bound for each pair; empty where rows are too short for that to pay.
    q_upper_bounds: Vec<f64>,
    /// Each shared row's discounted product with the values; empty unless pairs share rows.
    row_products: Vec<f64>,
    /// None while the bounds are unknown.
    cumulative_increase: Option<f64>,
    /// The largest magnitude that a centred value or the cumulative increase has had.
    max_magnitude: f64,
    /// The stages of backward induction since elimination last skipped a useful share of the rows.
    pub(super) unproductive_count: usize,
}

impl ActionElimination {
    pub(in crate::bellman) fn new(
        state_count: usize,
        pair_bound_count: usize,
        shared_row_count: usize,
    ) -> Self {
        Self {
            runner_up_bounds: zeros(state_count),
            q_upper_bounds: zeros(pair_bound_count),
            row_products: zeros(shared_row_count),
            cumulative_increase: None,
            max_magnitude: 0.0,
            unproductive_count: 0,
        }
    }

    /// Makes the next backup read every row.
    pub(in crate::bellman) fn discard_bounds(&mut self) {
        self.cumulative_increase = None;
    }

    /// Copies `policy` to `incumbents`, and discards the bounds of the states in which they differ.
    pub(in crate::bellman) fn replace_incumbents<Choice: Copy + Eq>(
        &mut self,
        incumbents: &mut [Choice],
        policy: &[Choice],
    ) {
        for (incumbent, bound, &choice) in izip!(incumbents, &mut self.runner_up_bounds, policy) {
            if *incumbent != choice {
                (*incumbent, *bound) = (choice, f64::INFINITY);
            }
        }
    }

    /// Accounts for new values of this `magnitude`, none of which has risen by more than `max_increase`.
    fn update(&mut self, context: &OperatorContext, magnitude: f64, max_increase: f64) -> EliminationRule {
        let previous = self.cumulative_increase;
        let cumulative_increase = previous
            .map_or(0.0, |previous| (previous + (context.discount * max_increase).next_up()).next_up());
        self.cumulative_increase = Some(cumulative_increase);
        self.max_magnitude = self.max_magnitude.max(magnitude).max(cumulative_increase.abs());
        let rounding = 2.0 * context.estimate_rounding_error(self.max_magnitude, 0.0);
        let margin = previous.map_or(f64::INFINITY, |_| cumulative_increase + rounding);
        EliminationRule { cumulative_increase, margin, tie_allowance: None }
    }
}

#[derive(Clone, Copy)]
pub(in crate::bellman) struct EliminationRule {
    pub(super) cumulative_increase: f64,
    /// A stored bound plus this bounds the current Q-value, rounding included. Infinite while bounds are unknown.
    pub(in crate::bellman) margin: f64,
    /// If given, the incumbent stays unless it is beaten by more than this. Otherwise the first best pair wins.
    tie_allowance: Option<f64>,
}

impl EliminationRule {
    /// A state's value, choice and runner-up bound, given the top two of all its Q-values.
    #[inline(always)]
    pub(in crate::bellman) fn select(
        self,
        top: TopTwo,
        incumbent: usize,
        incumbent_value: f64,
    ) -> (f64, usize, f64) {
        if self
            .tie_allowance
            .is_some_and(|allowance| top.argmax != incumbent && top.first <= incumbent_value + allowance)
        {
            return (incumbent_value, incumbent, top.first - self.cumulative_increase);
        }
        (top.first, top.argmax, top.second - self.cumulative_increase)
    }
}

/// A block of states, with its slices of a backup's arrays.
pub(in crate::bellman) struct BackupBlock<'a, Choice> {
    pub(in crate::bellman) first_state: usize,
    /// The centred values of the whole model or, where pairs share rows, the rows' products with them.
    pub(in crate::bellman) input: &'a [f64],
    /// Whether all centred values are 0. The products of shared rows are then not computed.
    pub(super) is_input_zero: bool,
    pub(in crate::bellman) rule: EliminationRule,
    /// Receives each state's best Q-value.
    pub(in crate::bellman) output: &'a mut [f64],
    /// The incumbents on entry, and the best choices on return.
    pub(in crate::bellman) policy: &'a mut [Choice],
    pub(in crate::bellman) runner_up_bounds: &'a mut [f64],
    pub(super) q_upper_bounds: &'a mut [f64],
}

/// The part of a maximising backup that depends on how rows are obtained.
pub(in crate::bellman) trait BlockMaximizer:
    BellmanOperator<Workspace = ActionElimination> + Sync
{
    /// Returns the number of rows read.
    fn maximize_block(&self, block: BackupBlock<Self::Choice>) -> usize;

    /// The number of pairs of these states. Needed only if the workspace has a bound for each pair.
    fn count_pairs(&self, _states: Range<usize>) -> usize {
        0
    }

    /// Needed only if the workspace has a product for each shared row.
    fn multiply_shared_rows(&self, _values: &[f64], _products: &mut [f64]) {}
}

/// Implements [`BellmanOperator::apply`].
pub(in crate::bellman) fn apply_with_elimination<O: BlockMaximizer>(
    operator: &O,
    values: &mut Layer,
    backup: &mut Backup<O>,
    ties: TieBreaking,
    work: &mut Work,
) -> BackupStatistics {
    let (context, keeps_incumbents) = (operator.context(), ties == TieBreaking::KeepIncumbent);
    let (range, max_increase) = backup.set_point(context, values);
    let tie_allowance =
        keeps_incumbents.then(|| context.estimate_rounding_error(range.magnitude(), values.offset));
    let rule = EliminationRule {
        tie_allowance,
        ..backup.workspace.update(context, range.magnitude(), max_increase)
    };
    let ActionElimination { runner_up_bounds, q_upper_bounds, row_products, .. } = &mut backup.workspace;

    let (is_input_zero, shares_rows) = (range.magnitude() == 0.0, !row_products.is_empty());
    let global_values = context.communicator.exchange_halo(&values.centred);
    if shares_rows && !is_input_zero {
        operator.multiply_shared_rows(&global_values, row_products);
        work.rows_read += row_products.len() as u64;
    }
    let input: &[f64] = if shares_rows { row_products } else { &global_values };
    let cost = 2 * context.matrix.n_pairs + if shares_rows { 0 } else { context.matrix.entry_count };
    let block = compute_block_len(context.matrix.n_states, cost).min(context.state_count);
    let (has_pair_bounds, mut remaining_bounds) = (!q_upper_bounds.is_empty(), &mut q_upper_bounds[..]);
    let slices = izip!(
        (0..context.state_count).step_by(block),
        backup.values.chunks_mut(block),
        backup.policy.chunks_mut(block),
        runner_up_bounds.chunks_mut(block)
    );
    let jobs = slices.map(|(first_state, output, policy, runner_up_bounds)| {
        let states = first_state..first_state + output.len();
        let bound_count = if has_pair_bounds { operator.count_pairs(states) } else { 0 };
        let q_upper_bounds = remaining_bounds.split_off_mut(..bound_count).unwrap_or_default();
        BackupBlock {
            first_state,
            input,
            is_input_zero,
            rule,
            output,
            policy,
            runner_up_bounds,
            q_upper_bounds,
        }
    });
    let shift = context.get_shift(values.offset);
    let run_block = |block: BackupBlock<O::Choice>| {
        let (first_state, output) = (block.first_state, block.output);
        let rows_read = operator.maximize_block(BackupBlock { output: &mut *output, ..block });
        BlockStatistics::finish_block(output, &values.centred[first_state..], shift, rows_read)
    };
    let merged =
        context.cpu.parallelism.fold(jobs, run_block, BlockStatistics::EMPTY, BlockStatistics::merge);
    work.backups += 1;
    let statistics = merged.finish_backup(context, values.offset, range, context.get_rounding_model(), work);
    BackupStatistics { tie_allowance: tie_allowance.unwrap_or(0.0), ..statistics }
}
