//! Maps the names in a saved solution to indices, and validates the lengths of its lists.

use std::borrow::Cow;
use std::cell::OnceCell;

use certmdp::NO_ACTION;
use foldhash::HashMap;

use super::float::Floats;
use super::policy::NamedPolicy;
use crate::Error;
use crate::error::quote_text;

/// The indices of a document's states and actions.
pub(super) struct Numbering<'a> {
    states: &'a [Cow<'a, str>],
    /// Built on demand, since most documents never refer to a state by name.
    state_numbers: OnceCell<HashMap<&'a str, usize>>,
    actions: Option<HashMap<&'a str, i32>>,
}

impl<'a> Numbering<'a> {
    pub(super) fn new(states: &'a [Cow<'a, str>], actions: Option<&'a [String]>) -> Self {
        let actions = actions.map(|names| names.iter().map(String::as_str).zip(0..).collect());
        Self { states, state_numbers: OnceCell::new(), actions }
    }

    pub(super) fn n_states(&self) -> usize {
        self.states.len()
    }

    pub(super) fn find_state(&self, name: &str) -> Result<usize, Error> {
        let numbers =
            self.state_numbers.get_or_init(|| self.states.iter().map(AsRef::as_ref).zip(0..).collect());
        let unknown =
            || Error::invalid_input(format!("the state {} is not among \"states\"", quote_text(name)));
        numbers.get(name).copied().ok_or_else(unknown)
    }

    pub(super) fn find_action(&self, name: &str) -> Result<i32, Error> {
        let number = match &self.actions {
            Some(numbers) => numbers.get(name).copied(),
            None => name.parse().ok().filter(|&number| number >= 0),
        };
        number.ok_or_else(|| {
            Error::invalid_input(format!("the action {} is not among \"actions\"", quote_text(name)))
        })
    }

    pub(super) fn read_state_values(&self, key: &str, list: Floats) -> Result<Vec<f64>, Error> {
        self.check_len(key, list.0.len()).map(|()| list.into())
    }

    pub(super) fn read_policy(&self, key: &str, names: NamedPolicy) -> Result<Vec<i32>, Error> {
        self.check_len(key, names.len())?;
        names.iter().map(|name| name.as_ref().map_or(Ok(NO_ACTION), |name| self.find_action(name))).collect()
    }

    fn check_len(&self, key: &str, len: usize) -> Result<(), Error> {
        match self.n_states() {
            n_states if n_states == len => Ok(()),
            n_states => {
                Err(Error::invalid_input(format!("\"{key}\" has {len} entries for {n_states} states")))
            }
        }
    }
}
