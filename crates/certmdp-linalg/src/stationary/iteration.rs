//! The two stationary iterations, Gauss-Seidel and multilevel aggregation, both with Anderson acceleration (Stewart,
//! *Introduction to the Numerical Solution of Markov Chains*, 1994, ch. 3 and 6).
//!
//! Each ends when an unaccelerated step is below the step tolerance, and then runs the acceptance test.

use super::acceptance::{Verdict, check_iterate};
use super::generator::{CooGenerator, GeneratorMatrix};
use super::multilevel::Hierarchy;
use super::probability::normalize;
use super::{StationaryContext, StationaryError};
use crate::backend::Poller;
use crate::solver::anderson::AndersonAcceleration;
use crate::tuning::acceptance::{ESCAPE_SWEEPS_PER_CYCLE, MIN_ESCAPE_SWEEPS};
use crate::tuning::multilevel::{
    CYCLE_COST_IN_SWEEPS, INITIAL_CYCLES_PER_HIERARCHY, MAX_CYCLES, MAX_CYCLES_PER_HIERARCHY, MIN_CYCLES,
};
use crate::tuning::stationary::{
    FAST_CONTRACTION, FINAL_STEP_MARGIN, FIRST_DECADE_SHARE, MAX_SWEEPS, SWEEPS_PER_DECADE,
};

/// Runs Gauss-Seidel while it converges faster than an elimination that costs `elimination_sweeps`. Returns whether
/// `distribution` is accepted.
///
/// A sweep depends only on the upper inflows, so those are what is accelerated.
pub(super) fn run_gauss_seidel(
    generator: &impl GeneratorMatrix,
    distribution: &mut Vec<f64>,
    elimination_sweeps: f64,
    context: &mut StationaryContext,
) -> Result<bool, StationaryError> {
    let (state_count, tolerance) = (generator.state_count(), context.step_tolerance());
    let (mut acceleration, mut previous) = (AndersonAcceleration::new(context.cpu), vec![0.0; state_count]);
    let (mut upper_inflows, mut previous_inflows) = (vec![0.0; state_count], Vec::new());
    generator.compute_upper_inflows(distribution, &mut upper_inflows);
    let (mut last_decade_count, mut last_decade_change) = (0, f64::INFINITY);
    // The largest next change that counts as fast convergence. After the first slow sweep it stays 0.
    let (mut max_fast_change, mut was_extrapolated) = (f64::INFINITY, false);
    for count in 1..=MAX_SWEEPS {
        context.consume_work(generator.sweep_cost() as f64)?;
        let is_slow = max_fast_change == 0.0;
        if is_slow {
            previous_inflows.clone_from(&upper_inflows);
        }
        std::mem::swap(distribution, &mut previous);
        generator.sweep(distribution, &mut upper_inflows);
        context.monitor.record_sweep(2 * state_count)?;
        let Some(change) = measure_step(generator, &previous, distribution) else { return Ok(false) };
        if change <= tolerance && !was_extrapolated {
            drop((acceleration, upper_inflows, previous_inflows));
            return Ok(check_iterate(generator, distribution, previous, MIN_ESCAPE_SWEEPS, context)?
                == Verdict::Accepted);
        }
        if change <= last_decade_change / 10.0 {
            (last_decade_count, last_decade_change) = (count, change);
        }
        // The remaining decades share the cost of elimination.
        let decades = if last_decade_count == 1 {
            1.0 / FIRST_DECADE_SHARE
        } else {
            (last_decade_change / tolerance).log10().max(1.0)
        };
        if (count - last_decade_count) as f64
            >= (elimination_sweeps / decades).clamp(SWEEPS_PER_DECADE.0, SWEEPS_PER_DECADE.1)
        {
            break;
        }
        max_fast_change = if change <= max_fast_change { change * FAST_CONTRACTION } else { 0.0 };
        // Anderson acceleration can stagnate, so only an unaccelerated sweep may end the iteration.
        was_extrapolated = is_slow && !(was_extrapolated && change <= FINAL_STEP_MARGIN * tolerance);
        if was_extrapolated {
            acceleration.extrapolate(&previous_inflows, &mut upper_inflows);
        }
    }
    Ok(false)
}

/// Runs multilevel aggregation for at most the cost of `elimination_sweeps`. Returns whether `distribution` is accepted.
pub(super) fn run_multilevel(
    generator: &CooGenerator,
    distribution: &mut Vec<f64>,
    elimination_sweeps: f64,
    context: &mut StationaryContext,
) -> Result<bool, StationaryError> {
    let mut remaining_cycles = ((elimination_sweeps / CYCLE_COST_IN_SWEEPS) as usize).min(MAX_CYCLES);
    if remaining_cycles < MIN_CYCLES {
        return Ok(false);
    }
    // Aggregates depend on the flows, so the hierarchy is rebuilt as the distribution improves.
    let (mut cycle_count, mut verdict) = (INITIAL_CYCLES_PER_HIERARCHY, Verdict::NotConverged);
    while remaining_cycles >= cycle_count && verdict != Verdict::Accepted {
        verdict =
            run_cycles(generator, distribution, cycle_count, verdict != Verdict::Inconclusive, context)?;
        (remaining_cycles, cycle_count) =
            (remaining_cycles - cycle_count, (2 * cycle_count).min(MAX_CYCLES_PER_HIERARCHY));
    }
    Ok(verdict == Verdict::Accepted)
}

/// Runs up to `cycle_count` cycles on one hierarchy. Unless `may_stop_early` it runs all of them, so that small
/// probabilities converge in relative terms.
fn run_cycles(
    generator: &CooGenerator,
    distribution: &mut Vec<f64>,
    cycle_count: usize,
    may_stop_early: bool,
    context: &mut StationaryContext,
) -> Result<Verdict, StationaryError> {
    let mut hierarchy = Hierarchy::new(generator, distribution, &mut Poller::new(context.monitor))?;
    let (mut acceleration, mut previous) = (AndersonAcceleration::new(context.cpu), distribution.clone());
    for count in 1..=cycle_count {
        context.consume_work(CYCLE_COST_IN_SWEEPS * generator.sweep_cost() as f64)?;
        previous.copy_from_slice(distribution);
        hierarchy.run_cycle(generator, distribution, context)?;
        let Some(change) = measure_step(generator, &previous, distribution) else { break };
        let is_step_small = change <= context.step_tolerance();
        if is_step_small && (may_stop_early || count == cycle_count) {
            drop((acceleration, hierarchy));
            let max_escape_sweeps = MIN_ESCAPE_SWEEPS.max(ESCAPE_SWEEPS_PER_CYCLE * cycle_count);
            return check_iterate(generator, distribution, previous, max_escape_sweeps, context);
        }
        if may_stop_early && (2..cycle_count).contains(&count) {
            acceleration.extrapolate(&previous, distribution);
        }
    }
    Ok(Verdict::NotConverged)
}

/// Normalises `distribution`, and returns its distance from `previous`. A step that overflowed is undone.
fn measure_step(generator: &impl GeneratorMatrix, previous: &[f64], distribution: &mut [f64]) -> Option<f64> {
    if normalize(distribution).is_normal() {
        return Some(generator.compute_distance(previous, distribution));
    }
    distribution.copy_from_slice(previous);
    None
}
