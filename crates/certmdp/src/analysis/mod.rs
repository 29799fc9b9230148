//! Policy analysis: induced chains, comparisons, forecasts, simulation and parameter sweeps.
//!
//! A *start* is an initial distribution, as a list of states with weights; an empty list selects the model's. Lists
//! of *totals* hold the reward or cost, then each of the model's measures: see [`quantities`].
//!
//! ```
//! use certmdp::analysis::{compare, priority};
//! use certmdp::{Objective, Policy, Settings, examples::Scheduler};
//!
//! let server = Scheduler::default().build()?;
//! let prefill_first = priority(&server, &[0, 1, 2])?;
//! let policies = [Policy::Deterministic(&prefill_first)];
//! let comparison = compare(&server, &policies, Objective::Discounted(0.99), &[], None, &Settings::default())?;
//! let rule = &comparison.assessments[1];
//! assert!((rule.gap - 3.017084).abs() < 1e-5 && rule.differences.len() == 8);
//! # Ok::<(), certmdp::analysis::AnalysisError>(())
//! ```

mod chain;
mod compare;
mod differences;
mod forecast;
mod initial_distribution;
mod long_run;
mod rule;
mod simulate;
mod sweep;
mod value_quantity;

pub use chain::{Chain, Visits, most_visited};
pub use compare::{Assessment, Comparison, compare, compare_with_terminal_values};
pub use differences::Difference;
pub use forecast::{Forecast, forecast, forecast_value};
pub use initial_distribution::{known_start, start_or_anywhere};
pub use rule::{Rule, priority};
pub use simulate::{Episodes, Estimate, Path, Sample, simulate};
pub use sweep::{Change, Flip, Point, Refinement, Sweep, evenly_spaced, sweep, sweep_discounts};
pub use value_quantity::ValueQuantity;

use crate::monitor::SolveMonitor;
use crate::{Error, Mdp, Message, ModelError, Objective, Settings, Stop};

/// The maximum number of `f64` values in a result, which is 2 GB.
const MAX_NUMBERS: usize = 250_000_000;

/// An error of an analysis.
#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    /// The input is invalid, or a solve did not converge.
    #[error(transparent)]
    Solve(#[from] Error),
    /// The time limit or the progress callback stopped the analysis.
    #[error("not finished: {0}")]
    Stopped(Stop),
    /// No method converged to the occupancy measure or the stationary distribution.
    #[error("not converged: the chain mixes too slowly to find how often its states are visited")]
    Unbalanced,
}

impl From<ModelError> for AnalysisError {
    fn from(error: ModelError) -> Self {
        Self::Solve(error.into())
    }
}

impl From<Stop> for AnalysisError {
    fn from(stop: Stop) -> Self {
        if stop == Stop::IterationLimit { Self::Unbalanced } else { Self::Stopped(stop) }
    }
}

type Result<T, E = AnalysisError> = std::result::Result<T, E>;

/// The names of the entries of a list of totals: "reward" or "cost", then the model's measures.
pub fn quantities(mdp: &Mdp) -> Vec<&str> {
    [mdp.sense().noun()].into_iter().chain(mdp.measures().iter().map(|measure| &*measure.name)).collect()
}

/// The [`quantities`], followed by the [`ValueQuantity`] of `objective` if it has one.
pub fn list_quantities(mdp: &Mdp, objective: Option<Objective>) -> Vec<&str> {
    let value_quantity = objective.and_then(ValueQuantity::from_objective);
    quantities(mdp).into_iter().chain(value_quantity.map(ValueQuantity::name)).collect()
}

/// `settings` for one of several solves that share the time limit and the clock of `monitor`.
fn share_time_limit(settings: &Settings, monitor: &SolveMonitor) -> Settings {
    Settings { time_limit: monitor.build_inner_settings().time_limit, ..settings.clone() }
}

fn invalid_value_error<T>(message: impl Into<Message>) -> Result<T> {
    Err(Error::invalid_value(message).into())
}

/// Rejects a result of `number_count` values that exceeds `MAX_NUMBERS` or the available memory. The count is a
/// float so that it cannot overflow.
fn check_result_size(number_count: f64, remedy: &str) -> Result<()> {
    if number_count > MAX_NUMBERS as f64 {
        let message =
            format!("the result would hold {number_count:.0} numbers, and can hold {MAX_NUMBERS}; {remedy}");
        return Err(Error::too_large(message).into());
    }
    // A result is copied once while it is assembled.
    Ok(crate::memory::check_available(16.0 * number_count, 0.0, || {
        format!("a result of {number_count:.0} numbers")
    })?)
}

/// `weight * amount`, with the convention that 0 times infinity is 0.
fn multiply_or_zero(weight: f64, amount: f64) -> f64 {
    if weight == 0.0 || amount == 0.0 { 0.0 } else { weight * amount }
}
