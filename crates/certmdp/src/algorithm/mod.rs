//! The algorithms, one to a file. Each is written once, against the traits of [`bellman`](crate::bellman).
//!
//! A discounted algorithm is a short loop over a [`SolverState`], which owns the bounds, the termination test and
//! iterative refinement.

pub(crate) mod backward_induction;
mod gauss_seidel;
mod inexact_policy_iteration;
mod inner_solver;
pub(crate) mod linear_program;
mod modified_policy_iteration;
pub(crate) mod occupancy;
mod policy_evaluation;
mod policy_iteration;
mod q_value_iteration;
mod solver;
mod termination;
pub(crate) mod tolerance;
mod value_iteration;

use std::convert::Infallible;

pub(crate) use gauss_seidel::resolve_sweep_order;
pub(crate) use inner_solver::InnerDiscountedSolver;
pub(crate) use solver::SolverState;
pub(crate) use termination::SpanCriterion;

use certmdp_linalg::backend::zeros;

use crate::bellman::{DiscountedOperator, PairIndex, StoredOperator};
use crate::evaluate::check_size;
use crate::monitor::SolveMonitor;
use crate::{Error, Mdp, Method, Settings, Solution, Stop};
use tolerance::validate_reward_magnitude;

/// An algorithm iterates until [`SolverState`] gives it a reason to stop.
type Stopped = Result<Infallible, Stop>;

/// Solves a stored model under the discounted criterion, as far as the settings allow.
pub(crate) fn solve_discounted(mdp: &Mdp, discount: f64, settings: &Settings) -> Result<Solution, Error> {
    validate_reward_magnitude(mdp.rewards.statistics.max_best_magnitude, discount)?;
    check_size(settings.evaluator, mdp.n_states())?;
    let order = resolve_sweep_order(mdp, settings)?;
    let initial_values = match &settings.initial_values {
        Some(values) => mdp.check_values(values).map(|()| mdp.sense().to_signed_vec(values))?,
        None => zeros(mdp.n_states()),
    };
    let initial_policy =
        settings.initial_policy.as_ref().map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
    for &pair in initial_policy.iter().flatten() {
        validate_reward_magnitude(mdp.reward(pair as usize).abs(), discount)?;
    }
    let operator = StoredOperator::new(mdp, discount, settings.get_cpu_context());
    let mut solver =
        SolverState::new(operator, mdp.rewards.statistics, initial_values, SolveMonitor::new(settings));
    solver.initial_policy = initial_policy.map(bytemuck::cast_vec::<u32, PairIndex>);
    Ok(solver.solve_with(|solver| run_stored_method(solver, &order)))
}

/// Runs one of the methods that apply to every operator.
pub(crate) fn run_method<O: DiscountedOperator>(solver: &mut SolverState<O>) -> Stopped {
    match solver.method {
        Method::ValueIteration | Method::RelaxedValueIteration => value_iteration::run(solver),
        Method::PolicyIteration | Method::SimplePolicyIteration => policy_iteration::run(solver),
        _ => inexact_policy_iteration::run(solver),
    }
}

/// Also runs the methods that need stored rows. `order` is that of a Gauss-Seidel sweep.
fn run_stored_method(solver: &mut SolverState<StoredOperator>, order: &[u32]) -> Stopped {
    match solver.method {
        Method::GaussSeidel | Method::Asynchronous => gauss_seidel::run(solver, order),
        Method::QValueIteration => q_value_iteration::run(solver),
        Method::ModifiedPolicyIteration => modified_policy_iteration::run(solver),
        _ => run_method(solver),
    }
}
