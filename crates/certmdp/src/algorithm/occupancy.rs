//! The discounted state occupancy of a deterministic policy: the solution of `x = start + g P' x`.
//!
//! It is proportional to the stationary distribution of the chain that restarts with probability `1 - g`.

use certmdp_linalg::backend::Parallelism;
use certmdp_linalg::stationary::{RestartChain, StationaryContext, StationaryError};

use crate::monitor::SolveMonitor;
use crate::{Expectation, Mdp, Stop};

/// The target sum of absolute errors, relative to the total occupancy.
const TOLERANCE: f64 = 1e-10;

/// `pairs` and `start` must be valid. Fails only if the solve is stopped, or does not converge.
pub(crate) fn compute_visits(
    mdp: &Mdp,
    pairs: &[u32],
    discount: f64,
    start: &[(usize, f64)],
    monitor: &mut SolveMonitor,
) -> Result<Vec<f64>, Stop> {
    let (mut probabilities, probability_sum) =
        (vec![0.0; mdp.n_states()], start.iter().map(|(_, probability)| probability).sum::<f64>());
    start.iter().for_each(|&(state, probability)| probabilities[state] += probability / probability_sum);
    if discount == 0.0 {
        return Ok(probabilities);
    }
    let row_indices: Vec<u32> = pairs.iter().map(|&pair| mdp.row(pair as usize) as u32).collect();
    let rows = mdp.transitions.rows.select_rows(&row_indices, Parallelism::ALL);
    if rows.entry_count() >= u32::MAX as usize {
        return Err(Stop::RoundingFloor);
    }
    let (is_reachable, settings) = (rows.find_reachable(&probabilities), monitor.build_inner_settings());
    let mut inner_meter = SolveMonitor::new(&settings);
    let mut context =
        StationaryContext::new(&mut inner_meter, settings.get_cpu_context(), TOLERANCE, f64::INFINITY);
    let chain = RestartChain::solve(&rows, &probabilities, &is_reachable, discount, &mut context).map_err(
        |error| match error {
            StationaryError::Interrupted(interrupt) => interrupt.into(),
            StationaryError::NotConverged | StationaryError::OutOfMemory { .. } => Stop::RoundingFloor,
        },
    )?;
    monitor.work.rows_read += inner_meter.work.rows_read;
    chain.compute_visits().ok_or(Stop::RoundingFloor)
}

/// The expectation of `values` under the initial distribution `start`.
pub(crate) fn compute_start_value(start: &[(usize, f64)], values: &[f64]) -> f64 {
    let mut total = Expectation::default();
    start.iter().for_each(|&(state, probability)| total.add(probability, values[state]));
    total.value()
}
