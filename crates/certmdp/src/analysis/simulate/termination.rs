//! The termination of episodes if `steps` is not given.

use super::super::value_quantity::is_target;
use super::super::{Chain, Result, ValueQuantity, invalid_value_error};
use super::policy_sampler::PolicySampler;
use crate::Objective;

/// A discounted episode is truncated once the weight of a period is below this value.
const MAX_TAIL_WEIGHT: f64 = 1e-9;
/// The weighted largest amount of each quantity must also be below this fraction of its smallest non-zero amount.
const MAX_TAIL_FRACTION: f64 = 1e-6;

/// The number of periods after which the rest of a discounted episode is negligible.
pub(super) fn choose_step_count(sampler: &PolicySampler, discount: f64) -> usize {
    let bound_weight = |amounts: &Vec<f64>| {
        let magnitudes = amounts.iter().map(|amount| amount.abs()).filter(|&magnitude| magnitude > 0.0);
        let (min, max) = magnitudes.fold((f64::INFINITY, 0.0_f64), |(min, max), x| (min.min(x), max.max(x)));
        MAX_TAIL_FRACTION * (min / max)
    };
    let weight = sampler.amounts.iter().map(bound_weight).fold(MAX_TAIL_WEIGHT, f64::min).max(1e-200);
    (weight.ln() / discount.ln()).ceil().max(1.0) as usize
}

/// A recurrent class, other than a terminal state, in which an episode that estimates a probability ends.
pub(super) struct AbsorbingClass {
    pub(super) states: Vec<usize>,
    /// For the reward and each measure, whether the class keeps paying it, so that it has no finite total.
    pub(super) is_divergent: Vec<bool>,
}

/// Rejects undiscounted episodes that might not terminate, or whose value under `objective` is infinite. Whether a
/// target is reached is decided on entering any recurrent class, so for a reach objective these classes are
/// returned.
pub(super) fn find_absorbing_classes(
    chain: &Chain,
    start: &[f64],
    objective: Option<Objective>,
) -> Result<Vec<AbsorbingClass>> {
    let (mdp, is_reachable, mut classes) = (&chain.mdp, chain.reached(start), Vec::new());
    let estimates_probability =
        objective.and_then(ValueQuantity::from_objective) == Some(ValueQuantity::ReachProbability);
    let requires_target = objective == Some(Objective::Total) && mdp.targets().is_some();
    for states in chain.recurrent_classes().iter().filter(|states| is_reachable[states[0]]) {
        let (is_terminal, get_state_name) =
            (mdp.is_terminal(states[0]), || mdp.labels().state_name(states[0]));
        if is_terminal && requires_target && !is_target(mdp, states[0]) {
            return invalid_value_error(format!(
                "an episode can end in state {}, which is not a target, so the total {} is infinite; give a number \
                 of steps, or a discount factor below 1",
                get_state_name(),
                mdp.sense().noun()
            ));
        }
        if is_terminal {
            continue;
        }
        if !estimates_probability {
            return invalid_value_error(format!(
                "an episode that reaches state {} never ends; give a number of steps, or a discount factor below 1",
                get_state_name()
            ));
        }
        let mut is_divergent = vec![false; 1 + mdp.measures().len()];
        for &state in states {
            let first = chain.choices.partition_point(|choice| choice.state < state);
            for choice in chain.choices[first..].iter().take_while(|choice| choice.state == state) {
                mdp.for_each_outcome(choice.pair, |_, _, amounts| {
                    is_divergent.iter_mut().zip(amounts).for_each(|(flag, &amount)| *flag |= amount != 0.0);
                });
            }
        }
        classes.push(AbsorbingClass { states: states.clone(), is_divergent });
    }
    Ok(classes)
}
