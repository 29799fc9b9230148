//! Sorts the input pairs into the model's order: by state, then by action.

use std::ops::Range;

use certmdp_linalg::backend::zeros;

use crate::model::input_mapping::{InputMapping, SELF_LOOP};
use crate::model::labels::no_action_error;
use crate::model::{Labels, MAX_COUNT, Options, Pairs};
use crate::{ModelError, NO_ACTION};

/// The pairs of consecutive states.
#[derive(Debug)]
pub(super) struct PairOrder {
    pub(super) first_state: usize,
    pub(super) first_pair: Vec<u32>,
    pub(super) actions: Vec<i32>,
    pub(super) terminals: Vec<u32>,
    pub(super) input_mapping: InputMapping,
}

impl PairOrder {
    pub(super) fn empty() -> Self {
        let input_mapping = InputMapping::identity(0);
        Self {
            first_state: 0,
            first_pair: vec![0],
            actions: Vec::new(),
            terminals: Vec::new(),
            input_mapping,
        }
    }

    /// Every pair with its state.
    pub(super) fn iterate_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        iterate_pairs(&self.first_pair).map(|(state, pair)| (self.first_state + state, pair))
    }

    /// Appends the order of the following states, whose input also follows this one's.
    pub(super) fn append(&mut self, next: Self) {
        let (n_pairs, n_inputs) = (self.actions.len() as u32, self.input_mapping.n_inputs);
        if !(self.input_mapping.is_identity() && next.input_mapping.is_identity()) {
            let position = |pair| {
                next.input_mapping.input_index(pair).map_or(SELF_LOOP, |index| (n_inputs + index) as u32)
            };
            let positions = self.input_mapping.positions.get_or_insert_with(|| (0..n_pairs).collect());
            positions.extend((0..next.actions.len()).map(position));
        }
        self.input_mapping.n_inputs += next.input_mapping.n_inputs;
        self.first_pair.extend(next.first_pair[1..].iter().map(|end| n_pairs + end));
        self.actions.extend(next.actions);
        self.terminals.extend(next.terminals);
    }
}

/// Every pair with its state, relative to the first state.
pub(super) fn iterate_pairs(first_pair: &[u32]) -> impl Iterator<Item = (usize, usize)> {
    let spans = first_pair.array_windows().enumerate();
    spans.flat_map(|(state, &[start, end])| (start as usize..end as usize).map(move |pair| (state, pair)))
}

pub(super) fn order_pairs(pairs: &Pairs, options: &Options) -> Result<PairOrder, ModelError> {
    order_pairs_in_range(pairs, 0..pairs.n_states, &options.terminals, &options.labels)
}

/// Orders the pairs of `states`, and omits all others.
pub(super) fn order_pairs_in_range(
    pairs: &Pairs,
    states: Range<usize>,
    terminals: &[usize],
    labels: &Labels,
) -> Result<PairOrder, ModelError> {
    let (n_states, n_actions) = (pairs.n_states, labels.action_names.as_ref().map_or(MAX_COUNT, Vec::len));
    if terminals.is_empty()
        && pairs.available.is_none()
        && let Some(order) = try_identity_order(pairs, states.clone(), n_actions)
    {
        return Ok(order);
    }
    for position in 0..pairs.states.len() {
        let (state, action) = (pairs.states.get(position), pairs.actions.get(position));
        for (kind, index, count) in [("state", state, n_states), ("action", action, n_actions)] {
            if index >= count {
                return Err(ModelError::new(format!(
                    "pair {position} has {kind} {}, but {kind}s are numbered from 0 and below {count}",
                    index as isize
                )));
            }
        }
    }
    check_terminals(terminals, n_states)?;
    counting_sort(pairs, states, terminals, labels)
}

pub(super) fn check_terminals(terminals: &[usize], n_states: usize) -> Result<(), ModelError> {
    match terminals.iter().find(|&&state| state >= n_states) {
        Some(state) => Err(ModelError::new(format!(
            "terminal state {} does not exist: there are {n_states} states",
            *state as isize
        ))),
        None => Ok(()),
    }
}

