//! The entry point for constraints and occupancies.
//!
//! The *occupancy* of a pair is the expected discounted number of times that a policy chooses it. Occupancies form a
//! polytope whose vertices are the deterministic policies, and every total is linear in them.

use super::constrained;
use super::solve_best_effort;
use crate::algorithm::occupancy::{compute_start_value, compute_visits};
use crate::model::check_initial_distribution;
use crate::monitor::SolveMonitor;
use crate::stop_check::latch_interrupt;
use crate::with_thread_limit;
use crate::{Detail, Error, Limit, Mdp, ModelError, Objective, Program, Settings, Solution, Stop};

/// Finds the best policy among those that keep the expected discounted totals of measures within `limits`, and
/// its occupancies: see [`Detail::Program`].
///
/// `start` is by default the model's. Without constraints, and without a start in the model, it is uniform.
///
/// With constraints the policy may be randomized, and is optimal only from `start`. The solution's values and
/// their bounds are then that policy's own, and `policy_loss_bound` is the most that any feasible
/// policy does better from the start. [`Error::Infeasible`] says that there is none.
///
/// ```
/// use certmdp::{Builder, Limit, Objective, Sense, Settings, solve_within};
///
/// let mut builder = Builder::new(Sense::Maximize);
/// let wear = builder.add_measure("wear");
/// builder.pair(0, 0).reward(1.0).outcome(0, 1.0);
/// builder.pair(0, 1).reward(4.0).measure(wear, 1.0).outcome(0, 1.0);
/// let (limits, objective) = ([Limit::at_most("wear", 0.5)], Objective::Discounted(0.5));
/// let solution = solve_within(&builder.build()?, objective, &limits, &[(0, 1.0)], &Settings::default())?;
/// let program = solution.detail.program().unwrap();
/// assert!((program.value - 3.5).abs() < 1e-9 && (program.limits[0].shadow_price - 3.0).abs() < 1e-9);
/// # Ok::<(), certmdp::Error>(())
/// ```
pub fn solve_within(
    mdp: &Mdp,
    objective: Objective,
    limits: &[Limit],
    start: &[(usize, f64)],
    settings: &Settings,
) -> Result<Solution, Error> {
    if !limits.is_empty() {
        mdp.require_periods("a limit on a measure")?;
    }
    if let Some(uniformized) = crate::rates::UniformizedProblem::new(mdp, objective)? {
        return uniformized.run_solver(settings, |mdp, objective, settings| {
            solve_within(mdp, objective, &[], start, settings)
        });
    }
    let Objective::Discounted(discount) = objective else {
        let text =
            "constraints and occupancies require a discount factor below 1, with no horizon or temperature";
        return Err(Error::incompatible(text));
    };
    let mut start = if start.is_empty() { &mdp.labels().start } else { start }.to_vec();
    if start.is_empty() {
        if !limits.is_empty() {
            return Err(ModelError::new(
                "constraints require an initial distribution, and the model has none; give a start state",
            )
            .into());
        }
        start.extend((0..mdp.n_states()).map(|state| (state, 1.0 / mdp.n_states() as f64)));
    }
    check_initial_distribution(&start, mdp.n_states())?;
    let settings = &Settings { progress: latch_interrupt(settings), ..settings.clone() };
    Solution::require_converged(with_thread_limit(settings.threads, || {
        if limits.is_empty() {
            solve_with_occupancies(mdp, discount, start, settings)
        } else {
            constrained::solve_best_effort(mdp, objective, limits, &start, settings)
        }
    })?)
}

/// A solve that converges succeeds, with [`Detail::None`] if the occupancies cannot be computed.
fn solve_with_occupancies(
    mdp: &Mdp,
    discount: f64,
    start: Vec<(usize, f64)>,
    settings: &Settings,
) -> Result<Solution, Error> {
    let mut monitor = SolveMonitor::new(settings);
    let mut solution = solve_best_effort(mdp, Objective::Discounted(discount), settings)?;
    if solution.converged() {
        let pairs = mdp.actions_to_pairs(&solution.policy)?;
        match monitor.poll().and_then(|()| compute_visits(mdp, &pairs, discount, &start, &mut monitor)) {
            Ok(visits) => {
                let choice = |state| Some((state, solution.action(state)?, 1.0));
                let policy = (0..mdp.n_states()).filter_map(choice).collect();
                let value = compute_start_value(&start, &solution.values);
                let program = Program { start, value, policy, visits, limits: Vec::new() };
                solution.detail = Detail::Program(Box::new(program));
            }
            Err(Stop::RoundingFloor) => {
                solution.reason += "; the occupancies were not computed, as their solver did not converge"
            }
            Err(stop) => solution.reason += &format!("; the occupancies were not computed, as {stop}"),
        }
    }
    Ok(solution)
}
