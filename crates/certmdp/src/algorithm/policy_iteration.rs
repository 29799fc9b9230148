//! Policy iteration (Howard, 1960): evaluate the policy exactly, then make it greedy for its own values.
//!
//! An action stays where it ties with the best to within rounding, so every change is an improvement and no policy
//! recurs. Simple policy iteration changes only the state with the largest advantage. The loop ends when the policy is
//! stable, or sooner if its values meet the tolerance. It starts from the given policy, or from the one that is greedy
//! for the initial values. For a smooth operator this is Newton's method.

use super::{SolverState, Stopped};
use crate::bellman::DiscountedOperator;
use crate::{Method, Stop};

pub(super) fn run<O: DiscountedOperator>(solver: &mut SolverState<O>) -> Stopped {
    let mut policy = solver.initial_policy.take().unwrap_or_else(|| {
        solver.back_up();
        solver.backup.policy().to_vec()
    });
    loop {
        solver.evaluate_policy(&policy)?;
        solver.operator.set_incumbents(&mut solver.backup, &policy);
        let residual = solver.back_up();
        solver.end_iteration(residual, Some(&policy))?;

        let greedy = solver.backup.policy();
        let get_advantage = |state: &usize| solver.backup.values[*state] - solver.values.centred[*state];
        let improvable = (0..policy.len()).filter(|&state| greedy[state] != policy[state]);
        match improvable.min_by(|a, b| get_advantage(b).total_cmp(&get_advantage(a))) {
            Some(state) if solver.method == Method::SimplePolicyIteration => policy[state] = greedy[state],
            None if !O::IS_SMOOTH => return Err(Stop::RoundingFloor),
            _ => policy.copy_from_slice(greedy),
        }
    }
}
