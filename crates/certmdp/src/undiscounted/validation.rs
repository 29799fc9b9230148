//! Validates an undiscounted request, and derives the settings of its inner discounted solves.

use certmdp_linalg::backend::zeros;

use crate::memory::check_available;
use crate::stop_check::latch_interrupt;
use crate::{
    Error, Evaluator, Mdp, Method, ModelError, Objective, Parameter, Settings, StoppingRule, message,
};

/// Rewards add up over as many as 1e15 steps.
const MAX_REWARD: f64 = 1e270;
/// Damping by 1/2 makes every chain aperiodic.
const APERIODICITY_RELAXATION: f64 = 2.0;

/// Validates the request, and returns the settings for the inner discounted solves.
pub(super) fn build_inner_settings(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
) -> Result<Settings, Error> {
    use Method::*;

    let is_average = objective == Objective::Average;
    if matches!(objective, Objective::Reach(_)) && mdp.targets().is_none() {
        return Err(Error::incompatible(
            "the reachability criterion requires target states; set them with `until`",
        ));
    }
    if mdp.rewards.statistics.max_best_magnitude > MAX_REWARD && !matches!(objective, Objective::Reach(_)) {
        return Err(Error::Overflow { reward: mdp.rewards.statistics.max_best_magnitude, discount: 1.0 });
    }
    let supports_average = matches!(
        settings.method,
        Auto | ValueIteration | RelaxedValueIteration | PolicyIteration | SimplePolicyIteration
    );
    if is_average
        && (!supports_average || settings.evaluator == Evaluator::Sweeps || settings.relaxation == Some(1.0))
    {
        return Err(Error::incompatible(message!(
            "undamped sweeps do not converge on a periodic chain; with {}, {} must be auto, value-iteration or policy-iteration, {} must not be sweeps, and {} must be above 1",
            Parameter::Average,
            Parameter::Method,
            Parameter::Evaluator,
            Parameter::Relaxation
        )));
    }
    if !supports_average
        && !matches!(settings.method, GaussSeidel | Asynchronous | QValueIteration | ModifiedPolicyIteration)
    {
        return Err(Error::incompatible(message!(
            "{} requires a discount factor below 1; use auto",
            Parameter::Method.with_value(settings.method)
        )));
    }
    if settings
        .stopping_rule
        .is_some_and(|(rule, _)| !matches!(rule, StoppingRule::Residual | StoppingRule::Span))
    {
        return Err(Error::incompatible(message!(
            "this stopping rule requires a discount factor below 1; use the rule residual or span, or {}",
            Parameter::Tolerance
        )));
    }
    crate::evaluate::check_size(settings.evaluator, mdp.n_states())?;
    crate::algorithm::resolve_sweep_order(mdp, settings)?;
    settings.initial_policy.as_ref().map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
    Ok(Settings {
        initial_values: None,
        initial_policy: None,
        stopping_rule: None,
        progress: latch_interrupt(settings),

        relaxation: settings
            .relaxation
            .or((is_average && settings.method == ValueIteration).then_some(APERIODICITY_RELAXATION)),
        ..settings.clone()
    })
}

/// Checks that the reverse adjacency lists and the work vectors fit. A quotient model checks its own size.
pub(super) fn check_memory(mdp: &Mdp) -> Result<(), ModelError> {
    const BYTES_PER_TRANSITION: usize = 4;
    const BYTES_PER_PAIR: usize = 32;
    const BYTES_PER_STATE: usize = 160;
    let bytes = BYTES_PER_TRANSITION * mdp.transitions.rows.entry_count()
        + BYTES_PER_PAIR * mdp.n_pairs()
        + BYTES_PER_STATE * mdp.n_states();
    check_available(bytes as f64, 0.0, || "an undiscounted solve of this model".into())
}

/// The warm start, as rewards. An earlier solution's infinite values, or its missing bias, are replaced by 0.
pub(super) fn read_initial_values(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
) -> Result<Vec<f64>, Error> {
    let Some(values) = &settings.initial_values else { return Ok(zeros(mdp.n_states())) };
    let is_missing_bias = objective == Objective::Average && values.iter().all(|value| value.is_nan());
    let convert = |&value: &f64| {
        if value.is_infinite() || is_missing_bias { 0.0 } else { objective.sense_in(mdp).signed(value) }
    };
    let values: Vec<f64> = values.iter().map(convert).collect();
    mdp.check_values(&values)?;
    Ok(values)
}
