//! Writes rows of cells, with numbers in the shortest form that parses to the same value.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use certmdp::Labels;

use super::{Cell, escape_name};

/// The column separator of a written table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// CSV.
    Comma,
    /// TSV.
    Tab,
}

impl Separator {
    /// Tabs for `.tsv` and `.tab`, otherwise commas.
    pub fn for_path(path: &Path) -> Self {
        Self::of_extension(path).unwrap_or(Self::Comma)
    }

    /// The separator for `.csv`, `.tsv` or `.tab`; none for other names.
    pub fn of_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Comma),
            "tsv" | "tab" => Some(Self::Tab),
            _ => None,
        }
    }
}

/// Writes one row of a table. Text is escaped so that it reads back unchanged and is not a formula.
/// NaN is blank.
pub fn write_row<'a>(
    mut output: impl Write,
    cells: impl IntoIterator<Item = Cell<'a>>,
    separator: Separator,
) -> io::Result<()> {
    let mut line = Line::new(separator);
    for cell in cells {
        match cell {
            Cell::Text(text) => line.push_text(&escape_name(text)),
            Cell::Number(number) if !number.is_nan() => line.push_number(number),
            _ => line.push_raw(""),
        };
    }
    line.write(&mut output)
}

/// The escaped name of each state or action; `None` if they are written as indices.
pub(crate) struct EscapedNames(pub(crate) Option<Vec<String>>);

impl EscapedNames {
    pub(crate) fn of_states(labels: &Labels, n_states: usize) -> Self {
        let has_names = labels.state_names.is_some() || labels.coordinates.is_some();
        Self(
            has_names
                .then(|| (0..n_states).map(|state| escape_name(&labels.state_name(state)).into()).collect()),
        )
    }

    pub(crate) fn of_actions(labels: &Labels) -> Self {
        Self(
            labels
                .action_names
                .as_ref()
                .map(|names| names.iter().map(|name| escape_name(name).into()).collect()),
        )
    }
}

/// A buffer for one row. Each cell is followed by the separator until the row is written.
#[derive(Clone)]
pub(crate) struct Line {
    bytes: Vec<u8>,
    separator: u8,
}

impl Line {
    pub(crate) fn new(separator: Separator) -> Self {
        Self { bytes: Vec::new(), separator: if separator == Separator::Tab { b'\t' } else { b',' } }
    }

    pub(crate) fn clear(&mut self) -> &mut Self {
        self.bytes.clear();
        self
    }

    pub(crate) fn push_text(&mut self, text: &str) -> &mut Self {
        // Quote any separator, since a spreadsheet may be configured to split at a different one.
        let needs_quotes =
            text.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r'));
        let cell: Cow<str> =
            if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")).into() } else { text.into() };
        self.push_raw(&cell)
    }

    pub(crate) fn push_name(&mut self, names: &EscapedNames, number: usize) -> &mut Self {
        match names.0.as_ref().and_then(|cells| cells.get(number)) {
            Some(cell) => self.push_text(cell),
            None => self.push_raw(itoa::Buffer::new().format(number)),
        }
    }

    pub(crate) fn push_number(&mut self, number: f64) -> &mut Self {
        let mut buffer = ryu::Buffer::new();
        let digits = buffer.format(number);
        self.push_raw(digits.strip_suffix(".0").unwrap_or(digits))
    }

    pub(crate) fn append(&mut self, cells: &Self) -> &mut Self {
        self.bytes.extend_from_slice(&cells.bytes);
        self
    }

    /// Writes the row, and clears the buffer.
    pub(crate) fn write(&mut self, output: &mut impl Write) -> io::Result<()> {
        self.bytes.pop();
        self.bytes.push(b'\n');
        output.write_all(&self.bytes)?;
        self.clear();
        Ok(())
    }

    fn push_raw(&mut self, cell: &str) -> &mut Self {
        self.bytes.extend_from_slice(cell.as_bytes());
        self.bytes.push(self.separator);
        self
    }
}
