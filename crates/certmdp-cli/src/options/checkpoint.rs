//! Checkpoints: saving a long solve periodically, and resuming it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use certmdp::Settings;
use certmdp_io::{CheckpointFile, Identity, printable};
use clap::Args;

use super::solver::parse_duration;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::output::print_note;
use crate::render::numbers::count;

#[derive(Args)]
pub(crate) struct CheckpointArgs {
    /// Save a discounted solve to this file periodically, and resume from the file if it exists
    #[arg(long, value_name = "FILE", help_heading = "Stopping")]
    checkpoint: Option<PathBuf>,
    /// The time between two checkpoints, such as 90s, 10m or 2h [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    #[arg(requires = "checkpoint", help_heading = "Stopping")]
    checkpoint_every: Option<Duration>,
}

impl CheckpointArgs {
    pub(crate) fn file(&self) -> Option<&Path> {
        self.checkpoint.as_deref()
    }

    /// Needs no model, so a bad path is reported before the model is loaded.
    pub(crate) fn validate_path(&self) -> Result<()> {
        Ok(self.file().map_or(Ok(()), CheckpointFile::check_path)?)
    }

    pub(crate) fn attach(
        &self,
        settings: &mut Settings,
        identity: impl FnOnce() -> Identity,
        monitor: &Monitor,
    ) -> Result<()> {
        let Some(path) = self.file() else { return Ok(()) };
        let interval = self.checkpoint_every.unwrap_or(CheckpointFile::INTERVAL);
        let on_save_error = |error| print_note(format!("a checkpoint could not be saved: {error}"));
        let resumed = monitor.run_stage("Preparing checkpoints", OnInterrupt::Quit, || {
            CheckpointFile::new(path, identity())?.attach(settings, interval, on_save_error)
        })?;
        if let Some(progress) = resumed {
            let (path, iterations) = (path.to_string_lossy(), count(progress.iterations, "iteration"));
            print_note(format!("resuming from {}, which was saved after {iterations}", printable(&path)));
        }
        Ok(())
    }
}
