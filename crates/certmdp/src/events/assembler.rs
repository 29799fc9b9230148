//! Collects the state-action pairs of an event model, and passes them to the model's validation.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Mutex;

use certmdp_linalg::backend::Parallelism;

use super::Grid;
use super::pair_block::{EventError, PairBlock};
use super::store::{OutcomeRetention, PairStore};
use crate::memory::check_available;
use crate::{MAX_COUNT, Mdp, ModelError, Options, Size};

/// Builds a model from [batches](super::Batch) of outcomes.
pub struct Assembler {
    pub(super) grid: Grid,
    pub(super) n_actions: usize,
    pub(super) options: Options,
    pub(super) store: PairStore,
    /// A copy of `store.retention`, because `store` is locked while blocks are built.
    retention: OutcomeRetention,
    /// Blocks that are merged but not yet stored.
    pending_blocks: Vec<PairBlock>,
}

impl Assembler {
    /// Creates an empty assembler. `grid` defines the state coordinates. Only the names of `options.measures`
    /// are used: the amounts come with the outcomes.
    pub fn new(grid: Grid, n_actions: usize, mut options: Options) -> Result<Self, ModelError> {
        let n_states = grid.n_states();
        if n_actions == 0 || n_states.saturating_mul(n_actions) > MAX_COUNT {
            return Err(ModelError::new(format!(
                "{n_states} states and {n_actions} actions must make from 1 to {MAX_COUNT} pairs"
            )));
        }
        let min_size = Size { states: n_states, pairs: n_states, nonzeros: 0 };
        let label_bytes = grid.estimate_label_bytes() + 56.0 * n_actions as f64;
        check_available(min_size.model_bytes() + min_size.solve_bytes() + label_bytes, 0.0, || {
            format!("a model of {n_states} states and {n_actions} actions")
        })?;
        grid.set_labels(&mut options.labels)?;
        options.labels.action_names.get_or_insert_with(|| (0..n_actions).map(|k| k.to_string()).collect());
        let store = PairStore::new(n_states * n_actions, options.measures.len());
        Ok(Self { grid, n_actions, options, retention: store.retention, store, pending_blocks: Vec::new() })
    }

    /// Whether the model is to keep each pair's events, which [`simulate`](crate::analysis::simulate()) then draws.
    /// Call it before the first batch. By default the model keeps the events whose amounts differ, unless they would
    /// take more than about half of the available memory. A model that loses such events is
    /// [marked](Mdp::has_averaged_outcomes).
    pub fn keep_outcomes(&mut self, keep: bool) {
        self.store.retention = if keep { OutcomeRetention::All } else { OutcomeRetention::Disabled };
        self.store.is_retention_fixed = true;
    }

    pub(super) fn create_block(&self, capacity: usize) -> PairBlock {
        PairBlock::new(
            self.grid.n_states(),
            self.options.sense,
            capacity,
            self.options.measures.len(),
            self.retention,
        )
    }

    /// Merges the blocks of `range` in parallel. Storing is serial, so one job concurrently stores the blocks
    /// of the previous call.
    pub(super) fn merge_blocks(
        &mut self,
        range: Range<usize>,
        block_size: usize,
        merge: impl Fn(&Self, Range<usize>) -> Result<PairBlock, ModelError> + Sync,
    ) -> Result<(), ModelError> {
        const UNCONTENDED_LOCK: &str = "only one job takes the lock";
        self.store.reserve(&self.pending_blocks)?;
        self.retention = self.store.retention;
        let store = Mutex::new(std::mem::take(&mut self.store));
        let blocks = Parallelism::ALL.map(0..1 + range.len().div_ceil(block_size), |job| {
            let Some(block_index) = job.checked_sub(1) else {
                let mut store = store.lock().expect(UNCONTENDED_LOCK);
                self.pending_blocks.iter().for_each(|pending| store.append_block(pending));
                return None;
            };
            let first = range.start + block_index * block_size;
            Some(merge(self, first..range.end.min(first + block_size)))
        });
        self.store = store.into_inner().expect(UNCONTENDED_LOCK);
        self.pending_blocks.clear();
        self.pending_blocks = blocks.into_iter().flatten().collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Converts an [`EventError`] to a [`ModelError`]. `describe_off_grid` describes an event's invalid next
    /// state.
    pub(super) fn build_event_error<Name: Display>(
        &self,
        (state, action): (usize, usize),
        error: EventError,
        event_name: impl Fn(usize) -> Name,
        describe_off_grid: impl FnOnce(usize) -> String,
    ) -> ModelError {
        let labels = &self.options.labels;
        let (event, problem) = match error {
            EventError::Probability(event, p) => {
                (event, format!("the probability is {p}; it must be a number from 0 to 1"))
            }
            EventError::OffGrid(event) => (event, describe_off_grid(event)),
            EventError::ZeroTotalProbability => {
                let problem = "every event has the probability 0; correct them, or rule the action out";
                return labels.error(state, Some(action), problem);
            }
        };
        let (state_name, action_name) = (labels.state_name(state), labels.action_name(action));
        let message =
            format!("state {state_name}, action {action_name}, event {}: {problem}", event_name(event));
        ModelError { state: Some(state), action: Some(action), message: message.into() }
    }

    /// Validates and builds the model.
    pub fn finish(mut self) -> Result<Mdp, ModelError> {
        self.store.reserve(&self.pending_blocks)?;
        self.pending_blocks.drain(..).for_each(|pending| self.store.append_block(&pending));
        let (amounts, n_measures) = (std::mem::take(&mut self.store.amounts), self.options.measures.len());
        for (k, measure) in self.options.measures.iter_mut().enumerate() {
            measure.amounts = amounts.iter().skip(k).step_by(n_measures).copied().collect();
        }
        drop(amounts);
        self.store.release_outcomes_if_needed(self.grid.n_states());
        let mdp = Mdp::from_pairs(&self.store.finish(self.grid.n_states()), self.options)?;
        Ok(self.store.attach_outcomes(mdp))
    }
}
