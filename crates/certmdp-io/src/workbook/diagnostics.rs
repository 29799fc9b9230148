//! Collects the errors and notes for a workbook, by sheet and cell.

use std::fmt::Display;

use certmdp::{Message, message};

use super::archive::UNCOMPUTED_FORMULA;
use super::sheet::{CellPosition, Sheet, Value};
use crate::error::{MAX_REPORTED_ERRORS, quote_text};
use crate::text::{Cell, NumberParser};
use crate::{Invalid, Problem};

pub(super) struct Diagnostics {
    pub(super) problems: Invalid,
    pub(super) notes: Vec<String>,
    pub(super) numbers: NumberParser,
}

impl Diagnostics {
    /// Infers the decimal mark from the numbers that are stored as text.
    pub(super) fn new<'a>(sheets: impl Iterator<Item = &'a Sheet>) -> Self {
        // A workbook does not record its locale, so "1.250" is as ambiguous as in a
        // semicolon-separated file.
        let mut numbers = NumberParser::for_separator(b';');
        for value in sheets.flat_map(|sheet| sheet.cells.values()) {
            if let Value::Text(text) = value {
                numbers.preview(Cell::Text(text));
            }
        }
        Self { problems: Invalid::default(), notes: Vec::new(), numbers }
    }

    pub(super) fn add_error(&mut self, sheet: &Sheet, position: CellPosition, message: impl Into<Message>) {
        self.problems
            .push(Problem::new(None, message!("{}: {}", sheet.describe_cell(position), message.into())));
    }

    pub(super) fn add_sheet_error(&mut self, sheet: &Sheet, message: impl Display) {
        self.problems.push(Problem::new(None, format_args!("sheet {}: {message}", quote_text(&sheet.name))));
    }

    pub(super) fn add_note(&mut self, sheet: &Sheet, position: CellPosition, message: impl Display) {
        if self.notes.len() < MAX_REPORTED_ERRORS {
            self.notes.push(format!("{}: {message}", sheet.describe_cell(position)));
        }
    }

    /// The number in a cell; `None` if it is blank. Any other content is recorded as an error.
    pub(super) fn read_number(
        &mut self,
        sheet: &Sheet,
        position: CellPosition,
        description: &str,
    ) -> Option<f64> {
        let message = match sheet.cells.get(&position)? {
            &Value::Number(number) if number.is_finite() => return Some(number),
            Value::Number(number) => format!("the {description} is {number}; give a finite number"),
            Value::Text(text) => match self.numbers.read(Cell::Text(text)) {
                Ok(number) if number.is_finite() => return Some(number),
                Ok(_) => format!("the {description} is infinite; write n/a to rule an action out"),
                Err(error) => error.describe(description, Cell::Text(text)),
            },
            Value::Date(date) => format!(
                "the {description} is the date {date}, which a spreadsheet makes of a fraction; format the cell as a \
                 number, and type it like =1/3"
            ),
            Value::FormulaError(error) => format!("the {description} is {error}; correct its formula"),
            Value::UncomputedFormula => format!("the formula {UNCOMPUTED_FORMULA}"),
        };
        self.add_error(sheet, position, message);
        None
    }
}
