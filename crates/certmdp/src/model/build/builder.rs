//! Builds a model pair by pair.

use super::arrays::{EmptyRowMeaning, build_from_pairs};
use super::drain::{build_draining, pairs_without_rows};
use super::reward_accumulator::RewardAccumulator;
use crate::ModelError;
use crate::memory::GrowthGuard;
use crate::model::{
    Labels, MAX_COUNT, Matrix, Mdp, Measure, Options, Outcomes, Pairs, Sense, is_numerically_zero,
};

/// Collects state-action pairs, in any order, and validates them when the model is built.
///
/// The model keeps its unmerged [`Outcomes`] if their order or their amounts would otherwise be lost.
/// If not, and the pairs come in order of state, memory never holds the rows twice.
///
/// ```
/// use certmdp::{Builder, Sense};
///
/// let mut builder = Builder::new(Sense::Maximize);
/// builder.pair(0, 0).reward(1.0).outcome(0, 1.0);
/// builder.pair(0, 1).paid_outcome(1, 0.25, 4.0).paid_outcome(0, 0.75, -2.0);
/// builder.terminal(1);
/// assert_eq!(builder.build()?.reward(1), -0.5);
/// # Ok::<(), certmdp::ModelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    options: Options,
    n_states: usize,
    states: Vec<usize>,
    actions: Vec<usize>,
    rewards: RewardAccumulator,
    measures: Vec<RewardAccumulator>,
    starts: Vec<usize>,
    columns: Vec<u32>,
    probabilities: Vec<f64>,
    guard: GrowthGuard,
}

impl Builder {
    /// A builder of a model of rewards or of costs.
    pub fn new(sense: Sense) -> Self {
        Self {
            options: Options { sense, ..Options::default() },
            n_states: 0,
            states: Vec::new(),
            actions: Vec::new(),
            rewards: RewardAccumulator::default(),
            measures: Vec::new(),
            starts: vec![0],
            columns: Vec::new(),
            probabilities: Vec::new(),
            guard: GrowthGuard::default(),
        }
    }

    /// Begins a pair. Each pair may be given only once.
    pub fn pair(&mut self, state: usize, action: usize) -> PairBuilder<'_> {
        self.include_state(state);
        self.states.push(state);
        self.actions.push(action);
        PairBuilder { first_outcome: self.columns.len(), builder: self }
    }

    /// Declares that the process ends in a state.
    pub fn terminal(&mut self, state: usize) -> &mut Self {
        self.include_state(state);
        self.options.terminals.push(state);
        self
    }

    /// Declares an additional measure, and returns its index.
    pub fn add_measure(&mut self, name: impl Into<String>) -> usize {
        self.options.measures.push(Measure { name: name.into(), amounts: Vec::new() });
        self.measures.push(RewardAccumulator::with_pair_count(self.states.len()));
        self.options.measures.len() - 1
    }

    /// Whether to divide every row by its sum, even if that is further than 1e-5 from 1.
    pub fn normalize(&mut self, normalize: bool) -> &mut Self {
        self.options.normalize = normalize;
        self
    }

    /// The model's names, coordinates, state sets, initial distribution and discount factor.
    pub fn labels(&mut self) -> &mut Labels {
        &mut self.options.labels
    }

    /// Validates the model. Its states are those named or, without names, all up to the highest one used.
    pub fn build(mut self) -> Result<Mdp, ModelError> {
        for (measure, accumulator) in self.options.measures.iter_mut().zip(&mut self.measures) {
            measure.amounts = std::mem::take(&mut accumulator.expected);
        }
        let n_states = self.options.labels.state_names.as_ref().map_or(self.n_states, Vec::len);
        let pairs = pairs_without_rows(
            n_states,
            (self.states[..].into(), self.actions[..].into()),
            &self.rewards.expected,
        );
        let outcomes = Outcomes {
            starts: self.starts,
            next_states: self.columns,
            probabilities: self.probabilities,
            rewards: self.rewards.by_outcome,
            measures: self.measures.into_iter().map(|accumulator| accumulator.by_outcome).collect(),
        };
        if !outcomes.has_extra_information() {
            let mut entries = (outcomes.next_states, outcomes.probabilities);
            return build_draining(
                (&pairs, 0..pairs.n_states),
                (&outcomes.starts, &mut entries),
                self.options,
                EmptyRowMeaning::Invalid,
            );
        }
        let (starts, columns) = (outcomes.starts[..].into(), outcomes.next_states[..].into());
        let transitions = Matrix::Sparse { starts, columns, values: &outcomes.probabilities };
        Ok(build_from_pairs(&Pairs { transitions, ..pairs }, self.options, EmptyRowMeaning::Invalid)?
            .attach_outcomes(outcomes))
    }

    /// Returns an error if memory is running out, or after an interrupt. `other_bytes` is the caller's own
    /// usage.
    #[inline]
    pub(crate) fn check_growth(&mut self, other_bytes: usize) -> Result<(), ModelError> {
        let (pair_count, outcome_count) = (self.states.len(), self.columns.len());
        let accumulators = self.measures.iter().chain([&self.rewards]);
        let amount_count: usize = accumulators
            .map(|accumulator| pair_count + accumulator.by_outcome.as_ref().map_or(0, Vec::len))
            .sum();
        self.guard.check(other_bytes + 24 * pair_count + 12 * outcome_count + 8 * amount_count, || {
            format!("a model of more than {pair_count} pairs and {outcome_count} outcomes")
        })
    }

    fn include_state(&mut self, state: usize) {
        self.n_states = self.n_states.max(state.saturating_add(1));
    }
}

