//! Validated rewards, in the sign that solvers maximize, and their statistics.

use certmdp_linalg::backend::{Parallelism, compute_block_len, zeros};

use super::labels::no_action_error;
use super::{Labels, RewardStatistics, Sense, Transitions};
use crate::ModelError;
use crate::error::check_len;

#[derive(Debug)]
pub(crate) struct Rewards {
    /// One for each pair: costs are negated, and an unavailable pair has minus infinity.
    pub(crate) values: Vec<f64>,
    pub(crate) available: usize,
    pub(crate) statistics: RewardStatistics,
    /// Only in an undiscounted uniformization of rates: each pair's exact reward minus its entry in `values`.
    /// The exact probability of staying is then 1 minus those of leaving, and a row is not divided by its sum.
    pub(crate) remainders: Option<Vec<f64>>,
}

impl Rewards {
    /// `amounts` is in the order of the input that built the transitions.
    pub(super) fn new(
        transitions: &Transitions,
        amounts: &[f64],
        sense: Sense,
        labels: &Labels,
    ) -> Result<Self, ModelError> {
        Self::with_state_offset(0, transitions, amounts, sense, labels)
    }

    /// Like `new`, for a partition of a model. Errors add `first_state` to its state indices.
    pub(super) fn with_state_offset(
        first_state: usize,
        transitions: &Transitions,
        amounts: &[f64],
        sense: Sense,
        labels: &Labels,
    ) -> Result<Self, ModelError> {
        check_len(&format!("{}s", sense.noun()), amounts.len(), transitions.input_mapping.n_inputs, "pairs")?;
        let (n_states, n_pairs) = (transitions.n_states(), transitions.actions.len());
        let mut values: Vec<f64> = zeros(n_pairs);
        let block_size = 8 * compute_block_len(n_states, n_pairs);
        let mut remaining = &mut values[..];
        let jobs = (0..n_states.div_ceil(block_size)).map(|k| {
            let states = k * block_size..n_states.min((k + 1) * block_size);
            let len = transitions.first_pair[states.end] - transitions.first_pair[states.start];
            (states, remaining.split_off_mut(..len as usize).unwrap_or_default())
        });
        let copy_block = |(states, slots): (std::ops::Range<usize>, &mut [f64])| {
            let (mut available, mut statistics, mut slots) =
                (0, RewardStatistics::empty(sense), slots.iter_mut());
            for state in states {
                let mut best = f64::NEG_INFINITY;
                for (pair, slot) in transitions.pairs(state).zip(&mut slots) {
                    let reward = transitions
                        .input_mapping
                        .input_index(pair)
                        .map_or(0.0, |input| sense.signed(amounts[input]));
                    if reward == f64::NEG_INFINITY
                        || transitions.rows.row_range(transitions.row(pair)).is_empty()
                    {
                        *slot = f64::NEG_INFINITY;
                        continue;
                    }
                    if !reward.is_finite() {
                        let (noun, unavailable) = (sense.noun(), sense.worst());
                        let amount = sense.signed(reward);
                        let message = format!(
                            "the {noun} is {amount}; give a finite number, or {unavailable} to rule the action out"
                        );
                        return Err(labels.error(
                            first_state + state,
                            Some(transitions.actions[pair] as usize),
                            message,
                        ));
                    }
                    *slot = reward;
                    available += 1;
                    best = if reward > best { reward } else { best };
                    statistics.add_pair(reward);
                }
                if best == f64::NEG_INFINITY {
                    return Err(no_action_error(labels, first_state + state));
                }
                statistics.add_state(best);
            }
            Ok((available, statistics))
        };
        let join = |all: Result<(usize, RewardStatistics), ModelError>,
                    part: Result<(usize, RewardStatistics), ModelError>| {
            let (all, part) = (all?, part?);
            Ok((all.0 + part.0, all.1.join(part.1)))
        };
        let (available, statistics) =
            Parallelism::ALL.fold(jobs, copy_block, Ok((0, RewardStatistics::empty(sense))), join)?;
        Ok(Self { values, available, statistics, remainders: None })
    }
}
