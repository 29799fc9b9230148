//! Upper bounds by state aggregation, for large regions of nearly equal value.
//!
//! A nearly optimal policy can have an astronomical hitting time in such a region, so no Lyapunov function gives a
//! useful upper bound. Collapsing the region is a relaxation: it can only raise the values, and raises them little.
//! The relaxed problem has no such ties. Regions are found by union-find.

use super::context::SolveContext;
use super::multiword::MultiwordVector;
use super::reduction::Reduction;
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::stop_check::{Abort, StopCheck};

/// The reduction in which each state of unknown value is joined with its successors under zero-reward pairs whose
/// values differ by at most `radius`. `None` if a pair with a positive reward would become internal. It has no
/// policy.
pub(super) fn aggregate_states(
    graph: &Graph,
    reduction: &Reduction,
    rewards: &[f64],
    point: &MultiwordVector,
    radius: f64,
    context: &mut SolveContext,
) -> Result<Option<Reduction>, Abort> {
    let (mdp, n_states) = (graph.mdp, graph.mdp.n_states());
    let unknown_states = (0..n_states).filter(|&state| reduction.known_values[state].is_nan());
    let iter_allowed_pairs = |state: usize| mdp.pairs(state).filter(|&pair| reduction.allowed[pair]);
    let (mut parents, mut is_joined): (Vec<usize>, _) = ((0..n_states).collect(), vec![false; n_states]);
    for state in unknown_states.clone() {
        context.record_work(graph.work_per_state)?;
        let is_near = |&next: &usize| {
            next != state
                && reduction.known_values[next].is_nan()
                && point.compute_difference(next, state).abs() <= radius
        };
        for next in iter_allowed_pairs(state)
            .filter(|&pair| rewards[pair] == 0.0)
            .flat_map(|pair| graph.iter_successors(pair))
            .filter(is_near)
        {
            let (a, b) = (find_root(&mut parents, state), find_root(&mut parents, next));
            (parents[a.max(b)], is_joined[state], is_joined[next]) = (a.min(b), true, true);
        }
    }
    let (mut set_indices, mut stay_values) = (vec![None; n_states], Vec::new());
    for state in unknown_states.clone() {
        let component = reduction.collapsed.as_ref().and_then(|collapsed| collapsed.get_component(state));
        if is_joined[state] || component.is_some() {
            let set_index = *set_indices[find_root(&mut parents, state)].get_or_insert(stay_values.len());
            stay_values.resize(stay_values.len().max(set_index + 1), f64::NEG_INFINITY);
            stay_values[set_index] = component
                .and_then(|component| reduction.stay_values.get(component))
                .map_or(stay_values[set_index], |value| value.max(stay_values[set_index]));
            set_indices[state] = Some(set_index);
        }
    }
    let has_hidden_reward = |state: usize| {
        let is_internal =
            |pair: usize| graph.iter_successors(pair).all(|next| set_indices[next] == set_indices[state]);
        set_indices[state].is_some()
            && iter_allowed_pairs(state).any(|pair| rewards[pair] > 0.0 && is_internal(pair))
    };
    Ok((!unknown_states.clone().any(has_hidden_reward)).then(|| Reduction {
        known_values: reduction.known_values.clone(),
        allowed: reduction.allowed.clone(),
        collapsed: Some(EndComponents::from_sets(&set_indices, stay_values.len(), mdp.n_pairs())),
        stay_values,
        policy: Vec::new(),
        distance_order: Vec::new(),
    }))
}

fn find_root(parents: &mut [usize], mut state: usize) -> usize {
    while parents[state] != state {
        parents[state] = parents[parents[state]];
        state = parents[state];
    }
    state
}
