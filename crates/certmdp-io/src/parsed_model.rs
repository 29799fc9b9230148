//! The representation that every reader fills in, before validation.

use std::ops::Range;

use certmdp::{Entries, Labels, Measure, Sense};

use crate::{Error, Format, Invalid};

/// The reader's representation of a model. The transitions are stored separately, as [`Entries`].
pub(crate) struct ParsedModel {
    pub(crate) format: Format,
    pub(crate) n_states: usize,
    pub(crate) states: Vec<u32>,
    pub(crate) actions: Vec<u32>,
    /// CSR row offsets: the outcomes of pair `k` are at `starts[k]..starts[k + 1]`.
    pub(crate) starts: Vec<usize>,
    /// All reward models.
    pub(crate) rewards: Vec<Measure>,
    /// The index in `rewards` and the sense of the objective that the file declares.
    pub(crate) objective: Option<(usize, Sense)>,
    /// For a continuous-time model, whose amounts are rates: the objective's lump sum on each
    /// decision.
    pub(crate) decisions: Option<Vec<f64>>,
    /// The unmerged outcomes, if some amounts depend on them. Its `measures` has an entry for each of `rewards`.
    pub(crate) unmerged: Option<certmdp::Outcomes>,
    /// The file says that its amounts are expectations of amounts that depended on the outcome.
    pub(crate) has_averaged_outcomes: bool,
    pub(crate) terminals: Vec<usize>,
    pub(crate) labels: Labels,
    pub(crate) notes: Vec<String>,
    /// Errors that the reader found. It has marked the affected pairs as unavailable.
    pub(crate) problems: Invalid,
}

/// Fails if `bytes` exceeds the available memory. The message starts with `subject`.
pub(crate) fn check_memory(bytes: f64, subject: &str) -> Result<(), String> {
    certmdp::memory::check_available(bytes, 0.0, || subject.into()).map_err(|error| error.to_string())
}

/// The CSR column indices (`targets`) and values (`probabilities`) of the transitions.
#[derive(Debug, Default)]
pub(crate) struct Outcomes {
    pub(crate) targets: Vec<u32>,
    pub(crate) probabilities: Vec<f64>,
}

impl Outcomes {
    #[inline]
    pub(crate) fn push(&mut self, target: u32, probability: f64) {
        self.targets.push(target);
        self.probabilities.push(probability);
    }

    pub(crate) fn len(&self) -> usize {
        self.targets.len()
    }

    pub(crate) fn count_bytes(&self) -> usize {
        12 * self.len()
    }

    /// Copies the rows as unmerged outcomes. `measures` has the amounts by outcome of each reward
    /// model, if any.
    pub(crate) fn copy_unmerged(
        starts: &[usize],
        (targets, probabilities): (&[u32], &[f64]),
        measures: Vec<Option<Vec<f64>>>,
    ) -> Result<certmdp::Outcomes, Error> {
        // The amounts of the objective may be copied later, as it stays a measure.
        check_memory(20.0 * targets.len() as f64 + 8.0 * starts.len() as f64, "the list of outcomes")
            .map_err(Error::invalid_input)?;
        let (starts, next_states, probabilities) = (starts.into(), targets.into(), probabilities.into());
        Ok(certmdp::Outcomes { starts, next_states, probabilities, rewards: None, measures })
    }
}

impl Entries for Outcomes {
    fn entries(&mut self) -> Slices<'_> {
        (&mut self.targets, &mut self.probabilities)
    }

    fn release(&mut self, len: usize) {
        self.targets.truncate(len);
        self.probabilities.truncate(len);
        self.targets.shrink_to_fit();
        self.probabilities.shrink_to_fit();
    }
}

/// Borrowed next states and probabilities.
pub(crate) type Slices<'a> = (&'a mut [u32], &'a mut [f64]);

impl ParsedModel {
    pub(crate) fn new(format: Format, n_states: usize) -> Self {
        Self {
            format,
            n_states,
            states: Vec::new(),
            actions: Vec::new(),
            starts: vec![0],
            rewards: Vec::new(),
            objective: None,
            decisions: None,
            unmerged: None,
            has_averaged_outcomes: false,
            terminals: Vec::new(),
            labels: Labels::default(),
            notes: Vec::new(),
            problems: Invalid::default(),
        }
    }

    /// Appends a pair whose outcomes end at the offset `end`.
    #[inline]
    pub(crate) fn push_pair(&mut self, state: u32, action: u32, end: usize) {
        self.states.push(state);
        self.actions.push(action);
        self.starts.push(end);
    }

    /// Inserts the reward model that the file declares as the objective.
    pub(crate) fn set_objective(&mut self, sense: Sense, amounts: Vec<f64>) {
        self.rewards.insert(0, Measure { name: sense.noun().into(), amounts });
        self.objective = Some((0, sense));
    }

    #[inline]
    pub(crate) fn span(&self, pair: usize) -> Range<usize> {
        self.starts[pair]..self.starts[pair + 1]
    }

    /// Sorts each row by next state and sums duplicates, in place. The core would allocate a third
    /// copy to do so.
    pub(crate) fn canonicalize_rows(&mut self, (targets, probabilities): Slices) {
        let (mut start, mut output_count, mut row) = (0, 0, Vec::new());
        for end in &mut self.starts[1..] {
            let span = std::mem::replace(&mut start, *end)..*end;
            if output_count == span.start
                && targets[span.clone()].array_windows().fold(true, |all, [a, b]| all & (a < b))
            {
                output_count = span.end;
                continue;
            }
            row.clear();
            row.extend(span.map(|index| (targets[index], probabilities[index])));
            row.sort_by_key(|&(target, _)| target);
            for duplicates in row.chunk_by(|a, b| a.0 == b.0) {
                // Keep a negative probability instead of the sum, so that validation reports it.
                let iter_probabilities = || duplicates.iter().map(|&(_, p)| p);
                let merged =
                    iter_probabilities().find(|&p| p < 0.0).unwrap_or_else(|| iter_probabilities().sum());
                (targets[output_count], probabilities[output_count]) = (duplicates[0].0, merged);
                output_count += 1;
            }
            *end = output_count;
        }
    }
}
