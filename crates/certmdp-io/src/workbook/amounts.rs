//! The sheet of costs or rewards, which also defines the states and the actions.

use std::collections::{BTreeMap, BTreeSet};

use certmdp::{Labels, Sense};
use foldhash::HashMap;

use super::diagnostics::Diagnostics;
use super::grid::{Grid, NameIndex, find_header};
use super::matrix;
use super::sheet::{CellPosition, DISCOUNT, MAX_HEADER_ROWS, START, Sheet, Value, split_words};
use crate::error::quote_text;
use crate::text::{Name, fold_case, trim};

/// The number of columns left of the first action that are searched for state names.
const MAX_NAME_COLUMN_DISTANCE: u32 = 8;

/// Infers the sense from a sheet name such as "Costs" or "Reward 2027".
pub(super) fn infer_sense(name: &str) -> Option<Sense> {
    let words = split_words(name);
    let is_named = |sense: &Sense| words.iter().any(|word| word.trim_end_matches('s') == sense.noun());
    let mut senses = [Sense::Minimize, Sense::Maximize].into_iter().filter(is_named);
    senses.next().filter(|_| senses.next().is_none())
}

/// Whether the rows below a header of several actions have cells to the right of the actions, and none to the left.
fn has_names_on_right(sheet: &Sheet, find_action: impl Fn(&Value) -> Option<usize>) -> bool {
    let list_columns = |row| {
        sheet
            .row(row)
            .filter(|(_, value)| find_action(value).is_some())
            .map(|(column, _)| column)
            .collect::<Vec<_>>()
    };
    let header = (0..MAX_HEADER_ROWS)
        .rev()
        .map(|row| (row, list_columns(row)))
        .max_by_key(|(_, columns)| columns.len());
    let Some((row, [first, .., last])) = header.as_ref().map(|(row, columns)| (*row, &columns[..])) else {
        return false;
    };
    sheet.iter_cells_below(row).all(|(position, _)| position.1 >= *first)
        && sheet.iter_cells_below(row).any(|(position, _)| position.1 > *last)
        && sheet.cells.get(&(row + 1, *first)).is_some_and(Value::is_entry)
}

pub(super) struct AmountsSheet {
    /// The sheet with one row per state, transposed or mirrored if necessary.
    pub(super) sheet: Sheet,
    pub(super) sense: Sense,
    header: u32,
    columns: BTreeMap<u32, usize>,
    /// The name of each action, and the name of its sheet.
    pub(super) actions: Vec<(String, String)>,
}

impl AmountsSheet {
    /// Searches for a row, or else a column, that contains the names of other sheets.
    pub(super) fn find(sheet: Sheet, sense: Sense, sheets: &[String]) -> Option<Self> {
        // Sheet names are case-insensitive.
        let others = sheets.iter().enumerate().filter(|(_, name)| **name != sheet.name);
        let known: HashMap<String, usize> =
            others.map(|(number, name)| (fold_case(&Name::read(trim(name)).text).into(), number)).collect();
        let number = |value: &Value| {
            known.get(&*fold_case(&value.name().filter(|_| !value.is_comment())?.text)).copied()
        };
        let sheet = if has_names_on_right(&sheet, number) { sheet.reverse_columns() } else { sheet };
        let transposed = sheet.transpose();
        let (sheet, header) = match (find_header(&sheet, number), find_header(&transposed, number)) {
            (original, Some((header, count))) if count > original.map_or(0, |best| best.1) => {
                (transposed, header)
            }
            (original, _) => (sheet, original?.0),
        };
        // A column of comments may have the same name as a sheet of comments, so require entries
        // below the heading.
        let filled: BTreeSet<_> = sheet
            .iter_cells_below(header)
            .filter(|(_, value)| value.is_entry())
            .map(|(position, _)| position.1)
            .collect();
        let (mut columns, mut actions, mut numbers) = (BTreeMap::new(), Vec::new(), HashMap::default());
        for (column, value) in sheet.row(header).filter(|(column, _)| *column > 0 && filled.contains(column))
        {
            if let Some((sheet_index, name)) = number(value).zip(value.name()) {
                let action = numbers.entry(sheet_index).or_insert_with(|| {
                    actions.push((name.text.into(), sheets[sheet_index].clone()));
                    actions.len() - 1
                });
                columns.insert(column, *action);
            }
        }
        (!actions.is_empty()).then_some(Self { sheet, sense, header, columns, actions })
    }

