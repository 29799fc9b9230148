//! The `certmdp-mpi` command without the MPI transport: `certmdp solve`, restricted to the options that work on a
//! distributed model.

use std::ffi::OsString;

use certmdp::cluster::{Exchange, first_failure};
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, error::ErrorKind};

use crate::commands::solve::Solve;
use crate::error::{CommandError, Result};
use crate::monitor::Monitor;
use crate::{ExitStatus, output, print_usage_error};

const SUPPORTED_OPTIONS: [&str; 22] = [
    "model",
    "reward",
    "minimize",
    "maximize",
    "normalize",
    "fully_observed",
    "discount",
    "interest",
    "json",
    "output",
    "all",
    "verbose",
    "tolerance",
    "relative_tolerance",
    "stopping_rule",
    "threshold",
    "max_iterations",
    "time_limit",
    "threads",
    "portable",
    "checkpoint",
    "checkpoint_every",
];

/// Solves a discounted Markov decision process on several machines, with bounds that hold in floating point.
#[derive(Parser)]
#[command(name = "certmdp-mpi", bin_name = "certmdp-mpi", version)]
#[command(after_help = "Try: mpiexec -n 4 certmdp-mpi solve model.umb --discount 0.999")]
enum Command {
    Solve(Solve),
}

/// Runs `certmdp-mpi` on one rank, with `threads` as the default thread count, and returns its exit code.
///
/// Only rank 0 prints and writes. Ctrl-C is handled as in [`run`](crate::run).
pub fn run_on_ranks(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    exchange: &'static dyn Exchange,
    threads: usize,
) -> u8 {
    if exchange.rank() > 0 {
        output::mute_stderr();
    }
    let parsed = parse_arguments(arguments.into_iter().map(Into::into));
    let first_error = first_failure(exchange, parsed.as_ref().err().map(|_| "the command line is invalid"));
    let result = match (parsed, first_error) {
        (Err(error), Some((0, _))) if exchange.rank() == 0 => Ok(print_usage_error(&error)),
        (_, Some((0, _))) => Ok(ExitStatus::Success),
        (_, Some((rank, message))) => Err(build_rank_error(rank, &message)),
        (parsed, None) => {
            let Command::Solve(solve) = parsed.expect("no rank failed");
            Monitor::run(|monitor| solve.run_distributed(exchange, threads, monitor))
        }
    };
    let exit = result.unwrap_or_else(CommandError::print);
    // Launchers combine the ranks' codes in different ways, but all propagate a single non-zero one.
    (if exchange.rank() == 0 { exit } else { ExitStatus::Success }) as u8
}

fn parse_arguments(arguments: impl Iterator<Item = OsString>) -> Result<Command, clap::Error> {
    let is_supported = |option: &clap::Arg| SUPPORTED_OPTIONS.contains(&option.get_id().as_str());
    let mut command = Command::command().mut_subcommand("solve", |solve| {
        let solve = solve.mut_args(|option| if is_supported(&option) { option } else { option.hide(true) });
        solve
            .mut_arg("model", |model| model.help("A UMB file, which every rank can read").required(true))
            .mut_arg("discount", |discount| {
                discount.help("The discount factor, below 1 [default: the model's]")
            })
            .mut_arg("threads", |threads| {
                threads.help("The maximum number of threads per rank [default: cores / ranks per machine]")
            })
    });
    let matches = command.try_get_matches_from_mut(arguments)?;
    let solve_matches = matches.subcommand_matches("solve");
    let is_on_command_line = |option: &&clap::Arg| {
        solve_matches.and_then(|solve_matches| solve_matches.value_source(option.get_id().as_str()))
            == Some(ValueSource::CommandLine)
    };
    let unsupported = command
        .get_subcommands()
        .flat_map(clap::Command::get_arguments)
        .filter(|option| option.is_hide_set());
    match unsupported.filter(is_on_command_line).find_map(clap::Arg::get_long) {
        Some(name) => Err(clap::Error::raw(
            ErrorKind::ArgumentConflict,
            format!("--{name} is not available in a distributed solve; use certmdp solve\n"),
        )),
        None => Command::from_arg_matches(&matches),
    }
}

/// Fails on every rank if any rank failed, so that no rank deadlocks waiting for one that has returned.
pub(crate) fn all_reduce_error<T>(exchange: &dyn Exchange, local_result: Result<T>) -> Result<T> {
    match first_failure(exchange, local_result.as_ref().err().map(CommandError::message)) {
        Some((rank, message)) if rank != exchange.rank() => Err(build_rank_error(rank, &message)),
        _ => local_result,
    }
}

fn build_rank_error(rank: usize, message: &str) -> CommandError {
    CommandError::new(format!("on rank {rank}: {}", message.replace('\n', "; ")))
}
