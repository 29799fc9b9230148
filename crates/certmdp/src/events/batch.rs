//! Outcomes in arrays, as vectorised code computes them.

use std::ops::Range;

use certmdp_linalg::backend::compute_block_len;

use super::grid::INVALID_INDEX;
use super::pair_block::PairBlock;
use super::{Assembler, Axis};
use crate::ModelError;
use crate::error::check_len;
use crate::memory::check_available;

/// A value for each outcome of a [`Batch`], broadcast along the dimensions that it does not depend on.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a, T> {
    /// In row-major order.
    pub values: &'a [T],
    /// Each length is the batch's or, as in NumPy's broadcasting, 1.
    pub shape: [usize; 3],
}

impl<'a, T> Column<'a, T> {
    fn broadcasts_to(&self, shape: [usize; 3]) -> bool {
        self.shape.iter().zip(shape).all(|(&length, batch_length)| length == 1 || length == batch_length)
            && self.values.len() == self.shape.iter().product::<usize>()
    }

    /// A pair's values: one per event, or a single value for all events.
    #[inline(always)]
    fn get_pair_values(&self, group: usize, member: usize) -> &'a [T] {
        let [groups, members, events] = self.shape;
        &self.values[(group.min(groups - 1) * members + member.min(members - 1)) * events..][..events]
    }
}

/// The next state's level on one axis.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Places<'a> {
    Integers(Column<'a, i64>),
    Reals(Column<'a, f64>),
}

impl Places<'_> {
    fn broadcasts_to(&self, shape: [usize; 3]) -> bool {
        match self {
            Self::Integers(column) => column.broadcasts_to(shape),
            Self::Reals(column) => column.broadcasts_to(shape),
        }
    }

    fn is_common_to_group(&self) -> bool {
        matches!(
            self,
            Self::Integers(Column { shape: [_, 1, _], .. }) | Self::Reals(Column { shape: [_, 1, _], .. })
        )
    }

    /// Adds this axis's offset to the index of each event's next state.
    #[inline]
    fn add_to(&self, targets: &mut [u64], (axis, stride): &(Axis, u64), group: usize, member: usize) {
        #[inline(always)]
        fn add<T: Copy>(targets: &mut [u64], levels: &[T], stride: u64, find_index: impl Fn(T) -> u64) {
            let offset = |level| (stride * find_index(level)).min(INVALID_INDEX);
            if let &[level] = levels {
                let offset = offset(level);
                targets.iter_mut().for_each(|target| *target += offset);
            } else {
                targets.iter_mut().zip(levels).for_each(|(target, &level)| *target += offset(level));
            }
        }
        match self {
            Self::Integers(column) => add(targets, column.get_pair_values(group, member), *stride, |level| {
                axis.find_integer_index(level)
            }),
            Self::Reals(column) => {
                add(targets, column.get_pair_values(group, member), *stride, |level| axis.find_index(level))
            }
        }
    }

    fn get_level(&self, group: usize, member: usize, event: usize) -> f64 {
        match self {
            Self::Integers(column) => {
                column.get_pair_values(group, member)[event.min(column.shape[2] - 1)] as f64
            }
            Self::Reals(column) => column.get_pair_values(group, member)[event.min(column.shape[2] - 1)],
        }
    }
}

/// The outcomes of some pairs, which come in groups of equal size: usually a state with all its actions.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The numbers of groups, of pairs in a group, and of events.
    pub shape: [usize; 3],
    /// Each pair's state.
    pub states: &'a [u32],
    /// Each pair's action.
    pub actions: &'a [u32],
    /// Each event's probability.
    pub probabilities: Column<'a, f64>,
    /// The next state, axis by axis.
    pub next: &'a [Places<'a>],
    /// The reward or cost. A reward of -inf, or a cost of +inf, omits the pair.
    pub rewards: Column<'a, f64>,
    /// The amounts of the additional measures.
    pub measures: &'a [Column<'a, f64>],
    /// The event names for error messages. Without names, errors give event indices.
    pub event_names: &'a [String],
}

