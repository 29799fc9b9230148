//! The bias of a policy: the solution of `gain + h = r + P h` whose stationary mean is 0 in each recurrent class
//! (Puterman, "Markov Decision Processes", 1994, section 8.2).
//!
//! Within a class, the potential solves that equation, and its stationary mean is the gain of the same chain with the
//! potential as its reward. The bias of a transient state is a total reward until the process enters a class.

use certmdp_linalg::MinMax;

use super::accuracy::{Accuracy, MIN_GAIN_FRACTION};
use super::average::GainSolution;
use super::context::{Role, SolveContext};
use super::gain::ClosedSets;
use super::multiword::MultiwordVector;
use super::reduction::Reduction;
use super::shortest_path;
use super::witness::{Bounds, Witness};
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::stop_check::{Abort, StopCheck};

/// The target error, relative to the largest magnitude of the bias.
const ACCURACY: f64 = 1e-7;
/// The relative error that the gain, and the solve for the transient states, may cause in the bias.
const PROPAGATED_ACCURACY: f64 = 10.0 * ACCURACY;
/// The smallest relative errors that are requested of a gain and of a stationary mean.
const MIN_GAIN_ERROR: f64 = 1e-14;
const MIN_MEAN_ERROR: f64 = 1e-12;

/// A cap on the error in the transient states, relative to `max(1, |smallest bias|)`.
const MAX_STATE_ERROR: f64 = 1e-4;

/// The bias, and the policy that has the best bias among the gain-optimal pairs.
pub(super) struct Bias {
    pub(super) values: Vec<f64>,
    pub(super) policy: Vec<u32>,
}

pub(super) fn solve(
    graph: &Graph,
    gains: &GainSolution,
    potential: MultiwordVector,
    min_scale: f64,
    context: &mut SolveContext,
) -> Result<Bias, Abort> {
    let (n_states, GainSolution { bounds, is_gain_optimal }) = (graph.mdp.n_states(), gains);
    if is_gain_optimal.iter().filter(|&&is_gain_optimal| is_gain_optimal).count() > n_states {
        return solve_with_gain_refinement(
            graph,
            bounds,
            bounds.policy.clone(),
            is_gain_optimal.clone(),
            potential,
            min_scale,
            context,
        );
    }
    // Without alternative pairs, the induced chain is faster to solve.
    let (chain, chain_policy) =
        (graph.mdp.restrict_to_pairs(&bounds.policy)?, (0..n_states as u32).collect());
    let bias = solve_with_gain_refinement(
        &Graph::new(&chain),
        bounds,
        chain_policy,
        vec![true; n_states],
        potential,
        min_scale,
        context,
    )?;
    Ok(Bias { policy: bounds.policy.clone(), ..bias })
}

fn solve_with_gain_refinement(
    graph: &Graph,
    bounds: &Bounds,
    mut policy: Vec<u32>,
    mut is_gain_optimal: Vec<bool>,
    mut potential: MultiwordVector,
    min_scale: f64,
    context: &mut SolveContext,
) -> Result<Bias, Abort> {
    let mdp = graph.mdp;
    let mut is_chosen = vec![false; mdp.n_pairs()];
    policy.iter().for_each(|&pair| is_chosen[pair as usize] = true);
    let members = EndComponents::new(graph, is_chosen.clone(), context)?.collect_members();
    let classes = ClosedSets { mdp, rewards: &mdp.rewards.values, allowed: &is_chosen, members: &members };
    let (mut gain, mut gain_error) = (bounds.values.clone(), bounds.loss);
    let gain_scale = MinMax::of(&gain).magnitude().max(MIN_GAIN_FRACTION * min_scale);
    loop {
        let (bias, mixing_time) =
            compute_bias(graph, classes, &gain, &potential, &is_gain_optimal, min_scale, context)?;
        // An error in the gain accumulates over the mixing time.
        let max_gain_error = (PROPAGATED_ACCURACY * MinMax::of(&bias.values).magnitude().max(min_scale)
            / mixing_time)
            .max(MIN_GAIN_ERROR * gain_scale);
        if gain_error <= max_gain_error || context.stop.is_some() {
            return Ok(Bias { values: bias.values, policy: bias.policy });
        }
        gain_error = max_gain_error / 2.0;
        let class_gains = classes.solve_gains(
            &mut potential,
            &mut policy,
            |_| Accuracy::from_absolute(gain_error),
            1.0,
            Role::Auxiliary,
            context,
        )?;
        if let [class_gain] = class_gains[..] {
            gain.fill(class_gain.midpoint());
            continue;
        }
        let mut reduction = Reduction { allowed: is_chosen.clone(), ..Reduction::new(graph) };
        for (members, class_gain) in members.iter().zip(class_gains) {
            members.iter().for_each(|&state| reduction.known_values[state] = class_gain.midpoint());
        }
        let (zero_rewards, mut witness) = (vec![0.0; mdp.n_pairs()], Witness::new(gain));
        gain = shortest_path::solve(
            graph,
            &reduction,
            &zero_rewards,
            &mut witness,
            Accuracy::from_absolute(gain_error),
            Role::Auxiliary,
            context,
        )?
        .values;
        // The alternative pairs must also preserve the refined gains.
        for state in 0..mdp.n_states() {
            context.record_work(graph.work_per_state)?;
            let preserves_gain = |pair: usize| {
                graph.iter_successors(pair).all(|next| (gain[next] - gain[state]).abs() <= gain_error)
            };
            mdp.pairs(state)
                .for_each(|pair| is_gain_optimal[pair] &= is_chosen[pair] || preserves_gain(pair));
        }
    }
}

