//! The linear program for the discounted criterion (Puterman, "Markov Decision Processes", 1994, section 6.9):
//! minimise the sum of `v(s)` subject to `v(s) >= r(s, a) + g P(s, a) v` for every pair.
//!
//! An interior-point method solves it to about eight digits. Policy iteration then acts as the crossover: it starts
//! from those values, ends on a vertex, and gives the certificate.

mod interior_point;

use crate::algorithm::tolerance::validate_reward_magnitude;
use crate::memory::check_available;
use crate::monitor::SolveMonitor;
use crate::stop_check::Abort;
use crate::{Error, Mdp, Method, Parameter, Settings, Solution, algorithm, message};
use interior_point::{InteriorPointSolution, LinearProgram};

const MAX_STEPS: usize = 200;
const MAX_NONZEROS: usize = 5_000_000;
/// A scaled value is at most `1 / (1 - g)` in magnitude, so a penalty of this multiple of that is never optimal.
const MAX_PENALTY_FACTOR: f64 = 3.0;
/// The triplets, the sparse matrix, the KKT system and its ordering.
const BYTES_PER_NONZERO: usize = 200;

/// Solves as far as the settings allow.
pub(crate) fn solve_best_effort(mdp: &Mdp, discount: f64, settings: &Settings) -> Result<Solution, Error> {
    validate_reward_magnitude(mdp.rewards.statistics.max_best_magnitude, discount)?;
    let crossover_settings = Settings { method: Method::PolicyIteration, ..settings.clone() };
    if settings.initial_values.is_some() || settings.initial_policy.is_some() {
        let reason =
            "the interior-point method does not support a warm start, so only policy iteration ran".into();
        return Ok(Solution {
            method: Method::LinearProgram,
            reason,
            ..algorithm::solve_discounted(mdp, discount, &crossover_settings)?
        });
    }
    let mut monitor = SolveMonitor::new(settings);
    let reward_scale =
        Some(mdp.rewards.statistics.max_best_magnitude).filter(|&largest| largest > 0.0).unwrap_or(1.0);
    let max_steps = settings.max_iterations.unwrap_or(MAX_STEPS).min(MAX_STEPS);
    let result =
        Abort::split(build_linear_program(mdp, discount, reward_scale)?.solve(max_steps, &mut monitor))?;
    let (early_stop, step_count) = (result.as_ref().err().copied(), monitor.progress.iterations);
    let InteriorPointSolution { variables, is_solved } = result.unwrap_or_default();
    let values: Vec<f64> = variables.iter().map(|value| mdp.sense().signed(reward_scale * value)).collect();
    let crossover_settings = Settings {
        initial_values: mdp.check_values(&values).is_ok().then_some(values),
        max_iterations: early_stop
            .map(|_| 0)
            .or(settings.max_iterations.map(|limit| limit.saturating_sub(step_count))),
        time_limit: monitor.build_inner_settings().time_limit,
        ..crossover_settings
    };
    let solution = algorithm::solve_discounted(mdp, discount, &crossover_settings)?;
    let outcome = if is_solved { "solved the program" } else { "did not converge" };
    Ok(Solution {
        method: Method::LinearProgram,
        stop: early_stop.filter(|_| !solution.converged()).unwrap_or(solution.stop),
        iterations: step_count + solution.iterations,
        reason: format!("{step_count} interior-point steps {outcome}, and policy iteration finished"),
        techniques: is_solved
            .then_some(crate::Technique::InteriorPoint)
            .into_iter()
            .chain(solution.techniques.clone())
            .collect(),
        ..solution
    })
}

/// The constraints `A v <= b`, with the rewards divided by `reward_scale`.
fn build_linear_program(mdp: &Mdp, discount: f64, reward_scale: f64) -> Result<LinearProgram, Error> {
    let nonzero_count = mdp.count_nonzeros();
    if nonzero_count > MAX_NONZEROS {
        return Err(Error::too_large(message!(
            "this model is too large for {}: it has {nonzero_count} transitions, and the limit is {MAX_NONZEROS}; use auto",
            Parameter::Method.with_value(Method::LinearProgram)
        )));
    }
    check_available((BYTES_PER_NONZERO * (nonzero_count + mdp.n_pairs())) as f64, 0.0, || {
        "the linear program".into()
    })?;
    let (mut rows, mut columns, mut entries, mut bounds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for state in 0..mdp.n_states() {
        // A constraint that cannot bind is omitted, as it would spoil the scaling.
        for pair in mdp
            .pairs(state)
            .filter(|&pair| mdp.rewards.values[pair] / reward_scale >= -MAX_PENALTY_FACTOR / (1.0 - discount))
        {
            for (column, entry) in
                mdp.outcomes(pair).map(|(next, p)| (next, discount * p)).chain([(state, -1.0)])
            {
                rows.push(bounds.len());
                columns.push(column);
                entries.push(entry);
            }
            bounds.push(-mdp.rewards.values[pair] / reward_scale);
        }
    }
    Ok(LinearProgram { variable_count: mdp.n_states(), rows, columns, entries, bounds })
}
