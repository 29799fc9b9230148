//! Cell formats, the size limit and serialization, shared by the workbook writers.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rust_xlsxwriter::{Format, FormatAlign, FormatBorder, Workbook, Worksheet, XlsxError};

use crate::export::Export;
use crate::file::check_interrupt;

/// The workbook is built in memory, so its size is limited.
pub(super) const MAX_CELL_COUNT: usize = 10_000_000;

pub(super) fn title_format() -> Format {
    Format::new().set_bold().set_font_size(14)
}

pub(super) fn description_format() -> Format {
    Format::new().set_font_color(0x595959)
}

pub(super) fn bordered_format() -> Format {
    Format::new().set_border(FormatBorder::Thin).set_border_color(0xBFBFBF)
}

/// The text number format keeps a name as text when it is edited, even if it looks like a date or a
/// formula.
pub(super) fn heading_format() -> Format {
    bordered_format().set_bold().set_background_color(0xDDE6F0).set_num_format("@")
}

pub(super) fn align_right(format: Format) -> Format {
    format.set_align(FormatAlign::Right)
}

/// The column width that fits `texts`.
pub(super) fn compute_column_width(texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
    let longest = texts.into_iter().map(|text| text.as_ref().chars().count()).max();
    (longest.unwrap_or(0) + 4).clamp(12, 50) as f64
}

pub(super) fn new_sheet(name: &str) -> Result<Worksheet, XlsxError> {
    let mut sheet = Worksheet::new();
    sheet.set_name(name)?.set_landscape().set_print_fit_to_pages(1, 0);
    Ok(sheet)
}

pub(crate) fn invalid_input_error(reason: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason.to_string())
}

pub(super) fn finish(sheets: impl IntoIterator<Item = Worksheet>, mut output: impl Write) -> io::Result<()> {
    let mut workbook = Workbook::new();
    sheets.into_iter().for_each(|sheet| workbook.push_worksheet(sheet));
    // Serialization takes seconds and cannot be cancelled, so an interrupt abandons its thread.
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(workbook.save_to_buffer()).is_ok())?;
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) => check_interrupt()?,
            result => {
                return output.write_all(&result.map_err(io::Error::other)?.map_err(invalid_input_error)?);
            }
        }
    }
}

/// The number format that shows the costs or rewards as money, if a currency is given.
pub(super) fn build_currency_format(export: &Export) -> Option<String> {
    let symbol = export.currency?.replace(['"', '\\'], "");
    let are_integers = export.iter_pairs().all(|pair| export.mdp.reward(pair).fract() == 0.0);
    Some(format!("\"{symbol}\"#,##0{}", if are_integers { "" } else { ".00" }))
}
