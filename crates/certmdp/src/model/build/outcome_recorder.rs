//! Collects unmerged outcomes beside a model that is built in parts.

use crate::memory::{MIN_CHECKED_BYTES, is_available};
use crate::model::{Mdp, Outcomes};

/// The outcomes with a nonzero probability, in the input's order of pairs. A pair may have none.
#[derive(Debug, Default)]
pub(crate) struct OutcomeRecorder {
    /// The index after each finished pair's last outcome.
    ends: Vec<usize>,
    next_states: Vec<u32>,
    probabilities: Vec<f64>,
    /// The rewards, then each measure.
    amounts: Vec<Vec<f64>>,
    last_measured_bytes: usize,
}

impl OutcomeRecorder {
    pub(crate) fn new(n_measures: usize) -> Self {
        Self { amounts: vec![Vec::new(); 1 + n_measures], ..Self::default() }
    }

    pub(crate) fn count_outcomes(&self) -> usize {
        self.next_states.len()
    }

    pub(crate) fn count_bytes(&self) -> usize {
        8 * self.ends.len() + (12 + 8 * self.amounts.len()) * self.count_outcomes()
    }

    /// Whether the buffers can double and leave `other_bytes` available. It measures only after they have grown.
    pub(crate) fn has_memory_to_grow(&mut self, other_bytes: usize) -> bool {
        let required_bytes = self.count_bytes() + other_bytes;
        if self.count_outcomes() == 0
            || required_bytes < self.last_measured_bytes + MIN_CHECKED_BYTES as usize
        {
            return true;
        }
        self.last_measured_bytes = required_bytes;
        is_available(required_bytes + MIN_CHECKED_BYTES as usize)
    }

    /// Adds an outcome to the open pair. `amounts` are its reward, then each measure.
    pub(crate) fn push_outcome(
        &mut self,
        next_state: usize,
        probability: f64,
        amounts: impl Iterator<Item = f64>,
    ) {
        if probability > 0.0 {
            self.next_states.push(next_state as u32);
            self.probabilities.push(probability);
            self.amounts.iter_mut().zip(amounts).for_each(|(column, amount)| column.push(amount));
        }
    }

    /// Adds several outcomes to the open pair. Each list of amounts has an entry for each, or one for all.
    #[inline]
    pub(crate) fn push_events<'a>(
        &mut self,
        probabilities: &[f64],
        next_states: &[u64],
        amounts: impl Iterator<Item = &'a [f64]>,
    ) {
        let start = self.count_outcomes();
        if probabilities.iter().all(|&probability| probability > 0.0) {
            self.next_states.extend(next_states.iter().map(|&state| state as u32));
            self.probabilities.extend_from_slice(probabilities);
            for (column, amounts) in self.amounts.iter_mut().zip(amounts) {
                column.extend_from_slice(amounts);
                column.resize(start + probabilities.len(), amounts[0]);
            }
            return;
        }
        let possible = (0..next_states.len()).filter(|&event| probabilities[event] > 0.0);
        self.next_states.extend(possible.clone().map(|event| next_states[event] as u32));
        self.probabilities.extend(possible.clone().map(|event| probabilities[event]));
        for (column, amounts) in self.amounts.iter_mut().zip(amounts) {
            column.extend(possible.clone().map(|event| amounts[event.min(amounts.len() - 1)]));
        }
    }

    pub(crate) fn finish_pair(&mut self) {
        self.ends.push(self.count_outcomes());
    }

    /// Gives no outcomes to the pairs from the open one until `pair_count`.
    pub(crate) fn skip_to_pair(&mut self, pair_count: usize) {
        self.ends.resize(pair_count, self.count_outcomes());
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let offset = self.count_outcomes();
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        self.next_states.extend(&other.next_states);
        self.probabilities.extend(&other.probabilities);
        self.amounts.iter_mut().zip(&other.amounts).for_each(|(column, amounts)| column.extend(amounts));
    }

    /// Gives these outcomes to the model that was built from them.
    pub(crate) fn attach_to(mut self, mdp: Mdp) -> Mdp {
        if self.count_outcomes() == 0 {
            return mdp;
        }
        self.skip_to_pair(mdp.n_inputs());
        let Self { ends: mut starts, next_states, probabilities, amounts, .. } = self;
        starts.insert(0, 0);
        let mut columns = amounts.into_iter().map(Some);
        let rewards = columns.next().flatten();
        // Measures without outcomes come first in the model.
        let mut measures = vec![None; mdp.measures().len() - columns.len()];
        measures.extend(columns);
        mdp.attach_trusted_outcomes(Outcomes { starts, next_states, probabilities, rewards, measures })
    }
}
