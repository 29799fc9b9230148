//! The quotient model: a subset of the states and pairs, in which each collapsed end component is one *node* and all
//! other states are one terminal node. Collapsing rounds the probabilities, so the residuals either bound that error
//! or use the original rows.

use foldhash::HashMap;

use super::context::SolveContext;
use super::quotient_builder::QuotientBuilder;
use crate::Mdp;
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::graph::reachability::BackwardSearch;
use crate::memory::check_available;
use crate::stop_check::{Abort, NeverStop, StopCheck};

/// The node of a state that is not in the quotient.
pub(super) const NO_NODE: u32 = u32::MAX;
/// Marks the added pair that stays in its end component forever.
pub(super) const STAY_PAIR: u32 = u32::MAX;

/// The fixed cost of building and solving a quotient, in transitions read.
const SETUP_WORK: usize = 1000;
/// The memory of the buffers and of the model that is built from them.
const BYTES_PER_PAIR: usize = 64;
const BYTES_PER_TRANSITION: usize = 24;

/// The input from which a quotient is built.
#[derive(Clone, Copy)]
pub(super) struct QuotientSource<'a> {
    pub(super) mdp: &'a Mdp,
    /// The reward to maximise, by pair of `mdp`.
    pub(super) rewards: &'a [f64],
    pub(super) allowed: &'a [bool],
    /// The components to collapse. Their internal pairs are excluded.
    pub(super) collapsed: Option<&'a EndComponents>,
    /// The value of staying forever in each of them. Minus infinity, or an empty slice, forbids staying.
    pub(super) stay_values: &'a [f64],
    /// The values of the states outside the quotient. If it is empty, no pair leaves the quotient, and there is no
    /// terminal node.
    pub(super) known_values: &'a [f64],
}

pub(super) struct Quotient<'a> {
    pub(super) source: QuotientSource<'a>,
    /// Only its transitions are used.
    pub(super) model: Mdp,
    pub(super) states: Vec<usize>,
    pub(super) node_of: &'a [u32],
    pub(super) terminal_node: Option<usize>,
    /// The original pair of each pair of `model`, or `STAY_PAIR`.
    pub(super) pairs: Vec<u32>,
    /// They include the expected known value of the successors. Minus infinity excludes a pair.
    pub(super) rewards: Vec<f64>,
    /// The largest magnitude of a known value that is included in `rewards`.
    pub(super) max_known_magnitude: f64,
}

