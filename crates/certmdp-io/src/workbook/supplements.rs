//! The optional sheets of a workbook of matrices: `Measures`, with a row for each pair, and
//! `States`, with the initial distribution, the state sets and the coordinates. Both have their
//! header in the first row.

use certmdp::{Coordinates, Measure};
use foldhash::HashMap;
use rust_xlsxwriter::{Worksheet, XlsxError};

use super::diagnostics::Diagnostics;
use super::grid::NameIndex;
use super::sheet::{Sheet, Value};
use super::style::{compute_column_width, heading_format, new_sheet};
use crate::Error;
use crate::coordinates::CoordinateCollector;
use crate::error::quote_text;
use crate::export::Export;
use crate::parsed_model::ParsedModel;
use crate::table::{AXIS_PREFIX, AttributeReader, build_attribute_columns, is_attribute_column};
use crate::text::{Name, escape_name, trim};

pub(super) const MEASURES_SHEET: &str = "Measures";
pub(super) const STATES_SHEET: &str = "States";
pub(crate) const MEASURE_PREFIX: &str = "measure:";

fn list_headings(sheet: &Sheet) -> impl Iterator<Item = (u32, &str)> {
    sheet.row(0).filter_map(|(column, value)| match value {
        Value::Text(text) => Some((column, text.as_str())),
        _ => None,
    })
}

/// The columns whose headings begin with `prefix`, with the names that follow it.
fn find_prefixed_columns(sheet: &Sheet, prefix: &str) -> Vec<(u32, String)> {
    let parse = |(column, text): (u32, &str)| {
        Some((column, Name::read(trim(text.strip_prefix(prefix)?)).text.into()))
    };
    list_headings(sheet).filter_map(parse).collect()
}

/// Whether `sheet` is one of the two. The headings decide, since a sheet of comments may have
/// either name.
pub(super) fn is_supplement(sheet: &Sheet) -> bool {
    let is_known = |text: &str| {
        text.starts_with(MEASURE_PREFIX) || text.starts_with(AXIS_PREFIX) || is_attribute_column(text)
    };
    [MEASURES_SHEET, STATES_SHEET].iter().any(|name| name.eq_ignore_ascii_case(&sheet.name))
        && list_headings(sheet).any(|(_, text)| is_known(text))
}

/// The rows below the header, each with the index of the name in its column `key`, which is `state` or `action`.
fn read_key_column(
    sheet: &Sheet,
    key: &str,
    names: &NameIndex,
    diagnostics: &mut Diagnostics,
) -> Vec<(u32, usize)> {
    let Some((column, _)) = sheet.row(0).find(|(_, value)| value.matches_keyword(&[key])) else {
        diagnostics.add_sheet_error(sheet, format!("the first row has no column {key}; add it"));
        return Vec::new();
    };
    let mut rows: Vec<u32> = sheet.iter_cells_below(0).map(|(position, _)| position.0).collect();
    rows.dedup();
    rows.retain(|&row| !sheet.row(row).next().is_some_and(|(_, value)| value.is_comment()));
    let find_index = |row: u32| {
        let name =
            sheet.cells.get(&(row, column)).and_then(Value::name).map(|name| name.text).unwrap_or_default();
        let index = names.find_name(&name);
        if index.is_none() {
            let message =
                format!("the model has no {key} {}; correct it, or delete this row", quote_text(&name));
            diagnostics.add_error(sheet, (row, column), message);
        }
        Some((row, index?))
    };
    rows.into_iter().filter_map(find_index).collect()
}

/// Adds a sheet for which [`is_supplement`] holds to a model that has all its pairs. Returns
/// whether the sheet marks the amounts as averaged.
pub(super) fn read_supplement(
    sheet: &Sheet,
    [states, actions]: [&NameIndex; 2],
    parsed: &mut ParsedModel,
    diagnostics: &mut Diagnostics,
) -> Result<bool, Error> {
    if sheet.name.eq_ignore_ascii_case(MEASURES_SHEET) {
        read_measures(sheet, [states, actions], parsed, diagnostics);
        return Ok(false);
    }
    let mut attributes = AttributeReader::default();
    let columns: Vec<_> = list_headings(sheet)
        .filter_map(|(column, text)| Some((column, text, attributes.add_column(text)?)))
        .collect();
    let (axis_columns, axes): (Vec<u32>, Vec<String>) =
        find_prefixed_columns(sheet, AXIS_PREFIX).into_iter().unzip();
    let mut coordinates = CoordinateCollector::new(axes);
    for (row, state) in read_key_column(sheet, "state", states, diagnostics) {
        for &(column, name, attribute) in &columns {
            let Some(value) = diagnostics.read_number(sheet, (row, column), name) else { continue };
            if let Err(message) = attributes.add_value(attribute, state as u32, value) {
                diagnostics.add_error(sheet, (row, column), message);
            }
        }
        let read_coordinate = |&column: &u32| {
            let value = sheet.cells.get(&(row, column))?;
            let integer = value.name().and_then(|name| name.text.parse().ok());
            if integer.is_none() {
                diagnostics.add_error(sheet, (row, column), "a coordinate must be an integer");
            }
            integer
        };
        let point: Vec<Option<i64>> = axis_columns.iter().map(read_coordinate).collect();
        if point.iter().any(Option::is_some) {
            let point: Vec<i64> =
                point.into_iter().map(|value| value.unwrap_or(Coordinates::NOWHERE)).collect();
            coordinates.push(state as u32, &point);
        }
    }
    diagnostics.problems.check()?;
    parsed.labels.coordinates = coordinates.finish(states.names.len()).map_err(|state| {
        Error::invalid_input(format!(
            "the state {} has two rows with different coordinates; remove one",
            quote_text(&states.names[state])
        ))
    })?;
    let is_averaged = attributes.is_averaged;
    attributes.finish(&mut parsed.labels, |state| state as usize).map(|()| is_averaged)
}

