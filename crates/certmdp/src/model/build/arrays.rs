//! Builds a model from arrays. All other builders use these functions.

use std::sync::Arc;

use super::canonicalize::{RowError, canonicalize_rows, find_row_error};
use super::csr_packer::pack_rows;
use super::deduplicate::{self, DeduplicatedRows};
use super::input_matrix::{InputMatrix, RowSelection};
use super::pair_order::{PairOrder, iterate_pairs, order_pairs};
use crate::ModelError;
use crate::error::check_len;
use crate::interrupt::check_interrupt;
use crate::memory::check_available;
use crate::model::labels::check_distinct;
use crate::model::{
    CsrMatrix, Indices, Labels, MAX_COUNT, Matrix, Mdp, Measure, Rewards, Sense, Size, Transitions,
};

/// A model as parallel arrays, with one entry for each state-action pair. The pairs may be in any order.
#[derive(Clone, Copy, Debug)]
pub struct Pairs<'a> {
    /// The number of states.
    pub n_states: usize,
    /// Each pair's state.
    pub states: Indices<'a>,
    /// Each pair's action.
    pub actions: Indices<'a>,
    /// Each pair's expected reward or cost. A reward of -inf, or a cost of +inf, marks the pair as
    /// unavailable.
    pub rewards: &'a [f64],
    /// The transition rows. A row of zeros marks its pairs as unavailable.
    pub transitions: Matrix<'a>,
    /// Each pair's row in `transitions`, if pairs share rows. By default pair `k` has row `k`.
    pub rows: Option<Indices<'a>>,
    /// A mask: pairs marked false are left out of the model.
    pub available: Option<&'a [bool]>,
}

/// The parts of a model other than its pairs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the numbers are rewards or costs.
    pub sense: Sense,
    /// States in which the process ends. Pairs given for them are ignored.
    pub terminals: Vec<usize>,
    /// Divides every row by its sum, even if that is further than 1e-5 from 1.
    pub normalize: bool,
    /// Names and other metadata.
    pub labels: Labels,
    /// Additional measures, with their amounts in the order in which the pairs are given.
    pub measures: Vec<Measure>,
}

impl Mdp {
    /// Builds a model from one entry for each state-action pair. The arrays are copied.
    ///
    /// ```
    /// use certmdp::{Matrix, Mdp, Options, Pairs};
    ///
    /// let pairs = Pairs {
    ///     n_states: 2,
    ///     states: [0, 0, 1][..].into(),
    ///     actions: [0, 1, 0][..].into(),
    ///     rewards: &[5.0, 10.0, -1.0],
    ///     transitions: Matrix::Dense(&[0.5, 0.5, 0.0, 1.0, 0.0, 1.0]),
    ///     rows: None,
    ///     available: None,
    /// };
    /// assert_eq!(Mdp::from_pairs(&pairs, Options::default())?.n_actions(), 2);
    /// # Ok::<(), certmdp::ModelError>(())
    /// ```
    pub fn from_pairs(pairs: &Pairs, options: Options) -> Result<Self, ModelError> {
        build_from_pairs(pairs, options, EmptyRowMeaning::Unavailable)
    }

    /// Builds a model in which every state has `n_actions` actions. Rewards and rows are in state-major
    /// order.
    pub fn from_arrays(
        n_actions: usize,
        transitions: Matrix,
        rewards: &[f64],
        options: Options,
    ) -> Result<Self, ModelError> {
        if n_actions == 0 || !rewards.len().is_multiple_of(n_actions) {
            return Err(ModelError::new(format!(
                "{} rewards cannot be {n_actions} for each state",
                rewards.len()
            )));
        }
        check_available(16.0 * rewards.len() as f64, 0.0, || format!("indexing {} pairs", rewards.len()))?;
        let (states, actions): (Vec<usize>, Vec<usize>) =
            (0..rewards.len()).map(|k| (k / n_actions, k % n_actions)).unzip();
        let (n_states, states, actions) = (rewards.len() / n_actions, states[..].into(), actions[..].into());
        Self::from_pairs(
            &Pairs { n_states, states, actions, rewards, transitions, rows: None, available: None },
            options,
        )
    }
}

/// How to interpret a row without nonzero probabilities.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum EmptyRowMeaning {
    Unavailable,
    Invalid,
}

