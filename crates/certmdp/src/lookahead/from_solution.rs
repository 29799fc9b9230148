//! Lookahead from a solution, under any criterion. `stage` matters only under a finite horizon.

use certmdp_linalg::backend::CpuContext;

use super::{compute_signed_q_values, find_best_pair, q_values, subtract_best_q_values};
use crate::bellman::StoredOperator;
use crate::rates::compute_continuous_q_values;
use crate::{Detail, Error, Mdp, Message, Objective, Solution, Stages};

fn incompatible_error<T>(message: impl Into<Message>) -> Result<T, Error> {
    Err(Error::incompatible(message))
}

impl Solution {
    /// The stage tables, and the row that follows `stage`. The row is `None` for the terminal values.
    fn find_next_stage(&self, stage: usize) -> Result<Option<(&Stages, Option<usize>)>, Error> {
        let (Some(tables), Some(stages)) = (self.detail.stages(), self.objective.horizon()) else {
            return Ok(None);
        };
        match stage.saturating_add(1) {
            next if next > stages => incompatible_error(format!(
                "there is no stage {stage}; they are numbered 0 to {}",
                stages - 1
            )),
            next if next == stages => Ok(Some((tables, None))),
            next if next < tables.kept() => Ok(Some((tables, Some(next)))),
            _ => incompatible_error(
                "this needs the values of the next stage, but only the first was kept; keep them all",
            ),
        }
    }

    /// For each pair, the value of choosing it once and then following the solution.
    ///
    /// Under the average reward, the gain has priority: an action that is proven to lead to a worse or a better gain
    /// has an infinite Q-value. The others have their reward, minus the gain, plus the expected next bias.
    pub fn q_values(&self, mdp: &Mdp, stage: usize) -> Result<Vec<f64>, Error> {
        let Detail::Gain(gain) = &self.detail else {
            let values = match self.find_next_stage(stage)? {
                Some((tables, Some(next))) => tables.values_at(next),
                Some((tables, None)) => &tables.terminal_values,
                None => &self.values,
            };
            return q_values(mdp, values, self.objective);
        };
        self.require_bias("Q-values")?;
        let (sense, mut scores) = (mdp.sense(), q_values(mdp, &self.values, Objective::Total)?);
        mdp.check_values(gain)?;
        if mdp.has_rates() {
            let get_gain = |state: usize| (sense.signed(gain[state]), self.get_error_bound(state));
            scores = compute_continuous_q_values(
                mdp,
                &sense.to_signed_vec(&self.values),
                self.objective,
                sense,
                get_gain,
            );
            sense.apply_sign_in_place(&mut scores);
        }
        for state in 0..mdp.n_states() {
            for pair in mdp.available_pairs(state) {
                let changes =
                    mdp.next_events(state, pair).map(|(next, p)| p * sense.signed(gain[next] - gain[state]));
                let (gain_change, magnitude) = changes
                    .fold((0.0, 0.0), |(gain_change, magnitude), x| (gain_change + x, magnitude + x.abs()));
                let successor_errors =
                    mdp.next_events(state, pair).map(|(next, p)| p * self.get_error_bound(next));
                let error = self.get_error_bound(state) + successor_errors.sum::<f64>();
                let is_proven = f64::abs(gain_change) > error + 1e-12 * magnitude;
                if is_proven {
                    scores[pair] = sense.signed(gain_change * f64::INFINITY);
                } else if !mdp.has_rates() {
                    scores[pair] -= gain[state];
                }
            }
        }
        Ok(scores)
    }

    /// For each pair, its [Q-value](Self::q_values) minus the best one of its state.
    pub fn advantages(&self, mdp: &Mdp, stage: usize) -> Result<Vec<f64>, Error> {
        Ok(subtract_best_q_values(mdp, self.q_values(mdp, stage)?, self.objective.sense_in(mdp)))
    }

    /// For each state, the actions that the bounds cannot rule out. Every optimal action is among them, and
    /// any other is worse than optimal by no more than about the width of the bounds.
    ///
    /// Without discounting, not every selection among them is an optimal policy, as some may form a cycle.
    pub fn optimal_actions(&self, mdp: &Mdp, stage: usize) -> Result<Vec<Vec<usize>>, Error> {
        let (lower, upper) = match (self.objective, self.find_next_stage(stage)?) {
            _ if self.detail.limited().is_some() => {
                return incompatible_error(
                    "under constraints, no action is optimal on its own; use the randomized policy",
                );
            }
            _ if self.evaluated => {
                return incompatible_error(
                    "an evaluated policy does not tell which actions are optimal; solve the model",
                );
            }
            (Objective::Soft { .. }, _) => {
                return incompatible_error(
                    "with a temperature, every action is chosen at times; use the choice probabilities",
                );
            }
            (Objective::Average, _) => {
                return incompatible_error(
                    "under the average reward, ties depend on the bias, which has no bounds; use the advantages",
                );
            }
            (_, Some((tables, Some(next)))) => tables.bounds_at(next),
            (_, Some((tables, None))) => (tables.terminal_values.clone(), tables.terminal_values.clone()),
            (_, None) => (self.certificate.lower.clone(), self.certificate.upper.clone()),
        };
        let (pessimistic, optimistic) = self.objective.sense_in(mdp).ordered(&lower, &upper);
        let q_upper_bounds = compute_signed_q_values(mdp, optimistic, self.objective)?;
        let q_lower_bounds = compute_signed_q_values(mdp, pessimistic, self.objective)?;
        let rounding_model = StoredOperator::new(mdp, self.objective.discount()?, CpuContext::default())
            .context
            .get_rounding_model();
        let get_magnitude = |bounds: [f64; 2]| {
            bounds.into_iter().filter(|bound| bound.is_finite()).map(f64::abs).fold(0.0, f64::max)
        };
        let bound_rounding = |state: usize, pair: usize| {
            let next_magnitude =
                mdp.next_events(state, pair).map(|(next, p)| p * get_magnitude([lower[next], upper[next]]));
            let next_magnitude = next_magnitude.sum::<f64>() + mdp.rate_and_lump(pair).1.abs();
            rounding_model.bound_error(
                next_magnitude,
                get_magnitude([q_upper_bounds[pair], q_lower_bounds[pair]]),
                0.0,
            )
        };
        let list_candidates = |state: usize| {
            let best = find_best_pair(mdp, state, &q_lower_bounds);
            let threshold = q_lower_bounds[best] - bound_rounding(state, best);
            let candidate_pairs = mdp
                .available_pairs(state)
                .filter(|&pair| q_upper_bounds[pair] + bound_rounding(state, pair) >= threshold);
            candidate_pairs.filter_map(|pair| mdp.action(pair)).collect()
        };
        Ok((0..mdp.n_states()).map(list_candidates).collect())
    }
}
