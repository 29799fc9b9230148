//! Checks the start value, the choices and the visits of a [`Program`].
//!
//! The exact visits `x*` solve `x = start + g P' x`. For any `x` with the flow residual `f`, the sum of
//! `|x - x*|` is at most the sum of `|f|`, divided by `1 - g`.

use super::constraints::enclose_mean;
use super::{Expansion, Interval};
use crate::model::{WeightedPair, check_initial_distribution};
use crate::{Error, Mdp, Policy, Program};

/// The largest flow residual that is accepted, as a fraction of all visits. The solver aims for 1e-10.
const FLOW_TOLERANCE: f64 = 1e-8;
/// The accepted rounding of a sum of probabilities, or of an expectation relative to that of the magnitudes.
const SUM_TOLERANCE: f64 = 1e-9;

/// A program's policy, with its estimated visits and a proven bound on their error.
pub(super) struct Occupancy<'a> {
    /// The choices of each state.
    pub(super) choices_by_state: Vec<&'a [WeightedPair]>,
    /// In periods, or in uniformised steps for a continuous-time model.
    pub(super) visits: Vec<f64>,
    /// Whether the policy reaches each state from the start.
    pub(super) is_reachable: Vec<bool>,
    /// At least the sum of the magnitudes of the flow residuals.
    flow_residual: f64,
    /// At least the sum of the magnitudes of the errors of `visits`.
    pub(super) error_bound: f64,
}

impl Program {
    pub(super) fn validate_choices(&self, mdp: &Mdp) -> Result<Vec<WeightedPair>, Error> {
        check_initial_distribution(&self.start, mdp.n_states())?;
        crate::error::check_len("visits", self.visits.len(), mdp.n_states(), "states")?;
        Ok(mdp.build_choices(Policy::Randomized(&self.policy))?)
    }

    /// `duration` is the time that a step of `mdp` lasts in the units of `visits`.
    pub(super) fn bound_occupancy<'a>(
        &self,
        mdp: &Mdp,
        discount: f64,
        duration: f64,
        choices: &'a [WeightedPair],
    ) -> Occupancy<'a> {
        let choices_by_state: Vec<&[WeightedPair]> = choices.chunk_by(|a, b| a.state == b.state).collect();
        let is_reachable = find_reachable_states(mdp, &choices_by_state, &self.start);
        let estimate = |(&visits, &is_reachable): (&f64, &bool)| {
            if is_reachable && visits.is_finite() { (visits / duration).max(0.0) } else { 0.0 }
        };
        let visits: Vec<f64> = self.visits.iter().zip(&is_reachable).map(estimate).collect();
        let mut flows: Vec<Interval> = visits.iter().map(|&visits| Interval::point(-visits)).collect();
        let start_sum = enclose_sum(self.start.iter().map(|&(_, probability)| probability));
        for &(state, probability) in &self.start {
            flows[state] = flows[state].add(Interval::point(probability).divide(start_sum));
        }
        for (state_choices, &visits) in
            choices_by_state.iter().zip(&visits).filter(|&(_, &visits)| visits > 0.0)
        {
            let outflow = Interval::point(visits).scale(discount);
            let outflow = outflow.divide(enclose_sum(state_choices.iter().map(|choice| choice.weight)));
            for choice in *state_choices {
                let row = mdp.outcomes(choice.pair);
                let scale = outflow.scale(choice.weight).divide(enclose_sum(row.clone().map(|(_, p)| p)));
                row.for_each(|(next, p)| flows[next] = flows[next].add(scale.scale(p)));
            }
        }
        let flow_residual = flows.iter().fold(0.0, |sum, flow| (sum + flow.magnitude()).next_up());
        let error_bound = (flow_residual / (1.0 - discount).next_down()).next_up();
        Occupancy { choices_by_state, visits, is_reachable, flow_residual, error_bound }
    }

    /// Describes each field that contradicts the model, or the solution's `values` and `actions`.
    pub(super) fn check_fields(
        &self,
        mdp: &Mdp,
        (discount, duration): (f64, f64),
        values: &[f64],
        actions: Option<&[i32]>,
    ) -> Result<Vec<String>, Error> {
        let (choices, mut unsupported) = (self.validate_choices(mdp)?, Vec::new());
        let occupancy = self.bound_occupancy(mdp, discount, duration, &choices);
        let enclose_expectation = |map: fn(f64) -> f64| {
            enclose_mean(
                self.start.iter().map(|&(state, weight)| (weight, Interval::point(map(values[state])))),
            )
        };
        let expected = enclose_expectation(|value| value);
        if !expected.widen(SUM_TOLERANCE * enclose_expectation(f64::abs).high).contains(self.value) {
            let expected = expected.low.midpoint(expected.high);
            unsupported.push(format!(
                "the start value is claimed to be {:?}, but the values give {expected:?}",
                self.value
            ));
        }

        let is_invalid = |state: &usize| {
            let (state_choices, action) =
                (occupancy.choices_by_state[*state], actions.map(|actions| actions[*state]));
            let (sum, max_weight) = state_choices
                .iter()
                .fold((0.0, 0.0), |(sum, max), choice| (sum + choice.weight, choice.weight.max(max)));
            let is_chosen = |choice: &WeightedPair| Some(mdp.transitions.actions[choice.pair]) == action;
            let weight: f64 =
                state_choices.iter().filter(|choice| is_chosen(choice)).map(|choice| choice.weight).sum();
            // Only a constrained solution can have a randomized policy.
            let min_weight = if self.limits.is_empty() { 1.0 } else { max_weight };
            (sum - 1.0).abs() > SUM_TOLERANCE || (action.is_some() && weight < min_weight - SUM_TOLERANCE)
        };
        let terminal_choice = self.policy.iter().map(|choice| choice.0).find(|&state| mdp.is_terminal(state));
        if let Some(state) = terminal_choice.or_else(|| (0..mdp.n_states()).find(is_invalid)) {
            unsupported.push(format!(
                "the policy of state {} does not match its choices and their probabilities",
                mdp.labels().state_name(state)
            ));
        }

        // The estimate drops visits that are negative, not finite, or in an unreachable state.
        let differences = self
            .visits
            .iter()
            .zip(&occupancy.visits)
            .map(|(claimed, estimate)| claimed / duration - estimate);
        let residual = occupancy.flow_residual + differences.map(f64::abs).sum::<f64>();
        let total_error = occupancy.visits.iter().sum::<f64>() * (1.0 - discount) - 1.0;
        if !(residual * (1.0 - discount) + total_error.abs()).le(&FLOW_TOLERANCE) {
            unsupported.push(
                "the visits and occupancies are not those of the policy from the initial distribution".into(),
            );
        }
        Ok(unsupported)
    }
}

fn enclose_sum(terms: impl Iterator<Item = f64>) -> Interval {
    let mut sum = Expansion::default();
    terms.for_each(|term| sum.add(term));
    sum.enclose()
}

fn find_reachable_states(
    mdp: &Mdp,
    choices_by_state: &[&[WeightedPair]],
    start: &[(usize, f64)],
) -> Vec<bool> {
    let mut is_reachable = vec![false; mdp.n_states()];
    let mut stack: Vec<usize> = start.iter().filter(|entry| entry.1 > 0.0).map(|entry| entry.0).collect();
    while let Some(state) = stack.pop() {
        if !std::mem::replace(&mut is_reachable[state], true) {
            let successors = choices_by_state[state].iter().flat_map(|choice| mdp.outcomes(choice.pair));
            stack.extend(successors.map(|(next, _)| next).filter(|&next| !is_reachable[next]));
        }
    }
    is_reachable
}
