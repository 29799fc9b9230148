//! The off-diagonal part of a chain's generator `P - I`, in the storage formats that Gauss-Seidel sweeps use.

mod blocked;
mod contiguous;
mod coo;
mod csr;

use std::borrow::Cow;

pub(super) use coo::{CooGenerator, Transition};
pub(super) use csr::CsrGenerator;

use super::gth::TILE_SIZE;
use super::probability::select_max;
use crate::sparse::CsrMatrix;
use crate::tuning::stationary::SWEEP_COST_PER_STATE;
use crate::vector::l1_distance;

/// Bounds on the columns of `TILE_SIZE` consecutive rows. `max` ignores the last column, which may be dense.
#[derive(Clone, Copy)]
pub(super) struct ColumnBounds {
    pub(super) min: u32,
    pub(super) max: u32,
}

impl ColumnBounds {
    const EMPTY: Self = Self { min: u32::MAX, max: 0 };

    #[inline(always)]
    fn include(&mut self, column: usize, state_count: usize) {
        self.min = self.min.min(column as u32);
        self.max = self.max.max(if column + 1 == state_count { 0 } else { column as u32 });
    }
}

/// An irreducible chain without its self-loops. A state with holding time 0 is not part of the chain.
///
/// A *flow* is a transition rate times the probability of its source. The *upper inflow* of a state is the sum of the
/// flows into it from states with higher indices, and the *lower inflow* that from lower indices.
pub(super) trait GeneratorMatrix: Sized {
    /// The reciprocal of each state's total outflow rate.
    fn holding_times(&self) -> &[f64];

    /// The number of transitions, reduced by the speed-up of SIMD where sweeps use it.
    fn effective_entry_count(&self) -> usize;

    /// Calls `visit` with the source, the target and the rate of each transition.
    fn for_each_transition(&self, visit: impl FnMut(usize, usize, f64));

    fn to_coo(&self) -> Cow<'_, CooGenerator>;

    /// A matrix that holds at least the rows for which `is_needed` is true. It may include self-loops.
    fn to_csr(&self, is_needed: impl Fn(usize) -> bool) -> Cow<'_, CsrMatrix>;

    /// Writes the upper inflows under `distribution`. `upper_inflows` must be zero on entry.
    fn compute_upper_inflows(&self, distribution: &[f64], upper_inflows: &mut [f64]);

    /// One symmetric Gauss-Seidel sweep from `upper_inflows`. It writes `distribution`, and its new upper inflows.
    fn sweep(&self, distribution: &mut [f64], upper_inflows: &mut [f64]);

    /// Whether the flows into the last state must be accurate relative to their sum, however small that is.
    fn tracks_last_state(&self) -> bool {
        false
    }

    /// The distance between two distributions, for convergence tests.
    fn compute_distance(&self, old: &[f64], new: &[f64]) -> f64 {
        l1_distance(old, new)
    }

    fn envelope(&self) -> Cow<'_, [ColumnBounds]> {
        Cow::Owned(compute_envelope(self, |state| state))
    }

    /// Each state's position in a breadth-first search, if the format gives access to rows.
    fn order_breadth_first(&self) -> Option<Vec<u32>> {
        None
    }

    /// For each flow, sets `accumulators[target] = combine(accumulators[target], source, flow)`. It may include flows of 0.
    fn fold_inflows(
        &self,
        distribution: &[f64],
        accumulators: &mut [f64],
        combine: impl Fn(f64, usize, f64) -> f64 + Sync,
    ) {
        fold_inflows_serially(self, distribution, accumulators, combine);
    }

    /// Sums the flows in `bin_count` bins. `find_bin` takes a source and a target.
    fn sum_flows_by_bin(
        &self,
        distribution: &[f64],
        bin_count: usize,
        find_bin: impl Fn(usize, usize) -> usize + Sync,
    ) -> Vec<f64> {
        let mut histogram = FlowHistogram::new(bin_count);
        self.for_each_transition(|source, target, rate| {
            histogram.add(find_bin(source, target), target, rate * distribution[source])
        });
        histogram.into_sums()
    }

    /// The time of a sweep, in units of the time to read one entry.
    fn sweep_cost(&self) -> usize {
        self.effective_entry_count() + SWEEP_COST_PER_STATE * self.state_count()
    }

    fn state_count(&self) -> usize {
        self.holding_times().len()
    }

    /// The 1-norm of inflow minus outflow.
    fn compute_residual(&self, distribution: &[f64]) -> f64 {
        let mut inflows = vec![0.0; self.state_count()];
        self.fold_inflows(distribution, &mut inflows, |sum, _, flow| sum + flow);
        let states =
            inflows.iter().zip(distribution).zip(self.holding_times()).filter(|(_, time)| **time != 0.0);
        states.map(|((inflow, probability), time)| (inflow - probability / time).abs()).sum()
    }
}

/// The envelope when each state has the index `position(state)`.
pub(super) fn compute_envelope(
    generator: &impl GeneratorMatrix,
    position: impl Fn(usize) -> usize,
) -> Vec<ColumnBounds> {
    let state_count = generator.state_count();
    let mut envelope = vec![ColumnBounds::EMPTY; state_count.div_ceil(TILE_SIZE)];
    generator.for_each_transition(|source, target, _| {
        envelope[position(source) / TILE_SIZE].include(position(target), state_count)
    });
    envelope
}

fn fold_inflows_serially(
    generator: &impl GeneratorMatrix,
    distribution: &[f64],
    accumulators: &mut [f64],
    combine: impl Fn(f64, usize, f64) -> f64,
) {
    generator.for_each_transition(move |source, target, rate| {
        accumulators[target] = combine(accumulators[target], source, rate * distribution[source])
    });
}

/// Each bin has several partial sums, to hide the latency of an addition.
struct FlowHistogram(Vec<[f64; 8]>);

impl FlowHistogram {
    fn new(bin_count: usize) -> Self {
        Self(vec![[0.0; 8]; bin_count])
    }

    /// A flow that has underflowed still makes its bin positive.
    #[inline(always)]
    fn add(&mut self, bin: usize, target: usize, flow: f64) {
        self.0[bin][target % 8] += select_max(flow, f64::MIN_POSITIVE);
    }

    fn into_sums(self) -> Vec<f64> {
        self.0.iter().map(|sums| sums.iter().sum()).collect()
    }
}