impl Assembler {
    /// Adds the pairs of a batch.
    pub fn add(&mut self, batch: &Batch) -> Result<(), ModelError> {
        self.validate_batch(batch)?;
        let [groups, members, events] = batch.shape;
        if batch.states.is_empty() {
            return Ok(());
        }
        self.store.expect_outcomes((self.grid.n_states() * self.n_actions).saturating_mul(events));
        let outcome_bytes = 24.0 + 8.0 * batch.measures.len() as f64;
        let required_bytes = 2.0 * outcome_bytes * batch.states.len() as f64 * events as f64;
        check_available(required_bytes, 0.0, || format!("a batch of the shape {:?}", batch.shape))?;
        let block_size = compute_block_len(groups, groups * members * events);
        self.merge_blocks(0..groups, block_size, |assembler, groups| assembler.merge_groups(batch, groups))
    }

    fn validate_batch(&self, batch: &Batch) -> Result<(), ModelError> {
        let (shape, n_pairs) = (batch.shape, batch.shape[0].saturating_mul(batch.shape[1]));
        check_len("states", batch.states.len(), n_pairs, "pairs")?;
        check_len("actions", batch.actions.len(), n_pairs, "pairs")?;
        check_len("components of the next state", batch.next.len(), self.grid.axes.len(), "axes")?;
        check_len("further amounts", batch.measures.len(), self.options.measures.len(), "measures")?;
        let mut amounts = [&batch.probabilities, &batch.rewards].into_iter().chain(batch.measures);
        if shape[2] == 0
            || !amounts.all(|column| column.broadcasts_to(shape))
            || !batch.next.iter().all(|next| next.broadcasts_to(shape))
        {
            return Err(ModelError::new(format!(
                "a batch needs events, and columns that fit its shape {shape:?}"
            )));
        }
        match batch.actions.iter().find(|&&action| action as usize >= self.n_actions) {
            Some(action) => {
                Err(ModelError::new(format!("action {action} is not among the {}", self.n_actions)))
            }
            None => Ok(()),
        }
    }

    fn merge_groups(&self, batch: &Batch, groups: Range<usize>) -> Result<PairBlock, ModelError> {
        let [_, members, events] = batch.shape;
        let mut block = self.create_block(groups.len() * members * events);
        let axes = || batch.next.iter().zip(&self.grid.axes);
        let (group_axes, pair_axes): (Vec<_>, Vec<_>) =
            axes().partition(|(next, _)| next.is_common_to_group());
        let (mut base, mut targets, mut broadcast_probabilities) =
            (vec![0; events], vec![0; events], vec![0.0; events]);
        for group in groups {
            base.fill(0);
            group_axes.iter().for_each(|(next, axis)| next.add_to(&mut base, axis, group, 0));
            for member in 0..members {
                targets.copy_from_slice(&base);
                pair_axes.iter().for_each(|(next, axis)| next.add_to(&mut targets, axis, group, member));
                let mut probabilities = batch.probabilities.get_pair_values(group, member);
                if let &[probability] = probabilities {
                    broadcast_probabilities.fill(probability);
                    probabilities = &broadcast_probabilities;
                }
                let position = group * members + member;
                let pair = (batch.states[position] as usize, batch.actions[position] as usize);
                let amounts = [&batch.rewards]
                    .into_iter()
                    .chain(batch.measures)
                    .map(|column| column.get_pair_values(group, member));
                block.push(pair, probabilities, &targets, amounts).map_err(|error| {
                    let name = |event| batch.event_names.get(event).cloned().unwrap_or(format!("{event}"));
                    self.build_event_error(pair, error, name, |event| {
                        let mut levels =
                            axes().map(|(next, (axis, _))| (axis, next.get_level(group, member, event)));
                        let invalid_level =
                            levels.find(|&(axis, level)| axis.find_index(level) == INVALID_INDEX);
                        invalid_level
                            .map(|(axis, level)| axis.describe_invalid_level(level))
                            .unwrap_or_default()
                    })
                })?;
            }
        }
        Ok(block)
    }
}
