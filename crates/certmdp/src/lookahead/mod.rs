//! One-step lookahead for users: Q-values, advantages and greedy actions.

mod from_solution;

use certmdp_linalg::backend::{CpuContext, zeros};

use crate::bellman::StoredOperator;
use crate::rates::compute_continuous_q_values;
use crate::{Error, Mdp, Objective, Sense};

/// The Q-values as rewards to maximise. Without discounting, `values` may be infinite, and -inf dominates +inf.
fn compute_signed_q_values(mdp: &Mdp, values: &[f64], objective: Objective) -> Result<Vec<f64>, Error> {
    mdp.check_objective(objective)?;
    let sense = objective.sense_in(mdp);
    let zero_reward_model =
        matches!(objective, Objective::Reach(_)).then(|| mdp.with_amounts(|_| 0.0, sense)).transpose()?;
    let operator = StoredOperator::new(
        zero_reward_model.as_ref().unwrap_or(mdp),
        objective.discount()?,
        CpuContext::default(),
    );
    let is_infinite = |value: &f64| value.is_infinite() && objective.is_undiscounted();
    let mut finite: Vec<f64> =
        values.iter().map(|value| if is_infinite(value) { 0.0 } else { *value }).collect();
    mdp.check_values(&finite)?;
    sense.apply_sign_in_place(&mut finite);
    let mut q_values = zeros(mdp.n_pairs());
    if mdp.has_rates() {
        q_values = compute_continuous_q_values(mdp, &finite, objective, sense, |_| (0.0, 0.0));
    } else {
        operator.compute_q_values(&finite, &mut q_values);
    }
    if values.iter().any(is_infinite) {
        for state in 0..mdp.n_states() {
            for pair in mdp.available_pairs(state) {
                let next_values = mdp.next_events(state, pair).map(|(next, _)| sense.signed(values[next]));
                q_values[pair] = next_values.filter(is_infinite).reduce(f64::min).unwrap_or(q_values[pair]);
            }
        }
    }
    Ok(q_values)
}

/// The first of a state's available pairs with the highest Q-value.
fn find_best_pair(mdp: &Mdp, state: usize, q_values: &[f64]) -> usize {
    let better = |best: usize, pair: usize| if q_values[pair] > q_values[best] { pair } else { best };
    mdp.available_pairs(state).reduce(better).expect("every state has an available pair")
}

/// Subtracts each state's best Q-value from its Q-values, which are in the given `sense`.
fn subtract_best_q_values(mdp: &Mdp, mut q_values: Vec<f64>, sense: Sense) -> Vec<f64> {
    sense.apply_sign_in_place(&mut q_values);
    for state in 0..mdp.n_states() {
        let best = q_values[find_best_pair(mdp, state, &q_values)];
        for pair in mdp.available_pairs(state) {
            q_values[pair] = if q_values[pair] == best { 0.0 } else { q_values[pair] - best };
        }
    }
    sense.apply_sign_in_place(&mut q_values);
    q_values
}

/// For each pair, its reward plus the discounted expectation of `values` after it.
///
/// An unavailable pair has the worst infinite value. Under a finite horizon, `values` are those of the next stage.
/// In a continuous-time model, the action is held until the next event. The average reward needs both gain and bias:
/// see [`Solution::q_values`](crate::Solution::q_values).
pub fn q_values(mdp: &Mdp, values: &[f64], objective: Objective) -> Result<Vec<f64>, Error> {
    if objective == Objective::Average {
        let message = "under the average reward, Q-values need both gain and bias; take them from a solution";
        return Err(Error::incompatible(message));
    }
    let mut q_values = compute_signed_q_values(mdp, values, objective)?;
    objective.sense_in(mdp).apply_sign_in_place(&mut q_values);
    Ok(q_values)
}

/// For each pair, its Q-value minus the best one of its state: at most 0 for rewards, at least 0 for costs.
pub fn advantages(mdp: &Mdp, values: &[f64], objective: Objective) -> Result<Vec<f64>, Error> {
    Ok(subtract_best_q_values(mdp, q_values(mdp, values, objective)?, objective.sense_in(mdp)))
}

/// For each state, the action with the best Q-value; on a tie, the one with the lowest index.
///
/// Fails without a discount factor below 1 or a horizon, as a greedy policy can then cycle forever.
pub fn greedy_policy(mdp: &Mdp, values: &[f64], objective: Objective) -> Result<Vec<i32>, Error> {
    if objective.is_undiscounted() {
        return Err(Error::incompatible(
            "without a discount, a policy that is greedy for the optimal values need not attain them; use the \
             policy of a solution",
        ));
    }
    let q_values = compute_signed_q_values(mdp, values, objective)?;
    Ok((0..mdp.n_states())
        .map(|state| mdp.transitions.actions[find_best_pair(mdp, state, &q_values)])
        .collect())
}
