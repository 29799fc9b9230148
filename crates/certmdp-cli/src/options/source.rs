//! The source of the model: a file, standard input or a built-in example.

use std::path::{Path, PathBuf};

use certmdp::{Mdp, examples};
use certmdp_io::{Answer, Layout, LoadOptions, Loaded, Wanted};
use clap::Args;

use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::output::print_note;

#[derive(Args)]
pub(crate) struct ModelSourceArgs {
    /// A table, an .xlsx workbook, a Cassandra, DRN, .tra, UMB or .npz file, or - for standard input
    model: Option<PathBuf>,
    /// Use a built-in example in place of MODEL
    #[arg(long, value_name = "NAME", help_heading = "Model", long_help = format_example_names())]
    example: Option<String>,
    #[command(flatten)]
    parameters: ExampleParameterArgs,
    /// The reward model or measure to optimise; in a model of costs, add --minimize or --maximize
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    reward: Option<String>,
    /// Treat the rewards as costs, and minimise them
    #[arg(long, help_heading = "Model")]
    pub(crate) minimize: bool,
    /// Treat the amounts as rewards, and maximise them, even in a model of costs
    #[arg(long, conflicts_with = "minimize", help_heading = "Model")]
    maximize: bool,
    /// Divide every row of probabilities by its sum, however far that is from 1
    #[arg(long, conflicts_with = "example", help_heading = "Model")]
    normalize: bool,
    /// Read a POMDP as the MDP in which the state is known; its values only bound those of the POMDP
    #[arg(long, conflicts_with = "example", help_heading = "Model")]
    fully_observed: bool,
    /// Treat states that occur only as next states as terminal
    #[arg(long, conflicts_with = "example", help_heading = "Model")]
    implicit_terminals: bool,
    /// Treat names that differ only in case as distinct
    #[arg(long, conflicts_with = "example", help_heading = "Model")]
    case_sensitive: bool,
    /// A file of rewards, labels or state variables, in place of those found by the model's stem; repeatable
    #[arg(
        long,
        value_name = "FILE",
        alias = "companion",
        conflicts_with = "example",
        help_heading = "Model"
    )]
    companions: Vec<PathBuf>,
    /// The sheet of the workbook that holds the table, or the grid of costs or rewards
    #[arg(long, value_name = "NAME", conflicts_with = "example", help_heading = "Model")]
    sheet: Option<String>,
    /// Which of the alternative models in a table's column idoutcome to read
    #[arg(long, value_name = "NUMBER", conflicts_with = "example", help_heading = "Model")]
    outcome: Option<u64>,
    /// The array of an .npz file that holds dense transitions
    #[arg(long, value_name = "NAME", conflicts_with = "example", help_heading = "Model")]
    transitions: Option<String>,
    /// The order of that array's axes: sas, ass or ssa (s for a state, a for the action)
    #[arg(long, value_name = "AXES", conflicts_with = "example", help_heading = "Model")]
    layout: Option<Layout>,
}

pub(crate) fn format_example_names() -> String {
    let names: Vec<_> = examples::ALL.iter().map(|example| example.name).collect();
    format!("A built-in example: {}", names.join(", "))
}

impl ModelSourceArgs {
    /// The file that follows the model. With `--example` it is the first positional argument, which clap parsed as MODEL.
    pub(crate) fn take_second_file(
        &mut self,
        explicit_path: Option<PathBuf>,
        content: &str,
    ) -> Result<PathBuf> {
        let file = explicit_path.or_else(|| self.model.take_if(|_| self.example.is_some()));
        file.ok_or_else(|| {
            CommandError::new(format!("give the model, then the file that contains {content}"))
        })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        // Standard input may be redirected from a file.
        let model =
            self.model.as_deref().map(|path| if path == "-" { Path::new("/dev/stdin") } else { path });
        self.parameters.files().chain(model).chain(self.companions.iter().map(PathBuf::as_path))
    }

    pub(crate) fn load(&self, monitor: &Monitor) -> Result<Mdp> {
        match self.load_with_reward_status(false, monitor)? {
            (mdp, true) => Ok(mdp),
            (_, false) => Err(CommandError::new(
                "there is nothing to optimise without rewards; name their file with --companions, or ask for the \
                 probability of reaching a set with --reach",
            )),
        }
    }

    /// The model, and whether it has rewards. With `rewards_optional`, missing rewards are read as zeros.
    pub(crate) fn load_with_reward_status(
        &self,
        rewards_optional: bool,
        monitor: &Monitor,
    ) -> Result<(Mdp, bool)> {
        match (&self.model, &self.example) {
            (None, Some(name)) => {
                let example = self.parameters.build_example(name, monitor)?;
                Ok((certmdp_io::choose_reward(example, &self.build_load_options(false))?, true))
            }
            (Some(path), Some(_)) if path.to_string_lossy().contains('=') => Err(CommandError::new(format!(
                "each parameter needs its own --set; write --set {}",
                path.display()
            ))),
            (Some(_), Some(_)) => Err(CommandError::new("give a model file or --example, not both")),
            (None, None) => {
                Err(CommandError::new("give a model file, or a built-in one such as --example drone"))
            }
            (Some(_), None) if !self.parameters.is_empty() => {
                Err(CommandError::new("--set changes a built-in example, not a file; use it with --example"))
            }
            (Some(path), None) => {
                self.read_file(path, rewards_optional, monitor).map(|loaded| (loaded.mdp, loaded.has_rewards))
            }
        }
    }