/// The fast path for pairs that are valid and already sorted, as large inputs usually are.
fn try_identity_order(pairs: &Pairs, states: Range<usize>, n_actions: usize) -> Option<PairOrder> {
    let (n_pairs, first_state, n_states) = (pairs.states.len(), states.start, states.len());
    if n_pairs < n_states {
        return None;
    }
    let mut first_pair: Vec<u32> = zeros(n_states + 1);
    let mut actions: Vec<i32> = zeros(n_pairs);
    let (mut state_count, mut previous) = (0, 0);
    for (position, slot) in actions.iter_mut().enumerate() {
        let (state, action) =
            (pairs.states.get(position).wrapping_sub(first_state), pairs.actions.get(position));
        if state == state_count && state < n_states {
            first_pair[state] = position as u32;
            state_count += 1;
        } else if position == 0 || state != state_count - 1 || action <= previous {
            return None;
        }
        if action >= n_actions {
            return None;
        }
        (*slot, previous) = (action as i32, action);
    }
    first_pair[n_states] = n_pairs as u32;
    let input_mapping = InputMapping::identity(n_pairs);
    (state_count == n_states).then_some(PairOrder {
        first_state,
        first_pair,
        actions,
        terminals: Vec::new(),
        input_mapping,
    })
}

/// Omits masked pairs, and replaces a terminal state's pairs by its self-loop.
fn counting_sort(
    pairs: &Pairs,
    states: Range<usize>,
    terminals: &[usize],
    labels: &Labels,
) -> Result<PairOrder, ModelError> {
    let (n_inputs, first_state) = (pairs.states.len(), states.start);
    let local = |state: usize| state.wrapping_sub(first_state);
    // With more states than pairs, one of the first states has no pair, so the rest need no allocation.
    let n_states = states.len().min(n_inputs + terminals.len() + 1);
    let mut terminal = vec![false; n_states];
    terminals
        .iter()
        .map(|&state| local(state))
        .filter(|&state| state < n_states)
        .for_each(|state| terminal[state] = true);
    let kept = (0..n_inputs).map(|position| (local(pairs.states.get(position)), position)).filter(
        |&(state, position)| {
            terminal.get(state) == Some(&false) && pairs.available.is_none_or(|mask| mask[position])
        },
    );

    let mut first_pair: Vec<u32> =
        std::iter::once(0).chain(terminal.iter().map(|&is_terminal| u32::from(is_terminal))).collect();
    kept.clone().for_each(|(state, _)| first_pair[state + 1] += 1);
    for state in 0..n_states {
        if first_pair[state + 1] == 0 {
            return Err(no_action_error(labels, first_state + state));
        }
        first_pair[state + 1] += first_pair[state];
    }

    let mut sorted = vec![(NO_ACTION, SELF_LOOP); first_pair[n_states] as usize];
    let mut next = first_pair.clone();
    for (state, position) in kept {
        sorted[next[state] as usize] = (pairs.actions.get(position) as i32, position as u32);
        next[state] += 1;
    }
    for state in 0..n_states {
        let state_pairs = &mut sorted[first_pair[state] as usize..first_pair[state + 1] as usize];
        state_pairs.sort_unstable();
        if let Some([(action, first), (_, second)]) = state_pairs.array_windows().find(|[a, b]| a.0 == b.0) {
            let message =
                format!("this pair is given twice, as pairs {first} and {second}; merge them or remove one");
            return Err(labels.error(first_state + state, Some(*action as usize), message));
        }
    }
    let (actions, positions) = sorted.into_iter().unzip();
    let terminals =
        (0..n_states).filter(|&state| terminal[state]).map(|state| (first_state + state) as u32).collect();
    let input_mapping = InputMapping { positions: Some(positions), n_inputs };
    Ok(PairOrder { first_state, first_pair, actions, terminals, input_mapping })
}
