//! Stores the parsed rows, grouped in runs: 12 bytes for each outcome, 8 more for each column in
//! which the outcomes of a pair differ, and a small record for each run.

use std::ops::Range;

use certmdp::Expectation;

use crate::parsed_model::Outcomes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Outcomes,
    /// Amounts that do not depend on the outcome.
    Unconditional,
    /// A row with only a state.
    StateOnly,
    /// A row that gives a terminal state's self-loop explicitly.
    SelfLoop,
}

/// Consecutive rows of one pair with blanks in the same columns, or a single row of another kind.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) state: u32,
    pub(super) action: u32,
    pub(super) kind: Kind,
    /// The number of its first row.
    pub(super) row: usize,
    /// The index of its first outcome.
    pub(super) start: usize,
}

impl Run {
    pub(super) fn is_terminal(&self) -> bool {
        matches!(self.kind, Kind::StateOnly | Kind::SelfLoop)
    }
}

#[derive(Debug)]
pub(super) struct Runs {
    pub(super) runs: Vec<Run>,
    pub(super) targets: Vec<u32>,
    pub(super) probabilities: Vec<f64>,
    /// The mean amount by run and column, in row-major order; `None` if the cells are blank.
    means: Vec<Option<f64>>,
    /// The running means of the last run, while it is open.
    open: Vec<Option<Expectation>>,
    /// The columns that are per unit of time. They are never averaged: a different amount starts a
    /// new run.
    rate_columns: Vec<usize>,
    /// Each outcome's amount in each column, stored once the amounts of some run differ. Empty if
    /// amounts by outcome are not kept.
    by_outcome: Vec<Option<Vec<f64>>>,
    /// The bytes stored for each outcome.
    outcome_bytes: usize,
}

impl Runs {
    pub(super) fn new(is_rate: Vec<bool>, keeps_amounts: bool) -> Self {
        let (open, rate_columns) =
            (vec![None; is_rate.len()], (0..is_rate.len()).filter(|&column| is_rate[column]).collect());
        Self {
            runs: Vec::new(),
            targets: Vec::new(),
            probabilities: Vec::new(),
            means: Vec::new(),
            open,
            by_outcome: vec![None; if keeps_amounts { is_rate.len() } else { 0 }],
            rate_columns,
            outcome_bytes: 12,
        }
    }

    /// The bytes in use, without spare capacity.
    #[inline]
    pub(super) fn count_bytes(&self) -> usize {
        self.outcome_bytes * self.targets.len() + size_of_val(&self.runs[..]) + size_of_val(&self.means[..])
    }

    /// An estimate of the additional peak memory for building the model, in bytes.
    pub(super) fn estimate_build_bytes(&self) -> f64 {
        let is_sorted =
            self.runs.iter().filter(|run| !run.is_terminal()).is_sorted_by_key(|run| (run.state, run.action));
        let copy_count = usize::from(!is_sorted) + usize::from(self.by_outcome.iter().any(Option::is_some));
        ((100 + 8 * self.open.len()) * self.runs.len() + copy_count * self.outcome_bytes * self.targets.len())
            as f64
    }

    /// Begins a run.
    pub(super) fn push(
        &mut self,
        kind: Kind,
        row: usize,
        (state, action): (u32, u32),
        amounts: &[Option<f64>],
    ) {
        self.close();
        self.runs.push(Run { state, action, kind, row, start: self.targets.len() });
        if kind == Kind::Outcomes {
            self.open
                .iter_mut()
                .zip(amounts)
                .for_each(|(open, cell)| *open = cell.map(|_| Expectation::default()));
        } else {
            self.means.extend(amounts);
        }
    }

    #[inline]
    pub(super) fn push_outcome(
        &mut self,
        row: usize,
        pair: (u32, u32),
        (target, probability): (u32, f64),
        amounts: &[Option<f64>],
    ) {
        let continues = self.runs.last().is_some_and(|run| {
            (run.state, run.action) == pair
                && run.kind == Kind::Outcomes
                && run.row.checked_add(self.targets.len() - run.start) == Some(row)
                && self.open.iter().zip(amounts).all(|(open, cell)| open.is_some() == cell.is_some())
                && self
                    .rate_columns
                    .iter()
                    .all(|&column| self.open[column].map(|mean| mean.value()) == amounts[column])
        });
        if !continues {
            self.push(Kind::Outcomes, row, pair, amounts);
        }
        for (column, amount) in amounts.iter().enumerate().take(self.by_outcome.len()) {
            let differs = |(mut mean, amount): (Expectation, f64)| {
                mean.add(probability, amount);
                mean.varies()
            };
            if self.by_outcome[column].is_none() && self.open[column].zip(*amount).is_some_and(differs) {
                self.by_outcome[column] = Some(self.expand_means(column));
                self.outcome_bytes += 8;
            }
            self.by_outcome[column].iter_mut().for_each(|list| list.push(amount.unwrap_or(0.0)));
        }
        self.targets.push(target);
        self.probabilities.push(probability);
        for (open, amount) in self.open.iter_mut().flatten().zip(amounts.iter().flatten()) {
            open.add(probability, *amount);
        }
        // Amounts per unit of time count even if the transition rate is 0.
        for &column in &self.rate_columns {
            self.open[column]
                .iter_mut()
                .zip(amounts[column])
                .for_each(|(open, amount)| open.add(1.0, amount));
        }
    }

