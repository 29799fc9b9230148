//! Structural checks of a model: unreachable states, dead ends and a policy's recurrent classes.

use super::end_components::EndComponents;
use super::reachability::BackwardSearch;
use super::{Graph, ReverseAdjacency, iter_row_targets, try_mark};
use crate::stop_check::NeverStop;
use crate::{Mdp, ModelError};

/// The states that no policy reaches from the model's initial distribution. Without one, the states that have no
/// predecessor but themselves.
pub fn unreachable_states(mdp: &Mdp) -> Vec<usize> {
    let start = &mdp.labels().start;
    if start.is_empty() {
        return collect_unmarked(&mark_states_with_predecessors(mdp));
    }
    let (mut states, mut rows) = (DepthFirstSearch::new(mdp.n_states()), vec![false; mdp.n_rows()]);
    start.iter().filter(|(_, probability)| *probability > 0.0).for_each(|&(state, _)| states.visit(state));
    while let Some(state) = states.stack.pop() {
        for row in iter_rows(mdp, state).filter(|&row| try_mark(&mut rows[row])) {
            iter_row_targets(mdp, row).for_each(|next| states.visit(next));
        }
    }
    collect_unmarked(&states.is_visited)
}

/// The states from which no policy can reach a terminal state. If the model has none, the absorbing states.
pub fn dead_ends(mdp: &Mdp) -> Vec<usize> {
    let terminal: Vec<bool> = (0..mdp.n_states()).map(|state| mdp.is_terminal(state)).collect();
    if !terminal.contains(&true) {
        let is_absorbing = |&state: &usize| {
            iter_rows(mdp, state).all(|row| iter_row_targets(mdp, row).all(|next| next == state))
        };
        return (0..mdp.n_states()).filter(is_absorbing).collect();
    }
    let graph = Graph::new(mdp);
    let Ok(search) = BackwardSearch::new(&graph, &graph.build_available_mask(), &terminal, &mut NeverStop);
    collect_unmarked(&search.to_mask())
}

/// The recurrent classes of a policy's chain, each with its states in increasing order. A terminal state is a class
/// by itself, and its entry in `policy` is ignored.
pub fn recurrent_classes(mdp: &Mdp, policy: &[i32]) -> Result<Vec<Vec<usize>>, ModelError> {
    let mut is_chosen = vec![false; mdp.n_pairs()];
    mdp.actions_to_pairs(policy)?.into_iter().for_each(|pair| is_chosen[pair as usize] = true);
    let Ok(classes) = EndComponents::new(&Graph::new(mdp), is_chosen, &mut NeverStop);
    Ok(classes.collect_members())
}

/// Whether each state has a predecessor other than itself.
fn mark_states_with_predecessors(mdp: &Mdp) -> Vec<bool> {
    let states_by_row = ReverseAdjacency::new(mdp.n_states(), mdp.n_rows(), |state| iter_rows(mdp, state));
    let mut has_predecessor = vec![false; mdp.n_states()];
    for row in 0..mdp.n_rows() {
        let mut sources = states_by_row.sources(row);
        let Some(first) = sources.next() else { continue };
        let has_several_sources = sources.any(|source| source != first);
        iter_row_targets(mdp, row)
            .filter(|&next| has_several_sources || next != first)
            .for_each(|next| has_predecessor[next] = true);
    }
    has_predecessor
}

fn iter_rows(mdp: &Mdp, state: usize) -> impl Iterator<Item = usize> {
    mdp.available_pairs(state).map(|pair| mdp.row(pair))
}

fn collect_unmarked(marks: &[bool]) -> Vec<usize> {
    (0..marks.len()).filter(|&state| !marks[state]).collect()
}

struct DepthFirstSearch {
    is_visited: Vec<bool>,
    stack: Vec<usize>,
}

impl DepthFirstSearch {
    fn new(n_states: usize) -> Self {
        Self { is_visited: vec![false; n_states], stack: Vec::new() }
    }

    fn visit(&mut self, state: usize) {
        if try_mark(&mut self.is_visited[state]) {
            self.stack.push(state);
        }
    }
}

#[cfg(test)]
mod tests;
