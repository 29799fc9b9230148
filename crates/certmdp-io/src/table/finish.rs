//! Groups the rows by pair, in any order, validates each pair, and builds the model.

use certmdp::{Labels, Measure, Parameter, message};

use super::columns::Role;
use super::labels::TableLabels;
use super::runs::Run;
use super::unmerged::Unmerged;
use super::{TableBuilder, comments, rates};
use crate::error::{format_names, quote_text};
use crate::parsed_model::ParsedModel;
use crate::text::normalize_keyword;
use crate::{Error, Format, Loaded, Problem};

impl TableBuilder {
    /// Validates the complete table, and builds its model.
    pub fn finish(mut self) -> Result<Loaded, Error> {
        self.runs.close();
        self.note_comments();
        let mut notes = std::mem::take(&mut self.notes);
        notes.extend(self.numbers.build_note());
        let measure_columns = self.select_measure_columns(&mut notes);
        self.check_alternatives()?;
        self.problems.check()?;
        if self.runs.runs.is_empty() {
            let remedy = if self.has_comments { format!(". {}", comments::REMEDY) } else { String::new() };
            return Err(Error::invalid_input(format!("the table has no rows below its header{remedy}")));
        }
        let describe = || "building the model of this table".into();
        let build_bytes = self.runs.estimate_build_bytes() + self.states.byte_count as f64;
        certmdp::memory::check_available(build_bytes, 0.0, describe).map_err(Error::invalid_input)?;
        let is_averaged = self.columns.attributes.is_averaged;
        let TableLabels { n_states, labels, implicit: mut terminals } = self.assign_indices()?;
        if let Some(&first) = terminals.first().filter(|_| !self.columns.is_craam) {
            let (count, first) = (terminals.len(), quote_text(&labels.state_name(first)));
            notes.push(format!("states taken as terminal, having no rows: {count}, the first being {first}"));
        }
        let order = self.sort_runs(&labels, n_states, &mut terminals);

        let mut parsed = ParsedModel::new(Format::Table, n_states);
        let (mut amounts, mut rows) = (vec![Vec::new(); measure_columns.len()], Vec::new());
        let (mut end, mut rewards, mut blank_rewards) = (0, Vec::new(), None::<(usize, usize)>);
        let mut decisions = Vec::new();
        let get_pair_key = |run: &usize| (self.runs.runs[*run].state, self.runs.runs[*run].action);
        let pairs: Vec<_> = order.chunk_by(|a, b| get_pair_key(a) == get_pair_key(b)).collect();
        for &pair in &pairs {
            let Run { state, action, row, .. } = self.runs.runs[pair[0]];
            let reward = match self.columns.has_rates {
                true => self.compute_reward_rate(pair, &labels, &mut decisions),
                false => self.compute_pair_reward(pair, &labels),
            };
            let reward = reward.unwrap_or_else(|| {
                blank_rewards =
                    Some(blank_rewards.map_or((1, row), |(count, first)| (count + 1, first.min(row))));
                0.0
            });
            for (amounts, &column) in amounts.iter_mut().zip(&measure_columns) {
                let amount = match self.columns.has_rates {
                    true => self.compute_measure_rate(pair, column, &labels),
                    false => self.compute_expectation(pair, column, &labels),
                };
                amounts.push(amount.unwrap_or(0.0));
            }
            end += pair.iter().map(|&run| self.runs.span(run).len()).sum::<usize>();
            parsed.push_pair(state, action, end);
            rewards.push(reward);
            rows.push(row);
            self.problems.check_error_limit()?;
        }
        if let Some((count, first)) = blank_rewards.filter(|_| self.has_rewards) {
            let (noun, first) = (self.columns.sense.noun(), (self.get_location)(first));
            if count == rows.len() {
                self.problems.push(Problem::new(
                    None,
                    format!("the column {noun} is empty; fill it in, with 0 where nothing is paid"),
                ));
            }
            notes.push(format!("pairs whose {noun} is blank and counts as 0: {count}, the first in {first}"));
        }

        notes.extend(rates::describe_lump_sums(&self.columns));
        let names = measure_columns.iter().map(|&column| (column, self.columns.amounts[column].name.clone()));
        let quantities = self
            .has_rewards
            .then(|| (0, self.columns.sense.noun().into()))
            .into_iter()
            .chain(names)
            .collect();
        let unmerged =
            (!self.columns.has_rates).then(|| Unmerged::new(&mut self.runs, &pairs, quantities)).flatten();
        drop(pairs);
        let Self { runs, columns, problems, get_location, options, has_rewards, .. } = self;
        let mut outcomes = runs.into_outcomes(order);
        let measure =
            |(&column, amounts): (&usize, _)| Measure { name: columns.amounts[column].name.clone(), amounts };
        parsed.rewards = measure_columns.iter().zip(amounts).map(measure).collect();
        if columns.has_rates {
            rates::merge_measures(&mut parsed.rewards);
            parsed.decisions = Some(decisions);
        }
        if has_rewards {
            parsed.set_objective(columns.sense, rewards);
        } else if options.reward.is_none() {
            notes.push("the table has no column reward or cost".into());
        }
        let parsed = ParsedModel { terminals, labels, notes, problems, ..parsed };
        let mut loaded = parsed.build(&mut outcomes, &options, |pair| Some(get_location(rows[pair])))?;
        if let Some(unmerged) = unmerged {
            unmerged.attach_to(&mut loaded, options.reward.as_deref());
        }
        if is_averaged {
            loaded.mdp = loaded.mdp.with_averaged_outcomes();
        }
        Ok(loaded)
    }

