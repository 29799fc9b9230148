use std::io::{self, Write};
use std::path::PathBuf;

use certmdp::{Claim, Detail, Mdp, Objective, Policy, Problem, Request, SavedCriterion, Settings, Verdict};
use certmdp_io::{Answer, Wanted, printable};
use clap::Args;
use serde_json::json;

use super::solution_output::solve_best_effort;
use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, HorizonArgs, ModelSourceArgs, load_answer, parse_positive};
use crate::output::{print_note, print_stdout, write_json};
use crate::render::{describe_certificate, describe_criterion, to_json_number};

/// Recheck a saved solution, or values and a policy from any tool
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
#[command(override_usage = "certmdp verify [OPTIONS] <MODEL | --example NAME> <SOLUTION>")]
pub(crate) struct Verify {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// A saved solution; a table with the columns state and value, action or both; or a list of values
    solution: Option<PathBuf>,
    /// Check the policy in this file, with the values in SOLUTION
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Fail unless the values' error and the policy's loss are proven to be at most this
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive)]
    tolerance: Option<f64>,
    /// Print the checker's bounds as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    criterion: CriterionArgs,
    /// Check against the soft Bellman equation at this temperature [default: the solution's]
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive, help_heading = "Objective")]
    temperature: Option<f64>,
    #[command(flatten)]
    horizon: HorizonArgs,
}

impl Verify {
    pub(crate) fn run(mut self, monitor: &Monitor) -> Result<ExitStatus> {
        let path = self.source.take_second_file(self.solution.take(), "the solution")?;
        let mdp = self.criterion.load_model(&self.source, monitor)?;
        let answer = load_answer(&path, &mdp, Wanted::Values, monitor)?;
        let problem = self.resolve_problem(&mdp, &answer, monitor)?;
        let (mdp, objective) = (problem.mdp().clone(), problem.objective);
        let policy_override =
            self.policy.as_ref().map(|path| load_answer(path, &mdp, Wanted::Policy, monitor)).transpose()?;
        let policy_override = policy_override.as_ref().map(Answer::actions).transpose()?;

        let evaluated;
        let mut claim = if answer.has_values() {
            answer.claim()?
        } else {
            print_note(
                "the file holds a policy and no values, so the values checked are those of that policy",
            );
            let policy = answer.policy().and(answer.actions())?;
            let settings =
                Settings { progress: Some(monitor.build_progress_callback()), ..Settings::default() };
            let evaluate = || problem.evaluate(&[Policy::Deterministic(policy)], &settings);
            evaluated = solve_best_effort("Evaluating", monitor, evaluate)?.0;
            Claim::from(&evaluated)
        };

        if policy_override.is_some() {
            if claim.detail.and_then(Detail::limited).is_some() {
                return Err(CommandError::new(
                    "a constrained solution is checked with its saved policy; omit --policy",
                ));
            }
            // The solution's claims about its saved policy do not apply to another policy.
            (claim.policy, claim.policy_loss_bound, claim.detail, claim.solution) =
                (policy_override, None, None, None);
        }

        let mut verdict = monitor.run_stage("Checking", OnInterrupt::Quit, || problem.verify(&claim))?;
        self.tolerance.into_iter().for_each(|tolerance| verdict.require_tolerance(tolerance));
        if claim.solution.is_some() {
            verdict.unsupported.extend(answer.check_derived_tables(&problem.models));
        }
        let claims_bounds =
            claim.lower.or(claim.upper).is_some() || claim.error_bound.or(claim.policy_loss_bound).is_some();
        let confirmed = (claims_bounds || self.tolerance.is_some()).then(|| verdict.confirmed());
        if answer.is_evaluation() {
            print_note(
                "the file is an evaluation: its values are checked as estimates of the optimum, and its saved bounds are not checked",
            );
        }
        let discount = objective.discount()?;
        print_stdout(|out| match self.json {
            true => write_json(out, &build_json(&mdp, &verdict, confirmed, objective, discount)),
            false => Self::write_text(out, &mdp, &claim, &verdict, confirmed, objective),
        })?;
        Ok(if verdict.confirmed() { ExitStatus::Success } else { ExitStatus::NotProven })
    }

