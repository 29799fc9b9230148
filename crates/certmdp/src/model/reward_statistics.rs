//! Statistics of a model's rewards, from which solvers derive bounds and tolerances.

use super::Sense;

/// All values are in the sign that solvers maximize.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RewardStatistics {
    pub(crate) sense: Sense,
    /// The lowest reward of an available pair.
    pub(crate) min_reward: f64,
    /// The maximum magnitude of a state's best reward. Divided by `1 - discount`, it bounds the optimal
    /// values.
    pub(crate) max_best_magnitude: f64,
    /// The minimum magnitude of a nonzero reward; infinite if there is none.
    pub(crate) min_nonzero_magnitude: f64,
}

impl RewardStatistics {
    /// A positive floor on the scale of the values, so that a relative tolerance is never 0.
    pub(crate) fn min_value_scale(&self) -> f64 {
        if self.min_nonzero_magnitude.is_finite() { self.min_nonzero_magnitude / 2.0 } else { 1.0 }
    }

    pub(super) fn empty(sense: Sense) -> Self {
        Self {
            sense,
            min_reward: f64::INFINITY,
            max_best_magnitude: 0.0,
            min_nonzero_magnitude: f64::INFINITY,
        }
    }

    #[inline(always)]
    pub(super) fn add_pair(&mut self, reward: f64) {
        self.min_reward = if reward < self.min_reward { reward } else { self.min_reward };
        if reward != 0.0 && reward.abs() < self.min_nonzero_magnitude {
            self.min_nonzero_magnitude = reward.abs();
        }
    }

    #[inline(always)]
    pub(super) fn add_state(&mut self, best: f64) {
        self.max_best_magnitude = self.max_best_magnitude.max(best.abs());
    }

    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            min_reward: self.min_reward.min(other.min_reward),
            max_best_magnitude: self.max_best_magnitude.max(other.max_best_magnitude),
            min_nonzero_magnitude: self.min_nonzero_magnitude.min(other.min_nonzero_magnitude),
            ..self
        }
    }
}
