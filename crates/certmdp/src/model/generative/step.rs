//! How a user's model describes one state-action pair.

use crate::model::Expectation;

/// What one action does in one state.
#[derive(Debug)]
pub struct Step<S> {
    pub(in crate::model) reward: f64,
    /// `(next state, probability, amount)`.
    pub(in crate::model) outcomes: Vec<(S, f64, f64)>,
    /// `(outcome index, if it applies to one outcome; measure; amount)`.
    pub(in crate::model) measures: Vec<(Option<usize>, usize, f64)>,
}

impl<S> Step<S> {
    pub(crate) fn new() -> Self {
        Self { reward: 0.0, outcomes: Vec::new(), measures: Vec::new() }
    }

    pub(in crate::model) fn clear(&mut self) {
        self.reward = 0.0;
        self.outcomes.clear();
        self.measures.clear();
    }

    /// The expected reward or cost.
    #[inline]
    pub(crate) fn expected_amount(&self) -> f64 {
        if self.outcomes.iter().all(|&(_, _, amount)| amount == 0.0) {
            return self.reward;
        }
        let mut expectation = Expectation::default();
        self.outcomes.iter().for_each(|&(_, probability, amount)| expectation.add(probability, amount));
        self.reward + expectation.value()
    }

    /// Adds a reward or cost that is paid on every outcome.
    pub fn reward(&mut self, amount: f64) -> &mut Self {
        self.reward += amount;
        self
    }

    /// Adds a next state. Probabilities of the same next state add up.
    pub fn outcome(&mut self, next: S, probability: f64) -> &mut Self {
        self.paid_outcome(next, probability, 0.0)
    }

    /// Adds a next state, with a reward or cost that is paid on this outcome only.
    pub fn paid_outcome(&mut self, next: S, probability: f64, amount: f64) -> &mut Self {
        self.outcomes.push((next, probability, amount));
        self
    }

    /// Adds an amount, on every outcome, of the measure at this position in [`Model::measures`](crate::Model::measures).
    pub fn measure(&mut self, measure: usize, amount: f64) -> &mut Self {
        self.measures.push((None, measure, amount));
        self
    }

    /// Adds an amount of a measure that accrues only on the outcome that was added last.
    ///
    /// # Panics
    /// If there is no outcome yet.
    pub fn outcome_measure(&mut self, measure: usize, amount: f64) -> &mut Self {
        let last = self.outcomes.len().checked_sub(1).expect("add the outcome first");
        self.measures.push((Some(last), measure, amount));
        self
    }
}

impl Step<usize> {
    /// The next states with a nonzero probability, in insertion order, with their probabilities.
    #[inline(always)]
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.outcomes.iter().map(|&(next, probability, _)| (next, probability)).filter(|&(_, p)| p != 0.0)
    }
}
