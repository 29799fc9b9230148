//! Constrained discounted MDPs (Altman, "Constrained Markov Decision Processes", 1999), by Dantzig-Wolfe column
//! generation on the linear program over occupancies.
//!
//! The *master problem* mixes the deterministic policies found so far, and gives a price for each constraint. The
//! *pricing problem* is an ordinary solve of the Lagrangian model, and gives the next policy. For any prices, its
//! optimum plus the priced limits bounds the value of every feasible policy, so the gap to the mixture bounds the loss.

mod basis;
mod column_generation;
mod master;
mod mixture;
mod refinement;

use certmdp_linalg::MinMax;
use itertools::Itertools;

use crate::algorithm::tolerance::{
    DEFAULT_ABSOLUTE_TOLERANCE, get_default_tolerance, get_explicit_tolerance,
};
use crate::monitor::SolveMonitor;
use crate::{Error, Limit, Mdp, Method, Objective, Settings, Solution, Stop};

/// The rounding error of a total, relative to the magnitude of the values, for each step of the effective horizon.
const ROUNDING_PER_STEP: f64 = 64.0 * f64::EPSILON;
/// The relative accuracy of the occupancies.
const MIN_RELATIVE_TOLERANCE: f64 = 1e-10;

struct ConstrainedProblem<'a> {
    mdp: &'a Mdp,
    objective: Objective,
    discount: f64,
    limits: &'a [Limit],
    amounts: Vec<&'a [f64]>,
    start: &'a [(usize, f64)],
    settings: &'a Settings,
}

/// Solves as far as the settings allow.
pub(crate) fn solve_best_effort(
    mdp: &Mdp,
    objective: Objective,
    limits: &[Limit],
    start: &[(usize, f64)],
    settings: &Settings,
) -> Result<Solution, Error> {
    let discount = objective.discount()?;
    settings.validate()?;
    let methods = [Method::LinearProgram, Method::PolicyIteration, Method::ValueIteration];
    settings.validate_supported("a constrained solve", &methods, &[])?;
    let amounts = limits.iter().map(|limit| limit.amounts(mdp)).try_collect()?;
    let problem = ConstrainedProblem { mdp, objective, discount, limits, amounts, start, settings };
    let mut monitor = SolveMonitor::new(settings);
    let search = problem.run_column_generation(&mut monitor)?;
    problem.build_solution(search, monitor)
}

/// A deterministic policy, with its occupancy of each state.
struct Column {
    pairs: Vec<u32>,
    visits: Vec<f64>,
}

/// The state of column generation.
struct SearchState {
    policies: Vec<Column>,
    /// Indices into `policies`, with their weights.
    mixture: Vec<(usize, f64)>,
    prices: Vec<f64>,
    /// The solution of the Lagrangian model for `prices`.
    lagrangian: Solution,
    stop: Stop,
}

impl ConstrainedProblem<'_> {
    /// The tolerance for `values`. The default is raised to the accuracy of the occupancies and of single-word
    /// values.
    fn compute_tolerance(&self, values: &[f64]) -> f64 {
        let largest = MinMax::of(values).magnitude().max(self.mdp.rewards.statistics.min_value_scale());
        let floor = largest * (ROUNDING_PER_STEP / (1.0 - self.discount)).max(MIN_RELATIVE_TOLERANCE);
        get_explicit_tolerance(self.settings, largest).unwrap_or(get_default_tolerance(largest).max(floor))
    }

    /// The largest error that the default tolerance allows in a quantity of this magnitude, whatever the other values.
    fn compute_max_error(&self, value: f64) -> f64 {
        if get_explicit_tolerance(self.settings, 1.0).is_some() {
            f64::INFINITY
        } else {
            DEFAULT_ABSOLUTE_TOLERANCE * value.abs().max(1.0)
        }
    }
}
