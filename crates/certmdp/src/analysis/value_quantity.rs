//! The additional quantity that a forecast or a simulation accumulates if a criterion's value is not a total of
//! rewards.

use crate::model::WeightedPair;
use crate::{Mdp, Objective};

/// A quantity whose expected total is the value under a criterion. It follows the [`quantities`](super::quantities).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueQuantity {
    /// 1 on reaching the model's [targets](Mdp::targets), or on starting in one.
    ReachProbability,
    /// The reward plus this temperature times the entropy of the choice; for costs, minus.
    SoftValue(f64),
}

impl ValueQuantity {
    /// None if the value under `objective` is the total reward or cost.
    pub fn from_objective(objective: Objective) -> Option<Self> {
        match objective {
            Objective::Reach(_) => Some(Self::ReachProbability),
            other => other.temperature().map(Self::SoftValue),
        }
    }

    /// "reach_probability" or "soft_value".
    pub fn name(self) -> &'static str {
        match self {
            Self::ReachProbability => "reach_probability",
            Self::SoftValue(_) => "soft_value",
        }
    }

    /// The amount that starting in `state` pays.
    pub(super) fn get_initial_amount(self, mdp: &Mdp, state: usize) -> f64 {
        f64::from(self == Self::ReachProbability && is_target(mdp, state))
    }

    /// The amount of a transition to `next` that pays `reward`, from a state that has these `choices`.
    pub(super) fn bind_state(self, mdp: &Mdp, choices: &[WeightedPair]) -> impl Fn(usize, f64) -> f64 {
        let is_terminal = mdp.is_terminal(choices[0].state);
        let entropy_bonus = match self {
            Self::ReachProbability => None,
            Self::SoftValue(temperature) => {
                let terms =
                    choices.iter().map(|choice| super::multiply_or_zero(choice.weight, -choice.weight.ln()));
                Some(mdp.sense().signed(temperature * terms.sum::<f64>()))
            }
        };
        move |next, reward| {
            entropy_bonus
                .map_or_else(|| f64::from(!is_terminal && is_target(mdp, next)), |bonus| reward + bonus)
        }
    }

    /// The expected amount of one period, with these counts in each state.
    pub(super) fn compute_expected_amount(self, mdp: &Mdp, choices: &[WeightedPair], counts: &[f64]) -> f64 {
        let mut total = 0.0;
        for state_choices in choices
            .chunk_by(|a, b| a.state == b.state)
            .filter(|state_choices| counts[state_choices[0].state] != 0.0)
        {
            let get_amount = self.bind_state(mdp, state_choices);
            for &WeightedPair { state, pair, weight } in state_choices {
                let outcomes = mdp.outcomes(pair).map(|(next, p)| p * get_amount(next, mdp.reward(pair)));
                total += counts[state] * weight * outcomes.sum::<f64>();
            }
        }
        total
    }
}

pub(super) fn is_target(mdp: &Mdp, state: usize) -> bool {
    mdp.is_terminal(state) && mdp.targets().is_some_and(|targets| targets.binary_search(&state).is_ok())
}
