//! Restricts a model to the pairs of one deterministic policy.

use std::sync::Arc;

use certmdp_linalg::backend::Parallelism;

use crate::ModelError;
use crate::model::input_mapping::InputMapping;
use crate::model::{Mdp, Transitions};

impl Mdp {
    /// The model in which each state has only the given pair, with exactly the same row and reward.
    pub(crate) fn restrict_to_pairs(&self, pairs: &[u32]) -> Result<Self, ModelError> {
        let source_indices: Vec<u32> = pairs.iter().map(|&pair| self.row(pair as usize) as u32).collect();
        let transitions = Transitions {
            first_pair: (0..=pairs.len() as u32).collect(),
            actions: self.pairs_to_actions(pairs),
            row_of: None,
            alike: Vec::new(),
            rows: self.transitions.rows.select_rows(&source_indices, Parallelism::ALL),
            terminals: self.transitions.terminals.clone(),
            n_actions: self.n_actions(),
            input_mapping: InputMapping::identity(pairs.len()),
        };
        let rewards: Vec<f64> = pairs.iter().map(|&pair| self.reward(pair as usize)).collect();
        Self {
            transitions: Arc::new(transitions),
            measures: Arc::default(),
            unmerged: None,
            ..self.to_discrete_time()
        }
        .with_rewards(&rewards, self.sense())
        .map(|restricted| restricted.with_reward_remainders(self.select_reward_remainders(pairs)))
    }
}
