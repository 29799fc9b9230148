//! Maximal end component decomposition (de Alfaro, 1997). An end component is a set of states and pairs in which a
//! policy can stay forever and visit every state.
//!
//! Each round splits the states into strongly connected components, removes the pairs that can leave theirs, and
//! repeats on the components that lost a pair. On a long path a round may separate only one state. So bounded forward
//! searches from the states that lost a pair split off small closed sets between the rounds.

use super::tarjan::for_each_strong_component;
use super::unichain::{find_single_closed_component, guess_recurrent_state};
use super::{Graph, try_mark};
use crate::stop_check::StopCheck;

/// The maximal end components of a subset of a model's pairs.
pub(crate) struct EndComponents {
    /// Each state's component, or `NO_COMPONENT`. Components are numbered in the order of their first states.
    component_indices: Vec<u32>,
    pub(crate) count: usize,
    /// Whether each pair belongs to a component.
    pub(crate) is_internal: Vec<bool>,
}

const NO_COMPONENT: u32 = u32::MAX;
/// The failed searches of a round may visit this fraction of its states, plus `MIN_SEARCH_BUDGET`.
const SEARCH_BUDGET_DIVISOR: usize = 4;
const MIN_SEARCH_BUDGET: usize = 16;

impl EndComponents {
    pub(crate) fn new<C: StopCheck>(
        graph: &Graph,
        allowed: Vec<bool>,
        stop_check: &mut C,
    ) -> Result<Self, C::Error> {
        let (mdp, n_states) = (graph.mdp, graph.mdp.n_states());
        let mut decomposition = Decomposition {
            graph,
            allowed,
            block_indices: vec![0; n_states],
            block_count: 0,
            changed_states: Vec::new(),
        };
        let (mut pending_states, mut low_links): (Vec<u32>, _) =
            ((0..n_states as u32).collect(), vec![0; n_states]);
        let count_allowed_pairs =
            |state: usize| decomposition.allowed[mdp.pairs(state)].iter().filter(|&&allowed| allowed).count();
        let is_chain = (0..n_states).all(|state| count_allowed_pairs(state) <= 1);
        let iter_allowed_successors = |state: usize| {
            let allowed = &decomposition.allowed;
            mdp.pairs(state).filter(move |&pair| allowed[pair]).flat_map(|pair| graph.iter_successors(pair))
        };
        let root = if is_chain { guess_recurrent_state(iter_allowed_successors) } else { 0 };
        if let Some(closed_set) =
            find_single_closed_component(graph, &decomposition.allowed, root, stop_check)?
            && (is_chain || !closed_set.contains(&false))
        {
            (0..n_states)
                .filter(|&state| !closed_set[state])
                .for_each(|state| decomposition.allowed[mdp.pairs(state)].fill(false));
            pending_states.clear();
        }
        while !pending_states.is_empty() {
            let is_later_round = decomposition.block_count > 0;
            pending_states =
                decomposition.split_strong_components(&pending_states, &mut low_links, stop_check)?;
            if is_chain {
                // In a Markov chain, a strongly connected component that is not closed is transient.
                pending_states
                    .drain(..)
                    .for_each(|state| decomposition.allowed[mdp.pairs(state as usize)].fill(false));
            } else if is_later_round && !pending_states.is_empty() {
                decomposition.split_small_closed_sets(pending_states.len(), stop_check)?;
            }
        }
        let (mut component_indices, mut component_by_block) =
            (vec![NO_COMPONENT; n_states], foldhash::HashMap::default());
        for state in (0..n_states).filter(|&state| decomposition.allowed[mdp.pairs(state)].contains(&true)) {
            let (next, block) = (component_by_block.len() as u32, decomposition.block_indices[state]);
            let continues_previous = state > 0
                && decomposition.block_indices[state - 1] == block
                && component_indices[state - 1] != NO_COMPONENT;
            component_indices[state] = if continues_previous {
                component_indices[state - 1]
            } else {
                *component_by_block.entry(block).or_insert(next)
            };
        }
        Ok(Self { component_indices, count: component_by_block.len(), is_internal: decomposition.allowed })
    }

    /// Arbitrary disjoint sets of states, treated as components without internal pairs.
    pub(crate) fn from_sets(component_indices: &[Option<usize>], count: usize, n_pairs: usize) -> Self {
        let component_indices =
            component_indices.iter().map(|index| index.map_or(NO_COMPONENT, |index| index as u32)).collect();
        Self { component_indices, count, is_internal: vec![false; n_pairs] }
    }

