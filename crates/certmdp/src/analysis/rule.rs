//! Stationary and stage-dependent policies.

use crate::model::WeightedPair;
use crate::{Detail, Mdp, ModelError, NO_ACTION, Policy, Solution};

/// A policy that may depend on the period.
#[derive(Clone, Copy, Debug)]
pub enum Rule<'a> {
    /// The same in every period.
    Stationary(Policy<'a>),
    /// An action for each state in each period, stage-major.
    Staged(&'a [i32]),
}

impl<'a> From<Policy<'a>> for Rule<'a> {
    fn from(policy: Policy<'a>) -> Self {
        Self::Stationary(policy)
    }
}

impl<'a> From<&'a Solution> for Rule<'a> {
    fn from(solution: &'a Solution) -> Self {
        match &solution.detail {
            Detail::Stages(stages) => Self::Staged(&stages.policy),
            detail if detail.limited().is_some() || solution.objective.temperature().is_some() => {
                Self::Stationary(Policy::Of(solution))
            }
            _ => Self::Stationary(Policy::Deterministic(&solution.policy)),
        }
    }
}

impl Rule<'_> {
    /// The number of decision rules that the first `periods` periods need. Fails if the policy has fewer stages.
    pub(super) fn count_stages(self, mdp: &Mdp, periods: Option<usize>) -> Result<usize, ModelError> {
        let Self::Staged(actions) = self else { return Ok(1) };
        let (stages, n_states) = (actions.len() / mdp.n_states(), mdp.n_states());
        if stages == 0 || !actions.len().is_multiple_of(n_states) {
            return Err(ModelError::new(format!(
                "a staged policy has {} actions, which is not a positive multiple of the {n_states} states",
                actions.len()
            )));
        }
        periods.filter(|&periods| periods <= stages).map(|periods| periods.max(1)).ok_or_else(|| {
            ModelError::new(format!(
                "the policy ends after {stages} periods; follow it for at most that many"
            ))
        })
    }

    pub(super) fn list_choices(self, mdp: &Mdp, stage: usize) -> Result<Vec<WeightedPair>, ModelError> {
        mdp.build_normalized_choices(match self {
            Self::Stationary(policy) => policy,
            Self::Staged(actions) => {
                Policy::Deterministic(&actions[stage * mdp.n_states()..][..mdp.n_states()])
            }
        })
    }
}

/// The policy that takes the first of these actions that is available.
pub fn priority(mdp: &Mdp, actions: &[usize]) -> Result<Vec<i32>, ModelError> {
    let choose_action = |state: usize| match actions
        .iter()
        .find(|&&action| mdp.find_pair(state, action).is_some())
    {
        Some(&action) => Ok(action as i32),
        None => match mdp.available_pairs(state).find_map(|pair| mdp.action(pair)) {
            None => Ok(NO_ACTION),
            Some(example_action) => {
                let example_action = mdp.labels().action_name(example_action);
                let message = format!(
                    "no action of the priority list is available; add one that is, such as {example_action}"
                );
                Err(mdp.labels().error(state, None, message))
            }
        },
    };
    (0..mdp.n_states()).map(choose_action).collect()
}
