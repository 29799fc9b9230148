//! Reads the sheets of an .xlsx workbook as rows of cells.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use certmdp::memory::GrowthGuard;
use zip::ZipArchive;

use super::dates::{format_date, format_iso_date};
use super::merged::{MergedRanges, fill_merged_entries};
use super::scan::{ArchiveScan, scan_archive};
use super::sheet::{CELL_BYTES, MAX_HEADER_ROWS, Sheet, Value};
use crate::error::quote_text;
use crate::text::{Cell, Header, MAX_COLUMN_COUNT};
use crate::{Error, Place};

/// The maximum number of rows in a sheet.
pub(super) const MAX_ROW_COUNT: u32 = 1 << 20;
/// Text in a grid cell is truncated to this many bytes.
pub(super) const MAX_NAME_BYTES: usize = 1000;

pub(super) const UNCOMPUTED_FORMULA: &str = "has no saved value, or only the 0 that a library writes in its place; \
    recalculate the workbook in a spreadsheet and save it, or replace the formula by its value";

pub(crate) struct Workbook<R> {
    parser: Xlsx<R>,
    scan: ArchiveScan,
}

impl<R: Read + Seek> Workbook<R> {
    /// `size` is the size of the archive in bytes.
    pub(crate) fn open(mut archive: ZipArchive<R>, size: u64) -> Result<Self, Error> {
        let scan = scan_archive(&mut archive, size)?;
        let mut input = archive.into_inner();
        input.rewind()?;
        Ok(Self { parser: Xlsx::new(input).map_err(parse_error)?, scan })
    }

