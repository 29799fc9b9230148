//! Aligned plain-text tables. Long tables are truncated, and control characters are escaped.

use std::fmt;

use certmdp_io::printable;
use comfy_table::{CellAlignment, presets};
use indicatif::HumanCount;

/// A table of up to this many rows is printed in full. A longer one shows `HEAD_ROWS` rows and then `TAIL_ROWS`.
const MAX_UNTRUNCATED_ROWS: usize = 60;
const HEAD_ROWS: usize = 15;
const TAIL_ROWS: usize = 5;

pub(crate) struct Table {
    inner: comfy_table::Table,
    numeric_columns: Vec<usize>,
}

impl Table {
    /// A table whose `numeric_columns` are right-aligned.
    pub(crate) fn new(header: &[&str], numeric_columns: &[usize]) -> Self {
        let mut table = Self { inner: comfy_table::Table::new(), numeric_columns: numeric_columns.into() };
        table.inner.load_style(presets::NOTHING);
        if !header.is_empty() {
            table.add_row(header);
        }
        table
    }

    pub(crate) fn add_row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let to_cell = |(column, text): (usize, _)| {
            let alignment = if self.numeric_columns.contains(&column) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            };
            comfy_table::Cell::new(printable(AsRef::as_ref(&text))).set_alignment(alignment)
        };
        self.inner.add_row(cells.into_iter().enumerate().map(to_cell).collect::<Vec<_>>());
    }

    /// Adds `row_count` rows or, unless `show_all` is set, only the first and the last few. Returns the number omitted.
    pub(crate) fn add_rows(
        &mut self,
        row_count: usize,
        show_all: bool,
        cells: impl Fn(usize) -> Vec<String>,
    ) -> usize {
        if show_all || row_count <= MAX_UNTRUNCATED_ROWS {
            (0..row_count).for_each(|index| self.add_row(cells(index)));
            return 0;
        }
        (0..HEAD_ROWS).for_each(|index| self.add_row(cells(index)));
        self.add_row(["..."]);
        (row_count - TAIL_ROWS..row_count).for_each(|index| self.add_row(cells(index)));
        row_count - HEAD_ROWS - TAIL_ROWS
    }

    /// Writes the table after a blank line, and says how to see the omitted rows.
    pub(crate) fn write(&self, out: &mut dyn std::io::Write, omitted_count: usize) -> std::io::Result<()> {
        writeln!(out, "\n{self}")?;
        if omitted_count > 0 {
            let rows = HumanCount(omitted_count as u64);
            writeln!(out, " ({rows} rows omitted; --all, --json and -o give all rows)")?;
        }
        Ok(())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.inner.trim_fmt())
    }
}