/// One pair of a [`Builder`]. It is complete when this is dropped.
#[derive(Debug)]
pub struct PairBuilder<'a> {
    builder: &'a mut Builder,
    /// The index of its first outcome.
    first_outcome: usize,
}

impl PairBuilder<'_> {
    /// Adds a reward or cost that is paid on every outcome.
    pub fn reward(&mut self, amount: f64) -> &mut Self {
        self.builder.rewards.base_amount += amount;
        self
    }

    /// Adds a next state. Probabilities of the same next state add up.
    pub fn outcome(&mut self, next: usize, probability: f64) -> &mut Self {
        self.builder.include_state(next);
        self.builder.columns.push(next.min(MAX_COUNT) as u32);
        self.builder.probabilities.push(if is_numerically_zero(probability) { 0.0 } else { probability });
        self
    }

    /// Adds a next state, with a reward or cost that is paid on this outcome only.
    pub fn paid_outcome(&mut self, next: usize, probability: f64, amount: f64) -> &mut Self {
        if amount != 0.0 {
            self.builder.rewards.add_outcome_amount(self.builder.columns.len() - self.first_outcome, amount);
        }
        self.outcome(next, probability)
    }

    /// Adds an amount of a measure that accrues on every outcome.
    ///
    /// # Panics
    /// If `measure` did not come from [`Builder::add_measure`].
    pub fn measure(&mut self, measure: usize, amount: f64) -> &mut Self {
        self.builder.measures[measure].base_amount += amount;
        self
    }

    /// Adds an amount of a measure that accrues only on the outcome that was added last.
    ///
    /// # Panics
    /// If the pair has no outcome yet, or `measure` did not come from [`Builder::add_measure`].
    pub fn outcome_measure(&mut self, measure: usize, amount: f64) -> &mut Self {
        let last =
            (self.builder.columns.len() - self.first_outcome).checked_sub(1).expect("add the outcome first");
        self.builder.measures[measure].add_outcome_amount(last, amount);
        self
    }
}

impl Drop for PairBuilder<'_> {
    fn drop(&mut self) {
        let Builder { rewards, measures, starts, probabilities, .. } = self.builder;
        rewards.finish_pair(starts, &probabilities[self.first_outcome..]);
        measures
            .iter_mut()
            .for_each(|accumulator| accumulator.finish_pair(starts, &probabilities[self.first_outcome..]));
        starts.push(probabilities.len());
    }
}
