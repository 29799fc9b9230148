//! What the linear program and a constrained solve add to a solution.

use crate::Limit;

/// A policy and its occupancies under an initial distribution.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The states in which the process starts, with their probabilities.
    pub start: Vec<(usize, f64)>,
    /// The expectation of the solution's values at the start.
    pub value: f64,
    /// `(state, action, probability)`, in order of state and action. Without constraints it is deterministic.
    pub policy: Vec<(usize, usize, f64)>,
    /// The expected discounted number of periods spent in each state. They add up to `1 / (1 - discount)`.
    pub visits: Vec<f64>,
    /// The constraints, in the order given.
    pub limits: Vec<PricedLimit>,
}

impl Program {
    /// `(state, action, occupancy)` for each pair of the policy. All other pairs have 0.
    pub fn occupancy(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.policy
            .iter()
            .map(|&(state, action, probability)| (state, action, probability * self.visits[state]))
    }
}

/// A constraint, with the policy's total and its shadow price.
#[derive(Clone, Debug, PartialEq)]
pub struct PricedLimit {
    /// The constraint.
    pub limit: Limit,
    /// The policy's expected discounted total of the measure, from the start.
    pub total: f64,
    /// Bounds the error of `total`.
    pub error_bound: f64,
    /// Relaxing the constraint by one unit improves the optimum by at most this, and at this rate to begin with
    /// unless the optimum has a kink there. It is 0 for a constraint that does not bind.
    pub shadow_price: f64,
    /// The policy's total from each state.
    pub values: Vec<f64>,
}
