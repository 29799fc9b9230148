//! Parametric analysis: solves over a range of a parameter, and locates the breakpoints (flips) of the optimal
//! policy.
//!
//! An incumbent policy is kept for as long as it is optimal, so a solver's choice between tied actions is never
//! reported as a flip. A flip is bracketed by inverse quadratic interpolation, with bisection as the fallback.

mod incumbent;
mod samples;

use incumbent::{Incumbent, SolvedPoint, get_default_tolerance};
use samples::{Samples, predict_initial_values};

use super::{
    AnalysisError, Result, check_result_size, initial_distribution, invalid_value_error, share_time_limit,
};
use crate::monitor::SolveMonitor;
use crate::{Error, Mdp, Objective, Settings, Solution, Stop, solve};

/// After this many interpolation steps, a flip is located by bisection.
const MAX_INTERPOLATION_STEPS: usize = 10;

/// The result of [`sweep`].
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    /// One for each given value.
    pub points: Vec<Point>,
    /// In increasing order. A change that is undone before the next given value can be missed.
    pub flips: Vec<Flip>,
}

/// The optimum at one value of the parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// The value of the parameter.
    pub parameter: f64,
    /// The optimal value under the model's initial distribution or, without one, the mean over nonterminal states.
    pub value: f64,
    /// The solution.
    pub solution: Solution,
}

/// A change of the optimal policy; over a finite horizon, of its first decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Flip {
    /// A value of the parameter at which the old policy is still optimal.
    pub low: f64,
    /// One at which it no longer is.
    pub high: f64,
    /// The states whose action changes.
    pub changes: Vec<Change>,
}

/// One state's change in a flip. Models are matched by these names, as their indices may differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The state's name.
    pub state: String,
    /// The name of its action below the flip.
    pub before: String,
    /// The name of its action above.
    pub after: String,
}

/// How closely to locate flips.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Refinement {
    /// The width of the final bracket of a flip. By default, 1e-9 of the range.
    pub precision: Option<f64>,
    /// The maximum number of flips to refine; 100 by default. Each takes about 5 solves, and up to 40. If two
    /// consecutive values differ in more states than remain of this limit, their changes are reported as one wide
    /// flip.
    pub most_flips: usize,
    /// Whether the parameter is an integer.
    pub whole: bool,
}

impl Default for Refinement {
    fn default() -> Self {
        Self { precision: None, most_flips: 100, whole: false }
    }
}

/// `count` values from `first` to `last`, rounded to 15 digits so that tenths print as tenths.
pub fn evenly_spaced(first: f64, last: f64, count: usize) -> Vec<f64> {
    let value = |k: usize| match k as f64 / (count - 1).max(1) as f64 {
        0.0 => first,
        1.0 => last,
        fraction => {
            format!("{:.14e}", first + (last - first) * fraction).parse().expect("a formatted float parses")
        }
    };
    (0..count).map(value).collect()
}

/// Sweeps the discount factor of one model.
pub fn sweep_discounts(
    mdp: &Mdp,
    discounts: &[f64],
    refinement: Refinement,
    settings: &Settings,
) -> Result<Sweep> {
    sweep(discounts, refinement, settings, |discount| Ok((mdp.clone(), Objective::from_discount(discount)?)))
}

/// Solves the problem that `build` makes of each value, starting from the solution before it. Unless the
/// settings give a tolerance, values are found to 12 digits, or as many as floating point can prove.
///
/// ```
/// use certmdp::analysis::{AnalysisError, Refinement, sweep};
/// use certmdp::{Objective, Settings, examples::Scheduler};
///
/// let found = sweep(&[50.0, 100.0], Refinement::default(), &Settings::default(), |drop_penalty| {
///     let server = Scheduler { drop_penalty, ..Scheduler::default() }.build()?;
///     Ok::<_, AnalysisError>((server, Objective::Discounted(0.99)))
/// })?;
/// assert!(found.points[0].value < found.points[1].value);
/// # Ok::<(), AnalysisError>(())
/// ```
pub fn sweep<E: From<AnalysisError>>(
    values: &[f64],
    refinement: Refinement,
    settings: &Settings,
    build: impl FnMut(f64) -> Result<(Mdp, Objective), E>,
) -> Result<Sweep, E> {
    certmdp_linalg::backend::with_thread_limit(settings.threads, || {
        run_sweep(values, refinement, settings, build)
    })
}

