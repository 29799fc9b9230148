//! Detects unquoted numbers such as `1,500` that the comma has split across two columns.
//!
//! Such a row is syntactically valid. It is detected by having more cells than the other rows.

use super::TableBuilder;
use super::columns::{Columns, Role};
use crate::text::Record;

/// Two adjacent cells that may be one number.
#[derive(Clone)]
struct SplitCandidate {
    line: usize,
    width: usize,
    text: String,
    is_thousands: bool,
}

/// An extra column that follows a numeric column.
#[derive(Default)]
struct CheckedColumn {
    position: usize,
    amount: usize,
    /// The number of rows in which it could be a thousands group. `first` is the first of them.
    thousands_count: usize,
    first: Option<SplitCandidate>,
    has_blanks: bool,
}

pub(super) struct SplitNumberDetector {
    checked_columns: Vec<CheckedColumn>,
    header_width: usize,
    probability: usize,
    /// The minimum number of cells in an outcome row.
    min_width: usize,
    /// The first candidate in a row that is wider than the header, or whose second cell is like
    /// `000`.
    certain_candidate: Option<SplitCandidate>,
}

impl SplitNumberDetector {
    pub(super) fn new(columns: &Columns, separator: u8) -> Self {
        let select_column = |(before, roles): (usize, &[Role; 2])| match *roles {
            [Role::Amount(_) | Role::Key(3), Role::Amount(amount @ 1..)] if separator == b',' => {
                Some(CheckedColumn { position: before + 1, amount, ..CheckedColumn::default() })
            }
            _ => None,
        };
        Self {
            checked_columns: columns.roles.array_windows().enumerate().filter_map(select_column).collect(),
            header_width: columns.roles.len(),
            probability: columns.roles.iter().position(|&role| role == Role::Key(3)).unwrap_or(0),
            min_width: usize::MAX,
            certain_candidate: None,
        }
    }

    #[inline]
    pub(super) fn inspect(&mut self, record: &Record) {
        if self.checked_columns.is_empty() {
            return;
        }
        let (width, is_outcome) = (record.width(), !record.get_raw_cell(self.probability).is_empty());
        if is_outcome {
            self.min_width = self.min_width.min(width);
        }
        for column in &mut self.checked_columns {
            let second = record.get_raw_cell(column.position);
            column.has_blanks |= is_outcome && second.is_empty();
            let digits = second.bytes().take_while(u8::is_ascii_digit).count();
            if digits != 3 && (digits == 0 || width <= self.header_width) {
                continue;
            }
            let first = record.get_raw_cell(column.position - 1);
            let integer_part = first.trim_start_matches([' ', '-', '+', '(', '$', '€', '£']);
            if integer_part.is_empty() || !integer_part.bytes().all(|byte| byte.is_ascii_digit()) {
                continue;
            }
            let is_thousands =
                digits == 3 && integer_part.len() <= 3 && (integer_part != "0" || second.starts_with('0'));
            let candidate = || SplitCandidate {
                line: record.line,
                width,
                text: format!("{first},{second}"),
                is_thousands,
            };
            if is_thousands {
                column.thousands_count += 1;
                column.first.get_or_insert_with(candidate);
            }
            if width > self.header_width || (is_thousands && second.starts_with('0')) {
                self.certain_candidate.get_or_insert_with(candidate);
            }
        }
    }

    pub(super) fn report(self, builder: &mut TableBuilder) {
        let mut rejected = self
            .certain_candidate
            .filter(|candidate| candidate.is_thousands || candidate.width > self.min_width);
        for CheckedColumn { position, amount, thousands_count, first, has_blanks } in self.checked_columns {
            let column_info = &builder.columns.amounts[amount];
            let Some(first) =
                first.filter(|_| thousands_count == column_info.number_count || self.min_width <= position)
            else {
                continue;
            };
            if self.min_width <= position || column_info.text_count >= column_info.number_count {
                rejected.get_or_insert(first);
            } else if has_blanks {
                let SplitCandidate { line, text, .. } = first;
                builder.notes.push(format!(
                    "{text} in line {line} was read as two cells, the second under {}",
                    column_info.name
                ));
            }
        }
        if let Some(SplitCandidate { line, text, .. }) = rejected {
            let message = format!(
                "{text} may be one number that its comma has split over two columns. If so, put it in quotation \
                 marks; if not, put a space after that comma"
            );
            builder.problems.add((builder.get_location)(line), message);
        }
    }
}
