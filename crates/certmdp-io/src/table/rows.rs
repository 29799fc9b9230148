//! Parses and validates individual rows.

use certmdp::Coordinates;
use certmdp::memory::GrowthGuard;

use super::attributes::Attribute;
use super::columns::{Columns, Role};
use super::numbering::NameInterner;
use super::rewards;
use super::runs::{Kind, Runs};
use crate::coordinates::CoordinateCollector;
use crate::error::MAX_REPORTED_ERRORS;
use crate::text::{Cell, Name, NumberParser, parse_canonical_integer};
use crate::{Error, Invalid, LoadOptions, Place, Problem};

/// Builds a model from the cells of a table, whether they come from a file or from a data frame.
///
/// ```
/// use certmdp_io::{Cell::{Blank, Number, Text}, TableBuilder};
///
/// let header = ["state", "action", "next_state", "probability", "cost"];
/// let mut table = TableBuilder::new(&header, &Default::default())?;
/// table.row(0, [Text("ill"), Text("treat"), Text("well"), Number(1.0), Number(40.0)])?;
/// table.row(1, [Text("well"), Blank, Blank, Blank, Blank])?;
/// assert_eq!(table.finish()?.mdp.reward(0), 40.0);
/// # Ok::<(), certmdp_io::Error>(())
/// ```
#[derive(Debug)]
pub struct TableBuilder {
    pub(super) options: LoadOptions,
    pub(super) columns: Columns,
    pub(super) get_location: fn(usize) -> Place,
    pub(super) numbers: NumberParser,
    pub(super) states: NameInterner,
    pub(super) actions: NameInterner,
    pub(super) runs: Runs,
    pub(super) problems: Invalid,
    pub(super) notes: Vec<String>,
    /// Whether a column or a companion file provides rewards or costs.
    pub(super) has_rewards: bool,
    pub(super) coordinate_collector: CoordinateCollector,
    /// The distinct values of `idoutcome`, up to the number that an error lists.
    pub(super) alternatives: Vec<u64>,
    pub(super) has_comments: bool,
    /// The number of comments that look like data rows, and the line of the first.
    pub(super) commented_rows: Option<(usize, usize)>,
    /// The amounts and the coordinates of the current row.
    amounts: Vec<Option<f64>>,
    coordinates: Vec<i64>,
    attribute_values: Vec<(Attribute, f64)>,
    memory_guard: GrowthGuard,
}

impl TableBuilder {
    /// Creates a builder for a table with these column names.
    pub fn new(header: &[impl AsRef<str>], options: &LoadOptions) -> Result<Self, Error> {
        Self::with_header_line(header, options, None, false)
    }

    /// If `header_line` is set, errors refer to lines of a file instead of rows.
    pub(super) fn with_header_line(
        header: &[impl AsRef<str>],
        options: &LoadOptions,
        header_line: Option<Place>,
        has_companion: bool,
    ) -> Result<Self, Error> {
        let mut problems = Invalid::default();
        let needs_rewards = !has_companion && !options.rewards_optional && options.reward.is_none();
        let columns = Columns::new(header, header_line, needs_rewards, &mut problems);
        problems.check()?;
        Ok(Self {
            options: LoadOptions {
                implicit_terminals: options.implicit_terminals || columns.is_craam,
                ..options.clone()
            },
            notes: Vec::new(),
            has_rewards: has_companion
                || columns.roles.contains(&Role::Amount(0))
                || columns.reward_rate.is_some(),
            coordinate_collector: CoordinateCollector::new(columns.axes.clone()),
            alternatives: Vec::new(),
            has_comments: false,
            commented_rows: None,
            coordinates: vec![Coordinates::NOWHERE; columns.axes.len()],
            get_location: if header_line.is_some() { rewards::get_row_location } else { Place::Row },
            numbers: NumberParser::default(),
            states: NameInterner::default(),
            actions: NameInterner::default(),
            runs: Runs::new(
                columns.amounts.iter().map(|column| column.is_rate).collect(),
                !columns.has_rates,
            ),
            amounts: vec![None; columns.amounts.len()],
            attribute_values: Vec::new(),
            memory_guard: GrowthGuard::default(),
            problems,
            columns,
        })
    }

