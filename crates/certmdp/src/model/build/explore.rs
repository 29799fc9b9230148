//! Builds a model by breadth-first search over the user's own state type.

use std::hash::Hash;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use itertools::Itertools;

use crate::interrupt::check_interrupt;
use crate::memory::check_available;
use crate::model::{Builder, Coordinates, Mdp, Model, Step, is_numerically_zero};
use crate::{ModelError, Parameter, message};

/// An estimate of the memory for a state's hash table entry and name.
const STATE_OVERHEAD_BYTES: usize = 96;

/// A model, with the mapping between its indices and the user's states and actions.
#[derive(Clone, Debug)]
pub struct Explored<S, A> {
    /// The model.
    pub mdp: Mdp,
    states: IndexSet<S, RandomState>,
    actions: IndexSet<A, RandomState>,
}

impl<S: Eq + Hash, A: Eq + Hash> Explored<S, A> {
    /// The state with this index.
    pub fn state(&self, index: usize) -> &S {
        &self.states[index]
    }

    /// The action with this index.
    pub fn action(&self, index: usize) -> &A {
        &self.actions[index]
    }

    /// A state's index, if it was reached.
    pub fn state_number(&self, state: &S) -> Option<usize> {
        self.states.get_index_of(state)
    }

    /// An action's index, if any state has it.
    pub fn action_number(&self, action: &A) -> Option<usize> {
        self.actions.get_index_of(action)
    }
}

/// Lists the states that can be reached from `starts`, which are numbered first, and builds their model.
/// Finding more than `max_states` is an error.
pub fn explore<M: Model>(
    model: &M,
    starts: impl IntoIterator<Item = M::State>,
    max_states: usize,
) -> Result<Explored<M::State, M::Action>, ModelError> {
    let mut states: IndexSet<_, RandomState> =
        starts.into_iter().take(max_states.saturating_add(1)).collect();
    let mut actions: IndexSet<_, RandomState> = model.action_order().into_iter().collect();
    let mut builder = Builder::new(model.sense());
    let n_measures = model.measures().into_iter().map(|name| builder.add_measure(name)).count();
    let mut step = Step::new();
    for index in 0.. {
        let Some(state) = states.get_index(index).cloned() else { break };
        if states.len() > max_states {
            return Err(ModelError::new(message!(
                "more than {max_states} states can be reached, such as {}; bound the states, or raise {}",
                model.state_name(&states[max_states]),
                Parameter::MaxStates
            )));
        }
        if model.is_terminal(&state) {
            builder.terminal(index);
            continue;
        }
        for action in model.actions(&state) {
            builder.check_growth(states.len() * (size_of::<M::State>() + STATE_OVERHEAD_BYTES))?;
            model.step(&state, &action, &mut step);
            let mut pair = builder.pair(index, actions.insert_full(action).0);
            pair.reward(std::mem::take(&mut step.reward));
            if let Some((_, measure, _)) = step.measures.iter().find(|(_, measure, _)| *measure >= n_measures)
            {
                return Err(ModelError::new(format!(
                    "a step uses measure {measure}, but the model names {n_measures}"
                )));
            }
            step.measures.sort_by_key(|&(outcome, ..)| outcome);
            let mut measures = step.measures.drain(..).peekable();
            while let Some((_, measure, amount)) = measures.next_if(|(outcome, ..)| outcome.is_none()) {
                pair.measure(measure, amount);
            }
            for (position, (next, probability, amount)) in step.outcomes.drain(..).enumerate() {
                let outcome_measures =
                    measures.peeking_take_while(|(outcome, ..)| *outcome == Some(position));
                if is_numerically_zero(probability) {
                    outcome_measures.for_each(drop);
                    continue;
                }
                pair.paid_outcome(states.insert_full(next).0, probability, amount);
                outcome_measures.for_each(|(_, measure, amount)| _ = pair.outcome_measure(measure, amount));
            }
        }
    }
    let labels = builder.labels();
    check_available(STATE_OVERHEAD_BYTES as f64 * states.len() as f64, 0.0, || {
        format!("naming {} states", states.len())
    })?;
    let name_state = |(index, state): (usize, _)| {
        if index.is_multiple_of(1024) { check_interrupt() } else { Ok(()) }.map(|()| model.state_name(state))
    };
    labels.state_names = Some(states.iter().enumerate().map(name_state).collect::<Result<_, _>>()?);
    labels.action_names = Some(actions.iter().map(|action| model.action_name(action)).collect());
    let axes = model.axes();
    if !axes.is_empty() {
        let get_coordinates =
            |state| model.coordinates(state).unwrap_or_else(|| vec![Coordinates::NOWHERE; axes.len()]);
        labels.coordinates =
            Some(Coordinates { values: states.iter().flat_map(get_coordinates).collect(), axes });
    }
    Ok(Explored { mdp: builder.build()?, states, actions })
}