impl<'a> Quotient<'a> {
    /// `states` is in increasing order. `node_of` has an entry for every state, which must be `NO_NODE` for each
    /// successor outside `states`.
    pub(super) fn new(
        source: QuotientSource<'a>,
        mut states: Vec<usize>,
        node_of: &'a mut [u32],
        context: &mut SolveContext,
    ) -> Result<Self, Abort> {
        let QuotientSource { mdp, collapsed, known_values, .. } = source;
        context.record_work(SETUP_WORK)?;
        let row_length = |pair: usize| mdp.transitions.rows.row_range(mdp.row(pair)).len();
        let get_component = |state: usize| collapsed.and_then(|collapsed| collapsed.get_component(state));
        let has_terminal_node = !known_values.is_empty();
        let terminal_node = (has_terminal_node && mdp.transitions.terminals.len() == 1)
            .then(|| mdp.transitions.terminals[0] as usize);
        let reuses_model = states.len() + usize::from(has_terminal_node) == mdp.n_states()
            && (!has_terminal_node
                || terminal_node.is_some_and(|terminal_node| known_values[terminal_node] == 0.0))
            && states.iter().all(|&state| get_component(state).is_none())
            && 2 * source.allowed.iter().filter(|&&allowed| allowed).count() > mdp.n_available_pairs();
        let (mut node_count, mut node_by_component) = (0, HashMap::default());
        for &state in &states {
            let node = get_component(state)
                .map_or(node_count, |index| *node_by_component.entry(index).or_insert(node_count));
            node_count += u32::from(node == node_count);
            node_of[state] = if reuses_model { state as u32 } else { node };
        }
        let node_of = &*node_of;
        // With a terminal node, a pair that never leaves its node cannot be optimal.
        let is_included = |state: usize, pair: usize| {
            source.allowed[pair]
                && !collapsed.is_some_and(|collapsed| collapsed.is_internal[pair])
                && !(has_terminal_node && mdp.outcomes(pair).all(|(next, _)| node_of[next] == node_of[state]))
        };
        if reuses_model {
            let mut rewards = source.rewards.to_vec();
            for &state in &states {
                context.record_work(mdp.pairs(state).len())?;
                mdp.pairs(state)
                    .filter(|&pair| !is_included(state, pair))
                    .for_each(|pair| rewards[pair] = f64::NEG_INFINITY);
            }
            terminal_node.into_iter().for_each(|terminal_node| rewards[mdp.pairs(terminal_node).start] = 0.0);
            let pairs = (0..mdp.n_pairs() as u32).collect();
            return Ok(Self {
                source,
                model: mdp.clone(),
                states,
                node_of,
                terminal_node,
                pairs,
                rewards,
                max_known_magnitude: 0.0,
            });
        }
        states.sort_by_key(|&state| node_of[state]);
        let pair_count: usize = states.iter().map(|&state| mdp.pairs(state).len()).sum();
        let transition_count = mdp
            .transitions
            .rows
            .entry_count()
            .min(states.iter().flat_map(|&state| mdp.pairs(state)).map(row_length).sum());
        let bytes = BYTES_PER_PAIR * pair_count + BYTES_PER_TRANSITION * transition_count;
        check_available(bytes as f64, 0.0, || "the quotient model of an undiscounted solve".into())?;
        let mut builder = QuotientBuilder::new(source, node_of, node_count);
        for (node, members) in states.chunk_by(|&a, &b| node_of[a] == node_of[b]).enumerate() {
            for &state in members {
                context.record_work(mdp.pairs(state).map(row_length).sum())?;
                mdp.pairs(state)
                    .filter(|&pair| is_included(state, pair))
                    .for_each(|pair| builder.push_pair(node, pair));
            }
            let stay_value = get_component(members[0]).and_then(|index| source.stay_values.get(index));
            if let Some(&stay_value) = stay_value.filter(|stay_value| stay_value.is_finite()) {
                builder.push_stay(node, stay_value);
            }
        }
        let terminal_node = has_terminal_node.then_some(node_count as usize);
        let (model, QuotientBuilder { mut pairs, mut rewards, max_known_magnitude, .. }) =
            (builder.build(terminal_node)?, builder);
        if has_terminal_node {
            pairs.push(STAY_PAIR);
            rewards.push(0.0);
        }
        Ok(Self { source, model, states, node_of, terminal_node, pairs, rewards, max_known_magnitude })
    }

    /// The nodes other than the terminal one.
    pub(super) fn iter_nodes(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.model.n_states()).filter(|&node| Some(node) != self.terminal_node)
    }

    /// Converts a vector by state to one by node.
    pub(super) fn gather(&self, by_state: &[f64]) -> Vec<f64> {
        let mut by_node = vec![0.0; self.model.n_states()];
        self.states.iter().for_each(|&state| by_node[self.node_of[state] as usize] = by_state[state]);
        by_node
    }

    pub(super) fn scatter(&self, by_node: &[f64], by_state: &mut [f64]) {
        self.states.iter().for_each(|&state| by_state[state] = by_node[self.node_of[state] as usize]);
    }

    /// Writes each node's pair to `policy`, which is by state. Adds to `exits` the states at which these pairs leave
    /// a collapsed component, for [`route_to_exits`].
    pub(super) fn write_policy(&self, node_pairs: &[u32], policy: &mut [u32], exits: &mut Vec<usize>) {
        for &state in &self.states {
            let pair = self.pairs[node_pairs[self.node_of[state] as usize] as usize];
            if self.source.mdp.pairs(state).contains(&(pair as usize)) {
                policy[state] = pair;
                exits.extend(
                    self.source.collapsed.and_then(|collapsed| collapsed.get_component(state)).map(|_| state),
                );
            }
        }
    }
}

/// Sets `policy` in the other states of each exit's component to reach that exit by internal pairs.
pub(super) fn route_to_exits(graph: &Graph, components: &EndComponents, exits: &[usize], policy: &mut [u32]) {
    if !exits.is_empty() {
        let mut is_exit = vec![false; policy.len()];
        exits.iter().for_each(|&state| is_exit[state] = true);
        // The bounds hold only for the completed policy, so these two linear passes cannot be stopped.
        let Ok(search) = BackwardSearch::new(graph, &components.is_internal, &is_exit, &mut NeverStop);
        let Ok(()) = search.write_policy(graph, &components.is_internal, policy, &mut NeverStop);
    }
}