fn run_sweep<E: From<AnalysisError>>(
    values: &[f64],
    refinement: Refinement,
    settings: &Settings,
    mut build: impl FnMut(f64) -> Result<(Mdp, Objective), E>,
) -> Result<Sweep, E> {
    let precision = validate_sweep(values, refinement)?;
    let mut monitor = SolveMonitor::new(settings);
    let mut solve_at = |parameter: f64, neighbors: &[&SolvedPoint]| -> Result<SolvedPoint, E> {
        monitor.poll().map_err(AnalysisError::from)?;
        let (mdp, objective) = build(parameter)?;
        let has_warm_start = matches!(objective, Objective::Discounted(_));
        let start =
            has_warm_start.then(|| predict_initial_values(neighbors, parameter, mdp.n_states())).flatten();
        Ok(SolvedPoint {
            solution: solve_from(&mdp, objective, start, &share_time_limit(settings, &monitor))?,
            mdp,
            parameter,
        })
    };
    let mut previous = solve_at(values[0], &[])?;
    check_result_size(5.0 * values.len() as f64 * previous.mdp.n_states() as f64, "take fewer values")?;
    let (mut incumbent, mut remaining_flips) = (Incumbent::new(&previous), refinement.most_flips);
    let mut result = Sweep { points: vec![build_point(&previous)?], flips: Vec::new() };
    for &parameter in &values[1..] {
        let (end, mut low) = (solve_at(parameter, &[&previous])?, previous.parameter);
        let mut samples = Samples::new([&previous, &end], precision);
        loop {
            let (mut next, mut changes) = incumbent.transfer_to(&end, &[], settings)?;
            let (mut high, mut interpolation_count) =
                (parameter, if refinement.whole { MAX_INTERPOLATION_STEPS } else { 0 });
            let should_refine = !changes.is_empty() && changes.len() <= remaining_flips;
            while should_refine && high - low > precision {
                let mut switches = incumbent.find_switches(&next);
                let prediction = (interpolation_count < MAX_INTERPOLATION_STEPS)
                    .then(|| samples.predict_flip(&switches, low..high))
                    .flatten();
                interpolation_count += usize::from(prediction.is_some());
                let middle = prediction.unwrap_or(low.midpoint(high));
                let middle = if refinement.whole { middle.floor() } else { middle };
                if middle <= low || middle >= high {
                    break;
                }
                let probe = solve_at(middle, &samples.find_nearest_two(middle))?;
                switches.retain(|switch| samples.is_crossing(switch, low));
                match incumbent.transfer_to(&probe, &switches, settings)? {
                    (unchanged_policy, no_changes) if no_changes.is_empty() => {
                        (low, incumbent) = (middle, unchanged_policy)
                    }
                    (changed_policy, new_changes) => {
                        (high, next, changes) = (middle, changed_policy, new_changes)
                    }
                }
                samples.add(probe);
            }
            (incumbent, remaining_flips) = (next, remaining_flips - usize::from(should_refine));
            result.flips.extend((!changes.is_empty()).then_some(Flip { low, high, changes }));
            low = high;
            if high == parameter {
                break;
            }
        }
        result.points.push(build_point(&end)?);
        previous = end;
    }
    Ok(result)
}

/// Validates the arguments of a sweep, and returns the precision.
fn validate_sweep(values: &[f64], refinement: Refinement) -> Result<f64> {
    if values.is_empty()
        || !values.iter().all(|value| value.is_finite())
        || !values.is_sorted_by(|a, b| a < b)
    {
        return invalid_value_error("a sweep needs finite values in increasing order, each once");
    }
    match refinement.precision {
        Some(precision) if precision > 0.0 => Ok(precision),
        Some(precision) => invalid_value_error(format!("the precision must be above 0, not {precision}")),
        None => Ok(1e-9 * (values[values.len() - 1] - values[0])),
    }
}

fn solve_from(
    mdp: &Mdp,
    objective: Objective,
    initial_values: Option<Vec<f64>>,
    settings: &Settings,
) -> Result<Solution> {
    mdp.require_periods("a sweep")?;
    let settings = Settings { initial_values, ..settings.clone() };
    if settings.tolerance.or(settings.relative_tolerance).is_none() && settings.stopping_rule.is_none() {
        match solve(mdp, objective, &Settings { relative_tolerance: Some(1e-12), ..settings.clone() }) {
            Err(Error::NotConverged(best)) if best.stop == Stop::RoundingFloor => {}
            // A tolerance relative to a huge value can be too loose for the other states.
            Ok(solution) if !meets_default_tolerance(&solution) => {}
            result => return Ok(result?),
        }
    }
    Ok(solve(mdp, objective, &settings)?)
}

fn meets_default_tolerance(solution: &Solution) -> bool {
    (0..solution.values.len())
        .all(|state| 2.0 * solution.get_error_bound(state) <= get_default_tolerance(solution, state))
}

fn build_point(SolvedPoint { parameter, mdp, solution }: &SolvedPoint) -> Result<Point> {
    let start = initial_distribution::build_dense_distribution(
        mdp,
        &initial_distribution::start_or_anywhere(mdp, &[])?,
    )?;
    let value = initial_distribution::compute_expectation(&start, solution.certified_values());
    Ok(Point { parameter: *parameter, value, solution: solution.clone() })
}
