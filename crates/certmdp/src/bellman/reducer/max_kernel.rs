//! The kernels that maximise over stored pairs, with [action elimination](super::elimination).

use std::ops::Range;

use certmdp_linalg::backend::vectorized;
use itertools::izip;

use super::elimination::BackupBlock;
use crate::bellman::layout::{Kernel, RowLayout, dispatch_kernel};
use crate::bellman::top_two::TopTwo;
use crate::bellman::{PairIndex, StoredOperator};

impl StoredOperator<'_> {
    /// Selects the kernel that suits the rows, and returns the number of rows read.
    pub(in crate::bellman) fn run_max_kernel(&self, block: BackupBlock<PairIndex>) -> usize {
        let (cpu, kernel) = (self.context.cpu, MaxKernel { operator: self, block });
        match &self.transitions.row_of {
            _ if kernel.block.is_input_zero => vectorized(
                cpu.arch,
                #[inline(always)]
                || kernel.maximize_rewards(),
            ),
            Some(row_of) => vectorized(
                cpu.arch,
                #[inline(always)]
                || kernel.maximize_shared_rows(row_of),
            ),
            None if kernel.block.q_upper_bounds.is_empty() => {
                return dispatch_kernel(cpu, &self.transitions.rows, kernel);
            }
            None => {
                return vectorized(
                    cpu.arch,
                    #[inline(always)]
                    || kernel.maximize_long_rows(),
                );
            }
        }
        0
    }
}

struct MaxKernel<'a> {
    operator: &'a StoredOperator<'a>,
    block: BackupBlock<'a, PairIndex>,
}

