//! Outputs a solution as text, as JSON or to a file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use certmdp::{Error, Horizon, Mdp, Solution, Work};
use certmdp_io::{Separator, Subject, is_workbook};
use clap::Args;

use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::output::{print_note, print_stderr, print_stdout, validate_output_path, write_file};
use crate::render::{ModelRef, QValues, Report};

#[derive(Args)]
pub(crate) struct SolutionOutputArgs {
    /// Print everything as one JSON object, at full precision
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write the solution to a .json, .csv or .xlsx file, at full precision
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Do not truncate long tables
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Also give the Q-value and the advantage of every action
    #[arg(long, help_heading = "Output")]
    q_values: bool,
    /// With --horizon: show this stage, counted from 0, and give its Q-values and ties
    #[arg(long, value_name = "N", requires = "horizon", help_heading = "Output")]
    stage: Option<usize>,
    /// With --horizon: keep only the first stage, so that memory does not grow with the horizon
    #[arg(long, requires = "horizon", conflicts_with = "stage", help_heading = "Output")]
    pub(super) first_stage_only: bool,
    /// Report the elapsed time and the work counters on standard error
    #[arg(short, long, help_heading = "Output")]
    verbose: bool,
}

/// Runs and times a solver. An unconverged solution is returned too, since its bounds are valid.
pub(super) fn solve_best_effort(
    label: &'static str,
    monitor: &Monitor,
    solver: impl FnOnce() -> Result<Solution, Error>,
) -> Result<(Solution, Duration)> {
    let started_at = Instant::now();
    let solution = match monitor.run_stage(label, OnInterrupt::Stop, solver) {
        Err(Error::NotConverged(partial_solution)) => *partial_solution,
        result => result?,
    };
    Ok((solution, started_at.elapsed()))
}

impl SolutionOutputArgs {
    pub(super) fn validate<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        self.output
            .as_ref()
            .map_or(Ok(()), |path| validate_output_path(path, &["json", "csv", "tsv", "xlsx"], inputs))
    }

    pub(super) fn build_report<'a>(
        &self,
        mdp: &'a Mdp,
        horizon: Option<Horizon<'a>>,
        solution: &'a Solution,
        ties: bool,
    ) -> Result<Report<'a>> {
        let stage = self.stage.unwrap_or(0);
        if let Some(Horizon { stages, .. }) = horizon.filter(|horizon| stage >= horizon.stages) {
            return Err(CommandError::new(format!(
                "there is no stage {stage}; they are numbered 0 to {}",
                stages - 1
            )));
        }
        let stage_model = horizon.and_then(|horizon| horizon.models.get(stage)).unwrap_or(mdp);
        let is_soft = solution.objective.temperature().is_some();
        Ok(Report {
            model: ModelRef::Local(mdp),
            solution,
            all: self.all,
            stage: self.stage.or((ties || self.q_values).then_some(0)),
            q_values: self.q_values.then(|| QValues::new(stage_model, solution, stage)).transpose()?,
            ties: ties.then(|| solution.optimal_actions(stage_model, stage)).transpose()?,
            action_probabilities: solution.randomized_policy(mdp)?.unwrap_or_default(),
            log_probabilities: is_soft
                .then(|| certmdp::log_choice_probabilities(mdp, solution))
                .transpose()?,
            measures: Vec::new(),
        })
    }

    pub(super) fn build_distributed_report<'a>(
        &self,
        subject: &'a Subject,
        solution: &'a Solution,
    ) -> Report<'a> {
        let (stage, q_values, ties, action_probabilities, log_probabilities, measures) = Default::default();
        Report {
            model: ModelRef::Distributed(subject),
            solution,
            all: self.all,
            stage,
            q_values,
            ties,
            action_probabilities,
            log_probabilities,
            measures,
        }
    }

    /// Whether any output is JSON, the only format that stores the fingerprint.
    pub(super) fn needs_fingerprint(&self) -> bool {
        let is_json = |path: &PathBuf| Separator::of_extension(path).is_none() && !is_workbook(path);
        self.json || self.output.as_ref().is_some_and(is_json)
    }

    pub(super) fn write_results(
        &self,
        report: &Report,
        elapsed: Duration,
        monitor: &Monitor,
    ) -> Result<ExitStatus> {
        // The result is printed even if writing the file fails.
        let write_result =
            self.output.as_ref().map_or(Ok(()), |path| write_solution_file(path, report, monitor));
        print_stdout(|out| if self.json { report.write_json(out) } else { report.write_text(out) })?;
        if self.json && !report.solution.converged() {
            print_stderr(report.format_status_line());
        }
        if self.verbose {
            let Work { backups, sweeps, evaluations, rows_read, refinements } = report.solution.work;
            print_note(format!(
                "took {elapsed:.3?}; backups {backups}, policy sweeps {sweeps}, evaluations {evaluations}, \
                 rows read {rows_read}, refinements {refinements}"
            ));
        }
        write_result
            .map(|()| if report.solution.converged() { ExitStatus::Success } else { ExitStatus::NotProven })
    }
}

fn write_solution_file(path: &Path, report: &Report, monitor: &Monitor) -> Result<()> {
    let separator = Separator::of_extension(path);
    let subject = || Subject {
        labels: report.model.labels().clone(),
        targets: report.model.mdp().and_then(Mdp::targets).map(<[usize]>::to_vec),
        choices: Some(report.action_probabilities.clone()).filter(|choices| !choices.is_empty()),
        ..Subject::default()
    };
    let write = |out: &mut dyn Write| -> io::Result<()> {
        match separator {
            Some(separator) => certmdp_io::write_solution_csv(out, report.solution, &subject(), separator),
            None if is_workbook(path) => {
                certmdp_io::write_solution_workbook(out, report.solution, &subject())
            }
            None => report.write_json(out),
        }
    };
    write_file(path, monitor, write)?;
    let Solution { iterates, detail, .. } = report.solution;
    let has_details = report.q_values.is_some()
        || report.ties.is_some()
        || !iterates.is_empty()
        || !report.measures.is_empty();
    if separator.is_some() && (has_details || detail.limited().is_some()) {
        print_note(
            "the table has the policy and its values; Q-values, ties, iterates, constraints and measures are saved only in .json files",
        );
    } else if is_workbook(path) && has_details {
        print_note("Q-values, ties, iterates and measures are saved only in .json files");
    }
    Ok(())
}
