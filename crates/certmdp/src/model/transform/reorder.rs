//! Reorders the states by reverse breadth-first search, so that adjacent states have nearby indices.
//! Gauss-Seidel sweeps need that to propagate values far in one sweep, and for cache locality.

use certmdp_linalg::backend::{Parallelism, zeros};

use crate::memory::is_available;
use crate::model::Transitions;
use crate::model::input_mapping::InputMapping;

pub(crate) struct ReorderedTransitions {
    /// The original index of each state.
    pub(crate) states: Vec<u32>,
    /// The original index of each pair.
    pub(crate) pairs: Vec<u32>,
    /// For solving only: it has no actions, and the columns of a row are not sorted.
    pub(crate) transitions: Transitions,
}

impl Transitions {
    /// Returns `None` if the current order has good locality, or a copy would not fit in memory.
    pub(crate) fn reorder_for_locality(&self, parallelism: Parallelism) -> Option<ReorderedTransitions> {
        // With very many actions, the copy would cost more than all the sweeps.
        if self.actions.len() > 32 * self.n_states()
            || self.is_local()
            || !is_available(self.rows.bytes() + 16 * self.actions.len())
        {
            return None;
        }
        let states = self.compute_bfs_order();
        let (mut new_indices, mut first_pair): (Vec<u32>, Vec<u32>) =
            (zeros(states.len()), zeros(states.len() + 1));
        let mut pairs = Vec::with_capacity(self.actions.len());
        for (new_index, &state) in states.iter().enumerate() {
            new_indices[state as usize] = new_index as u32;
            pairs.extend(self.pairs(state as usize).map(|pair| pair as u32));
            first_pair[new_index + 1] = pairs.len() as u32;
        }
        let row_of = self.row_of.as_ref().map(|rows| pairs.iter().map(|&pair| rows[pair as usize]).collect());
        let rows =
            if row_of.is_some() { self.rows.clone() } else { self.rows.select_rows(&pairs, parallelism) }
                .permute_columns(&new_indices, parallelism);
        let alike = states.iter().take(self.alike.len()).map(|&state| self.alike[state as usize]).collect();
        let transitions = Self {
            alike,
            first_pair,
            actions: Vec::new(),
            row_of,
            rows,
            terminals: Vec::new(),
            n_actions: 0,
            input_mapping: InputMapping::identity(0),
        };
        Some(ReorderedTransitions { states, pairs, transitions })
    }

    /// A reverse topological order, judged from a sample of transitions: descending if all lead to higher
    /// indices, ascending if all lead to lower ones. Models in which time is part of the state are indexed
    /// like that.
    pub(crate) fn guess_reverse_topological_order(&self) -> Option<Vec<u32>> {
        const SAMPLE_SIZE: usize = 61;
        let (n_states, mut direction) = (self.n_states(), None);
        for state in (0..SAMPLE_SIZE).map(|k| (2 * k + 1) * n_states / (2 * SAMPLE_SIZE)) {
            let entries = self.pairs(state).flat_map(|pair| self.rows.entries(self.row(pair)));
            for (next, _) in entries.filter(|&(next, _)| next != state) {
                if *direction.get_or_insert(next > state) != (next > state) {
                    return None;
                }
            }
        }
        let states = 0..n_states as u32;
        direction.map(|is_increasing| if is_increasing { states.rev().collect() } else { states.collect() })
    }

    /// Estimates locality from a sample of transitions. One is local if it is short, or its target is near
    /// that of the corresponding transition of the next state. In a random order, 1/16 would be.
    fn is_local(&self) -> bool {
        const SAMPLE_SIZE: usize = 61;
        let n_states = self.n_states();
        if n_states < 4 * SAMPLE_SIZE {
            return true;
        }
        let (mut local, mut total) = (0, 0);
        for state in (0..SAMPLE_SIZE).map(|k| k * n_states / SAMPLE_SIZE) {
            let targets = |pair| self.rows.entries(self.row(pair)).map(|(next, _)| next).take(64);
            let pairs = self.pairs(state).zip(self.pairs(state + 1).cycle());
            for (pair, neighbour) in pairs.step_by(self.pairs(state).len().div_ceil(3)) {
                for (next, neighbour_next) in
                    targets(pair).zip(targets(neighbour).cycle()).filter(|&(next, _)| next != state)
                {
                    local += usize::from(
                        next.abs_diff(state) <= n_states / 32
                            || (1..=1 + n_states / 1024).contains(&next.abs_diff(neighbour_next)),
                    );
                    total += 1;
                }
            }
        }
        5 * local >= total
    }

    /// Runs a breadth-first search from each unvisited state. Each search order is reversed, so that
    /// successors tend to come first.
    fn compute_bfs_order(&self) -> Vec<u32> {
        let n_states = self.n_states();
        let (mut order, mut is_visited, mut is_row_visited) =
            (Vec::with_capacity(n_states), vec![false; n_states], vec![false; self.rows.row_count()]);
        for root in 0..n_states {
            if std::mem::replace(&mut is_visited[root], true) {
                continue;
            }
            let (first, mut next) = (order.len(), order.len());
            order.push(root as u32);
            while let Some(&state) = order.get(next).filter(|_| order.len() < n_states) {
                let rows = self.pairs(state as usize).map(|pair| self.row(pair));
                for row in rows.filter(|&row| !std::mem::replace(&mut is_row_visited[row], true)) {
                    let targets = self.rows.entries(row).map(|(target, _)| target);
                    order.extend(
                        targets
                            .filter(|&target| !std::mem::replace(&mut is_visited[target], true))
                            .map(|target| target as u32),
                    );
                }
                next += 1;
            }
            order[first..].reverse();
        }
        order
    }
}
