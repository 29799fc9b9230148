use std::path::PathBuf;

use certmdp::{Policy, Request, Settings};
use certmdp_io::Wanted;
use clap::Args;

use super::solution_output::{SolutionOutputArgs, solve_best_effort};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, HorizonArgs, ModelSourceArgs, SolverArgs, load_answer};

/// Find the values of a given policy, and bound its loss against the optimum
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
#[command(override_usage = "certmdp evaluate [OPTIONS] <MODEL | --example NAME> <POLICY>")]
pub(crate) struct Evaluate {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// A table with the columns state and action, and optionally probability and stage; a list; or a solution
    policy: Option<PathBuf>,
    /// The same as POLICY
    #[arg(long = "policy", value_name = "FILE", conflicts_with = "policy")]
    named_policy: Option<PathBuf>,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    horizon: HorizonArgs,
    /// Also give the policy's values of this measure. May be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "stage_model", help_heading = "Output")]
    measure: Vec<String>,
    #[command(flatten)]
    output: SolutionOutputArgs,
    #[command(flatten)]
    solver: SolverArgs,
}

impl Evaluate {
    pub(crate) fn run(mut self, monitor: &Monitor) -> Result<ExitStatus> {
        let path = self.source.take_second_file(self.policy.or(self.named_policy), "the policy")?;
        let mut settings = self.solver.build_settings(monitor);
        settings.validate()?;
        let inputs = self.source.files().chain([&*path]).chain(self.solver.file());
        self.output.validate(inputs.chain(self.horizon.files()))?;
        let mdp = self.criterion.load_model(&self.source, monitor)?;
        let first_stage_only = self.output.first_stage_only;
        let mut request = Request { first_stage_only, ..self.criterion.build_request(&mdp, &self.source) };
        self.horizon.add_to(&mut request, &mdp, &self.source, monitor)?;
        let problem = request.resolve(&mdp)?;
        let (objective, horizon) = (problem.objective, problem.as_horizon());
        let columns = self.measure.iter().map(|name| mdp.amounts_of(name)).collect::<Result<Vec<_>, _>>()?;
        let answer = load_answer(&path, &mdp, Wanted::Policy, monitor)?;
        let policies =
            if horizon.is_some() && columns.is_empty() { answer.policies()? } else { vec![answer.policy()?] };
        let measure_settings = Settings { keep_iterates: false, stopping_rule: None, ..settings.clone() };
        self.solver.load_into(&mut settings, &mdp, monitor)?;

        let (solution, elapsed) =
            solve_best_effort("Evaluating", monitor, || problem.evaluate(&policies, &settings))?;
        let mut report = self.output.build_report(&mdp, horizon, &solution, false)?;
        if let [Policy::Randomized(choices)] = policies[..] {
            report.action_probabilities = choices.to_vec();
            report.action_probabilities.sort_by_key(|&(state, action, _)| (state, action));
        }
        if !columns.is_empty() && solution.converged() {
            let evaluate =
                || certmdp::evaluate_columns(&mdp, policies[0], &columns, objective, &measure_settings);
            let evaluations = monitor.run_stage("Evaluating", OnInterrupt::Stop, evaluate)?;
            report.measures = self.measure.into_iter().zip(evaluations).collect();
        }
        self.output.write_results(&report, elapsed, monitor)
    }
}
