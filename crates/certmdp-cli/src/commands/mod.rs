//! One file for each command.

mod analysis;
mod completions;
mod convert;
mod evaluate;
mod example;
mod inspect;
mod lqr;
mod solution_output;
pub(crate) mod solve;
mod verify;

use clap::{CommandFactory, Parser};

use self::analysis::{chain, compare, forecast, report, simulate, sweep};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::Monitor;

/// Solves Markov decision processes exactly, with bounds that hold in floating point.
#[derive(Parser)]
#[command(
    name = "certmdp",
    bin_name = "certmdp",
    version,
    after_help = "Try: certmdp solve --example drone\n\n\
        Exit codes: 0 success, 2 bad input, 3 tolerance not reached or claim not proven."
)]
pub(crate) enum Command {
    Solve(solve::Solve),
    Evaluate(evaluate::Evaluate),
    Verify(verify::Verify),
    Compare(compare::Compare),
    Simulate(simulate::Simulate),
    Forecast(forecast::Forecast),
    Chain(chain::Chain),
    Sweep(sweep::Sweep),
    Report(report::Report),
    Inspect(inspect::Inspect),
    Convert(convert::Convert),
    Example(example::Example),
    Lqr(lqr::Lqr),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        match self {
            Self::Solve(command) => command.run(monitor),
            Self::Evaluate(command) => command.run(monitor),
            Self::Verify(command) => command.run(monitor),
            Self::Compare(command) => command.run(monitor),
            Self::Simulate(command) => command.run(monitor),
            Self::Forecast(command) => command.run(monitor),
            Self::Chain(command) => command.run(monitor),
            Self::Sweep(command) => command.run(monitor),
            Self::Report(command) => command.run(monitor),
            Self::Inspect(command) => command.run(monitor),
            Self::Convert(command) => command.run(monitor),
            Self::Example(command) => command.run(monitor),
            Self::Lqr(command) => command.run(monitor),
            Self::Completions(command) => command.run(Self::command()),
        }
    }
}