    /// Adds a row, which errors identify by `number`. Missing trailing cells are blank.
    ///
    /// An invalid row is recorded for [`finish`](Self::finish) to report. This fails only after 20
    /// invalid rows, or if memory runs out.
    pub fn row<'a>(&mut self, number: usize, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<(), Error> {
        if let Err(message) = self.split_row(number, cells).and_then(|keys| self.add_row(number, keys)) {
            self.problems.add((self.get_location)(number), message);
        }
        self.check_limits()
    }

    #[inline]
    fn check_limits(&mut self) -> Result<(), Error> {
        let buffer_bytes = self.runs.count_bytes() + self.states.byte_count + self.actions.byte_count;
        let coordinate_bytes = 8 * self.coordinates.len() * self.coordinate_collector.states.len();
        self.memory_guard
            .check(buffer_bytes + coordinate_bytes, || "reading this table".into())
            .map_err(Error::invalid_input)?;
        self.problems.check_error_limit()
    }

    /// Adds a state, an action and its unconditional reward.
    pub(super) fn add_reward_row(
        &mut self,
        number: usize,
        [state, action, reward]: [Cell; 3],
    ) -> Result<(), Error> {
        self.amounts.fill(None);
        self.coordinates.fill(Coordinates::NOWHERE);
        if let Err(message) = self.add_row(number, [state, action, Cell::Blank, Cell::Blank, reward]) {
            self.problems.add((self.get_location)(number), message);
        }
        self.check_limits()
    }

    pub(super) fn preview<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) {
        for (cell, role) in cells.zip(&self.columns.roles) {
            if matches!(role, Role::Key(3) | Role::Amount(0) | Role::Attribute(_))
                || self.columns.reward_rate.map(Role::Amount) == Some(*role)
            {
                self.numbers.preview(cell);
            }
        }
    }

    /// Parses the extra columns. Returns the cells of state, action, next state, probability, and
    /// reward or cost.
    #[inline]
    fn split_row<'a>(
        &mut self,
        row: usize,
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) -> Result<[Cell<'a>; 5], String> {
        let mut keys = [Cell::Blank; 5];
        self.amounts.fill(None);
        self.coordinates.fill(Coordinates::NOWHERE);
        self.attribute_values.clear();
        let mut alternative = None;
        for (position, cell) in cells.into_iter().map(Cell::trimmed).enumerate() {
            match self.columns.roles.get(position).unwrap_or(&Role::Unnamed) {
                _ if cell.is_blank() => {}
                Role::RowLabel => {}
                // NaN is not a name, but text such as `NA` can be.
                Role::Key(0..3) if matches!(cell, Cell::Number(number) if number.is_nan()) => {}
                Role::Key(key) => keys[*key] = cell,
                Role::Amount(0) => keys[4] = cell,
                _ if cell.is_missing_value() => {}
                &Role::Attribute(attribute) => {
                    let value = self.numbers.read(cell.convert_boolean());
                    let value = value.map_err(|error| {
                        format!("in column {}, {}", position + 1, error.describe("value", cell))
                    })?;
                    self.attribute_values.push((attribute, value));
                }
                &Role::Amount(column) => self.read_extra_cell(row, column, cell),
                &Role::Axis(axis) => self.coordinates[axis] = parse_integer_cell(cell, "coordinate")?,
                Role::Alternative => alternative = Some(parse_integer_cell(cell, "idoutcome")? as u64),
                Role::Unnamed => {
                    return Err(format!(
                        "{} is in column {}, which has no name. Name the column; or, if a decimal comma or a \
                         comma in a name has split a cell, put that cell in quotation marks",
                        cell.format_for_message(),
                        position + 1
                    ));
                }
            }
        }
        if let Some(alternative) = alternative {
            if self.alternatives.len() <= MAX_REPORTED_ERRORS && !self.alternatives.contains(&alternative) {
                self.alternatives.push(alternative);
            }
            if alternative != self.options.outcome.unwrap_or(self.alternatives[0]) {
                self.amounts.fill(None);
                self.attribute_values.clear();
                return Ok([Cell::Blank; 5]);
            }
        }
        Ok(keys)
    }

    fn read_extra_cell(&mut self, row: usize, column: usize, cell: Cell) {
        let column_info = &mut self.columns.amounts[column];
        match self.numbers.read(cell) {
            Ok(amount) => {
                (self.amounts[column], column_info.number_count) =
                    (Some(amount), column_info.number_count + 1)
            }
            Err(error) => {
                // An ambiguous number must not make its column count as text. Neither must any cell
                // of the reward rate column.
                column_info.number_count +=
                    2 * usize::from(error.is_ambiguous() || self.columns.reward_rate == Some(column));
                column_info.record_text_cell(|name| {
                    Problem::new(Some((self.get_location)(row)), error.describe(name, cell))
                });
            }
        }
    }

    #[inline]
    fn add_row(&mut self, row: usize, mut keys: [Cell; 5]) -> Result<(), String> {
        // In a row with a probability, a marker such as `NA` is a name or an invalid reward, and
        // not a blank.
        if keys[3].is_missing_value() {
            let marker = keys[3];
            let is_marker = |cell: &&mut Cell| {
                **cell == marker || matches!(**cell, Cell::Number(number) if number.is_nan())
            };
            keys[1..].iter_mut().filter(is_marker).for_each(|cell| *cell = Cell::Blank);
        }
        let [state, action, next, probability, reward] = keys;
        if state.is_blank() {
            let is_empty = keys.iter().all(|cell| cell.is_blank())
                && self.amounts.iter().all(Option::is_none)
                && self.attribute_values.is_empty();
            let remedy =
                "the state is blank; repeat it on every row (a CSV file stores merged cells as blanks)";
            return if is_empty { Ok(()) } else { Err(remedy.into()) };
        }
        if self.coordinates.iter().any(|&value| value != Coordinates::NOWHERE) {
            self.coordinate_collector.push(self.states.intern_cached(state), &self.coordinates);
        }
        while let Some((attribute, value)) = self.attribute_values.pop() {
            self.columns.attributes.add_value(attribute, self.states.intern_cached(state), value)?;
        }
        let result =
            self.read_reward(reward).and_then(|()| self.add_filled(row, state, action, next, probability));
        result.map_err(|problem| match action {
            Cell::Blank => format!("state {}: {problem}", state.format_for_message()),
            _ => format!(
                "state {}, action {}: {problem}",
                state.format_for_message(),
                action.format_for_message()
            ),
        })
    }

    #[inline]
    fn read_reward(&mut self, cell: Cell) -> Result<(), String> {
        if !cell.is_blank() {
            let (noun, unavailable_amount) = (self.columns.sense.noun(), self.columns.sense.worst());
            let amount =
                self.numbers.read(cell.convert_boolean()).map_err(|error| error.describe(noun, cell))?;
            if amount == -unavailable_amount {
                return Err(format!(
                    "the {noun} is {amount}; give a finite number, or {unavailable_amount} to rule the action out"
                ));
            }
            self.amounts[0] = Some(amount);
        }
        Ok(())
    }

    #[inline]
    fn add_filled(
        &mut self,
        row: usize,
        state: Cell,
        action: Cell,
        next: Cell,
        weight_cell: Cell,
    ) -> Result<(), String> {
        let weight = self.columns.get_weight_name();
        let probability = match weight_cell {
            Cell::Blank => None,
            _ => Some(self.numbers.read(weight_cell).map_err(|error| error.describe(weight, weight_cell))?),
        };
        let noun = self.columns.sense.noun();
        let reward_columns = [Some(0), self.columns.reward_rate].into_iter().flatten();
        let has_zero_reward =
            || reward_columns.clone().all(|column| self.amounts[column].is_none_or(|amount| amount == 0.0));
        let kind = match (action.is_blank(), next.is_blank(), probability) {
            (_, _, Some(p)) if !(0.0..f64::INFINITY).contains(&p) => {
                let range = match self.columns.has_rates {
                    true => "of at least 0, so leave a generator's diagonal out",
                    false => "from 0 to 1",
                };
                return Err(format!("the {weight} is {p}; it must be a number {range}"));
            }
            (false, false, Some(p)) => {
                let pair = (self.states.intern_cached(state), self.actions.intern_cached(action));
                self.runs.push_outcome(row, pair, (self.states.intern(next), p), &self.amounts);
                return Ok(());
            }
            (false, true, None) if self.amounts.iter().any(Option::is_some) => Kind::Unconditional,
            (true, true, None) if has_zero_reward() => Kind::StateOnly,
            (true, false, Some(1.0))
                if has_zero_reward() && Name::from_cell(next).text == Name::from_cell(state).text =>
            {
                Kind::SelfLoop
            }
            (true, true, None) => {
                return Err(format!(
                    "there is a {noun} but no action. A terminal state is worth 0: put the {noun} on the rows \
                     that lead there"
                ));
            }
            (true, ..) => {
                return Err(
                    "the action is blank; repeat it on every row, or delete this one if it is a total".into(),
                );
            }
            (false, true, None) => return Err(format!("give a next state and a {weight}, or a {noun}")),
            (false, true, Some(_)) => return Err(format!("there is a {weight} but no next state")),
            (false, false, None) if self.columns.has_rates => {
                return Err("the rate is blank; fill it in".into());
            }
            (false, false, None) => return Err("the probability is blank; write 1 for a sure outcome".into()),
        };
        let action = if kind == Kind::Unconditional { self.actions.intern(action) } else { 0 };
        self.runs.push(kind, row, (self.states.intern(state), action), &self.amounts);
        Ok(())
    }
}

fn parse_integer_cell(cell: Cell, description: &str) -> Result<i64, String> {
    let integer = if let Cell::Text(text) = cell { parse_canonical_integer(text) } else { None };
    let number = integer.or_else(|| parse_canonical_integer(&Name::from_cell(cell).text));
    number.ok_or_else(|| format!("the {description} {} is not an integer", cell.format_for_message()))
}
