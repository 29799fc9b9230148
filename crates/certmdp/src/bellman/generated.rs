//! The maximising operator of a model that generates its rows whenever they are needed.

use std::sync::Arc;

use certmdp_linalg::backend::{compute_block_len, vectorized};
use itertools::izip;

use super::generated_rows::compute_expectation;
use super::index::ActionIndex;
use super::precision::{bound_residual_error, compute_pair_residual, gather_layers, get_excess_error};
use super::reducer::{ActionElimination, BackupBlock, BlockMaximizer, apply_with_elimination};
use super::top_two::TopTwo;
use super::{
    Backup, BackupStatistics, BellmanOperator, DiscountedOperator, Linearization, OperatorContext,
    TieBreaking,
};
use crate::model::{RowGenerator, Step};
use crate::{Layer, Work};

/// `Lv(s) = max_a r(s, a) + g P(s, a) v`, in memory proportional to the number of states.
#[derive(Clone)]
pub(crate) struct GeneratedOperator<'a> {
    pub(super) model: &'a dyn RowGenerator,
    pub(super) context: OperatorContext<'a>,
    /// For a residual operator, the values at which a pair's residual replaces its reward, by global index.
    base: Arc<[Layer]>,
}

impl<'a> GeneratedOperator<'a> {
    pub(crate) fn new(model: &'a dyn RowGenerator, context: OperatorContext<'a>) -> Self {
        Self { model, context, base: [].into() }
    }

    /// A pair's reward, and its error as [`compute_pair_residual`] gives it. `state` is a global index.
    #[inline(always)]
    pub(super) fn compute_reward(&self, state: usize, step: &Step<usize>, sign: f64) -> (f64, f64) {
        let reward = sign * step.expected_amount();
        if self.base.is_empty() {
            return (reward, 0.0);
        }
        vectorized(
            self.context.cpu.arch,
            #[inline(always)]
            || compute_pair_residual(self.context.discount, &self.base, state, reward, step.entries()),
        )
    }

    /// The largest excess error of the residuals, which every backup computes again.
    fn find_max_excess_error(&self) -> f64 {
        let OperatorContext { state_count, matrix, communicator, cpu, .. } = self.context;
        let (rank_start, block) =
            (communicator.first_index(), compute_block_len(matrix.n_states, matrix.entry_count));
        let scan_block = |first: usize| {
            let (mut step, mut max_excess, sign) = (Step::new(), 0.0_f64, self.model.sense().signed(1.0));
            for state in rank_start + first..rank_start + state_count.min(first + block) {
                self.model.pairs(state, &mut step, &mut |_, step| {
                    max_excess = max_excess.max(get_excess_error(self.compute_reward(state, step, sign)));
                });
            }
            max_excess
        };
        cpu.parallelism.fold((0..state_count).step_by(block), scan_block, 0.0, f64::max)
    }
}

impl BellmanOperator for GeneratedOperator<'_> {
    type Choice = ActionIndex;
    type Workspace = ActionElimination;

    fn context(&self) -> &OperatorContext<'_> {
        &self.context
    }

    fn create_workspace(&self) -> ActionElimination {
        ActionElimination::new(self.context.state_count, 0, 0)
    }

    fn get_action(&self, choice: ActionIndex) -> i32 {
        choice.0.cast_signed()
    }

    fn apply(
        &self,
        values: &mut Layer,
        backup: &mut Backup<Self>,
        ties: TieBreaking,
        work: &mut Work,
    ) -> BackupStatistics {
        apply_with_elimination(self, values, backup, ties, work)
    }

    fn set_incumbents(&self, backup: &mut Backup<Self>, policy: &[ActionIndex]) {
        backup.workspace.replace_incumbents(&mut backup.policy, policy);
    }
}

impl BlockMaximizer for GeneratedOperator<'_> {
    /// Generates only the incumbent's row where that beats the runner-up bound.
    fn maximize_block(&self, block: BackupBlock<ActionIndex>) -> usize {
        let BackupBlock { first_state, input, rule, output, policy, runner_up_bounds, .. } = block;
        let (mut step, mut row_count, sign) = (Step::new(), 0, self.model.sense().signed(1.0));
        let first_state = self.context.communicator.first_index() + first_state;
        for (state, value, choice, bound) in izip!(first_state.., output, policy, runner_up_bounds) {
            let mut compute_q_value = |step: &Step<usize>| {
                row_count += 1;
                match self.compute_reward(state, step, sign).0 {
                    // The row of an unavailable pair may hold anything.
                    f64::NEG_INFINITY => f64::NEG_INFINITY,
                    reward => reward + self.context.discount * compute_expectation(step, input),
                }
            };
            if rule.margin.is_finite() {
                self.model.pair(state, choice.0, &mut step);
                *value = compute_q_value(&step);
                if *bound + rule.margin < *value {
                    continue;
                }
            }
            let mut top = TopTwo::EMPTY;
            self.model.pairs(state, &mut step, &mut |action, step| {
                top.update(action as usize, compute_q_value(step))
            });
            let (best_value, best_action, runner_up) = rule.select(top, choice.0 as usize, *value);
            (*value, *choice, *bound) = (best_value, ActionIndex(best_action as u32), runner_up);
        }
        row_count
    }
}

impl DiscountedOperator for GeneratedOperator<'_> {
    fn linearize<'a>(&'a self, policy: &'a [ActionIndex]) -> Linearization<'a> {
        Linearization::from_generated(self, policy)
    }

    fn build_residual_operator(&self, base: &[Layer], _: f64) -> Self {
        let mut operator = Self { base: gather_layers(&self.context, base).into(), ..*self };
        operator.context.reward_error =
            bound_residual_error(&self.context, base, operator.find_max_excess_error());
        operator
    }
}
