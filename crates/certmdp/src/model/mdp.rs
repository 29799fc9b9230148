//! The validated, immutable model and its accessors.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::outcomes::Unmerged;
use super::{Labels, Measure, Rewards, Sense, Timing, Transitions};
use crate::ModelError;

/// The entry of a policy in a terminal state.
pub const NO_ACTION: i32 = -1;

/// The maximum number of states, actions or state-action pairs in a model. Non-zeros have no such limit.
pub const MAX_COUNT: usize = i32::MAX as usize;

/// A validated, immutable Markov decision process. Cloning it copies no arrays.
///
/// States and actions are numbered from 0, and action numbers are global. State-action *pairs* are numbered
/// by state, then by action. A terminal state has one pair: a self-loop without action or reward.
#[derive(Clone, Debug)]
pub struct Mdp {
    pub(crate) transitions: Arc<Transitions>,
    pub(crate) rewards: Arc<Rewards>,
    pub(super) labels: Arc<Labels>,
    pub(super) measures: Arc<[Measure]>,
    pub(super) targets: Option<Arc<[usize]>>,
    pub(super) unmerged: Option<Unmerged>,
    pub(super) timing: Option<Timing>,
}

impl Mdp {
    /// The number of states.
    pub fn n_states(&self) -> usize {
        self.transitions.n_states()
    }

    /// The number of actions in the model as a whole.
    pub fn n_actions(&self) -> usize {
        self.transitions.n_actions
    }

    /// The number of pairs, with unavailable ones and the self-loops of terminal states.
    pub fn n_pairs(&self) -> usize {
        self.transitions.actions.len()
    }

    /// The number of pairs that can be chosen, with the self-loops of terminal states.
    pub fn n_available_pairs(&self) -> usize {
        self.rewards.available
    }

    /// The number of rows stored. It is below the number of pairs where pairs share rows.
    pub fn n_rows(&self) -> usize {
        self.transitions.rows.row_count()
    }

    /// Counts the non-zero probabilities of the available pairs, a shared row once for each.
    pub fn count_nonzeros(&self) -> usize {
        let rows = &self.transitions.rows;
        let counts: Vec<u32> = (0..rows.row_count()).map(|row| rows.entries(row).count() as u32).collect();
        let available = (0..self.n_pairs()).filter(|&pair| self.is_available(pair));
        available.map(|pair| counts[self.transitions.row(pair)] as usize).sum()
    }

    /// The bytes held by the transitions and the rewards.
    pub fn bytes(&self) -> usize {
        let Transitions { first_pair, actions, row_of, rows, .. } = &*self.transitions;
        let words = first_pair.len() + actions.len() + row_of.as_ref().map_or(0, Vec::len);
        4 * words + 8 * self.n_pairs() + rows.bytes()
    }

    /// Whether the model holds rewards or costs.
    pub fn sense(&self) -> Sense {
        self.rewards.statistics.sense
    }

    /// Names, coordinates, state sets, the initial distribution and the stored discount factor.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The additional measures, each with an expected amount for every pair.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// A measure's expected amount for each pair.
    pub fn amounts_of(&self, measure: &str) -> Result<&[f64], ModelError> {
        let matching = self.measures().iter().find(|other| other.name == measure);
        matching.map(|matching| &matching.amounts[..]).ok_or_else(|| {
            let names = self.measures().iter().map(|other| &other.name).join(", ");
            let remedy = if names.is_empty() { "it has none".into() } else { format!("choose from {names}") };
            ModelError::new(format!("the model has no measure {measure:?}; {remedy}"))
        })
    }

    /// A state's pairs, unavailable ones included.
    pub fn pairs(&self, state: usize) -> Range<usize> {
        self.transitions.pairs(state)
    }

    /// A state's pairs that can be chosen.
    pub fn available_pairs(&self, state: usize) -> impl Iterator<Item = usize> + Clone {
        self.pairs(state).filter(|&pair| self.is_available(pair))
    }

    /// The pair of a state and an action, if it exists and is available.
    pub fn find_pair(&self, state: usize, action: usize) -> Option<usize> {
        let pairs = self.pairs(state);
        let position =
            self.transitions.actions[pairs.clone()].binary_search(&i32::try_from(action).ok()?).ok()?;
        Some(pairs.start + position).filter(|&pair| self.is_available(pair))
    }

    /// A pair's action; none for the self-loop of a terminal state.
    pub fn action(&self, pair: usize) -> Option<usize> {
        usize::try_from(self.transitions.actions[pair]).ok()
    }

    /// A pair's expected reward or cost: a reward of -inf, or a cost of +inf, if the pair is unavailable.
    pub fn reward(&self, pair: usize) -> f64 {
        self.sense().signed(self.rewards.values[pair])
    }

    /// Whether a pair can be chosen.
    pub fn is_available(&self, pair: usize) -> bool {
        self.rewards.values[pair] > f64::NEG_INFINITY
    }

    /// A pair's next states, in increasing order, with their non-zero probabilities.
    pub fn outcomes(&self, pair: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.transitions.rows.entries(self.transitions.row(pair))
    }

    /// The index of a pair's stored row. Pairs that share a row have the same index.
    pub fn row(&self, pair: usize) -> usize {
        self.transitions.row(pair)
    }

    /// Whether the process ends in this state.
    pub fn is_terminal(&self, state: usize) -> bool {
        self.transitions.actions[self.pairs(state).start] == NO_ACTION
    }

    /// The number of pairs in the input that built the model.
    pub fn n_inputs(&self) -> usize {
        self.transitions.input_mapping.n_inputs
    }

    /// A pair's position in the input that built the model; none for the self-loop of a terminal state.
    pub fn input_position(&self, pair: usize) -> Option<usize> {
        self.transitions.input_mapping.input_index(pair)
    }

    /// A model that shares these transitions and has new rewards or costs: one for each pair of the input
    /// that built this model, in that order. A reward of -inf (a cost of +inf) makes a pair unavailable, and
    /// a finite one makes it available. Unmerged outcomes keep their order and their measures, and pay the
    /// pair's new reward. In a continuous-time model the new rewards are per unit of time, and replace the
    /// lumps too.
    pub fn with_rewards(&self, rewards: &[f64], sense: Sense) -> Result<Self, ModelError> {
        let rewards = Arc::new(Rewards::new(&self.transitions, rewards, sense, &self.labels)?);
        let unmerged =
            self.unmerged.as_ref().and_then(|unmerged| unmerged.without_rewards(!self.measures.is_empty()));
        let timing = self.timing.clone().map(|timing| Timing { decisions: None, ..timing });
        Ok(Self { rewards, unmerged, timing, ..self.clone() })
    }

    /// Like [`with_rewards`](Self::with_rewards), with an amount for each pair of the model, such as a
    /// measure's. Unavailable pairs stay unavailable.
    pub fn with_amounts(&self, amount: impl Fn(usize) -> f64, sense: Sense) -> Result<Self, ModelError> {
        let mut rewards = vec![sense.worst(); self.n_inputs()];
        for pair in (0..self.n_pairs()).filter(|&pair| self.is_available(pair)) {
            self.input_position(pair).into_iter().for_each(|input| rewards[input] = amount(pair));
        }
        self.with_rewards(&rewards, sense)
    }
}

/// The maximum magnitude of a value, low enough that sums of values stay finite.
pub(crate) const MAX_VALUE: f64 = 1e290;
