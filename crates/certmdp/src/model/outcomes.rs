//! Unmerged outcomes: in input order, each with its own reward and measure amounts.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::{Expectation, Mdp};
use crate::ModelError;
use crate::error::check_len;
use crate::interrupt::check_interrupt;

/// The outcomes of every pair before equal next states were merged and amounts averaged. Solvers ignore them,
/// and [`simulate`](crate::analysis::simulate()) draws from them.
///
/// Pairs are in the order of the input that built the model: see [`Mdp::input_position`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcomes {
    /// Where each pair's outcomes start, then where the last one's end. A pair without any has its merged row.
    pub starts: Vec<usize>,
    /// Each outcome's next state.
    pub next_states: Vec<u32>,
    /// Each outcome's probability, up to a factor common to its pair.
    pub probabilities: Vec<f64>,
    /// The whole reward or cost paid on each outcome; none if it depends only on the pair.
    pub rewards: Option<Vec<f64>>,
    /// The same for each of the model's measures.
    pub measures: Vec<Option<Vec<f64>>>,
}

impl Outcomes {
    /// The most outcomes that are kept only for their order, where no amount depends on them. They take 100 MB.
    pub const FEW: usize = 1 << 23;

    /// The positions of the outcomes of the pair at this position in the input.
    pub fn span(&self, input: usize) -> Range<usize> {
        self.starts[input]..self.starts[input + 1]
    }

    /// Whether the outcomes hold information that the merged rows and the expected amounts do not.
    pub(super) fn has_extra_information(&self) -> bool {
        let is_sorted = |&[start, end]: &[usize; 2]| self.next_states[start..end].is_sorted();
        self.rewards.is_some()
            || self.measures.iter().any(Option::is_some)
            || !self.starts.array_windows().all(is_sorted)
    }

    /// Leaves out the lists of amounts that depend only on the pair.
    fn drop_constant(&mut self) {
        for list in self.measures.iter_mut().chain([&mut self.rewards]) {
            let is_constant = |amounts: &mut Vec<f64>| {
                self.starts.array_windows().all(|&[start, end]| amounts[start..end].iter().all_equal())
            };
            list.take_if(is_constant);
        }
    }

    fn check_shape(&self, mdp: &Mdp) -> Result<(), ModelError> {
        let len = self.probabilities.len();
        if self.starts.len() != mdp.n_inputs() + 1
            || !self.starts.is_sorted()
            || self.starts.last() > Some(&len)
        {
            return Err(ModelError::new(
                "the outcomes need a start for each pair and an end, in increasing order and within the entries",
            ));
        }
        check_len("next states", self.next_states.len(), len, "outcomes")?;
        check_len("lists of amounts", self.measures.len(), mdp.measures().len(), "measures")?;
        let mut amounts = self.measures.iter().chain([&self.rewards]).flatten();
        amounts.try_for_each(|amounts| check_len("amounts", amounts.len(), len, "outcomes"))
    }

    /// Whether these outcomes merge into a pair's row and amounts. `row` is all zeros, and is left so if they do.
    fn matches_pair(&self, mdp: &Mdp, pair: usize, span: Range<usize>, row: &mut [f64]) -> bool {
        const TOLERANCE: f64 = 1e-9;
        let possible = span.filter(|&k| self.probabilities[k] != 0.0);
        let sum: f64 = possible.clone().map(|k| self.probabilities[k]).sum();
        for k in possible.clone() {
            match row.get_mut(self.next_states[k] as usize) {
                Some(slot) if self.probabilities[k] > 0.0 => *slot += self.probabilities[k] / sum,
                _ => return false,
            }
        }
        let has_expected_mean = |amounts: &Option<Vec<f64>>, expected: f64| {
            let Some(amounts) = amounts else { return true };
            let (mut mean, mut magnitude) = (Expectation::default(), 0.0);
            for k in possible.clone() {
                mean.add(self.probabilities[k], amounts[k]);
                magnitude = amounts[k].abs().max(magnitude);
            }
            magnitude.is_finite() && (mean.value() - expected).abs() <= TOLERANCE * magnitude
        };
        mdp.outcomes(pair).all(|(next, p)| (std::mem::take(&mut row[next]) - p).abs() <= TOLERANCE)
            && possible.clone().all(|k| row[self.next_states[k] as usize] == 0.0)
            && (!mdp.is_available(pair)
                || has_expected_mean(&self.rewards, mdp.reward(pair))
                    && self
                        .measures
                        .iter()
                        .zip(mdp.measures())
                        .all(|(amounts, all)| has_expected_mean(amounts, all.amounts[pair])))
    }
}

