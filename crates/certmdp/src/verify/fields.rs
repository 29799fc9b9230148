//! Checks the fields of a solution that its bounds do not cover: a soft policy, a bias and occupancies.

use super::{Interval, ValueVector};
use crate::{Claim, Detail, Error, Layer, Mdp, Objective, Solution};

/// The accepted residual of a bias, relative to its largest magnitude. The solver aims for 1e-6.
const BIAS_TOLERANCE: f64 = 1e-4;

/// Describes each such field that is wrong. For a continuous-time model, `mdp` and `objective` are uniformised, and
/// a step lasts `duration`. The values and the witness of `claim` have been validated.
pub(super) fn check_fields(
    mdp: &Mdp,
    objective: Objective,
    duration: f64,
    claim: &Claim,
) -> Result<Vec<String>, Error> {
    let discount = objective.discount()?;
    match (objective, claim.detail, claim.solution) {
        (Objective::Discounted(_), Some(Detail::Program(program)), _) => {
            claim.policy.map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
            program.check_fields(mdp, (discount, duration), claim.values, claim.policy)
        }
        (Objective::Soft { .. }, _, Some(solution)) if claim.policy.is_none() => {
            check_most_probable_actions(ValueVector { mdp, discount, layers: claim.witness }, solution)
        }
        (Objective::Average, Some(Detail::Gain(gain)), Some(solution)) => {
            check_bias(mdp, duration, solution, gain)
        }
        _ => Ok(Vec::new()),
    }
}

/// The most probable action of a logit policy has the best Q-value, to within the solver's rounding error.
fn check_most_probable_actions(vector: ValueVector, solution: &Solution) -> Result<Vec<String>, Error> {
    let (pairs, certificate) = (vector.mdp.actions_to_pairs(&solution.policy)?, &solution.certificate);
    let is_most_probable = vector.map_states(|evaluator, state| {
        let residuals = evaluator.compute_residuals(state, Some(pairs[state] as usize));
        let rounding = certificate.policy_loss_bound.min(solution.tolerance.unwrap_or(f64::INFINITY));
        residuals.best.low - residuals.chosen.high <= rounding + 1e-12 * residuals.best.magnitude()
    })?;
    let describe = |state: usize| {
        let state = vector.mdp.labels().state_name(state);
        format!("the policy of state {state} is not the most probable action of the logit policy")
    };
    Ok(is_most_probable.iter().position(|&holds| !holds).map(describe).into_iter().collect())
}

/// The bias `h` has no bounds, but it must solve `gain + h = r + Ph` under the policy.
fn check_bias(mdp: &Mdp, duration: f64, solution: &Solution, gain: &[f64]) -> Result<Vec<String>, Error> {
    // A solve that was stopped before it found the bias has only NaN.
    if !solution.converged()
        || solution.tolerance.is_none()
        || solution.values.iter().all(|value| value.is_nan())
    {
        return Ok(Vec::new());
    }
    let bias: Vec<f64> = solution.values.iter().map(|value| value / duration).collect();
    mdp.check_values(&bias)?;
    let (pairs, certificate) = (mdp.actions_to_pairs(&solution.policy)?, &solution.certificate);
    let scale = bias
        .iter()
        .fold(mdp.rewards.statistics.min_nonzero_magnitude.min(f64::MAX), |max, value| value.abs().max(max));
    let allowance = BIAS_TOLERANCE * scale + 2.0 * (certificate.error_bound + certificate.policy_loss_bound);
    let vector = ValueVector { mdp, discount: 1.0, layers: &[Layer { offset: 0.0, centred: bias }] };
    let is_solved = vector.map_states(|evaluator, state| {
        let residual: Interval = evaluator.enclose_pair_residual(state, pairs[state] as usize);
        residual.widen(allowance).contains(mdp.sense().signed(gain[state]))
    })?;
    let describe = |state: usize| {
        let state = mdp.labels().state_name(state);
        format!("the bias does not satisfy gain + bias = reward + expected next bias in state {state}")
    };
    Ok(is_solved.iter().position(|&holds| !holds).map(describe).into_iter().collect())
}
