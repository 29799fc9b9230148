//! Algorithms on the transition graph of a model, which ignore the probabilities.
//!
//! Searches alternate between states and rows, so a shared row is read once. None is recursive, as a path can have
//! millions of states.

mod diagnostics;
pub(crate) mod end_components;
mod propagation;
pub(crate) mod reachability;
mod tarjan;
mod unichain;

use std::cell::OnceCell;

pub(crate) use certmdp_linalg::sparse::ReverseAdjacency;
pub use diagnostics::{dead_ends, recurrent_classes, unreachable_states};
pub(crate) use propagation::propagate_maximum;
pub(crate) use unichain::find_single_recurrent_class;

use crate::Mdp;

/// A model's transition graph. The reverse adjacency lists are built on first use.
pub(crate) struct Graph<'a> {
    pub(crate) mdp: &'a Mdp,
    /// The mean number of transitions of a state, rounded up, for a [`StopCheck`](crate::stop_check::StopCheck).
    pub(crate) work_per_state: usize,
    pair_states: OnceCell<Vec<u32>>,
    rows_by_target: OnceCell<ReverseAdjacency>,
    pairs_by_row: OnceCell<ReverseAdjacency>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(mdp: &'a Mdp) -> Self {
        let mean_row_length = mdp.transitions.rows.entry_count().div_ceil(mdp.n_rows().max(1));
        let work_per_state = mean_row_length * mdp.n_pairs().div_ceil(mdp.n_states().max(1));
        Self {
            mdp,
            work_per_state,
            pair_states: OnceCell::new(),
            rows_by_target: OnceCell::new(),
            pairs_by_row: OnceCell::new(),
        }
    }

    /// Whether each pair is available.
    pub(crate) fn build_available_mask(&self) -> Vec<bool> {
        (0..self.mdp.n_pairs()).map(|pair| self.mdp.is_available(pair)).collect()
    }

    pub(crate) fn iter_successors(&self, pair: usize) -> impl Iterator<Item = usize> {
        iter_row_targets(self.mdp, self.mdp.row(pair))
    }

    /// Calls `visit` with the state and the index of each pair that has a transition to `state`. It skips the rows
    /// that are marked in `visited_rows`, and marks the others.
    fn for_each_predecessor(
        &self,
        state: usize,
        visited_rows: &mut [bool],
        mut visit: impl FnMut(usize, usize),
    ) {
        let (mdp, n_rows) = (self.mdp, self.mdp.n_rows());
        let pair_states = self.pair_states.get_or_init(|| {
            (0..mdp.n_states()).flat_map(|state| mdp.pairs(state).map(move |_| state as u32)).collect()
        });
        let rows_by_target = self
            .rows_by_target
            .get_or_init(|| ReverseAdjacency::new(n_rows, mdp.n_states(), |row| iter_row_targets(mdp, row)));
        for row in rows_by_target.sources(state).filter(|&row| visited_rows.get_mut(row).is_none_or(try_mark))
        {
            if mdp.transitions.row_of.is_none() {
                visit(pair_states[row] as usize, row);
                continue;
            }
            let pairs_by_row = self.pairs_by_row.get_or_init(|| {
                ReverseAdjacency::new(mdp.n_pairs(), n_rows, |pair| [mdp.row(pair)].into_iter())
            });
            pairs_by_row.sources(row).for_each(|pair| visit(pair_states[pair] as usize, pair));
        }
    }
}

fn iter_row_targets(mdp: &Mdp, row: usize) -> impl Iterator<Item = usize> {
    mdp.transitions.rows.entries(row).map(|(next, _)| next)
}

/// Sets `mark`, and returns whether it was unset.
fn try_mark(mark: &mut bool) -> bool {
    !std::mem::replace(mark, true)
}
