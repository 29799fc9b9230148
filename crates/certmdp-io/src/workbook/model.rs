//! Builds a model from the grid of costs or rewards and the actions' matrices.

use std::io::{Read, Seek};

use certmdp::memory::GrowthGuard;
use certmdp::{Parameter, message};
use foldhash::HashMap;

use super::Workbook;
use super::amounts::AmountsSheet;
use super::diagnostics::Diagnostics;
use super::grid::{Axis, Grid, NameIndex};
use super::matrix::{self, ANY, Matrix};
use super::pairs::PairReader;
use super::sheet::{MAX_HEADER_ROWS, Sheet};
use super::supplements::{is_supplement, read_supplement};
use crate::error::quote_text;
use crate::parsed_model::ParsedModel;
use crate::text::fold_case;
use crate::{Error, Format, LoadOptions, Loaded, Problem};

/// `ignored_sheets` names the sheets that define other models.
pub(super) fn read(
    workbook: &mut Workbook<impl Read + Seek>,
    amounts: &AmountsSheet,
    ignored_sheets: &[String],
    options: &LoadOptions,
) -> Result<Loaded, Error> {
    let (actions, names): (Vec<_>, Vec<_>) = amounts.actions.iter().cloned().unzip();
    let (mut sheets, mut byte_count, mut guard) = (Vec::new(), 0, GrowthGuard::default());
    for name in &names {
        let sheet = workbook.read_sheet(name)?;
        byte_count += sheet.byte_count;
        guard.check(byte_count, || "reading this workbook".into()).map_err(Error::invalid_input)?;
        sheets.push(sheet);
    }
    let ((mut grid, mut states), amounts_sheet_name) =
        (amounts.locate_grid(&sheets), quote_text(&amounts.sheet.name));
    if sheets.iter().any(|sheet| matrix::find(sheet, &states).is_none()) {
        // A matrix may have the names of its rows on the right.
        let describe = || "reading this workbook".into();
        certmdp::memory::check_available(byte_count as f64, 0.0, describe).map_err(Error::invalid_input)?;
        sheets.extend(sheets.iter().map(Sheet::reverse_columns).collect::<Vec<_>>());
        (grid, states) = amounts.locate_grid(&sheets);
        for (index, reversed) in sheets.split_off(names.len()).into_iter().enumerate() {
            if matrix::find(&sheets[index], &states).is_none() {
                sheets[index] = reversed;
            }
        }
    }
    let mut diagnostics = Diagnostics::new(sheets.iter().chain([&amounts.sheet]));
    if states.names.is_empty() {
        let text = "no action's sheet has a grid of these states; name them to the left of this grid, and down the \
                    side and across the top of each action's";
        diagnostics.add_error(grid.sheet, grid.corner, text);
        diagnostics.problems.check()?;
    }
    let all_sheets = workbook.list_sheet_names();
    let rows = Axis { known: &states.names, unknown_message: "is on no action's sheet" };
    grid.check(
        [rows, Axis { known: &all_sheets, unknown_message: "has no sheet of that name" }],
        true,
        &mut diagnostics,
    );
    if !options.case_sensitive {
        check_similar_names(&grid, &mut diagnostics);
    }

    let unknown_message = format!("is not among the states of the sheet {amounts_sheet_name}");
    let mut matrices = Vec::new();
    for sheet in &sheets {
        let found = matrix::find(sheet, &states);
        match &found {
            Some(grid) => grid.check(
                [Axis { known: &states.names, unknown_message: &unknown_message }; 2],
                false,
                &mut diagnostics,
            ),
            None => diagnostics
                .add_sheet_error(sheet, "there is no grid; name the states down the side and across the top"),
        }
        matrices.push(found.map(|grid| Matrix::read(grid, &mut diagnostics)));
    }
    for sheet in sheets.iter().chain([&amounts.sheet]).filter(|sheet| sheet.is_hidden) {
        diagnostics
            .notes
            .push(format!("the sheet {} is hidden, and is part of the model", quote_text(&sheet.name)));
    }
    let is_unreferenced =
        |name: &&String| !names.contains(name) && **name != amounts.sheet.name && !name.starts_with('#');
    let mut supplements = Vec::new();
    for name in all_sheets.iter().filter(is_unreferenced).filter(|name| !ignored_sheets.contains(name)) {
        let sheet = workbook.read_cells(name, MAX_HEADER_ROWS, Vec::new())?;
        if is_supplement(&sheet) {
            supplements.push(workbook.read_sheet(name)?);
        } else {
            check_unreferenced_sheet(&sheet, amounts, &states, &mut diagnostics);
        }
    }

    let mut parsed = ParsedModel::new(Format::Workbook, states.names.len());
    amounts.read_settings(&grid, &states, &mut parsed.labels, &mut diagnostics);
    let mut pairs = PairReader { amounts, grid: &grid, states: &states, matrices: &matrices, diagnostics };
    let (mut outcomes, used) = pairs.read(&mut parsed)?;
    let mut diagnostics = pairs.diagnostics;
    for (matrix, used) in matrices.iter().zip(&used) {
        matrix
            .iter()
            .for_each(|matrix| matrix.check_sums(used, &states, options.normalize, &mut diagnostics));
    }
    diagnostics.problems.check()?;

    let action_index = NameIndex::new(actions.clone());
    let mut is_averaged = false;
    for sheet in &supplements {
        is_averaged |= read_supplement(sheet, [&states, &action_index], &mut parsed, &mut diagnostics)?;
    }
    diagnostics.problems.check()?;

    for sheet in
        supplements.iter().chain([&amounts.sheet]).filter(|sheet| sheet.formulas_are_zero == Some(true))
    {
        workbook.require_computed_formulas(&sheet.name)?;
    }
    let omit_if_indices = |names: Vec<String>| {
        Some(names).filter(|names| names.iter().enumerate().any(|(number, name)| *name != number.to_string()))
    };
    (parsed.labels.state_names, parsed.labels.action_names) =
        (omit_if_indices(states.names), omit_if_indices(actions));
    // Without names, the states would be displayed by their coordinates instead of their numbers in
    // the workbook.
    if parsed.labels.coordinates.is_some() {
        parsed
            .labels
            .state_names
            .get_or_insert_with(|| (0..parsed.n_states).map(|state| state.to_string()).collect());
    }
    parsed.notes = diagnostics.notes.into_iter().chain(diagnostics.numbers.build_note()).collect();
    let mut loaded = parsed.build(&mut outcomes, options, |_| None)?;
    if is_averaged {
        loaded.mdp = loaded.mdp.with_averaged_outcomes();
    }
    Ok(loaded)
}

