//! Undiscounted verification: repeats the graph analysis and the proof from the claim's witness.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::accuracy::Accuracy;
use super::accuracy::compute_min_scale;
use super::context::{SolveContext, SolveMode};
use super::multiword::MultiwordVector;
use super::validation::build_inner_settings;
use super::witness::{Bounds, Witness};
use super::{average, build_certificate, solve_best_effort, solve_total};
use crate::error::check_len;
use crate::graph::Graph;
use crate::interrupt::check_interrupt;
use crate::stop_check::Abort;
use crate::{Claim, Error, Layer, Mdp, ModelError, Objective, Settings, Verdict};

pub(crate) fn verify(mdp: &Mdp, objective: Objective, claim: &Claim) -> Result<Verdict, Error> {
    for vector in [Some(claim.values), claim.lower, claim.upper].into_iter().flatten() {
        check_len("values or bounds", vector.len(), mdp.n_states(), "states")?;
    }
    let forward_interrupt = |_: &_| check_interrupt().map_or(ControlFlow::Break(()), ControlFlow::Continue);
    let user_settings = Settings { progress: Some(Arc::new(forward_interrupt)), ..Settings::default() };
    let (graph, sense) = (Graph::new(mdp), objective.sense_in(mdp));
    let inner_settings = build_inner_settings(mdp, objective, &user_settings)?;
    let (mut context, accuracy) = (
        SolveContext::new(&inner_settings, &user_settings),
        Accuracy::new(&user_settings, compute_min_scale(mdp, objective)),
    );
    let (values, is_average) = (sense.to_signed_vec(claim.values), objective == Objective::Average);
    let finite_values: Vec<f64> =
        values.iter().map(|&value| if value.is_infinite() { 0.0 } else { value }).collect();
    mdp.check_values(&finite_values)?;
    let (mut witness, mut potential) =
        (Witness::new(finite_values), MultiwordVector::new(vec![0.0; mdp.n_states()]));
    if !claim.witness.is_empty() {
        let convert_layer =
            |layer: &Layer| layer.centred.iter().map(|value| sense.signed(layer.offset + value)).collect();
        let layers: Vec<Vec<f64>> = claim.witness.iter().map(convert_layer).collect();
        layers.iter().try_for_each(|layer| mdp.check_values(layer))?;
        let decoded = Witness::from_layers(&layers, is_average)
            .ok_or_else(|| ModelError::new("the witness belongs to another criterion"))?;
        (witness, potential) = (decoded.0, decoded.1.unwrap_or(potential));
    }
    context.mode = match (claim.witness.is_empty(), is_average) {
        (false, _) => SolveMode::VerifyWitness,
        (true, false) => SolveMode::VerifyValues,
        // Gains alone prove nothing, so a potential must be computed.
        (true, true) => SolveMode::Solve,
    };
    let policy = claim.policy.map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
    let (mut bounds, is_policy_proven) = if is_average {
        match Abort::split(average::solve(&graph, &mut potential, &mut witness, accuracy, &mut context))? {
            Ok(gains) => {
                (gains.bounds, policy.iter().flatten().all(|&pair| gains.is_gain_optimal[pair as usize]))
            }
            Err(_) => (Bounds::unbounded(mdp), true),
        }
    } else {
        let bounds = solve_total(&graph, objective, &mut witness, accuracy, &mut context)?;
        let is_policy_proven = policy.as_ref().is_none_or(|policy| *policy == bounds.policy);
        (bounds, is_policy_proven)
    };
    if let Some(policy) = policy {
        if !is_policy_proven {
            bounds.loss = compute_policy_loss(mdp, objective, &policy, &bounds, &user_settings)?;
        }
        bounds.policy = policy;
    }
    let policy = mdp.pairs_to_actions(&bounds.policy);
    let certificate = build_certificate(&values, bounds, Vec::new(), sense);
    Ok(certificate.build_verdict(claim, mdp, policy))
}

/// A bound on the loss of `policy`, by evaluating it.
fn compute_policy_loss(
    mdp: &Mdp,
    objective: Objective,
    policy: &[u32],
    optimum: &Bounds,
    settings: &Settings,
) -> Result<f64, Error> {
    let evaluation = match solve_best_effort(&mdp.restrict_to_pairs(policy)?, objective, settings) {
        Err(Error::Model(_)) => return Ok(f64::INFINITY),
        other => other?,
    };
    let (worst_case, _) =
        evaluation.sense.ordered(&evaluation.certificate.lower, &evaluation.certificate.upper);
    let gaps = worst_case
        .iter()
        .zip(&optimum.upper)
        .map(|(&worst_case, &best_case)| (best_case, evaluation.sense.signed(worst_case)));
    Ok(gaps
        .filter(|(best_case, worst_case)| best_case != worst_case)
        .map(|(best_case, worst_case)| (best_case - worst_case).next_up())
        .fold(0.0, f64::max))
}
