//! Explores the reachable states of a model that is defined by Python callbacks.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};

use certmdp::{Sense, Step};
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyList, PyTuple};

use crate::input_checks::build_interruptibly;
use crate::model::{Model, select_sense};

/// A Python object that hashes and compares as it does in a `dict`.
#[derive(Clone, Debug)]
struct Key<'py> {
    object: Bound<'py, PyAny>,
    hash: isize,
}

impl<'py> FromPyObject<'_, 'py> for Key<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self { hash: PyAnyMethods::hash(&*object)?, object: object.to_owned() })
    }
}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash.hash(hasher);
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && (self.object.is(&other.object) || self.object.eq(&other.object).unwrap_or(false))
    }
}

impl Eq for Key<'_> {}

/// The package's `Functions` object, which wraps and validates the user's callbacks.
#[derive(FromPyObject)]
pub(crate) struct Functions<'py> {
    actions: Bound<'py, PyAny>,
    step: Bound<'py, PyAny>,
    is_terminal: Bound<'py, PyAny>,
    name: Bound<'py, PyAny>,
    raise_outcome_error: Bound<'py, PyAny>,
    raise_next_state_error: Bound<'py, PyAny>,
    declared_states: Option<Bound<'py, PyFrozenSet>>,
    action_order: Vec<Key<'py>>,
    measures: Vec<String>,
    minimize: bool,
}

/// The core's trait is infallible, so the first exception is stored here, and no callback runs after it.
struct Explorer<'py> {
    functions: Functions<'py>,
    exception: OnceCell<PyErr>,
}

impl<'py> Explorer<'py> {
    fn call_unless_failed<T>(&self, call: impl FnOnce() -> PyResult<T>) -> Option<T> {
        if self.exception.get().is_some() {
            return None;
        }
        call().map_err(|error| self.exception.set(error)).ok()
    }

    fn format_key(&self, key: &Key<'py>) -> String {
        self.call_unless_failed(|| self.functions.name.call1((&key.object,))?.extract()).unwrap_or_default()
    }

    /// Outcomes are validated here, as Python would take longer to validate than to create them. Python formats
    /// the errors.
    fn collect_outcomes(
        &self,
        state: &Key<'py>,
        action: &Key<'py>,
        step: &mut Step<Key<'py>>,
    ) -> PyResult<()> {
        let (functions, state, action) = (&self.functions, &state.object, &action.object);
        for outcome in functions.step.call1((state, action))?.try_iter()? {
            let outcome = outcome?;
            match (self.add_outcome(&outcome, step), &functions.declared_states) {
                (None, _) => _ = functions.raise_outcome_error.call1((state, action, outcome))?,
                (Some((probability, next)), Some(declared_states))
                    if probability != 0.0 && !declared_states.contains(&next)? =>
                {
                    functions.raise_next_state_error.call1((state, action, next))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the probability and the next state, unless the outcome has the wrong form.
    fn add_outcome(
        &self,
        outcome: &Bound<'py, PyAny>,
        step: &mut Step<Key<'py>>,
    ) -> Option<(f64, Bound<'py, PyAny>)> {
        let items = match outcome.cast::<PyTuple>() {
            Ok(tuple) => tuple.clone(),
            Err(_) => outcome.cast::<PyList>().ok()?.to_tuple(),
        };
        if items.len() != 3 + self.functions.measures.len() {
            return None;
        }
        let get_number = |index| items.get_borrowed_item(index).ok()?.extract::<f64>().ok();
        let (probability, next) = (get_number(0)?, items.get_item(1).ok()?);
        step.paid_outcome(next.extract().ok()?, probability, get_number(2)?);
        for index in 3..items.len() {
            step.outcome_measure(index - 3, get_number(index)?);
        }
        Some((probability, next))
    }
}

impl<'py> certmdp::Model for Explorer<'py> {
    type State = Key<'py>;
    type Action = Key<'py>;

    fn actions(&self, state: &Key<'py>) -> impl IntoIterator<Item = Key<'py>> {
        self.call_unless_failed(|| self.functions.actions.call1((&state.object,))?.extract::<Vec<_>>())
            .unwrap_or_default()
    }

    fn step(&self, state: &Key<'py>, action: &Key<'py>, step: &mut Step<Key<'py>>) {
        self.call_unless_failed(|| self.collect_outcomes(state, action, step));
    }

    fn is_terminal(&self, state: &Key<'py>) -> bool {
        self.call_unless_failed(|| self.functions.is_terminal.call1((&state.object,))?.is_truthy())
            .unwrap_or(true)
    }

    fn sense(&self) -> Sense {
        select_sense(self.functions.minimize)
    }

    fn measures(&self) -> Vec<String> {
        self.functions.measures.clone()
    }

    fn action_order(&self) -> Vec<Key<'py>> {
        self.functions.action_order.clone()
    }

    fn state_name(&self, state: &Key<'py>) -> String {
        self.format_key(state)
    }

    fn action_name(&self, action: &Key<'py>) -> String {
        self.format_key(action)
    }
}

type Objects<'py> = Vec<Bound<'py, PyAny>>;

/// The model, with its states and its actions in order.
#[pyfunction]
pub(crate) fn explore<'py>(
    functions: Functions<'py>,
    initial_states: &Bound<'py, PyAny>,
    max_states: usize,
) -> PyResult<(Model, Objects<'py>, Objects<'py>)> {
    let explorer = Explorer { functions, exception: OnceCell::new() };
    let initial_states = initial_states.extract::<Vec<Key>>()?;
    let explored = build_interruptibly(|| certmdp::explore(&explorer, initial_states, max_states));
    if let Some(exception) = explorer.exception.into_inner() {
        return Err(exception);
    }
    let explored = explored?;
    let states = (0..explored.mdp.n_states()).map(|k| explored.state(k).object.clone()).collect();
    let actions = (0..explored.mdp.n_actions()).map(|k| explored.action(k).object.clone()).collect();
    Ok((Model(explored.mdp), states, actions))
}
