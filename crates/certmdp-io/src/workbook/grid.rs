//! Locates a grid among titles and notes by its row and column names, and validates the cells
//! around it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::diagnostics::Diagnostics;
use super::sheet::{CellPosition, MAX_HEADER_ROWS, Sheet, Value};
use crate::error::{quote_text, suggest_name};

/// The first row with the most distinct names that `find_index` recognises, and their count.
pub(super) fn find_header(
    sheet: &Sheet,
    find_index: impl Fn(&Value) -> Option<usize>,
) -> Option<(u32, usize)> {
    let count = |row| {
        // The first column cannot be a heading, since the row names are to the left of the grid.
        let cells = sheet.row(row).filter(|&(column, _)| column > 0 && !sheet.is_setting((row, column)));
        cells.filter_map(|(_, value)| find_index(value)).collect::<HashSet<_>>().len()
    };
    (0..MAX_HEADER_ROWS)
        .rev()
        .map(|row| (row, count(row)))
        .filter(|best| best.1 > 0)
        .max_by_key(|best| best.1)
}

/// Maps each name to the index of its first occurrence.
pub(super) struct NameIndex {
    pub(super) names: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl NameIndex {
    pub(super) fn new(names: Vec<String>) -> Self {
        let numbers = names.iter().cloned().enumerate().rev().map(|(number, name)| (name, number)).collect();
        Self { names, numbers }
    }

    pub(super) fn find_index(&self, value: &Value) -> Option<usize> {
        let name = value.name().filter(|_| !value.is_comment() && !value.is_total())?;
        self.find_name(&name.text)
    }

    pub(super) fn find_name(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }
}

pub(super) struct Grid<'a> {
    pub(super) sheet: &'a Sheet,
    /// The row of the column names, and the column of the row names.
    pub(super) corner: CellPosition,
    /// The index of the state or action in each row and column that has one.
    pub(super) rows: BTreeMap<u32, usize>,
    pub(super) columns: BTreeMap<u32, usize>,
}

/// The known names on one axis of a grid, and the message for an unknown one.
#[derive(Clone, Copy)]
pub(super) struct Axis<'a> {
    pub(super) known: &'a [String],
    /// The text that follows the unknown name.
    pub(super) unknown_message: &'a str,
}

impl Grid<'_> {
    /// The filled cells of a row, each with its column and that column's state or action index.
    pub(super) fn iter_entries(&self, row: u32) -> impl Iterator<Item = (u32, usize, &Value)> + Clone {
        self.sheet.row(row).filter_map(|(column, value)| Some((column, *self.columns.get(&column)?, value)))
    }

    /// Reports duplicate names, and rows and columns that have numbers but no known name.
    pub(super) fn check(&self, axes: [Axis; 2], notes_totals: bool, diagnostics: &mut Diagnostics) {
        let (header, name_column) = self.corner;
        let mut unnamed_entries = [BTreeMap::new(), BTreeMap::new()];
        for (position, value) in
            self.sheet.iter_cells_below(header).filter(|(position, _)| position.1 > name_column)
        {
            let is_data_cell = || value.is_entry() && !self.sheet.is_setting(position);
            match (self.rows.contains_key(&position.0), self.columns.contains_key(&position.1)) {
                (false, true) if is_data_cell() => {
                    _ = unnamed_entries[0].entry(position.0).or_insert(position)
                }
                (true, false) if is_data_cell() => {
                    _ = unnamed_entries[1].entry(position.1).or_insert(position)
                }
                _ => {}
            }
        }
        for (side, lines) in [&self.rows, &self.columns].into_iter().enumerate() {
            let find_label = |line| if side == 0 { (line, name_column) } else { (header, line) };
            let (noun, Axis { known, unknown_message }) = (self.sheet.get_axis_nouns()[side], axes[side]);
            let mut first = HashMap::default();
            for (&line, number) in lines {
                let earlier = *first.entry(number).or_insert(line);
                if earlier != line {
                    let earlier = self.sheet.format_address(find_label(earlier));
                    let text =
                        format!("this {noun} has the same name as that of {earlier}; rename or remove one");
                    diagnostics.add_error(self.sheet, find_label(line), text);
                }
            }
            // The grid extends as far as there are names without a gap.
            let mut end = lines.keys().next_back().copied().unwrap_or([header, name_column][side]);
            while self.sheet.cells.contains_key(&find_label(end + 1)) {
                end += 1;
            }
            for (&line, &entry) in &unnamed_entries[side] {
                if diagnostics.problems.more {
                    return;
                }
                let value = self.sheet.cells.get(&find_label(line));
                if value.is_some_and(|value| value.is_comment() || value.is_total()) {
                    if notes_totals && value.is_some_and(Value::is_total) {
                        diagnostics.add_note(
                            self.sheet,
                            find_label(line),
                            format!("this {noun} of totals was ignored"),
                        );
                    }
                    continue;
                }
                let name = value.and_then(Value::name).map(|name| name.text);
                let hint = name.as_ref().map(|name| suggest_name(name, known.iter().map(|name| &**name)));
                match (name, hint.unwrap_or_default()) {
                    (_, hint) if line > end && hint.is_empty() => {
                        diagnostics.add_note(
                            self.sheet,
                            entry,
                            "this lies outside the grid, and was ignored",
                        );
                    }
                    (Some(name), hint) => {
                        let name = quote_text(&name);
                        let text = format!(
                            "{name} {unknown_message}. {hint}To have the {noun} ignored, begin its name with #"
                        );
                        diagnostics.add_error(self.sheet, find_label(line), text);
                    }
                    (None, _) => {
                        let text =
                            format!("this {noun} has numbers, but no name that can be read; type one here");
                        diagnostics.add_error(self.sheet, find_label(line), text);
                    }
                }
            }
        }
    }

    /// The indices of the names on both axes.
    pub(super) fn list_indices(&self) -> BTreeSet<usize> {
        self.rows.values().chain(self.columns.values()).copied().collect()
    }
}
