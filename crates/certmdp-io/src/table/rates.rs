//! Tables of continuous-time models. A column such as `cost_rate` is per unit of time. One such as
//! `cost` has lump sums: on the row's transition or, in a row without a next state, on the
//! decision.

use certmdp::{Labels, Measure, Sense};

use super::TableBuilder;
use super::columns::{AmountColumn, Columns, Role, parse_reserved_column};
use super::runs::Kind;
use crate::text::normalize_keyword;

/// The name suffix of a column that is per unit of time.
pub(super) const RATE_SUFFIX: &str = "_rate";

/// Whether `header` is that of a table of rates. If it also has probabilities, `rate` is an
/// ordinary measure.
pub(super) fn is_rate_header(header: &[&str]) -> bool {
    header.iter().any(|name| normalize_keyword(name) == "rate")
        && !header.iter().any(|name| matches!(parse_reserved_column(name), Some((Role::Key(3), _))))
}

/// Marks the extra columns that are per unit of time, and returns that of the reward or cost.
/// `lump_sense` is the sense of the lump-sum column, if there is one.
pub(super) fn mark_rate_columns<'a>(
    extra_columns: impl Iterator<Item = (&'a str, &'a mut AmountColumn)>,
    lump_sense: Option<Sense>,
    report_error: &mut impl FnMut(String),
) -> Option<(usize, Sense)> {
    let mut found = None;
    for (position, (heading, column)) in (1..).zip(extra_columns) {
        let sense = match normalize_keyword(heading).as_str() {
            "rewardrate" | "rewardrates" => Some(Sense::Maximize),
            "costrate" | "costrates" => Some(Sense::Minimize),
            _ => None,
        };
        if let Some(sense) = sense {
            if found.replace((position, sense)).is_some()
                || lump_sense.is_some_and(|lump_sense| lump_sense != sense)
            {
                report_error(
                    "give the columns reward_rate and reward, or cost_rate and cost, each at most once"
                        .into(),
                );
            }
            column.is_rate = true;
        } else if let Some((stem, _)) = column
            .name
            .rsplit_once(['_', ' ', '-'])
            .filter(|(stem, last)| !stem.is_empty() && last.eq_ignore_ascii_case("rate"))
        {
            (column.name, column.is_rate) = (stem.into(), true);
        }
    }
    found
}

/// A note if the table has only lump sums, since a column `cost` could have been intended per unit
/// of time.
pub(super) fn describe_lump_sums(columns: &Columns) -> Option<String> {
    let noun = columns.sense.noun();
    (columns.has_rates && columns.reward_rate.is_none() && columns.roles.contains(&Role::Amount(0))).then(|| {
        format!("each {noun} is a lump sum, paid on its event; if they are per unit of time, name the column {noun}{RATE_SUFFIX}")
    })
}

/// Sums the measures that have the same name, as `energy` and `energy_rate` do.
pub(super) fn merge_measures(measures: &mut Vec<Measure>) {
    for measure in std::mem::take(measures) {
        match measures.iter_mut().find(|earlier| earlier.name == measure.name) {
            Some(earlier) => {
                earlier.amounts.iter_mut().zip(measure.amounts).for_each(|(sum, more)| *sum += more)
            }
            None => measures.push(measure),
        }
    }
}

impl TableBuilder {
    /// A pair's reward or cost per unit of time; `None` if all its cells are blank. Its lump sum is
    /// appended to `decisions`.
    pub(super) fn compute_reward_rate(
        &mut self,
        pair: &[usize],
        labels: &Labels,
        decisions: &mut Vec<f64>,
    ) -> Option<f64> {
        let rate_amount =
            self.columns.reward_rate.and_then(|column| self.get_rate_amount(pair, column, labels));
        let (on_events, on_decision) = self.compute_lump_sums(pair, 0, labels);
        let unavailable_amount = self.columns.sense.worst();
        let is_unavailable = [rate_amount, on_events, on_decision].contains(&Some(unavailable_amount));
        // Otherwise a mistyped action in a lump-sum row would become an absorbing action.
        if !is_unavailable && pair.iter().all(|&run| self.runs.span(run).is_empty()) {
            let text = "no row gives it a next state; add one, with the rate 0 if nothing ever happens";
            self.report_error(pair, self.runs.runs[pair[0]].row, labels, text);
        }
        decisions.push(on_decision.filter(|_| !is_unavailable).unwrap_or(0.0));
        if is_unavailable {
            return Some(unavailable_amount);
        }
        rate_amount
            .or(on_events)
            .or(on_decision)
            .map(|_| rate_amount.unwrap_or(0.0) + on_events.unwrap_or(0.0))
    }

    pub(super) fn compute_measure_rate(
        &mut self,
        pair: &[usize],
        column: usize,
        labels: &Labels,
    ) -> Option<f64> {
        if self.columns.amounts[column].is_rate {
            return self.get_rate_amount(pair, column, labels);
        }
        let (on_events, on_decision) = self.compute_lump_sums(pair, column, labels);
        if on_decision.is_some_and(|lump| lump != 0.0) {
            let name = &self.columns.amounts[column].name;
            let text = format!(
                "the measure {name} cannot accrue on a decision; put it on the rows of the events, or per unit of \
                 time in a column {name}{RATE_SUFFIX}"
            );
            self.report_error(pair, self.runs.runs[pair[0]].row, labels, &text);
        }
        on_events
    }

    /// A pair's lump sums on transitions, converted to a rate, and its lump sum on the decision.
    fn compute_lump_sums(
        &mut self,
        pair: &[usize],
        column: usize,
        labels: &Labels,
    ) -> (Option<f64>, Option<f64>) {
        let (events, decisions): (Vec<_>, Vec<_>) =
            pair.iter().partition(|&&run| self.runs.runs[run].kind == Kind::Outcomes);
        let total: f64 = events.iter().flat_map(|&run| &self.runs.probabilities[self.runs.span(run)]).sum();
        (
            self.compute_expectation(&events, column, labels).map(|mean| mean * total),
            self.compute_expectation(&decisions, column, labels),
        )
    }

    /// A pair's amount per unit of time. It may be in any of the pair's rows, or be repeated in
    /// all.
    fn get_rate_amount(&mut self, pair: &[usize], column: usize, labels: &Labels) -> Option<f64> {
        let mut filled =
            pair.iter().filter_map(|&run| Some((self.runs.mean(run, column)?, self.runs.runs[run].row)));
        let (amount, first) = filled.next()?;
        if let Some((other, row)) = filled.find(|&(other, _)| other != amount) {
            let (name, first) = (&self.columns.amounts[column].name, (self.get_location)(first));
            let text = format!(
                "{name} is {other} per unit of time here, but {amount} in {first}; give the same in every row of \
                 this action, or fill in only one"
            );
            self.report_error(pair, row, labels, &text);
        }
        Some(amount)
    }
}