    /// Whether a parameter of the example is an integer, and a function that builds the model for a value of it.
    pub(crate) fn build_parameter_sweep<'a>(
        &'a self,
        parameter: &'a str,
    ) -> Result<(bool, impl Fn(f64) -> Result<Mdp> + 'a)> {
        let example =
            examples::find(self.example.as_ref().filter(|_| self.model.is_none()).ok_or_else(|| {
                CommandError::new(
                    "only the discount of a file can be swept; other parameters belong to an --example",
                )
            })?)?;
        let fixed_assignments = self.parameters.read_values()?;
        let is_integer =
            example.parameters().iter().any(|candidate| candidate.is_whole && candidate.is_set_by(parameter));
        Ok((is_integer, move |value: f64| {
            let value = value.to_string();
            let assignments: Vec<_> = fixed_assignments
                .iter()
                .map(|(name, text)| (*name, &**text))
                .chain([(parameter, &*value)])
                .collect();
            Ok(certmdp_io::choose_reward(example.build(&assignments)?, &self.build_load_options(false))?)
        }))
    }

    /// The arguments for a distributed load, in which each rank reads its own partition.
    pub(crate) fn get_path_and_load_options(&self) -> Result<(&Path, LoadOptions)> {
        Ok((
            self.model.as_deref().ok_or_else(|| CommandError::new("give a model file"))?,
            self.build_load_options(false),
        ))
    }

    pub(super) fn build_load_options(&self, rewards_optional: bool) -> LoadOptions {
        LoadOptions {
            reward: self.reward.clone(),
            minimize: self.minimize,
            maximize: self.maximize,
            rewards_optional,
            companions: self.companions.clone(),
            normalize: self.normalize,
            fully_observed: self.fully_observed,
            implicit_terminals: self.implicit_terminals,
            case_sensitive: self.case_sensitive,
            outcome: self.outcome,
            sheet: self.sheet.clone(),
            transitions: self.transitions.clone(),
            layout: self.layout,
        }
    }

    fn read_file(&self, path: &Path, rewards_optional: bool, monitor: &Monitor) -> Result<Loaded> {
        if let Some(example) =
            path.to_str().and_then(|name| examples::find(name).ok()).filter(|_| !path.exists())
        {
            let (path, name) = (path.display(), example.name);
            return Err(CommandError::new(format!(
                "there is no file {path}; for the built-in example, write --example {name}"
            )));
        }
        let options = self.build_load_options(rewards_optional);
        let loaded = monitor.run_stage("Reading", OnInterrupt::Quit, || match path.to_str() {
            Some("-") => certmdp_io::read(std::io::stdin().lock(), &options),
            _ => certmdp_io::load(path, &options),
        })?;
        loaded.notes.iter().for_each(print_note);
        Ok(loaded)
    }
}

#[derive(Args)]
pub(crate) struct ExampleParameterArgs {
    /// Set a parameter of the example; NAME=@FILE reads the value from a file
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_assignment, help_heading = "Model")]
    set: Vec<(String, String)>,
}

fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, = and a value, such as states=1000")?;
    Ok((name.into(), value.into()))
}

impl ExampleParameterArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    /// The files that values are read from.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.set.iter().filter_map(|(_, value)| value.strip_prefix('@')).map(Path::new)
    }

    fn read_values(&self) -> Result<Vec<(&str, String)>> {
        let read_value =
            |value: &String| value.strip_prefix('@').map_or_else(|| Ok(value.clone()), certmdp_io::read_text);
        self.set.iter().map(|(name, value)| Ok((&**name, read_value(value)?))).collect()
    }

    pub(crate) fn build_example(&self, name: &str, monitor: &Monitor) -> Result<Mdp> {
        let (example, values) = (examples::find(name)?, self.read_values()?);
        let parameters: Vec<_> = values.iter().map(|(name, text)| (*name, &**text)).collect();
        Ok(monitor.run_stage("Building", OnInterrupt::Quit, || example.build(&parameters))?)
    }
}

/// Reads values or a policy for a model.
pub(crate) fn load_answer(path: &Path, mdp: &Mdp, content: Wanted, monitor: &Monitor) -> Result<Answer> {
    let answer =
        monitor.run_stage("Reading", OnInterrupt::Quit, || certmdp_io::load_answer(path, mdp, content))?;
    answer.notes.iter().for_each(print_note);
    Ok(answer)
}

/// Reads a number for each state, if `path` is present.
pub(crate) fn load_values(path: Option<&Path>, mdp: &Mdp, monitor: &Monitor) -> Result<Option<Vec<f64>>> {
    path.map(|path| Ok(load_answer(path, mdp, Wanted::Values, monitor)?.values()?.to_vec())).transpose()
}
