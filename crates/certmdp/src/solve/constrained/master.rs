//! The restricted master problem, by the two-phase revised simplex method with Dantzig's pivoting rule.
//!
//! With `e` a policy's excess over each limit, it maximises the mixed value subject to `sum w e <= 0` and `sum w =
//! 1`. That is one row for each constraint and one for convexity, so every pivot refactorises the basis, and the
//! weights and prices are exact to rounding. Phase 1 minimises the sum of the artificial variables.

use faer::Mat;

use super::basis::Basis;

/// Excesses are scaled to a magnitude of about 1. A smaller violation than this is rounding.
const FEASIBILITY_TOLERANCE: f64 = 1e-13;
/// A policy that contributes less than this fraction is left out of the mixture.
const MIN_WEIGHT: f64 = FEASIBILITY_TOLERANCE / 100.0;
/// The rounding error of a reduced cost, relative to the magnitudes of its terms.
const REDUCED_COST_ROUNDING: f64 = 16.0 * f64::EPSILON;
/// Degenerate pivots could cycle. The certificate then shows the remaining gap.
const MAX_PIVOTS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Variable {
    Policy(usize),
    /// The slack of a constraint.
    Slack(usize),
    /// The violation of a constraint, in phase 1.
    Artificial(usize),
}

pub(super) struct MasterProblem {
    /// Each policy's value and excesses.
    policies: Vec<(f64, Vec<f64>)>,
    basis: Vec<Variable>,
    weights: Vec<f64>,
    /// A price for each constraint, then the dual variable of the convexity row.
    duals: Vec<f64>,
    pub(super) is_feasible: bool,
}

impl MasterProblem {
    pub(super) fn new(value: f64, excesses: Vec<f64>) -> Self {
        let select_initial_variable = |(index, &excess): (usize, &f64)| {
            if excess > 0.0 { Variable::Artificial(index) } else { Variable::Slack(index) }
        };
        let basis =
            excesses.iter().enumerate().map(select_initial_variable).chain([Variable::Policy(0)]).collect();
        let policies = vec![(value, excesses)];
        let mut master = Self { policies, basis, weights: Vec::new(), duals: Vec::new(), is_feasible: false };
        master.optimize();
        master
    }

    fn get_constraint_count(&self) -> usize {
        self.basis.len() - 1
    }

    pub(super) fn iter_prices(&self) -> impl Iterator<Item = f64> {
        self.duals[..self.get_constraint_count()].iter().map(|&price| if price > 0.0 { price } else { 0.0 })
    }

    /// The indices of the policies in the mixture, with their weights.
    pub(super) fn iter_mixture(&self) -> impl Iterator<Item = (usize, f64)> {
        let value_scale: f64 =
            self.iter_weights().map(|(index, weight)| weight * self.policies[index].0.abs()).sum();
        // A tiny weight matters if its policy has a huge value, or a huge slack in a constraint.
        self.iter_weights().filter(move |&(index, weight)| {
            let (value, excesses) = &self.policies[index];
            let largest_slack = excesses.iter().fold(1.0_f64, |largest, excess| largest.max(-excess));
            weight * largest_slack > MIN_WEIGHT || weight * value > MIN_WEIGHT * value_scale
        })
    }

    /// The value of the mixture.
    pub(super) fn compute_value(&self) -> f64 {
        self.iter_weights().map(|(index, weight)| weight * self.policies[index].0).sum()
    }

    fn iter_weights(&self) -> impl Iterator<Item = (usize, f64)> {
        self.basis.iter().zip(&self.weights).filter_map(|(variable, &weight)| match *variable {
            Variable::Policy(index) => Some((index, weight)),
            _ => None,
        })
    }

    /// Adds a policy. Returns its reduced cost at the current prices, or 0 if that is within rounding.
    pub(super) fn add_column(&mut self, value: f64, excesses: Vec<f64>) -> f64 {
        let policy = (value, excesses);
        let is_known = self.policies.contains(&policy);
        self.policies.push(policy);
        if is_known { 0.0 } else { self.compute_reduced_cost(Variable::Policy(self.policies.len() - 1)) }
    }

    /// Starts phase 2, treating any remaining violation as rounding.
    pub(super) fn enter_phase_two(&mut self) {
        self.is_feasible = true;
        for variable in &mut self.basis {
            if let Variable::Artificial(index) = *variable {
                *variable = Variable::Slack(index);
            }
        }
        self.optimize();
    }

