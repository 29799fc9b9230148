//! The undiscounted criteria: total reward, reachability and average reward. `docs/undiscounted.md` gives the proofs.
//!
//! Graph analysis determines the values that it can. The vanishing-discount method approximates the others, and the
//! bounds are derived from the residuals of that approximation.

mod accuracy;
mod average;
mod bias;
mod context;
mod evaluation;
mod gain;
mod gain_errors;
mod gain_improvement;
mod initial_guess;
mod lyapunov;
mod multiword;
mod quotient;
mod quotient_builder;
mod reachability;
mod reduction;
mod residuals;
mod shortest_path;
mod total_reward;
mod validation;
mod value_aggregation;
mod vanishing_discount;
mod verify;
mod witness;

use accuracy::{Accuracy, compute_min_scale};
use certmdp_linalg::backend::zeros;
use context::{Role, SolveContext};
pub(crate) use evaluation::evaluate;
use multiword::MultiwordVector;
use validation::{build_inner_settings, check_memory, read_initial_values};
pub(crate) use verify::verify;
use witness::{Bounds, Witness};

use crate::graph::Graph;
use crate::stop_check::Abort;
use crate::{Certificate, Detail, Error, Layer, Mdp, Objective, Sense, Settings, Solution, Stop};

/// Solves as far as the settings allow.
pub(crate) fn solve_best_effort(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    solve_with_tolerance_fraction(mdp, objective, settings, 1.0)
}

/// The same, with the default tolerance multiplied by `default_fraction`.
fn solve_with_tolerance_fraction(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
    default_fraction: f64,
) -> Result<Solution, Error> {
    let (graph, sense, inner_settings) =
        (Graph::new(mdp), objective.sense_in(mdp), build_inner_settings(mdp, objective, settings)?);
    check_memory(mdp)?;
    let mut context = SolveContext::new(&inner_settings, settings);
    let initial_values = read_initial_values(mdp, objective, settings)?;
    let accuracy =
        Accuracy { default_fraction, ..Accuracy::new(settings, compute_min_scale(mdp, objective)) };
    let (mut witness, mut potential, mut bias) = (Witness::new(initial_values), None, None);
    let bounds = if objective == Objective::Average {
        let potential = potential
            .insert(std::mem::replace(&mut witness.point, MultiwordVector::new(zeros(mdp.n_states()))));
        let (bounds, values) = solve_gain_and_bias(&graph, potential, &mut witness, accuracy, &mut context)?;
        bias = Some(values);
        bounds
    } else {
        solve_total(&graph, objective, &mut witness, accuracy, &mut context)?
    };

    let tolerance = accuracy.compute_tolerance(&bounds);
    let stop =
        if accuracy.is_met(&bounds) { Stop::Converged } else { context.stop.unwrap_or(Stop::RoundingFloor) };
    let (policy, values) = (mdp.pairs_to_actions(&bounds.policy), sense.to_signed_vec(&bounds.values));
    let certificate =
        build_certificate(&bounds.values.clone(), bounds, witness.into_layers(potential), sense);
    let mut reason = context.format_reason();
    if let Some(cause) = context.stop.filter(|_| stop == Stop::Converged && bias.is_some()) {
        reason += &format!("; the bias was not computed, as {cause}");
    }
    let (values, detail) = match bias {
        Some(bias) => (sense.to_signed_vec(&bias), Detail::Gain(values)),
        None => (values, Detail::None),
    };
    context.iterates.iter_mut().for_each(|iterate| sense.apply_sign_in_place(&mut iterate.values));
    Ok(Solution {
        values,
        policy,
        certificate,
        evaluated: false,
        objective,
        sense,
        tolerance: accuracy.threshold.is_none().then_some(tolerance),
        stop,
        method: settings.method,
        reason,
        techniques: context.monitor.techniques,
        iterations: context.monitor.progress.iterations,
        work: context.monitor.work,
        iterates: context.iterates,
        detail,
    })
}

/// Bounds on the gains, and the bias. If the gains converge and the solve is then stopped, the bias is NaN.
fn solve_gain_and_bias(
    graph: &Graph,
    potential: &mut MultiwordVector,
    witness: &mut Witness,
    accuracy: Accuracy,
    context: &mut SolveContext,
) -> Result<(Bounds, Vec<f64>), Error> {
    let mdp = graph.mdp;
    let Ok(gains) = Abort::split(average::solve(graph, potential, witness, accuracy, context))? else {
        return Ok((Bounds::unbounded(mdp), potential.high.clone()));
    };
    let is_converged = accuracy.is_met(&gains.bounds);
    // `max_iterations` does not count the iterations for the bias.
    context.stop.take_if(|stop| is_converged && *stop == Stop::IterationLimit);
    let bias = Abort::split(bias::solve(
        graph,
        &gains,
        potential.clone(),
        compute_min_scale(mdp, Objective::Total),
        context,
    ))?;
    Ok(match bias {
        _ if is_converged && context.stop.is_some() => (gains.bounds, vec![f64::NAN; mdp.n_states()]),
        Ok(bias) => (Bounds { policy: bias.policy, ..gains.bounds }, bias.values),
        Err(_) => (gains.bounds, potential.high.clone()),
    })
}

/// The total reward, or the probability of reaching the targets. The bounds are infinite if graph analysis is
/// stopped.
fn solve_total(
    graph: &Graph,
    objective: Objective,
    witness: &mut Witness,
    accuracy: Accuracy,
    context: &mut SolveContext,
) -> Result<Bounds, Error> {
    let result = match objective {
        Objective::Reach(sense) => reachability::solve(graph, sense, witness, accuracy, context),
        _ => total_reward::reduce(graph, context).and_then(|reduction| {
            shortest_path::solve(
                graph,
                &reduction,
                &graph.mdp.rewards.values,
                witness,
                accuracy,
                Role::Primary,
                context,
            )
        }),
    };
    Ok(Abort::split(result)?.unwrap_or_else(|_| Bounds::unbounded(graph.mdp)))
}

/// Converts `bounds` to the model's sense. The error bound is that of `values`, which are to be maximised.
fn build_certificate(values: &[f64], bounds: Bounds, witness: Vec<Layer>, sense: Sense) -> Certificate {
    let error_bound = bounds.compute_error_bound(values);
    let Bounds { lower, upper, loss: policy_loss_bound, residual, .. } = bounds;
    let mut certificate = Certificate { lower, upper, error_bound, policy_loss_bound, residual, witness };
    certificate.apply_sense(sense);
    certificate
}
