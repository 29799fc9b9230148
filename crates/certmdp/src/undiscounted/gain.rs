//! The optimal gain of an end component, with the bounds of Odoni, "On finding the maximal gain for Markov decision
//! processes" (1969).
//!
//! For any *potential* `v`, no policy gains more than the highest residual `r + P v - v`, and the greedy policy gains
//! at least the lowest of its own. In a communicating model, some `v` makes the two equal.

use certmdp_linalg::MinMax;

use super::accuracy::Accuracy;
use super::context::{Role, SolveContext, SolveMode};
use super::multiword::MultiwordVector;
use super::quotient::{NO_NODE, Quotient, QuotientSource};
use super::vanishing_discount::VanishingDiscountSolver;
use crate::graph::recurrent_classes;
use crate::stop_check::Abort;
use crate::{Mdp, Stop};

/// The fractions of the target width that a round aims for, and that ends the iteration.
const ROUND_WIDTH_FRACTION: f64 = 0.7;
const FINAL_WIDTH_FRACTION: f64 = 0.99;
/// A gain below this fraction of the largest recurrent reward counts as 0.
const ZERO_GAIN_THRESHOLD: f64 = 16.0 * f64::EPSILON;
/// If the iteration stalls above this multiple of that threshold, the sign is undetermined.
const MAX_STALL_RATIO: f64 = 1e3;
/// The range of the factor by which a round reduces the residual norm while the sign is unknown.
const MIN_FORCING_TERM: f64 = 1e-5;
const MAX_FORCING_TERM: f64 = 0.25;

/// Sets of states that are each closed under the allowed pairs, and the rewards to average in them.
#[derive(Clone, Copy)]
pub(super) struct ClosedSets<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) rewards: &'a [f64],
    pub(super) allowed: &'a [bool],
    pub(super) members: &'a [Vec<usize>],
}

impl ClosedSets<'_> {
    /// Bounds the gain of each set to `fraction` of the width that its accuracy allows. Updates `potential`, and
    /// writes the greedy pairs to `policy`.
    pub(super) fn solve_gains(
        &self,
        potential: &mut MultiwordVector,
        policy: &mut [u32],
        get_accuracy: impl Fn(&[usize]) -> Accuracy,
        fraction: f64,
        role: Role,
        context: &mut SolveContext,
    ) -> Result<Vec<MinMax>, Abort> {
        let Self { mdp, rewards, allowed, members } = *self;
        let source =
            QuotientSource { mdp, rewards, allowed, collapsed: None, stay_values: &[], known_values: &[] };
        let mut node_of = vec![NO_NODE; mdp.n_states()];
        let solve_set = |members: &Vec<usize>| {
            if let [state] = members[..] {
                let self_loops = mdp.pairs(state).filter(|&pair| allowed[pair]);
                let best_pair = self_loops
                    .clone()
                    .min_by(|&a, &b| rewards[b].total_cmp(&rewards[a]))
                    .expect("an end component of one state has a self-loop");
                policy[state] = best_pair as u32;
                let is_rounded = |pair| {
                    mdp.get_reward_remainder(pair, rewards[pair]).is_some_and(|remainder| remainder != 0.0)
                };
                let error = if self_loops.clone().any(is_rounded) {
                    4.0 * f64::EPSILON * rewards[best_pair].abs()
                } else {
                    0.0
                };
                return Ok(MinMax { low: rewards[best_pair] - error, high: rewards[best_pair] + error });
            }
            let (quotient, accuracy) =
                (Quotient::new(source, members.clone(), &mut node_of, context)?, get_accuracy(members));
            let mut solver = VanishingDiscountSolver::new(&quotient, potential, role, context);
            let get_target_width = move |gain: f64| {
                accuracy.threshold.unwrap_or(fraction * accuracy.compute_target_width(gain, gain))
            };
            while context.mode == SolveMode::Solve
                && solver.compute_residual_norm()
                    > FINAL_WIDTH_FRACTION * get_target_width(solver.residuals.range.nearest_zero().abs())
                && solver.run_round(move |_, gain| ROUND_WIDTH_FRACTION * get_target_width(gain), context)
            {
            }
            solver.report_linear_solvers(context);
            solver.point.scatter(&quotient, potential);
            quotient.write_policy(&solver.residuals.greedy_pairs, policy, &mut Vec::new());
            Ok(solver.residuals.range)
        };
        members.iter().map(solve_set).collect()
    }
}

/// A number with the sign of a component's optimal gain, and pairs that attain a positive one. It is 0 if the
/// rounding of decimal rewards could explain the gain, as in 0.1 + 0.2 - 0.3. Sets `context.stop` if the sign cannot
/// be determined.
pub(super) fn compute_gain_sign(
    quotient: &Quotient,
    initial_values: &MultiwordVector,
    context: &mut SolveContext,
) -> (f64, Vec<u32>) {
    let mut solver = VanishingDiscountSolver::new(quotient, initial_values, Role::Auxiliary, context);
    loop {
        let (residuals, residual_norm) = (&solver.residuals, solver.compute_residual_norm());
        let classes =
            recurrent_classes(&quotient.model, &quotient.model.pairs_to_actions(&residuals.greedy_pairs));
        let recurrent_nodes = classes.expect("the pairs are the model's own").into_iter().flatten();
        let reward_magnitudes =
            recurrent_nodes.map(|node| quotient.rewards[residuals.greedy_pairs[node] as usize].abs());
        let (zero_threshold, gain) =
            (ZERO_GAIN_THRESHOLD * reward_magnitudes.fold(0.0, f64::max), residuals.range.nearest_zero());
        if gain.abs() > zero_threshold {
            return (gain, residuals.greedy_pairs.clone());
        }
        if residual_norm <= zero_threshold
            || !solver.run_round(
                move |_, gain| {
                    (0.5 * gain).max(MIN_FORCING_TERM * residual_norm).min(MAX_FORCING_TERM * residual_norm)
                },
                context,
            )
        {
            if residual_norm > MAX_STALL_RATIO * zero_threshold {
                context.stop.get_or_insert(Stop::RoundingFloor);
            }
            return (0.0, Vec::new());
        }
    }
}
