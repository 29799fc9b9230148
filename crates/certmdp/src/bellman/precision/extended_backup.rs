//! Backups in double-word arithmetic, with a separate error bound for each state.
//!
//! The rounding error of an ordinary backup is proportional to the span of all values, so one huge value leaves no
//! correct digit in the others. Here a Q-value's error depends only on the values that its row reads, and a state
//! inherits only the errors of the pairs that may be its best (running error analysis; Higham, *Accuracy and
//! Stability of Numerical Algorithms*, section 3.3).

use certmdp_linalg::backend::{compute_block_len, vectorized};

use super::{DoubleWord, TripleWordSum};
use crate::Work;
use crate::bellman::{Backup, ExtendedPrecisionBackup, PairIndex, StoredOperator};
use crate::model::WeightedPair;

/// The error allowed for one double-word operation, relative to its operands. It is several hundred times the
/// actual error, so that the checker's own bound is always the tighter one.
const DOUBLE_WORD_ERROR: f64 = 256.0 * f64::EPSILON * f64::EPSILON;
/// The approximate cost of a transition probability, in multiply-adds of an ordinary backup.
const RELATIVE_COST: usize = 16;

/// A pair's Q-value in working precision.
struct QEstimate {
    value: f64,
    /// The expected magnitude of the reward and the discounted next value.
    magnitude: f64,
    /// The discounted expectation of the next states' errors.
    inherited_error: f64,
    /// Bounds the relative rounding error of a dot product with the row, and the deviation of its sum from 1.
    relative_error: f64,
}

impl QEstimate {
    fn get_radius(&self) -> f64 {
        self.relative_error * (self.magnitude + f64::MIN_POSITIVE / f64::EPSILON) + 2.0 * self.inherited_error
    }
}

impl ExtendedPrecisionBackup for StoredOperator<'_> {
    fn apply_extended(
        &self,
        values: &[DoubleWord],
        backup: &mut Backup<Self>,
        work: &mut Work,
    ) -> Vec<DoubleWord> {
        work.backups += 1;
        work.rows_read += self.rewards.len() as u64;
        backup.workspace.discard_bounds();
        let output;
        (output, backup.policy) = self.maximize_extended(values).into_iter().unzip();
        output
    }
}

