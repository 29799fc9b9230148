//! The rows of a pair whose reward or measures depend on the outcome.

use certmdp::{Expectation, Mdp, Outcomes, is_near_one};

/// A model's unmerged outcomes, if it has amounts that depend on them.
pub(crate) struct OutcomeRows<'a> {
    mdp: &'a Mdp,
    outcomes: Outcomes,
}

/// One outcome, with its reward and then each measure.
pub(super) struct OutcomeRow {
    pub(super) next_state: usize,
    pub(super) probability: f64,
    pub(super) amounts: Vec<f64>,
}

impl<'a> OutcomeRows<'a> {
    pub(crate) fn new(mdp: &'a Mdp) -> Option<Self> {
        let outcomes = mdp.unmerged_outcomes().filter(|_| !mdp.has_rates())?;
        let has_amounts = outcomes.rewards.is_some() || outcomes.measures.iter().any(Option::is_some);
        has_amounts.then_some(Self { mdp, outcomes })
    }

    pub(crate) fn len(&self) -> usize {
        self.outcomes.probabilities.len()
    }

    /// The pair's outcomes in their original order; none if all have the same amounts.
    pub(super) fn get_rows(&self, pair: usize) -> Option<Vec<OutcomeRow>> {
        let Outcomes { next_states, probabilities, rewards, measures, .. } = &self.outcomes;
        let range = self.outcomes.span(self.mdp.input_position(pair)?);
        // The reader merges and rescales unscaled probabilities as the builder did, with the same rounding.
        let sum: f64 = probabilities[range.clone()].iter().sum();
        let divisor = if is_near_one(sum) { 1.0 } else { sum };
        let build_row = |index: usize| OutcomeRow {
            next_state: next_states[index] as usize,
            probability: probabilities[index] / divisor,
            amounts: ([rewards].into_iter().chain(measures).zip(self.mdp.amounts(pair)))
                .map(|(column, expected)| column.as_ref().map_or(expected, |column| column[index]))
                .collect(),
        };
        let rows: Vec<_> = range.filter(|&index| probabilities[index] != 0.0).map(build_row).collect();
        rows.iter().any(|row| row.amounts != rows[0].amounts).then_some(rows)
    }

    /// For each column, the pair's stored expectation minus that of `rows`: a rounding error,
    /// usually 0. Writing it as an unconditional amount makes the expectation read back exactly.
    pub(super) fn compute_residuals(&self, pair: usize, rows: &[OutcomeRow]) -> Vec<f64> {
        let compute_residual = |(column, expected): (usize, f64)| {
            let mut mean = Expectation::default();
            rows.iter().for_each(|row| mean.add(row.probability, row.amounts[column]));
            if mean.value() == expected { 0.0 } else { expected - mean.value() }
        };
        self.mdp.amounts(pair).enumerate().map(compute_residual).collect()
    }
}
