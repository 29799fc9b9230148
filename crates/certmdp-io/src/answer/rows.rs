//! The rows of a table of values or a policy, from text or from a sheet of a workbook.

use std::io::{self, Cursor};

use zip::ZipArchive;

use super::Wanted;
use super::columns::{is_header, is_known};
use crate::Error;
use crate::error::quote_text;
use crate::text::{Cell, Header, Records};
use crate::workbook::{Workbook, select_visible_sheet};

pub(super) struct Rows<'a> {
    pub(super) header: Header,
    /// Whether a merged value counts in each of its rows. A merged count could instead be their total.
    pub(super) fills_merged: bool,
    source: Source<'a>,
}

enum Source<'a> {
    Text(&'a [u8]),
    Sheet(Box<Workbook<Cursor<&'a [u8]>>>, String),
}

impl<'a> Rows<'a> {
    /// A list without a header gets a synthetic one on line 0.
    pub(super) fn of_text(text: &'a [u8], expected: Wanted) -> Result<Self, Error> {
        let head = text.trim_ascii_start();
        if head.starts_with(b"```") || head.starts_with(b"//") {
            return Err(Error::invalid_input(
                "this file opens with a Markdown fence or a comment; remove it",
            ));
        }
        let found = Header::find(&text[..text.len().min(1 << 16)], 1, |name| is_known(name, expected));
        let header = found.unwrap_or_else(|| {
            let name = if expected == Wanted::Policy { "action" } else { "value" };
            Header { line: 0, separator: b'\t', names: vec![name.into()] }
        });
        Ok(Self { header, fills_merged: true, source: Source::Text(text) })
    }

    /// Selects the sheet with the `expected` content. The other sheets are ignored.
    pub(super) fn of_workbook(bytes: &'a [u8], expected: Wanted) -> Result<Self, Error> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(io::Error::from)?;
        let mut workbook = Workbook::open(archive, bytes.len() as u64)?;
        let mut found = find_headers(&mut workbook, expected)?;
        // A policy alone can be verified too.
        if found.is_empty() && expected == Wanted::Values {
            found = find_headers(&mut workbook, Wanted::Policy)?;
        }
        let column = match expected {
            Wanted::Values => "value",
            Wanted::Policy => "action",
            Wanted::Start => "count",
        };
        if found.is_empty() {
            return Err(Error::invalid_input(format!(
                "no sheet has the columns state and {column}, named within its first 100 rows"
            )));
        }
        let names: Vec<&str> = found.iter().map(|(sheet, _)| sheet.as_str()).collect();
        let (index, _) =
            select_visible_sheet(&workbook, &names, "a table that could be meant").map_err(|cause| {
                Error::invalid_input(format!(
                    "{cause}; make the right one visible, and begin the names of all others with #"
                ))
            })?;
        let (sheet, header) = found.swap_remove(index);
        Ok(Self { header, fills_merged: true, source: Source::Sheet(workbook.into(), sheet) })
    }

    /// A note on where the table was found, unless that is obvious.
    pub(super) fn build_note(&self) -> Option<String> {
        match &self.source {
            Source::Sheet(workbook, sheet) if workbook.list_sheet_names().len() > 1 => {
                Some(format!("the sheet {} was read, below row {}", quote_text(sheet), self.header.line))
            }
            _ => self.header.build_note(),
        }
    }

    /// Visits the rows below the header that are not empty, with their lines and trimmed cells.
    pub(super) fn for_each_row(
        &mut self,
        mut visit: impl FnMut(usize, &[Cell]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let header = &self.header;
        let mut visit_if_filled = |line, cells: Vec<Cell>| {
            if line <= header.line || cells.iter().all(|cell| cell.is_blank()) {
                Ok(())
            } else {
                visit(line, &cells)
            }
        };
        match &mut self.source {
            Source::Sheet(workbook, sheet) => {
                workbook.visit_rows(sheet, header, self.fills_merged, |line, cells| {
                    visit_if_filled(line, cells.iter().map(|cell| cell.trimmed()).collect())
                })
            }
            Source::Text(text) => {
                let mut records = Records::new(*text, header.separator);
                records.skip_through(header.line)?;
                while let Some(record) = records.next()? {
                    visit_if_filled(record.line, record.cells().map(Cell::trimmed).collect())?;
                }
                Ok(())
            }
        }
    }
}

/// The sheets that have the `expected` content, with their headers.
fn find_headers(
    workbook: &mut Workbook<Cursor<&[u8]>>,
    expected: Wanted,
) -> Result<Vec<(String, Header)>, Error> {
    let mut found = Vec::new();
    for sheet in workbook.list_sheet_names().into_iter().filter(|sheet| !sheet.starts_with('#')) {
        let header =
            workbook.read_header_candidates(&sheet)?.into_iter().find(|row| is_header(&row.names, expected));
        found.extend(header.map(|header| (sheet, header)));
    }
    Ok(found)
}
