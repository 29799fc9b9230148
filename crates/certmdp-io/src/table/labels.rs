//! Assigns indices to state and action names, and detects likely typos.

use certmdp::{Coordinates, Labels, MAX_COUNT, Parameter, message};

use super::numbering::Numbering;
use super::runs::{Kind, Runs};
use super::{TableBuilder, comments};
use crate::Error;
use crate::error::{MAX_REPORTED_ERRORS, quote_text, suggest_name};
use crate::text::validate_name;

/// The number of states and the labels of a table.
pub(super) struct TableLabels {
    pub(super) n_states: usize,
    pub(super) labels: Labels,
    /// The states that occur only under `next_state`.
    pub(super) implicit: Vec<usize>,
}

impl TableBuilder {
    /// Replaces the identifiers in the runs by the model's indices.
    pub(super) fn assign_indices(&mut self) -> Result<TableLabels, Error> {
        let n_runs = self.runs.runs.len();
        let mut states = Numbering::new(std::mem::take(&mut self.states), n_runs);
        let mut actions = Numbering::new(std::mem::take(&mut self.actions), n_runs);
        for run in &mut self.runs.runs {
            run.state = states.get_or_insert_position(run.state, run.row);
            if !run.is_terminal() {
                run.action = actions.get_or_insert_position(run.action, run.row);
            }
        }
        let declared = states.occurrences.len();
        self.coordinate_collector
            .states
            .iter_mut()
            .for_each(|state| *state = states.get_or_insert_position(*state, 0));
        for run in 0..n_runs {
            let (span, first_row) = (self.runs.span(run), self.runs.runs[run].row);
            for (offset, target) in self.runs.targets[span].iter_mut().enumerate() {
                *target = states.get_or_insert_position(*target, first_row + offset);
            }
        }

        self.validate_names(&states);
        self.validate_names(&actions);
        let mistyped = self.check_case("state", &states);
        self.check_case("action", &actions);
        self.check_declared(&states, declared, &mistyped);
        self.check_state_only_rows(&states);
        self.check_size(&states, declared);
        self.problems.check()?;

        let mut labels = Labels::default();
        std::mem::take(&mut self.columns.attributes)
            .finish(&mut labels, |id| states.get_or_insert_position(id, 0) as usize)?;
        let ((state_indices, state_names), (action_indices, action_names)) =
            (states.finish(), actions.finish());
        labels.start.iter_mut().for_each(|(state, _)| *state = state_indices[*state] as usize);
        labels.start.sort_by_key(|&(state, _)| state);
        for set in &mut labels.sets {
            set.states.iter_mut().for_each(|state| *state = state_indices[*state] as usize);
            set.states.sort_unstable();
        }
        let Runs { runs, targets, .. } = &mut self.runs;
        for run in runs {
            run.state = state_indices[run.state as usize];
            run.action = if run.is_terminal() { 0 } else { action_indices[run.action as usize] };
        }
        if !state_indices.is_sorted() {
            targets.iter_mut().for_each(|target| *target = state_indices[*target as usize]);
        }
        let mut coordinate_collector = std::mem::take(&mut self.coordinate_collector);
        coordinate_collector.states.iter_mut().for_each(|state| *state = state_indices[*state as usize]);
        let mut labels = Labels { state_names, action_names, ..labels };
        let conflict_error = |state| {
            Error::invalid_input(labels.error(
                state,
                None,
                "its rows differ in their coordinates; make them agree",
            ))
        };
        let explicit_coordinates =
            coordinate_collector.finish(state_indices.len()).map_err(conflict_error)?;
        // Without names, these states would be displayed by their coordinates instead of their
        // numbers in the table.
        if explicit_coordinates.is_some() {
            labels
                .state_names
                .get_or_insert_with(|| (0..state_indices.len()).map(|state| state.to_string()).collect());
        }
        labels.coordinates =
            explicit_coordinates.or_else(|| labels.state_names.as_deref().and_then(infer_coordinates));
        Ok(TableLabels {
            n_states: state_indices.len(),
            labels,
            implicit: state_indices[declared..].iter().map(|&state| state as usize).collect(),
        })
    }

    /// Rejects invalid text and spreadsheet error values in `names`.
    fn validate_names(&mut self, names: &Numbering) {
        for (name, row) in names.list_plain_texts() {
            if let Err(message) = validate_name(name) {
                self.problems.add((self.get_location)(row), message);
            } else if comments::is_formula_error(name) {
                self.problems.add(
                    (self.get_location)(row),
                    format!("{name} is the error value of a formula; correct the formula"),
                );
            }
        }
    }