    /// Returns the grid and its states, which are the row names that also occur on the actions'
    /// sheets.
    pub(super) fn locate_grid(&self, matrices: &[Sheet]) -> (Grid<'_>, NameIndex) {
        let first = self.columns.keys().next().copied().unwrap_or(1);
        let shared_names = |name_column: u32| {
            let (rows, names): (Vec<_>, Vec<_>) = self.list_candidate_names(name_column).into_iter().unzip();
            let index = NameIndex::new(names);
            let grids = matrices.iter().filter_map(|sheet| matrix::find(sheet, &index));
            let mentioned: BTreeSet<_> = grids.flat_map(|grid| grid.list_indices()).collect();
            let is_shared = |row: &u32| {
                index
                    .find_index(&self.sheet.cells[&(*row, name_column)])
                    .is_some_and(|state| mentioned.contains(&state))
            };
            let shared: Vec<_> =
                rows.into_iter().zip(index.names.clone()).filter(|(row, _)| is_shared(row)).collect();
            (mentioned.len(), name_column, shared)
        };
        let best = (first.saturating_sub(MAX_NAME_COLUMN_DISTANCE)..first)
            .map(shared_names)
            .max_by_key(|found| found.0);
        let (_, name_column, shared) = best.unwrap_or_default();
        let states = NameIndex::new(shared.iter().map(|(_, name)| name.clone()).collect());
        let numbered = |&(row, _): &(u32, String)| {
            Some((row, states.find_index(&self.sheet.cells[&(row, name_column)])?))
        };
        let rows = shared.iter().filter_map(numbered).collect();
        (
            Grid {
                sheet: &self.sheet,
                corner: (self.header, name_column),
                rows,
                columns: self.columns.clone(),
            },
            states,
        )
    }

    /// The candidate state names in the column `name_column`, with their rows.
    fn list_candidate_names(&self, name_column: u32) -> Vec<(u32, String)> {
        let (mut found, mut end) = (Vec::new(), self.header);
        for ((row, _), value) in
            self.sheet.iter_cells_below(self.header).filter(|(position, _)| position.1 == name_column)
        {
            end += u32::from(row == end + 1);
            let mut cells = self.sheet.row(row).filter(|(column, _)| self.columns.contains_key(column));
            if row == end || cells.any(|(_, value)| value.is_entry()) {
                found.extend(value.name().map(|name| (row, name.text.into())));
            }
        }
        found
    }

    /// Reads the discount factor and the start state from the labelled cells around the grid.
    pub(super) fn read_settings(
        &self,
        grid: &Grid,
        states: &NameIndex,
        labels: &mut Labels,
        diagnostics: &mut Diagnostics,
    ) {
        let sheet = &self.sheet;
        let is_in_grid = |position: &CellPosition| {
            (position.0 == self.header || grid.rows.contains_key(&position.0))
                && (position.1 == grid.corner.1 || self.columns.contains_key(&position.1))
        };
        for (&position, setting) in sheet.cells.iter().filter(|(position, _)| !is_in_grid(position)) {
            let Some((_, value)) = sheet.find_label(position).filter(|(label, _)| !is_in_grid(label)) else {
                continue;
            };
            if value.matches_keyword(&DISCOUNT) {
                match diagnostics.read_number(sheet, position, "discount factor") {
                    Some(_) if labels.discount.is_some() => {
                        diagnostics.add_error(
                            sheet,
                            position,
                            "this is a second discount factor; remove one",
                        );
                    }
                    Some(factor) if !(0.0..=1.0).contains(&factor) => {
                        diagnostics.add_error(
                            sheet,
                            position,
                            format!("the discount factor is {factor}; give one from 0 to 1"),
                        );
                    }
                    factor => labels.discount = factor,
                }
                if let Some(small_factor) = labels.discount.filter(|&factor| factor < 0.5) {
                    let text = format!(
                        "a factor of {small_factor} almost ignores the future; for interest of 4%, write =1/(1+4%)"
                    );
                    diagnostics.add_note(sheet, position, text);
                }
            } else if value.matches_keyword(&START) {
                match states.find_index(setting) {
                    Some(state) if labels.start.is_empty() => labels.start.push((state, 1.0)),
                    Some(_) => {
                        diagnostics.add_error(sheet, position, "this is a second start state; remove one")
                    }
                    None => {
                        let name = quote_text(&setting.name().map(|name| name.text).unwrap_or_default());
                        diagnostics.add_error(
                            sheet,
                            position,
                            format!("the start state {name} does not exist; name one, or clear the cell"),
                        );
                    }
                }
            } else if value.matches_keyword(&["discount", "discountrate", "interest", "interestrate"])
                && setting.is_entry()
            {
                diagnostics.add_note(
                    sheet,
                    position,
                    "this was not read as the discount, whose label is \"Discount factor\"",
                );
            }
        }
    }
}