    pub(crate) fn get_component(&self, state: usize) -> Option<usize> {
        (self.component_indices[state] != NO_COMPONENT).then_some(self.component_indices[state] as usize)
    }

    /// The states of each component, in increasing order.
    pub(crate) fn collect_members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count];
        for state in 0..self.component_indices.len() {
            self.get_component(state).into_iter().for_each(|index| members[index].push(state));
        }
        members
    }
}

struct Decomposition<'a> {
    graph: &'a Graph<'a>,
    allowed: Vec<bool>,
    /// No allowed pair has a transition from one block to another.
    block_indices: Vec<u64>,
    block_count: u64,
    /// The states that have lost a pair.
    changed_states: Vec<u32>,
}

impl Decomposition<'_> {
    /// Runs one round on `states`. Returns the states of the blocks that need another.
    fn split_strong_components<C: StopCheck>(
        &mut self,
        states: &[u32],
        low_links: &mut [u32],
        stop_check: &mut C,
    ) -> Result<Vec<u32>, C::Error> {
        let (graph, first_block) = (self.graph, self.block_count);
        let mut sizes = Vec::new();
        for_each_strong_component(graph, &self.allowed, states, low_links, stop_check, |members| {
            members.iter().for_each(|&state| self.block_indices[state as usize] = self.block_count);
            self.block_count += 1;
            sizes.push(members.len());
        })?;
        self.changed_states.clear();
        if sizes.len() == 1 {
            return Ok(Vec::new());
        }
        let mut needs_split = vec![false; sizes.len()];
        for state in states.iter().map(|&state| state as usize) {
            stop_check.record_work(graph.work_per_state)?;
            let block = self.block_indices[state];
            for pair in graph.mdp.pairs(state) {
                if self.allowed[pair]
                    && graph.iter_successors(pair).any(|next| self.block_indices[next] != block)
                {
                    self.allowed[pair] = false;
                    if sizes[(block - first_block) as usize] > 1 {
                        needs_split[(block - first_block) as usize] = true;
                        self.changed_states.push(state as u32);
                    }
                }
            }
        }
        Ok(states
            .iter()
            .copied()
            .filter(|&state| needs_split[(self.block_indices[state as usize] - first_block) as usize])
            .collect())
    }

    /// Makes each small closed set a block. The searches that find none cost no more than a round over
    /// `pending_count` states.
    fn split_small_closed_sets<C: StopCheck>(
        &mut self,
        pending_count: usize,
        stop_check: &mut C,
    ) -> Result<(), C::Error> {
        let (graph, first_new_block) = (self.graph, self.block_count);
        let (mut search_budget, mut is_visited) = (
            pending_count / SEARCH_BUDGET_DIVISOR + MIN_SEARCH_BUDGET,
            vec![false; self.block_indices.len()],
        );
        let (max_set_size, mut closed_set) = (pending_count.isqrt(), Vec::new());
        while let Some(start) = self.changed_states.pop() {
            if self.block_indices[start as usize] >= first_new_block {
                continue;
            }
            let size_limit = if search_budget > 0 { max_set_size } else { 1 };
            closed_set.clear();
            closed_set.push(start as usize);
            is_visited[start as usize] = true;
            let mut expanded_count = 0;
            while expanded_count < closed_set.len() && closed_set.len() <= size_limit {
                stop_check.record_work(graph.work_per_state)?;
                let pairs = graph.mdp.pairs(closed_set[expanded_count]).filter(|&pair| self.allowed[pair]);
                let unvisited = pairs
                    .flat_map(|pair| graph.iter_successors(pair))
                    .filter(|&next| try_mark(&mut is_visited[next]));
                closed_set.extend(unvisited.take(size_limit));
                expanded_count += 1;
            }
            closed_set.iter().for_each(|&state| is_visited[state] = false);
            if closed_set.len() > size_limit {
                search_budget = search_budget.saturating_sub(size_limit);
                continue;
            }
            closed_set.iter().for_each(|&state| self.block_indices[state] = self.block_count);
            for &state in &closed_set {
                graph.for_each_predecessor(state, &mut [], |predecessor, pair| {
                    if self.block_indices[predecessor] != self.block_count
                        && std::mem::take(&mut self.allowed[pair])
                    {
                        self.changed_states.push(predecessor as u32);
                    }
                });
            }
            self.block_count += 1;
        }
        Ok(())
    }
}
