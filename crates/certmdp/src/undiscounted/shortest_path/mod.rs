//! Stochastic shortest paths (Bertsekas and Tsitsiklis, 1991): the total reward of a reduced problem, in which every
//! improper policy has an infinite loss.
//!
//! The values and the hitting times that prove their bounds are improved in turn, until the bounds meet the accuracy
//! or stop narrowing.

use certmdp_linalg::MinMax;

use super::vanishing_discount::VanishingDiscountSolver;
mod proof;

use proof::ProofOptions;

use super::accuracy::Accuracy;
use super::context::{Role, SolveContext, SolveMode};
use super::initial_guess::compute_initial_guess;
use super::quotient::{NO_NODE, Quotient, QuotientSource, route_to_exits};
use super::reduction::Reduction;
use super::witness::{Bounds, Witness};
use crate::graph::Graph;
use crate::stop_check::Abort;
use crate::{Error, Method};

/// With fewer nodes, ties do not make the Lyapunov bound too wide.
const MAX_NODES_WITHOUT_AGGREGATION: usize = 100;
/// The proofs that may use aggregation, besides the last one.
const MAX_AGGREGATED_PROOFS: usize = 4;
/// Costs count as uniform if the smallest is more than this fraction of the largest.
const MIN_UNIFORM_COST_RATIO: f64 = 1e-3;
/// Otherwise, a typical reward is assumed to be the largest divided by this.
const ASSUMED_REWARD_RATIO: f64 = 100.0;
/// The fractions of the target width that a round aims for, and that a proof must reach.
const ROUND_WIDTH_FRACTION: f64 = 0.7;
const PROOF_WIDTH_FRACTION: f64 = 0.999;
/// A proof is attempted once the residual norm is within this factor of its target.
const PROOF_THRESHOLD: f64 = 3.0;
/// After a failed proof, the residual norm must fall by at least this factor.
const RETRY_REDUCTION: f64 = 0.25;
/// Infinite bounds are treated as this multiple of the target width.
const UNPROVEN_WIDTH_FACTOR: f64 = 1e3;

/// Solves for the states of unknown value, starting from `witness`, which it updates.
pub(super) fn solve(
    graph: &Graph,
    reduction: &Reduction,
    rewards: &[f64],
    witness: &mut Witness,
    accuracy: Accuracy,
    role: Role,
    context: &mut SolveContext,
) -> Result<Bounds, Abort> {
    ShortestPathProblem {
        graph,
        reduction,
        rewards,
        accuracy,
        role,
        allows_aggregation: true,
        needs_policy: true,
    }
    .solve(witness, context)
}

#[derive(Clone, Copy)]
struct ShortestPathProblem<'a> {
    graph: &'a Graph<'a>,
    reduction: &'a Reduction,
    rewards: &'a [f64],
    accuracy: Accuracy,
    role: Role,
    /// Whether the step penalty and value aggregation may be used.
    allows_aggregation: bool,
    /// Whether the caller uses the policy as well as the bounds.
    needs_policy: bool,
}

