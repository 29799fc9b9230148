//! Merges the outcomes of a block of pairs into CSR rows. Blocks are independent, so they are built in
//! parallel.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::store::OutcomeRetention;
use crate::model::{OutcomeRecorder, is_numerically_zero};
use crate::{Expectation, Sense};

/// An error in a pair's outcomes, with the index of the event.
pub(super) enum EventError {
    Probability(usize, f64),
    OffGrid(usize),
    ZeroTotalProbability,
}

pub(super) struct PairRecord {
    pub(super) state: u32,
    pub(super) action: u32,
    pub(super) reward: f64,
    /// The end offset of its row in `columns` and `values`.
    pub(super) end: usize,
    pub(super) hash: u32,
}

pub(super) struct PairBlock {
    pub(super) pairs: Vec<PairRecord>,
    pub(super) columns: Vec<u32>,
    pub(super) values: Vec<f64>,
    /// The expected amount of each measure, in pair-major order.
    pub(super) amounts: Vec<f64>,
    /// The events of the pairs that `retention` selects.
    pub(super) recorder: OutcomeRecorder,
    retention: OutcomeRetention,
    /// Whether the events of some pair differ in an amount.
    pub(super) varies: bool,
    n_states: u64,
    unavailable_reward: f64,
    entries: Vec<(u32, f64)>,
}

/// `amounts` has one entry per event, or a single entry for all events.
#[inline]
fn compute_expectation(probabilities: &[f64], amounts: &[f64]) -> Expectation {
    let mut expectation = Expectation::default();
    match amounts {
        [amount] => expectation.add(1.0, *amount),
        _ => probabilities
            .iter()
            .zip(amounts)
            .filter(|(p, _)| **p > 0.0)
            .for_each(|(&p, &amount)| expectation.add(p, amount)),
    }
    expectation
}

impl PairBlock {
    pub(super) fn new(
        n_states: usize,
        sense: Sense,
        capacity: usize,
        n_measures: usize,
        retention: OutcomeRetention,
    ) -> Self {
        Self {
            pairs: Vec::new(),
            columns: Vec::with_capacity(capacity),
            values: Vec::with_capacity(capacity),
            amounts: Vec::new(),
            recorder: OutcomeRecorder::new(n_measures),
            retention,
            varies: false,
            n_states: n_states as u64,
            unavailable_reward: sense.signed(f64::NEG_INFINITY),
            entries: Vec::new(),
        }
    }

    /// Adds a pair, unless its reward is `unavailable_reward`. The target of an event with probability 0 is
    /// not checked. `amounts` yields the rewards, then each measure's amounts.
    #[inline]
    pub(super) fn push<'a>(
        &mut self,
        (state, action): (usize, usize),
        probabilities: &[f64],
        targets: &[u64],
        amounts: impl Iterator<Item = &'a [f64]> + Clone,
    ) -> Result<(), EventError> {
        let mut means = amounts.clone().map(|amounts| compute_expectation(probabilities, amounts));
        let reward = means.next().expect("the rewards come first");
        let (reward, mut varies) = (reward.value(), reward.varies());
        if reward == self.unavailable_reward {
            return Ok(());
        }
        let entries = &mut self.entries;
        entries.clear();
        for (event, (&p, &target)) in probabilities.iter().zip(targets).enumerate() {
            if !(p > 0.0 && p < f64::INFINITY) {
                if is_numerically_zero(p) {
                    continue;
                }
                return Err(EventError::Probability(event, p));
            }
            if target >= self.n_states {
                return Err(EventError::OffGrid(event));
            }
            match entries.last_mut() {
                Some((last, sum)) if *last == target as u32 => *sum += p,
                _ => entries.push((target as u32, p)),
            }
        }
        if entries.is_empty() {
            return Err(EventError::ZeroTotalProbability);
        }
        // The next state is usually monotone in the event index, which avoids the sort.
        if entries.is_sorted_by(|a, b| a.0 > b.0) {
            entries.reverse();
        } else if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_by_key(|&(target, _)| target);
            entries.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
        }
        let start = self.values.len();
        self.columns.extend(entries.iter().map(|entry| entry.0));
        self.values.extend(entries.iter().map(|entry| entry.1));
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(bytemuck::cast_slice(&self.columns[start..]));
        hasher.write(bytemuck::cast_slice(&self.values[start..]));
        let (end, hash) = (self.values.len(), hasher.finish() as u32);
        self.pairs.push(PairRecord { state: state as u32, action: action as u32, reward, end, hash });
        self.amounts.extend(means.inspect(|mean| varies |= mean.varies()).map(|mean| mean.value()));
        self.varies |= varies;
        match (self.retention, varies) {
            (OutcomeRetention::All, _) | (OutcomeRetention::Varying, true) => {
                self.recorder.push_events(probabilities, targets, amounts);
                self.recorder.finish_pair();
            }
            (OutcomeRetention::Varying, false) => self.recorder.finish_pair(),
            (OutcomeRetention::Disabled, _) => {}
        }
        Ok(())
    }
}
