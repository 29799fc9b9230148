//! Validates policies and values, and converts between actions and pairs.

use certmdp_linalg::backend::zeros;

use super::{MAX_VALUE, Mdp, is_near_one};
use crate::ModelError;
use crate::error::check_len;

/// A pair of a policy, with its probability up to a factor common to its state.
#[derive(Clone, Copy)]
pub(crate) struct WeightedPair {
    pub(crate) state: usize,
    pub(crate) pair: usize,
    pub(crate) weight: f64,
}

impl WeightedPair {
    pub(crate) fn deterministic(state: usize, pair: u32) -> Self {
        Self { state, pair: pair as usize, weight: 1.0 }
    }
}

/// The pair with the largest weight among one state's choices.
pub(crate) fn find_most_probable_pair(choices: &[WeightedPair]) -> u32 {
    choices.iter().min_by(|a, b| b.weight.total_cmp(&a.weight)).map_or(0, |choice| choice.pair as u32)
}

impl Mdp {
    /// The pair that a policy chooses in each state. Entries for terminal states are ignored.
    pub(crate) fn actions_to_pairs(&self, policy: &[i32]) -> Result<Vec<u32>, ModelError> {
        check_len("actions in the policy", policy.len(), self.n_states(), "states")?;
        let choose = |(state, &action): (usize, &i32)| {
            if self.is_terminal(state) {
                return Ok(self.transitions.first_pair[state]);
            }
            let action = usize::try_from(action).map_err(|_| {
                self.labels.error(state, None, "the policy gives no action, but the state is not terminal")
            })?;
            self.require_pair(state, action).map(|pair| pair as u32)
        };
        policy.iter().enumerate().map(choose).collect()
    }

    /// The choices of a randomized policy, in the order of the pairs. The weights are not normalized.
    pub(crate) fn build_randomized_choices(
        &self,
        entries: &[(usize, usize, f64)],
    ) -> Result<Vec<WeightedPair>, ModelError> {
        let (mut choices, mut sums) = (Vec::new(), vec![0.0; self.n_states()]);
        for state in self.transitions.terminals.iter().map(|&state| state as usize) {
            choices.push(WeightedPair::deterministic(state, self.transitions.first_pair[state]));
            sums[state] = 1.0;
        }
        for &(state, action, weight) in entries {
            self.check_weight("the policy", state, weight)?;
            if weight > 0.0 && !self.is_terminal(state) {
                choices.push(WeightedPair { state, pair: self.require_pair(state, action)?, weight });
                sums[state] += weight;
            }
        }
        if let Some(state) = sums.iter().position(|&sum| !is_near_one(sum)) {
            let message = format!("the policy's probabilities sum to {}, not 1", sums[state]);
            return Err(self.labels.error(state, None, message));
        }
        choices.sort_by_key(|choice| choice.pair);
        // Sampling an action once per sojourn and once per uniformized step are different policies.
        let is_mixed =
            |[a, b]: &&[WeightedPair; 2]| self.has_rates() && a.state == b.state && a.pair != b.pair;
        if let Some([choice, _]) = choices.array_windows().find(is_mixed) {
            let message =
                "the policy is randomized, which a continuous-time model does not support; give one action";
            return Err(self.labels.error(choice.state, None, message));
        }
        Ok(choices)
    }

    /// Checks that `state` exists and that `weight` is finite and nonnegative. `subject` names the input in
    /// errors.
    pub(crate) fn check_weight(&self, subject: &str, state: usize, weight: f64) -> Result<(), ModelError> {
        let n_states = self.n_states();
        if state >= n_states {
            return Err(ModelError::new(format!(
                "{subject} names state {state}, but there are only {n_states} states"
            )));
        }
        if (0.0..=MAX_VALUE).contains(&weight) {
            return Ok(());
        }
        Err(self.labels.error(
            state,
            None,
            format!("{subject} gives {weight}; it must be a finite number of at least 0"),
        ))
    }

    pub(crate) fn pairs_to_actions(&self, pairs: &[u32]) -> Vec<i32> {
        let mut actions = zeros(pairs.len());
        actions
            .iter_mut()
            .zip(pairs)
            .for_each(|(action, &pair)| *action = self.transitions.actions[pair as usize]);
        actions
    }

    pub(crate) fn require_pair(&self, state: usize, action: usize) -> Result<usize, ModelError> {
        self.find_pair(state, action).ok_or_else(|| {
            let actions = self.available_pairs(state).filter_map(|pair| self.action(pair));
            let names: Vec<_> = actions.take(8).map(|action| self.labels.action_name(action)).collect();
            let message =
                format!("the policy chooses an action that is not available here; try {}", names.join(", "));
            self.labels.error(state, Some(action), message)
        })
    }

    /// Checks that there is one finite value for each state.
    pub(crate) fn check_values(&self, values: &[f64]) -> Result<(), ModelError> {
        self.labels.check_values(values, 0..self.n_states())
    }
}
