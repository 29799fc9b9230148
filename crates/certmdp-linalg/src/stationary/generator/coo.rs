//! A generator in coordinate (COO) format.
//!
//! The order of the transitions lets a sweep complete a state's inflow before it propagates it. That order follows the
//! rows of the source matrix, so nothing is transposed.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::GeneratorMatrix;
use crate::backend::zeros;
use crate::sparse::{CsrMatrix, ReverseAdjacency};
use crate::stationary::probability::{compute_holding_time, convert_inflows};
use crate::vector::l1_distance;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Transition {
    pub(crate) source: u32,
    pub(crate) target: u32,
    pub(crate) rate: f64,
}

/// Invariant: every source and target is an index of `holding_times`.
#[derive(Clone)]
pub(crate) struct CooGenerator {
    /// The upper triangle by increasing source, then the lower triangle by decreasing source.
    transitions: Vec<Transition>,
    holding_times: Vec<f64>,
    tracks_last_state: bool,
}

impl CooGenerator {
    /// `get_row` gives the targets and the rates of a state. Targets may repeat.
    pub(crate) fn from_rows<I: Iterator<Item = (usize, f64)>>(
        state_count: usize,
        get_row: impl Fn(usize) -> I,
    ) -> Self {
        let capacity = (0..state_count)
            .map(|source| get_row(source).size_hint().1.expect("a row has bounded length"))
            .sum();
        let (mut transitions, mut holding_times): (Vec<Transition>, _) =
            (zeros(capacity), Vec::with_capacity(state_count));
        let (mut front, mut back) = (0, capacity);
        for source in 0..state_count {
            let mut outflow_rate = 0.0;
            for (target, rate) in get_row(source) {
                assert!(target < state_count);
                if target != source {
                    let is_upper = target > source;
                    transitions[select_unpredictable(is_upper, front, back - 1)] =
                        Transition { source: source as u32, target: target as u32, rate };
                    (front, back) = (front + usize::from(is_upper), back - usize::from(!is_upper));
                    outflow_rate += rate;
                }
            }
            holding_times.push(compute_holding_time(outflow_rate));
        }
        transitions.drain(front..back);
        Self { transitions, holding_times, tracks_last_state: false }
    }

    /// `transitions` must be in sweep order. [`update_rates`](Self::update_rates) then sets the rates.
    pub(crate) fn from_pattern(state_count: usize, transitions: Vec<Transition>) -> Self {
        assert!(
            transitions
                .iter()
                .all(|transition| (transition.source.max(transition.target) as usize) < state_count)
        );
        Self { transitions, holding_times: vec![0.0; state_count], tracks_last_state: false }
    }

    pub(crate) fn with_last_state_tracked(self, tracks_last_state: bool) -> Self {
        Self { tracks_last_state, ..self }
    }

    pub(crate) fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// Sums the `(transition index, flow)` pairs, and sets each rate to `compute_rate(source, sum)`.
    pub(crate) fn update_rates(
        &mut self,
        flows: impl Iterator<Item = (usize, f64)>,
        compute_rate: impl Fn(usize, f64) -> f64,
    ) {
        let Self { transitions, holding_times: outflow_rates, .. } = self;
        transitions.iter_mut().for_each(|transition| transition.rate = 0.0);
        flows.for_each(|(index, flow)| transitions[index].rate += flow);
        outflow_rates.fill(0.0);
        for Transition { source, rate, .. } in transitions {
            *rate = compute_rate(*source as usize, *rate);
            outflow_rates[*source as usize] += *rate;
        }
        outflow_rates.iter_mut().for_each(|rate| *rate = compute_holding_time(*rate));
    }

    /// The upper triangle and the lower triangle.
    fn split_triangles(&self) -> (&[Transition], &[Transition]) {
        self.transitions
            .split_at(self.transitions.partition_point(|transition| transition.source < transition.target))
    }

    /// Computes the `inflows` along one triangle, given the `other_inflows` along the other.
    fn sweep_triangular<const FORWARD: bool>(&self, other_inflows: &[f64], inflows: &mut [f64]) {
        assert!(other_inflows.len() == self.state_count() && inflows.len() == self.state_count());
        inflows.fill(0.0);
        let ((upper, lower), mut source, mut probability) = (self.split_triangles(), usize::MAX, 0.0);
        for transition in if FORWARD { upper } else { lower } {
            // SAFETY: by the invariant both ends are states, and all three slices have an entry for each state.
            unsafe {
                if transition.source as usize != source {
                    source = transition.source as usize;
                    probability = (other_inflows.get_unchecked(source) + inflows.get_unchecked(source))
                        * self.holding_times.get_unchecked(source);
                }
                *inflows.get_unchecked_mut(transition.target as usize) += transition.rate * probability;
            }
        }
    }
}

impl GeneratorMatrix for CooGenerator {
    fn holding_times(&self) -> &[f64] {
        &self.holding_times
    }

    fn effective_entry_count(&self) -> usize {
        self.transitions.len()
    }

    #[inline(always)]
    fn for_each_transition(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.transitions
            .iter()
            .for_each(|&Transition { source, target, rate }| visit(source as usize, target as usize, rate));
    }

    fn to_coo(&self) -> Cow<'_, Self> {
        Cow::Borrowed(self)
    }

    fn to_csr(&self, is_needed: impl Fn(usize) -> bool) -> Cow<'_, CsrMatrix> {
        let sources = || self.transitions.iter().map(|transition| transition.source as usize).enumerate();
        let by_source = ReverseAdjacency::from_edges(self.state_count(), || {
            sources().filter(|&(_, source)| is_needed(source))
        });
        let get_entry =
            |index: usize| (self.transitions[index].target as usize, self.transitions[index].rate);
        let rows = (0..self.state_count()).map(|source| by_source.sources(source).map(get_entry));
        Cow::Owned(CsrMatrix::from_rows(self.state_count(), rows).expect("every target is a state"))
    }

    fn compute_upper_inflows(&self, distribution: &[f64], upper_inflows: &mut [f64]) {
        for transition in self.split_triangles().1 {
            upper_inflows[transition.target as usize] +=
                transition.rate * distribution[transition.source as usize];
        }
    }

    /// The forward half leaves the upper inflows unchanged, and the backward half the lower inflows, so each reads only
    /// one triangle.
    fn sweep(&self, distribution: &mut [f64], upper_inflows: &mut [f64]) {
        self.sweep_triangular::<true>(upper_inflows, distribution);
        self.sweep_triangular::<false>(distribution, upper_inflows);
        convert_inflows(distribution, upper_inflows, &self.holding_times);
    }

    fn tracks_last_state(&self) -> bool {
        self.tracks_last_state
    }

    fn compute_distance(&self, old: &[f64], new: &[f64]) -> f64 {
        if !self.tracks_last_state {
            return l1_distance(old, new);
        }
        let (mut inflow_change, mut inflow) = (0.0, 0.0);
        for transition in self
            .split_triangles()
            .0
            .iter()
            .filter(|transition| transition.target as usize == self.state_count() - 1)
        {
            let source = transition.source as usize;
            inflow_change += transition.rate * (old[source] - new[source]).abs();
            inflow += transition.rate * new[source];
        }
        l1_distance(old, new) + inflow_change / inflow
    }
}