    /// Expands the mean of each run to its outcomes.
    #[cold]
    fn expand_means(&self, column: usize) -> Vec<f64> {
        let open = self.open[column].map(|mean| mean.value());
        let mean = |run: usize| self.means.get(run * self.open.len() + column).copied().unwrap_or(open);
        (0..self.runs.len()).flat_map(|run| self.span(run).map(move |_| mean(run).unwrap_or(0.0))).collect()
    }

    /// The total amount on each outcome of `pairs`; `None` if it depends only on the pair.
    pub(super) fn take_amounts(&mut self, pairs: &[&[usize]], column: usize) -> Option<Vec<f64>> {
        let outcome_amounts = self.by_outcome.get_mut(column)?.take();
        let is_unconditional = |run: &&usize| self.runs[**run].kind == Kind::Unconditional;
        let differs = |pair: &&[usize]| {
            let mut means =
                pair.iter().filter(|run| !is_unconditional(run)).map(|&run| self.mean(run, column));
            means.next().is_some_and(|first| means.any(|mean| mean != first))
        };
        let outcome_amounts =
            outcome_amounts.or_else(|| pairs.iter().any(differs).then(|| self.expand_means(column)))?;
        let mut amounts = Vec::with_capacity(outcome_amounts.len());
        for pair in pairs {
            let unconditional: f64 =
                pair.iter().filter(is_unconditional).filter_map(|&run| self.mean(run, column)).sum();
            amounts.extend(
                pair.iter()
                    .flat_map(|&run| &outcome_amounts[self.span(run)])
                    .map(|amount| unconditional + amount),
            );
        }
        Some(amounts)
    }

    /// Ends the last run.
    pub(super) fn close(&mut self) {
        if self.means.len() < self.runs.len() * self.open.len() {
            self.means.extend(self.open.iter().map(|open| open.map(|mean| mean.value())));
        }
    }

    /// A run's mean amount in a column; none if its cells are blank.
    pub(super) fn mean(&self, run: usize, column: usize) -> Option<f64> {
        self.means[run * self.open.len() + column]
    }

    pub(super) fn span(&self, run: usize) -> Range<usize> {
        self.runs[run].start..self.runs.get(run + 1).map_or(self.targets.len(), |next| next.start)
    }

    /// The next states and probabilities of the runs in `order`, which must cover all outcomes.
    pub(super) fn into_outcomes(self, order: Vec<usize>) -> Outcomes {
        if order.is_sorted() {
            return Outcomes { targets: self.targets, probabilities: self.probabilities };
        }
        let size = self.targets.len();
        let (mut targets, mut probabilities) = (Vec::with_capacity(size), Vec::with_capacity(size));
        for span in order.into_iter().map(|run| self.span(run)) {
            targets.extend_from_slice(&self.targets[span.clone()]);
            probabilities.extend_from_slice(&self.probabilities[span]);
        }
        Outcomes { targets, probabilities }
    }

    /// A pair's expected amount in a column, from its runs; `None` if all its cells are blank. A
    /// mix of blank and filled outcomes is an error, which has one row number of each kind.
    pub(super) fn compute_expectation(
        &self,
        pair: &[usize],
        column: usize,
    ) -> Result<Option<f64>, (usize, usize)> {
        let (mut unconditional, mut by_outcome, mut blank, mut filled) =
            (None, Expectation::default(), None, None);
        for &run in pair {
            let Run { kind, row, .. } = self.runs[run];
            match (kind, self.mean(run, column)) {
                (Kind::Outcomes, Some(mean)) => {
                    by_outcome.add(self.probabilities[self.span(run)].iter().sum(), mean);
                    filled = filled.or(Some(row));
                }
                (Kind::Outcomes, None) => blank = blank.or(Some(row)),
                (_, Some(amount)) => *unconditional.get_or_insert(0.0) += amount,
                (_, None) => {}
            }
        }
        match (blank, filled) {
            (Some(blank), Some(filled)) => Err((blank, filled)),
            (_, Some(_)) => Ok(Some(unconditional.unwrap_or(0.0) + by_outcome.value())),
            (_, None) => Ok(unconditional),
        }
    }
}
