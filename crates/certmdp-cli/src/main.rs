//! The `certmdp` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    certmdp_cli::run(std::env::args_os()).into()
}
