//! Resolves the parameters that a user gave into a [`Problem`]. Every front end uses these rules.
//!
//! A parameter that is not given is taken from a saved solution, and then from the model. To add a parameter, add
//! its field to [`Request`], its entry to `list_given_parameters`, and its row to `CONFLICTS`.

use super::{Error, Limit, Objective, Problem};
use crate::{Mdp, Parameter, Sense, message};

/// Each parameter, with those that cannot be given together with it.
const CONFLICTS: &[(Parameter, &[Parameter])] = {
    use Parameter::*;
    &[
        (Discount, &[Interest]),
        (DiscountRate, &[Discount, Interest, Horizon, Temperature, Average, Reach]),
        (Reach, &[Discount, Interest, Horizon, Temperature, Average, Until]),
        (Average, &[Discount, Interest, Horizon, Temperature]),
        (Temperature, &[Horizon]),
    ]
};

/// The parameters that select a criterion, as a user gave them.
///
/// ```
/// use certmdp::{Objective, Request, Settings, examples};
///
/// let drone = examples::find("drone")?.build(&[])?;
/// let problem = Request { horizon: Some(3), ..Request::default() }.resolve(&drone)?;
/// assert_eq!(problem.objective, Objective::Horizon { stages: 3, discount: 0.9 });
/// assert!(problem.solve(&Settings::default())?.converged());
/// # Ok::<(), certmdp::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The discount factor, from 0 to 1. Without a horizon, 1 selects the total reward.
    pub discount: Option<f64>,
    /// An interest rate per period: 0.04 gives the discount factor 1 / 1.04.
    pub interest: Option<f64>,
    /// The discount rate of a continuous-time model.
    pub discount_rate: Option<f64>,
    /// The number of stages. The discount factor then defaults to 1 if the model stores none.
    pub horizon: Option<usize>,
    /// Selects the long-run average reward.
    pub average: bool,
    /// States that are made terminal, with the value 0.
    pub until: Option<Vec<usize>>,
    /// Selects the probability of reaching these states.
    pub reach: Option<Vec<usize>>,
    /// With `reach`: whether the probability is minimized. By default it is maximized.
    pub minimize: Option<bool>,
    /// Selects the soft Bellman equation.
    pub temperature: Option<f64>,
    /// The models of stages 1, 2, and so on. The horizon then defaults to the number of models.
    pub stage_models: Option<Vec<Mdp>>,
    /// With a horizon: the value of each state after the last stage.
    pub terminal_values: Option<Vec<f64>>,
    /// With a horizon: keeps only stage 0 of the solution.
    pub first_stage_only: bool,
    /// Constraints on the expected discounted totals of measures.
    pub constraints: Vec<Limit>,
    /// Also computes the occupancy measure.
    pub occupancy: bool,
    /// The initial distribution as `(state, probability)`, in place of the model's.
    pub start: Option<Vec<(usize, f64)>>,
    /// Defaults that take precedence over the model's.
    pub saved: SavedCriterion,
}

/// The criterion of a saved solution, with states in the model's order.
#[derive(Clone, Debug, Default)]
pub struct SavedCriterion {
    /// Supplies each of its parameters that is not given, and does not conflict with a given one.
    pub objective: Option<Objective>,
    /// Used unless `until` or `reach` is given.
    pub targets: Option<Vec<usize>>,
    /// Used under a finite horizon, unless `terminal_values` is given.
    pub terminal_values: Option<Vec<f64>>,
}

impl Request {
    /// Checks what can be checked without a model: that no two parameters conflict.
    pub fn validate(&self) -> Result<(), Error> {
        for parameter in self.list_given_parameters() {
            if let Some(other) = self.find_conflict(parameter) {
                return Err(Error::incompatible(message!("give {} or {}, not both", parameter, other)));
            }
        }
        if self.minimize.is_some() && self.reach.is_none() {
            return Err(Error::incompatible(message!(
                "{} requires {}; otherwise the model specifies whether it holds costs",
                Parameter::Minimize,
                Parameter::Reach
            )));
        }
        Ok(())
    }

    /// The problem that the request describes. `mdp` is the model of stage 0, or of all stages.
    pub fn resolve(self, mdp: &Mdp) -> Result<Problem, Error> {
        let objective = self.resolve_objective(mdp.labels().discount, mdp.has_rates())?;
        let has_horizon = objective.horizon().is_some();
        let needs_horizon = |parameter: &Parameter| {
            !has_horizon && matches!(parameter, Parameter::TerminalValues | Parameter::FirstStageOnly)
        };
        if let Some(parameter) = self.list_given_parameters().find(needs_horizon) {
            return Err(Error::incompatible(message!("{} requires {}", parameter, Parameter::Horizon)));
        }
        let mut first = self.apply_targets(mdp)?;
        if let Some(start) = &self.start {
            first = first.with_start(start)?;
        }
        let mut models = vec![first];
        for model in self.stage_models.into_iter().flatten() {
            models.push(match models[0].targets() {
                Some(targets) => model.until(targets)?,
                None => model,
            });
        }
        Ok(Problem {
            models,
            objective,
            terminal_values: self.terminal_values.or(self.saved.terminal_values.filter(|_| has_horizon)),
            first_stage_only: self.first_stage_only,
            constraints: (self.occupancy || !self.constraints.is_empty()).then_some(self.constraints),
        })
    }

