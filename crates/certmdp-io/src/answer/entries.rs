//! Collects a file's entries by state, in any order, and checks for missing and duplicate ones.

use std::fmt::Display;

use certmdp::{Mdp, NO_ACTION};
use foldhash::HashSet;

use super::lookup::Lookup;
use super::{Answer, Choices};
use crate::error::MAX_REPORTED_ERRORS;
use crate::{Error, Invalid, Place, Problem};

pub(super) struct Entries<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) states: Lookup<'a>,
    pub(super) actions: Lookup<'a>,
    /// Empty until the first value is added.
    values: Vec<Option<f64>>,
    /// State, action and probability.
    choices: Vec<(usize, usize, f64)>,
    seen_pairs: HashSet<usize>,
    /// Whether each state has an action; empty until the first action is added.
    has_action: Vec<bool>,
    pub(super) problems: Invalid,
    /// Whether the values are the weights of an initial distribution, in which an unlisted state
    /// has 0.
    pub(super) are_weights: bool,
}

impl<'a> Entries<'a> {
    pub(super) fn new(mdp: &'a Mdp) -> Self {
        Self {
            mdp,
            states: Lookup::of_states(mdp),
            actions: Lookup::of_actions(mdp),
            values: Vec::new(),
            choices: Vec::new(),
            seen_pairs: HashSet::default(),
            has_action: Vec::new(),
            problems: Invalid::default(),
            are_weights: false,
        }
    }

    /// Records the error in `result`, if any. Fails once there are too many to report.
    pub(super) fn record_result(
        &mut self,
        location: Option<Place>,
        result: Result<(), String>,
    ) -> Result<(), Error> {
        if let Err(message) = result {
            self.problems.push(Problem::new(location, message));
        }
        self.problems.check_error_limit()
    }

    pub(super) fn describe_state_error(&self, state: usize, problem: impl Display) -> String {
        self.mdp.labels().error(state, None, problem.to_string()).to_string()
    }

    /// Validates the length of a list without state names.
    pub(super) fn check_count(&self, description: &str, count: usize) -> Result<(), Error> {
        match self.mdp.n_states() {
            n_states if n_states == count => Ok(()),
            n_states => Err(Error::invalid_input(format!(
                "{description} has {count} entries for {n_states} states; give one for each state, in the model's order"
            ))),
        }
    }

    pub(super) fn add_value(&mut self, state: usize, value: f64) -> Result<(), String> {
        self.values.resize(self.mdp.n_states(), None);
        match self.values[state].replace(value) {
            _ if value.is_nan() => Err(self.describe_state_error(state, "the value is NaN; give a number")),
            _ if self.are_weights && value < 0.0 => {
                Err(self.describe_state_error(state, format!("the weight is {value}; it must be at least 0")))
            }
            Some(_) if self.are_weights => {
                Err(self.describe_state_error(state, "it is listed twice; give its total weight in one row"))
            }
            Some(earlier) if earlier != value => Err(self.describe_state_error(
                state,
                format!("it has two values, {earlier} and {value}; remove one"),
            )),
            _ => Ok(()),
        }
    }

    /// Records a state's action or, with a probability, one of its actions. Entries for a terminal
    /// state are ignored.
    pub(super) fn add_choice(
        &mut self,
        state: usize,
        action: Option<&str>,
        probability: Option<f64>,
    ) -> Result<(), String> {
        self.has_action.resize(self.mdp.n_states(), false);
        if self.mdp.is_terminal(state) || probability == Some(0.0) {
            return Ok(());
        }
        let name = action.ok_or_else(|| {
            self.describe_state_error(state, "no action is given, but the state is not terminal")
        })?;
        let action = self.actions.find(name).map_err(|problem| self.describe_state_error(state, problem))?;
        let had_action = std::mem::replace(&mut self.has_action[state], true);
        let problem = match (self.mdp.find_pair(state, action), probability) {
            (None, _) => "this action is not available in this state".into(),
            (_, None) if had_action => {
                "the state has an action already; remove one, or give probabilities".into()
            }
            (_, Some(p)) if !(0.0..=1.0).contains(&p) => {
                format!("the probability is {p}; it must be from 0 to 1")
            }
            (Some(pair), Some(_)) if !self.seen_pairs.insert(pair) => {
                "this pair is given twice; remove one".into()
            }
            _ => {
                self.choices.push((state, action, probability.unwrap_or(1.0)));
                return Ok(());
            }
        };
        Err(self.mdp.labels().error(state, Some(action), problem).to_string())
    }

    pub(super) fn finish(mut self) -> Result<Answer, Error> {
        self.problems.check()?;
        if self.values.is_empty() && self.has_action.is_empty() {
            return Err(Error::invalid_input("this file gives neither values nor a policy"));
        }
        let describe_missing = |state: usize| {
            let no_value =
                (!self.are_weights && matches!(self.values.get(state), Some(None))).then_some("value");
            let description = no_value.or((self.has_action.get(state) == Some(&false)).then_some("action"));
            description
                .filter(|_| !self.mdp.is_terminal(state))
                .map(|description| self.describe_state_error(state, format!("no {description} is given")))
        };
        let missing: Vec<_> =
            (0..self.mdp.n_states()).filter_map(describe_missing).take(MAX_REPORTED_ERRORS + 1).collect();
        missing.into_iter().for_each(|message| self.problems.push(Problem::new(None, message)));
        self.problems.check()?;

        let values = self.values.iter().map(|value| value.unwrap_or(0.0));
        Ok(Answer {
            notes: self.states.build_note().into_iter().chain(self.actions.build_note()).collect(),
            values: (!self.values.is_empty()).then(|| values.collect()),
            policy: (!self.has_action.is_empty()).then(|| self.into_policy()),
            ..Answer::default()
        })
    }

    fn into_policy(mut self) -> Choices {
        self.choices.sort_by_key(|&(state, action, _)| (state, action));
        let is_single = self.choices.array_windows().all(|[a, b]| a.0 != b.0);
        if !(is_single && self.choices.iter().all(|&(.., p)| p == 1.0)) {
            return Choices::Randomized(self.choices);
        }
        let mut actions = vec![NO_ACTION; self.mdp.n_states()];
        self.choices.into_iter().for_each(|(state, action, _)| actions[state] = action as i32);
        Choices::Deterministic(actions)
    }
}
