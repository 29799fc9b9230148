//! The acceptance test of an iterate whose last step was small.
//!
//! In a nearly completely decomposable chain (Courtois, 1977), a small step says nothing about the probabilities of
//! weakly coupled sets of states. Two tests cover that:
//!
//! 1. The chain of the iterate's basins is solved, and must reproduce their probabilities.
//! 2. The rates between basins depend on the tiny probabilities at the barriers, in relative terms. A state is
//!    *resolved* if its probability has converged in relative terms, and its basin is connected to the most probable one
//!    by flows that dominate all unconverged flows. From every other state, the chain must soon reach a resolved one.
//!    That holds in a tail of the distribution, and fails behind a barrier.

use itertools::izip;

use super::auto::solve_generator;
use super::coarse::CoarseChain;
use super::generator::{GeneratorMatrix, Transition};
use super::{StationaryContext, StationaryError};
use crate::MinMax;
use crate::sparse::ReverseAdjacency;
use crate::tuning::acceptance::{
    DOMINANCE_FACTOR, MAX_AMPLIFIED_CHANGE, MAX_HOLDING_TIME, MAX_RELATIVE_CHANGE, MIN_ESCAPE_PROBABILITY,
    MIN_RESOLVED_FLOW,
};
use crate::tuning::stationary::MIN_RELIABLE_PROBABILITY;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Accepted,
    /// The iterate is known to be inaccurate.
    NotConverged,
    /// Its accuracy depends on probabilities that have not converged in relative terms, or that underflow.
    Inconclusive,
}

/// Sums over the states whose probabilities have not converged in relative terms.
#[derive(Default)]
struct UnconvergedFlows {
    total: f64,
    largest: f64,
    /// Their change in the last step.
    total_change: f64,
}

impl UnconvergedFlows {
    fn measure(holding_times: &[f64], previous: &[f64], distribution: &[f64]) -> Self {
        let mut flows = Self::default();
        for (&time, old, &new) in izip!(holding_times, previous, distribution) {
            let change = if new < MIN_RELIABLE_PROBABILITY { new } else { (new - old).abs() };
            if change > MAX_RELATIVE_CHANGE * new && time > 0.0 {
                let outflow = new / time;
                flows = Self {
                    total: flows.total + outflow,
                    largest: flows.largest.max(outflow),
                    total_change: flows.total_change + change / time,
                };
            }
        }
        flows
    }
}

/// Tests `distribution`, which one step produced from `previous`. If the probabilities of its basins are wrong, they
/// are corrected.
pub(super) fn check_iterate(
    generator: &impl GeneratorMatrix,
    distribution: &mut Vec<f64>,
    previous: Vec<f64>,
    max_escape_sweeps: usize,
    context: &mut StationaryContext,
) -> Result<Verdict, StationaryError> {
    let holding_times = generator.holding_times();
    let unconverged = UnconvergedFlows::measure(holding_times, &previous, distribution);
    let basins = CoarseChain::from_basins(generator, distribution);
    let mut ratios = match solve_generator(&basins.generator, Some(basins.distribution.clone()), context) {
        Err(StationaryError::NotConverged) => return Ok(Verdict::Inconclusive),
        result => result?.probabilities,
    };
    let mut corrected = previous;
    corrected.copy_from_slice(distribution);
    basins.prolong(&mut ratios, &mut corrected);
    let is_balanced = generator.compute_distance(distribution, &corrected) <= context.tolerance;
    if !is_balanced {
        *distribution = corrected;
        return Ok(Verdict::NotConverged);
    }
    if MinMax::of(holding_times).high > MAX_HOLDING_TIME {
        return Ok(Verdict::Inconclusive);
    }
    let is_connected = find_connected_basins(&basins, &ratios, unconverged.total);
    if unconverged.total_change == 0.0 && !is_connected.contains(&false) {
        return Ok(Verdict::Accepted);
    }
    // 1 for a resolved state, and otherwise a lower bound on the probability of reaching one.
    let (mut escape_probabilities, mut unresolved, mut amplification) = (corrected, Vec::new(), 0.0_f64);
    for (state, &time, &probability, &basin) in
        izip!(0.., holding_times, &*distribution, &basins.aggregates.indices)
    {
        let is_resolved = is_connected[basin as usize] && probability > 2.0 * unconverged.largest * time;
        escape_probabilities[state] = f64::from(is_resolved);
        if !is_resolved && time > 0.0 {
            unresolved.push(state);
            amplification = amplification.max(time);
        }
    }
    if generator.tracks_last_state() {
        amplification = amplification.max(1.0 / distribution[distribution.len() - 1]);
    }
    let is_accepted = unconverged.total_change * amplification <= MAX_AMPLIFIED_CHANGE
        && can_escape(generator, unresolved, escape_probabilities, max_escape_sweeps, context)?;
    Ok(if is_accepted { Verdict::Accepted } else { Verdict::Inconclusive })
}

