use clap::{Args, Command};
use clap_complete::Shell;

use crate::ExitStatus;
use crate::error::Result;
use crate::output::print_stdout;

/// Print a script that lets a shell complete commands and options
#[derive(Args)]
#[command(after_help = "For example, in ~/.bashrc: source <(certmdp completions bash)")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, mut command: Command) -> Result<ExitStatus> {
        // The generator panics on a write error, so it writes to a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "certmdp", &mut script);
        print_stdout(|out| out.write_all(&script))?;
        Ok(ExitStatus::Success)
    }
}