/// The bias, and an estimate of the chain's mixing time.
fn compute_bias(
    graph: &Graph,
    classes: ClosedSets,
    gain: &[f64],
    potential: &MultiwordVector,
    is_gain_optimal: &[bool],
    min_scale: f64,
    context: &mut SolveContext,
) -> Result<(Bounds, f64), Abort> {
    let mdp = graph.mdp;
    // Rounding the potential to one word would erase the differences within a class that has a large offset.
    let mut reference_states = vec![classes.members[0][0]; mdp.n_states()];
    for members in classes.members {
        members.iter().for_each(|&state| reference_states[state] = members[0]);
    }
    let potential: Vec<f64> = (0..mdp.n_states())
        .map(|state| potential.compute_difference(state, reference_states[state]))
        .collect();
    let build_pair_vector = |get_amount: &dyn Fn(usize, usize) -> f64| -> Vec<f64> {
        (0..mdp.n_states())
            .flat_map(|state| mdp.pairs(state).map(move |pair| get_amount(state, pair)))
            .collect()
    };
    let compute_span = |values: &[f64], members: &[usize]| {
        MinMax::of(&members.iter().map(|&state| values[state]).collect::<Vec<_>>()).span()
    };
    let get_accuracy = |members: &[usize]| {
        let class_span = compute_span(&potential, members).max(min_scale);
        Accuracy::from_absolute(
            (ACCURACY * class_span).min(DEFAULT_ABSOLUTE_TOLERANCE).max(MIN_MEAN_ERROR * class_span),
        )
    };
    let mut reduction = Reduction { allowed: is_gain_optimal.to_vec(), ..Reduction::new(graph) };
    let (rewards, mut mean_potential) =
        (build_pair_vector(&|state, _| potential[state]), MultiwordVector::new(vec![0.0; mdp.n_states()]));
    let means = ClosedSets { rewards: &rewards, ..classes }.solve_gains(
        &mut mean_potential,
        &mut reduction.policy,
        get_accuracy,
        1.0,
        Role::Auxiliary,
        context,
    )?;
    let mut mixing_time = 1.0_f64;
    for (members, mean) in classes.members.iter().zip(&means) {
        members.iter().for_each(|&state| reduction.known_values[state] = potential[state] - mean.midpoint());
        mixing_time = mixing_time.max(
            compute_span(&mean_potential.high, members) / compute_span(&potential, members).max(min_scale),
        );
    }
    let rewards = build_pair_vector(&|state, pair| mdp.rewards.values[pair] - gain[state]);
    let mut witness = Witness::new(potential.iter().map(|value| value - means[0].midpoint()).collect());
    let accuracy = Accuracy {
        relative: Some(PROPAGATED_ACCURACY),
        min_scale,
        max_state_width: MAX_STATE_ERROR,
        ..Accuracy::default()
    };
    let bias =
        shortest_path::solve(graph, &reduction, &rewards, &mut witness, accuracy, Role::Auxiliary, context)?;
    Ok((bias, mixing_time.max(MinMax::of(&witness.hitting_times).high)))
}
