//! The terminal values and the stage models of a finite horizon.

use std::path::{Path, PathBuf};

use certmdp::{Mdp, Request};
use certmdp_io::LoadOptions;
use clap::Args;

use super::{ModelSourceArgs, load_values};
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::output::print_note;

#[derive(Args)]
pub(crate) struct HorizonArgs {
    /// With --horizon: the value of each state after the last stage [default: 0]
    #[arg(long, value_name = "FILE", help_heading = "Objective")]
    terminal_values: Option<PathBuf>,
    /// The model of the next stage, MODEL being that of stage 0. Repeat it for each stage
    #[arg(long, value_name = "FILE", help_heading = "Objective")]
    #[arg(conflicts_with_all = ["reward", "minimize", "maximize", "normalize", "implicit_terminals", "case_sensitive"])]
    stage_model: Vec<PathBuf>,
}

impl HorizonArgs {
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.terminal_values.iter().chain(&self.stage_model).map(PathBuf::as_path)
    }

    /// Reads the files into `request`.
    pub(crate) fn add_to(
        &self,
        request: &mut Request,
        mdp: &Mdp,
        source: &ModelSourceArgs,
        monitor: &Monitor,
    ) -> Result<()> {
        let options = LoadOptions { companions: Vec::new(), ..source.build_load_options(false) };
        for path in &self.stage_model {
            let loaded =
                monitor.run_stage("Reading", OnInterrupt::Quit, || certmdp_io::load(path, &options))?;
            loaded.notes.iter().for_each(print_note);
            request.stage_models.get_or_insert_default().push(loaded.mdp);
        }
        request.terminal_values = load_values(self.terminal_values.as_deref(), mdp, monitor)?;
        Ok(())
    }
}
