//! Reads values and policies for a given model, in the formats of certmdp and of other tools.

mod columns;
mod entries;
mod json;
mod lookup;
mod rows;
mod saved;
mod state_order;
mod table;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use certmdp::{Claim, Mdp, Objective, Policy, Solution};

use self::rows::Rows;
pub use self::saved::renumber_actions;
use crate::text::Text;
use crate::unpack::map_decoder_error;
use crate::{Error, file};

/// The content that the caller expects. It determines how a list without a header is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// A value for each state.
    Values,
    /// An action for each state.
    Policy,
    /// An initial distribution: a count or probability for each state, as its value. An unlisted
    /// state has 0.
    Start,
}

/// Values, a policy or both, in the order of the model's states, with any bounds that are claimed for them.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// A saved solution's objective, or the objective for the discount factor in another file.
    pub objective: Option<Objective>,
    /// A saved solution's target states, which were made terminal.
    pub targets: Option<Vec<usize>>,
    /// Notes for the user on how the file was interpreted.
    pub notes: Vec<String>,
    path: PathBuf,
    values: Option<Vec<f64>>,
    policy: Option<Choices>,
    /// The policies of the stages after the first.
    later_stages: Vec<Choices>,
    /// A saved solution's randomized policy. `policy` has its most probable actions.
    mixture: Option<Vec<(usize, usize, f64)>>,
    solution: Option<Solution>,
    derived_tables: crate::solution::DerivedTables,
    lower: Option<Vec<f64>>,
    upper: Option<Vec<f64>>,
    error_bound: Option<f64>,
    policy_loss_bound: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
enum Choices {
    Deterministic(Vec<i32>),
    Randomized(Vec<(usize, usize, f64)>),
}

impl Choices {
    fn as_policy(&self) -> Policy<'_> {
        match self {
            Self::Deterministic(actions) => Policy::Deterministic(actions),
            Self::Randomized(choices) => Policy::Randomized(choices),
        }
    }
}

/// Reads values, a policy or both: from a saved solution, other JSON, a table, a workbook or a plain list.
pub fn load_answer(path: impl AsRef<Path>, mdp: &Mdp, expected: Wanted) -> Result<Answer, Error> {
    let answer = file::read_file(path.as_ref(), |file| {
        let mut file = BufReader::new(file);
        if file.fill_buf()?.starts_with(b"PK\x03\x04") {
            let describe = || "reading this workbook".into();
            let size = file.get_ref().metadata()?.len();
            certmdp::memory::check_available(size as f64, 0.0, describe).map_err(Error::invalid_input)?;
            let mut bytes = Vec::with_capacity(size as usize);
            file.read_to_end(&mut bytes)?;
            return table::read(
                Rows::of_workbook(&bytes, expected).map_err(map_decoder_error)?,
                mdp,
                expected,
            );
        }
        let text = Text::open(file)?;
        match text.head().trim_ascii_start() {
            [b'{' | b'[', ..] => json::read(&text.into_bytes()?, mdp, expected),
            _ => table::read(Rows::of_text(&text.into_bytes()?, expected)?, mdp, expected),
        }
    })?;
    Ok(Answer { path: path.as_ref().into(), ..answer })
}

impl Answer {
    /// Whether the file gave values.
    pub fn has_values(&self) -> bool {
        self.values.is_some()
    }

    /// Whether the file gave a policy.
    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    /// The value of each state.
    pub fn values(&self) -> Result<&[f64], Error> {
        self.values
            .as_deref()
            .ok_or_else(|| self.missing_content_error("values; add a column value, or a key \"values\""))
    }

    /// The policy, deterministic or randomized, if it is the same at every stage.
    pub fn policy(&self) -> Result<Policy<'_>, Error> {
        if self.later_stages.iter().any(|later_stages| Some(later_stages) != self.policy.as_ref()) {
            return Err(self.missing_content_error("single policy: its policy changes by stage"));
        }
        Ok(self.policies()?[0])
    }

    /// The policy of each stage; only one if the file has no stages.
    pub fn policies(&self) -> Result<Vec<Policy<'_>>, Error> {
        let first = match (&self.mixture, &self.policy) {
            (Some(mixture), _) => Policy::Randomized(mixture),
            (None, Some(choices)) => choices.as_policy(),
            (None, None) => Policy::Deterministic(self.actions()?),
        };
        Ok([first].into_iter().chain(self.later_stages.iter().map(Choices::as_policy)).collect())
    }

    /// The action of each state, stage after stage, if the policy is deterministic and changes by stage.
    pub fn staged_actions(&self) -> Option<Vec<i32>> {
        let stages = self.policy.iter().chain(&self.later_stages).map(|choices| match choices {
            Choices::Deterministic(actions) => Some(&actions[..]),
            Choices::Randomized(_) => None,
        });
        let stages: Vec<_> = stages.collect::<Option<_>>()?;
        stages.iter().any(|&stage| stage != stages[0]).then(|| stages.concat())
    }

    /// A saved solution's terminal values, unless all are 0.
    pub fn terminal_values(&self) -> Option<&[f64]> {
        let values = &self.solution.as_ref()?.detail.stages()?.terminal_values;
        values.iter().any(|&value| value != 0.0).then_some(values)
    }

    /// The action of each state, if the policy is deterministic.
    pub fn actions(&self) -> Result<&[i32], Error> {
        match &self.policy {
            Some(Choices::Deterministic(actions)) => Ok(actions),
            Some(_) => Err(self.missing_content_error(
                "single action for each state: its policy is randomized, and can only be evaluated",
            )),
            None => Err(self.missing_content_error("policy; add a column action, or a key \"policy\"")),
        }
    }

    /// The claim for [`certmdp::verify`] to check. It requires values.
    pub fn claim(&self) -> Result<Claim<'_>, Error> {
        if let Some(solution) = &self.solution {
            return Ok(Claim::from(solution));
        }
        if !self.later_stages.is_empty() {
            return Err(self.missing_content_error(
                "proof of its stages; check a solution saved as JSON, or evaluate this table",
            ));
        }
        Ok(Claim {
            values: self.values()?,
            policy: self.has_policy().then(|| self.actions()).transpose()?,

            lower: self.lower.as_deref(),
            upper: self.upper.as_deref(),
            error_bound: self.error_bound,
            policy_loss_bound: self.policy_loss_bound,
            ..Claim::default()
        })
    }

    /// Describes each table of a saved solution that does not follow from it: Q-values, advantages, optimal actions
    /// and log choice probabilities. `models` has one model, or one for each stage.
    pub fn check_derived_tables(&self, models: &[Mdp]) -> Vec<String> {
        self.solution.as_ref().map_or_else(Vec::new, |solution| self.derived_tables.check(models, solution))
    }

    /// Whether the file is a saved evaluation, whose bounds are about a policy that it may not hold in full.
    pub fn is_evaluation(&self) -> bool {
        self.solution
            .as_ref()
            .is_some_and(|solution| solution.evaluated && solution.detail.limited().is_none())
    }

    fn missing_content_error(&self, description: &str) -> Error {
        Error::invalid_input(format!("this file has no {description}")).in_file(&self.path)
    }
}
