//! Comment rows, which begin with `#`.

use super::TableBuilder;
use super::columns::Role;
use crate::text::Cell;
use crate::{Error, Problem};

pub(super) const REMEDY: &str = "A row that begins with # is a comment; write a name such as #1 as '#1'";

/// Whether `text` is a spreadsheet error value, such as `#REF!`.
pub(super) fn is_formula_error(text: &str) -> bool {
    text.strip_prefix('#').is_some_and(|rest| {
        matches!(rest, "N/A" | "NV")
            || (rest.ends_with(['!', '?']) && !rest.contains(|c: char| c == ' ' || c.is_lowercase()))
    })
}

impl TableBuilder {
    /// Handles a row whose first cell begins with `#`. Returns false if it is a data row.
    pub(super) fn handle_comment(&mut self, line: usize, cells: &[Cell]) -> Result<bool, Error> {
        let is_filled = |role| {
            let position = self.columns.roles.iter().position(|&other| other == role);
            position.and_then(|position| cells.get(position)).is_some_and(|cell| !cell.trimmed().is_blank())
        };
        let is_complete = (0..4).all(|key| is_filled(Role::Key(key)));
        match (cells[0].trimmed(), self.columns.roles[0]) {
            (_, Role::RowLabel) if is_complete => return Ok(false),
            (Cell::Text(text), _) if is_formula_error(text) => {
                self.problems
                    .add((self.get_location)(line), format!("the first cell is {text}; correct its formula"));
            }
            // Skipping a state's rows is detected by the rows that lead to it. Skipping an action
            // or an amount would go undetected.
            (first, Role::Key(1) | Role::Amount(1..)) if is_complete => {
                let text = format!(
                    "this row begins with {}, so it could be a comment or data. Delete it, or put that cell between \
                     apostrophes",
                    first.format_for_message()
                );
                self.problems.push(Problem::new(Some((self.get_location)(line)), text));
            }
            _ if is_complete => self.commented_rows.get_or_insert((0, line)).0 += 1,
            _ => {}
        }
        self.has_comments = true;
        self.problems.check_error_limit().map(|()| true)
    }

    pub(super) fn note_comments(&mut self) {
        if let Some((count, first)) = self.commented_rows {
            let first = (self.get_location)(first);
            self.notes
                .push(format!("rows that begin with # and were ignored: {count}, the first in {first}"));
        }
    }
}