/// The row of an unavailable pair is ignored, as its probabilities are.
fn read_measures(
    sheet: &Sheet,
    [states, actions]: [&NameIndex; 2],
    parsed: &mut ParsedModel,
    diagnostics: &mut Diagnostics,
) {
    let actions_by_row: HashMap<u32, usize> =
        read_key_column(sheet, "action", actions, diagnostics).into_iter().collect();
    let mut rows_by_pair = HashMap::default();
    for (row, state) in read_key_column(sheet, "state", states, diagnostics) {
        let Some(&action) = actions_by_row.get(&row) else { continue };
        if let Some(previous) = rows_by_pair.insert((state, action), row) {
            diagnostics.add_error(
                sheet,
                (row, 0),
                format!("row {} has the same state and action; remove one", previous + 1),
            );
        }
    }
    let columns = find_prefixed_columns(sheet, MEASURE_PREFIX);
    let mut measures: Vec<_> =
        columns.iter().map(|(_, name)| Measure { name: name.clone(), amounts: Vec::new() }).collect();
    for (&state, &action) in parsed.states.iter().zip(&parsed.actions) {
        let (state, action) = (state as usize, action as usize);
        let Some(&row) = rows_by_pair.get(&(state, action)) else {
            let (state, action) = (quote_text(&states.names[state]), quote_text(&actions.names[action]));
            let message =
                format!("the action {action} in the state {state} has no row; add one, or delete this sheet");
            diagnostics.add_sheet_error(sheet, message);
            continue;
        };
        for (measure, &(column, _)) in measures.iter_mut().zip(&columns) {
            if !sheet.cells.contains_key(&(row, column)) {
                diagnostics.add_error(
                    sheet,
                    (row, column),
                    "the measure is blank; write 0 if nothing accrues",
                );
            }
            measure.amounts.extend(diagnostics.read_number(sheet, (row, column), "measure"));
        }
    }
    parsed.rewards.extend(measures);
}

/// The sheets that the model needs. `states` and `actions` are the names as they are written.
pub(super) fn build_supplements(
    export: &Export,
    states: &[String],
    actions: &[String],
    is_averaged: bool,
) -> Result<Vec<Worksheet>, XlsxError> {
    let (mdp, labels, mut sheets) = (export.mdp, export.mdp.labels(), Vec::new());
    let create_sheet = |name: &str, headings: Vec<String>| {
        let mut sheet = new_sheet(name)?;
        sheet.set_freeze_panes(1, 0)?.write_row_with_format(0, 0, &headings, &heading_format())?;
        sheet.set_column_range_width(
            0,
            headings.len() as u16 - 1,
            compute_column_width(headings.iter().chain(states)),
        )?;
        Ok::<_, XlsxError>(sheet)
    };
    if !mdp.measures().is_empty() {
        let names =
            mdp.measures().iter().map(|measure| format!("{MEASURE_PREFIX}{}", escape_name(&measure.name)));
        let mut sheet = create_sheet(
            MEASURES_SHEET,
            ["state".into(), "action".into()].into_iter().chain(names).collect(),
        )?;
        let pairs = (0..mdp.n_states()).flat_map(|state| {
            mdp.available_pairs(state).filter_map(move |pair| Some((state, mdp.action(pair)?, pair)))
        });
        for ((state, action, pair), row) in pairs.zip(1..) {
            sheet.write_row(row, 0, [&states[state], &actions[action]])?;
            sheet.write_row(row, 2, mdp.amounts(pair).skip(1).map(|amount| amount + 0.0))?;
        }
        sheets.push(sheet);
    }
    // A single start state has its own cell beside the costs or rewards.
    let start = if labels.start.len() > 1 { &labels.start[..] } else { &[] };
    let columns = build_attribute_columns(None, start, &labels.sets, is_averaged);
    if !columns.is_empty() || labels.coordinates.is_some() {
        let axes = labels
            .coordinates
            .iter()
            .flat_map(|grid| &grid.axes)
            .map(|axis| format!("{AXIS_PREFIX}{}", escape_name(axis)));
        let headings =
            ["state".into()].into_iter().chain(columns.iter().map(|column| column.heading.clone()));
        let mut sheet = create_sheet(STATES_SHEET, headings.chain(axes).collect())?;
        for (state, row) in (0..mdp.n_states()).zip(1..) {
            sheet.write_string(row, 0, &states[state])?;
            for (attribute, column) in columns.iter().zip(1..) {
                if let Some(&value) = attribute.values.get(&state) {
                    sheet.write_number(row, column, value)?;
                }
            }
            let point = labels.coordinates.as_ref().and_then(|grid| grid.of(state)).unwrap_or_default();
            for (&value, column) in point.iter().zip(1 + columns.len() as u16..) {
                match i32::try_from(value) {
                    Ok(value) => sheet.write_number(row, column, value)?,
                    Err(_) => sheet.write_string(row, column, value.to_string())?,
                };
            }
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}
