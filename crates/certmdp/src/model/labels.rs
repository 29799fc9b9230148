//! Model metadata: names, coordinates, state sets, the initial distribution and the discount factor.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::{MAX_VALUE, is_near_one};
use crate::error::check_len;
use crate::{Message, ModelError, message};

/// Optional descriptions of a model. Solvers read none of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    /// A unique name for each state.
    pub state_names: Option<Vec<String>>,
    /// A unique name for each action.
    pub action_names: Option<Vec<String>>,
    /// The states' coordinates on an integer grid.
    pub coordinates: Option<Coordinates>,
    /// Named sets of states.
    pub sets: Vec<StateSet>,
    /// The initial distribution, as `(state, probability)`; empty if unknown.
    pub start: Vec<(usize, f64)>,
    /// The discount factor stored with the model.
    pub discount: Option<f64>,
}

/// Integer coordinates of states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coordinates {
    /// The name of each axis.
    pub axes: Vec<String>,
    /// One integer per axis, in state-major order.
    pub values: Vec<i64>,
}

impl Coordinates {
    /// Fills the coordinates of a state that is off the grid, such as "done".
    pub const NOWHERE: i64 = i64::MIN;

    /// A state's coordinates, if it has any.
    pub fn of(&self, state: usize) -> Option<&[i64]> {
        let width = self.axes.len();
        self.values
            .get(state * width..(state + 1) * width)
            .filter(|coordinates| !coordinates.contains(&Self::NOWHERE))
    }
}

/// A named set of states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateSet {
    /// Its name.
    pub name: String,
    /// Its members.
    pub states: Vec<usize>,
}

/// A quantity that accrues beside the reward, such as energy or dropped requests.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// Its name.
    pub name: String,
    /// The expected amount for each pair.
    pub amounts: Vec<f64>,
}

impl Labels {
    /// A state's name, or else its coordinates, as "(2, 3)", or else its index.
    pub fn state_name(&self, state: usize) -> Cow<'_, str> {
        if let Some(name) = self.state_names.as_ref().and_then(|names| names.get(state)) {
            return name.into();
        }
        match self.coordinates.as_ref().and_then(|coordinates| coordinates.of(state)) {
            Some(coordinates) => {
                format!("({})", coordinates.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")).into()
            }
            None => state.to_string().into(),
        }
    }

    /// An action's name, or else its index.
    pub fn action_name(&self, action: usize) -> Cow<'_, str> {
        let name = self.action_names.as_ref().and_then(|names| names.get(action));
        name.map_or_else(|| action.to_string().into(), Cow::from)
    }

    /// An error whose message opens with the names of a state and, if given, an action.
    pub fn error(&self, state: usize, action: Option<usize>, problem: impl Into<Message>) -> ModelError {
        let action_suffix =
            action.map(|action| format!(", action {}", self.action_name(action))).unwrap_or_default();
        let message = message!("state {}{action_suffix}: {}", self.state_name(state), problem.into());
        ModelError { state: Some(state), action, message }
    }

    /// Checks that `values` has one entry for each of `states`, with a magnitude of at most `MAX_VALUE`.
    pub(crate) fn check_values(&self, values: &[f64], states: Range<usize>) -> Result<(), ModelError> {
        check_len("values", values.len(), states.len(), "states")?;
        match states.zip(values).find(|(_, value)| value.is_nan() || value.abs() > MAX_VALUE) {
            Some((state, value)) => Err(self.error(
                state,
                None,
                format!("the value is {value:e}; it must be a number of size at most 1e290"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn validate(&self, n_states: usize) -> Result<(), ModelError> {
        if let Some(names) = &self.state_names {
            check_len("state names", names.len(), n_states, "states")?;
            check_distinct("states", names.iter())?;
        }
        check_distinct("actions", self.action_names.iter().flatten())?;
        check_distinct("state sets", self.sets.iter().map(|set| &set.name))?;
        if let Some(Coordinates { axes, values }) = &self.coordinates {
            if axes.is_empty() {
                return Err(ModelError::new("coordinates need at least one axis"));
            }
            check_distinct("axes", axes.iter())?;
            check_len("coordinates", values.len(), n_states * axes.len(), "axes of states")?;
        }
        if let Some(state) = self.sets.iter().flat_map(|set| &set.states).find(|&&state| state >= n_states) {
            return Err(ModelError::new(format!(
                "a state set names state {state}, but there are only {n_states} states"
            )));
        }
        if !self.start.is_empty() {
            check_initial_distribution(&self.start, n_states)?;
        }
        match self.discount.filter(|discount| !(0.0..=1.0).contains(discount)) {
            Some(discount) => {
                Err(ModelError::new(format!("the discount factor must be between 0 and 1, not {discount}")))
            }
            None => Ok(()),
        }
    }
}

/// Checks an initial distribution.
pub(crate) fn check_initial_distribution(start: &[(usize, f64)], n_states: usize) -> Result<(), ModelError> {
    let sum = start.iter().fold(0.0, |sum, (_, probability)| sum + probability);
    Err(ModelError::new(match start.iter().find(|&&(state, _)| state >= n_states) {
        Some((state, _)) => {
            format!("the initial distribution names state {state}, but there are only {n_states} states")
        }
        None if start.iter().all(|&(_, probability)| probability >= 0.0) && is_near_one(sum) => return Ok(()),
        None => format!("the initial probabilities must be at least 0 and sum to 1; they sum to {sum}"),
    }))
}

pub(super) fn check_distinct<'a>(
    kind: &str,
    mut names: impl Iterator<Item = &'a String>,
) -> Result<(), ModelError> {
    let mut seen =
        HashSet::with_capacity_and_hasher(names.size_hint().0, foldhash::fast::RandomState::default());
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(ModelError::new(format!("two {kind} are named {name:?}; rename one"))),
        None => Ok(()),
    }
}

pub(super) fn no_action_error(labels: &Labels, state: usize) -> ModelError {
    labels.error(state, None, "it has no available action; give it one, or declare it terminal")
}