    /// Reports names that differ only in case. Returns the positions of the reported names.
    fn check_case(&mut self, noun: &str, names: &Numbering) -> Vec<usize> {
        if self.options.case_sensitive {
            return Vec::new();
        }
        let report_error = |(later, earlier): (usize, usize)| {
            let message = message!(
                "the {noun} {} differs only in case from {} in {}. Spell them alike or, if they are different \
                 {noun}s, use {}",
                quote_text(&names.get_name(later)),
                quote_text(&names.get_name(earlier)),
                (self.get_location)(names.occurrences[earlier].1),
                Parameter::CaseSensitive
            );
            self.problems.add((self.get_location)(names.occurrences[later].1), message);
            later
        };
        names.find_case_clashes().take(MAX_REPORTED_ERRORS + 1).map(report_error).collect()
    }

    fn check_declared(&mut self, states: &Numbering, declared: usize, mistyped: &[usize]) {
        let is_commented =
            |&position: &usize| self.has_comments && states.get_name(position).starts_with('#');
        if let Some(position) = (declared..states.occurrences.len()).find(is_commented) {
            let message = format!(
                "the next state {} has no rows. {}",
                quote_text(&states.get_name(position)),
                comments::REMEDY
            );
            return self.problems.add((self.get_location)(states.occurrences[position].1), message);
        }
        if self.options.implicit_terminals {
            return;
        }
        for position in (declared..states.occurrences.len())
            .filter(|state| !mistyped.contains(state))
            .take(MAX_REPORTED_ERRORS + 1)
        {
            let name = states.get_name(position);
            let message = message!(
                "the next state {} never occurs under state. {}If the process ends there, add a row with only \
                 that state, or use {}",
                quote_text(&name),
                suggest_name(&name, states.iter_texts(declared)),
                Parameter::ImplicitTerminals
            );
            self.problems.add((self.get_location)(states.occurrences[position].1), message);
        }
    }

    /// A row with only a state that no row leads to is more likely a comment or a total than a
    /// terminal state.
    fn check_state_only_rows(&mut self, states: &Numbering) {
        let mut state_only_runs = self.runs.runs.iter().filter(|run| run.kind == Kind::StateOnly).peekable();
        if state_only_runs.peek().is_none() {
            return;
        }
        let mut reached = vec![false; states.occurrences.len()];
        self.runs.targets.iter().for_each(|&target| reached[target as usize] = true);
        for run in state_only_runs.filter(|run| !reached[run.state as usize]).take(MAX_REPORTED_ERRORS + 1) {
            let message = format!(
                "{} stands alone, as a terminal state does, but no row leads there. Delete the row if it is a comment; if it is a terminal state, repeat it as the next state, with probability 1",
                quote_text(&states.get_name(run.state as usize))
            );
            self.problems.add((self.get_location)(run.row), message);
        }
    }

    fn check_size(&mut self, states: &Numbering, declared: usize) {
        let checked = if self.options.implicit_terminals { states.occurrences.len() } else { declared };
        let mut numbers = states.list_integers().into_iter().flatten().zip(&states.occurrences[..checked]);
        if let Some((number, &(_, row))) = numbers.find(|&(number, _)| is_too_large(number)) {
            let message = format!(
                "the state number {number} is beyond the limit of {MAX_COUNT}; if it is a name, write it as '{number}'"
            );
            self.problems.add((self.get_location)(row), message);
        }
    }
}

pub(super) fn is_too_large(state_number: i64) -> bool {
    state_number.unsigned_abs() > MAX_COUNT as u64
}

/// Infers coordinates from names such as "(2, 3)", if most states have such names and all have the
/// same dimension.
fn infer_coordinates(names: &[String]) -> Option<Coordinates> {
    let parse_point = |name: &String| -> Option<Vec<i64>> {
        name.strip_prefix('(')?.strip_suffix(')')?.split(',').map(|part| part.trim().parse().ok()).collect()
    };
    let (count, width) = names.iter().filter_map(parse_point).try_fold((0, 0), |(count, width), point| {
        (count == 0 || point.len() == width).then_some((count + 1, point.len()))
    })?;
    let missing_point = || vec![Coordinates::NOWHERE; width];
    (2 * count >= names.len()).then(|| Coordinates {
        axes: (1..=width).map(|axis| format!("x{axis}")).collect(),
        values: names.iter().flat_map(|name| parse_point(name).unwrap_or_else(missing_point)).collect(),
    })
}
