//! The command's error type. Parameters in messages are rendered as command-line flags.

use certmdp::analysis::AnalysisError;
use certmdp::{Argument, ErrorKind, Message, Parameter};
use certmdp_io::printable;

use crate::ExitStatus;
use crate::output::print_stderr;

pub(crate) type Result<T, E = CommandError> = std::result::Result<T, E>;

/// A message that is safe to print, and its exit status.
pub(crate) struct CommandError {
    message: String,
    exit_status: ExitStatus,
}

impl CommandError {
    pub(crate) fn new(message: impl AsRef<str>) -> Self {
        Self { message: printable(message.as_ref()).into(), exit_status: ExitStatus::BadInput }
    }

    pub(crate) fn interrupted(message: impl AsRef<str>) -> Self {
        Self { exit_status: ExitStatus::Interrupted, ..Self::new(message) }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// Prints the message to standard error, and returns the exit status.
    pub(crate) fn print(self) -> ExitStatus {
        print_stderr(format_args!("error: {}", self.message));
        self.exit_status
    }
}

impl From<certmdp::Error> for CommandError {
    fn from(error: certmdp::Error) -> Self {
        let exit_status = if error.kind() == ErrorKind::NotConverged {
            ExitStatus::NotProven
        } else {
            ExitStatus::BadInput
        };
        Self { exit_status, ..Self::new(render_message(&error.to_message())) }
    }
}

impl From<AnalysisError> for CommandError {
    fn from(error: AnalysisError) -> Self {
        match error {
            AnalysisError::Solve(error) => error.into(),
            other => Self { exit_status: ExitStatus::NotProven, ..Self::new(other.to_string()) },
        }
    }
}

impl From<certmdp::ModelError> for CommandError {
    fn from(error: certmdp::ModelError) -> Self {
        Self::new(render_message(&error.message))
    }
}

impl From<certmdp_io::Error> for CommandError {
    /// The message is escaped already, and can have several lines.
    fn from(error: certmdp_io::Error) -> Self {
        Self { message: render_message(&error.to_message()), exit_status: ExitStatus::BadInput }
    }
}

/// The text of a message, with its parameters as command-line flags.
pub(crate) fn render_message(message: &Message) -> String {
    message.render(|Argument { parameter, value }| match value {
        Some(value) => format!("--{} {value}", get_flag_name(*parameter)),
        None => format!("--{}", get_flag_name(*parameter)),
    })
}

fn get_flag_name(parameter: Parameter) -> String {
    match parameter {
        Parameter::KeepIterates => "iterates".into(),
        _ => parameter.name().replace('_', "-"),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_parameter_is_rendered_as_an_existing_flag() {
        let command = crate::Command::command();
        let arguments = command.get_subcommands().flat_map(clap::Command::get_arguments);
        let flags: Vec<_> = arguments.filter_map(clap::Arg::get_long).collect();
        let is_missing = |parameter: &&Parameter| !flags.contains(&&*get_flag_name(**parameter));
        // The command does not explore models.
        assert_eq!(Parameter::ALL.iter().filter(is_missing).collect::<Vec<_>>(), [&Parameter::MaxStates]);
    }
}