pub(super) fn build_from_pairs(
    pairs: &Pairs,
    options: Options,
    empty: EmptyRowMeaning,
) -> Result<Mdp, ModelError> {
    let source = check_shape(pairs)?;
    options.labels.validate(pairs.n_states)?;
    let pair_count = pairs.states.len() + options.terminals.len();
    check_available(32.0 * pair_count as f64, 0.0, || format!("ordering {pair_count} pairs"))?;
    let order = order_pairs(pairs, &options)?;
    check_interrupt()?;
    let stored = store_rows(pairs, &options, source, &order, empty)?;
    assemble_model((count_actions(pairs), pairs.rewards), options, order, stored)
}

/// The largest action index plus 1.
pub(super) fn count_actions(pairs: &Pairs) -> usize {
    (0..pairs.actions.len()).map(|position| pairs.actions.get(position) + 1).max().unwrap_or(0)
}

/// The rewards are in the order of the input.
pub(super) fn assemble_model(
    (count_actions, rewards): (usize, &[f64]),
    options: Options,
    order: PairOrder,
    (rows, row_of): (CsrMatrix, Option<Vec<u32>>),
) -> Result<Mdp, ModelError> {
    check_interrupt()?;
    let Options { sense, labels, measures, .. } = options;
    let PairOrder { first_state, first_pair, actions, mut terminals, input_mapping } = order;
    terminals.iter_mut().for_each(|state| *state -= first_state as u32);
    let n_actions = labels.action_names.as_ref().map_or(count_actions, Vec::len);
    let alike = if row_of.is_none() { rows.find_equal_patterns(&first_pair) } else { Vec::new() };
    let transitions =
        Transitions { alike, first_pair, actions, row_of, rows, terminals, n_actions, input_mapping };
    let rewards = Rewards::with_state_offset(first_state, &transitions, rewards, sense, &labels)?;
    check_distinct("measures", measures.iter().map(|measure| &measure.name))?;
    let reorder = |measure| reorder_measure(measure, &transitions, &rewards, &labels);
    let measures = measures.into_iter().map(reorder).collect::<Result<_, _>>()?;
    Ok(Mdp {
        transitions: Arc::new(transitions),
        rewards: Arc::new(rewards),
        labels: Arc::new(labels),
        measures,
        targets: None,
        unmerged: None,
        timing: None,
    })
}

pub(super) fn check_shape<'a>(pairs: &Pairs<'a>) -> Result<InputMatrix<'a>, ModelError> {
    let n_pairs = pairs.states.len();
    check_counts(pairs.n_states, n_pairs)?;
    let source = InputMatrix::new(pairs.transitions, pairs.n_states)?;
    check_counts(pairs.n_states, source.n_rows)?;
    check_len("actions", pairs.actions.len(), n_pairs, "pairs")?;
    check_len("rewards or costs", pairs.rewards.len(), n_pairs, "pairs")?;
    check_len("entries in the mask", pairs.available.map_or(n_pairs, <[bool]>::len), n_pairs, "pairs")?;
    match pairs.rows {
        Some(rows) => check_len("row numbers", rows.len(), n_pairs, "pairs")?,
        None => check_len("transition rows", source.n_rows, n_pairs, "pairs")?,
    }
    Ok(source)
}

pub(in crate::model) fn check_counts(n_states: usize, n_pairs: usize) -> Result<(), ModelError> {
    if n_states == 0 {
        return Err(ModelError::new("the model has no states"));
    }
    if n_states.max(n_pairs) > MAX_COUNT {
        return Err(ModelError::new(format!("a model can have at most {MAX_COUNT} states, pairs and rows")));
    }
    Ok(())
}

/// Each pair's row index in `source`, or `None` if that mapping is the identity.
pub(super) fn map_source_rows(
    pairs: &Pairs,
    source: InputMatrix,
    order: &PairOrder,
    labels: &Labels,
) -> Result<Option<Vec<u32>>, ModelError> {
    if order.input_mapping.is_identity() && pairs.rows.is_none() {
        return Ok(None);
    }
    let find_source_row = |(state, pair): (usize, usize)| {
        let Some(input) = order.input_mapping.input_index(pair) else {
            return Ok((source.n_rows + state) as u32);
        };
        match pairs.rows.map_or(input, |rows| rows.get(input)) {
            row if row < source.n_rows => Ok(row as u32),
            row => {
                let message =
                    format!("row {} does not exist; there are {} rows", row as isize, source.n_rows);
                Err(labels.error(state, Some(order.actions[pair] as usize), message))
            }
        }
    };
    order.iterate_pairs().map(find_source_row).collect::<Result<_, _>>().map(Some)
}

