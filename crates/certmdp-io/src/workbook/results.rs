//! Results as a workbook: a summary, then a sheet for each table, with its header in the first row.

use std::io::{self, Write};

use rust_xlsxwriter::{Format, FormatAlign, Worksheet, XlsxError};

use super::archive::MAX_ROW_COUNT;
use super::style::{
    MAX_CELL_COUNT, align_right, compute_column_width, description_format, finish, heading_format,
    invalid_input_error, new_sheet,
};
use crate::Cell;
use crate::text::MAX_COLUMN_COUNT;

/// A workbook of results that is being put together. Text stays text, and numbers keep every digit.
///
/// ```
/// use certmdp_io::{Cell, ResultWorkbook};
///
/// let mut workbook = ResultWorkbook::default();
/// workbook.table("Fleet", "Vans by condition", &["state", "vans"], 1)?;
/// workbook.row(&[Cell::Text("worn"), Cell::Number(12.0)])?;
/// let mut bytes = Vec::new();
/// workbook.write(&mut bytes)?;
/// assert!(bytes.starts_with(b"PK"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Default)]
pub struct ResultWorkbook {
    /// The summary's rows: a label, its text or else its number, and a description.
    summary_rows: Vec<(String, Result<String, f64>, String)>,
    tables: Vec<Table>,
    cells: usize,
}

struct Table {
    sheet: Worksheet,
    columns: Vec<String>,
    widths: Vec<f64>,
    is_numeric: Vec<bool>,
    rows: u32,
}

impl ResultWorkbook {
    /// Adds a row to the summary.
    pub(crate) fn add_summary_row(&mut self, label: &str, value: Cell, description: &str) {
        let value = match value {
            Cell::Blank => Ok(String::new()),
            Cell::Text(text) => Ok(text.into()),
            Cell::Number(number) => Err(number),
        };
        self.summary_rows.push((label.into(), value, description.into()));
    }

    /// Begins a sheet that will have at least `rows` rows, and lists it in the summary with its `title`.
    pub fn table(
        &mut self,
        name: &str,
        title: &str,
        columns: &[impl AsRef<str>],
        rows: usize,
    ) -> io::Result<()> {
        check_size(
            rows,
            columns.len(),
            self.cells + rows.saturating_mul(columns.len()).min(2 * MAX_CELL_COUNT),
        )?;
        self.add_summary_row("Sheet", Cell::Text(name), title);
        let columns: Vec<String> = columns.iter().map(|name| name.as_ref().into()).collect();
        let (widths, is_numeric) = (
            columns.iter().map(|name| compute_column_width([name]) + 2.0).collect(),
            vec![false; columns.len()],
        );
        self.tables.push(Table {
            sheet: new_sheet(name).map_err(invalid_input_error)?,
            columns,
            widths,
            is_numeric,
            rows: 0,
        });
        Ok(())
    }

    /// Adds a row to the latest table. An infinite number becomes the text `inf` or `-inf`, and NaN a blank.
    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        let table = self.tables.last_mut().filter(|table| table.columns.len() == cells.len());
        let table = table
            .ok_or_else(|| invalid_input_error("a row needs a table, and a cell for each of its columns"))?;
        crate::file::check_interrupt()?;
        (table.rows, self.cells) = (table.rows + 1, self.cells + cells.len());
        check_size(table.rows as usize, cells.len(), self.cells)?;
        for (column, &cell) in cells.iter().enumerate() {
            match cell {
                Cell::Text(text) => {
                    table.widths[column] = table.widths[column].max(compute_column_width([text]))
                }
                _ => table.is_numeric[column] |= !cell.is_blank(),
            }
            write_cell(&mut table.sheet, table.rows, column as u16, cell).map_err(invalid_input_error)?;
        }
        Ok(())
    }

    /// Writes the workbook as `.xlsx`.
    pub fn write(self, output: impl Write) -> io::Result<()> {
        let sheets = [self.build_summary()].into_iter().chain(self.tables.into_iter().map(Table::finish));
        finish(sheets.collect::<Result<Vec<_>, _>>().map_err(invalid_input_error)?, output)
    }

    fn build_summary(&self) -> Result<Worksheet, XlsxError> {
        let (mut sheet, top) =
            (new_sheet("Summary")?, |format: Format| format.set_align(FormatAlign::Top).set_text_wrap());
        sheet
            .set_screen_gridlines(false)
            .set_column_width(0, 20)?
            .set_column_width(1, 30)?
            .set_column_width(2, 80)?;
        sheet.set_column_format(1, &top(Format::new()).set_align(FormatAlign::Left))?;
        for ((label, value, text), row) in self.summary_rows.iter().zip(0..) {
            sheet.write_with_format(row, 0, label, &top(heading_format()))?.write_with_format(
                row,
                2,
                text,
                &top(description_format()),
            )?;
            write_cell(
                &mut sheet,
                row,
                1,
                value.as_ref().map_or_else(|&number| Cell::Number(number), |text| Cell::Text(text)),
            )?;
        }
        Ok(sheet)
    }
}

impl Table {
    fn finish(mut self) -> Result<Worksheet, XlsxError> {
        for (column, name) in self.columns.iter().enumerate() {
            // The indent leaves room for the filter's button.
            let format = if self.is_numeric[column] {
                align_right(heading_format()).set_indent(2)
            } else {
                heading_format()
            };
            self.sheet.set_column_width(column as u16, self.widths[column])?;
            self.sheet.write_with_format(0, column as u16, name, &format)?;
        }
        self.sheet.set_freeze_panes(1, 0)?.autofilter(
            0,
            0,
            self.rows,
            self.columns.len().saturating_sub(1) as u16,
        )?;
        Ok(self.sheet)
    }
}

fn write_cell(sheet: &mut Worksheet, row: u32, column: u16, cell: Cell) -> Result<(), XlsxError> {
    match cell {
        Cell::Text(text) => sheet.write_string(row, column, text).map(drop),
        Cell::Number(number) if number.is_finite() => sheet.write_number(row, column, number + 0.0).map(drop),
        Cell::Number(number) if number.is_infinite() => {
            sheet.write_string(row, column, number.to_string()).map(drop)
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_size(rows: usize, columns: usize, cells: usize) -> io::Result<()> {
    if rows >= MAX_ROW_COUNT as usize || columns > MAX_COLUMN_COUNT || cells > MAX_CELL_COUNT {
        return Err(invalid_input_error(
            "a workbook holds up to 1,048,575 rows and 16,384 columns on a sheet, and 10 million cells; save this \
             result as .csv",
        ));
    }
    Ok(())
}
