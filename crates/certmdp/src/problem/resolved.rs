//! The result of resolving a [`Request`](super::Request).

use super::{Error, Horizon, Limit, Objective};
use crate::{Mdp, Parameter, message};

/// Models and a criterion, with every default applied. [`Request::resolve`](super::Request::resolve) builds one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// One model for all stages, or one for each. The targets and the initial distribution are applied to them.
    pub models: Vec<Mdp>,
    /// The objective.
    pub objective: Objective,
    /// Under a finite horizon: the value of each state after the last stage.
    pub terminal_values: Option<Vec<f64>>,
    /// Under a finite horizon: keeps only stage 0 of the solution.
    pub first_stage_only: bool,
    /// With a list, even an empty one, the solution holds the occupancy measure.
    pub constraints: Option<Vec<Limit>>,
}

impl Problem {
    /// The model of stage 0, or of all stages.
    pub fn mdp(&self) -> &Mdp {
        &self.models[0]
    }

    /// The finite-horizon problem, if the objective has a horizon.
    pub fn as_horizon(&self) -> Option<Horizon<'_>> {
        let Objective::Horizon { stages, discount } = self.objective else { return None };
        let (models, terminal_values) = (&self.models[..], self.terminal_values.as_deref());
        Some(Horizon { models, stages, discount, terminal_values, first_stage_only: self.first_stage_only })
    }

    /// Checks that a solve of this problem can resume from a checkpoint.
    pub fn validate_checkpointing(&self) -> Result<(), Error> {
        if self.constraints.is_none() {
            return Ok(());
        }
        Err(Error::incompatible(message!(
            "a solve with constraints or occupancies cannot resume; omit {}",
            Parameter::Checkpoint
        )))
    }
}