impl Mdp {
    /// The same model, which keeps its unmerged outcomes. They must merge into its rows and expected amounts.
    /// Nothing is kept if they are in order of next state and have no amounts of their own.
    pub fn with_outcomes(&self, outcomes: Outcomes) -> Result<Self, ModelError> {
        outcomes.check_shape(self)?;
        if !outcomes.has_extra_information() {
            return Ok(Self { unmerged: None, ..self.clone() });
        }
        let mut row = vec![0.0; self.n_states()];
        for state in 0..self.n_states() {
            if state.is_multiple_of(1024) {
                check_interrupt()?;
            }
            for pair in self.pairs(state) {
                let Some(input) = self.input_position(pair) else { continue };
                // A pair without a row can never become available, so its outcomes are not validated.
                if self.outcomes(pair).next().is_some()
                    && !outcomes.span(input).is_empty()
                    && !outcomes.matches_pair(self, pair, outcomes.span(input), &mut row)
                {
                    let message =
                        "the unmerged outcomes do not add up to the pair's probabilities and amounts";
                    return Err(self.labels.error(state, self.action(pair), message));
                }
            }
        }
        Ok(self.attach_outcomes(outcomes))
    }

    pub(super) fn attach_outcomes(&self, mut outcomes: Outcomes) -> Self {
        let rewards = outcomes.rewards.take().map(Arc::new);
        Self { unmerged: Some(Unmerged::Kept { outcomes: Arc::new(outcomes), rewards }), ..self.clone() }
    }

    /// Attaches the outcomes that the model was built from, without validation. Drops redundant information.
    pub(crate) fn attach_trusted_outcomes(self, mut outcomes: Outcomes) -> Self {
        outcomes.drop_constant();
        if outcomes.has_extra_information() { self.attach_outcomes(outcomes) } else { self }
    }

    /// Marks a model whose source had amounts that depend on the outcome, of which it holds only the means.
    #[doc(hidden)]
    pub fn with_averaged_outcomes(self) -> Self {
        Self { unmerged: Some(Unmerged::Averaged), ..self }
    }

    /// Whether amounts depended on the outcome, and the model holds only their means: its file could not store
    /// them, they did not fit in memory, or its builder was told to drop them.
    pub fn has_averaged_outcomes(&self) -> bool {
        matches!(self.unmerged, Some(Unmerged::Averaged))
    }

    /// Whether the model keeps rewards or measures by outcome.
    pub fn has_outcome_amounts(&self) -> bool {
        let Some(Unmerged::Kept { outcomes, rewards }) = &self.unmerged else { return false };
        rewards.is_some() || outcomes.measures.iter().any(Option::is_some)
    }

