//! Writes a model as a table that reads back as the same model.

use std::borrow::Cow;
use std::io::{self, Write};

use certmdp::{Coordinates, Mdp};
use foldhash::HashMap;

use super::attributes::{AttributeColumn, build_attribute_columns, is_attribute_column};
use super::columns::{AXIS_PREFIX, KEYS, is_reserved_column, is_unnamed};
use super::labels::is_too_large;
use super::outcome_rows::OutcomeRows;
use super::rates::RATE_SUFFIX;
use crate::Separator;
use crate::error::quote_text;
use crate::export::{Export, Part};
use crate::file::write_buffered;
use crate::text::{EscapedNames, Line, escape_name, fold_case, parse_canonical_integer, quote_verbatim};

/// A row has at most 16,384 cells, and each set adds a separator to every row.
const MAX_SET_COUNT: usize = 256;

pub(crate) fn write_model(output: impl Write, export: &Export, separator: Separator) -> io::Result<()> {
    let labels = export.mdp.labels();
    let sets = if labels.sets.len() <= MAX_SET_COUNT { &labels.sets[..] } else { &[] };
    if sets.is_empty() {
        export.report_unsupported("a table", &[Part::Sets]);
    }
    write_rows(
        output,
        export.mdp,
        &build_attribute_columns(export.discount, &labels.start, sets, export.mdp.has_averaged_outcomes()),
        separator,
    )
}

/// Writes a model's outcomes as a table, at full precision.
///
/// Unlike [`write`](crate::write), this omits the discount factor, the initial distribution and the
/// state sets. It fails if two unnamed states have the same coordinates.
pub fn write_table(output: impl Write, mdp: &Mdp, separator: Separator) -> io::Result<()> {
    write_rows(output, mdp, &[], separator)
}

/// The cells that end a row: the state's coordinates and, in its first row only, its attributes.
struct RowEnd {
    first: Option<Line>,
    later: Line,
}

impl RowEnd {
    fn write_row(&mut self, line: &mut Line, output: &mut impl Write) -> io::Result<()> {
        line.append(self.first.take().as_ref().unwrap_or(&self.later)).write(output)
    }
}

fn write_rows(
    output: impl Write,
    mdp: &Mdp,
    attributes: &[AttributeColumn],
    separator: Separator,
) -> io::Result<()> {
    let outcome_rows = OutcomeRows::new(mdp);
    let (states, actions) = escape_labels(mdp)?;
    let mut line = Line::new(separator);
    let (mut pair_cells, mut amount_cells) = (line.clone(), line.clone());
    let mut row_end = RowEnd { first: None, later: line.clone() };
    write_buffered(output, |output| {
        let (noun, weight) = (mdp.sense().noun(), if mdp.has_rates() { "rate" } else { KEYS[3] });
        let has_lumps = (0..mdp.n_pairs()).any(|pair| mdp.rate_and_lump(pair).1 != 0.0);
        let blanks = mdp.measures().len() + usize::from(has_lumps);
        let format_column_name =
            |name: &str| if mdp.has_rates() { format!("{name}{RATE_SUFFIX}") } else { name.to_owned() };
        for name in [KEYS[0], KEYS[1], KEYS[2], weight].into_iter().chain(has_lumps.then_some(noun)) {
            line.push_text(name);
        }
        line.push_text(&format_column_name(noun));
        for measure in mdp.measures() {
            let name = &format_column_name(&measure.name);
            line.push_text(&if is_reserved_column(&measure.name)
                || is_attribute_column(name)
                || is_unnamed(name)
                || name.starts_with(AXIS_PREFIX)
            {
                quote_verbatim(name).into()
            } else {
                escape_name(name)
            });
        }
        let grid = mdp.labels().coordinates.as_ref();
        for axis in grid.iter().flat_map(|grid| &grid.axes) {
            line.push_text(&format!("{AXIS_PREFIX}{}", escape_name(axis)));
        }
        attributes.iter().for_each(|column| _ = line.push_text(&column.heading));
        line.write(output)?;
        for (state, reached) in find_reached_states(mdp).into_iter().enumerate() {
            row_end.later.clear();
            for &value in
                grid.iter().flat_map(|grid| &grid.values[state * grid.axes.len()..][..grid.axes.len()])
            {
                row_end.later.push_text(&if value == Coordinates::NOWHERE {
                    String::new()
                } else {
                    value.to_string()
                });
            }
            row_end.first = (!attributes.is_empty()).then(|| row_end.later.clone());
            for column in attributes {
                row_end.later.push_text("");
                row_end.first.iter_mut().for_each(|cells| match column.values.get(&state) {
                    Some(&value) => _ = cells.push_number(value),
                    None => _ = cells.push_text(""),
                });
            }
            for pair in mdp.available_pairs(state) {
                let Some(action) = mdp.action(pair) else {
                    line.push_name(&states, state).push_text("");
                    // The reader rejects a row with only a state unless some row leads to that
                    // state.
                    match reached {
                        true => line.push_text("").push_text(""),
                        false => line.push_name(&states, state).push_number(1.0),
                    };
                    row_end.write_row((0..=blanks).fold(&mut line, |line, _| line.push_text("")), output)?;
                    continue;
                };
                pair_cells.clear().push_name(&states, state).push_name(&actions, action);
                if let Some((source, rows)) =
                    outcome_rows.as_ref().and_then(|source| Some((source, source.get_rows(pair)?)))
                {
                    for row in &rows {
                        line.append(&pair_cells)
                            .push_name(&states, row.next_state)
                            .push_number(row.probability);
                        row_end.write_row(
                            row.amounts.iter().fold(&mut line, |line, &amount| line.push_number(amount)),
                            output,
                        )?;
                    }
                    let residuals = source.compute_residuals(pair, &rows);
                    if residuals.iter().any(|&residual| residual != 0.0) {
                        line.append(&pair_cells).push_text("").push_text("");
                        row_end
                            .write_row(residuals.into_iter().fold(&mut line, Line::push_number), output)?;
                    }
                    continue;
                }
                let (reward, lump) = mdp.rate_and_lump(pair);
                if lump != 0.0 {
                    line.append(&pair_cells).push_text("").push_text("").push_number(lump);
                    row_end.write_row((0..blanks).fold(&mut line, |line, _| line.push_text("")), output)?;
                }
                amount_cells.clear();
                if has_lumps {
                    amount_cells.push_text("");
                }
                amount_cells.push_number(reward);
                for measure in mdp.measures() {
                    amount_cells.push_number(measure.amounts[pair]);
                }
                let mut write = |(next, weight)| {
                    line.append(&pair_cells).push_name(&states, next).push_number(weight);
                    row_end.write_row(line.append(&amount_cells), output)
                };
                if !mdp.has_rates() {
                    mdp.outcomes(pair).try_for_each(write)?;
                } else if mdp.rates(state, pair).next().is_some() {
                    mdp.rates(state, pair).try_for_each(write)?;
                } else {
                    write((state, 0.0))?;
                }
            }
        }
        Ok(())
    })
}

