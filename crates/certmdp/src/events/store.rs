//! Accumulates the pairs of an event model and their CSR rows.
//!
//! A hash lookup costs more than storing a row. So a large model only estimates the number of distinct rows,
//! from a sample of their hashes, until a third of the rows are duplicates. From then on every row is
//! deduplicated.

use bytemuck::Pod;
use certmdp_linalg::backend::zeros;
use foldhash::{HashMap, HashSet};

use super::pair_block::PairBlock;
use crate::memory::{GrowthGuard, check_allocation};
use crate::model::{OutcomeRecorder, Outcomes};
use crate::{Mdp, ModelError, Pairs, Size};

/// Up to this many pairs, the hash table fits in the cache and rows are always deduplicated.
const SMALL_MODEL_PAIRS: usize = 1 << 16;
/// One hash in this many is sampled.
const HASH_SAMPLING_INTERVAL: u32 = 32;

/// A vector on huge pages. Unused capacity is never touched and takes no physical memory, while reallocation
/// causes page faults. So it uses a large growth factor.
#[derive(Default)]
struct HugePageVec<T> {
    buffer: Vec<T>,
    len: usize,
}

impl<T: Pod> HugePageVec<T> {
    fn reserve(&mut self, additional: usize) -> Result<(), ModelError> {
        let required = self.len + additional;
        if required > self.buffer.len() {
            let check_capacity = |capacity: usize| {
                let [copied_bytes, mapped_bytes] =
                    [self.len, capacity].map(|count| (count * size_of::<T>()) as f64);
                check_allocation(copied_bytes, mapped_bytes, 0.0, || {
                    format!("storing {required} probabilities")
                })
            };
            // Under an address space limit, unused capacity is not free.
            let preferred_capacity = (64 * required).min(1 << 26).max(2 * required);
            let capacity = if check_capacity(16 * preferred_capacity).is_ok() {
                preferred_capacity
            } else {
                required + required / 2
            };
            check_capacity(capacity)?;
            let mut larger = zeros(capacity);
            larger[..self.len].copy_from_slice(self.as_slice());
            self.buffer = larger;
        }
        Ok(())
    }

    /// The capacity must have been reserved.
    fn extend(&mut self, items: &[T]) {
        let end = self.len + items.len();
        self.buffer[self.len..end].copy_from_slice(items);
        self.len = end;
    }

    fn as_slice(&self) -> &[T] {
        &self.buffer[..self.len]
    }
}

/// The pairs whose events are kept for simulation.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum OutcomeRetention {
    #[default]
    All,
    /// Those whose events differ in an amount. For the others, the merged row has the same distribution.
    Varying,
    Disabled,
}

#[derive(Default)]
pub(super) struct PairStore {
    states: Vec<u32>,
    actions: Vec<u32>,
    rewards: Vec<f64>,
    /// The amount of each measure, in pair-major order.
    pub(super) amounts: Vec<f64>,
    recorder: OutcomeRecorder,
    pub(super) retention: OutcomeRetention,
    /// Whether the user chose `retention`, which then never changes.
    pub(super) is_retention_fixed: bool,
    /// Whether the events of some pair differ in an amount.
    varies: bool,
    guard: GrowthGuard,
    recorder_guard: GrowthGuard,
    rows: Vec<u32>,
    starts: Vec<usize>,
    columns: HugePageVec<u32>,
    values: HugePageVec<f64>,
    /// Each row's hash, and a sample of the hashes, until deduplication starts.
    hashes: Vec<u32>,
    sampled_hashes: HashSet<u32>,
    /// The latest row with each hash. A collision only costs a copy.
    row_by_hash: Option<HashMap<u32, u32>>,
}

impl PairStore {
    pub(super) fn new(max_pairs: usize, n_measures: usize) -> Self {
        Self {
            recorder: OutcomeRecorder::new(n_measures),
            starts: vec![0],
            row_by_hash: (max_pairs <= SMALL_MODEL_PAIRS).then(HashMap::default),
            ..Self::default()
        }
    }

    /// Above `Outcomes::FEW` events, keeps only those whose amounts differ, unless the user chose
    /// `retention`.
    pub(super) fn expect_outcomes(&mut self, outcome_count: usize) {
        if outcome_count > Outcomes::FEW
            && self.retention == OutcomeRetention::All
            && !self.is_retention_fixed
        {
            self.retention = OutcomeRetention::Varying;
        }
    }

    /// Reserves capacity for `blocks`. Returns an error if the model exceeds the available memory.
    pub(super) fn reserve(&mut self, blocks: &[PairBlock]) -> Result<(), ModelError> {
        self.expect_outcomes(self.recorder.count_outcomes());
        let recorder_bytes = self.recorder.count_bytes();
        let entry_count = blocks.iter().map(|block| block.values.len()).sum();
        let model_bytes =
            48 * self.states.len() + 8 * self.amounts.len() + 12 * (self.values.len + entry_count);
        // The model is copied at the end, and a simulation copies the events.
        if !self.is_retention_fixed && !self.recorder.has_memory_to_grow(model_bytes) {
            (self.retention, self.recorder) = (OutcomeRetention::Disabled, OutcomeRecorder::default());
        } else if self.is_retention_fixed {
            self.recorder_guard.check(recorder_bytes, || "keeping every event for simulation".into())?;
        }
        let pair_count = self.states.len();
        self.guard.check(model_bytes, || format!("a model of more than {pair_count} pairs"))?;
        self.columns.reserve(entry_count)?;
        self.values.reserve(entry_count)
    }

