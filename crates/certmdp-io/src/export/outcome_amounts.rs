//! Rewards and measures that depend on the outcome, as the writers need them.
//!
//! A *column* is an index into the amounts of [`Mdp::for_each_outcome`]: 0 for the reward, then each measure.

use std::cell::OnceCell;

use certmdp::Mdp;

use super::Export;

/// What the amounts of a column depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dependence {
    Pair,
    NextState,
    /// Two outcomes with the same next state have different amounts.
    Outcome,
}

/// The dependence of each column, computed on first use.
pub(super) type DependenceCache = OnceCell<Vec<Dependence>>;

/// One unmerged outcome, with the amount of one column.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub(crate) next_state: usize,
    pub(crate) probability: f64,
    pub(crate) amount: f64,
}

/// The unmerged outcomes of `pair`, in the model's order.
pub(crate) fn list_outcomes(mdp: &Mdp, pair: usize, column: usize) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    mdp.for_each_outcome(pair, |next_state, probability, amounts| {
        outcomes.push(Outcome { next_state, probability, amount: amounts[column] });
    });
    outcomes
}

fn list_sorted_amounts(mdp: &Mdp, pair: usize, column: usize) -> Vec<(usize, f64)> {
    let mut amounts = Vec::new();
    mdp.for_each_outcome(pair, |next_state, _, all_amounts| amounts.push((next_state, all_amounts[column])));
    amounts.sort_by_key(|&(next_state, _)| next_state);
    amounts
}

impl Export<'_> {
    pub(crate) fn get_dependence(&self, column: usize) -> Dependence {
        let column_count = 1 + self.mdp.measures().len();
        let scan_columns = || (0..column_count).map(|column| self.scan_dependence(column)).collect();
        self.dependence.get_or_init(scan_columns)[column]
    }

    fn scan_dependence(&self, column: usize) -> Dependence {
        let mut dependence = Dependence::Pair;
        if !self.mdp.has_outcome_amounts() {
            return dependence;
        }
        for pair in self.iter_pairs() {
            for [first, second] in list_sorted_amounts(self.mdp, pair, column).array_windows() {
                match (first.0 == second.0, first.1 == second.1) {
                    (true, false) => return Dependence::Outcome,
                    (false, false) => dependence = Dependence::NextState,
                    (_, true) => {}
                }
            }
        }
        dependence
    }

    /// Whether `column` has the reward's amount on every outcome.
    pub(crate) fn matches_outcome_rewards(&self, column: usize) -> bool {
        let mut is_equal = true;
        if [0, column].iter().any(|&column| self.get_dependence(column) > Dependence::Pair) {
            for pair in self.iter_pairs() {
                self.mdp.for_each_outcome(pair, |_, _, amounts| is_equal &= amounts[0] == amounts[column]);
            }
        }
        is_equal
    }

    /// Each next state of `pair` with its amount, if `column` depends on the next state alone and varies in `pair`.
    pub(crate) fn list_amounts_by_next_state(&self, pair: usize, column: usize) -> Option<Vec<(usize, f64)>> {
        if self.get_dependence(column) != Dependence::NextState {
            return None;
        }
        let mut amounts = list_sorted_amounts(self.mdp, pair, column);
        amounts.dedup();
        amounts.array_windows().any(|[first, second]| first.1 != second.1).then_some(amounts)
    }

    /// Reports the loss if any of `columns` depends on more than `format` supports. Returns whether the written
    /// model has averaged outcomes, now or from before.
    pub(crate) fn report_averaging(
        &self,
        format: &str,
        columns: impl IntoIterator<Item = usize>,
        supported: Dependence,
    ) -> bool {
        let is_lost = columns.into_iter().any(|column| self.get_dependence(column) > supported);
        if is_lost {
            let amounts = match supported {
                Dependence::Pair => "amounts that depend on the outcome",
                _ => "amounts that differ between outcomes with the same next state",
            };
            self.add_note(format!(
                "{format} cannot hold {amounts}, so their expectations were written; .umb and .npz keep them"
            ));
        }
        is_lost || self.mdp.has_averaged_outcomes()
    }
}
