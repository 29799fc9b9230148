//! Parses `.lab` files, in PRISM's grammar or Storm's, and `.sta` files.

use certmdp::StateSet;
use certmdp::memory::GrowthGuard;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::transitions::TransitionSystem;
use crate::coordinates::CoordinateCollector;
use crate::explicit::{Fields, decode_name};
use crate::parsed_model::check_memory;

/// Whether the text after a `#` is a delimiter of Storm's label declarations, and so not a comment.
pub(super) fn is_marker(text: &[u8]) -> bool {
    matches!(text.trim_ascii_end(), b"DECLARATION" | b"END")
}

#[derive(Default)]
pub(super) struct LabelParser {
    /// Keyed by the token that the lines use: an index in PRISM's grammar, the name in Storm's.
    sets: IndexMap<Box<[u8]>, StateSet, RandomState>,
    is_declaring: bool,
    has_declared: bool,
    /// An upper bound on the memory of the members of `sets`.
    member_bytes: usize,
    guard: GrowthGuard,
}

impl LabelParser {
    pub(super) fn parse_line(&mut self, mut fields: Fields, system: &TransitionSystem) -> Result<(), String> {
        if fields.eat(b"#") {
            (self.is_declaring, self.has_declared) = (fields.take_word() == b"DECLARATION", true);
        } else if self.is_declaring || !std::mem::replace(&mut self.has_declared, true) {
            while !fields.is_empty() {
                let (key, name) = if self.is_declaring {
                    [fields.take_word(); 2].into()
                } else {
                    let key = fields.take_until(|byte| !byte.is_ascii_digit());
                    fields.expect("=")?;
                    (key, fields.parse_name()?)
                };
                self.sets
                    .insert(key.into(), StateSet { name: decode_name(name)?.into(), states: Vec::new() });
            }
        } else {
            let state = fields.parse_state(system.choices.parsed.n_states)? as usize;
            fields.eat(b":");
            self.member_bytes += 4 * fields.rest().len();
            self.guard
                .check(self.member_bytes, || "storing the labels".into())
                .map_err(|error| error.to_string())?;
            while !fields.is_empty() {
                let before = fields;
                let set = self.sets.get_mut(fields.take_word());
                set.ok_or_else(|| before.describe_unexpected("a label that is declared at the top"))?
                    .states
                    .push(state);
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, system: &mut TransitionSystem) -> Result<(), String> {
        if self.is_declaring {
            return Err("#DECLARATION is never closed by #END".into());
        }
        for mut set in self.sets.into_values() {
            set.states.sort_unstable();
            set.states.dedup();
            system.choices.parsed.labels.sets.push(set);
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct VariableParser {
    coordinate_collector: Option<CoordinateCollector>,
    point: Vec<i64>,
    /// Whether some value was neither an integer nor a Boolean.
    has_non_integer: bool,
}

impl VariableParser {
    pub(super) fn parse_line(&mut self, mut fields: Fields, system: &TransitionSystem) -> Result<(), String> {
        let Some(coordinate_collector) = &mut self.coordinate_collector else {
            let axes = split_items(fields)?.map(|axis| decode_name(axis).map(String::from));
            let axes: Vec<_> = axes.collect::<Result<_, _>>()?;
            // The values are collected in a growing list, and then copied in the order of the states.
            let bytes = 24.0 * axes.len() as f64 * system.choices.parsed.n_states as f64;
            check_memory(bytes, "storing the state variables")?;
            self.coordinate_collector = Some(CoordinateCollector::new(axes));
            return Ok(());
        };
        let state = fields.parse_state(system.choices.parsed.n_states)?;
        fields.expect(":")?;
        self.point.clear();
        for item in split_items(fields)? {
            let value = match item {
                b"true" => Some(1),
                b"false" => Some(0),
                _ => str::from_utf8(item).ok().and_then(|text| text.parse().ok()),
            };
            self.has_non_integer |= value.is_none();
            self.point.push(value.unwrap_or(0));
        }
        if self.point.len() != coordinate_collector.axes.len() {
            return Err(format!(
                "there are {} values for {} variables",
                self.point.len(),
                coordinate_collector.axes.len()
            ));
        }
        coordinate_collector.push(state, &self.point);
        Ok(())
    }

    pub(super) fn finish(self, system: &mut TransitionSystem) -> Result<(), String> {
        let parsed = &mut system.choices.parsed;
        if self.has_non_integer {
            parsed.notes.push("the state variables are not all integers, and were ignored".into());
        } else if let Some(coordinate_collector) = self.coordinate_collector {
            let describe_duplicate =
                |state| format!("state {state} is listed twice, with different values; remove one");
            parsed.labels.coordinates =
                coordinate_collector.finish(parsed.n_states).map_err(describe_duplicate)?;
        }
        Ok(())
    }
}

/// Splits a list such as `(3,true)`.
fn split_items(fields: Fields<'_>) -> Result<impl Iterator<Item = &[u8]>, String> {
    match fields.rest().trim_ascii_end() {
        [b'(', list @ .., b')'] => Ok(list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)),
        _ => Err(fields.describe_unexpected("a list in parentheses")),
    }
}