    /// A copy of the unmerged outcomes, if the model keeps any. Every pair that has a row has outcomes in it.
    pub fn unmerged_outcomes(&self) -> Option<Outcomes> {
        let Unmerged::Kept { outcomes, rewards } = self.unmerged.as_ref()? else { return None };
        let stored_columns =
            || [rewards.as_deref()].into_iter().chain(outcomes.measures.iter().map(Option::as_ref));
        let mut columns: Vec<Option<Vec<f64>>> =
            stored_columns().map(|column| column.map(|_| Vec::new())).collect();
        let mut copy = Outcomes { starts: vec![0], ..Outcomes::default() };
        for (input, pair) in self.list_pairs_by_input().into_iter().enumerate() {
            let span = outcomes.span(input);
            match pair.filter(|_| span.is_empty()) {
                Some(pair) => {
                    copy.next_states.extend(self.outcomes(pair).map(|(next_state, _)| next_state as u32));
                    copy.probabilities.extend(self.outcomes(pair).map(|(_, probability)| probability));
                    for (column, amount) in columns.iter_mut().zip(self.amounts(pair)) {
                        column.iter_mut().for_each(|column| column.resize(copy.next_states.len(), amount));
                    }
                }
                None => {
                    copy.next_states.extend(&outcomes.next_states[span.clone()]);
                    copy.probabilities.extend(&outcomes.probabilities[span.clone()]);
                    for (column, stored) in columns.iter_mut().flatten().zip(stored_columns().flatten()) {
                        column.extend(&stored[span.clone()]);
                    }
                }
            }
            copy.starts.push(copy.next_states.len());
        }
        Some(Outcomes { rewards: columns.remove(0), measures: columns, ..copy })
    }

    /// The model's pair for each pair of the input, unless that was left out.
    pub(super) fn list_pairs_by_input(&self) -> Vec<Option<usize>> {
        let mut pairs = vec![None; self.n_inputs()];
        for pair in 0..self.n_pairs() {
            self.input_position(pair).into_iter().for_each(|input| pairs[input] = Some(pair));
        }
        pairs
    }

    /// The indices of a pair's unmerged outcomes, if it has its own.
    fn find_unmerged_span(&self, pair: usize) -> Option<Range<usize>> {
        let Unmerged::Kept { outcomes, .. } = self.unmerged.as_ref()? else { return None };
        Some(outcomes.span(self.input_position(pair)?)).filter(|span| !span.is_empty())
    }

    /// Calls `visit` with the next state, the probability and the amounts of each outcome of an available pair:
    /// unmerged and in their own order if the model keeps them. The amounts are the reward, then each measure.
    pub fn for_each_outcome(&self, pair: usize, mut visit: impl FnMut(usize, f64, &[f64])) {
        let mut amounts: Vec<f64> = self.amounts(pair).collect();
        let (Some(Unmerged::Kept { outcomes, rewards }), Some(span)) =
            (&self.unmerged, self.find_unmerged_span(pair))
        else {
            return self.outcomes(pair).for_each(|(next, p)| visit(next, p, &amounts));
        };
        let sum: f64 = outcomes.probabilities[span.clone()].iter().sum();
        for k in span.filter(|&k| outcomes.probabilities[k] != 0.0) {
            let columns =
                [rewards.as_deref()].into_iter().chain(outcomes.measures.iter().map(Option::as_ref));
            for (amount, column) in amounts.iter_mut().zip(columns) {
                *amount = column.map_or(*amount, |column| column[k]);
            }
            visit(outcomes.next_states[k] as usize, outcomes.probabilities[k] / sum, &amounts);
        }
    }

    /// An upper bound on the number of outcomes that [`for_each_outcome`](Self::for_each_outcome) visits.
    pub(crate) fn max_outcome_count(&self, pair: usize) -> usize {
        self.find_unmerged_span(pair).unwrap_or_else(|| self.transitions.rows.row_range(self.row(pair))).len()
    }

    /// A pair's expected reward or cost, then its expected amount of each measure.
    pub fn amounts(&self, pair: usize) -> impl Iterator<Item = f64> {
        [self.reward(pair)].into_iter().chain(self.measures.iter().map(move |measure| measure.amounts[pair]))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Unmerged {
    /// The rewards are stored separately, so that a model with new rewards shares the outcomes.
    Kept {
        outcomes: Arc<Outcomes>,
        rewards: Option<Arc<Vec<f64>>>,
    },
    Averaged,
}

impl Unmerged {
    /// What remains valid when each pair gets a new reward. Of averaged amounts, only measures can remain.
    pub(super) fn without_rewards(&self, has_measures: bool) -> Option<Self> {
        match self {
            Self::Kept { outcomes, .. } => Some(Self::Kept { outcomes: Arc::clone(outcomes), rewards: None }),
            Self::Averaged => has_measures.then_some(Self::Averaged),
        }
    }
}
