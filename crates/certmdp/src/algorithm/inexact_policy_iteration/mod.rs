//! `auto`: inexact policy iteration (Gargiani, Liao-McPherson, Zanelli and Lygeros, 2022).
//!
//! An iteration is a backup, which proves the bounds, and a partial evaluation of the greedy policy by an automatically
//! selected linear solver. Where the chain mixes slowly, it continues with several cheaper *inner steps* that prove
//! nothing: each improves the policy by a Gauss-Seidel sweep and evaluates it again.
//!
//! Nothing here can make a bound wrong, and the iteration always converges: whenever it fails for long to halve the
//! span of `Lv - v`, a stronger linear solver takes over. The last is either exact, which gives policy iteration, or
//! ever longer runs of Richardson iteration, which gives modified policy iteration.

mod controller;
mod reordering;

pub(super) use reordering::OrderingCache;

use certmdp_linalg::backend::zeros;

use super::{SolverState, Stopped};
use crate::Stop;
use crate::bellman::DiscountedOperator;
use controller::Controller;

/// With fewer states, a sample that shows local transitions is taken as proof of a good ordering.
const MIN_STATES_FOR_ORDERING_CHECK: usize = 2000;
/// For a smooth operator, plain backups continue while each multiplies the span of the residual by at most this.
const MAX_BACKUP_CONTRACTION: f64 = 0.6;

pub(super) fn run<O: DiscountedOperator>(solver: &mut SolverState<O>) -> Stopped {
    if O::IS_SMOOTH {
        back_up_while_fast(solver)?;
        return super::policy_iteration::run(solver);
    }
    let mut controller = Controller::new(&solver.operator);
    let mut policy: Vec<O::Choice> = zeros(solver.operator.context().state_count);
    reordering::sweep_in_topological_order(solver, &mut policy);
    let mut is_ordering_checked = false;
    loop {
        begin_iteration(solver, &mut controller)?;
        policy.copy_from_slice(solver.backup.policy());
        let is_local = solver.evaluator.linear_solver.inspect_operator(&solver.operator.linearize(&policy));
        is_ordering_checked |= is_local && policy.len() < MIN_STATES_FOR_ORDERING_CHECK;
        if solver.evaluator.mixes_slowly() && !std::mem::replace(&mut is_ordering_checked, true) {
            reordering::run_if_beneficial(solver, &mut controller)?;
        }
        let SolverState { operator, backup, values, evaluator, monitor, .. } = solver;
        controller.improve(operator, values, Some(&backup.values), &mut policy, evaluator, monitor)?;
    }
}

fn begin_iteration<O: DiscountedOperator>(
    solver: &mut SolverState<O>,
    controller: &mut Controller,
) -> Result<(), Stop> {
    let residual = solver.back_up();
    solver.end_iteration(residual, None)?;
    controller.observe_backup(residual, 0.5 * solver.get_target_span(), &mut solver.evaluator);
    Ok(())
}

/// Value iteration, for as long as it gains more for its cost than a Newton step would.
fn back_up_while_fast<O: DiscountedOperator>(solver: &mut SolverState<O>) -> Result<(), Stop> {
    let mut previous_span = f64::INFINITY;
    loop {
        let residual = solver.back_up();
        solver.end_iteration(residual, None)?;
        if residual.span() > MAX_BACKUP_CONTRACTION * previous_span {
            solver.initial_policy = Some(solver.backup.policy().to_vec());
            return Ok(());
        }
        solver.accept_backup();
        previous_span = residual.span();
    }
}
