//! The settings that apply to solving but not to evaluating.

use std::path::{Path, PathBuf};

use certmdp::{Mdp, Method, Settings};
use certmdp_io::Wanted;
use clap::Args;

use super::{StateNames, build_enum_parser, load_answer};
use crate::error::Result;
use crate::monitor::Monitor;

#[derive(Args)]
pub(crate) struct AlgorithmArgs {
    /// The algorithm
    #[arg(long, value_parser = build_enum_parser(Method::ALL, Method::name), default_value_t, help_heading = "Algorithm")]
    method: Method,
    /// Start from the policy in this file
    #[arg(long, value_name = "FILE", help_heading = "Algorithm")]
    initial_policy: Option<PathBuf>,
    /// For relaxed-value-iteration: take 1/ALPHA of each step; at least 1
    #[arg(long, value_name = "ALPHA", help_heading = "Algorithm")]
    relaxation: Option<f64>,
    /// For asynchronous: the states of a sweep, as comma-separated names, as @FILE with one per line, or `reverse`
    #[arg(long, value_name = "STATES", help_heading = "Algorithm")]
    order: Option<String>,
    /// For modified-policy-iteration: the sweeps per iteration; the last number repeats [default: 20]
    #[arg(long, value_name = "N,...", value_delimiter = ',', help_heading = "Algorithm")]
    sweeps: Option<Vec<usize>>,
}

impl AlgorithmArgs {
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.initial_policy.as_deref().into_iter().chain(self.get_order_file())
    }

    /// The settings that need no model. The order is present but empty, so that they can be validated.
    pub(crate) fn build_settings(&self, shared: Settings) -> Settings {
        Settings {
            method: self.method,
            relaxation: self.relaxation,
            order: self.order.as_ref().map(|_| Vec::new()),
            sweeps: self.sweeps.clone(),
            ..shared
        }
    }

    /// Adds the settings that need the model.
    pub(crate) fn load_into(&self, settings: &mut Settings, mdp: &Mdp, monitor: &Monitor) -> Result<()> {
        if let Some(path) = &self.initial_policy {
            settings.initial_policy =
                Some(load_answer(path, mdp, Wanted::Policy, monitor)?.actions()?.into());
        }
        settings.order = match (self.order.as_deref(), self.get_order_file()) {
            (None, _) => None,
            (Some("reverse"), _) => Some((0..mdp.n_states()).rev().collect()),
            (_, Some(path)) => Some(find_states(certmdp_io::read_text(path)?.lines(), mdp)?),
            (Some(list), None) => Some(find_states(split_names(list), mdp)?),
        };
        Ok(())
    }

    fn get_order_file(&self) -> Option<&Path> {
        self.order.as_ref()?.strip_prefix('@').map(Path::new)
    }
}

/// Splits at commas, but not inside a name such as "(2, 3)".
fn split_names(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth <= 0
    })
}

fn find_states<'a>(names: impl Iterator<Item = &'a str>, mdp: &Mdp) -> Result<Vec<usize>> {
    let state_names = StateNames::new(mdp, "--order");
    names.map(str::trim).filter(|name| !name.is_empty()).map(|name| state_names.find_state(name)).collect()
}
