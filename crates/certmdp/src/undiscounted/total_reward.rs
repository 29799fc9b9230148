//! Qualitative analysis of the total reward, by end components and almost-sure reachability (de Alfaro, 1997).
//!
//! It finds the infinite values and the end components with zero rewards. It returns an error if the total is
//! undefined, or if no policy attains it.

use super::context::SolveContext;
use super::gain;
use super::multiword::MultiwordVector;
use super::quotient::{NO_NODE, Quotient, QuotientSource, route_to_exits};
use super::reduction::{Reduction, select_internal_pairs};
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::graph::reachability::BackwardSearch;
use crate::stop_check::Abort;
use crate::{Mdp, Message, ModelError, Parameter, message};

pub(super) fn reduce(graph: &Graph, context: &mut SolveContext) -> Result<Reduction, Abort> {
    let (mdp, mut reduction) = (graph.mdp, Reduction::new(graph));
    let (rewards, has_targets) = (&mdp.rewards.values, mdp.targets().is_some());
    let mut is_exit = vec![false; mdp.n_states()];
    match mdp.targets() {
        Some(targets) => targets.iter().for_each(|&state| is_exit[state] = true),
        None => mdp.transitions.terminals.iter().for_each(|&state| is_exit[state as usize] = true),
    }
    reduction.set_known_values(0.0, |state| is_exit[state]);
    mdp.transitions
        .terminals
        .iter()
        .for_each(|&state| reduction.allowed[mdp.pairs(state as usize)].fill(false));
    if has_targets {
        restrict_to_almost_sure(graph, &mut reduction, &is_exit, context)?;
    }
    let filter_pairs = |allowed: &[bool], predicate: fn(f64) -> bool| -> Vec<bool> {
        allowed.iter().zip(rewards).map(|(&allowed, &reward)| allowed && predicate(reward)).collect()
    };
    let zero_reward_pairs = filter_pairs(&reduction.allowed, |reward| reward == 0.0);
    let has_zero_rewards = zero_reward_pairs.contains(&true);
    let zero_reward_components =
        has_zero_rewards.then(|| EndComponents::new(graph, zero_reward_pairs, context)).transpose()?;
    if let Some(zero_reward_components) = zero_reward_components.as_ref().filter(|_| !has_targets) {
        select_internal_pairs(graph, zero_reward_components, &mut reduction.policy);
        reduction.stay_values = vec![0.0; zero_reward_components.count];
        is_exit
            .iter_mut()
            .enumerate()
            .for_each(|(state, is_exit)| *is_exit |= zero_reward_components.get_component(state).is_some());
    }

    let mut has_positive_gain = vec![false; mdp.n_states()];
    if filter_pairs(&reduction.allowed, |reward| reward > 0.0).contains(&true) {
        find_positive_gain_components(
            graph,
            &mut reduction,
            zero_reward_components.as_ref(),
            &mut has_positive_gain,
            context,
        )?;
    }
    if !has_targets {
        let is_safe_target: Vec<bool> = is_exit
            .iter()
            .zip(&has_positive_gain)
            .map(|(is_exit, has_positive_gain)| is_exit | has_positive_gain)
            .collect();
        let possible_search = has_positive_gain
            .contains(&true)
            .then(|| BackwardSearch::new(graph, &reduction.allowed, &has_positive_gain, context))
            .transpose()?;
        restrict_to_almost_sure(graph, &mut reduction, &is_safe_target, context)?;
        if let Some(possible_search) = possible_search {
            let almost_sure_search =
                BackwardSearch::new(graph, &reduction.allowed, &has_positive_gain, context)?;
            let undefined_states: Vec<usize> = (0..mdp.n_states())
                .filter(|&state| possible_search.can_reach(state) && !almost_sure_search.can_reach(state))
                .collect();
            if !undefined_states.is_empty() {
                let problem = "the total is undefined: it can improve without bound, but only at the risk of worsening without bound";
                return Err(build_undefined_error(
                    mdp,
                    &undefined_states,
                    problem,
                    message!("Use {} below 1, or {}", Parameter::Discount, Parameter::Average),
                ));
            }
            almost_sure_search.write_policy(graph, &reduction.allowed, &mut reduction.policy, context)?;
            reduction.set_known_values(f64::INFINITY, |state| almost_sure_search.can_reach(state));
        }
    }
    if has_zero_rewards {
        // Where no positive reward is reachable, any almost-sure route of zero rewards is optimal, however long it
        // is.
        let positive_reward_pairs = filter_pairs(&reduction.allowed, |reward| reward > 0.0);
        let has_positive_reward: Vec<bool> = (0..mdp.n_states())
            .map(|state| positive_reward_pairs[mdp.pairs(state)].contains(&true))
            .collect();
        let positive_reward_search =
            BackwardSearch::new(graph, &reduction.allowed, &has_positive_reward, context)?;
        let mut zero_value_pairs = filter_pairs(&reduction.allowed, |reward| reward == 0.0);
        for &state in &positive_reward_search.order {
            is_exit[state as usize] = false;
            zero_value_pairs[mdp.pairs(state as usize)].fill(false);
        }
        let almost_sure_search =
            BackwardSearch::find_almost_sure(graph, &mut zero_value_pairs, &is_exit, context)?;
        almost_sure_search.write_policy(graph, &zero_value_pairs, &mut reduction.policy, context)?;
        reduction.set_known_values(0.0, |state| almost_sure_search.can_reach(state));
    }
    let infinite_count = reduction.known_values.iter().filter(|value| value.is_infinite()).count();
    if infinite_count > 0 {
        context.add_note(format!(
            "graph analysis shows that the value is infinite in {infinite_count} of the states"
        ));
    }
    Ok(Reduction {
        collapsed: zero_reward_components.filter(|zero_reward_components| zero_reward_components.count > 0),
        ..reduction
    })
}

