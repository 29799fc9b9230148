//! Workbooks: a model as a matrix for each action and a grid of costs or rewards, and results as
//! tables.
//!
//! A cell that may belong to the model but cannot be interpreted is an error inside a grid, and a
//! note outside it.

mod amounts;
mod archive;
mod dates;
mod diagnostics;
mod grid;
mod matrix;
mod merged;
mod model;
mod names;
mod pairs;
mod results;
mod scan;
mod selection;
mod sheet;
mod style;
mod supplements;
mod table_sheet;
mod template;

use std::io::{self, Read, Seek};
use std::path::Path;

use certmdp::{Parameter, message};
use zip::ZipArchive;

pub(crate) use archive::Workbook;
pub use results::ResultWorkbook;
pub(crate) use results::check_size;
pub(crate) use selection::select_visible_sheet;
pub(crate) use style::invalid_input_error;
pub(crate) use supplements::MEASURE_PREFIX;
pub(crate) use template::write;

use self::amounts::{AmountsSheet, infer_sense};
use crate::error::{format_names, quote_text};
use crate::load_context::LoadContext;
use crate::text::Header;
use crate::{Error, Loaded, Problem, table};

const LAYOUT_HINT: &str = "a workbook of matrices needs a sheet named Costs or Rewards, with the states down the side \
                      and the actions across the top, and a sheet named after each action";

const MISSING_HEADER: &str = "no header was found. A sheet needs the columns state, action, next_state, probability \
                              and reward (or cost), named within its first 100 rows";

/// Whether a file's name ends in `.xlsx`.
pub fn is_workbook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx"))
}

/// How a sheet defines a model.
enum Layout {
    Table(Header),
    Matrices(Box<AmountsSheet>),
}

/// The matrix of an action such as "Cut costs" can look like a grid of costs, if a state is named like a sheet.
fn remove_action_sheets(candidates: &mut Vec<(String, Layout)>) {
    let has_action = |layout: &Layout, sheet: &str| matches!(layout, Layout::Matrices(grid) if grid.actions.iter().any(|(_, name)| name == sheet));
    let is_action_sheet = |(name, layout): &(String, Layout)| {
        matches!(layout, Layout::Matrices(_))
            && candidates.iter().any(|(owner, other)| has_action(other, name) && !has_action(layout, owner))
    };
    let names: Vec<String> = candidates
        .iter()
        .filter(|candidate| is_action_sheet(candidate))
        .map(|(name, _)| name.clone())
        .collect();
    candidates.retain(|(name, _)| !names.contains(name));
}

/// Reads matrices or a table, whichever the workbook contains. `size` is the size of the archive in
/// bytes.
pub(crate) fn read(input: impl Read + Seek, size: u64, context: LoadContext) -> Result<Loaded, Error> {
    let mut workbook = Workbook::open(ZipArchive::new(input).map_err(io::Error::from)?, size)?;
    let (names, requested) = (workbook.list_sheet_names(), context.options.sheet.as_ref());
    if let Some(name) = requested.filter(|name| !names.contains(name)) {
        return Err(Error::invalid_input(format!(
            "there is no sheet {}; choose from {}",
            quote_text(name),
            format_names(&names)
        )));
    }
    let (mut candidates, mut partial_headers) = (Vec::new(), Vec::new());
    for name in
        names.iter().filter(|name| requested.map_or(!name.starts_with('#'), |requested| requested == *name))
    {
        match table::find_sheet_header(workbook.read_header_candidates(name)?) {
            Some((header, _)) if table::is_model_header(&header) => {
                candidates.push((name.clone(), Layout::Table(header)));
                continue;
            }
            partial => {
                partial_headers.extend(partial.map(|(header, known_count)| (name, header, known_count)))
            }
        }
        if let Some(sense) = infer_sense(name) {
            let sheet = workbook.read_sheet(name)?;
            // The search for the header makes a transposed copy.
            let describe = || format!("reading the sheet {}", quote_text(name));
            certmdp::memory::check_available(sheet.byte_count as f64, 0.0, describe)
                .map_err(Error::invalid_input)?;
            candidates.extend(
                AmountsSheet::find(sheet, sense, &names)
                    .map(|grid| (name.clone(), Layout::Matrices(grid.into()))),
            );
        }
    }
    remove_action_sheets(&mut candidates);
    if candidates.is_empty() {
        // The table reader explains which columns the most complete header lacks.
        let result = match partial_headers.iter().max_by_key(|(.., known_count)| known_count) {
            Some((name, header, _)) => read_table(&mut workbook, name, header, context),
            None => Err(Error::invalid_input(MISSING_HEADER)),
        };
        return result.map_err(|mut error| {
            if let Error::Invalid(invalid) = &mut error {
                invalid.push(Problem::new(None, LAYOUT_HINT));
            }
            error
        });
    }
    // A hidden grid that is the only candidate has its action sheets, so it is read.
    let (index, notes) = if requested.is_some() || matches!(candidates[..], [(_, Layout::Matrices(_))]) {
        (0, Vec::new())
    } else {
        let names: Vec<&str> = candidates.iter().map(|(name, _)| name.as_str()).collect();
        select_visible_sheet(&workbook, &names, "a model").map_err(|cause| {
            Error::invalid_input(message!("{cause}; choose one with {}", Parameter::Sheet))
        })?
    };
    let mut loaded = match candidates.remove(index) {
        (name, Layout::Table(header)) => read_table(&mut workbook, &name, &header, context),
        (_, Layout::Matrices(amounts)) => {
            let ignored_sheets: Vec<String> = candidates.into_iter().map(|(name, _)| name).collect();
            model::read(&mut workbook, &amounts, &ignored_sheets, context.options)
        }
    }?;
    loaded.notes.extend(notes);
    Ok(loaded)
}

fn read_table(
    workbook: &mut Workbook<impl Read + Seek>,
    sheet: &str,
    header: &Header,
    context: LoadContext,
) -> Result<Loaded, Error> {
    table::read_sheet(header, context, |visit| workbook.visit_rows(sheet, header, true, visit))
}
