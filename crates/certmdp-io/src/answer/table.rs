//! Values and policies as tables with a header, or as plain lists with one entry on each line.

use certmdp::Mdp;

use super::columns::{ACTION, PROBABILITY, STAGE, STATE, VALUE, has_weights, resolve_roles};
use super::entries::Entries;
use super::rows::Rows;
use super::{Answer, Wanted};
use crate::error::quote_text;
use crate::text::{Cell, Name, NumberParser, normalize_keyword};
use crate::{Error, Place};

pub(super) fn read(mut rows: Rows, mdp: &Mdp, expected: Wanted) -> Result<Answer, Error> {
    let (roles, width) = (resolve_roles(&rows.header, expected)?, rows.header.width());
    let mut reader = Reader { numbers: NumberParser::for_separator(rows.header.separator), roles, width };

    let (mut count, mut numbered) = (0, [true; 2]);
    rows.for_each_row(|_, cells| {
        for (cell, role) in cells.iter().zip(&reader.roles) {
            if matches!(*role, Some(VALUE | PROBABILITY)) {
                reader.numbers.preview(*cell);
            }
        }
        let leading_index =
            Name::from_cell(cells[0]).text.split_once(',').and_then(|(first, _)| first.parse().ok());
        numbered = [0, 1].map(|base| numbered[base] && leading_index == Some(count + base));
        count += 1;
        Ok(())
    })?;
    if !reader.roles.contains(&Some(STATE)) {
        // Otherwise "0,69" and "1,61" would be read as decimals.
        if rows.header.line == 0 && count > 1 && numbered.contains(&true) {
            return Err(Error::invalid_input(
                "each line seems to start with its state; add the header state,value or state,action",
            ));
        }
        Entries::new(mdp).check_count("this list, which has no column state,", count)?;
    }

    // Each stage needs a row for every state that has actions, which bounds the memory that stages can take.
    let max_stage_count = count / (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state)).count().max(1);
    let (mut position, mut stages) = (0, vec![Entries::new(mdp)]);
    stages[0].are_weights = has_weights(&rows.header.names, expected);
    rows.fills_merged = !stages[0].are_weights;
    rows.for_each_row(|line, cells| {
        let stage = reader
            .parse_stage(cells, max_stage_count)
            .map_err(|problem| Error::at(Place::Line(line), problem))?;
        stages.resize_with(stages.len().max(stage + 1), || Entries::new(mdp));
        let result = reader.read_row(&mut stages[stage], position, cells);
        position += 1;
        stages[stage].record_result(Some(Place::Line(line)), result)
    })?;
    let mut answer = stages.remove(0).finish()?;
    for (entries, stage) in stages.into_iter().zip(1..) {
        let later_stages =
            entries.finish().map_err(|error| Error::invalid_input(format!("stage {stage}: {error}")))?;
        answer.later_stages.extend(later_stages.policy);
    }
    answer.notes.extend(rows.build_note().into_iter().chain(reader.numbers.build_note()));
    let (bounds, others): (Vec<_>, Vec<_>) = (rows.header.names.iter().zip(&reader.roles))
        .filter_map(|(name, role)| (!name.is_empty() && role.is_none()).then_some(name))
        .partition(|name| matches!(normalize_keyword(name).as_str(), "lower" | "upper"));
    // The ignored column may contain the values or the probabilities under another name.
    if let Some(first) = others.first() {
        let more = if others.len() > 1 { format!(" (and {} more)", others.len() - 1) } else { String::new() };
        answer.notes.push(format!(
            "the column {}{more} was ignored; only stage, state, action, value and probability are read",
            quote_text(first)
        ));
    }
    if expected == Wanted::Values && !bounds.is_empty() {
        answer.notes.push(
            "the columns lower and upper are not read; only a solution in JSON holds their proof".into(),
        );
    }
    Ok(answer)
}

struct Reader {
    numbers: NumberParser,
    roles: Vec<Option<usize>>,
    width: usize,
}

impl Reader {
    /// A row's stage; 0 in a table without stages.
    fn parse_stage(&self, cells: &[Cell], max_stage_count: usize) -> Result<usize, String> {
        let Some(column) = self.roles.iter().position(|&role| role == Some(STAGE)) else { return Ok(0) };
        let cell = cells.get(column).copied().unwrap_or(Cell::Blank);
        let stage = Name::from_cell(cell).text.parse().ok().filter(|&stage| stage < max_stage_count.max(1));
        stage.ok_or_else(|| {
            format!(
                "the stage is {}; number the stages from 0, and give each a row for every state",
                cell.format_for_message()
            )
        })
    }

    fn read_row(&mut self, entries: &mut Entries, position: usize, cells: &[Cell]) -> Result<(), String> {
        if let Some(extra) = cells.iter().skip(self.width).find(|cell| !cell.is_blank()) {
            return Err(format!(
                "{} is in a column without a name; several columns need a header such as state,action,value",
                extra.format_for_message()
            ));
        }
        let cell = |role| {
            let column = self.roles.iter().position(|&other| other == Some(role))?;
            Some(cells.get(column).copied().unwrap_or(Cell::Blank))
        };
        let [state, action, value, probability] = [STATE, ACTION, VALUE, PROBABILITY].map(cell);
        let state = match state {
            Some(Cell::Blank) => return Err("the state is blank; repeat it on every row".into()),
            Some(cell) => entries.states.find(&Name::from_cell(cell).text)?,
            None => position,
        };
        let is_terminal = entries.mdp.is_terminal(state);
        let mut number = |column, cell: Option<Cell>| {
            let cell = cell.filter(|cell| !(is_terminal && cell.is_blank()));
            let read = |cell| match cell {
                Cell::Blank => Err(format!("the {column} is blank; fill it in")),
                _ => self.numbers.read(cell).map_err(|error| error.describe(column, cell)),
            };
            cell.map(read).transpose().map_err(|problem| entries.describe_state_error(state, problem))
        };
        let (value, probability) = (number("value", value)?, number("probability", probability)?);
        if let Some(value) = value {
            entries.add_value(state, value)?;
        }
        let Some(action) = action else { return Ok(()) };
        let name = (!action.is_blank()).then(|| match action {
            // NumPy saves action 1 as "1.000000000000000000e+00".
            Cell::Text(text) if text.contains("e+") => {
                Name::from_cell(text.parse().map_or(action, Cell::Number)).text
            }
            _ => Name::from_cell(action).text,
        });
        entries.add_choice(state, name.as_deref(), probability)
    }
}
