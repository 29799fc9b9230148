//! The lines after `@model`.

use certmdp::StateSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::header::Header;
use super::variables::Variables;
use crate::error::quote_text;
use crate::explicit::{Choices, Fields, RewardModel, add_amount, decode_name, get_declared_size};
use crate::parsed_model::Outcomes;
use crate::{Error, Format, LoadOptions, Loaded};

pub(super) struct Body {
    header: Header,
    choices: Choices,
    outcomes: Outcomes,
    /// The number of states parsed so far.
    state_count: usize,
    /// Whether the current state has a choice, to which outcome lines belong.
    in_choice: bool,
    labels: IndexMap<String, Vec<usize>, RandomState>,
    variables: Variables,
    /// The largest number of amounts in one pair of brackets.
    column_count: usize,
    /// An estimate of the memory in `labels` and `variables`.
    label_bytes: usize,
}

impl Body {
    pub(super) fn new(mut header: Header) -> Result<Self, String> {
        let is_pomdp = header.is_pomdp.ok_or("@type must come before @model")?;
        let mut choices =
            Choices::new(Format::Drn, header.n_states.ok_or("@nr_states must come before @model")?);
        let n_choices = header.n_choices.unwrap_or(0) as u64;
        get_declared_size(choices.parsed.n_states as u64, n_choices, n_choices)
            .check()
            .map_err(|error| error.message)?;
        choices.is_pomdp = is_pomdp;
        choices.metadata = header.metadata.take();
        let (outcomes, labels, variables) = Default::default();
        Ok(Self {
            header,
            choices,
            outcomes,
            state_count: 0,
            in_choice: false,
            labels,
            variables,
            column_count: 0,
            label_bytes: 0,
        })
    }

    #[inline]
    pub(super) fn parse_line(&mut self, line: &[u8]) -> Result<(), String> {
        self.choices.check_growth(self.outcomes.count_bytes() + self.label_bytes)?;
        let mut fields = Fields::new(line);
        match fields.rest() {
            [b'0'..=b'9', ..] if self.in_choice => {
                let parsed = &self.choices.parsed;
                let target = fields.parse_state(parsed.n_states)?;
                fields.expect(":")?;
                let probability = self.parse_value(&mut fields, Fields::parse_number)?;
                self.outcomes.push(target, probability);
                let parsed = &mut self.choices.parsed;
                parsed.starts[parsed.states.len()] += 1;
            }
            [b'/', b'/', comment @ ..] if self.state_count > 0 => {
                self.label_bytes += 2 * comment.len();
                self.variables.parse_comment(self.state_count - 1, comment);
            }
            [] | [b'/', b'/', ..] => {}
            _ => match fields.take_word() {
                b"state" => self.parse_state_line(&mut fields)?,
                b"action" if self.state_count > 0 => self.parse_action(&mut fields)?,
                _ => {
                    let description = match (self.state_count, self.in_choice) {
                        (0, _) => "\"state 0\"",
                        (_, false) => "\"action\" or \"state\"",
                        _ => "a next state, \"action\" or \"state\"",
                    };
                    return Err(Fields::new(line).describe_unexpected(description));
                }
            },
        }
        if is_at_line_end(fields) { Ok(()) } else { fields.expect_end() }
    }

    fn parse_state_line(&mut self, fields: &mut Fields) -> Result<(), String> {
        let state = fields.parse_state(self.choices.parsed.n_states)? as usize;
        if state != self.state_count {
            return Err(format!(
                "expected state {}, but found state {state}; list them all, in order",
                self.state_count
            ));
        }
        (self.state_count, self.in_choice) = (state + 1, false);
        while !is_at_line_end(*fields) {
            if fields.eat(b"{") {
                fields.take_until(|byte| byte == b'}');
                fields.expect("}")?;
            } else if fields.eat(b"[") {
                self.parse_rewards(fields, state, |model| &mut model.by_state)?;
            } else {
                let name = decode_name(fields.parse_name()?)?;
                self.label_bytes += size_of::<usize>();
                let existing = self.labels.get_index_of(name);
                let label = existing.unwrap_or_else(|| self.labels.insert_full(name.into(), Vec::new()).0);
                if self.labels[label].last() != Some(&state) {
                    self.labels[label].push(state);
                }
            }
        }
        Ok(())
    }

    fn parse_action(&mut self, fields: &mut Fields) -> Result<(), String> {
        // The name may be missing, or may itself contain brackets.
        let name = if fields.rest().starts_with(b"[") { &[] } else { fields.take_word() };
        let (action, choice) = (self.choices.names.get_or_insert(name)?, self.choices.parsed.states.len());
        self.choices.parsed.push_pair(self.state_count as u32 - 1, action, self.outcomes.len());
        self.in_choice = true;
        if fields.eat(b"[") {
            self.parse_rewards(fields, choice, |model| &mut model.by_choice)
        } else {
            Ok(())
        }
    }

    /// Parses the amounts after an opening bracket.
    fn parse_rewards(
        &mut self,
        fields: &mut Fields,
        position: usize,
        amounts: impl Fn(&mut RewardModel) -> &mut Vec<f64>,
    ) -> Result<(), String> {
        let mut model = 0;
        while !fields.eat(b"]") {
            if model > 0 {
                fields.expect(",")?;
            }
            let amount = self.parse_value(fields, Fields::read_reward)?;
            add_amount(amounts(self.choices.get_or_insert_model(model)?), position, amount);
            model += 1;
        }
        self.column_count = self.column_count.max(model);
        Ok(())
    }

    #[inline]
    fn parse_value<'a>(
        &self,
        fields: &mut Fields<'a>,
        read_number: impl Fn(&mut Fields<'a>) -> Result<f64, String>,
    ) -> Result<f64, String> {
        let before = *fields;
        if !fields.eat(b"$") {
            return read_number(fields);
        }
        let name = fields.take_until(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b']'));
        self.header
            .placeholders
            .get(name)
            .copied()
            .ok_or_else(|| before.describe_unexpected("a name from @placeholders"))
    }

    pub(super) fn finish(self, options: &LoadOptions) -> Result<Loaded, Error> {
        let Self { header, mut choices, mut outcomes, state_count, labels, variables, column_count, .. } =
            self;
        let counts = [
            (header.n_states, state_count, "states"),
            (header.n_choices, choices.parsed.states.len(), "choices"),
        ];
        for (declared, found, plural_noun) in counts {
            if let Some(declared) = declared.filter(|&declared| declared != found) {
                return Err(Error::invalid_input(format!(
                    "the header declares {declared} {plural_noun}, but the file has {found}; is it truncated?"
                )));
            }
        }
        match header.split_reward_names(column_count) {
            Some(names) => {
                for (index, name) in names.into_iter().enumerate() {
                    choices.get_or_insert_model(index).map_err(Error::invalid_input)?.name = (!name.is_empty()).then(|| name.into());
                }
            }
            None => choices.parsed.notes.push(
                format!(
                    "the names {} do not match the {column_count} reward columns, so these are named rew0, rew1 and \
                     so on; to name them, write one word for each after @reward_models",
                    quote_text(&header.reward_names)
                ),
            ),
        }
        let set = |(name, states)| StateSet { name, states };
        choices.parsed.labels.sets = labels.into_iter().map(set).collect();
        choices.parsed.labels.coordinates = variables.finish(state_count);
        choices.finish(&mut outcomes, options)
    }
}

#[inline]
fn is_at_line_end(fields: Fields) -> bool {
    matches!(fields.rest(), [] | [b'/', b'/', ..])
}
