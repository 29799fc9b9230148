//! One pass over the generated rows of a matrix-free model, which validates them and collects statistics.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use certmdp_linalg::backend::Parallelism;

use crate::ModelError;
use crate::model::{
    MAX_COUNT, MatrixStatistics, RewardStatistics, RowGenerator, Share, Step, TERMINAL_ACTION, is_near_one,
};

/// The block count is fixed, because the work per state is not known yet.
const BLOCK_COUNT: usize = 256;

pub(crate) struct ModelScan {
    pub(crate) matrix: MatrixStatistics,
    pub(crate) reward_statistics: RewardStatistics,
    /// Indices relative to the first scanned state.
    pub(crate) terminals: Vec<u32>,
}

impl ModelScan {
    /// Scans a range of states, and calls `mark_successor` with each state that they lead to.
    pub(crate) fn new(
        model: &dyn RowGenerator,
        (n_states, states): (usize, Range<usize>),
        mark_successor: &(impl Fn(usize) + Sync),
        parallelism: Parallelism,
    ) -> Result<Self, ModelError> {
        let empty = || Self {
            matrix: MatrixStatistics::default(),
            reward_statistics: RewardStatistics::empty(model.sense()),
            terminals: Vec::new(),
        };
        let block_size = states.len().div_ceil(BLOCK_COUNT).max(64);
        let scan_block = |first: usize| {
            let (mut scan, mut step) = (empty(), Step::new());
            for state in first..states.end.min(first + block_size) {
                let (mut best, mut is_valid) = (f64::NEG_INFINITY, true);
                model.pairs(state, &mut step, &mut |action, step| {
                    scan.terminals
                        .extend((action == TERMINAL_ACTION).then_some((state - states.start) as u32));
                    let reward = scan.reward_statistics.sense.signed(step.expected_amount());
                    is_valid &=
                        action as usize != MAX_COUNT && scan.add_pair(reward, step, n_states, mark_successor);
                    best = best.max(reward);
                });
                if !is_valid || best == f64::NEG_INFINITY {
                    return Err(describe_invalid_state(model, n_states, state));
                }
                scan.matrix.n_states += 1;
                scan.reward_statistics.add_state(best);
            }
            Ok(scan)
        };
        parallelism.fold(states.clone().step_by(block_size), scan_block, Ok(empty()), |all, part| {
            Ok(all?.join(part?))
        })
    }

    /// Adds a pair to the statistics. Returns false if it is invalid.
    fn add_pair(
        &mut self,
        reward: f64,
        step: &Step<usize>,
        n_states: usize,
        mark_successor: &(impl Fn(usize) + Sync),
    ) -> bool {
        if reward == f64::NEG_INFINITY {
            return true;
        }
        let (mut len, mut sum) = (0, 0.0);
        for (next, probability) in step.entries() {
            if next >= n_states || probability < 0.0 {
                return false;
            }
            mark_successor(next);
            (len, sum) = (len + 1, sum + probability);
        }
        self.matrix = self.matrix.join(MatrixStatistics {
            n_pairs: 1,
            n_rows: 1,
            entry_count: len,
            max_row_len: len,
            ..MatrixStatistics::default()
        });
        self.reward_statistics.add_pair(reward);
        reward.is_finite() && is_near_one(sum)
    }

    fn join(mut self, next: Self) -> Self {
        self.terminals.extend(next.terminals);
        Self {
            matrix: self.matrix.join(next.matrix),
            reward_statistics: self.reward_statistics.join(next.reward_statistics),
            ..self
        }
    }
}

/// Builds the stored form of the state, to get the same error message as for a stored model.
fn describe_invalid_state(model: &dyn RowGenerator, n_states: usize, state: usize) -> ModelError {
    Share::generate(model, n_states, state..state + 1).err().unwrap_or_else(|| nondeterminism_error(state))
}

/// Returns an error if the model generates different rows on a second call, for a sample of the states.
pub(crate) fn check_determinism(model: &dyn RowGenerator, states: Range<usize>) -> Result<(), ModelError> {
    const SAMPLE_SIZE: usize = 257;
    let digest = |state: usize| {
        let mut hasher = DefaultHasher::new();
        model.pairs(state, &mut Step::new(), &mut |action, step| {
            (action, step.expected_amount().to_bits()).hash(&mut hasher);
            step.entries().for_each(|(next, probability)| (next, probability.to_bits()).hash(&mut hasher));
        });
        hasher.finish()
    };
    let sample = states.clone().step_by(states.len().div_ceil(SAMPLE_SIZE));
    let first: Vec<(usize, u64)> = sample.map(|state| (state, digest(state))).collect();
    let changed = first.into_iter().rev().find(|&(state, before)| digest(state) != before);
    changed.map_or(Ok(()), |(state, _)| Err(nondeterminism_error(state)))
}

fn nondeterminism_error(state: usize) -> ModelError {
    let message = "the model gave two different answers for it; without stored rows, it must repeat them exactly. \
                Seed any random numbers by the state and the action";
    crate::model::Labels::default().error(state, None, message)
}
