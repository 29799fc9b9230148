//! An action's transition matrix, with a row for each state and a column for each next state.

use std::collections::BTreeMap;

use certmdp::{Parameter, is_near_one, message};
use foldhash::{HashMap, HashSet};

use super::diagnostics::Diagnostics;
use super::grid::{Grid, NameIndex, find_header};
use super::sheet::{Sheet, Value, split_words};
use crate::error::quote_text;

/// The index of the row `any`, which applies to every state that has no row of its own.
pub(super) const ANY: usize = usize::MAX;

const TRANSPOSE_HINT: &str = "each row must be a state moved from, and each column a state moved to; copy the grid and paste it \
                    transposed";

pub(super) fn find<'a>(sheet: &'a Sheet, states: &NameIndex) -> Option<Grid<'a>> {
    let (header, _) = find_header(sheet, |value| states.find_index(value))?;
    let headings = sheet.row(header).filter(|&(column, _)| column > 0);
    let columns: BTreeMap<_, _> =
        headings.filter_map(|(column, value)| Some((column, states.find_index(value)?))).collect();
    let first = *columns.keys().next()?;
    let mut name_columns: BTreeMap<u32, BTreeMap<u32, usize>> = BTreeMap::new();
    for ((row, column), value) in sheet.iter_cells_below(header).filter(|(position, _)| position.1 < first) {
        if let Some(state) =
            states.find_index(value).or(value.matches_keyword(&["any", "anystate"]).then_some(ANY))
        {
            name_columns.entry(column).or_default().insert(row, state);
        }
    }
    let (name_column, rows) =
        name_columns.into_iter().max_by_key(|(_, rows)| rows.values().collect::<HashSet<_>>().len())?;
    let mut grid = Grid { sheet, corner: (header, name_column), rows: BTreeMap::new(), columns };
    // A state name below the grid may be part of a legend, so it counts only if its row has
    // entries.
    let mut end = header;
    for (row, state) in rows {
        end += u32::from(row == end + 1);
        if row == end || grid.iter_entries(row).any(|(.., value)| value.is_entry()) {
            grid.rows.insert(row, state);
        }
    }
    Some(grid)
}

/// A non-blank row.
pub(super) struct Row {
    pub(super) line: u32,
    /// `None` if the row says `n/a`.
    pub(super) outcomes: Option<Vec<(u32, f64)>>,
    is_valid: bool,
}

impl Row {
    fn sum(&self) -> f64 {
        self.outcomes.iter().flatten().map(|outcome| outcome.1).sum()
    }
}

pub(super) struct Matrix<'a> {
    pub(super) grid: Grid<'a>,
    rows: BTreeMap<usize, Row>,
}

impl<'a> Matrix<'a> {
    pub(super) fn read(grid: Grid<'a>, diagnostics: &mut Diagnostics) -> Self {
        let rows =
            grid.rows.iter().filter_map(|(&line, &state)| Some((state, read_row(&grid, line, diagnostics)?)));
        Self { rows: rows.collect(), grid }
    }

    pub(super) fn row(&self, state: usize) -> Option<&Row> {
        self.rows.get(&state).or(self.rows.get(&ANY))
    }