/// Keeps the pairs that can reach a target almost surely. A state without one has the value minus infinity.
fn restrict_to_almost_sure(
    graph: &Graph,
    reduction: &mut Reduction,
    is_target: &[bool],
    context: &mut SolveContext,
) -> Result<(), Abort> {
    let almost_sure_search =
        BackwardSearch::find_almost_sure(graph, &mut reduction.allowed, is_target, context)?;
    reduction.set_known_values(f64::NEG_INFINITY, |state| !almost_sure_search.can_reach(state));
    for state in (0..is_target.len()).filter(|&state| !almost_sure_search.can_reach(state)) {
        reduction.allowed[graph.mdp.pairs(state)].fill(false);
    }
    reduction.distance_order = almost_sure_search.order;
    Ok(())
}

/// Marks the maximal end components whose optimal gain is positive, and sets the policy in them to attain one.
fn find_positive_gain_components(
    graph: &Graph,
    reduction: &mut Reduction,
    zero_reward_components: Option<&EndComponents>,
    has_positive_gain: &mut [bool],
    context: &mut SolveContext,
) -> Result<(), Abort> {
    let (mdp, rewards) = (graph.mdp, &graph.mdp.rewards.values);
    let components = EndComponents::new(graph, reduction.allowed.clone(), context)?;
    let source = QuotientSource {
        mdp,
        rewards,
        allowed: &components.is_internal,
        collapsed: zero_reward_components,
        stay_values: &[],
        known_values: &[],
    };
    let (mut node_of, initial_values) =
        (vec![NO_NODE; mdp.n_states()], MultiwordVector::new(vec![0.0; mdp.n_states()]));
    let (mut rewarding_states, mut exits) = (Vec::new(), Vec::new());
    for members in components.collect_members() {
        let internal_pairs =
            members.iter().flat_map(|&state| mdp.pairs(state).map(move |pair| (state, pair)));
        let internal_pairs = internal_pairs.filter(|&(_, pair)| components.is_internal[pair]);
        let Some((state, pair)) = internal_pairs.clone().find(|&(_, pair)| rewards[pair] > 0.0) else {
            continue;
        };
        if internal_pairs.clone().all(|(_, pair)| rewards[pair] >= 0.0) {
            reduction.policy[state] = pair as u32;
            rewarding_states.push(state);
        } else {
            let quotient = Quotient::new(source, members.clone(), &mut node_of, context)?;
            let (gain, node_pairs) = gain::compute_gain_sign(&quotient, &initial_values, context);
            if let Some(stop) = context.stop {
                return Err(stop.into());
            }
            if gain < 0.0 {
                continue;
            }
            if gain == 0.0 {
                let problem = format!(
                    "the total is undefined: a policy can stay in these states forever, with {}s of both signs that cancel on average",
                    mdp.sense().noun()
                );
                return Err(build_undefined_error(
                    mdp,
                    &members,
                    &problem,
                    message!("Use {} below 1, or {}", Parameter::Discount, Parameter::Average),
                ));
            }
            quotient.write_policy(&node_pairs, &mut reduction.policy, &mut exits);
        }
        if mdp.targets().is_some() {
            let problem = "no policy is optimal: each further traversal of this cycle before reaching the target improves the total";
            return Err(build_undefined_error(
                mdp,
                &members,
                problem,
                message!("Use {} below 1, or omit {}", Parameter::Discount, Parameter::Until),
            ));
        }
        members.iter().for_each(|&state| has_positive_gain[state] = true);
    }
    route_to_exits(graph, &components, &rewarding_states, &mut reduction.policy);
    zero_reward_components.into_iter().for_each(|zero_reward_components| {
        route_to_exits(graph, zero_reward_components, &exits, &mut reduction.policy)
    });
    Ok(())
}

fn build_undefined_error(mdp: &Mdp, states: &[usize], problem: &str, remedy: Message) -> Abort {
    const MAX_LISTED_STATES: usize = 8;
    let names: Vec<_> =
        states.iter().take(MAX_LISTED_STATES).map(|&state| mdp.labels().state_name(state)).collect();
    let suffix = if states.len() > MAX_LISTED_STATES {
        format!(" and {} more", states.len() - MAX_LISTED_STATES)
    } else {
        String::new()
    };
    let noun = if states.len() == 1 { "state" } else { "states" };
    let message = message!("{noun} {}{suffix}: {problem}. {}", names.join(", "), remedy);
    ModelError { state: Some(states[0]), action: None, message }.into()
}
