//! The `certmdp` command, as a library, so that the Python package can ship it too.

mod commands;
mod distributed;
mod error;
mod monitor;
mod options;
mod output;
mod render;

use std::ffi::OsString;

use clap::Parser;

use commands::Command;
pub use distributed::run_on_ranks;
use monitor::Monitor;

/// The exit codes.
#[derive(Clone, Copy)]
enum ExitStatus {
    Success = 0,
    BadInput = 2,
    NotProven = 3,
    /// 128 + SIGINT, which shells report for a process that Ctrl-C terminated.
    Interrupted = 130,
}

/// Runs the command and returns its exit code. The first argument is the program's name.
///
/// Installs a SIGINT handler: Ctrl-C stops a solve early, and at other times terminates the process.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let command = match Command::try_parse_from(arguments.into_iter().map(Into::<OsString>::into)) {
        Ok(command) => command,
        Err(error) => return print_usage_error(&error) as u8,
    };
    Monitor::run(|monitor| command.run(monitor)).unwrap_or_else(error::CommandError::print) as u8
}

/// Prints a usage error, or the help or version text, which clap also returns as an error.
fn print_usage_error(error: &clap::Error) -> ExitStatus {
    if error.use_stderr() {
        // The message quotes arguments, which a glob may have taken from file names with control characters.
        error.to_string().lines().map(certmdp_io::printable).for_each(output::print_stderr);
        return ExitStatus::BadInput;
    }
    // A failure to print cannot be reported.
    let _ = error.print();
    ExitStatus::Success
}

/// Runs the manual's Rust snippets as doctests, since this crate depends on all the libraries.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/clusters.md")]
#[doc = include_str!("../../../docs/examples.md")]
#[doc = include_str!("../../../docs/report.md")]
struct Manual;
