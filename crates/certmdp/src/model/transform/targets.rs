//! Models in which the process stops in chosen states.

use std::sync::Arc;

use certmdp_linalg::backend::Parallelism;

use crate::model::{Mdp, Measure, Rewards, Transitions};
use crate::{ModelError, NO_ACTION};

impl Mdp {
    /// The model in which these *targets* are terminal: under every criterion the process stops there, with
    /// the value 0. Under [`Objective::Total`](crate::Objective::Total), only policies that reach them for certain count.
    ///
    /// All other rows, rewards and measures stay exactly as they are, and so do the numbers of the states.
    pub fn until(&self, targets: &[usize]) -> Result<Self, ModelError> {
        let (n_states, old) = (self.n_states(), &*self.transitions);
        let mut is_target = vec![false; n_states];
        for &state in targets {
            *is_target.get_mut(state).ok_or_else(|| {
                ModelError::new(format!("`until` names state {state}, but there are only {n_states} states"))
            })? = true;
        }
        let targets: Arc<[usize]> = (0..n_states).filter(|&state| is_target[state]).collect();
        if targets.iter().all(|&state| self.is_terminal(state)) {
            return Ok(Self { targets: Some(targets), ..self.clone() });
        }
        let (mut kept, mut first_pair, mut source_indices) =
            (Vec::with_capacity(self.n_pairs()), vec![0], Vec::new());
        let has_shared_rows = old.row_of.is_some();
        if has_shared_rows {
            source_indices.extend(0..old.rows.row_count() as u32);
        }
        let mut row_of = Vec::new();
        for (state, &is_target_state) in is_target.iter().enumerate() {
            if is_target_state {
                kept.push(None);
                row_of.push(source_indices.len() as u32);
                source_indices.push((old.rows.row_count() + state) as u32);
            } else {
                kept.extend(self.pairs(state).map(Some));
                let rows = self.pairs(state).map(|pair| old.row(pair) as u32);
                if has_shared_rows { row_of.extend(rows) } else { source_indices.extend(rows) }
            }
            first_pair.push(kept.len() as u32);
        }
        let rows = old.rows.select_rows(&source_indices, Parallelism::ALL);
        let terminals = (0..n_states).filter(|&state| is_target[state] || self.is_terminal(state));
        let transitions = Transitions {
            actions: kept.iter().map(|pair| pair.map_or(NO_ACTION, |pair| old.actions[pair])).collect(),
            alike: if has_shared_rows { Vec::new() } else { rows.find_equal_patterns(&first_pair) },
            row_of: has_shared_rows.then_some(row_of),
            terminals: terminals.map(|state| state as u32).collect(),
            n_actions: old.n_actions,
            input_mapping: old.input_mapping.select(kept.iter().copied()),
            first_pair,
            rows,
        };
        let mut rewards = vec![0.0; self.n_inputs()];
        for pair in 0..self.n_pairs() {
            self.input_position(pair).into_iter().for_each(|input| rewards[input] = self.reward(pair));
        }
        let select = |Measure { name, amounts }: &Measure| Measure {
            name: name.clone(),
            amounts: kept.iter().map(|pair| pair.map_or(0.0, |pair| amounts[pair])).collect(),
        };
        Ok(Self {
            rewards: Arc::new(Rewards::new(&transitions, &rewards, self.sense(), &self.labels)?),
            transitions: Arc::new(transitions),
            measures: self.measures.iter().map(select).collect(),
            targets: Some(targets),
            ..self.clone()
        })
    }

    /// The states given to [`until`](Self::until), in increasing order; none if the model did not come from it.
    pub fn targets(&self) -> Option<&[usize]> {
        self.targets.as_deref()
    }
}
