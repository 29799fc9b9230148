//! Builds a model from consecutive ranges of states, so that the whole input is never in memory at once.

use itertools::Itertools;

use super::arrays::{EmptyRowMeaning, assemble_model, check_counts, check_shape, count_actions, store_rows};
use super::chunk_buffer::CsrChunkBuffer;
use super::drain::pairs_without_rows;
use super::input_matrix::InputMatrix;
use super::outcome_amounts::build_amount_lookup;
use super::pair_order::{PairOrder, check_terminals, order_pairs_in_range};
use crate::error::check_len;
use crate::memory::{GrowthGuard, MIN_CHECKED_BYTES, check_allocation, format_gigabytes};
use crate::model::{Matrix, Mdp, Measure, Options, OutcomeRecorder, Pairs, Size};
use crate::{ModelError, message};

/// Collects a model in chunks. Each is what [`Mdp::from_pairs`] takes, for all pairs of some states.
///
/// Chunks come in order of state; within one, the pairs may be in any order. Each chunk's rows are validated and
/// stored at once, so memory holds the model and about one chunk more.
///
/// ```
/// use certmdp::{Chunks, Matrix, Options, Pairs};
///
/// let mut chunks = Chunks::new(2, Options::default())?;
/// for (state, row) in [[0.5, 0.5], [0.0, 1.0]].iter().enumerate() {
///     chunks.push(&Pairs {
///         n_states: 2,
///         states: [state][..].into(),
///         actions: [0][..].into(),
///         rewards: &[1.0],
///         transitions: Matrix::Dense(row),
///         rows: None,
///         available: None,
///     })?;
/// }
/// assert_eq!(chunks.build()?.count_nonzeros(), 3);
/// # Ok::<(), certmdp::ModelError>(())
/// ```
#[derive(Debug)]
pub struct Chunks {
    n_states: usize,
    options: Options,
    n_chunks: usize,
    n_actions: usize,
    order: PairOrder,
    rewards: Vec<f64>,
    /// The measures that were passed with the chunks.
    measures: Vec<Measure>,
    row_buffer: CsrChunkBuffer,
    /// The outcomes of the chunks that have amounts by next state.
    recorder: Option<OutcomeRecorder>,
    recorder_guard: GrowthGuard,
    /// The size of the stored rows at the last memory check.
    last_checked_bytes: f64,
}

impl Chunks {
    /// Begins a model. `options` apply to the whole model, and terminal states need no chunk.
    pub fn new(n_states: usize, mut options: Options) -> Result<Self, ModelError> {
        check_counts(n_states, 0)?;
        options.labels.validate(n_states)?;
        check_terminals(&options.terminals, n_states)?;
        Size { states: n_states, pairs: n_states, nonzeros: 0 }.check()?;
        options.terminals.sort_unstable();
        let (n_chunks, n_actions, rewards, measures, row_buffer, last_checked_bytes) = Default::default();
        let order = PairOrder::empty();
        Ok(Self {
            n_states,
            options,
            n_chunks,
            n_actions,
            order,
            rewards,
            measures,
            row_buffer,
            last_checked_bytes,
            recorder: None,
            recorder_guard: GrowthGuard::default(),
        })
    }

    /// Adds the pairs of the next states. After an error, the builder is unchanged.
    pub fn push(&mut self, pairs: &Pairs) -> Result<(), ModelError> {
        self.push_measured(pairs, &[])
    }

    /// Like [`push`](Self::push), with the measure amounts of these pairs. Every chunk must have the same
    /// measures.
    pub fn push_measured(&mut self, pairs: &Pairs, measures: &[Measure]) -> Result<(), ModelError> {
        let chunk_index = self.n_chunks;
        let result = self
            .check_measures(pairs, measures)
            .and_then(|()| self.store_chunk(pairs, self.find_end_state(pairs)?));
        result
            .map_err(|error| ModelError { message: message!("chunk {chunk_index}: {}", error), ..error })?;
        if chunk_index == 0 {
            self.measures = measures.into();
        } else {
            self.measures.iter_mut().zip(measures).for_each(|(all, new)| all.amounts.extend(&new.amounts));
        }
        self.n_chunks += 1;
        Ok(())
    }