    /// The model in which the request's target states are terminal. Applying it twice changes nothing more.
    pub fn apply_targets(&self, mdp: &Mdp) -> Result<Mdp, Error> {
        Ok(match self.reach.as_ref().or(self.until.as_ref()).or(self.saved.targets.as_ref()) {
            Some(targets) => mdp.until(targets)?,
            None => mdp.clone(),
        })
    }

    /// The validated objective, for a model that stores `model_discount`.
    pub fn resolve_objective(
        &self,
        model_discount: Option<f64>,
        is_continuous_time: bool,
    ) -> Result<Objective, Error> {
        self.validate()?;
        let objective = if self.reach.is_some() {
            Objective::Reach(if self.minimize == Some(true) { Sense::Minimize } else { Sense::Maximize })
        } else if let Some(rate) = self.discount_rate {
            Objective::DiscountRate(rate)
        } else if self.average {
            Objective::Average
        } else {
            self.resolve_discounted(model_discount, is_continuous_time)?
        };
        objective.discount().map(|_| objective)
    }

    /// The objective that the discount factor, the horizon and the temperature select.
    fn resolve_discounted(
        &self,
        model_discount: Option<f64>,
        is_continuous_time: bool,
    ) -> Result<Objective, Error> {
        let mut discount = match self.interest {
            Some(rate) => Some(Objective::from_interest(rate)?.discount()?),
            None => self.discount,
        };
        let (mut horizon, mut temperature) = (self.get_horizon(), self.temperature);
        if let Some(saved) = self.saved.objective {
            if (discount, horizon, temperature) == (None, None, None) {
                return Ok(saved);
            }
            let is_compatible = |parameter| self.find_conflict(parameter).is_none();
            discount = discount.or(Some(saved.discount()?));
            horizon = horizon.or(saved.horizon().filter(|_| is_compatible(Parameter::Horizon)));
            temperature =
                temperature.or(saved.temperature().filter(|_| is_compatible(Parameter::Temperature)));
        }
        let objective = match (horizon, discount.or(model_discount)) {
            (Some(stages), discount) => Objective::Horizon { stages, discount: discount.unwrap_or(1.0) },
            (None, Some(discount)) => Objective::from_discount(discount)?,
            (None, None) => return Err(build_missing_criterion_error(is_continuous_time)),
        };
        temperature.map_or(Ok(objective), |temperature| objective.with_temperature(temperature))
    }

    fn get_horizon(&self) -> Option<usize> {
        self.horizon.or(self.stage_models.as_ref().map(|later| 1 + later.len()))
    }

    fn list_given_parameters(&self) -> impl Iterator<Item = Parameter> {
        let parameters = [
            (Parameter::Discount, self.discount.is_some()),
            (Parameter::Interest, self.interest.is_some()),
            (Parameter::DiscountRate, self.discount_rate.is_some()),
            (Parameter::Horizon, self.get_horizon().is_some()),
            (Parameter::Average, self.average),
            (Parameter::Until, self.until.is_some()),
            (Parameter::Reach, self.reach.is_some()),
            (Parameter::Temperature, self.temperature.is_some()),
            (Parameter::TerminalValues, self.terminal_values.is_some()),
            (Parameter::FirstStageOnly, self.first_stage_only),
        ];
        parameters.into_iter().filter_map(|(parameter, is_given)| is_given.then_some(parameter))
    }

    /// The first given parameter that conflicts with `parameter`.
    fn find_conflict(&self, parameter: Parameter) -> Option<Parameter> {
        let excludes = |a, b| CONFLICTS.iter().any(|(key, others)| *key == a && others.contains(&b));
        self.list_given_parameters().find(|&other| excludes(parameter, other) || excludes(other, parameter))
    }
}

fn build_missing_criterion_error(is_continuous_time: bool) -> Error {
    use Parameter::*;
    Error::missing_parameter(if is_continuous_time {
        message!(
            "the model is continuous-time; give {}, for example, or {}, or {} for the total",
            DiscountRate.with_value(0.05),
            Average,
            Discount.with_value(1)
        )
    } else {
        message!(
            "the model stores no discount factor; give {}, for example, or {}; or else {}, {}, or {} for the total",
            Discount.with_value(0.95),
            Interest,
            Horizon,
            Average,
            Discount.with_value(1)
        )
    })
}
