//! A companion table with the reward of each pair, as MDPSolver uses.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::TableBuilder;
use super::columns::{Role, parse_reserved_column};
use crate::load_context::LoadContext;
use crate::text::{Cell, Header, Records, Text};
use crate::unpack::unpack;
use crate::{Error, Place};

/// Row numbers from this value on encode lines of the companion file.
const COMPANION_ROW_OFFSET: usize = usize::MAX / 2;

pub(super) fn get_row_location(row: usize) -> Place {
    row.checked_sub(COMPANION_ROW_OFFSET).map_or(Place::Line(row), Place::RewardLine)
}

fn has_reward_column(header: &Header) -> bool {
    header.names.iter().any(|name| matches!(parse_reserved_column(name), Some((Role::Amount(0), _))))
}

/// `rewards.csv` in the directory of `transitions.csv`, if it exists.
fn find_sibling(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str().filter(|name| name.contains("transitions"))?;
    Some(path.with_file_name(name.replace("transitions", "rewards"))).filter(|path| path.is_file())
}

/// The file of rewards that would be found for the model at `path`.
pub(crate) fn find_companion(path: &Path) -> Option<PathBuf> {
    let read_header = || {
        // Reading from a pipe would consume it.
        let file = path.is_file().then(|| File::open(path).ok())??;
        super::find_header(Text::open(unpack(Box::new(file)).ok()?.stream).ok()?.head())
    };
    find_sibling(path).filter(|_| !read_header().is_some_and(|header| has_reward_column(&header)))
}

/// The companion in the options or, for a `transitions.csv` without rewards, `rewards.csv`.
pub(super) fn select_companion(header: &Header, context: LoadContext) -> Result<Option<PathBuf>, Error> {
    let has_rewards = has_reward_column(header);
    match &context.options.companions[..] {
        [] if has_rewards => Ok(None),
        [] => Ok(context.path.and_then(find_sibling)),
        [path] if !has_rewards => Ok(Some(path.clone())),
        _ => Err(Error::invalid_input(
            "a table takes one companion, of rewards, and only if it has no such column itself",
        )),
    }
}

pub(super) fn read(path: &Path, builder: &mut TableBuilder, context: LoadContext) -> Result<(), Error> {
    context.read_companion(path, |stream| {
        let text = Text::open(stream)?;
        let header = super::find_header(text.head());
        let found = header.as_ref().and_then(|header| {
            let find = |role| {
                header.names.iter().position(|name| {
                    parse_reserved_column(name).is_some_and(|(column_role, _)| column_role == role)
                })
            };
            Some((header, [find(Role::Key(0))?, find(Role::Key(1))?, find(Role::Amount(0))?]))
        });
        let (header, positions) = found
            .ok_or_else(|| Error::invalid_input("a file of rewards needs the header state,action,reward"))?;
        if let Some((_, Some(sense))) = parse_reserved_column(&header.names[positions[2]]) {
            builder.columns.sense = sense;
        }
        let (mut records, width) = (Records::new(text.into_reader(), header.separator), header.width());
        records.skip_through(header.line)?;
        while let Some(record) = records.next()? {
            let cells: Vec<_> = record.cells().map(Cell::trimmed).collect();
            if cells.iter().skip(width).any(|cell| !cell.is_blank()) {
                let text =
                    "this row has more cells than the header; put a number with a comma in quotation marks";
                return Err(Error::at(Place::Line(record.line), text));
            }
            if !record.is_comment {
                builder.add_reward_row(
                    COMPANION_ROW_OFFSET + record.line,
                    positions.map(|index| cells.get(index).copied().unwrap_or(Cell::Blank)),
                )?;
            }
        }
        Ok(())
    })
}
