//! The forms in which callers pass a policy, and their conversion to weighted state-action pairs.

use certmdp_linalg::backend::CpuContext;

use crate::bellman::{SoftOperator, StoredOperator};
use crate::model::WeightedPair;
use crate::{Error, Mdp, ModelError, Objective, Parameter, Solution, message};

/// A state, an action, and the probability of choosing it there.
type PolicyEntry = (usize, usize, f64);

/// A stationary policy. Its entries for terminal states are ignored.
#[derive(Clone, Copy, Debug)]
pub enum Policy<'a> {
    /// An action for each state.
    Deterministic(&'a [i32]),
    /// `(state, action, probability)`, in any order. A state's probabilities must sum to 1 within 1e-5, and
    /// are divided by their sum.
    Randomized(&'a [(usize, usize, f64)]),
    /// The policy of a solution: [randomized](Solution::randomized_policy) under constraints or with a temperature.
    Of(&'a Solution),
}

impl Mdp {
    /// A policy's choices in the order of the pairs, at least one in each state. A state's weights sum to 1.
    pub(crate) fn build_normalized_choices(&self, policy: Policy) -> Result<Vec<WeightedPair>, ModelError> {
        let mut choices = self.build_choices(policy)?;
        for state_choices in choices.chunk_by_mut(|a, b| a.state == b.state) {
            let sum: f64 = state_choices.iter().map(|choice| choice.weight).sum();
            state_choices.iter_mut().for_each(|choice| choice.weight /= sum);
        }
        Ok(choices)
    }

    /// Like `build_normalized_choices`, but without normalizing the weights, so that bounds do not inherit the rounding error
    /// of the division.
    pub(crate) fn build_choices(&self, policy: Policy) -> Result<Vec<WeightedPair>, ModelError> {
        match policy {
            Policy::Deterministic(actions) => {
                let pairs = self.actions_to_pairs(actions)?.into_iter().enumerate();
                Ok(pairs.map(|(state, pair)| WeightedPair::deterministic(state, pair)).collect())
            }
            Policy::Randomized(entries) => self.build_randomized_choices(entries),
            Policy::Of(solution) => {
                let entries =
                    solution.randomized_policy(self).map_err(|error| ModelError::new(error.to_string()))?;
                self.build_choices(
                    entries.as_deref().map_or(Policy::Deterministic(&solution.policy), Policy::Randomized),
                )
            }
        }
    }
}

impl Solution {
    /// `(state, action, probability)` in order of state, if the policy is randomized: under constraints, or with a
    /// temperature. `policy` then has only the most probable actions.
    pub fn randomized_policy(&self, mdp: &Mdp) -> Result<Option<Vec<PolicyEntry>>, Error> {
        if self.objective.temperature().is_none() {
            return Ok(self.detail.limited().map(|program| program.policy.clone()));
        }
        let log_probabilities = log_choice_probabilities(mdp, self)?;
        let pairs =
            (0..mdp.n_states()).flat_map(|state| mdp.available_pairs(state).map(move |pair| (state, pair)));
        let to_entry = |(state, pair)| Some((state, mdp.action(pair)?, f64::exp(log_probabilities[pair])));
        Ok(Some(pairs.filter_map(to_entry).collect()))
    }
}

/// For each pair, the logarithm of its probability under the policy of a soft solution.
///
/// That is the policy which `policy_loss_bound` is about. A logarithm stays accurate where its probability
/// underflows, and is minus infinity for an unavailable pair.
pub fn log_choice_probabilities(mdp: &Mdp, solution: &Solution) -> Result<Vec<f64>, Error> {
    let Objective::Soft { temperature, .. } = solution.objective else {
        let text = message!("only a solve with {} has log choice probabilities", Parameter::Temperature);
        return Err(Error::incompatible(text));
    };
    let (sense, mut witness) = (mdp.sense(), solution.certificate.witness.clone());
    for layer in &mut witness {
        mdp.check_values(&layer.centred)?;
        layer.offset = sense.signed(layer.offset);
        sense.apply_sign_in_place(&mut layer.centred);
    }
    let stored = StoredOperator::new(mdp, solution.objective.discount()?, CpuContext::default());
    Ok(SoftOperator::new(stored, temperature).compute_log_probabilities(&witness))
}
