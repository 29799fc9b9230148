//! Initial distributions.

use super::multiply_or_zero;
use crate::{Mdp, ModelError};

/// The states with a positive weight in `start_weights` or, if that is empty, in the model's initial distribution.
/// Empty if both are.
pub fn known_start(mdp: &Mdp, start_weights: &[(usize, f64)]) -> Result<Vec<(usize, f64)>, ModelError> {
    let start = if start_weights.is_empty() { &mdp.labels().start } else { start_weights };
    start.iter().try_for_each(|&(state, weight)| mdp.check_weight("the start", state, weight))?;
    let positive_entries: Vec<_> = start.iter().copied().filter(|&(_, weight)| weight > 0.0).collect();
    if positive_entries.is_empty() && !start.is_empty() {
        return Err(ModelError::new(
            "the initial distribution is 0 in every state; give some state a positive weight",
        ));
    }
    Ok(positive_entries)
}

/// The [known start](known_start), or else the uniform distribution over the nonterminal states.
pub fn start_or_anywhere(mdp: &Mdp, start_weights: &[(usize, f64)]) -> Result<Vec<(usize, f64)>, ModelError> {
    let known = known_start(mdp, start_weights)?;
    if !known.is_empty() {
        return Ok(known);
    }
    let is_all_terminal = mdp.transitions.terminals.len() == mdp.n_states();
    let nonterminal_states: Vec<_> =
        (0..mdp.n_states()).filter(|&state| is_all_terminal || !mdp.is_terminal(state)).collect();
    Ok(nonterminal_states.iter().map(|&state| (state, 1.0 / nonterminal_states.len() as f64)).collect())
}

/// The known start as a dense vector.
pub(super) fn build_dense_counts(mdp: &Mdp, start_weights: &[(usize, f64)]) -> Result<Vec<f64>, ModelError> {
    let (start, mut counts) = (known_start(mdp, start_weights)?, vec![0.0; mdp.n_states()]);
    if start.is_empty() {
        return Err(ModelError::new("the model has no initial distribution; give a start"));
    }
    start.into_iter().for_each(|(state, weight)| counts[state] += weight);
    Ok(counts)
}

/// The known start as a dense probability vector.
pub(super) fn build_dense_distribution(
    mdp: &Mdp,
    start_weights: &[(usize, f64)],
) -> Result<Vec<f64>, ModelError> {
    let mut counts = build_dense_counts(mdp, start_weights)?;
    let sum: f64 = counts.iter().sum();
    counts.iter_mut().for_each(|count| *count /= sum);
    Ok(counts)
}

pub(super) fn compute_expectation(distribution: &[f64], values: &[f64]) -> f64 {
    distribution.iter().zip(values).map(|(&probability, &value)| multiply_or_zero(probability, value)).sum()
}
