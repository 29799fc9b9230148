//! Multilevel aggregation (Horton and Leutenegger, 1994), with double pairwise aggregation and W-cycles.
//!
//! Gauss-Seidel smoothing balances neighbouring states. A coarse chain gives the probability of each aggregate, and its
//! members are rescaled to that.

use super::coarse::{CoarseChain, aggregate_pairwise};
use super::generator::{CooGenerator, GeneratorMatrix};
use super::gth::SkylineGth;
use super::probability::normalize;
use super::{StationaryContext, StationaryError};
use crate::backend::{Interrupt, Poller};
use crate::solver::aggregates::allows_double_cycle;
use crate::tuning::monitor::{GRAPH_WORK_PER_ENTRY, POLL_WORK};
use crate::tuning::multilevel::{MAX_COARSEST_STATES, MIN_RELATIVE_INFLOW, READS_PER_STATE};

/// Successively coarser chains, down to one that is cheap to eliminate.
pub(super) struct Hierarchy(Vec<CoarseChain>);

impl Hierarchy {
    pub(super) fn new(
        generator: &CooGenerator,
        distribution: &[f64],
        poller: &mut Poller,
    ) -> Result<Self, Interrupt> {
        let mut levels: Vec<CoarseChain> = Vec::new();
        loop {
            let (fine, distribution) =
                levels.last().map_or((generator, distribution), |last| (&last.generator, &last.distribution));
            if fine.state_count() <= MAX_COARSEST_STATES {
                return Ok(Self(levels));
            }
            let step_work = GRAPH_WORK_PER_ENTRY * fine.transitions().len();
            let pairs = aggregate_pairwise(fine, distribution, &[]);
            poller.add_work(step_work)?;
            let mut coarse = CoarseChain::new(fine, distribution, pairs);
            poller.add_work(step_work)?;
            if coarse.aggregates.count > MAX_COARSEST_STATES {
                // No smoothing runs between the two passes, so a weakly coupled pair must remain its own aggregate.
                let mut min_inflows = vec![0.0; coarse.aggregates.count];
                for (state, &index) in coarse.aggregates.indices.iter().enumerate() {
                    min_inflows[index as usize] +=
                        MIN_RELATIVE_INFLOW * distribution[state] / fine.holding_times()[state];
                }
                let outer = aggregate_pairwise(&coarse.generator, &coarse.distribution, &min_inflows);
                poller.add_work(step_work)?;
                coarse = CoarseChain::new(fine, distribution, coarse.aggregates.compose(&outer));
                poller.add_work(step_work)?;
            }
            levels.push(coarse);
        }
    }

    pub(super) fn run_cycle(
        &mut self,
        generator: &CooGenerator,
        distribution: &mut [f64],
        context: &mut StationaryContext,
    ) -> Result<(), StationaryError> {
        run_cycle(&mut self.0, generator, distribution, context)?;
        Ok(context.monitor.record_sweep(READS_PER_STATE * generator.state_count())?)
    }
}

fn run_cycle(
    levels: &mut [CoarseChain],
    generator: &CooGenerator,
    distribution: &mut [f64],
    context: &mut StationaryContext,
) -> Result<(), StationaryError> {
    let Some((coarse, coarser_levels)) = levels.split_first_mut() else {
        distribution.copy_from_slice(&SkylineGth::new(generator).solve(generator, context)?.probabilities);
        return Ok(());
    };
    smooth(generator, distribution, context)?;
    normalize(distribution);
    coarse.restrict(generator, distribution);
    let mut solution = coarse.distribution.clone();
    let level_cost = |generator: &CooGenerator| generator.transitions().len() + 2 * generator.state_count();
    let is_w_cycle = !coarser_levels.is_empty()
        && allows_double_cycle(level_cost(&coarse.generator), level_cost(generator));
    for _ in 0..1 + usize::from(is_w_cycle) {
        run_cycle(coarser_levels, &coarse.generator, &mut solution, context)?;
    }
    coarse.prolong(&mut solution, distribution);
    Ok(smooth(generator, distribution, context)?)
}

fn smooth(
    generator: &CooGenerator,
    distribution: &mut [f64],
    context: &mut StationaryContext,
) -> Result<(), Interrupt> {
    context.scratch.clear();
    context.scratch.resize(generator.state_count(), 0.0);
    generator.compute_upper_inflows(distribution, &mut context.scratch);
    generator.sweep(distribution, &mut context.scratch);
    if generator.sweep_cost() >= POLL_WORK { context.monitor.poll() } else { Ok(()) }
}
