//! The `certmdp-mpi` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    certmdp_mpi::run(|world| certmdp_cli::run_on_ranks(std::env::args_os(), world, world.threads())).into()
}