/// The key for comparing names regardless of case and whitespace.
pub(super) fn fold_case_and_spacing(name: &str) -> String {
    fold_case(name).split_whitespace().collect()
}

fn check_similar_names(grid: &Grid, diagnostics: &mut Diagnostics) {
    let mut first = HashMap::default();
    for (&row, &state) in &grid.rows {
        let position = (row, grid.corner.1);
        let Some(name) = grid.sheet.cells[&position].name().filter(|name| !name.verbatim) else { continue };
        let (earlier, earlier_state) =
            *first.entry(fold_case_and_spacing(&name.text)).or_insert((position, state));
        if earlier_state != state {
            let text = message!(
                "{}: {} differs only in case or spacing from the state in {}; rename one, or confirm that they are two with {}",
                grid.sheet.describe_cell(position),
                quote_text(&name.text),
                grid.sheet.format_address(earlier),
                Parameter::CaseSensitive
            );
            diagnostics.problems.push(Problem::new(None, text));
        }
    }
}

/// Reports a matrix on a sheet that no column names. It is most likely an action whose costs are
/// missing.
fn check_unreferenced_sheet(
    sheet: &Sheet,
    amounts: &AmountsSheet,
    states: &NameIndex,
    diagnostics: &mut Diagnostics,
) {
    let Some(grid) = matrix::find(sheet, states) else { return };
    let filled: Vec<_> = grid
        .rows
        .iter()
        .filter(|&(&row, _)| grid.iter_entries(row).any(|(.., value)| value.is_entry()))
        .collect();
    let covers_most_states =
        2 * grid.columns.len() >= states.names.len() || 2 * filled.len() >= states.names.len();
    if filled.is_empty() || !(covers_most_states || filled.iter().any(|&(_, &state)| state == ANY)) {
        return;
    }
    if sheet.is_hidden {
        return diagnostics.add_note(
            sheet,
            grid.corner,
            "this matrix is hidden and belongs to no action, so it was ignored",
        );
    }
    let (noun, amounts_sheet_name) = (amounts.sense.noun(), quote_text(&amounts.sheet.name));
    let text = format!(
        "this looks like an action, but the sheet {amounts_sheet_name} has no {noun}s under its name; add them, or begin this \
         sheet's name with # to have it ignored"
    );
    diagnostics.add_error(sheet, grid.corner, text);
}
