//! The table format: one row for each outcome.
//!
//! [`TableBuilder`] implements all rules on cells, so files and data frames are read identically.

mod attributes;
mod columns;
mod comments;
mod finish;
mod labels;
mod numbering;
mod outcome_rows;
mod rates;
mod rewards;
mod rows;
mod runs;
mod sheet;
mod split_numbers;
mod unmerged;
mod write;

use std::io::Read;

pub(crate) use attributes::{AttributeReader, build_attribute_columns, is_attribute_column};
pub(crate) use columns::AXIS_PREFIX;
pub use columns::is_reserved_column;
pub(crate) use outcome_rows::OutcomeRows;
pub(crate) use rewards::find_companion;
pub use rows::TableBuilder;
pub(crate) use sheet::{find_sheet_header, is_model_header, read_sheet};
pub(crate) use write::write_model;
pub use write::write_table;

use self::split_numbers::SplitNumberDetector;
use crate::load_context::LoadContext;
use crate::text::{Header, NumberParser, Records, Text};
use crate::{Error, Loaded, Place};

pub(crate) fn find_header(head: &[u8]) -> Option<Header> {
    Header::find(head, 2, is_reserved_column)
}

pub(crate) fn read(text: Text<impl Read>, header: &Header, context: LoadContext) -> Result<Loaded, Error> {
    if context.options.sheet.is_some() {
        return Err(Error::invalid_input("this is text, which has no sheets; leave the option sheet out"));
    }
    let rewards = rewards::select_companion(header, context)?;
    let line = Some(Place::Line(header.line));
    let mut builder =
        TableBuilder::with_header_line(&header.names, context.options, line, rewards.is_some())?;
    builder.numbers = NumberParser::for_separator(header.separator);
    builder.notes.extend(header.build_note());

    // Preview the head, so that later rows can resolve an ambiguous number in the first row.
    let mut preview = Records::new(text.get_complete_lines(), header.separator);
    preview.skip_through(header.line)?;
    while let Ok(Some(record)) = preview.next() {
        if !record.is_comment {
            builder.preview(record.cells());
        }
    }

    let mut split_numbers = SplitNumberDetector::new(&builder.columns, header.separator);
    let mut records = Records::new(text.into_reader(), header.separator);
    records.skip_through(header.line)?;
    while let Some(record) = records.next()? {
        if record.is_comment && builder.handle_comment(record.line, &record.cells().collect::<Vec<_>>())? {
            continue;
        }
        split_numbers.inspect(&record);
        builder.row(record.line, record.cells())?;
    }
    split_numbers.report(&mut builder);
    rewards.map_or(Ok(()), |path| rewards::read(&path, &mut builder, context))?;
    builder.finish()
}
