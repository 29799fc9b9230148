//! The maximising operator of a model whose rows are stored.

use std::borrow::Cow;
use std::ops::Range;

use certmdp_linalg::backend::{Communicator, CpuContext};

use super::precision::compute_pair_residuals;
use super::reducer::{ActionElimination, BackupBlock, BlockMaximizer, apply_with_elimination};
use super::{
    Backup, BackupStatistics, BellmanOperator, DiscountedOperator, InPlaceBackup, Layer, Linearization,
    OperatorContext, PairIndex, RangeStatistics, SparseProduct, TieBreaking,
};
use crate::model::{MatrixStatistics, Transitions};
use crate::{Mdp, Work};

/// A pair's upper bound costs about as much to check and store as a row of this length costs to multiply.
const MIN_ROW_LEN_FOR_PAIR_BOUNDS: usize = 6;

/// `Lv(s) = max_a r(s, a) + g P(s, a) v`.
#[derive(Clone)]
pub(crate) struct StoredOperator<'a> {
    pub(crate) transitions: &'a Transitions,
    /// The rewards to maximise, by pair.
    pub(crate) rewards: Cow<'a, [f64]>,
    pub(crate) context: OperatorContext<'a>,
}

impl<'a> StoredOperator<'a> {
    pub(crate) fn new(mdp: &'a Mdp, discount: f64, cpu: CpuContext) -> Self {
        Self::from_parts(&mdp.transitions, mdp.rewards.values[..].into(), discount, cpu)
    }

    pub(crate) fn from_parts(
        transitions: &'a Transitions,
        rewards: Cow<'a, [f64]>,
        discount: f64,
        cpu: CpuContext,
    ) -> Self {
        let context = OperatorContext {
            discount,
            state_count: transitions.n_states(),
            terminals: &transitions.terminals,
            matrix: MatrixStatistics::of(transitions),
            reward_error: 0.0,
            cpu,
            communicator: Communicator::SELF,
        };
        Self { transitions, rewards, context }
    }

    /// `g P`, restricted to the `selected_rows` if there are any.
    #[inline(always)]
    pub(super) fn get_product<'b>(&'b self, selected_rows: Option<&'b [u32]>) -> SparseProduct<'b> {
        let OperatorContext { discount, cpu, .. } = self.context;
        SparseProduct { rows: &self.transitions.rows, row_indices: selected_rows, scale: discount, cpu }
    }

    /// Writes each pair's Q-value.
    pub(crate) fn compute_q_values(&self, values: &[f64], q_values: &mut [f64]) {
        self.compute_expectations(Some(&self.rewards), values, q_values);
    }

    /// Writes each pair's discounted expectation of `values`, plus its entry in `rewards` if they are given.
    pub(super) fn compute_expectations(&self, rewards: Option<&[f64]>, values: &[f64], output: &mut [f64]) {
        let Some(row_of) = &self.transitions.row_of else {
            return self.get_product(None).apply(rewards, values, output);
        };
        let mut products = vec![0.0; self.transitions.rows.row_count()];
        self.get_product(None).apply(None, values, &mut products);
        output.iter_mut().zip(row_of).for_each(|(output, &row)| *output = products[row as usize]);
        output.iter_mut().zip(rewards.unwrap_or_default()).for_each(|(output, reward)| *output += reward);
    }
}

impl BellmanOperator for StoredOperator<'_> {
    type Choice = PairIndex;
    type Workspace = ActionElimination;

    #[inline(always)]
    fn context(&self) -> &OperatorContext<'_> {
        &self.context
    }

    fn create_workspace(&self) -> ActionElimination {
        let matrix = MatrixStatistics::of(self.transitions);
        let has_long_rows = matrix.entry_count >= MIN_ROW_LEN_FOR_PAIR_BOUNDS * matrix.n_pairs;
        let (pair_bound_count, shared_row_count) = match self.transitions.row_of {
            Some(_) => (0, matrix.n_rows),
            None if matrix.n_pairs > matrix.n_states && has_long_rows => (matrix.n_pairs, 0),
            None => (0, 0),
        };
        ActionElimination::new(matrix.n_states, pair_bound_count, shared_row_count)
    }

    #[inline(always)]
    fn get_action(&self, choice: PairIndex) -> i32 {
        self.transitions.actions[choice.get()]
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

    fn advance(&self, values: &mut Layer, backup: &mut Backup<Self>, work: &mut Work) -> RangeStatistics {
        self.advance_adaptively(values, backup, work)
    }

    fn set_incumbents(&self, backup: &mut Backup<Self>, policy: &[PairIndex]) {
        backup.workspace.replace_incumbents(&mut backup.policy, policy);
    }
}

impl BlockMaximizer for StoredOperator<'_> {
    fn count_pairs(&self, states: Range<usize>) -> usize {
        (self.transitions.first_pair[states.end] - self.transitions.first_pair[states.start]) as usize
    }

    fn multiply_shared_rows(&self, values: &[f64], products: &mut [f64]) {
        self.get_product(None).apply(None, values, products);
    }

    fn maximize_block(&self, block: BackupBlock<PairIndex>) -> usize {
        self.run_max_kernel(block)
    }
}

impl DiscountedOperator for StoredOperator<'_> {
    fn linearize<'a>(&'a self, policy: &'a [PairIndex]) -> Linearization<'a> {
        Linearization::from_stored(self, policy)
    }

    fn build_residual_operator(&self, base: &[Layer], _: f64) -> Self {
        let (rewards, reward_error) = compute_pair_residuals(self, base);
        Self { rewards: rewards.into(), context: OperatorContext { reward_error, ..self.context }, ..*self }
    }

    fn as_in_place(&self) -> Option<&dyn InPlaceBackup<PairIndex>> {
        Some(self)
    }
}

#[cfg(feature = "kernels")]
impl Backup<StoredOperator<'_>> {
    /// Makes the next backup read every row.
    pub(crate) fn discard_bounds(&mut self) {
        self.workspace.discard_bounds();
    }
}
