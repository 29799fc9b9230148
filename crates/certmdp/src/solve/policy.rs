//! The values of a given policy. It induces a model with one pair in each state, whose optimal values are the
//! policy's, so the same algorithms and the same certificate apply.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::with_thread_limit;

use super::mixture::{build_mixed_chain, solve_mixture};
use super::{enforce_default_width, solve_best_effort};
use crate::bellman::{Backup, BellmanOperator, StoredOperator, TieBreaking};
use crate::certificate::{ValueBounds, ValueEstimate};
use crate::model::{WeightedPair, find_most_probable_pair};
use crate::rates::UniformizedProblem;
use crate::{
    Error, Evaluator, Horizon, Layer, Mdp, Method, ModelError, Objective, Parameter, Policy, Settings,
    Solution, message,
};

/// Finds a policy's values, with proven bounds.
///
/// In the result, `lower`, `upper` and `error_bound` are about this policy's values, and the tolerance caps
/// `error_bound`. `policy_loss_bound` is a bound, from one backup, on how far they are from optimal.
/// With [`Evaluator::Sweeps`] the iterates are those of iterative policy evaluation.
pub fn evaluate(
    mdp: &Mdp,
    policy: Policy,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    with_thread_limit(settings.threads, || {
        if let Some(uniformized) = UniformizedProblem::new(mdp, objective)? {
            mdp.build_choices(policy)?;
            return uniformized
                .run_solver(settings, |mdp, objective, settings| evaluate(mdp, policy, objective, settings));
        }
        let discount = objective.discount()?;
        settings.validate()?;
        match objective {
            Objective::Horizon { stages, .. } => {
                return Horizon::new(mdp, stages, discount).evaluate(&[policy], settings);
            }
            Objective::Soft { .. } => {
                return Err(Error::incompatible(message!(
                    "{} is not supported in the evaluation of a given policy; omit it",
                    Parameter::Temperature
                )));
            }
            _ => {}
        }
        let choices = mdp.build_choices(policy)?;
        let states: Vec<&[WeightedPair]> = choices.chunk_by(|a, b| a.state == b.state).collect();
        if objective.is_undiscounted() {
            return Solution::require_converged(enforce_default_width(
                crate::undiscounted::evaluate(mdp, &states, objective, settings)?,
                settings,
            ));
        }
        let mut solution = InducedChain::new(mdp, &states)?.evaluate(mdp, objective, settings)?;
        solution.certificate.policy_loss_bound =
            bound_policy_loss(mdp, &solution, StoredOperator::new(mdp, discount, settings.get_cpu_context()));
        Solution::require_converged(enforce_default_width(solution, settings))
    })
}

/// The Markov chain that a policy induces. It can be evaluated under any rewards.
pub(super) struct InducedChain<'a> {
    states: &'a [&'a [WeightedPair]],
    likeliest_pairs: Vec<u32>,
    is_mixed: bool,
    pub(super) chain: Mdp,
}

impl<'a> InducedChain<'a> {
    pub(super) fn new(mdp: &Mdp, states: &'a [&'a [WeightedPair]]) -> Result<Self, ModelError> {
        let likeliest_pairs: Vec<u32> = states.iter().copied().map(find_most_probable_pair).collect();
        let is_mixed = states.iter().any(|choices| choices.len() > 1);
        let chain =
            if is_mixed { build_mixed_chain(mdp, states)? } else { mdp.restrict_to_pairs(&likeliest_pairs)? };
        Ok(Self { states, likeliest_pairs, is_mixed, chain })
    }

    /// The policy's discounted values under the rewards of `mdp`, with no bound on its loss.
    pub(super) fn evaluate(
        &self,
        mdp: &Mdp,
        objective: Objective,
        settings: &Settings,
    ) -> Result<Solution, Error> {
        let (method, evaluator) = match (settings.method, settings.evaluator) {
            (Method::Auto, Evaluator::Sweeps) => (Method::ValueIteration, Evaluator::Auto),
            (Method::Auto, evaluator) if evaluator != Evaluator::Auto => (Method::PolicyIteration, evaluator),
            chosen => chosen,
        };
        let inner_settings = Settings { method, evaluator, initial_policy: None, ..settings.clone() };
        let mut solution = if self.is_mixed {
            solve_mixture(mdp, &self.chain, self.states, objective, &inner_settings)?
        } else {
            let rewards: Vec<f64> =
                self.likeliest_pairs.iter().map(|&pair| mdp.reward(pair as usize)).collect();
            solve_best_effort(&self.chain.with_rewards(&rewards, mdp.sense())?, objective, &inner_settings)?
        };
        solution.policy = mdp.pairs_to_actions(&self.likeliest_pairs);
        solution.iterates.iter_mut().for_each(|iterate| iterate.policy.clone_from(&solution.policy));
        solution.certificate.policy_loss_bound = f64::INFINITY;
        solution.certificate.witness.clear();
        solution.evaluated = true;
        Ok(solution)
    }
}

/// The distance from the policy's worse bound to the better bound that a backup of its values gives the optimum.
fn bound_policy_loss(mdp: &Mdp, solution: &Solution, operator: StoredOperator) -> f64 {
    let (sense, mut backup) = (mdp.sense(), Backup::new(&operator));
    let mut point = Layer { offset: 0.0, centred: sense.to_signed_vec(&solution.values) };
    let statistics = operator.apply(&mut point, &mut backup, TieBreaking::FirstBest, &mut Default::default());
    let (_, optimum) = ValueBounds::new(&operator.context, statistics).certify(
        &operator.context,
        Vec::new(),
        backup,
        ValueEstimate::Point,
    );
    let (worse, _) = sense.ordered(&solution.certificate.lower, &solution.certificate.upper);
    MinMax::of_change(&optimum.upper, &sense.to_signed_vec(worse)).high.next_up()
}
