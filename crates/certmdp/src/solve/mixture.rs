//! The values of a randomized policy.
//!
//! Its rows and rewards are mixed into a model with one pair in each state. That rounds them, so the model's
//! bounds are widened. Where they are then too wide, the exact mixture's residuals are computed in extended
//! precision, and the mixed model solves only for the correction, which is too small for rounding to matter.

use certmdp_linalg::MinMax;

use super::solve_best_effort;
use crate::algorithm::tolerance::{DEFAULT_ABSOLUTE_TOLERANCE, is_within_default_width};
use crate::bellman::{StoredOperator, compute_mixed_residual};
use crate::model::WeightedPair;
use crate::{Builder, Error, Layer, Mdp, ModelError, Objective, Settings, Solution, Stop};

/// `states` has each state's choices, and `chain` their mixed rows.
pub(super) fn solve_mixture(
    mdp: &Mdp,
    chain: &Mdp,
    states: &[&[WeightedPair]],
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    let discount = objective.discount()?;
    // The most roundings behind one mixed reward.
    let term_count = (2 * states.iter().map(|choices| choices.len()).max().unwrap_or(0) + 4) as f64;
    let (rewards, reward_magnitude) = mix_rewards(mdp, states);
    let mut solution = solve_best_effort(&chain.with_rewards(&rewards, mdp.sense())?, objective, settings)?;
    widen_bounds(&mut solution, mdp, discount, term_count, f64::EPSILON * term_count * reward_magnitude);

    let is_default_tolerance = settings.tolerance.or(settings.relative_tolerance).is_none();
    let meets_tolerance = |solution: &Solution| {
        let (certificate, mut states) = (&solution.certificate, solution.values.iter().enumerate());
        let is_narrow = |(state, value): (usize, &f64)| {
            is_within_default_width(*value, certificate.upper[state] - certificate.lower[state])
        };
        solution.tolerance.is_none_or(|tolerance| {
            certificate.error_bound <= tolerance && (!is_default_tolerance || states.all(is_narrow))
        })
    };
    if !solution.converged() || meets_tolerance(&solution) {
        return Ok(solution);
    }

    let operator = StoredOperator::new(mdp, discount, settings.get_cpu_context());
    let point = [Layer { offset: 0.0, centred: mdp.sense().to_signed_vec(&solution.values) }];
    let (mut residuals, mut error) = (Vec::new(), 0.0_f64);
    for choices in states.iter().filter(|choices| !mdp.is_terminal(choices[0].state)) {
        let (residual, state_error) = compute_mixed_residual(
            &operator,
            &point,
            choices[0].state,
            choices.iter().map(|choice| (choice.pair, choice.weight)),
        );
        residuals.push(mdp.sense().signed(residual));
        error = error.max(state_error);
    }
    let tolerance = solution.tolerance.map(|tolerance| tolerance.min(DEFAULT_ABSOLUTE_TOLERANCE) / 8.0);
    let settings = Settings {
        tolerance,
        relative_tolerance: None,
        initial_values: None,
        keep_iterates: false,
        ..settings.clone()
    };
    let mut correction =
        solve_best_effort(&chain.with_rewards(&residuals, mdp.sense())?, objective, &settings)?;
    widen_bounds(&mut correction, mdp, discount, term_count, error);
    add_correction(&mut solution, &correction, mdp);
    solution.stop = match correction.stop {
        _ if meets_tolerance(&solution) => Stop::Converged,
        Stop::Converged => Stop::RoundingFloor,
        other => other,
    };
    Ok(solution)
}

/// The model with one pair in each state, whose row and reward are the mixtures of the policy's.
pub(crate) fn build_mixed_chain(mdp: &Mdp, states: &[&[WeightedPair]]) -> Result<Mdp, ModelError> {
    let (rewards, _) = mix_rewards(mdp, states);
    let mut builder = Builder::new(mdp.sense());
    mdp.transitions.terminals.iter().for_each(|&state| _ = builder.terminal(state as usize));
    for (choices, reward) in states.iter().filter(|choices| !mdp.is_terminal(choices[0].state)).zip(rewards) {
        let mut mixed = builder.pair(choices[0].state, 0);
        mixed.reward(reward);
        for (pair, probability) in normalize_weights(choices) {
            mdp.outcomes(pair).for_each(|(next, p)| _ = mixed.outcome(next, probability * p));
        }
    }
    builder.build()
}

fn normalize_weights(choices: &[WeightedPair]) -> impl Iterator<Item = (usize, f64)> {
    let sum: f64 = choices.iter().map(|choice| choice.weight).sum();
    choices.iter().map(move |choice| (choice.pair, choice.weight / sum))
}

/// The rewards of the mixed model, which has no pair in a terminal state, and the largest weighted sum of the
/// magnitudes of a state's rewards.
pub(super) fn mix_rewards(mdp: &Mdp, states: &[&[WeightedPair]]) -> (Vec<f64>, f64) {
    let mut max_magnitude = 0.0_f64;
    let mix_state = |choices: &&[WeightedPair]| {
        // A probability that underflows has the rounding error of the smallest normal one.
        let magnitudes = normalize_weights(choices)
            .map(|(pair, probability)| probability.max(f64::MIN_POSITIVE) * mdp.reward(pair).abs());
        max_magnitude = max_magnitude.max(magnitudes.sum());
        normalize_weights(choices).map(|(pair, probability)| probability * mdp.reward(pair)).sum::<f64>()
    };
    (
        states.iter().filter(|choices| !mdp.is_terminal(choices[0].state)).map(mix_state).collect(),
        max_magnitude,
    )
}

/// Turns bounds for the mixed model, whose rewards are off by up to `reward_error`, into ones for the exact mixture.
fn widen_bounds(solution: &mut Solution, mdp: &Mdp, discount: f64, term_count: f64, reward_error: f64) {
    let certificate = &mut solution.certificate;
    let values = MinMax::of(&certificate.lower).union(MinMax::of(&certificate.upper));
    // The rows that were mixed did not sum to exactly 1 either.
    let row_error = f64::EPSILON * (term_count + 4.0 * mdp.transitions.rows.max_row_len() as f64);
    let error_per_period = reward_error + row_error * values.span() + term_count * f64::MIN_POSITIVE;
    let margin = 1.01 * error_per_period / (1.0 - discount) + 2.0 * f64::EPSILON * values.magnitude();
    for state in (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state)) {
        certificate.lower[state] -= margin;
        certificate.upper[state] += margin;
    }
    certificate.error_bound = (certificate.error_bound + margin).next_up();
}

/// Adds a correction to the values, and takes the bounds from it.
fn add_correction(solution: &mut Solution, correction: &Solution, mdp: &Mdp) {
    let (certificate, bounds) = (&mut solution.certificate, &correction.certificate);
    for state in (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state)) {
        let value = &mut solution.values[state];
        certificate.lower[state] = (*value + bounds.lower[state]).next_down();
        certificate.upper[state] = (*value + bounds.upper[state]).next_up();
        *value += correction.values[state];
    }
    let (below, above) = (
        MinMax::of_change(&solution.values, &certificate.lower),
        MinMax::of_change(&certificate.upper, &solution.values),
    );
    certificate.error_bound = below.high.max(above.high).next_up();
    solution.work.refinements += 1;
}
