//! The filled cells of a sheet, and the keywords that have a meaning in them.

use std::collections::BTreeMap;

use rust_xlsxwriter::utility::column_number_to_name;

use crate::error::quote_text;
use crate::text::{Cell, Name, NumberParser, normalize_keyword};

/// A zero-based row and column.
pub(super) type CellPosition = (u32, u32);

/// An estimate of the memory of one filled cell, without its text.
pub(super) const CELL_BYTES: usize = 80;

/// The labels of the cells that hold a model's settings.
pub(super) const DISCOUNT: [&str; 2] = ["discountfactor", "discountfactor:"];
pub(super) const START: [&str; 2] = ["startstate", "startstate:"];

#[derive(Clone)]
pub(super) enum Value {
    Number(f64),
    /// Trimmed, and not empty.
    Text(String),
    Date(String),
    /// An error value, such as `#REF!`.
    FormulaError(String),
    /// A formula that was saved without its value, or with a placeholder.
    UncomputedFormula,
}

impl Value {
    pub(super) fn name(&self) -> Option<Name<'_>> {
        match self {
            Self::Number(number) => Some(Name::from_cell(Cell::Number(*number))),
            Self::Text(text) | Self::Date(text) => Some(Name::read(text)),
            Self::FormulaError(_) | Self::UncomputedFormula => None,
        }
    }

    /// Whether this is one of `keywords`, ignoring case and spacing.
    pub(super) fn matches_keyword(&self, keywords: &[&str]) -> bool {
        matches!(self, Self::Text(text) if !text.starts_with('#') && keywords.contains(&&*normalize_keyword(text)))
    }

    pub(super) fn is_unavailable(&self) -> bool {
        self.matches_keyword(&["n/a", "na"])
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.matches_keyword(&["terminal"])
    }

    /// Whether this could be an entry of a grid, as opposed to a comment.
    pub(super) fn is_entry(&self) -> bool {
        let Self::Text(text) = self else { return true };
        let number = NumberParser::default().read(Cell::Text(text));
        number.map_or_else(|error| error.is_ambiguous(), |_| true)
            || self.is_unavailable()
            || self.is_terminal()
    }

    /// Whether this is the name of a row or column that is commented out.
    pub(super) fn is_comment(&self) -> bool {
        matches!(self, Self::Text(text) if text.starts_with('#'))
    }

    pub(super) fn is_total(&self) -> bool {
        matches!(self, Self::Text(text) if is_total(text))
    }
}

/// Whether a heading is like "Total" or "Row sum".
pub(super) fn is_total(text: &str) -> bool {
    let is_sum =
        |word: &str| matches!(word, "total" | "totals" | "sum" | "sums" | "check" | "checksum" | "σ");
    let words = split_words(text);
    !text.starts_with('\'')
        && words.iter().any(|word| is_sum(word))
        && words.iter().all(|word| is_sum(word) || matches!(&**word, "row" | "column" | "grand"))
}

pub(super) fn split_words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

#[derive(Default)]
pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) cells: BTreeMap<CellPosition, Value>,
    pub(super) is_hidden: bool,
    /// An estimate of the memory of `cells`.
    pub(super) byte_count: usize,
    /// Whether every formula has the value 0; none if there are no formulas.
    pub(super) formulas_are_zero: Option<bool>,
    /// Whether the sheet has been transposed since it was read.
    pub(super) is_transposed: bool,
    /// If the columns have been reversed since the sheet was read: the last one, which became column 0.
    pub(super) mirror_column: Option<u32>,
}

impl Sheet {
    pub(super) fn transpose(&self) -> Self {
        let cells = self.cells.iter().map(|(&(row, column), value)| ((column, row), value.clone())).collect();
        Self { name: self.name.clone(), cells, is_transposed: !self.is_transposed, ..*self }
    }

    /// The sheet with its columns reversed, for a grid that has its row names on the right.
    pub(super) fn reverse_columns(&self) -> Self {
        let last = self.cells.keys().map(|position| position.1).max().unwrap_or(0);
        let cells = self.cells.iter().map(|(&(row, column), value)| ((row, last - column), value.clone()));
        Self { name: self.name.clone(), cells: cells.collect(), mirror_column: Some(last), ..*self }
    }

    pub(super) fn row(&self, row: u32) -> impl Iterator<Item = (u32, &Value)> + Clone {
        self.cells.range((row, 0)..=(row, u32::MAX)).map(|(position, value)| (position.1, value))
    }

    pub(super) fn iter_cells_below(&self, row: u32) -> impl Iterator<Item = (CellPosition, &Value)> {
        self.cells.range((row + 1, 0)..).map(|(&position, value)| (position, value))
    }

    /// The cell to the left of a cell in the file. With reversed columns, a setting's label may be on either side.
    pub(super) fn find_label(&self, (row, column): CellPosition) -> Option<(&CellPosition, &Value)> {
        if self.mirror_column.is_some() {
            let right = column.checked_sub(1).and_then(|column| self.cells.get_key_value(&(row, column)));
            let setting =
                right.filter(|(_, label)| label.matches_keyword(&DISCOUNT) || label.matches_keyword(&START));
            return setting.or_else(|| self.cells.get_key_value(&(row, column + 1)));
        }
        let left =
            if self.is_transposed { (row.checked_sub(1)?, column) } else { (row, column.checked_sub(1)?) };
        self.cells.get_key_value(&left)
    }

    pub(super) fn is_setting(&self, position: CellPosition) -> bool {
        self.find_label(position)
            .is_some_and(|(_, label)| label.matches_keyword(&DISCOUNT) || label.matches_keyword(&START))
    }

    /// A cell's address in the file, such as `B4`.
    pub(super) fn format_address(&self, (row, column): CellPosition) -> String {
        let (row, column) = if self.is_transposed { (column, row) } else { (row, column) };
        let column = self.mirror_column.map_or(column, |last| last.saturating_sub(column));
        format!("{}{}", column_number_to_name(column.min(1 << 14) as u16), row + 1)
    }

    pub(super) fn describe_cell(&self, position: CellPosition) -> String {
        format!("sheet {}, cell {}", quote_text(&self.name), self.format_address(position))
    }

    /// The words for a row and a column of this sheet, in the orientation of the file.
    pub(super) fn get_axis_nouns(&self) -> [&'static str; 2] {
        if self.is_transposed { ["column", "row"] } else { ["row", "column"] }
    }
}

/// A grid's header must be within this many rows of the top.
pub(super) const MAX_HEADER_ROWS: u32 = 100;
