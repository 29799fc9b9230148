//! Builds a chain whose rows are stored bit for bit. The usual builders may rescale a row by one ulp, and a
//! bound would then apply to a different chain.

use std::sync::Arc;

use crate::model::input_mapping::InputMapping;
use crate::model::{ColumnIndices, CsrMatrix, Labels, Mdp, SHORT_ROW_LEN, Transitions};
use crate::{ModelError, NO_ACTION};

impl Mdp {
    /// This model's states and further ones, each with one pair. A row gives next states in increasing order,
    /// with probabilities that sum to 1 within rounding. Terminal states and targets stay what they are.
    pub(crate) fn build_exact_chain<I: Iterator<Item = (usize, f64)>>(
        &self,
        names: Vec<String>,
        rows: impl Iterator<Item = I>,
        rewards: &[f64],
    ) -> Result<Self, ModelError> {
        let (n_states, mut starts, mut entries): (_, _, (Vec<u32>, Vec<f64>)) =
            (names.len(), vec![0], Default::default());
        for row in rows {
            entries.extend(row.map(|(next, p)| (next as u32, p)));
            starts.push(entries.0.len());
        }
        assert!(starts.len() == n_states + 1);
        entries.extend([(0, 0.0); SHORT_ROW_LEN]);
        let (terminals, mut actions) = (self.transitions.terminals.clone(), vec![0; n_states]);
        terminals.iter().for_each(|&state| actions[state as usize] = NO_ACTION);
        let transitions = Transitions {
            first_pair: (0..=n_states as u32).collect(),
            actions,
            row_of: None,
            alike: Vec::new(),
            rows: CsrMatrix::new(starts, ColumnIndices::Explicit(entries.0), entries.1, n_states)
                .expect("every next state is in bounds"),
            terminals,
            n_actions: 1,
            input_mapping: InputMapping::identity(n_states),
        };
        Self {
            transitions: Arc::new(transitions),
            labels: Arc::new(Labels { state_names: Some(names), ..Labels::default() }),
            measures: Arc::default(),
            unmerged: None,
            ..self.to_discrete_time()
        }
        .with_rewards(rewards, self.sense())
    }
}