    /// A solution's claims are about the objective that it was found for, so that takes precedence.
    fn resolve_problem(&self, mdp: &Mdp, answer: &Answer, monitor: &Monitor) -> Result<Problem> {
        let saved = SavedCriterion {
            objective: answer.objective,
            targets: answer.targets.clone(),
            terminal_values: answer.terminal_values().map(<[f64]>::to_vec),
        };
        let mut request = Request {
            temperature: self.temperature,
            saved,
            ..self.criterion.build_request(mdp, &self.source)
        };
        let with_targets = request.apply_targets(mdp)?;
        self.horizon.add_to(&mut request, &with_targets, &self.source, monitor)?;
        let problem = request.resolve(&with_targets)?;
        match (answer.objective, problem.objective, mdp.labels().discount) {
            (Some(Objective::Discounted(saved)), Objective::Discounted(requested), _)
                if saved != requested =>
            {
                print_note(format!(
                    "the solution was found for discount {saved}, but is checked for {requested}"
                ));
            }
            (Some(saved), requested, _) if saved != requested => {
                let [saved, requested] =
                    [saved, requested].map(|objective| describe_criterion(objective, mdp));
                print_note(format!("the solution was found for {saved}; but it is checked for {requested}"));
            }
            (Some(Objective::Discounted(saved)), _, Some(stored)) if saved != stored => {
                print_note(format!("checking for the solution's discount, {saved}; the model's is {stored}"));
            }
            _ => {}
        }
        Ok(problem)
    }

    fn write_text(
        out: &mut dyn Write,
        mdp: &Mdp,
        claim: &Claim,
        verdict: &Verdict,
        confirmed: Option<bool>,
        objective: Objective,
    ) -> io::Result<()> {
        let status = match confirmed {
            Some(false) => "NOT VERIFIED. What can be proven",
            Some(true) => "Verified",
            None => "Checked",
        };
        let policy = match (claim.policy, objective) {
            (Some(_), _) => "the policy",
            (None, Objective::Soft { .. }) => "their logit policy",
            (None, _) => "their greedy policy",
        };
        let is_constrained =
            matches!(objective, Objective::Discounted(_)) && claim.detail.and_then(Detail::limited).is_some();
        let bounds =
            describe_certificate(&verdict.certificate, objective, (!is_constrained).then_some(policy));
        writeln!(out, "{status}: {bounds} ({}).", describe_criterion(objective, mdp))?;
        if confirmed.is_none() {
            writeln!(out, "The file claims no bounds on the optimum. To pass or fail it, give --tolerance.")?;
        }
        verdict.unsupported.iter().try_for_each(|reason| writeln!(out, "  - {}", printable(reason)))
    }
}

fn build_json(
    mdp: &Mdp,
    verdict: &Verdict,
    confirmed: Option<bool>,
    objective: Objective,
    discount: f64,
) -> serde_json::Value {
    let (labels, certificate) = (mdp.labels(), &verdict.certificate);
    let get_action_name =
        |&action: &i32| usize::try_from(action).ok().map(|action| labels.action_name(action));
    let to_json_numbers = |list: &[f64]| list.iter().copied().map(to_json_number).collect::<Vec<_>>();
    json!({
        "confirmed": confirmed,
        "unsupported": verdict.unsupported,
        "criterion": objective.name(),
        "discount": discount,
        "discount_rate": objective.discount_rate(),
        "error_bound": to_json_number(certificate.error_bound),
        "policy_loss_bound": to_json_number(certificate.policy_loss_bound),
        "residual": to_json_number(certificate.residual),
        "states": (0..mdp.n_states()).map(|state| labels.state_name(state)).collect::<Vec<_>>(),
        "policy": verdict.policy.iter().map(get_action_name).collect::<Vec<_>>(),
        "lower": to_json_numbers(&certificate.lower),
        "upper": to_json_numbers(&certificate.upper),
    })
}
