//! Values and policies in JSON: a saved solution, an object with "values" or "policy", or a bare list.

use std::borrow::Cow;
use std::fmt;

use certmdp::{Mdp, Objective};
use serde::de::{MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::entries::Entries;
use super::state_order::{find_states, reorder};
use super::{Answer, Wanted};
use crate::Error;
use crate::solution::{is_saved_solution, parse, read_solution};
use crate::text::{Cell, Name};

/// A document that another tool wrote.
#[derive(Default, Deserialize)]
struct ExternalDocument {
    states: Option<Vec<Value>>,
    #[serde(alias = "value")]
    values: Option<ByState>,
    policy: Option<ByState>,
    lower: Option<Vec<f64>>,
    upper: Option<Vec<f64>>,
    error_bound: Option<f64>,
    policy_loss_bound: Option<f64>,
    discount: Option<f64>,
}

/// A list, or an object whose keys are states. Unlike a map, it keeps duplicate keys, so that they
/// can be rejected.
struct ByState(Vec<(Option<String>, Value)>);

pub(super) fn read(json: &[u8], mdp: &Mdp, expected: Wanted) -> Result<Answer, Error> {
    if is_saved_solution(json)? {
        let answer = super::saved::read(read_solution(json)?, mdp, expected)?;
        return Ok(if expected == Wanted::Values {
            Answer { derived_tables: parse(json)?, ..answer }
        } else {
            answer
        });
    }
    let mut document =
        if json.trim_ascii_start().starts_with(b"{") { parse(json)? } else { ExternalDocument::default() };
    if document.values.is_none() && document.policy.is_none() {
        *(if expected == Wanted::Policy { &mut document.policy } else { &mut document.values }) =
            Some(parse(json)?);
    }
    let mut entries = Entries::new(mdp);
    entries.are_weights = expected == Wanted::Start;
    let names = document
        .states
        .as_ref()
        .map(|states| states.iter().map(|state| parse_name(state).unwrap_or_default()));
    let order =
        names.map_or_else(|| Ok((0..mdp.n_states()).collect()), |names| find_states(&mut entries, names))?;
    let mut read_entries =
        |key: &str, list: Option<ByState>, read: fn(&mut Entries, usize, &Value) -> Result<(), String>| {
            let Some(ByState(list)) = list else { return Ok(()) };
            if list.first().is_none_or(|(state, _)| state.is_none()) {
                entries.check_count(key, list.len())?;
            }
            list.iter().enumerate().try_for_each(|(position, (state, entry))| {
                let state =
                    state.as_ref().map_or_else(|| Ok(order[position]), |state| entries.states.find(state));
                let result = state.and_then(|state| read(&mut entries, state, entry));
                entries.record_result(None, result)
            })
        };
    read_entries("\"values\"", document.values, read_value)?;
    read_entries("\"policy\"", document.policy, read_choice)?;
    let bounds = |key, list: Option<Vec<f64>>| {
        list.map(|list| entries.check_count(key, list.len()).map(|()| reorder(&list, &order))).transpose()
    };
    let (lower, upper) = (bounds("\"lower\"", document.lower)?, bounds("\"upper\"", document.upper)?);
    let ExternalDocument { discount, error_bound, policy_loss_bound, .. } = document;
    let objective = discount.map(Objective::from_discount).transpose().map_err(Error::invalid_input)?;
    Ok(Answer { objective, lower, upper, error_bound, policy_loss_bound, ..entries.finish()? })
}

fn parse_name(entry: &Value) -> Option<Cow<'_, str>> {
    match entry {
        Value::Null => None,
        Value::String(name) => Some(name.into()),
        other => Some(
            other
                .as_f64()
                .map_or_else(|| other.to_string().into(), |n| Name::from_cell(Cell::Number(n)).text),
        ),
    }
}

fn parse_number(entries: &Entries, state: usize, description: &str, entry: &Value) -> Result<f64, String> {
    let number = entry.as_f64().or_else(|| entry.as_str()?.parse().ok());
    let format_entry = || Cell::Text(&parse_name(entry).unwrap_or("null".into())).format_for_message();
    number.ok_or_else(|| {
        entries.describe_state_error(state, format!("the {description} {} is not a number", format_entry()))
    })
}

fn read_value(entries: &mut Entries, state: usize, entry: &Value) -> Result<(), String> {
    entries.add_value(state, parse_number(entries, state, "value", entry)?)
}

/// Reads an action, or probabilities: by action name in an object, or for every action in a list.
fn read_choice(entries: &mut Entries, state: usize, entry: &Value) -> Result<(), String> {
    let mdp = entries.mdp;
    let probabilities: Vec<(Cow<str>, &Value)> = match entry {
        Value::Object(probabilities) => {
            probabilities.iter().map(|(action, probability)| (action.into(), probability)).collect()
        }
        Value::Array(probabilities) if probabilities.len() == mdp.n_actions() => probabilities
            .iter()
            .enumerate()
            .map(|(action, probability)| (mdp.labels().action_name(action), probability))
            .collect(),
        Value::Array(probabilities) => {
            let text =
                format!("there are {} probabilities for {} actions", probabilities.len(), mdp.n_actions());
            return Err(entries.describe_state_error(state, text));
        }
        _ => return entries.add_choice(state, parse_name(entry).as_deref(), None),
    };
    probabilities.into_iter().try_for_each(|(action, probability)| {
        let probability = parse_number(entries, state, "probability", probability)?;
        entries.add_choice(state, Some(&action), Some(probability))
    })
}

impl<'de> Deserialize<'de> for ByState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for ByState {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list in the order of the states, or an object with states as keys")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(entry) = list.next_element()? {
            self.0.push((None, entry));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((state, entry)) = object.next_entry()? {
            self.0.push((Some(state), entry));
        }
        Ok(self)
    }
}
