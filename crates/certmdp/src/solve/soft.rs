//! The soft Bellman equation: the discounted algorithms on a [`SoftOperator`].

use certmdp_linalg::backend::zeros;

use crate::algorithm::tolerance::validate_reward_magnitude;
use crate::algorithm::{SolverState, run_method, solve_discounted};
use crate::bellman::{SoftOperator, StoredOperator};
use crate::monitor::SolveMonitor;
use crate::{Error, Mdp, Method, Objective, Parameter, Settings, Solution};

/// The relative tolerance of the maximising solve from which `auto` starts.
const START_TOLERANCE: f64 = 1e-5;

pub(super) fn solve_best_effort(
    mdp: &Mdp,
    discount: f64,
    temperature: f64,
    settings: &Settings,
) -> Result<Solution, Error> {
    let methods = [Method::ValueIteration, Method::PolicyIteration];
    settings.validate_supported("the soft Bellman equation", &methods, &[Parameter::InitialValues])?;
    let operator =
        SoftOperator::new(StoredOperator::new(mdp, discount, settings.get_cpu_context()), temperature);
    let mut rewards = mdp.rewards.statistics;
    rewards.max_best_magnitude += operator.get_max_entropy_bonus();
    rewards.min_nonzero_magnitude = rewards.min_nonzero_magnitude.min(temperature);
    validate_reward_magnitude(rewards.max_best_magnitude, discount)?;

    let (mut monitor, mut status) = (SolveMonitor::new(settings), Ok(()));
    let initial_values = match &settings.initial_values {
        Some(values) => mdp.check_values(values).map(|()| mdp.sense().to_signed_vec(values))?,
        // At a low temperature the maximising solution is nearly the answer. From 0, Newton's method would take as many
        // iterations to find it as policy iteration does.
        None if settings.method == Method::Auto => {
            let start_settings =
                Settings { relative_tolerance: Some(START_TOLERANCE), ..monitor.build_inner_settings() };
            let start = solve_discounted(mdp, discount, &start_settings)?;
            status = monitor.add_inner_solve(&start);
            mdp.sense().to_signed_vec(&start.values)
        }
        None => zeros(mdp.n_states()),
    };
    let solver = SolverState::new(operator, rewards, initial_values, monitor);
    let solution = solver.solve_with(|solver| status.and_then(|()| run_method(solver)));
    Ok(Solution { objective: Objective::Soft { discount, temperature }, ..solution })
}