    /// The names of the sheets that have cells.
    pub(crate) fn list_sheet_names(&self) -> Vec<String> {
        let sheets = self.parser.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    pub(super) fn is_hidden(&self, name: &str) -> bool {
        self.parser
            .sheets_metadata()
            .iter()
            .any(|sheet| sheet.name == name && sheet.visible != SheetVisible::Visible)
    }

    fn read_merged_ranges(&mut self, name: &str) -> Result<Vec<Dimensions>, Error> {
        if !self.scan.may_have_merged_cells {
            return Ok(Vec::new());
        }
        self.parser.merge_cells_by_sheet_name(name).map_err(parse_error)
    }

    /// The rows that are searched for a header. An uncomputed formula or an error value in them is
    /// blank.
    pub(crate) fn read_header_candidates(&mut self, name: &str) -> Result<Vec<Header>, Error> {
        let mut rows = BTreeMap::<u32, Vec<String>>::new();
        for ((row, column), value) in self.read_cells(name, MAX_HEADER_ROWS, Vec::new())?.cells {
            let names = rows.entry(row).or_default();
            names.resize(column as usize, String::new());
            names.push(match value {
                Value::Text(text) => text,
                other => other.name().map(|name| name.text.into()).unwrap_or_default(),
            });
        }
        Ok(rows
            .into_iter()
            .map(|(row, names)| Header { line: row as usize + 1, separator: b'\t', names })
            .collect())
    }

    /// Visits each row below `header` that is not empty, with its number from 1 and its cells from column A on.
    /// Fails if every formula in them has the value 0, unless the workbook is known to be computed.
    ///
    /// A formula gives the value that was saved with it. Dates, Booleans and errors such as `#REF!` are text. With
    /// `fills_merged`, a merged value counts in each of its rows and, if it is a number, under each of its headings.
    pub(crate) fn visit_rows(
        &mut self,
        sheet: &str,
        header: &Header,
        fills_merged: bool,
        mut visit: impl FnMut(usize, &[Cell]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (scan, mut ranges) = (self.scan, MergedRanges::new(self.read_merged_ranges(sheet)?));
        let mut reader = self.parser.worksheet_cells_reader(sheet).map_err(parse_error)?;
        let (mut line, mut row, mut merged_values) = (0, Vec::new(), Vec::<(Dimensions, DataRef)>::new());
        let mut formulas_are_zero = None;
        loop {
            let next = reader.next_cell_with_formula_metadata().map_err(parse_error)?;
            if !row.is_empty() && next.as_ref().is_none_or(|next| next.pos.0 as usize + 1 != line) {
                let mut cells: Vec<Cell> = row.iter().map(convert_cell).collect();
                merged_values.retain(|(range, _)| range.end.0 as usize + 1 >= line);
                for (range, value) in &merged_values {
                    let (first, value) = (range.start.1 as usize, convert_cell(value));
                    cells.resize(cells.len().max(header.names.len()), Cell::Blank);
                    for column in first..header.names.len().min(range.end.1 as usize + 1) {
                        if column == first
                            || (matches!(value, Cell::Number(_)) && !header.names[column].is_empty())
                        {
                            cells[column] = value;
                        }
                    }
                }
                visit(line, &cells)?;
                row.clear();
            }
            let Some(next) = next else { break };
            let (column, range) = (next.pos.1 as usize, ranges.find_range(next.pos));
            line = next.pos.0 as usize + 1;
            if line <= header.line || range.is_some_and(|range| range.start != next.pos) {
                continue;
            }
            if next.formula.is_some() {
                if is_uncomputed(&next.value, scan) {
                    let (sheet, address) = (quote_text(sheet), Sheet::default().format_address(next.pos));
                    let message =
                        format!("the formula in sheet {sheet}, cell {address} {UNCOMPUTED_FORMULA}");
                    return Err(Error::at(Place::Line(line), message));
                }
                *formulas_are_zero.get_or_insert(true) &= convert_cell(&next.value) == Cell::Number(0.0);
            }
            let value = match next.value {
                DataRef::Empty => continue,
                _ if column >= MAX_COLUMN_COUNT => {
                    return Err(Error::at(
                        Place::Line(line),
                        "this row has more cells than the limit of 16,384",
                    ));
                }
                DataRef::Bool(flag) => DataRef::SharedString(format_boolean(flag)),
                DataRef::Error(error) => DataRef::String(error.to_string()),
                DataRef::DateTime(date) => DataRef::String(format_date(&date)),
                DataRef::DateTimeIso(text) => DataRef::String(format_iso_date(&text)),
                value => value,
            };
            merged_values.extend(range.filter(|_| fills_merged).map(|range| (range, value.clone())));
            row.resize(row.len().max(column + 1), DataRef::Empty);
            row[column] = value;
        }
        drop(reader);
        if formulas_are_zero == Some(true) { self.require_computed_formulas(sheet) } else { Ok(()) }
    }

    /// Rejects `sheet`, whose formulas all have the value 0, unless the workbook has evidence of evaluation: Excel's
    /// calculation chain, or a formula with another value.
    ///
    /// A spreadsheet that does not recalculate on loading saves a library's placeholders as if they were results.
    pub(super) fn require_computed_formulas(&mut self, sheet: &str) -> Result<(), Error> {
        if self.scan.has_calculation_chain {
            return Ok(());
        }
        for name in self.list_sheet_names() {
            let mut reader = self.parser.worksheet_cells_reader(&name).map_err(parse_error)?;
            while let Some(next) = reader.next_cell_with_formula_metadata().map_err(parse_error)? {
                let is_placeholder =
                    matches!(convert_cell(&next.value), Cell::Blank | Cell::Number(0.0) | Cell::Text(""));
                if next.formula.is_some() && !is_placeholder {
                    return Ok(());
                }
            }
        }
        Err(Error::invalid_input(format!(
            "every formula on the sheet {} was saved with the value 0, as a library does that cannot compute them. \
             Recalculate the workbook in a spreadsheet (Ctrl+Shift+F9 in LibreOffice) and save it; if the values \
             really are 0, replace the formulas by 0",
            quote_text(sheet)
        )))
    }

    /// The filled cells of a sheet, with merged entries in each cell that they cover.
    pub(super) fn read_sheet(&mut self, name: &str) -> Result<Sheet, Error> {
        let ranges = self.read_merged_ranges(name)?;
        let mut sheet = self.read_cells(name, MAX_ROW_COUNT, ranges.clone())?;
        fill_merged_entries(&mut sheet, &ranges).map(|()| sheet)
    }

    /// The filled cells in the first `row_count` rows, except those that a merged range hides.
    pub(super) fn read_cells(
        &mut self,
        name: &str,
        row_count: u32,
        ranges: Vec<Dimensions>,
    ) -> Result<Sheet, Error> {
        let mut sheet = Sheet { name: name.into(), is_hidden: self.is_hidden(name), ..Sheet::default() };
        let (scan, mut ranges, mut guard) = (self.scan, MergedRanges::new(ranges), GrowthGuard::default());
        let mut reader = self.parser.worksheet_cells_reader(name).map_err(parse_error)?;
        while let Some(next) = reader.next_cell_with_formula_metadata().map_err(parse_error)? {
            if next.pos.0 >= row_count {
                break;
            }
            if next.pos.1 as usize >= MAX_COLUMN_COUNT
                || ranges.find_range(next.pos).is_some_and(|range| range.start != next.pos)
            {
                continue;
            }
            let value = match &next.value {
                value if next.formula.is_some() && is_uncomputed(value, scan) => Value::UncomputedFormula,
                DataRef::Error(error) => Value::FormulaError(error.to_string()),
                DataRef::Bool(flag) => Value::Text(format_boolean(*flag).into()),
                DataRef::DateTime(date) => Value::Date(format_date(date)),
                DataRef::DateTimeIso(text) => Value::Date(format_iso_date(text)),
                DataRef::DurationIso(text) => Value::Date(text.clone()),
                other => match convert_cell(other).trimmed() {
                    Cell::Blank => continue,
                    Cell::Number(number) => Value::Number(number),
                    // Truncate, since many cells may share one long string in the file, and each
                    // gets a copy here.
                    Cell::Text(text) => Value::Text(text[..text.floor_char_boundary(MAX_NAME_BYTES)].into()),
                },
            };
            if next.formula.is_some() {
                *sheet.formulas_are_zero.get_or_insert(true) &= matches!(value, Value::Number(0.0));
            }
            sheet.byte_count += CELL_BYTES + if let Value::Text(text) = &value { text.len() } else { 0 };
            guard
                .check(sheet.byte_count, || format!("reading the sheet {}", quote_text(name)))
                .map_err(Error::invalid_input)?;
            sheet.cells.insert(next.pos, value);
        }
        Ok(sheet)
    }
}

/// Whether the value saved with a formula is absent, or is the placeholder of a library that evaluates none.
fn is_uncomputed(value: &DataRef, scan: ArchiveScan) -> bool {
    matches!(value, DataRef::Empty)
        || (scan.requests_recalculation && matches!(convert_cell(value), Cell::Number(0.0) | Cell::Text("")))
}

fn format_boolean(flag: bool) -> &'static str {
    if flag { "TRUE" } else { "FALSE" }
}

fn convert_cell<'a>(value: &'a DataRef) -> Cell<'a> {
    match value {
        DataRef::Empty => Cell::Blank,
        &DataRef::Int(number) => Cell::Number(number as f64),
        &DataRef::Float(number) => Cell::Number(number),
        DataRef::SharedString(text) => Cell::Text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Text(text),
        _ => Cell::Text("#VALUE!"),
    }
}

fn parse_error(error: XlsxError) -> Error {
    Error::invalid_input(format!(
        "this is not a readable .xlsx workbook ({error}); save it as .xlsx or as CSV"
    ))
}
