//! The multichain average reward, by decomposition into maximal end components (de Alfaro, 1997).
//!
//! Every policy eventually stays in one component. So the gain of a state is the largest expectation of the gain of
//! that component: a total-reward problem on the quotient in which each component is one node.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::zeros;
use itertools::{Itertools, izip};

use super::accuracy::Accuracy;
use super::context::{Role, SolveContext};
use super::gain::ClosedSets;
use super::gain_errors::compute_state_errors;
use super::multiword::MultiwordVector;
use super::reduction::Reduction;
use super::reduction::build_default_policy;
use super::shortest_path;
use super::witness::{Bounds, Witness};
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::stop_check::{Abort, StopCheck};

/// With several end components, the fractions of the accuracy for their gains and for the choice among them.
const COMPONENT_FRACTION: f64 = 0.125;
const ROUTING_FRACTION: f64 = 0.4;

pub(super) struct GainSolution {
    pub(super) bounds: Bounds,
    /// The policy's pairs, and the others that can replace them without changing its bounds.
    pub(super) is_gain_optimal: Vec<bool>,
}

pub(super) fn solve(
    graph: &Graph,
    potential: &mut MultiwordVector,
    witness: &mut Witness,
    accuracy: Accuracy,
    context: &mut SolveContext,
) -> Result<GainSolution, Abort> {
    let (mdp, available) = (graph.mdp, graph.build_available_mask());
    let components = EndComponents::new(graph, available.clone(), context)?;
    let (rewards, mut policy, members) =
        (&mdp.rewards.values[..], build_default_policy(mdp), components.collect_members());
    let is_weakly_communicating = members.len() == 1 && members[0].len() > 1;
    // With one component, every state has its gain, and one potential also covers the transient states.
    let members = if is_weakly_communicating { vec![(0..mdp.n_states()).collect()] } else { members };
    let sets = ClosedSets {
        mdp,
        rewards,
        allowed: if is_weakly_communicating { &available } else { &components.is_internal },
        members: &members,
    };
    let gains = sets.solve_gains(
        potential,
        &mut policy,
        |_| accuracy,
        if is_weakly_communicating { 1.0 } else { COMPONENT_FRACTION },
        Role::Primary,
        context,
    )?;
    if components.count > 1 {
        context.add_note(format!("the model has {} maximal end components", components.count));
    }
    let representatives = select_representatives(&gains);
    let reduction = Reduction::from_component_values(graph, components, &representatives, policy, context)?;
    let routing_accuracy = accuracy.scale_by(ROUTING_FRACTION);
    let mut bounds = shortest_path::solve(
        graph,
        &reduction,
        &zeros::<f64>(mdp.n_pairs()),
        witness,
        routing_accuracy,
        Role::Auxiliary,
        context,
    )?;
    // A component that is provably worth leaving adds no error.
    let (mut component_errors, mut error, mut max_gain_span) = (vec![0.0; mdp.n_states()], 0.0_f64, 0.0_f64);
    for (members, gain, &representative) in izip!(&members, &gains, &representatives) {
        if gain.high.max(representative) >= bounds.lower[members[0]]
            && (gain.low, gain.high) != (representative, representative)
        {
            let component_error = (gain.high - representative).max(representative - gain.low).next_up();
            members.iter().for_each(|&state| component_errors[state] = component_error);
            error = error.max(component_error);
            max_gain_span = max_gain_span.max(gain.span());
        }
    }
    let state_errors = compute_state_errors(graph, &bounds, &component_errors, context)?;
    for (state, error) in state_errors.into_iter().enumerate() {
        if mdp.is_terminal(state) {
            (bounds.values[state], bounds.lower[state], bounds.upper[state]) = (0.0, 0.0, 0.0);
        } else if error > 0.0 {
            bounds.lower[state] = (bounds.lower[state] - error).next_down();
            bounds.upper[state] = (bounds.upper[state] + error).next_up();
        }
    }
    (bounds.loss, bounds.residual) =
        ((bounds.loss + 2.0 * error).next_up(), bounds.residual.max(max_gain_span));
    Ok(GainSolution {
        is_gain_optimal: mark_gain_optimal_pairs(
            graph,
            &reduction,
            &bounds.policy,
            is_weakly_communicating,
            context,
        )?,
        bounds,
    })
}

/// A point estimate of each gain. Intervals that overlap the highest, or the lowest, get the same estimate as it.
fn select_representatives(gains: &[MinMax]) -> Vec<f64> {
    let get_midpoint =
        |gain: &MinMax| Some(gain.midpoint()).filter(|midpoint| midpoint.is_finite()).unwrap_or(0.0);
    let extremes = gains.iter().minmax_by(|a, b| get_midpoint(a).total_cmp(&get_midpoint(b))).into_option();
    let (lowest, highest) = extremes.expect("every model has an end component");
    let select_representative = |gain: &MinMax| {
        let overlaps = |extreme: &&MinMax| extreme.low <= gain.high && gain.low <= extreme.high;
        get_midpoint([highest, lowest].into_iter().find(overlaps).unwrap_or(gain))
    };
    gains.iter().map(select_representative).collect()
}

/// Outside the components, a state of known gain may use any pair whose successors all have that gain.
fn mark_gain_optimal_pairs(
    graph: &Graph,
    reduction: &Reduction,
    policy: &[u32],
    is_weakly_communicating: bool,
    context: &mut SolveContext,
) -> Result<Vec<bool>, Abort> {
    let (mdp, known_values) = (graph.mdp, &reduction.known_values);
    let mut is_gain_optimal = vec![false; mdp.n_pairs()];
    for (state, &pair) in policy.iter().enumerate() {
        if !is_weakly_communicating
            && reduction
                .collapsed
                .as_ref()
                .is_some_and(|components| components.get_component(state).is_none())
        {
            context.record_work(graph.work_per_state)?;
            for pair in mdp.available_pairs(state) {
                is_gain_optimal[pair] =
                    graph.iter_successors(pair).all(|next| known_values[next] == known_values[state]);
            }
        }
        is_gain_optimal[pair as usize] = true;
    }
    Ok(is_gain_optimal)
}
