mod output;
mod problem_file;

use std::path::PathBuf;

use certmdp::lqr::{self, Feedback};
use clap::Args;

use self::output::{LqrOutput, LqrSolution};
use self::problem_file::read_problem;
use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{parse_discount, parse_interest_as_discount};
use crate::output::{print_stdout, validate_output_path, write_file, write_json};

/// Find the optimal linear feedback for a linear system with quadratic costs
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
#[command(
    after_help = "The state evolves as x' = Ax + Bu + w, and a period costs x'Qx + u'Ru + 2x'Nu. In TOML:\n\n  \
    A = [[1, 1], [0, 1]]\n  B = [[0.5], [1]]\n  Q = [[1, 0], [0, 1]]\n  R = 0.5\n\n\
    Optional keys: N, noise (the covariance of w), discount, horizon and terminal_cost."
)]
pub(crate) struct Lqr {
    /// A .json or .toml file with the matrices A, B, state_cost (or Q) and control_cost (or R)
    file: PathBuf,
    /// The discount factor, from 0 to 1 [default: the file's, or else 1]
    #[arg(long, value_name = "FACTOR", value_parser = parse_discount)]
    discount: Option<f64>,
    /// An interest rate per period, such as 4%, in place of a discount factor
    #[arg(long, value_name = "RATE%", value_parser = parse_interest_as_discount, conflicts_with = "discount")]
    #[arg(allow_hyphen_values = true)]
    interest: Option<f64>,
    /// The number of stages [default: the file's, or else infinite]
    #[arg(long, value_name = "STAGES")]
    horizon: Option<usize>,
    /// Simulate from this state, such as 1,-0.5
    #[arg(long, value_name = "STATE", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(help_heading = "Simulation")]
    start: Option<Vec<f64>>,
    /// The number of periods to simulate, under an infinite horizon [default: 20]
    #[arg(long, requires = "start", help_heading = "Simulation")]
    periods: Option<usize>,
    /// The seed of the noise
    #[arg(long, default_value_t = 0, requires = "start", help_heading = "Simulation")]
    seed: u64,
    /// Print every row of long tables
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Print one JSON object
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write that object to a .json file
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl From<lqr::Error> for CommandError {
    fn from(error: lqr::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl Lqr {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        if let Some(path) = &self.output {
            validate_output_path(path, &["json"], [&*self.file].into_iter())?;
        }
        let (mut problem, stored_horizon) = read_problem(&self.file)?;
        problem.discount = self.discount.or(self.interest).unwrap_or(problem.discount);
        let horizon = self.horizon.or(stored_horizon);
        if horizon.is_some() && self.periods.is_some() {
            return Err(CommandError::new("a simulation lasts as long as the horizon; omit --periods"));
        }
        let output = monitor.run_stage("Solving", OnInterrupt::Quit, || -> Result<_> {
            let solution = match horizon {
                Some(horizon) => LqrSolution::Finite(problem.solve_for(horizon)?),
                None => LqrSolution::Infinite(problem.solve()?),
            };
            let feedback = match &solution {
                LqrSolution::Finite(schedule) => Feedback::ByStage(&schedule.gains),
                LqrSolution::Infinite(regulator) => {
                    Feedback::Constant(&regulator.gain, self.periods.unwrap_or(20))
                }
            };
            let simulate = |start: &Vec<f64>| problem.simulate(feedback, start, self.seed);
            let trajectory = self.start.as_ref().map(simulate).transpose()?;
            Ok(LqrOutput { discount: problem.discount, solution, trajectory })
        })?;
        if let Some(path) = &self.output {
            write_file(path, monitor, |out| write_json(out, &output))?;
        }
        print_stdout(
            |out| if self.json { write_json(out, &output) } else { output.write_text(out, self.all) },
        )?;
        Ok(ExitStatus::Success)
    }
}