/// Whether some action leads to each state. It is computed only if some state is terminal.
fn find_reached_states(mdp: &Mdp) -> Vec<bool> {
    let (states, mut reached) = (0..mdp.n_states(), vec![false; mdp.n_states()]);
    if !states.clone().any(|state| mdp.is_terminal(state)) {
        return reached;
    }
    for pair in states.filter(|&state| !mdp.is_terminal(state)).flat_map(|state| mdp.available_pairs(state)) {
        mdp.outcomes(pair).for_each(|(next, _)| reached[next] = true);
    }
    reached
}

/// The escaped names of states and actions, with apostrophes around names that the reader would
/// reorder or reject.
fn escape_labels(mdp: &Mdp) -> io::Result<(EscapedNames, EscapedNames)> {
    let labels = mdp.labels();
    let (mut states, mut actions) =
        (EscapedNames::of_states(labels, mdp.n_states()), EscapedNames::of_actions(labels));
    if let Some(cells) = &mut states.0 {
        let names: Vec<_> = (0..cells.len()).map(|state| labels.state_name(state)).collect();
        let numbers: Option<Vec<i64>> = names.iter().map(|name| parse_canonical_integer(name)).collect();
        if numbers.is_some_and(|numbers| !numbers.is_sorted() || numbers.into_iter().any(is_too_large)) {
            *cells = names.iter().map(|name| quote_verbatim(name)).collect();
        }
        quote_case_clashes(&names, cells)?;
    }
    if let (Some(cells), Some(names)) = (&mut actions.0, &labels.action_names) {
        quote_case_clashes(names, cells)?;
    }
    Ok((states, actions))
}

fn quote_case_clashes(names: &[impl AsRef<str>], cells: &mut [String]) -> io::Result<()> {
    let mut first: HashMap<Cow<str>, usize> = HashMap::default();
    for (position, name) in names.iter().map(AsRef::as_ref).enumerate() {
        let earlier = *first.entry(fold_case(name)).or_insert(position);
        if earlier != position {
            if names[earlier].as_ref() == name {
                let text =
                    format!("two states would both be written as {}; give them names", quote_text(name));
                return Err(io::Error::new(io::ErrorKind::InvalidInput, text));
            }
            (cells[earlier], cells[position]) =
                (quote_verbatim(names[earlier].as_ref()), quote_verbatim(name));
        }
    }
    Ok(())
}
