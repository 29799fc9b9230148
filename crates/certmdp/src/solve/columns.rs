//! One policy's values under many rewards, as the gradient of a likelihood or a set of measures needs them.

use certmdp_linalg::backend::with_thread_limit;
use faer::Mat;
use faer::prelude::Solve;

use super::evaluate;
use super::mixture::mix_rewards;
use super::policy::InducedChain;
use crate::error::check_len;
use crate::model::WeightedPair;
use crate::monitor::SolveMonitor;
use crate::{Error, Mdp, ModelError, Objective, Parameter, Policy, Settings, Solution};

/// Up to this many states, one dense factorisation costs no more than iterating on a few columns.
const MAX_DENSE_STATES: usize = 250;

/// Finds a policy's values under each column of rewards, with proven bounds.
///
/// A column has an amount for each pair of the model, as a [`Measure`](crate::Measure) has. Those of
/// unavailable pairs and terminal states are ignored, and in a model of rates they are per unit of time.
/// Nothing is optimised, so `policy_loss_bound` is infinite.
/// Under a discount, the columns share the policy's chain and, on a small model, its factorisation.
pub fn evaluate_columns(
    mdp: &Mdp,
    policy: Policy,
    columns: &[&[f64]],
    objective: Objective,
    settings: &Settings,
) -> Result<Vec<Solution>, Error> {
    mdp.check_objective(objective)?;
    with_thread_limit(settings.threads, || {
        evaluate_columns_best_effort(mdp, policy, columns, objective, settings)
    })?
    .into_iter()
    .map(Solution::require_converged)
    .collect()
}

/// Evaluates as far as the settings allow.
pub(crate) fn evaluate_columns_best_effort(
    mdp: &Mdp,
    policy: Policy,
    columns: &[&[f64]],
    objective: Objective,
    settings: &Settings,
) -> Result<Vec<Solution>, Error> {
    let discount = objective.discount()?;
    settings.validate()?;
    settings.validate_supported("an evaluation of several rewards", &[], &[Parameter::Evaluator])?;
    let models = columns.iter().enumerate().map(|(index, column)| replace_rewards(mdp, index, column));
    if mdp.has_rates() && !matches!(objective, Objective::Reach(_)) {
        return crate::rates::evaluate_each(models, policy, objective, settings);
    }
    let choices = mdp.build_choices(policy)?;
    let states: Vec<&[WeightedPair]> = choices.chunk_by(|a, b| a.state == b.state).collect();
    let induced = match objective {
        Objective::Discounted(_) => Some(InducedChain::new(mdp, &states)?),
        Objective::Reach(_) => {
            return Err(Error::incompatible("rewards play no part in the probability of reaching a set"));
        }
        _ => None,
    };
    let dense_chain = induced.as_ref().filter(|_| columns.len() > 1 && mdp.n_states() <= MAX_DENSE_STATES);
    let factors = dense_chain.map(|InducedChain { chain, .. }| {
        let mut matrix = Mat::<f64>::identity(chain.n_states(), chain.n_states());
        for state in 0..chain.n_states() {
            chain.outcomes(state).for_each(|(next, p)| matrix[(state, next)] -= discount * p);
        }
        matrix.partial_piv_lu()
    });
    let (mut monitor, mut stopped) = (SolveMonitor::new(settings), None);
    let solve_column = |model: Result<Mdp, ModelError>| {
        let model = model?;
        let initial_values = factors.as_ref().map(|factors| {
            let mut rewards = mix_rewards(&model, &states).0.into_iter();
            let reward = |state| (!mdp.is_terminal(state)).then(|| rewards.next()).flatten().unwrap_or(0.0);
            let mut values: Vec<f64> = (0..mdp.n_states()).map(reward).collect();
            factors.solve_in_place(faer::ColMut::from_slice_mut(&mut values));
            values
        });
        let Settings { progress, time_limit, .. } = monitor.build_inner_settings();
        let inner = Settings {
            initial_values: initial_values.filter(|values| mdp.check_values(values).is_ok()),
            max_iterations: if stopped.is_some() { Some(0) } else { settings.max_iterations },
            progress,
            time_limit,
            ..settings.clone()
        };
        let mut solution = match &induced {
            Some(induced) => induced.evaluate(&model, objective, &inner)?,
            None => evaluate(&model, policy, objective, &inner)?,
        };
        solution.certificate.policy_loss_bound = f64::INFINITY;
        solution.stop = stopped.unwrap_or(solution.stop);
        stopped = stopped.or_else(|| monitor.add_inner_solve(&solution).and_then(|()| monitor.poll()).err());
        Ok(solution)
    };
    models.map(solve_column).collect()
}

fn replace_rewards(mdp: &Mdp, index: usize, column: &[f64]) -> Result<Mdp, ModelError> {
    check_len(&format!("amounts in column {index}"), column.len(), mdp.n_pairs(), "pairs")?;
    for state in (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state)) {
        if let Some(pair) = mdp.available_pairs(state).find(|&pair| !column[pair].is_finite()) {
            let text = format!("column {index} of the rewards has {}; give a finite number", column[pair]);
            return Err(mdp.labels().error(state, mdp.action(pair), text));
        }
    }
    mdp.with_amounts(|pair| column[pair], mdp.sense())
}
