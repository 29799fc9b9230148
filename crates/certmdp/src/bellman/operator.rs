//! The traits against which every algorithm is written.

use bytemuck::Pod;

use super::{
    ActionSearch, Backup, BackupStatistics, DoubleWord, HybridGaussSeidel, Layer, Linearization,
    OperatorContext, RangeStatistics, StoredOperator, TieBreaking,
};
use crate::Work;

/// A monotone operator `L` with `L(v + c) = Lv + gc` for every constant `c`. The certificate needs nothing else.
pub(crate) trait BellmanOperator: Sized {
    /// How a policy identifies a state's action.
    type Choice: Pod + Eq + Send + Sync;
    /// What one backup keeps for the next.
    type Workspace;

    fn context(&self) -> &OperatorContext<'_>;

    fn create_workspace(&self) -> Self::Workspace;

    /// The action number of a choice, or [`NO_ACTION`](crate::NO_ACTION) in a terminal state.
    fn get_action(&self, choice: Self::Choice) -> i32;

    /// Writes `L values` and its policy to `backup`. It may first re-centre `values`.
    ///
    /// The statistics must bound this operator's own rounding error: all proven bounds rest on them.
    fn apply(
        &self,
        values: &mut Layer,
        backup: &mut Backup<Self>,
        ties: TieBreaking,
        work: &mut Work,
    ) -> BackupStatistics;

    /// Replaces `values` by `L values`. Of `backup`, only the policy is meaningful afterwards.
    fn advance(&self, values: &mut Layer, backup: &mut Backup<Self>, work: &mut Work) -> RangeStatistics {
        let statistics = self.apply(values, backup, TieBreaking::FirstBest, work);
        std::mem::swap(&mut values.centred, &mut backup.values);
        statistics.ranges
    }

    /// Sets the policy that the next backup keeps under [`TieBreaking::KeepIncumbent`].
    fn set_incumbents(&self, backup: &mut Backup<Self>, policy: &[Self::Choice]) {
        backup.policy.copy_from_slice(policy);
    }

    fn get_actions(&self, policy: &[Self::Choice]) -> Vec<i32> {
        let mut actions = certmdp_linalg::backend::zeros(policy.len());
        actions.iter_mut().zip(policy).for_each(|(action, &choice)| *action = self.get_action(choice));
        actions
    }
}

/// What the infinite-horizon algorithms need in addition.
pub(crate) trait DiscountedOperator: BellmanOperator + Clone {
    /// Whether the optimal policy is randomized and varies continuously with the values. The algorithms then use
    /// [`build_tangent`](Self::build_tangent), which costs about ten backups, in place of `linearize`.
    const IS_SMOOTH: bool = false;

    /// The affine operator of a deterministic policy.
    fn linearize<'a>(&'a self, policy: &'a [Self::Choice]) -> Linearization<'a>;

    /// For a smooth operator, its tangent at the point of `backup`. None if there is no memory for it.
    fn build_tangent(&self, _backup: &Backup<Self>) -> Option<Linearization<'_>> {
        None
    }

    /// The operator whose fixed point is this one's less the sum of `base`. Its rounding error should be proportional
    /// to that difference, or at least stay below `max_rounding_error`.
    fn build_residual_operator(&self, base: &[Layer], max_rounding_error: f64) -> Self;

    fn as_in_place(&self) -> Option<&dyn InPlaceBackup<Self::Choice>> {
        None
    }
}

/// Gauss-Seidel backups. They improve values and a policy, and prove nothing.
pub(crate) trait InPlaceBackup<Choice> {
    /// The stored rows, from which orderings are computed.
    fn get_stored(&self) -> &StoredOperator<'_>;

    /// The position of `choice` among the pairs of `state`.
    fn get_position(&self, state: usize, choice: Choice) -> u32;

    /// Backs up the states of `order` one after another, on one thread.
    fn sweep_in_order(&self, order: &[u32], values: &mut Layer, policy: &mut [Choice], work: &mut Work);

    /// Sweeps blocks of states in parallel.
    fn sweep_blocks(
        &self,
        sweeper: &mut HybridGaussSeidel,
        search: ActionSearch,
        values: &mut Layer,
        policy: &mut [Choice],
        work: &mut Work,
    );
}

/// A backup in double-word arithmetic, with an error bound for each state.
pub(crate) trait ExtendedPrecisionBackup: BellmanOperator {
    /// Returns `L values`, and writes its policy to `backup`.
    fn apply_extended(
        &self,
        values: &[DoubleWord],
        backup: &mut Backup<Self>,
        work: &mut Work,
    ) -> Vec<DoubleWord>;
}
