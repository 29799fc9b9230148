//! Gauss-Seidel backups, in which each update reads the results of the earlier ones.

use std::ops::Range;

use itertools::izip;

use super::layout::{Kernel, RowLayout, dispatch_kernel};
use super::top_two::TopTwo;
use super::{InPlaceBackup, Layer, PairIndex, StoredOperator};
use crate::Work;

/// With at most this many pairs for each state, the policy evaluation that follows a sweep of several blocks costs
/// several sweeps, so sweeps are made two at a time.
const MAX_ACTIONS_FOR_DOUBLE_SWEEP: usize = 6;
/// A single block of more states is swept as two interleaved halves. In the cache, an update mostly waits for the
/// previous one, and the halves are independent.
const MIN_INTERLEAVED_LEN: usize = 200;

/// Which of a state's pairs an update examines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ActionSearch {
    Exhaustive,
    /// Hill climbing from the incumbent. Where actions are quantities, such as savings or orders, it usually finds
    /// the best one at a fraction of the cost.
    Local,
}

/// The state of hybrid Gauss-Seidel sweeps: Gauss-Seidel within each block of states, and Jacobi between blocks.
#[derive(Default)]
pub(crate) struct HybridGaussSeidel {
    /// Each block's copy of the values.
    copies: Vec<Vec<f64>>,
    /// Its parity gives the direction of the next sweep.
    sweep_count: usize,
}

impl InPlaceBackup<PairIndex> for StoredOperator<'_> {
    fn get_stored(&self) -> &StoredOperator<'_> {
        self
    }

    fn get_position(&self, state: usize, choice: PairIndex) -> u32 {
        choice.0 - self.transitions.first_pair[state]
    }

    fn sweep_in_order(&self, order: &[u32], values: &mut Layer, policy: &mut [PairIndex], work: &mut Work) {
        let kernel = GaussSeidelKernel {
            operator: self,
            search: ActionSearch::Exhaustive,
            shift: self.context.get_shift(values.offset),
            order: order.iter().map(|&state| state as usize),
            values: &mut values.centred,
            policy,
            first_state: 0,
        };
        work.backups += 1;
        work.rows_read += dispatch_kernel(self.context.cpu, &self.transitions.rows, kernel) as u64;
    }

    fn sweep_blocks(
        &self,
        sweeper: &mut HybridGaussSeidel,
        search: ActionSearch,
        values: &mut Layer,
        policy: &mut [PairIndex],
        work: &mut Work,
    ) {
        let context = &self.context;
        let (shift, values, block) =
            (context.get_shift(values.offset), &mut values.centred, context.get_sweep_block_len());
        let (communicator, matrix) = (context.communicator, context.matrix);
        let is_single_block = block == matrix.n_states;
        let is_double = !is_single_block && matrix.n_pairs <= MAX_ACTIONS_FOR_DOUBLE_SWEEP * matrix.n_states;
        let sweeps = sweeper.sweep_count..sweeper.sweep_count + 1 + usize::from(is_double);
        sweeper.sweep_count += 1;
        let is_interleaved = is_single_block && block > MIN_INTERLEAVED_LEN;
        let sweep_block = |first_state: usize, values: &mut [f64], policy: &mut [PairIndex]| -> usize {
            let run_sweep = |sweep: usize| {
                let (len, is_backward) = (policy.len(), sweep.is_multiple_of(2));
                let order = (0..len).map(move |step| {
                    let step = if is_interleaved { step / 2 + step % 2 * len.div_ceil(2) } else { step };
                    first_state + if is_backward { len - 1 - step } else { step }
                });
                let kernel =
                    GaussSeidelKernel { operator: self, search, shift, order, values, policy, first_state };
                dispatch_kernel(context.cpu, &self.transitions.rows, kernel)
            };
            sweeps.clone().map(run_sweep).sum()
        };
        work.backups += sweeps.len() as u64;
        if is_single_block {
            work.rows_read += sweep_block(0, values, policy) as u64;
            return;
        }
        sweeper
            .copies
            .resize_with(values.len().div_ceil(block), || communicator.allocate_global(matrix.n_states));
        let rank_start = communicator.first_index();
        communicator.copy_halo_into(values, &mut sweeper.copies);
        let sweep_copy = |(index, (copy, policy)): (usize, (&mut Vec<f64>, &mut [PairIndex]))| {
            copy[rank_start..][..values.len()].copy_from_slice(values);
            sweep_block(index * block, copy, policy)
        };
        let jobs = sweeper.copies.iter_mut().zip(policy.chunks_mut(block)).enumerate();
        work.rows_read += context.cpu.parallelism.fold(jobs, sweep_copy, 0, |a, b| a + b) as u64;
        let jobs = izip!(0..sweeper.copies.len(), values.chunks_mut(block), &sweeper.copies);
        context.cpu.parallelism.for_each(jobs, |(index, values, copy)| {
            values.copy_from_slice(&copy[rank_start + index * block..][..values.len()])
        });
    }
}