    fn get_coefficient(&self, variable: Variable, row: usize) -> f64 {
        match variable {
            Variable::Policy(policy_index) => self.policies[policy_index].1.get(row).copied().unwrap_or(1.0),
            Variable::Slack(index) => f64::from(index == row),
            Variable::Artificial(index) => -f64::from(index == row),
        }
    }

    fn get_objective_coefficient(&self, variable: Variable) -> f64 {
        match variable {
            Variable::Policy(policy_index) if self.is_feasible => self.policies[policy_index].0,
            Variable::Artificial(_) => -1.0,
            _ => 0.0,
        }
    }

    /// The reduced cost, or 0 if it does not exceed its rounding error.
    fn compute_reduced_cost(&self, variable: Variable) -> f64 {
        let objective_coefficient = self.get_objective_coefficient(variable);
        let dual_terms =
            self.duals.iter().enumerate().map(|(row, dual)| dual * self.get_coefficient(variable, row));
        let (reduced_cost, magnitude) = dual_terms
            .fold((objective_coefficient, objective_coefficient.abs()), |(reduced_cost, magnitude), term| {
                (reduced_cost - term, magnitude + term.abs())
            });
        let convexity_dual = self.duals[self.get_constraint_count()].abs();
        if reduced_cost > REDUCED_COST_ROUNDING * (magnitude + convexity_dual)
            && !self.basis.contains(&variable)
        {
            reduced_cost
        } else {
            0.0
        }
    }

    /// The ratio of the largest to the smallest magnitude that the solves must resolve.
    fn compute_range(&self) -> f64 {
        let values = self.policies.iter().map(|(value, _)| value.abs().max(1.0));
        let excesses = self.policies.iter().flat_map(|(_, excesses)| excesses).map(|excess| excess.abs());
        excesses.fold(1.0, f64::max) * values.clone().fold(1.0, f64::max)
            / values.fold(f64::INFINITY, f64::min)
    }

    pub(super) fn optimize(&mut self) {
        let (row_count, constraints) = (self.basis.len(), 0..self.get_constraint_count());
        for pivot_count in 0.. {
            let objective: Vec<f64> =
                self.basis.iter().map(|&variable| self.get_objective_coefficient(variable)).collect();
            let basis = Basis::new(
                Mat::from_fn(row_count, row_count, |row, index| self.get_coefficient(self.basis[index], row)),
                self.compute_range(),
            );
            let convexity: Vec<f64> = (0..row_count).map(|row| f64::from(row == constraints.end)).collect();
            self.weights = basis.solve(&convexity).iter().map(|weight| weight.max(0.0)).collect();
            self.duals = basis.solve_transpose(&objective);
            // By complementary slackness, the price of a constraint with a basic slack is exactly 0.
            constraints
                .clone()
                .filter(|&index| self.basis.contains(&Variable::Slack(index)))
                .for_each(|index| self.duals[index] = 0.0);

            let candidates = (0..self.policies.len())
                .map(Variable::Policy)
                .chain(constraints.clone().map(Variable::Slack));
            let best = candidates
                .map(|variable| (self.compute_reduced_cost(variable), variable))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, entering)) =
                best.filter(|&(reduced_cost, _)| reduced_cost > 0.0 && pivot_count < MAX_PIVOTS)
            else {
                break;
            };
            let column: Vec<f64> = (0..row_count).map(|row| self.get_coefficient(entering, row)).collect();
            let direction = basis.solve(&column);
            let sensitivities = basis.compute_sensitivities(&column, &direction);
            let compute_ratio = |index: usize| self.weights[index] / direction[index];
            let blocking_rows = (0..row_count)
                .filter(|&index| direction[index] > FEASIBILITY_TOLERANCE * sensitivities[index]);
            let compare_ratios = |&a: &usize, &b: &usize| {
                compute_ratio(a).total_cmp(&compute_ratio(b)).then(direction[b].total_cmp(&direction[a]))
            };
            let Some(leaving) = blocking_rows.min_by(compare_ratios) else { break };
            self.basis[leaving] = entering;
        }
        let is_violated = |(variable, &weight): (&Variable, &f64)| {
            matches!(variable, Variable::Artificial(_)) && weight > FEASIBILITY_TOLERANCE
        };
        if !self.is_feasible && !self.basis.iter().zip(&self.weights).any(is_violated) {
            self.enter_phase_two();
        }
    }
}
