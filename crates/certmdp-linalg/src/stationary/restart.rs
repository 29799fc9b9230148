//! Expected visits `x = start + discount * x P` until a chain leaves a set of states.
//!
//! By the renewal-reward theorem, they are proportional to the stationary distribution of the chain that restarts from
//! `start` whenever it leaves the set or is stopped by discounting.

use itertools::{Either, Itertools};

use super::auto::{check_residual, solve_generator};
use super::generator::CooGenerator;
use super::{ScaledFloat, StationaryContext, StationaryDistribution, StationaryError};
use crate::sparse::CsrMatrix;
use crate::vector::dot;

/// The solved restart chain of a set of states.
pub struct RestartChain<'a> {
    matrix: &'a CsrMatrix,
    is_inside: &'a [bool],
    states: Vec<usize>,
    /// Over `states`, followed by the restart state.
    distribution: StationaryDistribution,
    /// The expected visits per unit of stationary probability.
    scale: ScaledFloat,
}

impl<'a> RestartChain<'a> {
    /// `is_inside` marks a non-empty set. Each of its states must be reachable from `start` within the set and, at
    /// `discount` 1, must be transient. `matrix` has fewer than 2^32 entries.
    pub fn solve(
        matrix: &'a CsrMatrix,
        start: &[f64],
        is_inside: &'a [bool],
        discount: f64,
        context: &mut StationaryContext,
    ) -> Result<Self, StationaryError> {
        let states: Vec<usize> = is_inside.iter().positions(|&is_inside| is_inside).collect();
        let (restart_state, mut positions) = (states.len(), vec![0_u32; start.len()]);
        states.iter().zip(0..).for_each(|(&state, position)| positions[state] = position);
        let start_probability: f64 = states.iter().map(|&state| start[state]).sum();
        let sum_exits = |state| {
            matrix.entries(state).filter(|&(target, _)| !is_inside[target]).map(|(_, p)| p).sum::<f64>()
        };
        let exit_rates: Vec<f64> =
            states.iter().map(|&state| (1.0 - discount) + discount * sum_exits(state)).collect();
        let get_row = |index: usize| match states.get(index) {
            Some(&state) => {
                let inside = matrix.entries(state).filter(|&(target, _)| is_inside[target]);
                let inside = inside.map(|(target, p)| (positions[target] as usize, discount * p));
                Either::Left(inside.chain([(restart_state, exit_rates[index])]))
            }
            None => Either::Right(states.iter().map(|&state| start[state] / start_probability).enumerate()),
        };
        let generator = CooGenerator::from_rows(restart_state + 1, |index| {
            get_row(index).filter(|&(_, rate)| rate > 0.0)
        })
        .with_last_state_tracked(discount == 1.0);
        let distribution = check_residual(&generator, solve_generator(&generator, None, context)?, context)?;
        let scale = match &distribution.scaled {
            Some(scaled) => {
                let exit_flows =
                    scaled.iter().zip(&exit_rates).map(|(&probability, &rate)| probability * rate.into());
                exit_flows.fold(ScaledFloat::ZERO, |sum, flow| sum + flow).reciprocal()
                    * start_probability.into()
            }
            None => {
                (start_probability / dot(&distribution.probabilities[..restart_state], &exit_rates)).into()
            }
        };
        Ok(Self { matrix, is_inside, states, distribution, scale })
    }

    /// The stationary distribution of the restart chain, with its method and its residual.
    pub fn distribution(&self) -> &StationaryDistribution {
        &self.distribution
    }

    fn get_visits(&self, index: usize) -> ScaledFloat {
        let StationaryDistribution { probabilities, scaled, .. } = &self.distribution;
        self.scale * scaled.as_ref().map_or_else(|| probabilities[index].into(), |scaled| scaled[index])
    }

    /// The expected visits to every state of the matrix; 0 outside the set. `None` if they overflow.
    pub fn compute_visits(&self) -> Option<Vec<f64>> {
        let mut visits = vec![0.0; self.is_inside.len()];
        self.states
            .iter()
            .enumerate()
            .for_each(|(index, &state)| visits[state] = self.get_visits(index).to_f64());
        visits.iter().all(|visits| visits.is_finite()).then_some(visits)
    }

    /// At discount 1, adds to each state outside the set the probability that the chain leaves the set for it. This is
    /// accurate even if the expected visits overflow.
    pub fn add_exit_probabilities(&self, probabilities: &mut [f64]) {
        for (index, &state) in self.states.iter().enumerate() {
            for (target, p) in self.matrix.entries(state).filter(|&(target, _)| !self.is_inside[target]) {
                probabilities[target] += (self.get_visits(index) * p.into()).to_f64();
            }
        }
    }
}
