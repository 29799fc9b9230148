//! A finite horizon, with what [`Objective::Horizon`] leaves out.

use crate::{Error, Mdp, ModelError, Objective};

/// A finite-horizon problem. [`Objective::Horizon`] is short for the one that [`new`](Self::new) gives.
///
/// ```
/// use certmdp::{Detail, Horizon, Settings, examples};
///
/// let factory = examples::find("factory")?.build(&[])?;
/// let horizon = Horizon { terminal_values: Some(&[20.0, 0.0]), ..Horizon::new(&factory, 3, 1.0) };
/// let Detail::Stages(stages) = horizon.solve(&Settings::default())?.detail else { unreachable!() };
/// assert_eq!(stages.values_at(2), [23.0, 10.0]);
/// # Ok::<(), certmdp::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Horizon<'a> {
    /// One model for all stages, or one for each. They have the same states, actions and terminal states.
    pub models: &'a [Mdp],
    /// The number of decisions. Stage 0 is the first.
    pub stages: usize,
    /// The discount factor, from 0 to 1.
    pub discount: f64,
    /// What each state is worth after the last decision; by default 0, as it must be in a terminal state.
    pub terminal_values: Option<&'a [f64]>,
    /// Keeps only the first stage, so that memory does not grow with the horizon.
    pub first_stage_only: bool,
}

impl<'a> Horizon<'a> {
    /// The problem with one model and no terminal values, of which every stage is kept.
    pub fn new(mdp: &'a Mdp, stages: usize, discount: f64) -> Self {
        let models = std::slice::from_ref(mdp);
        Self { models, stages, discount, terminal_values: None, first_stage_only: false }
    }

    pub(crate) fn model(&self, stage: usize) -> &'a Mdp {
        &self.models[stage.min(self.models.len() - 1)]
    }

    pub(crate) fn objective(&self) -> Objective {
        Objective::Horizon { stages: self.stages, discount: self.discount }
    }

    pub(crate) fn check_count(&self, item_name: &str, count: usize) -> Result<(), ModelError> {
        if count == 1 || count == self.stages {
            return Ok(());
        }
        let stages = self.stages;
        Err(ModelError::new(format!(
            "there are {count} {item_name} for {stages} stages; give one, or one for each"
        )))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.objective().discount()?;
        self.models.iter().try_for_each(|mdp| mdp.check_objective(self.objective()))?;
        self.check_count("models", self.models.len())?;
        let first = self.model(0);
        for (stage, other) in self.models.iter().enumerate().skip(1) {
            let (first_labels, other_labels) = (first.labels(), other.labels());
            let differences = [
                (
                    "states",
                    first.n_states() != other.n_states()
                        || first_labels.state_names != other_labels.state_names,
                ),
                ("state coordinates", first_labels.coordinates != other_labels.coordinates),
                ("action names", first_labels.action_names != other_labels.action_names),
                ("terminal states", first.transitions.terminals != other.transitions.terminals),
                ("sense (rewards or costs)", first.sense() != other.sense()),
            ];
            if let Some((property, _)) = differences.into_iter().find(|&(_, differs)| differs) {
                let text = format!(
                    "the models of stages 0 and {stage} must have the same {property}, in the same order"
                );
                return Err(ModelError::new(text).into());
            }
        }
        let Some(values) = self.terminal_values else { return Ok(()) };
        first.check_values(values)?;
        match first
            .transitions
            .terminals
            .iter()
            .map(|&state| state as usize)
            .find(|&state| values[state] != 0.0)
        {
            Some(state) => {
                let text = format!(
                    "its terminal value is {}, but the process has ended there and earns nothing; give 0, and \
                     pay the amount on the way in",
                    values[state]
                );
                Err(first.labels().error(state, None, text).into())
            }
            None => Ok(()),
        }
    }
}
