//! A partition of a model: the rows of the consecutive states that one rank owns.

use std::ops::Range;
use std::sync::Arc;

use super::build::arrays::{EmptyRowMeaning, check_counts};
use super::build::drain::{build_draining, pairs_without_rows};
use super::{Entries, Indices, Labels, MAX_COUNT, Mdp, Options, RowGenerator, Sense, Step, TERMINAL_ACTION};
use crate::ModelError;
use crate::memory::GrowthGuard;

/// The range of states of partition `part` out of `parts`. The sizes differ by at most one state.
pub fn share_of(n_states: usize, part: usize, parts: usize) -> Range<usize> {
    let start = |part: usize| (n_states as u128 * part as u128 / parts as u128) as usize;
    start(part)..start(part + 1)
}

/// Some consecutive states of a model, with their pairs and rows, validated and stored as a whole model's are.
#[derive(Clone, Debug)]
pub struct Share {
    first_state: usize,
    /// It has only these states, but its columns are global state indices. Kernels would read out of bounds,
    /// so it must never be exposed to a user.
    pub(crate) stored: Mdp,
}

impl Share {
    /// Like [`Mdp::from_entries`] for a range of states, and also returns the labels. Pairs of other states
    /// are skipped, and an empty row is an error.
    pub fn from_entries(
        (n_states, states): (usize, Range<usize>),
        pairs: (Indices, Indices),
        rewards: &[f64],
        rows: (&[usize], &mut dyn Entries),
        options: Options,
    ) -> Result<(Self, Labels), ModelError> {
        if states.start > states.end || states.end > n_states {
            return Err(ModelError::new(format!(
                "the states {states:?} are not among the {n_states} that there are"
            )));
        }
        let (first_state, pairs) = (states.start, pairs_without_rows(n_states, pairs, rewards));
        let mut stored = build_draining((&pairs, states), rows, options, EmptyRowMeaning::Invalid)?;
        let labels = Arc::unwrap_or_clone(std::mem::take(&mut stored.labels));
        Ok((Self { first_state, stored }, labels))
    }

    pub(crate) fn generate(
        model: &dyn RowGenerator,
        n_states: usize,
        states: Range<usize>,
    ) -> Result<Self, ModelError> {
        let mut options = Options { sense: model.sense(), ..Options::default() };
        let (mut pairs, mut entries) = (<(Vec<u32>, Vec<u32>)>::default(), <(Vec<u32>, Vec<f64>)>::default());
        let (mut step, mut row, mut rewards, mut starts) = (Step::new(), Vec::new(), Vec::new(), vec![0]);
        let mut guard = GrowthGuard::default();
        for state in states.clone() {
            guard.check(24 * rewards.len() + 12 * entries.0.len(), || {
                format!("storing the states {states:?}")
            })?;
            check_counts(n_states, rewards.len())?;
            model.pairs(state, &mut step, &mut |action, step| {
                if action == TERMINAL_ACTION {
                    return options.terminals.push(state);
                }
                // Canonical rows are stored without a second copy. Invalid entries are not merged, so that
                // validation finds them.
                row.splice(.., step.entries());
                row.sort_by_key(|&(next, _)| next);
                let duplicate_groups = row.chunk_by(|a, b| a.0 == b.0 && a.1 > 0.0 && b.1 > 0.0);
                entries.extend(duplicate_groups.map(|duplicates| {
                    (
                        duplicates[0].0.min(MAX_COUNT) as u32,
                        duplicates.iter().map(|entry| entry.1).sum::<f64>(),
                    )
                }));
                pairs.extend([(state as u32, action)]);
                rewards.push(step.expected_amount());
                starts.push(entries.0.len());
            });
        }
        let pairs = (pairs.0[..].into(), pairs.1[..].into());
        Ok(Self::from_entries((n_states, states), pairs, &rewards, (&starts, &mut entries), options)?.0)
    }

    /// The number of states in the whole model.
    pub fn n_states(&self) -> usize {
        self.stored.transitions.rows.column_count()
    }

    /// The states of this partition.
    pub fn states(&self) -> Range<usize> {
        self.first_state..self.first_state + self.stored.n_states()
    }

    /// Whether it holds rewards or costs.
    pub fn sense(&self) -> Sense {
        self.stored.sense()
    }

    /// The [action](Mdp::action), [reward](Mdp::reward) and [outcomes](Mdp::outcomes) of each available pair of
    /// one of its states.
    pub fn pairs(
        &self,
        state: usize,
    ) -> impl Iterator<Item = (Option<usize>, f64, impl Iterator<Item = (usize, f64)>)> {
        let mdp = &self.stored;
        mdp.available_pairs(state - self.first_state)
            .map(|pair| (mdp.action(pair), mdp.reward(pair), mdp.outcomes(pair)))
    }
}
