//! Aggregated chains (Takahashi, 1975), and two ways of forming their aggregates.

use super::generator::{CooGenerator, GeneratorMatrix, Transition};
use super::probability::{clamp_probability, select_max};
use crate::solver::aggregates::{Aggregates, UNASSIGNED};
use crate::sparse::ReverseAdjacency;
use crate::tuning::multilevel::STRENGTH_THRESHOLD;

/// The chain whose states are aggregates of a finer chain's, weighted by that chain's current distribution.
pub(super) struct CoarseChain {
    pub(super) aggregates: Aggregates,
    /// Each fine transition between two aggregates, with the coarse transition to which it contributes.
    transition_map: Vec<(u32, u32)>,
    pub(super) generator: CooGenerator,
    /// The probabilities of the aggregates when the rates were last computed.
    pub(super) distribution: Vec<f64>,
}

impl CoarseChain {
    /// Aggregates each state with the source of its largest inflow. The resulting *basins* do not straddle a barrier.
    pub(super) fn from_basins(fine: &impl GeneratorMatrix, distribution: &[f64]) -> Self {
        // States outside the chain join its last state.
        let last = fine.holding_times().iter().rposition(|&time| time != 0.0).unwrap_or(0);
        // Positive floats are ordered like their bits, and an integer maximum would compile to a branch.
        let encode = |source: usize, flow: f64| f64::from_bits(PackedInflow::new(source, flow).0);
        let mut largest = vec![encode(last, 0.0); fine.state_count()];
        fine.fold_inflows(distribution, &mut largest, |largest, source, flow| {
            select_max(encode(source, flow), largest)
        });
        let aggregates = find_components(
            largest.iter().map(|inflow| PackedInflow(inflow.to_bits()).source() as u32).collect(),
        );
        let count = aggregates.count;
        if count > fine.state_count().isqrt() {
            return Self::new(&fine.to_coo(), distribution, aggregates);
        }
        // With so few aggregates, a dense matrix of flows avoids sorting the transitions.
        let (mut sums, indices) = (vec![0.0; count], &aggregates.indices[..]);
        aggregates.restrict(distribution, &mut sums);
        let find_bin =
            move |source: usize, target: usize| indices[source] as usize * count + indices[target] as usize;
        let flows =
            if count > 1 { fine.sum_flows_by_bin(distribution, count * count, find_bin) } else { vec![0.0] };
        let generator = CooGenerator::from_rows(count, |source| {
            let (row, probability) = (flows[source * count..][..count].iter().enumerate(), sums[source]);
            row.filter(|(_, flow)| **flow > 0.0)
                .map(move |(target, flow)| (target, clamp_probability(flow / probability)))
        });
        Self { aggregates, transition_map: Vec::new(), generator, distribution: sums }
    }

    pub(super) fn new(fine: &CooGenerator, distribution: &[f64], aggregates: Aggregates) -> Self {
        let (fine_transitions, count) = (fine.transitions(), aggregates.count);
        let get_ends = |index: usize| {
            let Transition { source, target, .. } = fine_transitions[index];
            (aggregates.indices[source as usize], aggregates.indices[target as usize])
        };
        // Sorts into sweep order: each aggregate has one bucket in the upper triangle and one in the lower.
        let buckets = ReverseAdjacency::new(fine_transitions.len(), 2 * count, |index| {
            let (source, target) = get_ends(index);
            let bucket = if source < target { source as usize } else { 2 * count - 1 - source as usize };
            (source != target).then_some(bucket).into_iter()
        });
        let (mut transitions, mut transition_map, mut latest_by_target) =
            (Vec::new(), Vec::new(), vec![UNASSIGNED; count]);
        for bucket in 0..2 * count {
            let bucket_start = transitions.len() as u32;
            for index in buckets.sources(bucket) {
                let (source, target) = get_ends(index);
                let coarse_index = &mut latest_by_target[target as usize];
                if !(bucket_start..UNASSIGNED).contains(coarse_index) {
                    *coarse_index = transitions.len() as u32;
                    transitions.push(Transition { source, target, rate: 0.0 });
                }
                transition_map.push((index as u32, *coarse_index));
            }
        }
        let generator = CooGenerator::from_pattern(count, transitions);
        let mut coarse = Self { aggregates, transition_map, generator, distribution: vec![0.0; count] };
        coarse.restrict(fine, distribution);
        coarse
    }

