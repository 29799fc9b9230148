//! Accumulates the rewards, or one measure, of a builder's pairs.

use crate::model::Expectation;

/// Stores amounts by outcome only once some pair's outcomes have different amounts.
#[derive(Clone, Debug, Default)]
pub(super) struct RewardAccumulator {
    /// The expected amount of each finished pair.
    pub(super) expected: Vec<f64>,
    pub(super) by_outcome: Option<Vec<f64>>,
    /// The open pair's amount that is common to all outcomes.
    pub(super) base_amount: f64,
    /// The additional amounts of the open pair's first outcomes.
    outcome_amounts: Vec<f64>,
}

impl RewardAccumulator {
    pub(super) fn with_pair_count(n_pairs: usize) -> Self {
        Self { expected: vec![0.0; n_pairs], ..Self::default() }
    }

    /// `outcome` is relative to the open pair's first outcome.
    pub(super) fn add_outcome_amount(&mut self, outcome: usize, amount: f64) {
        self.outcome_amounts.resize(outcome + 1, 0.0);
        self.outcome_amounts[outcome] += amount;
    }

    /// Finishes the open pair, whose outcomes have these probabilities. `starts` ends with its start.
    #[inline]
    pub(super) fn finish_pair(&mut self, starts: &[usize], probabilities: &[f64]) {
        let base_amount = std::mem::take(&mut self.base_amount);
        if self.outcome_amounts.is_empty() && self.by_outcome.is_none() {
            return self.expected.push(base_amount);
        }
        self.outcome_amounts.resize(probabilities.len(), 0.0);
        let mut mean = Expectation::default();
        probabilities.iter().zip(&self.outcome_amounts).for_each(|(&p, &amount)| mean.add(p, amount));
        if mean.varies() && self.by_outcome.is_none() {
            let finished_pairs = starts.array_windows().zip(&self.expected);
            let repeated =
                finished_pairs.flat_map(|(&[start, end], &amount)| std::iter::repeat_n(amount, end - start));
            self.by_outcome = Some(repeated.collect());
        }
        if let Some(amounts) = &mut self.by_outcome {
            amounts.extend(self.outcome_amounts.iter().map(|amount| base_amount + amount));
        }
        self.outcome_amounts.clear();
        self.expected.push(base_amount + mean.value());
    }
}