    /// Validates the sums of the rows whose sheet row is in `used`.
    pub(super) fn check_sums(
        &self,
        used: &HashSet<u32>,
        states: &NameIndex,
        normalize: bool,
        diagnostics: &mut Diagnostics,
    ) {
        let Grid { sheet, corner, columns, .. } = &self.grid;
        let is_invalid_sum = |sum: f64| !is_near_one(sum);
        let in_use = self
            .rows
            .iter()
            .filter(|(_, row)| row.is_valid && row.outcomes.is_some() && used.contains(&row.line));
        let invalid_rows: Vec<_> = in_use.filter(|(_, row)| is_invalid_sum(row.sum())).collect();
        if let Some(position) = self.find_transposed_label() {
            return diagnostics.add_error(
                sheet,
                position,
                format!("this label puts the states moved from across the top, but {TRANSPOSE_HINT}"),
            );
        }
        let mut totals: HashMap<u32, f64> = HashMap::default();
        for &(next, probability) in self.rows.values().flat_map(|row| row.outcomes.iter().flatten()) {
            *totals.entry(next).or_default() += probability;
        }
        if invalid_rows.len() > 1 && totals.len() > 1 && !totals.values().any(|&total| is_invalid_sum(total))
        {
            return diagnostics.add_error(
                sheet,
                *corner,
                format!("the columns add up to 100% and the rows do not, but {TRANSPOSE_HINT}"),
            );
        }
        for (&state, row) in invalid_rows.into_iter().filter(|(_, row)| !normalize || row.sum() == 0.0) {
            let remedy = match row.sum() {
                sum if (sum - 100.0).abs() < 1.0 => {
                    "if these are percentages, type them with their sign, like 30%".into()
                }
                sum if (sum - 1.0).abs() < 0.02 => message!("correct them, or use {}", Parameter::Normalize),
                _ => "correct them".into(),
            };
            let ends = [columns.keys().next(), columns.keys().next_back()];
            let [from, to] =
                ends.map(|column| sheet.format_address((row.line, column.copied().unwrap_or_default())));
            let name = quote_text(states.names.get(state).map_or("any", |name| name));
            let percent = (row.sum() * 1e8).round() / 1e6 + 0.0;
            let text = message!(
                "the probabilities from {name}, in {from}:{to}, add up to {percent}%, not 100%; {}",
                remedy
            );
            diagnostics.add_error(sheet, (row.line, corner.1), text);
        }
    }

    /// Finds a label that indicates a transposed matrix. Sums cannot detect one that is doubly
    /// stochastic.
    fn find_transposed_label(&self) -> Option<(u32, u32)> {
        let Grid { sheet, corner, columns, .. } = &self.grid;
        if sheet.cells.get(corner).is_some_and(|value| value.matches_keyword(&["to\\from", "to/from"])) {
            return Some(*corner);
        }
        let above = corner.0.checked_sub(1)?;
        let is_from_label = |value: &Value| matches!(value, Value::Text(text) if matches!(&*split_words(text).join(" "), "from" | "from state" | "current state"));
        let label =
            sheet.row(above).find(|&(column, value)| columns.contains_key(&column) && is_from_label(value));
        label.map(|(column, _)| (above, column))
    }
}

fn read_row(grid: &Grid, line: u32, diagnostics: &mut Diagnostics) -> Option<Row> {
    let is_dash = |value: &Value| matches!(value, Value::Text(text) if matches!(&**text, "-" | "–" | "—"));
    let entries = grid.iter_entries(line).filter(|(.., value)| !is_dash(value));
    entries.clone().next()?;
    if entries.clone().all(|(.., value)| value.is_unavailable() || value.is_terminal()) {
        return Some(Row { line, outcomes: None, is_valid: true });
    }
    let (mut outcomes, mut is_valid) = (Vec::new(), true);
    for (column, next, value) in entries {
        let position = (line, column);
        if value.is_unavailable() {
            diagnostics.add_error(
                grid.sheet,
                position,
                "n/a is in a row of probabilities; leave a probability of 0 blank",
            );
            is_valid = false;
            continue;
        }
        match diagnostics.read_number(grid.sheet, position, "probability") {
            Some(0.0) => {}
            Some(probability) if probability > 0.0 => outcomes.push((next as u32, probability)),
            // The rounding error of a formula such as =1-0.9-0.1.
            Some(probability) if probability > -4.0 * f64::EPSILON => {}
            Some(negative) => {
                diagnostics.add_error(
                    grid.sheet,
                    position,
                    format!("the probability {negative} is negative; correct it"),
                );
                is_valid = false;
            }
            None => is_valid = false,
        }
    }
    Some(Row { line, outcomes: Some(outcomes), is_valid })
}