    /// A table with the column `idoutcome` may contain several models, and `options.outcome` must
    /// select one.
    fn check_alternatives(&self) -> Result<(), Error> {
        let known =
            format_names(&self.alternatives.iter().map(u64::to_string).collect::<Vec<_>>()).replace('"', "");
        match self.options.outcome {
            Some(_) if !self.columns.roles.contains(&Role::Alternative) => {
                Err(Error::invalid_input("the table has no column idoutcome; leave the option outcome out"))
            }
            Some(requested) if self.runs.runs.is_empty() => Err(Error::invalid_input(format!(
                "no row has the idoutcome {requested}; choose from {known}"
            ))),
            None if self.alternatives.len() > 1 => Err(Error::invalid_input(message!(
                "the column idoutcome identifies several alternative models: {known}; choose one with {}",
                Parameter::Outcome
            ))),
            _ => Ok(()),
        }
    }

    /// Returns the extra columns that are measures. A column with mostly text is ignored.
    fn select_measure_columns(&mut self, notes: &mut Vec<String>) -> Vec<usize> {
        let mut measure_columns = Vec::new();
        for (column, column_info) in self.columns.amounts.iter_mut().enumerate().skip(1) {
            if column_info.number_count > column_info.text_count {
                column_info.text_errors.drain(..).for_each(|problem| self.problems.push(problem));
                notes.extend(describe_misleading_name(&column_info.name));
                measure_columns.extend((self.columns.reward_rate != Some(column)).then_some(column));
            } else if column_info.text_count > 0 {
                notes.push(format!(
                    "the column {} holds text, and was ignored",
                    quote_text(&column_info.name)
                ));
            }
        }
        measure_columns
    }

    /// The indices of the non-terminal runs, sorted by state and action. The states of the others
    /// are added to `terminals`.
    fn sort_runs(&mut self, labels: &Labels, n_states: usize, terminals: &mut Vec<usize>) -> Vec<usize> {
        let runs = &self.runs.runs;
        let mut order: Vec<usize> = (0..runs.len()).filter(|&run| !runs[run].is_terminal()).collect();
        order.sort_by_key(|&run| (runs[run].state, runs[run].action));
        let mut is_terminal_state = vec![false; n_states];
        for run in runs.iter().filter(|run| run.is_terminal()) {
            let first = order.get(order.partition_point(|&other| runs[other].state < run.state));
            if let Some(other) = first.map(|&other| runs[other]).filter(|other| other.state == run.state) {
                let action_location = (self.get_location)(other.row);
                let text = format!(
                    "this row makes it terminal, but {action_location} gives it an action; remove one of them"
                );
                self.problems.add((self.get_location)(run.row), labels.error(run.state as usize, None, text));
            } else if !std::mem::replace(&mut is_terminal_state[run.state as usize], true) {
                terminals.push(run.state as usize);
            }
        }
        order
    }

    fn compute_pair_reward(&mut self, pair: &[usize], labels: &Labels) -> Option<f64> {
        let reward = self.compute_expectation(pair, 0, labels);
        let unavailable_amount = self.columns.sense.worst();
        let has_successor =
            |&run: &usize| self.runs.probabilities[self.runs.span(run)].iter().any(|&p| p > 0.0);
        // The core would silently treat such a pair as unavailable.
        if reward != Some(unavailable_amount) && !pair.iter().any(has_successor) {
            let text =
                "no row gives it a next state with a probability above 0; add one, or remove the action";
            self.report_error(pair, self.runs.runs[pair[0]].row, labels, text);
            return Some(unavailable_amount);
        }
        reward
    }

    pub(super) fn compute_expectation(
        &mut self,
        pair: &[usize],
        column: usize,
        labels: &Labels,
    ) -> Option<f64> {
        self.runs.compute_expectation(pair, column).unwrap_or_else(|(blank, filled)| {
            let text = format!(
                "the {} is blank here but filled in {}. If it is paid whatever happens, repeat it on every row \
                 of this action; if only on that outcome, write 0 here",
                self.columns.amounts[column].name,
                (self.get_location)(filled)
            );
            self.report_error(pair, blank, labels, &text);
            Some(0.0)
        })
    }

    pub(super) fn report_error(&mut self, pair: &[usize], row: usize, labels: &Labels, text: &str) {
        let Run { state, action, .. } = self.runs.runs[pair[0]];
        self.problems
            .add((self.get_location)(row), labels.error(state as usize, Some(action as usize), text));
    }
}

/// A note for a measure whose name suggests that it was intended to change the model.
fn describe_misleading_name(name: &str) -> Option<String> {
    let remedy = match normalize_keyword(name).as_str() {
        "done" | "terminal" | "terminated" | "isterminal" => {
            "ends nothing; to end the process, lead to a state that has a row with only its name"
        }
        "discount" | "discountfactor" | "gamma" => {
            "discounts nothing; give the discount when solving, or name the column model:discount"
        }
        _ => return None,
    };
    Some(format!("the column {} is only a measure, and {remedy}", quote_text(name)))
}
