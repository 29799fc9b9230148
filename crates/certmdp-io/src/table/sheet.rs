//! A table on a worksheet.

use super::columns::{Role, parse_reserved_column};
use super::{TableBuilder, rewards};
use crate::load_context::LoadContext;
use crate::text::{Cell, Header};
use crate::{Error, Loaded, Place};

/// The first of the rows that name the most columns of a table, with that count, if it is at least 2.
pub(crate) fn find_sheet_header(rows: Vec<Header>) -> Option<(Header, usize)> {
    let count_known =
        |row: &Header| row.names.iter().filter_map(|name| parse_reserved_column(name)).count().min(5);
    let header = rows.into_iter().rev().max_by_key(count_known)?;
    let known_count = count_known(&header);
    (known_count >= 2).then_some((header, known_count))
}

/// Whether a header is that of a model, perhaps with a misnamed column, and not that of a policy or of values.
pub(crate) fn is_model_header(header: &Header) -> bool {
    let roles: Vec<Role> =
        header.names.iter().filter_map(|name| Some(parse_reserved_column(name)?.0)).collect();
    roles.contains(&Role::Key(2)) || roles.len() >= 4
}

/// Receives the line number and the cells of a row.
type RowVisitor<'a> = &'a mut dyn FnMut(usize, &[Cell]) -> Result<(), Error>;

/// Reads the rows below `header`, which `visit_rows` supplies.
pub(crate) fn read_sheet(
    header: &Header,
    context: LoadContext,
    visit_rows: impl FnOnce(RowVisitor) -> Result<(), Error>,
) -> Result<Loaded, Error> {
    let rewards = rewards::select_companion(header, context)?;
    let line = Some(Place::Line(header.line));
    let mut builder =
        TableBuilder::with_header_line(&header.names, context.options, line, rewards.is_some())?;
    visit_rows(&mut |line, cells| {
        let is_comment = matches!(cells[0], Cell::Text(text) if text.starts_with('#'));
        if is_comment && builder.handle_comment(line, cells)? {
            return Ok(());
        }
        builder.row(line, cells.iter().copied())
    })?;
    builder.notes.extend(header.build_note());
    rewards.map_or(Ok(()), |path| rewards::read(&path, &mut builder, context))?;
    builder.finish()
}