    /// Recomputes the coarse distribution and rates from `fine_distribution`.
    pub(super) fn restrict(&mut self, fine: &CooGenerator, fine_distribution: &[f64]) {
        self.aggregates.restrict(fine_distribution, &mut self.distribution);
        let flows = self.transition_map.iter().map(|&(fine_index, coarse_index)| {
            let Transition { source, rate, .. } = fine.transitions()[fine_index as usize];
            (coarse_index as usize, rate * fine_distribution[source as usize])
        });
        self.generator
            .update_rates(flows, |source, flow| clamp_probability(flow / self.distribution[source]));
    }

    /// Rescales the members of each aggregate so that it has the probability `solution`, which is overwritten.
    pub(super) fn prolong(&self, solution: &mut [f64], fine_distribution: &mut [f64]) {
        solution.iter_mut().zip(&self.distribution).for_each(|(new, old)| *new /= old);
        self.aggregates.prolong(solution, fine_distribution, |probability, ratio| {
            clamp_probability(probability * ratio)
        });
    }
}

/// Pairs each state with an unassigned source of a strong inflow, or else adds it to the aggregate of its largest
/// inflow. A state whose largest inflow is below its entry in `min_inflows`, which may be empty, starts its own.
pub(super) fn aggregate_pairwise(
    fine: &CooGenerator,
    distribution: &[f64],
    min_inflows: &[f64],
) -> Aggregates {
    let transitions = fine.transitions();
    let incoming = ReverseAdjacency::new(transitions.len(), fine.state_count(), |index| {
        [transitions[index].target as usize].into_iter()
    });
    let (mut indices, mut count) = (vec![UNASSIGNED; fine.state_count()], 0);
    for state in 0..fine.state_count() {
        if indices[state] != UNASSIGNED {
            continue;
        }
        let pack = |Transition { source, rate, .. }| {
            PackedInflow::new(source as usize, rate * distribution[source as usize])
        };
        let inflows = || incoming.sources(state).map(|index| pack(transitions[index]));
        let largest = inflows().fold(PackedInflow::NONE, Ord::max);
        let unassigned = inflows().filter(|inflow| indices[inflow.source()] == UNASSIGNED).max();
        if min_inflows.get(state).is_some_and(|&min_inflow| largest.flow() < min_inflow) {
            indices[state] = count;
            count += 1;
        } else if let Some(partner) =
            unassigned.filter(|inflow| inflow.flow() >= STRENGTH_THRESHOLD * largest.flow())
        {
            (indices[state], indices[partner.source()]) = (count, count);
            count += 1;
        } else {
            indices[state] = indices[largest.source()];
        }
    }
    Aggregates { indices, count: count as usize }
}

/// The connected components of the functional graph `state -> parents[state]`.
fn find_components(parents: Vec<u32>) -> Aggregates {
    // Pointer jumping leaves few paths to walk, and a walk suffers from load latency and a mispredicted exit.
    let mut ancestors = parents.clone();
    for _ in 0..3 {
        (0..ancestors.len()).for_each(|state| ancestors[state] = ancestors[ancestors[state] as usize]);
    }
    let (mut components, mut count, mut path) = (vec![UNASSIGNED; parents.len()], 0, Vec::new());
    for ancestor in &mut ancestors {
        let mut state = *ancestor as usize;
        while components[state] == UNASSIGNED {
            components[state] = count;
            path.push(state);
            state = parents[state] as usize;
        }
        *ancestor = components[state];
        while let Some(state) = path.pop() {
            components[state] = *ancestor;
        }
        count += u32::from(*ancestor == count);
    }
    Aggregates { indices: ancestors, count: count as usize }
}

/// The upper 32 bits of a flow, followed by its complemented source. A branch-free maximum then selects the largest
/// flow, with ties going to the lowest source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PackedInflow(u64);

impl PackedInflow {
    /// Less than every inflow.
    const NONE: Self = Self(0);

    fn new(source: usize, flow: f64) -> Self {
        Self(flow.to_bits() >> 32 << 32 | u64::from(!(source as u32)))
    }

    fn flow(self) -> f64 {
        f64::from_bits(self.0 >> 32 << 32)
    }

    fn source(self) -> usize {
        !(self.0 as u32) as usize
    }
}
