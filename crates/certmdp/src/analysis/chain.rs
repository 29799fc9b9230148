//! The Markov chain that a policy induces on a model.

use std::sync::OnceLock;

use certmdp_linalg::backend::Parallelism;

use super::multiply_or_zero;
use crate::model::{CsrMatrix, WeightedPair};
use crate::solve::mixture::build_mixed_chain;
use crate::{Mdp, ModelError, Policy, graph};

/// A model under a stationary policy. Terminal states lead to themselves.
///
/// ```
/// use certmdp::{Policy, Settings, analysis::Chain, examples::Drone};
///
/// let chain = Chain::new(&Drone::default().build()?, Policy::Deterministic(&[0, 1]))?;
/// let distribution = chain.stationary(&[], None, &Settings::default())?;
/// assert!((distribution.by_state[0] - 2.0 / 3.0).abs() < 1e-15);
/// # Ok::<(), certmdp::analysis::AnalysisError>(())
/// ```
#[derive(Clone)]
pub struct Chain {
    pub(super) mdp: Mdp,
    pub(super) choices: Vec<WeightedPair>,
    /// The induced model: one pair and one row for each state.
    induced: Mdp,
    classes: OnceLock<Vec<Vec<usize>>>,
    pub(super) budget: f64,
}

/// How often a chain is in each state.
#[derive(Clone, Debug, PartialEq)]
pub struct Visits {
    /// A stationary probability, or an expected number of visits.
    pub by_state: Vec<f64>,
    /// The expected total of each of the [`quantities`](super::quantities).
    pub totals: Vec<f64>,
    /// The 1-norm of the residual of the balance equations, relative to the sum of all visits. It is not an error bound.
    pub residual: f64,
    /// The method used for the largest set of equations.
    pub method: &'static str,
    /// Rows read by iterations, which a warm start lowers.
    pub rows_read: u64,
}

impl Chain {
    /// Checks the policy, and gathers its rows.
    pub fn new(mdp: &Mdp, policy: Policy) -> Result<Self, ModelError> {
        let choices = mdp.build_normalized_choices(policy)?;
        let (mut induced, mut pairs) =
            (mdp.clone(), Vec::from_iter(choices.iter().map(|choice| choice.pair as u32)));
        if choices.len() > mdp.n_states() {
            induced =
                build_mixed_chain(mdp, &choices.chunk_by(|a, b| a.state == b.state).collect::<Vec<_>>())?;
            pairs = (0..mdp.n_states() as u32).collect();
        }
        if induced.n_pairs() > induced.n_states() || induced.transitions.row_of.is_some() {
            induced = induced.restrict_to_pairs(&pairs)?;
        }
        if induced.transitions.rows.entry_count() >= u32::MAX as usize {
            return Err(ModelError::new(format!(
                "a policy's chain must have fewer than {} probabilities",
                u32::MAX
            )));
        }
        Ok(Self { mdp: mdp.clone(), choices, induced, classes: OnceLock::new(), budget: f64::INFINITY })
    }

    /// Limits the work of each stationary distribution or occupancy to about that of reading so many
    /// probabilities. One that needs more fails as [`Unbalanced`](super::AnalysisError::Unbalanced), identically on every machine.
    #[must_use]
    pub fn with_budget(self, budget: f64) -> Self {
        Self { budget, ..self }
    }

    /// The number of states.
    pub fn n_states(&self) -> usize {
        self.mdp.n_states()
    }

    /// A row of the transition matrix: next states, in increasing order, with their non-zero probabilities.
    #[inline]
    pub fn row(&self, state: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.rows().entries(state)
    }

    pub(super) fn rows(&self) -> &CsrMatrix {
        &self.induced.transitions.rows
    }

    /// The closed communicating classes, each in increasing order.
    pub fn recurrent_classes(&self) -> &[Vec<usize>] {
        self.classes.get_or_init(|| {
            if let Some(class) = graph::find_single_recurrent_class(self.rows(), Parallelism::ALL) {
                return vec![class];
            }
            let classes = graph::recurrent_classes(&self.induced, &self.induced.transitions.actions);
            classes.expect("each state's only action is available")
        })
    }

    /// Splits visits to states among the model's pairs.
    pub fn by_pair(&self, visits: &[f64]) -> Vec<f64> {
        let mut by_pair = vec![0.0; self.mdp.n_pairs()];
        self.choices.iter().for_each(|choice| by_pair[choice.pair] += choice.weight * visits[choice.state]);
        by_pair
    }

    /// The states that can be reached from those with a weight in `start`.
    pub(super) fn reached(&self, start: &[f64]) -> Vec<bool> {
        self.rows().find_reachable(start)
    }

    pub(super) fn totals(&self, visits: &[f64]) -> Vec<f64> {
        totals(&self.mdp, &self.choices, visits)
    }
}

/// The expected total of each quantity, given the `visits` to each state.
pub(super) fn totals(mdp: &Mdp, choices: &[WeightedPair], visits: &[f64]) -> Vec<f64> {
    let mut totals = vec![0.0; 1 + mdp.measures().len()];
    for choice in choices.iter().filter(|choice| visits[choice.state] != 0.0) {
        for (total, amount) in totals.iter_mut().zip(mdp.amounts(choice.pair)) {
            *total += multiply_or_zero(choice.weight * visits[choice.state], amount);
        }
    }
    totals
}

/// The fewest states that together have `share` of all visits, the most visited first.
pub fn most_visited(visits: &[f64], share: f64) -> Vec<usize> {
    let mut states: Vec<usize> = (0..visits.len()).filter(|&state| visits[state] > 0.0).collect();
    states.sort_by(|&a, &b| visits[b].total_cmp(&visits[a]));
    let sum: f64 = visits.iter().sum();
    // Removing the least visited states first keeps their visits from being lost to rounding.
    let mut remainder = if sum.is_finite() { (1.0 - share) * sum } else { 0.0 };
    while let Some(state) = states.pop_if(|state| visits[*state] <= remainder) {
        remainder -= visits[state];
    }
    states
}
