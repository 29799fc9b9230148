//! Builds an event model from a step function, which is called for each state and action.

use std::ops::Range;

use super::grid::INVALID_INDEX;
use super::pair_block::PairBlock;
use super::{Assembler, Grid};
use crate::{Mdp, ModelError, Options};

/// A job processes one block, and a batch of blocks is buffered before it is stored.
const PAIRS_PER_BLOCK: usize = 512;
const BLOCKS_PER_BATCH: usize = 32;

/// Collects the outcomes of one pair. Errors index the events from 0, in insertion order.
pub struct Outcomes<'a> {
    grid: &'a Grid,
    probabilities: Vec<f64>,
    targets: Vec<u64>,
    /// The rewards, then each measure.
    amounts: Vec<Vec<f64>>,
    /// The first off-grid next state with a nonzero probability.
    invalid_state: Option<Vec<i64>>,
}

impl Outcomes<'_> {
    /// Adds an event, with the coordinates of its next state and its reward or cost.
    pub fn add(&mut self, probability: f64, next: &[i64], reward: f64) {
        self.add_measured(probability, next, reward, &[]);
    }

    /// Like [`add`](Self::add), with an amount for each of the model's measures. Missing ones are 0.
    pub fn add_measured(&mut self, probability: f64, next: &[i64], reward: f64, amounts: &[f64]) {
        let target = self.grid.state(next);
        if target.is_none() && probability != 0.0 {
            self.invalid_state.get_or_insert_with(|| next.to_vec());
        }
        self.probabilities.push(probability);
        self.targets.push(target.map_or(INVALID_INDEX, |state| state as u64));
        let event_amounts = [&reward].into_iter().chain(amounts).chain(std::iter::repeat(&0.0));
        self.amounts.iter_mut().zip(event_amounts).for_each(|(list, &amount)| list.push(amount));
    }

    fn clear(&mut self) {
        self.probabilities.clear();
        self.targets.clear();
        self.amounts.iter_mut().for_each(Vec::clear);
        self.invalid_state = None;
    }

    fn describe_invalid_state(&self) -> String {
        let (next, axes) = (self.invalid_state.as_deref().unwrap_or_default(), &self.grid.axes);
        match axes
            .iter()
            .zip(next)
            .find(|((axis, _), coordinate)| axis.find_coordinate_index(**coordinate) == INVALID_INDEX)
        {
            Some(((axis, _), &coordinate)) if next.len() == axes.len() => {
                axis.describe_invalid_level(coordinate as f64)
            }
            _ => format!("the next state is {next:?}; give a coordinate for each of the {} axes", axes.len()),
        }
    }
}

/// Builds a model from `step(state, action, outcomes)`, which gets the state's coordinates and adds the events.
///
/// An action without events is unavailable. `step` is not called for `options.terminals`, and it is called
/// from several threads. The options are as for [`Assembler::new`].
pub fn build(
    grid: Grid,
    n_actions: usize,
    options: Options,
    step: impl Fn(&[i64], usize, &mut Outcomes) + Sync,
) -> Result<Mdp, ModelError> {
    let n_states = grid.n_states();
    let mut assembler = Assembler::new(grid, n_actions, options)?;
    assembler.options.terminals.sort_unstable();
    let block_size = PAIRS_PER_BLOCK.div_ceil(n_actions);
    for first in (0..n_states).step_by(block_size * BLOCKS_PER_BATCH) {
        let states = first..n_states.min(first + block_size * BLOCKS_PER_BATCH);
        assembler
            .merge_blocks(states, block_size, |assembler, states| assembler.collect_block(states, &step))?;
    }
    assembler.finish()
}

impl Assembler {
    fn collect_block(
        &self,
        states: Range<usize>,
        step: &impl Fn(&[i64], usize, &mut Outcomes),
    ) -> Result<PairBlock, ModelError> {
        let (probabilities, targets, invalid_state) = Default::default();
        let amounts = vec![Vec::new(); 1 + self.options.measures.len()];
        let mut outcomes = Outcomes { grid: &self.grid, probabilities, targets, amounts, invalid_state };
        let mut block = self.create_block(0);
        for state in states.filter(|state| self.options.terminals.binary_search(state).is_err()) {
            let coordinates: Vec<i64> = self.grid.coordinates(state).collect();
            for action in 0..self.n_actions {
                outcomes.clear();
                step(&coordinates, action, &mut outcomes);
                let Outcomes { probabilities, targets, amounts, .. } = &outcomes;
                if probabilities.is_empty() {
                    continue;
                }
                let (pair, amounts) = ((state, action), amounts.iter().map(Vec::as_slice));
                block.push(pair, probabilities, targets, amounts).map_err(|error| {
                    self.build_event_error(pair, error, |event| event, |_| outcomes.describe_invalid_state())
                })?;
            }
        }
        Ok(block)
    }
}