pub(super) fn store_rows(
    pairs: &Pairs,
    options: &Options,
    source: InputMatrix,
    order: &PairOrder,
    empty: EmptyRowMeaning,
) -> Result<(CsrMatrix, Option<Vec<u32>>), ModelError> {
    let (labels, normalize) = (&options.labels, options.normalize);
    let source_indices = map_source_rows(pairs, source, order, labels)?;
    let pair_rows = RowSelection { source, source_indices: source_indices.as_deref() };
    let by_index = pairs.rows.and(source_indices.as_deref()).and_then(deduplicate::deduplicate_by_index);
    let (source_indices, row_of) = by_index
        .or_else(|| deduplicate::deduplicate_by_content(pair_rows))
        .map(|DeduplicatedRows { source_indices, row_of }| (source_indices, row_of))
        .unzip();
    let stored =
        RowSelection { source, source_indices: source_indices.as_deref().or(pair_rows.source_indices) };

    // The row of an unavailable pair is not validated.
    let find_first_active_pair = |is_invalid_row: &dyn Fn(usize) -> bool| {
        order.iterate_pairs().find(|&(_, pair)| {
            is_invalid_row(row_of.as_ref().map_or(pair, |rows| rows[pair] as usize))
                && order
                    .input_mapping
                    .input_index(pair)
                    .is_some_and(|input| options.sense.signed(pairs.rewards[input]) != f64::NEG_INFINITY)
        })
    };
    let row_error = |(state, pair): (usize, usize)| {
        let error =
            find_row_error(pair_rows.row(pair), source.n_states, normalize).unwrap_or(RowError::Sum(0.0));
        labels.error(state, Some(order.actions[pair] as usize), error.describe(labels, source.n_states))
    };

    let size = Size { states: order.first_pair.len() - 1, pairs: order.actions.len(), nonzeros: 0 };
    let rows = match pack_rows(stored, normalize, size)? {
        Some(rows) => rows,
        None => {
            let canonical = canonicalize_rows(stored, normalize, size)?;
            if let Some(location) =
                find_first_active_pair(&|row| canonical.invalid_rows.binary_search(&row).is_ok())
            {
                return Err(row_error(location));
            }
            let source = InputMatrix::new(canonical.matrix(), source.n_states)?;
            // The sums are validated already. Normalize unconditionally, so that a different summation order
            // cannot fail.
            pack_rows(RowSelection { source, source_indices: None }, true, size)?
                .ok_or_else(|| ModelError::new("the probabilities overflow"))?
        }
    };
    if empty == EmptyRowMeaning::Invalid
        && let Some(location) = find_first_active_pair(&|row| rows.row_range(row).is_empty())
    {
        return Err(row_error(location));
    }
    Ok((rows, row_of))
}

fn reorder_measure(
    measure: Measure,
    transitions: &Transitions,
    rewards: &Rewards,
    labels: &Labels,
) -> Result<Measure, ModelError> {
    let Measure { name, amounts } = measure;
    check_len(&format!("amounts of {name}"), amounts.len(), transitions.input_mapping.n_inputs, "pairs")?;
    let amount = |(state, pair): (usize, usize)| match transitions
        .input_mapping
        .input_index(pair)
        .map_or(0.0, |input| amounts[input])
    {
        amount if amount.is_finite() => Ok(amount),
        _ if rewards.values[pair] == f64::NEG_INFINITY => Ok(0.0),
        amount => {
            let message = format!("the measure {name} is {amount}; give a finite number");
            Err(labels.error(state, Some(transitions.actions[pair] as usize), message))
        }
    };
    let amounts = iterate_pairs(&transitions.first_pair).map(amount).collect::<Result<_, _>>()?;
    Ok(Measure { name, amounts })
}
