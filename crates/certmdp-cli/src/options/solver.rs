//! The settings that solving and evaluating share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use certmdp::{Evaluator, Mdp, Settings, StoppingRule};
use certmdp_io::Wanted;
use clap::Args;

use super::{build_enum_parser, load_answer, parse_positive};
use crate::error::Result;
use crate::monitor::Monitor;

#[derive(Args)]
pub(crate) struct SolverArgs {
    /// The maximum error of the values, and loss of the policy [default: 1e-6, or less for small values]
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive, help_heading = "Stopping")]
    tolerance: Option<f64>,
    /// The same, as a fraction of the largest value
    #[arg(long, value_name = "FRACTION", value_parser = parse_positive, help_heading = "Stopping")]
    relative_tolerance: Option<f64>,
    /// Stop by a textbook rule, in place of a tolerance
    #[arg(long, value_name = "RULE", value_parser = build_enum_parser(StoppingRule::ALL, StoppingRule::name))]
    #[arg(requires = "threshold", help_heading = "Stopping")]
    stopping_rule: Option<StoppingRule>,
    /// The threshold of that rule
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive)]
    #[arg(requires = "stopping_rule", help_heading = "Stopping")]
    threshold: Option<f64>,
    /// Stop after this many iterations
    #[arg(long, value_name = "N", help_heading = "Stopping")]
    max_iterations: Option<usize>,
    /// Stop after solving for this long: seconds, or such as 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Stopping")]
    time_limit: Option<Duration>,
    /// The linear solver for policy evaluation
    #[arg(long, value_parser = build_enum_parser(Evaluator::ALL, Evaluator::name))]
    #[arg(default_value_t, help_heading = "Algorithm")]
    evaluator: Evaluator,
    /// Start from the values in this file
    #[arg(long, value_name = "FILE", help_heading = "Algorithm")]
    initial_values: Option<PathBuf>,
    /// The maximum number of threads; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", help_heading = "Algorithm")]
    threads: Option<usize>,
    /// Use only the target's baseline SIMD instructions
    #[arg(long, help_heading = "Algorithm")]
    portable: bool,
    /// Also give the values and the policy after each iteration
    #[arg(long, help_heading = "Output")]
    iterates: bool,
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parse_with_unit =
        |(unit, seconds): (&str, f64)| Some(seconds * text.strip_suffix(unit)?.parse::<f64>().ok()?);
    let seconds = [("", 1.0), ("s", 1.0), ("m", 60.0), ("h", 3600.0)].into_iter().find_map(parse_with_unit);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 90 or 0.5, or of minutes or hours, such as 10m or 2h")
}

impl SolverArgs {
    pub(crate) fn file(&self) -> Option<&Path> {
        self.initial_values.as_deref()
    }

    /// The settings that need no model.
    pub(crate) fn build_settings(&self, monitor: &Monitor) -> Settings {
        Settings {
            evaluator: self.evaluator,
            tolerance: self.tolerance,
            relative_tolerance: self.relative_tolerance,
            stopping_rule: self.stopping_rule.zip(self.threshold),
            max_iterations: self.max_iterations,
            time_limit: self.time_limit,
            threads: self.threads,
            portable: self.portable,
            keep_iterates: self.iterates,
            progress: Some(monitor.build_progress_callback()),
            ..Settings::default()
        }
    }

    /// Adds the settings that need the model.
    pub(crate) fn load_into(&self, settings: &mut Settings, mdp: &Mdp, monitor: &Monitor) -> Result<()> {
        if let Some(path) = &self.initial_values {
            settings.initial_values = Some(load_answer(path, mdp, Wanted::Values, monitor)?.values()?.into());
        }
        Ok(())
    }
}
