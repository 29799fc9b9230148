//! Writes a model as a table on one sheet, for what a matrix cannot hold: rates, and amounts by outcome.

use std::io::{self, Write};

use super::archive::MAX_ROW_COUNT;
use super::style::{
    MAX_CELL_COUNT, build_currency_format, finish, heading_format, invalid_input_error, new_sheet,
};
use crate::export::Export;
use crate::text::Records;
use crate::{Separator, table};

/// The columns `state`, `action` and `next_state` hold text, and all later ones numbers.
const NAME_COLUMN_COUNT: u16 = 3;

/// Whether the table fits on a sheet, if it has `outcome_count` outcomes.
pub(super) fn fits_on_sheet(export: &Export, outcome_count: usize) -> bool {
    let mdp = export.mdp;
    let axis_count = mdp.labels().coordinates.as_ref().map_or(0, |coordinates| coordinates.axes.len());
    let row_count = outcome_count + mdp.n_pairs() + 1;
    row_count <= MAX_ROW_COUNT as usize
        && row_count * (6 + mdp.measures().len() + axis_count) <= MAX_CELL_COUNT
}

/// The cells are those of the text table, so the two follow the same rules.
pub(super) fn write_table_sheet(output: impl Write, export: &Export) -> io::Result<()> {
    let mut text = Vec::new();
    table::write_model(&mut text, export, Separator::Tab)?;
    let (mut records, mut sheet) =
        (Records::new(&text[..], b'\t'), new_sheet("Model").map_err(invalid_input_error)?);
    sheet.set_freeze_panes(1, 0).map_err(invalid_input_error)?;
    if let Some(format) = build_currency_format(export) {
        let format = rust_xlsxwriter::Format::new().set_num_format(format);
        sheet.set_column_format(NAME_COLUMN_COUNT + 1, &format).map_err(invalid_input_error)?;
    }
    let mut row = 0;
    while let Some(record) = records.next().map_err(invalid_input_error)? {
        crate::file::check_interrupt()?;
        for (cell, column) in record.texts().zip(0..).filter(|(cell, _)| !cell.is_empty()) {
            // A coordinate beyond 2^53 stays text, as a double would round it.
            let is_exact = |number: &f64| {
                number.is_finite()
                    && !cell.parse::<i64>().is_ok_and(|integer| integer.unsigned_abs() > 1 << 53)
            };
            match cell.parse::<f64>().ok().filter(|number| column >= NAME_COLUMN_COUNT && is_exact(number)) {
                _ if row == 0 => {
                    sheet
                        .set_column_width(column, super::style::compute_column_width([cell]))
                        .map_err(invalid_input_error)?;
                    sheet.write_with_format(row, column, cell, &heading_format())
                }
                Some(number) => sheet.write_number(row, column, number),
                None => sheet.write_string(row, column, cell),
            }
            .map_err(invalid_input_error)?;
        }
        row += 1;
    }
    finish([sheet], output)
}