    /// Drops the events if they leave no memory for the finished model and its solve.
    pub(super) fn release_outcomes_if_needed(&mut self, n_states: usize) {
        let size = Size { states: n_states, pairs: self.states.len(), nonzeros: self.values.len };
        if !self.is_retention_fixed && size.check().is_err() {
            (self.retention, self.recorder) = (OutcomeRetention::Disabled, OutcomeRecorder::default());
        }
    }

    /// Gives the model its events, or marks it if their amounts were lost.
    pub(super) fn attach_outcomes(self, mdp: Mdp) -> Mdp {
        match self.retention {
            OutcomeRetention::Disabled if self.varies => mdp.with_averaged_outcomes(),
            OutcomeRetention::Disabled => mdp,
            _ => self.recorder.attach_to(mdp),
        }
    }

    /// `block` must have been passed to [`reserve`](Self::reserve).
    pub(super) fn append_block(&mut self, block: &PairBlock) {
        self.states.extend(block.pairs.iter().map(|pair| pair.state));
        self.actions.extend(block.pairs.iter().map(|pair| pair.action));
        self.rewards.extend(block.pairs.iter().map(|pair| pair.reward));
        self.amounts.extend(&block.amounts);
        self.varies |= block.varies;
        if self.retention != OutcomeRetention::Disabled {
            self.recorder.append(&block.recorder);
        }
        if self.row_by_hash.is_some() { self.append_deduplicated(block) } else { self.append(block) }
    }

    fn append(&mut self, block: &PairBlock) {
        let (first, base) = (self.rows.len(), self.values.len);
        self.rows.extend((first as u32..).take(block.pairs.len()));
        self.starts.extend(block.pairs.iter().map(|pair| base + pair.end));
        self.columns.extend(&block.columns);
        self.values.extend(&block.values);
        self.hashes.extend(block.pairs.iter().map(|pair| pair.hash));
        self.sampled_hashes
            .extend(self.hashes[first..].iter().filter(|&&hash| hash % HASH_SAMPLING_INTERVAL == 0));
        // The offset of 32 keeps sampling noise in a small sample from triggering deduplication.
        let estimated_distinct_count = HASH_SAMPLING_INTERVAL as usize * (self.sampled_hashes.len() + 32);
        if 2 * self.rows.len() >= 3 * estimated_distinct_count {
            self.row_by_hash = Some(std::mem::take(&mut self.hashes).into_iter().zip(0..).collect());
            self.deduplicate_stored_rows();
        }
    }

    /// Points the pairs stored so far at the first copy of their row. The model omits unreferenced rows.
    fn deduplicate_stored_rows(&mut self) {
        let mut first_row_by_content = HashMap::default();
        let mut rows = std::mem::take(&mut self.rows);
        for row in &mut rows {
            let (columns, values) = self.row(*row);
            *row = *first_row_by_content
                .entry((columns, bytemuck::cast_slice::<_, u64>(values)))
                .or_insert(*row);
        }
        self.rows = rows;
        self.row_by_hash.iter_mut().flatten().for_each(|(_, row)| *row = self.rows[*row as usize]);
    }

    fn row(&self, row: u32) -> (&[u32], &[f64]) {
        let span = self.starts[row as usize]..self.starts[row as usize + 1];
        (&self.columns.as_slice()[span.clone()], &self.values.as_slice()[span])
    }

    fn append_deduplicated(&mut self, block: &PairBlock) {
        let (mut row_by_hash, mut start) = (self.row_by_hash.take().unwrap_or_default(), 0);
        for pair in &block.pairs {
            let span = std::mem::replace(&mut start, pair.end)..pair.end;
            let (columns, values) = (&block.columns[span.clone()], &block.values[span]);
            let new_row = (self.starts.len() - 1) as u32;
            let row = row_by_hash.entry(pair.hash).or_insert(new_row);
            if *row == new_row || self.row(*row) != (columns, values) {
                *row = new_row;
                self.columns.extend(columns);
                self.values.extend(values);
                self.starts.push(self.values.len);
            }
            self.rows.push(*row);
        }
        self.row_by_hash = Some(row_by_hash);
    }

    /// Returns all pairs. Frees the hash tables first, because the model's copy of the rows is the memory
    /// peak.
    pub(super) fn finish(&mut self, n_states: usize) -> Pairs<'_> {
        self.hashes = Vec::new();
        let is_deduplicated = self.row_by_hash.take().is_some();
        Pairs {
            n_states,
            states: self.states[..].into(),
            actions: self.actions[..].into(),
            rewards: &self.rewards,
            transitions: crate::Matrix::Sparse {
                starts: self.starts[..].into(),
                columns: self.columns.as_slice().into(),
                values: self.values.as_slice(),
            },
            rows: is_deduplicated.then(|| self.rows[..].into()),
            available: None,
        }
    }
}
