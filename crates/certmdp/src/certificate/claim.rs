//! The input and the result of verification.

use super::{Certificate, Layer};
use crate::{Mdp, NO_ACTION, Solution};

/// The input of [`verify`](crate::verify()): values, and optionally a policy, a witness and claimed bounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim<'a> {
    /// A value for each state.
    pub values: &'a [f64],
    /// An action for each state. If `None`, the greedy policy is checked.
    pub policy: Option<&'a [i32]>,
    /// A solution's witness. Without it, the bounds are those that `values` support.
    pub witness: &'a [Layer],
    /// Claimed lower bounds.
    pub lower: Option<&'a [f64]>,
    /// Claimed upper bounds.
    pub upper: Option<&'a [f64]>,
    /// A claimed bound on the error of `values`.
    pub error_bound: Option<f64>,
    /// A claimed bound on the policy's loss.
    pub policy_loss_bound: Option<f64>,
    /// A solution's stages, or its constraints and randomized policy.
    pub detail: Option<&'a crate::Detail>,
    /// The solution that makes the claim. Its other fields are checked too: its sense, its convergence, and a
    /// soft policy or a bias.
    pub solution: Option<&'a Solution>,
}

impl<'a> From<&'a crate::Solution> for Claim<'a> {
    /// An evaluated policy claims nothing about the optimum, so only its values and policy carry over.
    fn from(solution: &'a crate::Solution) -> Self {
        let minimal_claim =
            Self { values: solution.certified_values(), policy: Some(&solution.policy), ..Self::default() };
        if solution.evaluated && solution.detail.limited().is_none() {
            return minimal_claim;
        }
        let certificate = &solution.certificate;
        Self {
            // The bound on a soft solution's loss is about its logit policy, which the witness gives.
            policy: minimal_claim.policy.filter(|_| solution.objective.temperature().is_none()),
            detail: Some(&solution.detail),
            solution: Some(solution),
            witness: &certificate.witness,
            lower: Some(&certificate.lower),
            upper: Some(&certificate.upper),
            error_bound: Some(certificate.error_bound),
            policy_loss_bound: Some(certificate.policy_loss_bound),
            ..minimal_claim
        }
    }
}

impl Claim<'_> {
    /// Describes each kind of bound that is claimed to be tighter than the one proven.
    pub(crate) fn find_unsupported(&self, proven: &Certificate, mdp: &Mdp) -> Vec<String> {
        // Every comparison with NaN is false, so a NaN is never supported.
        let is_at_most = |a: f64, b: f64| a <= b;
        let mut messages = Vec::new();
        for (name, claimed, proven, sign) in
            [("lower", self.lower, &proven.lower, 1.0), ("upper", self.upper, &proven.upper, -1.0)]
        {
            let Some(claimed) = claimed else { continue };
            let mut states =
                (0..claimed.len()).filter(|&state| !is_at_most(sign * claimed[state], sign * proven[state]));
            if let Some(state) = states.next() {
                messages.push(format!(
                    "the {name} bound is not supported in {} of {} states: state {} claims {:?}, but only {:?} is proven",
                    1 + states.count(),
                    claimed.len(),
                    mdp.labels().state_name(state),
                    claimed[state],
                    proven[state]
                ));
            }
        }
        for (name, claimed, proven) in [
            ("error bound", self.error_bound, proven.error_bound),
            ("policy loss bound", self.policy_loss_bound, proven.policy_loss_bound),
        ] {
            if let Some(claimed) = claimed.filter(|&claimed| !is_at_most(proven, claimed)) {
                messages
                    .push(format!("the {name} is claimed to be {claimed:?}, but only {proven:?} is proven"));
            }
        }
        messages.extend(self.solution.into_iter().flat_map(|solution| find_contradictions(solution, mdp)));
        messages
    }
}

/// Describes the fields of a solution that contradict its bounds or the model.
fn find_contradictions(solution: &Solution, mdp: &Mdp) -> Vec<String> {
    let (certificate, mut messages) = (&solution.certificate, Vec::new());
    let sense = solution.objective.sense_in(mdp);
    if solution.sense != sense {
        messages.push(format!(
            "the solution is about a {}, but the model has {}s",
            solution.sense.noun(),
            sense.noun()
        ));
    }
    if solution.detail.limited().is_some() && !solution.evaluated {
        messages.push(
            "the values under constraints are those of the policy, but are claimed to be optimal".into(),
        );
    }
    let bound = certificate.error_bound.max(certificate.policy_loss_bound);
    if let Some(tolerance) =
        solution.tolerance.filter(|tolerance| solution.converged() && !bound.le(tolerance))
    {
        messages.push(format!(
            "convergence is claimed, but the bound {bound:?} exceeds the tolerance {tolerance:?}"
        ));
    }
    let stage_policies = solution.detail.stages().map_or(&[][..], |tables| &tables.policy);
    let policies = solution.policy.chunks(mdp.n_states()).chain(stage_policies.chunks(mdp.n_states()));
    let mut entries = policies.flat_map(|policy| policy.iter().enumerate());
    if let Some((state, _)) = entries.find(|&(state, &action)| action != NO_ACTION && mdp.is_terminal(state))
    {
        messages.push(format!(
            "the policy has an action in the terminal state {}",
            mdp.labels().state_name(state)
        ));
    }
    messages
}

/// The result of [`verify`](crate::verify()).
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The checker's own bounds. Its witness is empty.
    pub certificate: Certificate,
    /// The policy that `policy_loss_bound` is about.
    pub policy: Vec<i32>,
    /// A sentence for each kind of claim that the checker's bounds do not support.
    pub unsupported: Vec<String>,
}

impl Verdict {
    /// Adds the claim that the error of the values and the loss of the policy are at most `tolerance`.
    pub fn require_tolerance(&mut self, tolerance: f64) {
        let Certificate { error_bound, policy_loss_bound, .. } = self.certificate;
        for (name, proven) in [("values' error", error_bound), ("policy's loss", policy_loss_bound)] {
            if !proven.le(&tolerance) {
                self.unsupported
                    .push(format!("the {name} may be {proven:.2e}, above the tolerance {tolerance:e}"));
            }
        }
    }

    /// Whether every claim is proven.
    pub fn confirmed(&self) -> bool {
        self.unsupported.is_empty()
    }
}