impl ShortestPathProblem<'_> {
    fn solve(&self, witness: &mut Witness, context: &mut SolveContext) -> Result<Bounds, Abort> {
        let Reduction { known_values, allowed, collapsed, stay_values, distance_order, .. } = self.reduction;
        let unknown_states: Vec<usize> =
            (0..known_values.len()).filter(|&state| known_values[state].is_nan()).collect();
        if unknown_states.is_empty() {
            return Ok(self.build_known_bounds());
        }
        let (mdp, rewards, mut node_of) = (self.graph.mdp, self.rewards, vec![NO_NODE; known_values.len()]);
        let quotient = Quotient::new(
            QuotientSource {
                mdp,
                rewards,
                allowed,
                collapsed: collapsed.as_ref(),
                stay_values,
                known_values,
            },
            unknown_states,
            &mut node_of,
            context,
        )?;
        let user_settings = context.user_settings;
        let is_cold_start = context.mode == SolveMode::Solve
            && user_settings.initial_values.is_none()
            && user_settings.initial_policy.is_none();
        if is_cold_start && user_settings.method == Method::Auto && !distance_order.is_empty() {
            quotient.scatter(&compute_initial_guess(&quotient, distance_order), &mut witness.point.high);
        }
        let mut solver = VanishingDiscountSolver::new(&quotient, &witness.point, self.role, context);
        let node_count = quotient.model.n_states();
        let has_zero_reward =
            |&pair: &u32| allowed.get(pair as usize) == Some(&true) && rewards[pair as usize] == 0.0;
        solver.has_step_penalty = self.allows_aggregation
            && node_count > MAX_NODES_WITHOUT_AGGREGATION
            && quotient.pairs.len() > node_count
            && quotient.pairs.iter().any(has_zero_reward);
        let initial_witness = solver.has_step_penalty.then(|| witness.clone());
        let (mut bounds, is_converged) = self.iterate(&mut solver, witness, context)?;
        // The step penalty biases the values when the optimal policy has a long expected hitting time.
        if let Some(mut initial_witness) = initial_witness
            .filter(|_| !is_converged && context.stop.is_none() && context.mode == SolveMode::Solve)
        {
            let unpenalized = Abort::split(
                Self { allows_aggregation: false, ..*self }.solve(&mut initial_witness, context),
            )?;
            if let Ok(unpenalized) = unpenalized
                && unpenalized.loss < bounds.loss
            {
                *witness = initial_witness;
                return Ok(unpenalized);
            }
        }
        solver.report_linear_solvers(context);
        if self.needs_policy {
            let mut exits = Vec::new();
            quotient.write_policy(&solver.residuals.greedy_pairs, &mut bounds.policy, &mut exits);
            collapsed
                .iter()
                .for_each(|collapsed| route_to_exits(self.graph, collapsed, &exits, &mut bounds.policy));
        }
        Ok(bounds)
    }

    fn build_known_bounds(&self) -> Bounds {
        let [values, lower, upper] = [(); 3].map(|()| self.reduction.known_values.clone());
        Bounds { values, lower, upper, policy: self.reduction.policy.clone(), loss: 0.0, residual: 0.0 }
    }

    /// Returns the bounds, and whether they meet the accuracy.
    fn iterate<'s>(
        &self,
        solver: &mut VanishingDiscountSolver<'_, 's>,
        witness: &mut Witness,
        context: &mut SolveContext<'s>,
    ) -> Result<(Bounds, bool), Error> {
        let (quotient, accuracy) = (solver.quotient, self.accuracy);
        let best_rewards =
            quotient.iter_nodes().map(|node| MinMax::of(&quotient.rewards[quotient.model.pairs(node)]).high);
        let best_rewards =
            best_rewards.fold(MinMax::EMPTY, |all, best| all.union(MinMax { low: best, high: best }));
        // If all steps have similar positive costs, the values are themselves a Lyapunov function.
        let has_uniform_costs = best_rewards.high < MIN_UNIFORM_COST_RATIO * best_rewards.low;
        let typical_reward = if has_uniform_costs {
            -best_rewards.high
        } else {
            best_rewards.magnitude().max(f64::MIN_POSITIVE) / ASSUMED_REWARD_RATIO
        };
        let max_known_magnitude = self
            .reduction
            .known_values
            .iter()
            .filter(|value| value.is_finite())
            .fold(0.0, |all, value| value.abs().max(all));
        // `error_amplification` is the width of the bounds divided by the residual norm, as the latest proof measured
        // it.
        let (mut error_amplification, mut proof_count, mut is_stalled): (Option<f64>, usize, bool) =
            (None, 0, false);
        let mut hitting_times = quotient.gather(&witness.hitting_times);
        loop {
            let magnitudes = quotient.iter_nodes().map(|node| solver.point.high[node].abs());
            let (smallest, largest) = magnitudes
                .fold((f64::INFINITY, max_known_magnitude), |(low, high), magnitude| {
                    (low.min(magnitude), high.max(magnitude))
                });
            let get_target_width = move |span: f64| {
                accuracy.compute_target_width(
                    if span > 2.0 * largest { span } else { smallest },
                    span.max(largest),
                )
            };
            let get_target_norm = move |span: f64, error_amplification: Option<f64>| {
                accuracy.threshold.unwrap_or(
                    ROUND_WIDTH_FRACTION * get_target_width(span)
                        / error_amplification.unwrap_or(2.0 * (span / typical_reward).max(1.0)),
                )
            };
            let (residual_norm, mut max_target_norm) = (solver.compute_residual_norm(), f64::INFINITY);
            let is_last_proof = is_stalled
                || context.mode != SolveMode::Solve
                || context.stop.is_some()
                || accuracy.threshold.is_some_and(|threshold| residual_norm <= threshold);
            if is_last_proof
                || residual_norm <= PROOF_THRESHOLD * get_target_norm(largest, error_amplification)
            {
                if has_uniform_costs && context.mode == SolveMode::Solve {
                    hitting_times = solver.point.high.iter().map(|value| -value / typical_reward).collect();
                }
                let hitting_time_limit =
                    if is_last_proof { f64::INFINITY } else { get_target_width(0.0) / residual_norm };
                let options = ProofOptions {
                    recomputes_hitting_times: proof_count > 1 && !has_uniform_costs,
                    hitting_time_limit,
                    allows_aggregation: solver.has_step_penalty
                        && (proof_count < MAX_AGGREGATED_PROOFS || is_last_proof),
                    width: get_target_width(0.0),
                };
                let bounds = self.compute_bounds(solver, &mut hitting_times, witness, options, context)?;
                // With aggregation, `loss` includes the rounding of the largest value.
                let is_converged = accuracy
                    .threshold
                    .map_or(bounds.loss <= PROOF_WIDTH_FRACTION * get_target_width(0.0), |threshold| {
                        residual_norm <= threshold
                    })
                    || (witness.upper.is_some() && accuracy.is_met(&bounds));
                if is_last_proof || is_converged {
                    return Ok((bounds, is_converged));
                }
                let width = Some(bounds.loss)
                    .filter(|width| width.is_finite())
                    .unwrap_or(UNPROVEN_WIDTH_FACTOR * get_target_width(0.0));
                (error_amplification, proof_count, max_target_norm) =
                    (Some(width / residual_norm), proof_count + 1, RETRY_REDUCTION * residual_norm);
            }
            is_stalled = !solver.run_round(
                move |span, _| get_target_norm(span, error_amplification).min(max_target_norm),
                context,
            );
        }
    }
}