struct GaussSeidelKernel<'a, Order> {
    operator: &'a StoredOperator<'a>,
    search: ActionSearch,
    shift: f64,
    /// Local indices of states.
    order: Order,
    /// By index in the whole model.
    values: &'a mut [f64],
    /// From `first_state` on.
    policy: &'a mut [PairIndex],
    first_state: usize,
}

impl<Order: Iterator<Item = usize>> Kernel for GaussSeidelKernel<'_, Order> {
    /// The number of rows read.
    type Output = usize;

    #[inline(always)]
    fn run(self, rows: impl RowLayout) -> usize {
        let Self { operator, search, shift, order, values, policy, first_state } = self;
        let (transitions, rewards, discount) =
            (operator.transitions, &*operator.rewards, operator.context.discount);
        let (rank_start, mut rows_read) = (operator.context.communicator.first_index(), 0);
        if search == ActionSearch::Exhaustive && transitions.row_of.is_none() {
            for state in order {
                let pairs = transitions.pairs(state);
                rows_read += pairs.len();
                let top = rows.find_top_two(
                    pairs,
                    transitions.has_common_sparsity(state),
                    rewards,
                    discount,
                    values,
                );
                (values[rank_start + state], policy[state - first_state]) =
                    (top.first - shift, PairIndex::new(top.argmax));
            }
            return rows_read;
        }
        for state in order {
            let (pairs, choice) = (transitions.pairs(state), &mut policy[state - first_state]);
            // A closure can carry an attribute only as an argument.
            let mut compute_q_value = std::convert::identity(
                #[inline(always)]
                |pair: usize| {
                    rows_read += 1;
                    rewards[pair] + discount * rows.dot(transitions.row(pair), values)
                },
            );
            let (value, pair) = match search {
                ActionSearch::Local => search_locally(pairs, choice.get(), compute_q_value),
                ActionSearch::Exhaustive => {
                    let top = TopTwo::of(
                        pairs.clone(),
                        #[inline(always)]
                        |position| compute_q_value(pairs.start + position),
                    );
                    (top.first, top.argmax)
                }
            };
            (values[rank_start + state], *choice) = (value - shift, PairIndex::new(pair));
        }
        rows_read
    }
}

/// A local maximum and its pair. The stride doubles while the Q-value rises, so a distant maximum takes few steps.
#[inline(always)]
fn search_locally(
    pairs: Range<usize>,
    incumbent: usize,
    mut compute_q_value: impl FnMut(usize) -> f64,
) -> (f64, usize) {
    let (mut best_value, mut best_pair) = (compute_q_value(incumbent), incumbent);
    for direction in [1, -1] {
        let mut stride: isize = direction;
        loop {
            let pair = best_pair.wrapping_add_signed(stride);
            let q_value = if pairs.contains(&pair) { compute_q_value(pair) } else { f64::NEG_INFINITY };
            if q_value > best_value {
                (best_value, best_pair, stride) = (q_value, pair, 2 * stride);
            } else if stride == direction {
                break;
            } else {
                stride = direction;
            }
        }
        if best_pair == incumbent + 1 {
            break;
        }
    }
    (best_value, best_pair)
}
