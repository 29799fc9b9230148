//! Componentwise error bounds for the values of a fixed policy.
//!
//! With residuals `d`, the error is at most the solution of `e = |d| + g P e`. The largest `|d|` among the states that
//! a state can reach, divided by `1 - g`, bounds that solution from above, and so does each Gauss-Seidel iterate from
//! there. The rounding error of a value of 1e20 therefore affects only the states that depend on it.

use super::{Interval, Residuals};
use crate::graph::{Graph, propagate_maximum};
use crate::model::WeightedPair;
use crate::stop_check::{InterruptCheck, StopCheck};
use crate::{Certificate, Mdp, ModelError};

/// The sweeps end when each error is below this fraction of `max(1, |value|)`.
const NEGLIGIBLE_ERROR: f64 = 1e-10;
const MAX_SWEEPS: usize = 10_000;
/// A limit on the transitions that all sweeps read.
const MAX_SWEEP_WORK: usize = 1 << 26;

/// A policy's values, with their residuals.
pub(super) struct PolicyEstimate<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) discount: f64,
    pub(super) choices: &'a [&'a [WeightedPair]],
    pub(super) values: &'a [f64],
    pub(super) residuals: &'a [Residuals],
}

impl PolicyEstimate<'_> {
    /// Intersects the bounds of `certificate` with the componentwise bounds.
    pub(super) fn tighten_bounds(&self, certificate: &mut Certificate) -> Result<(), ModelError> {
        if certificate.error_bound.is_finite() {
            for (state, error) in self.compute_errors()?.into_iter().enumerate() {
                let bounds = Interval::point(self.values[state]).widen(error);
                certificate.lower[state] = certificate.lower[state].max(bounds.low);
                certificate.upper[state] = certificate.upper[state].min(bounds.high);
            }
        }
        Ok(())
    }

    fn compute_errors(&self) -> Result<Vec<f64>, ModelError> {
        let stop_check = &mut InterruptCheck::default();
        let Self { mdp, discount, choices, values, residuals } = *self;
        let magnitudes: Vec<f64> =
            residuals.iter().map(|state| state.best.high.max(-state.best.low)).collect();
        let (graph, mut is_chosen) = (Graph::new(mdp), vec![false; mdp.n_pairs()]);
        choices.iter().copied().flatten().for_each(|choice| is_chosen[choice.pair] = true);
        let mut errors = propagate_maximum(&graph, &is_chosen, &magnitudes, stop_check)?;
        errors.iter_mut().for_each(|error| *error = (*error / (1.0 - discount).next_down()).next_up());

        let max_choice_count = choices.iter().map(|choices| choices.len()).max().unwrap_or(0);
        let round_up =
            1.0 + (5 * mdp.transitions.rows.max_row_len() + 2 * max_choice_count + 8) as f64 * f64::EPSILON;
        let sweep_count = (MAX_SWEEP_WORK / (graph.work_per_state * mdp.n_states()).max(1)).min(MAX_SWEEPS);
        let mut active: Vec<usize> = (0..mdp.n_states()).collect();
        for _ in 0..sweep_count {
            active.retain(|&state| errors[state] > NEGLIGIBLE_ERROR * values[state].abs().max(1.0));
            if active.is_empty() {
                break;
            }
            for state in 0..mdp.n_states() {
                stop_check.record_work(graph.work_per_state)?;
                let weight_sum: f64 = choices[state].iter().map(|choice| choice.weight).sum();
                // A product that underflows is replaced by an upper bound.
                let compute_term = |choice: &WeightedPair| {
                    let terms =
                        mdp.outcomes(choice.pair).map(|(next, p)| p * errors[next] + f64::MIN_POSITIVE);
                    (choice.weight / weight_sum).max(f64::MIN_POSITIVE) * terms.sum::<f64>()
                        + f64::MIN_POSITIVE
                };
                let expectation: f64 = choices[state].iter().map(compute_term).sum();
                errors[state] =
                    errors[state].min(((magnitudes[state] + discount * expectation) * round_up).next_up());
            }
        }
        Ok(errors)
    }
}
