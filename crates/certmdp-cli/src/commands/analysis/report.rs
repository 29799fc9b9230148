use std::io::Write;
use std::path::PathBuf;

use certmdp::{Error, Request, Settings};
use certmdp_report::SECTIONS;
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::inputs::{PolicyArgs, StartArgs};
use crate::ExitStatus;
use crate::commands::solution_output::solve_best_effort;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, ModelSourceArgs, SolverArgs, parse_positive};
use crate::output::{print_stdout, validate_output_path, write_file};

/// Solve, and write one HTML page that shows the policy, compares it, and works offline
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
#[command(mut_arg("iterates", |option| option.hide(true)))]
pub(crate) struct Report {
    #[command(flatten)]
    source: ModelSourceArgs,
    #[command(flatten)]
    criterion: CriterionArgs,
    /// Solve the soft Bellman equation, whose policy is a logit at this temperature
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive, help_heading = "Objective")]
    temperature: Option<f64>,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    start: StartArgs,
    /// Write the page to this .html file, instead of standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The page's heading
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    title: Option<String>,
    /// Show only these sections, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Output")]
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.map(|(name, _)| name)))]
    sections: Option<Vec<String>>,
    /// The length of the forecast and the replay [default: three effective horizons, from 10 to 300]
    #[arg(long, value_name = "N", help_heading = "Output")]
    periods: Option<usize>,
    /// The seed of the replay
    #[arg(long, value_name = "N", default_value_t, help_heading = "Output")]
    seed: u64,
    /// The values of the discount slider, separated by commas
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', help_heading = "Output")]
    discounts: Option<Vec<f64>>,
    /// The maximum number of value iteration sweeps to show
    #[arg(long, value_name = "N", help_heading = "Output")]
    sweeps: Option<usize>,
    #[command(flatten)]
    solver: SolverArgs,
}

impl Report {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let mut settings = Settings { keep_iterates: false, ..self.solver.build_settings(monitor) };
        settings.validate()?;
        if let Some(path) = &self.output {
            let inputs = self.source.files().chain(self.policies.files());
            validate_output_path(
                path,
                &["html", "htm"],
                inputs.chain(self.start.file()).chain(self.solver.file()),
            )?;
        }
        let mdp = self.criterion.load_model(&self.source, monitor)?;
        let request =
            Request { temperature: self.temperature, ..self.criterion.build_request(&mdp, &self.source) };
        let objective = request.resolve(&mdp)?.objective;
        let (named_policies, start) =
            (self.policies.load(&mdp, monitor)?, self.start.load_weights(&mdp, monitor)?);
        let policies = named_policies
            .iter()
            .map(|named| Ok((&*named.name, named.policy()?)))
            .collect::<Result<Vec<_>>>()?;
        self.solver.load_into(&mut settings, &mdp, monitor)?;
        let (solution, _) =
            solve_best_effort("Solving", monitor, || certmdp::solve(&mdp, objective, &settings))?;

        let sections: Option<Vec<&str>> =
            self.sections.as_ref().map(|names| names.iter().map(|name| &**name).collect());
        let report = certmdp_report::Report {
            title: self.title.as_deref(),
            sections: sections.as_deref(),
            policies: &policies,
            start: &start,
            periods: self.periods,
            seed: self.seed,
            discounts: self.discounts.as_deref(),
            sweeps: self.sweeps,
            initial_values: settings.initial_values.as_deref(),
            settings: Settings { progress: None, ..settings.clone() },
            ..certmdp_report::Report::new(&mdp, &solution)
        };
        let page = monitor.run_stage("Rendering", OnInterrupt::Quit, || report.to_html())?;
        let write = |out: &mut dyn Write| out.write_all(page.as_bytes());
        match &self.output {
            Some(path) => write_file(path, monitor, write)?,
            None => print_stdout(write)?,
        }
        match solution.converged() {
            true => Ok(ExitStatus::Success),
            false => Err(Error::NotConverged(solution.into()).into()),
        }
    }
}
