//! Passes a resolved [`Problem`] to the solver or the checker of its criterion.

use crate::error::check_len;
use crate::{Claim, Error, Policy, Problem, Settings, Solution, Verdict};

impl Problem {
    /// Like [`solve`](crate::solve()), for every criterion.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, Error> {
        match (&self.constraints, self.as_horizon()) {
            (Some(constraints), _) => {
                super::solve_within(self.mdp(), self.objective, constraints, &[], settings)
            }
            (None, Some(horizon)) => horizon.solve(settings),
            (None, None) => super::solve(self.mdp(), self.objective, settings),
        }
    }

    /// Like [`evaluate`](crate::evaluate()). `policies` holds one policy, or one for each stage of a horizon.
    /// Constraints are ignored.
    pub fn evaluate(&self, policies: &[Policy], settings: &Settings) -> Result<Solution, Error> {
        if let Some(horizon) = self.as_horizon() {
            return horizon.evaluate(policies, settings);
        }
        check_len("policies", policies.len(), 1, "model")?;
        super::evaluate(self.mdp(), policies[0], self.objective, settings)
    }

    /// Like [`verify`](crate::verify()). The constraints that are checked are those of the claim.
    pub fn verify(&self, claim: &Claim) -> Result<Verdict, Error> {
        match self.as_horizon() {
            Some(horizon) => horizon.verify(claim),
            None => crate::verify(self.mdp(), self.objective, claim),
        }
    }
}