impl MaxKernel<'_> {
    /// Skips each state whose incumbent beats its runner-up bound. Returns the number of Q-values computed.
    #[inline(always)]
    fn maximize_by_state(
        self,
        compute_q_value: impl Fn(usize) -> f64,
        find_top_two: impl Fn(usize, Range<usize>) -> TopTwo,
    ) -> usize {
        let BackupBlock { first_state, rule, output, policy, runner_up_bounds, .. } = self.block;
        let (transitions, mut count) = (self.operator.transitions, output.len());
        for (state, value, choice, bound) in izip!(first_state.., output, policy, runner_up_bounds) {
            let pairs = transitions.pairs(state);
            let incumbent = choice.get().max(pairs.start);
            *value = compute_q_value(incumbent);
            if *bound + rule.margin < *value {
                continue;
            }
            count += pairs.len();
            let (best_value, best_pair, runner_up) =
                rule.select(find_top_two(state, pairs), incumbent, *value);
            (*value, *choice, *bound) = (best_value, PairIndex::new(best_pair), runner_up);
        }
        count
    }

    /// For values that are all 0, where the Q-values are the rewards.
    #[inline(always)]
    fn maximize_rewards(self) {
        let (rewards, increase) = (&*self.operator.rewards, self.block.rule.cumulative_increase);
        let block_rewards = &rewards[self.operator.transitions.first_pair[self.block.first_state] as usize..];
        let bounds = self.block.q_upper_bounds.iter_mut();
        bounds.zip(block_rewards).for_each(|(bound, reward)| *bound = reward - increase);
        self.maximize_by_state(
            |pair| rewards[pair],
            #[inline(always)]
            |_, pairs| {
                let rewards = &rewards[pairs.clone()];
                TopTwo::of(pairs, |position| rewards[position])
            },
        );
    }

    /// For pairs that share rows, whose products with the values are the input.
    #[inline(always)]
    fn maximize_shared_rows(self, row_of: &[u32]) {
        let (rewards, products) = (&*self.operator.rewards, self.block.input);
        self.maximize_by_state(
            |pair| rewards[pair] + products[row_of[pair] as usize],
            #[inline(always)]
            |_, pairs| {
                let (rewards, rows) = (&rewards[pairs.clone()], &row_of[pairs.clone()]);
                TopTwo::of(pairs, |position| rewards[position] + products[rows[position] as usize])
            },
        );
    }

    /// Lists the pairs that their bounds do not eliminate, and multiplies them in one batch so that their rows can be
    /// prefetched. Returns the number of rows read.
    #[inline(always)]
    fn maximize_long_rows(self) -> usize {
        let BackupBlock {
            first_state, input, rule, output, policy, runner_up_bounds, q_upper_bounds, ..
        } = self.block;
        let (operator, policy): (_, &mut [u32]) = (self.operator, bytemuck::cast_slice_mut(policy));
        let (transitions, rewards) = (operator.transitions, &*operator.rewards);
        let first_pair = transitions.first_pair[first_state] as usize;
        let compute_q_values = |pairs: &[u32], q_values: &mut [f64]| {
            operator.get_product(Some(pairs)).multiply(0, input, q_values);
            q_values.iter_mut().zip(pairs).for_each(|(q_value, &pair)| *q_value += rewards[pair as usize]);
        };
        let first_pairs = &transitions.first_pair[first_state..];
        policy.iter_mut().zip(first_pairs).for_each(|(incumbent, &first)| *incumbent = first.max(*incumbent));
        compute_q_values(policy, output);

        let undecided: Vec<usize> = (0..output.len())
            .filter(|&index| {
                runner_up_bounds[index] + rule.margin >= output[index] || rule.margin.is_infinite()
            })
            .collect();
        let (mut candidates, mut count) =
            (vec![0; if undecided.is_empty() { 0 } else { q_upper_bounds.len() }], 0);
        for &index in &undecided {
            for pair in transitions.pairs(first_state + index) {
                candidates[count] = pair as u32;
                let may_be_best = q_upper_bounds[pair - first_pair] + rule.margin >= output[index];
                count += usize::from(may_be_best & (pair != policy[index] as usize));
            }
        }
        let mut q_values = vec![0.0; count];
        compute_q_values(&candidates[..count], &mut q_values);

        let mut computed = candidates.iter().map(|&pair| pair as usize).zip(q_values).peekable();
        for index in undecided {
            let (pairs, incumbent) = (transitions.pairs(first_state + index), policy[index] as usize);
            let (mut best_value, mut best_pair) = (output[index], incumbent);
            q_upper_bounds[incumbent - first_pair] = best_value - rule.cumulative_increase;
            while let Some((pair, q_value)) = computed.next_if(|&(pair, _)| pair < pairs.end) {
                q_upper_bounds[pair - first_pair] = q_value - rule.cumulative_increase;
                if q_value > best_value || (q_value == best_value && pair < best_pair) {
                    (best_value, best_pair) = (q_value, pair);
                }
            }
            let top = TopTwo { first: best_value, second: best_value, argmax: best_pair };
            let (value, pair, _) = rule.select(top, incumbent, output[index]);
            let bounds =
                TopTwo::of(pairs.clone(), |position| q_upper_bounds[pairs.start - first_pair + position]);
            (output[index], policy[index]) = (value, pair as u32);
            runner_up_bounds[index] = if bounds.argmax == pair { bounds.second } else { bounds.first };
        }
        output.len() + count
    }
}

impl Kernel for MaxKernel<'_> {
    /// The number of rows read.
    type Output = usize;

    /// For rows that are short and not shared.
    #[inline(always)]
    fn run(self, rows: impl RowLayout) -> usize {
        let (transitions, rewards) = (self.operator.transitions, &*self.operator.rewards);
        let (discount, values) = (self.operator.context.discount, self.block.input);
        self.maximize_by_state(
            #[inline(always)]
            |pair| rewards[pair] + discount * rows.dot(pair, values),
            #[inline(always)]
            |state, pairs| {
                rows.find_top_two(pairs, transitions.has_common_sparsity(state), rewards, discount, values)
            },
        )
    }
}