/// Marks the basins that are connected to the most probable one by flows that dominate `unconverged_flow`. A basin whose
/// correction in `ratios` is not near 1 connects nothing.
fn find_connected_basins(basins: &CoarseChain, ratios: &[f64], unconverged_flow: f64) -> Vec<bool> {
    let (distribution, threshold) =
        (&basins.distribution, DOMINANCE_FACTOR * unconverged_flow + MIN_RESOLVED_FLOW);
    let is_converged = |basin: u32| (ratios[basin as usize] - 1.0).abs() <= MAX_RELATIVE_CHANGE;
    let is_strong = |&&Transition { source, target, rate }: &&Transition| {
        rate * distribution[source as usize] >= threshold && is_converged(source) && is_converged(target)
    };
    let strong_transitions = || basins.generator.transitions().iter().filter(is_strong);
    if strong_transitions().count() == basins.generator.transitions().len() {
        return vec![true; distribution.len()];
    }
    // The flows across a cut are equal in both directions, so a search against the transitions suffices.
    let edges =
        || strong_transitions().map(|transition| (transition.source as usize, transition.target as usize));
    let predecessors = ReverseAdjacency::from_edges(distribution.len(), edges);
    let mut stack =
        Vec::from_iter((0..distribution.len()).max_by(|&a, &b| distribution[a].total_cmp(&distribution[b])));
    let mut is_connected = vec![false; distribution.len()];
    while let Some(basin) = stack.pop() {
        if !std::mem::replace(&mut is_connected[basin], true) {
            stack.extend(predecessors.sources(basin).filter(|&source| !is_connected[source]));
        }
    }
    is_connected
}

/// Whether `max_sweeps` Gauss-Seidel sweeps, in alternating directions, raise the escape probability of every
/// `unresolved` state to `MIN_ESCAPE_PROBABILITY`.
fn can_escape(
    generator: &impl GeneratorMatrix,
    mut unresolved: Vec<usize>,
    mut probabilities: Vec<f64>,
    max_sweeps: usize,
    context: &mut StationaryContext,
) -> Result<bool, StationaryError> {
    let (matrix, holding_times) =
        (generator.to_csr(|state| probabilities[state] == 0.0), generator.holding_times());
    let sweep_work = generator.sweep_cost() as f64 * unresolved.len() as f64 / generator.state_count() as f64;
    for _ in 0..max_sweeps {
        context.consume_work(sweep_work)?;
        let mut has_escaped = true;
        for &state in &unresolved {
            // Zeroing the state's own entry omits its self-loop.
            let mut sum = 0.0;
            probabilities[state] = 0.0;
            matrix.for_each_stored_entry(state, |target, rate| sum += rate * probabilities[target]);
            let probability = sum * holding_times[state];
            // Tiny values would slow later sweeps by decaying into the subnormal range.
            probabilities[state] = if probability < MIN_RESOLVED_FLOW { 0.0 } else { probability };
            has_escaped &= probability >= MIN_ESCAPE_PROBABILITY;
        }
        context.monitor.record_sweep(unresolved.len())?;
        if has_escaped {
            return Ok(true);
        }
        unresolved.reverse();
    }
    Ok(false)
}
