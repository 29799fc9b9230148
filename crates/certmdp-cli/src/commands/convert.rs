use std::io::{self, IsTerminal};
use std::path::PathBuf;

use certmdp_io::{SaveOptions, Target};
use clap::Args;

use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::Monitor;
use crate::options::ModelSourceArgs;
use crate::output::{print_model, print_note, save_model, validate_output_path};

/// Write a model in another format, and report what that format cannot store
#[derive(Args)]
#[command(arg_required_else_help = true)]
pub(crate) struct Convert {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// The file to write: .csv, .tsv, .xlsx, .mdp, .pomdp, .drn, .tra, .pexp, .umb or .npz, optionally with .gz or .xz
    target: Option<PathBuf>,
    /// The same as TARGET
    #[arg(short, long, value_name = "FILE", conflicts_with = "target")]
    output: Option<PathBuf>,
    /// The format, by its extension; without a file, the model goes to standard output
    #[arg(long, value_name = "EXTENSION", value_parser = Target::of_ending)]
    to: Option<Target>,
    /// Store this discount factor with the model
    #[arg(long)]
    discount: Option<f64>,
    /// Replace discounting by a transition to a cemetery state, so that the total reward equals the discounted one
    #[arg(long)]
    cemetery: bool,
    /// In a workbook, show the costs or rewards as currency, with this symbol
    #[arg(long, value_name = "SYMBOL")]
    currency: Option<String>,
}

impl Convert {
    pub(crate) fn run(mut self, monitor: &Monitor) -> Result<ExitStatus> {
        let path =
            self.source.take_second_file(self.target.or(self.output), "").ok().filter(|path| path != "-");
        let target = match (self.to, &path) {
            (Some(target), _) => target,
            (None, Some(path)) => Target::of_path(path)?,
            (None, None) => {
                return Err(CommandError::new("name the file to write, or give a format such as --to drn"));
            }
        };
        match &path {
            // `Target` has already validated the extension.
            Some(path) => validate_output_path(
                path,
                &[&path.extension().unwrap_or_default().to_string_lossy()],
                self.source.files(),
            )?,
            None if target.is_binary() && io::stdout().is_terminal() => {
                return Err(CommandError::new(
                    "this format is binary; name a file, or redirect standard output",
                ));
            }
            None => {}
        }
        let (mut mdp, has_rewards) =
            self.source.load_with_reward_status(target.has_reward_models(), monitor)?;
        if self.cemetery {
            let missing_discount_error = || {
                CommandError::new(
                    "the model stores no discount factor; give --cemetery a --discount, such as 0.95",
                )
            };
            mdp = mdp.with_cemetery(
                self.discount.take().or(mdp.labels().discount).ok_or_else(missing_discount_error)?,
            )?;
        }
        let options = SaveOptions {
            target: Some(target),
            discount: self.discount,
            currency: self.currency.as_deref(),
            without_rewards: !has_rewards,
            ..SaveOptions::default()
        };
        let notes = match &path {
            Some(path) => save_model(path, &mdp, options, monitor)?,
            None => print_model(&mdp, &options)?,
        };
        notes.iter().for_each(print_note);
        Ok(ExitStatus::Success)
    }
}