    /// Like [`push_measured`](Self::push_measured), and keeps amounts that depend on the next state for
    /// simulation. `matrices` holds the rewards, then each measure: `None`, or the matrix from which
    /// [`expected_amounts`](crate::expected_amounts) computed its amounts.
    #[doc(hidden)]
    pub fn push_with_outcome_amounts(
        &mut self,
        pairs: &Pairs,
        measures: &[Measure],
        matrices: &[Option<Matrix>],
    ) -> Result<(), ModelError> {
        let first_input = self.rewards.len();
        self.push_measured(pairs, measures)?;
        if matrices.iter().all(Option::is_none) {
            return Ok(());
        }
        check_len("matrices of amounts", matrices.len(), 1 + measures.len(), "rewards and measures")?;
        let (transitions, n_states) = (check_shape(pairs)?, self.n_states);
        let sources =
            matrices.iter().map(|matrix| matrix.map(|matrix| InputMatrix::new(matrix, n_states)).transpose());
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        for source in sources.iter().flatten() {
            check_len("rows of amounts", source.n_rows, pairs.rewards.len(), "pairs")?;
        }
        let recorder = self.recorder.get_or_insert_with(|| OutcomeRecorder::new(measures.len()));
        recorder.skip_to_pair(first_input);
        let (mut buffers, mut entries) = (vec![Vec::new(); sources.len()], Vec::new());
        for input in 0..pairs.rewards.len() {
            let row_index = pairs.rows.map_or(input, |rows| rows.get(input));
            entries.clear();
            // The row of an unavailable pair may be invalid.
            if row_index < transitions.n_rows {
                let row = transitions.row(row_index);
                entries.extend(
                    row.values.iter().enumerate().map(|(k, &p)| (row.column(k), p)).filter(|&(_, p)| p > 0.0),
                );
                entries.sort_by_key(|&(next_state, _)| next_state);
            }
            let mut lookups = Vec::new();
            for (source, buffer) in sources.iter().zip(&mut buffers) {
                lookups.push(
                    source
                        .map(|source| build_amount_lookup(source.row(input), n_states, buffer))
                        .transpose()?,
                );
            }
            let varies = lookups
                .iter()
                .flatten()
                .any(|lookup| !entries.iter().map(|&(next_state, _)| lookup(next_state)).all_equal());
            for &(next_state, probability) in entries.iter().filter(|_| varies) {
                let means = [pairs.rewards[input]]
                    .into_iter()
                    .chain(measures.iter().map(|measure| measure.amounts[input]));
                let amounts = lookups
                    .iter()
                    .zip(means)
                    .map(|(lookup, mean)| lookup.as_ref().map_or(mean, |lookup| lookup(next_state)));
                recorder.push_outcome(next_state, probability, amounts);
            }
            recorder.finish_pair();
            self.recorder_guard
                .check(recorder.count_bytes(), || "storing the amounts by next state".into())?;
        }
        Ok(())
    }

    /// Validates the rewards and concatenates the chunks. The model's input is the concatenation of their
    /// pairs.
    pub fn build(mut self) -> Result<Mdp, ModelError> {
        let (n_states, empty) = (self.n_states, <&[u32]>::default().into());
        self.store_chunk(&pairs_without_rows(n_states, (empty, empty), &[]), n_states)?;
        self.options.measures.append(&mut self.measures);
        // Each chunk is freed once it is copied, so only the address space holds the rows twice.
        check_allocation(0.0, self.row_buffer.bytes() as f64, 0.0, || "joining the chunks".into())?;
        let mdp = assemble_model(
            (self.n_actions, &self.rewards),
            self.options,
            self.order,
            self.row_buffer.finish()?,
        )?;
        Ok(match self.recorder {
            Some(recorder) => recorder.attach_to(mdp),
            None => mdp,
        })
    }

