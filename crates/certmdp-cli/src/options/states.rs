//! Finds the states that an option refers to by name.

use std::borrow::Cow;
use std::collections::HashMap;

use certmdp::Mdp;

use crate::error::{CommandError, Result};
use crate::render::join_first_names;

pub(crate) struct StateNames<'a> {
    mdp: &'a Mdp,
    option: &'a str,
    indices: HashMap<Cow<'a, str>, usize>,
}

impl<'a> StateNames<'a> {
    pub(crate) fn new(mdp: &'a Mdp, option: &'a str) -> Self {
        let indices = (0..mdp.n_states()).map(|state| (mdp.labels().state_name(state), state)).collect();
        Self { mdp, option, indices }
    }

    pub(crate) fn find_state(&self, name: &str) -> Result<usize> {
        self.find_index(name).ok_or_else(|| self.build_unknown_name_error(name, "state", ""))
    }

    /// A set takes precedence over a state of the same name.
    pub(crate) fn find_set_or_state(&self, name: &str) -> Result<Vec<usize>> {
        let sets = &self.mdp.labels().sets;
        let set = sets.iter().find(|set| set.name == name).map(|set| set.states.clone());
        set.or_else(|| Some(vec![self.find_index(name)?])).ok_or_else(|| match sets.len() {
            0 => self.build_unknown_name_error(name, "state", ""),
            _ => {
                let set_names =
                    format!(", or one of the sets {}", join_first_names(sets.iter().map(|set| &set.name)));
                self.build_unknown_name_error(name, "set or state", &set_names)
            }
        })
    }

    /// Coordinates may be typed without their spaces.
    fn find_index(&self, name: &str) -> Option<usize> {
        let add_spaces = || name.split(',').map(str::trim).collect::<Vec<_>>().join(", ");
        self.indices.get(name).or_else(|| self.indices.get(&*add_spaces())).copied()
    }

    fn build_unknown_name_error(&self, name: &str, kind: &str, alternatives: &str) -> CommandError {
        let (option, first_name) = (self.option, self.mdp.labels().state_name(0));
        CommandError::new(format!(
            "{option} names {name:?}, which is not a {kind}; use names such as {first_name:?}{alternatives}"
        ))
    }
}

/// Reads the entries of `--start`: each is `STATE=WEIGHT`, or `STATE` with `default_weight`.
pub(crate) fn parse_weighted_states(
    mdp: &Mdp,
    entries: &[String],
    default_weight: f64,
) -> Result<Vec<(usize, f64)>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let names = StateNames::new(mdp, "--start");
    let parse_entry = |text: &String| match (names.find_state(text), text.rsplit_once('=')) {
        (Err(_), Some((name, weight))) => match weight.trim().parse() {
            Ok(weight) => Ok((names.find_state(name.trim())?, weight)),
            Err(_) => {
                Err(CommandError::new(format!("--start gives {name} the weight {weight:?}; give a number")))
            }
        },
        (state, _) => Ok((state?, default_weight)),
    };
    entries.iter().map(parse_entry).collect()
}
