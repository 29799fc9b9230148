//! The options for loading and saving, and their validation.

use std::path::PathBuf;
use std::str::FromStr;

use certmdp::{Parameter, message};

use crate::error::quote_text;
use crate::{Error, Format, Interrupted, Target};

/// Options that select a part of a file, or that accept input which is rejected by default.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The reward model, column or array to optimise. Required if the file has several and declares
    /// no objective.
    pub reward: Option<String>,
    /// Interprets the amounts as costs.
    pub minimize: bool,
    /// Interprets the amounts as rewards. In a file of costs, `reward` requires this or `minimize`.
    pub maximize: bool,
    /// For tasks that do not use rewards: if the objective is ambiguous, every reward is 0.
    pub rewards_optional: bool,
    /// Files of rewards, labels or state variables. They replace those of the same kind that share
    /// the model's stem.
    pub companions: Vec<PathBuf>,
    /// Divides each pair's probabilities by their sum, even if that is further than 1e-5 from 1.
    pub normalize: bool,
    /// Reads a POMDP as its fully observed MDP. Without this, a POMDP is an error.
    pub fully_observed: bool,
    /// In a table, takes states that occur only under `next_state` as terminal, not as typos.
    pub implicit_terminals: bool,
    /// In a table or a workbook, takes names that differ only in case as different, not as typos.
    pub case_sensitive: bool,
    /// In a table with the column `idoutcome`, which of its alternative models to read.
    pub outcome: Option<u64>,
    /// In a workbook, the sheet that holds the table, or the grid of costs or rewards.
    pub sheet: Option<String>,
    /// In a NumPy archive, the array of dense transitions.
    pub transitions: Option<String>,
    /// The order of that array's axes, if its shape is ambiguous.
    pub layout: Option<Layout>,
}

/// The order of the axes of dense transitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// State, action, next state: `sas`.
    StateActionState,
    /// Action, state, next state: `ass`.
    ActionStateState,
    /// State, next state, action: `ssa`.
    StateStateAction,
}

impl Layout {
    pub(crate) const ALL: [Self; 3] =
        [Self::StateActionState, Self::ActionStateState, Self::StateStateAction];

    /// Permutes indices in this layout's order to state, action and next state.
    #[inline]
    pub(crate) fn permute(self, [first, second, third]: [usize; 3]) -> [usize; 3] {
        match self {
            Self::StateActionState => [first, second, third],
            Self::ActionStateState => [second, first, third],
            Self::StateStateAction => [first, third, second],
        }
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let position = ["sas", "ass", "ssa"].iter().position(|&known| known == name);
        let unknown =
            || Error::invalid_input(format!("the layout must be sas, ass or ssa, not {}", quote_text(name)));
        position.map(|position| Self::ALL[position]).ok_or_else(unknown)
    }
}

/// Options for writing a model.
#[derive(Clone, Copy, Default)]
pub struct SaveOptions<'a> {
    /// The format. It overrides the file extension.
    pub target: Option<Target>,
    /// The discount factor to store. It overrides that of the model.
    pub discount: Option<f64>,
    /// Omits the rewards if the format allows it, since they are placeholders.
    pub without_rewards: bool,
    /// In a workbook, the currency symbol for formatting the costs or rewards.
    pub currency: Option<&'a str>,
    /// Returns only the notes on what certmdp cannot read back, and none on what other programs cannot.
    pub only_loss_notes: bool,
    /// A cancellation callback. If it returns true, the write fails and leaves no file.
    pub interrupted: Option<Interrupted<'a>>,
}

/// Rejects a POMDP unless `options.fully_observed` is set. Returns the note for the loaded model.
pub(crate) fn require_fully_observed(options: &LoadOptions) -> Result<String, Error> {
    if options.fully_observed {
        return Ok("this POMDP was read as fully observed; the values only bound those of the POMDP".into());
    }
    Err(Error::invalid_input(message!(
        "this is a POMDP, which cannot be solved. With {}, it is read as a fully observed MDP, in which the \
         state is known, but those values only bound the POMDP's values",
        Parameter::FullyObserved
    )))
}

/// Rejects options that do not apply to `format`. Ignoring one could load a different model than
/// intended.
pub(crate) fn check_options(options: &LoadOptions, format: Format) -> Result<(), Error> {
    let LoadOptions { companions, outcome, sheet, transitions, layout, .. } = options;
    let has_companions = matches!(format, Format::Table | Format::Prism | Format::Storm);
    let unused = [
        ("companions", !companions.is_empty() && !has_companions),
        ("outcome", outcome.is_some() && format != Format::Table),
        ("sheet", sheet.is_some() && !matches!(format, Format::Table | Format::Workbook)),
        ("transitions", transitions.is_some() && format != Format::Npz),
        ("layout", layout.is_some() && format != Format::Npz),
    ];
    match unused.into_iter().find(|&(_, is_unused)| is_unused) {
        Some((option, _)) => Err(Error::invalid_input(format!(
            "the option {option} does not apply to the {format} format; leave it out"
        ))),
        None => Ok(()),
    }
}