    fn next_state(&self) -> usize {
        self.order.first_pair.len() - 1
    }

    /// The largest state index in the chunk, plus 1.
    fn find_end_state(&self, pairs: &Pairs) -> Result<usize, ModelError> {
        if pairs.n_states != self.n_states {
            return Err(ModelError::new(format!(
                "its rows have {} columns, but the model has {} states; give a column for each state of the whole model",
                pairs.n_states, self.n_states
            )));
        }
        let (next, mut end) = (self.next_state(), self.next_state());
        for state in (0..pairs.states.len()).map(|position| pairs.states.get(position)) {
            if state < next {
                let message = format!(
                    "earlier chunks have reached state {}; give the chunks in order of state, and all pairs of a \
                     state in one chunk",
                    next - 1
                );
                return Err(self.options.labels.error(state, None, message));
            }
            // A state that does not exist is reported with its pair, later.
            end = if state < self.n_states { end.max(state + 1) } else { end };
        }
        Ok(end)
    }

    fn check_measures(&self, pairs: &Pairs, measures: &[Measure]) -> Result<(), ModelError> {
        fn measure_names(measures: &[Measure]) -> Vec<&str> {
            measures.iter().map(|measure| &*measure.name).collect()
        }
        if self.n_chunks > 0 && measure_names(measures) != measure_names(&self.measures) {
            return Err(ModelError::new(format!(
                "it has the measures {:?}, but the first has {:?}; give the same in every chunk",
                measure_names(measures),
                measure_names(&self.measures)
            )));
        }
        measures.iter().try_for_each(|Measure { name, amounts }| {
            check_len(&format!("amounts of {name}"), amounts.len(), pairs.states.len(), "pairs")
        })
    }

    fn store_chunk(&mut self, pairs: &Pairs, end: usize) -> Result<(), ModelError> {
        let (source, states, options) = (check_shape(pairs)?, self.next_state()..end, &self.options);
        let count_terminals_below = |state| options.terminals.partition_point(|&terminal| terminal < state);
        let terminals = &options.terminals[count_terminals_below(states.start)..count_terminals_below(end)];
        let order = order_pairs_in_range(pairs, states, terminals, &options.labels)?;
        let n_pairs = self.order.actions.len() + order.actions.len();
        check_counts(self.n_states, n_pairs.max(self.rewards.len() + pairs.rewards.len()))?;
        if !order.actions.is_empty() {
            let (rows, row_of) = store_rows(pairs, options, source, &order, EmptyRowMeaning::Unavailable)?;
            self.check_growth(
                end,
                n_pairs,
                self.row_buffer.size() + rows.entry_count(),
                self.row_buffer.bytes() + rows.bytes(),
            )?;
            self.row_buffer.push(rows, row_of)?;
        }
        self.order.append(order);
        self.rewards.extend(pairs.rewards);
        self.n_actions = self.n_actions.max(count_actions(pairs));
        Ok(())
    }

    /// Returns an error before memory runs out. Later states may have shorter rows, so the extrapolated size
    /// is reported, but is not itself a cause of failure.
    fn check_growth(
        &mut self,
        end: usize,
        pairs: usize,
        nonzeros: usize,
        bytes: usize,
    ) -> Result<(), ModelError> {
        if (bytes as f64) < self.last_checked_bytes + MIN_CHECKED_BYTES {
            return Ok(());
        }
        let size = Size { states: self.n_states, pairs, nonzeros };
        size.check_with_allocated(size.model_bytes() - MIN_CHECKED_BYTES).map_err(|error| {
            let scaled = |count: usize| (count as f64 / end as f64 * self.n_states as f64) as usize;
            let projected_size = Size { pairs: scaled(pairs), nonzeros: scaled(nonzeros), ..size };
            ModelError::new(format!(
                "the whole model is heading for {}, judging by its first {end} states. With those alone, {error}",
                format_gigabytes(projected_size.model_bytes() + projected_size.solve_bytes())
            ))
        })?;
        self.last_checked_bytes = bytes as f64;
        Ok(())
    }
}