impl StoredOperator<'_> {
    /// Backs up `values`, maximising over pairs. Returns each state's new value and its pair.
    fn maximize_extended(&self, values: &[DoubleWord]) -> Vec<(DoubleWord, PairIndex)> {
        let transitions = self.transitions;
        self.map_states(
            #[inline(always)]
            |state, estimates: &mut Vec<(usize, QEstimate)>| {
                let available = transitions.pairs(state).filter(|&pair| self.rewards[pair].is_finite());
                estimates.clear();
                estimates.extend(available.map(|pair| (pair, self.estimate_q_value(pair, values))));
                let lower_bounds = estimates.iter().map(|(_, q)| q.value - q.get_radius());
                let threshold = lower_bounds.fold(f64::NEG_INFINITY, f64::max);
                let mut best = (DoubleWord::from(f64::NEG_INFINITY), PairIndex(0));
                for (pair, estimate) in
                    estimates.iter().filter(|(_, q)| q.value + q.get_radius() >= threshold)
                {
                    let candidate = (self.compute_q_value(*pair, estimate, values), PairIndex::new(*pair));
                    let is_better = (candidate.0.high, candidate.0.low) > (best.0.high, best.0.low);
                    let (winner, (loser, _)) = if is_better { (candidate, best) } else { (best, candidate) };
                    // The loser can be the true maximum if its error exceeds its shortfall.
                    let shortfall = (winner.0.high - loser.high) + (winner.0.low - loser.low);
                    let error = winner.0.error.max(loser.error - shortfall / 2.0);
                    best = (DoubleWord { error, ..winner.0 }, winner.1);
                }
                best
            },
        )
    }

    /// Backs up `values` under a randomized policy, whose `choices` are given by state.
    pub(in crate::bellman) fn average_extended(
        &self,
        values: &[DoubleWord],
        choices: &[&[WeightedPair]],
    ) -> Vec<DoubleWord> {
        self.map_states(
            #[inline(always)]
            |state, _: &mut ()| {
                let (mut total, mut total_weight, mut error, mut count) =
                    (TripleWordSum::default(), TripleWordSum::default(), 0.0, 2.0);
                for &WeightedPair { pair, weight, .. } in choices[state] {
                    let q_value = self.compute_q_value(pair, &self.estimate_q_value(pair, values), values);
                    total.add_product(weight, q_value.high);
                    total.add_product(weight, q_value.low);
                    total_weight.add(weight);
                    error += weight * q_value.error + f64::MIN_POSITIVE;
                    count += 1.0;
                }
                let mean = total.divide(&total_weight);
                let error = error / total_weight.round().0 + mean.error;
                DoubleWord { error: error * (1.0 + 4.0 * count * f64::EPSILON), ..mean }
            },
        )
    }

    /// Evaluates `function` in every state, in parallel. Each block of states has its own workspace.
    fn map_states<Workspace: Default, T: Send + Clone>(
        &self,
        function: impl Fn(usize, &mut Workspace) -> T + Sync,
    ) -> Vec<T> {
        let state_count = self.context.state_count;
        let block = compute_block_len(
            state_count,
            RELATIVE_COST * (self.context.matrix.n_pairs + self.context.matrix.entry_count),
        );
        let map_block = |first: usize| {
            vectorized(
                self.context.cpu.arch,
                #[inline(always)]
                || {
                    let (mut workspace, mut results) = (Workspace::default(), Vec::with_capacity(block));
                    for state in first..state_count.min(first + block) {
                        results.push(function(state, &mut workspace));
                    }
                    results
                },
            )
        };
        self.context.cpu.parallelism.map((0..state_count).step_by(block), map_block).concat()
    }

    #[inline(always)]
    fn estimate_q_value(&self, pair: usize, values: &[DoubleWord]) -> QEstimate {
        let (transitions, reward) = (self.transitions, self.rewards[pair]);
        let (mut expectation, mut magnitude, mut error) = (0.0, 0.0, 0.0);
        for (next, probability) in transitions.rows.entries(transitions.row(pair)) {
            expectation += probability * values[next].high;
            magnitude += probability * values[next].high.abs();
            error += probability * values[next].error;
        }
        QEstimate {
            value: reward + self.context.discount * expectation,
            magnitude: reward.abs() + self.context.discount * magnitude,
            inherited_error: self.context.discount * error,
            relative_error: 8.0 * (self.context.matrix.max_row_len + 2) as f64 * f64::EPSILON,
        }
    }

    /// The row is divided exactly by its sum.
    #[inline(always)]
    fn compute_q_value(&self, pair: usize, estimate: &QEstimate, values: &[DoubleWord]) -> DoubleWord {
        let transitions = self.transitions;
        let (mut row_sum, mut expectation, mut total) =
            (TripleWordSum::default(), TripleWordSum::default(), TripleWordSum::default());
        for (next, probability) in transitions.rows.entries(transitions.row(pair)) {
            row_sum.add(probability);
            expectation.add_product(probability, values[next].high);
            expectation.add_product(probability, values[next].low);
        }
        total.add_scaled(&row_sum, self.rewards[pair]);
        total.add_scaled(&expectation, self.context.discount);
        let q_value = total.divide(&row_sum);
        let underflow = (2 * self.context.matrix.max_row_len + 32) as f64 * f64::MIN_POSITIVE;
        let error = q_value.error + DOUBLE_WORD_ERROR * estimate.magnitude + estimate.inherited_error;
        DoubleWord { error: error * (1.0 + estimate.relative_error) + underflow, ..q_value }
    }
}
