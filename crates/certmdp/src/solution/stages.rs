//! The tables of a finite-horizon solution.

use crate::NO_ACTION;

/// Values and actions, stage after stage. Stage 0 is the first decision.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stages {
    /// A value for each state of each stage that is kept. If all are, the terminal values follow as one more.
    pub values: Vec<f64>,
    /// An action for each state of each stage that is kept.
    pub policy: Vec<i32>,
    /// For each stage in `values`, a bound on the error of its values.
    pub error_bounds: Vec<f64>,
    /// For each stage in `values`, a bound on any value's error divided by `max(1, abs(value))`. It is the tighter
    /// bound in most states if a few values are huge. Empty unless the solve needed extended precision.
    pub relative_error_bounds: Vec<f64>,
    /// Each state's value after the last decision.
    pub terminal_values: Vec<f64>,
}

impl Stages {
    /// The number of stages whose policy is kept.
    pub fn kept(&self) -> usize {
        self.policy.len() / self.terminal_values.len().max(1)
    }

    /// The values from a stage on.
    pub fn values_at(&self, stage: usize) -> &[f64] {
        let n_states = self.terminal_values.len();
        &self.values[stage * n_states..][..n_states]
    }

    /// The actions of a stage.
    pub fn policy_at(&self, stage: usize) -> &[i32] {
        let n_states = self.terminal_values.len();
        &self.policy[stage * n_states..][..n_states]
    }

    /// Bounds the error of one state's value in a stage.
    #[inline]
    pub fn get_error_bound(&self, stage: usize, state: usize) -> f64 {
        let (value, absolute) = (self.values_at(stage)[state], self.error_bounds[stage]);
        let scale = |relative: &f64| absolute.min((relative * value.abs().max(1.0)).next_up());
        self.relative_error_bounds.get(stage).map_or(absolute, scale)
    }

    /// Lower and upper bounds on the exact values of a stage.
    pub fn bounds_at(&self, stage: usize) -> (Vec<f64>, Vec<f64>) {
        (0..self.terminal_values.len()).map(|state| self.bounds_of(stage, state)).unzip()
    }

    /// The same, for one state.
    #[inline]
    pub fn bounds_of(&self, stage: usize, state: usize) -> (f64, f64) {
        let (value, error) = (self.values_at(stage)[state], self.get_error_bound(stage, state));
        if self.policy[state] == NO_ACTION || error == 0.0 {
            return (value, value);
        }
        ((value - error).next_down(), (value + error).next_up())
    }

    /// Whether the lengths of the tables fit each other, and these numbers of states and stages.
    pub fn fits(&self, n_states: usize, stages: usize) -> bool {
        let (kept, rows) = (self.kept(), self.error_bounds.len());
        self.terminal_values.len() == n_states
            && (self.policy.len(), self.values.len()) == (kept * n_states, rows * n_states)
            && [0, rows].contains(&self.relative_error_bounds.len())
            && ((kept, rows) == (1, 1) || (kept == stages && rows == kept + 1))
    }
}
