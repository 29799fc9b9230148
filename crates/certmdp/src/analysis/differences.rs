//! Attributes a policy's gap to the states in which it differs from the optimal policy.
//!
//! By the performance difference lemma (Kakade and Langford, 2002), the gap is the sum over states of the policy's
//! occupancy times the optimal advantage that its action forgoes. So each difference contributes an exact term.

use super::multiply_or_zero;
use crate::model::WeightedPair;
use crate::{Detail, Mdp, Objective, Solution};

/// A state in which a policy does not take the optimal policy's action.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The state.
    pub state: usize,
    /// The policy's action. For a randomized policy, the non-optimal action that contributes most to `cost`.
    pub action: usize,
    /// The optimal action. Over a finite horizon, that of the first period in which they differ.
    pub optimal_action: usize,
    /// The policy's occupancy: discounted visits, expected visits, or a long-run frequency. Over a finite horizon,
    /// only periods in which the actions differ count.
    pub visits: f64,
    /// The loss per visit. It is 0 where the actions tie.
    pub cost: f64,
    /// This state's contribution to the expected gap.
    pub loss: f64,
}

/// One-step lookahead from a solution's values.
#[derive(Clone, Copy)]
pub(super) struct Lookahead<'a> {
    mdp: &'a Mdp,
    solution: &'a Solution,
    policy: &'a [i32],
    values: &'a [f64],
    discount: f64,
}

impl<'a> Lookahead<'a> {
    pub(super) fn new(mdp: &'a Mdp, solution: &'a Solution, stage: usize) -> Self {
        let (policy, values) = match &solution.detail {
            Detail::Stages(stages) => (stages.policy_at(stage), stages.values_at(stage + 1)),
            _ => (&solution.policy[..], &solution.values[..]),
        };
        let discount = solution.objective.discount().expect("it was solved for");
        Self { mdp, solution, policy, values, discount }
    }

    /// How much worse `score(pair)` is than the score of the solution's pair in `state`.
    fn compute_shortfall(self, state: usize, pair: usize, score: impl Fn(usize) -> f64) -> f64 {
        let best = self.mdp.find_pair(state, self.policy[state] as usize).unwrap_or(pair);
        compute_shortfall(self.solution, score(best), score(pair))
    }

    fn compute_expectation(self, pair: usize, values: &[f64]) -> f64 {
        self.mdp.outcomes(pair).map(|(next, p)| p * values[next]).sum()
    }

    pub(super) fn compute_regret(self, state: usize, pair: usize) -> f64 {
        let has_rewards = !matches!(self.solution.objective, Objective::Reach(_));
        self.compute_shortfall(state, pair, |pair| {
            (if has_rewards { self.mdp.reward(pair) } else { 0.0 })
                + self.discount * self.compute_expectation(pair, self.values)
        })
    }

    /// The long-run gain that `pair` loses permanently; 0 under the other criteria.
    pub(super) fn compute_gain_loss(self, state: usize, pair: usize) -> f64 {
        let Detail::Gain(gain) = &self.solution.detail else { return 0.0 };
        let gain_loss = self.compute_shortfall(state, pair, |pair| self.compute_expectation(pair, gain));
        let successor_errors =
            self.mdp.outcomes(pair).map(|(next, p)| p * self.solution.get_error_bound(next));
        let error = self.solution.get_error_bound(state) + successor_errors.sum::<f64>();
        let tolerance = 2.0 * error + 1e-14 * gain[state].abs();
        if gain_loss > tolerance { gain_loss } else { 0.0 }
    }

    /// If `visits` are long-run frequencies, `transient_visits` holds the expected visits to transient states.
    /// Otherwise it is empty.
    pub(super) fn find_differences(
        self,
        choices: &[WeightedPair],
        visits: &[f64],
        transient_visits: &[f64],
    ) -> Vec<Difference> {
        let find_difference = |state_choices: &[WeightedPair]| {
            let (state, mut worst, mut cost, mut gain_loss) = (state_choices[0].state, None, 0.0, 0.0);
            let optimal_action = usize::try_from(self.policy[state]).ok()?;
            for choice in state_choices {
                let Some(action) = self.mdp.action(choice.pair).filter(|&action| action != optimal_action)
                else {
                    continue;
                };
                // The solution's bias need not be bias-optimal, so an action can have a negative regret.
                let min_regret = if transient_visits.is_empty() { 0.0 } else { f64::NEG_INFINITY };
                let regret = choice.weight * self.compute_regret(state, choice.pair).max(min_regret);
                worst = worst.filter(|&(_, max_regret)| max_regret >= regret).or(Some((action, regret)));
                cost += regret;
                gain_loss += choice.weight * self.compute_gain_loss(state, choice.pair);
            }
            let loss = multiply_or_zero(visits[state], cost)
                + transient_visits.get(state).map_or(0.0, |visits| visits * gain_loss);
            Some(Difference { state, action: worst?.0, optimal_action, visits: visits[state], cost, loss })
        };
        choices.chunk_by(|a, b| a.state == b.state).filter_map(find_difference).collect()
    }
}

/// How much worse `value` is than `optimal`; 0 for equal infinities.
pub(super) fn compute_shortfall(solution: &Solution, optimal: f64, value: f64) -> f64 {
    if optimal == value { 0.0 } else { solution.sense.signed(optimal - value) }
}

/// Sorts by decreasing loss, then by decreasing cost.
pub(super) fn sort_by_loss(differences: &mut [Difference]) {
    differences.sort_by(|a, b| b.loss.total_cmp(&a.loss).then(b.cost.total_cmp(&a.cost)));
}
