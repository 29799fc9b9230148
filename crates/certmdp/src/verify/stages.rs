//! Checks a finite horizon by repeating the backward induction in [`StageEnclosure`]s.

use super::stage_enclosure::StageEnclosure;
use super::{Interval, validate_claim};
use crate::{Certificate, Claim, Detail, Error, Horizon, ModelError, NO_ACTION, Verdict};

impl Horizon<'_> {
    /// Checks a claim about this problem, as [`verify`](crate::verify()) does.
    ///
    /// Every stage of a solution is checked. If it stores only the first, that action is assumed to be followed by
    /// optimal ones. Values without a solution are those of the first stage, and a policy without one applies at
    /// every stage.
    pub fn verify(&self, claim: &Claim) -> Result<Verdict, Error> {
        self.validate()?;
        let (first_model, tables) = (self.model(0), claim.detail.and_then(Detail::stages));
        validate_claim(first_model, claim)?;
        if tables.is_some_and(|tables| !tables.fits(first_model.n_states(), self.stages)) {
            return Err(ModelError::new(format!("the solution does not have {} stages", self.stages)).into());
        }
        let zeros = vec![0.0; first_model.n_states()];
        let terminal_values = self.terminal_values.unwrap_or(&zeros);
        let (mut optimal_values, mut policy_enclosure) =
            (StageEnclosure::new(first_model.sense(), terminal_values), None);
        let (mut error_bound, mut policy_loss_bound, mut pairs) = (0.0_f64, 0.0_f64, Vec::new());
        let mut unsupported = Vec::new();
        for stage in (0..=self.stages).rev() {
            let mdp = self.model(stage);
            if stage < self.stages {
                let policy = match tables {
                    Some(tables) => (stage < tables.kept()).then(|| tables.policy_at(stage)),
                    None => claim.policy,
                };
                let given_pairs = policy.map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
                let mut evaluation = given_pairs.map(|given_pairs| {
                    (given_pairs, policy_enclosure.take().unwrap_or_else(|| optimal_values.clone()))
                });
                pairs = optimal_values.back_up_stage(mdp, self.discount, None)?;
                if let Some((given_pairs, policy_values)) = &mut evaluation {
                    pairs = policy_values.back_up_stage(mdp, self.discount, Some(given_pairs))?;
                    policy_loss_bound =
                        policy_loss_bound.max(optimal_values.bound_excess(mdp, policy_values));
                }
                policy_enclosure = evaluation.map(|(_, policy_values)| policy_values);
            }
            let Some(tables) = tables.filter(|tables| stage < tables.error_bounds.len()) else { continue };
            mdp.check_values(tables.values_at(stage))?;
            let values = tables.values_at(stage);
            let is_exact = stage == self.stages && values == terminal_values;
            for (state, &value) in values.iter().enumerate() {
                let claimed = tables.get_error_bound(stage, state);
                let proven = if is_exact { 0.0 } else { optimal_values.bound_error(mdp, state, value) };
                error_bound = error_bound.max(proven);
                if (tables.error_bounds[stage].is_nan() || claimed < proven) && unsupported.is_empty() {
                    unsupported.push(format!(
                        "the error bound of stage {stage} is claimed to be {claimed:?} in state {}, but only {proven:?} is proven",
                        mdp.labels().state_name(state)
                    ));
                }
            }
        }
        let policy: Vec<i32> = pairs.iter().map(|&pair| first_model.transitions.actions[pair]).collect();
        if policy_enclosure.is_none() {
            // The steps enclose the residuals of the greedy pairs too, so their values have the same error.
            policy_loss_bound = 2.0 * optimal_values.get_max_error();
        } else if claim
            .policy
            .is_some_and(|claimed| claimed.iter().zip(&policy).any(|(a, b)| a != b && *b != NO_ACTION))
        {
            unsupported.push("the policy is not that of the first stage".into());
        }
        let bounds = |state| {
            if first_model.is_terminal(state) {
                Interval::point(0.0)
            } else {
                optimal_values.get_bounds(state)
            }
        };
        let (lower, upper) =
            (0..first_model.n_states()).map(bounds).map(|Interval { low, high }| (low, high)).unzip();
        let errors = claim
            .values
            .iter()
            .enumerate()
            .map(|(state, &value)| optimal_values.bound_error(first_model, state, value));
        let error_bound = errors.fold(error_bound, f64::max);
        let certificate =
            Certificate { lower, upper, error_bound, policy_loss_bound, residual: 0.0, witness: Vec::new() };
        unsupported.extend(claim.find_unsupported(&certificate, first_model));
        Ok(Verdict { certificate, policy, unsupported })
    }
}
