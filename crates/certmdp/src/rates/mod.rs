//! Uniformisation (Jensen, 1953): a continuous-time problem is solved as the equivalent discrete-time one, and the
//! solution is converted back to units of time. The bounds include the rounding of that conversion: see
//! `docs/certificate.md`.
//!
//! With the uniformisation rate `L`, a pair with the reward rate `r`, the total rate `q` and the decision lump `k`
//! has the reward `(r + k (q + rho)) / (L + rho)` per step, and the discount rate `rho` becomes the factor `L / (L +
//! rho)`.

mod correction;
mod holding;
mod residual;

pub(crate) use holding::compute_continuous_q_values;

use crate::monitor::SolveMonitor;
use crate::{
    Detail, Error, Mdp, Message, ModelError, Objective, Parameter, Policy, Settings, Solution, message,
};

impl Mdp {
    /// Validates `objective`, and that it matches the model: discrete-time or continuous-time.
    pub fn check_objective(&self, objective: Objective) -> Result<(), Error> {
        objective.discount()?;
        let message = match (objective, self.has_rates()) {
            (Objective::DiscountRate(_), false) => {
                message!(
                    "{} requires a continuous-time model, and this one has probabilities; give {} or {}",
                    Parameter::DiscountRate,
                    Parameter::Discount,
                    Parameter::Interest
                )
            }
            (Objective::Discounted(_), true) => {
                message!(
                    "{} and {} are per period, and this model is continuous-time; give {}, which is ln(1 + i) for the \
                 interest i per unit of time, or use {}",
                    Parameter::Discount,
                    Parameter::Interest,
                    Parameter::DiscountRate,
                    Parameter::Average
                )
            }
            (Objective::Horizon { .. } | Objective::Soft { .. }, true) => message!(
                "{} requires a discrete-time model, and this one is continuous-time; use {} or {} instead",
                if objective.horizon().is_some() { Parameter::Horizon } else { Parameter::Temperature },
                Parameter::DiscountRate,
                Parameter::Average
            ),
            _ => return Ok(()),
        };
        Err(Error::incompatible(message))
    }

    /// Returns an error for a continuous-time model. `task` names the operation that needs discrete time.
    pub fn require_periods(&self, task: impl Into<Message>) -> Result<(), Error> {
        if !self.has_rates() {
            return Ok(());
        }
        Err(Error::incompatible(message!(
            "{} requires a discrete-time model, and this one is continuous-time; solve, evaluate and compare \
             accept it, under a discount rate or the long-run average",
            task.into()
        )))
    }
}

/// The discrete-time equivalent of a continuous-time problem, with the same state and pair indices.
pub(crate) struct UniformizedProblem {
    pub(crate) mdp: Mdp,
    pub(crate) objective: Objective,
    /// The continuous-time model.
    original: Mdp,
    original_objective: Objective,
    /// The expected discounted duration of a step.
    pub(crate) duration: f64,
}

impl UniformizedProblem {
    /// Validates the objective. Returns `None` for a discrete-time model.
    pub(crate) fn new(mdp: &Mdp, original_objective: Objective) -> Result<Option<Self>, Error> {
        mdp.check_objective(original_objective)?;
        let Some(timing) = mdp.timing() else { return Ok(None) };
        let (mut uniformized, mut objective, mut duration) =
            (mdp.to_discrete_time(), original_objective, 1.0 / timing.speed);
        if let Objective::DiscountRate(rate) = original_objective {
            uniformized = mdp.reuniformize(|max_exit_rate| {
                // The margin keeps the exact probability of staying non-negative.
                let (discount, speed) = choose_uniformization_rate(
                    max_exit_rate * (1.0 + correction::get_relative_error(mdp)),
                    rate,
                )?;
                (objective, duration) = (Objective::Discounted(discount), (1.0 - discount) / rate);
                Ok::<_, Error>(speed)
            })?;
        } else if !matches!(original_objective, Objective::Reach(_)) {
            validate_sojourns(mdp)?;
        }
        // The gain is per unit of time, so reward rates are not scaled under the average criterion.
        let scale = if original_objective == Objective::Average { 1.0 } else { duration };
        let discount_rate = original_objective.discount_rate().unwrap_or(0.0);
        let (mut rewards, mut remainders) = (vec![0.0; mdp.n_pairs()], vec![0.0; mdp.n_pairs()]);
        for state in 0..mdp.n_states() {
            for pair in mdp.available_pairs(state) {
                let (rounded, remainder) = residual::split_reward_rate(mdp, state, pair, discount_rate);
                (rewards[pair], remainders[pair]) = (rounded * scale, mdp.sense().signed(remainder * scale));
            }
        }
        uniformized =
            uniformized.with_amounts(|pair| rewards[pair], mdp.sense())?.with_scaled_measures(scale);
        if original_objective.is_undiscounted() {
            uniformized = uniformized.with_reward_remainders(Some(remainders));
        }
        Ok(Some(Self { mdp: uniformized, objective, original: mdp.clone(), original_objective, duration }))
    }

    /// The factor that converts an amount per unit of time to one per step, and visits to time.
    pub(crate) fn get_amount_scale(&self) -> f64 {
        if self.original_objective == Objective::Average { 1.0 } else { self.duration }
    }

    /// The factor that converts uniformised values to the original units. It differs from 1 only for a bias.
    fn get_value_scale(&self) -> f64 {
        self.duration / self.get_amount_scale()
    }

    fn convert_settings(&self, settings: &Settings) -> Result<Settings, Error> {
        if settings.stopping_rule.is_some() {
            return Err(Error::incompatible(message!(
                "{} tests the change in one period, and this model is continuous-time; give {}",
                Parameter::StoppingRule,
                Parameter::Tolerance
            )));
        }
        let mut settings = settings.clone();
        settings.initial_values.iter_mut().flatten().for_each(|value| *value /= self.get_value_scale());
        Ok(settings)
    }

    /// Converts a uniformised solution to the original units. Gains and their bounds need no conversion.
    fn convert_solution(&self, mut solution: Solution) -> Solution {
        solution.objective = self.original_objective;
        solution.values.iter_mut().for_each(|value| *value *= self.get_value_scale());
        for iterate in &mut solution.iterates {
            iterate.values.iter_mut().for_each(|value| *value *= self.get_value_scale());
            iterate.q_values = None;
        }
        if let Detail::Program(program) = &mut solution.detail {
            program.visits.iter_mut().for_each(|visits| *visits *= self.duration);
        }
        solution
    }

    /// The inverse of [`Self::convert_solution`], for the values and the objective.
    pub(crate) fn convert_to_steps(&self, solution: &Solution) -> Solution {
        let mut converted = Solution { objective: self.objective, ..solution.clone() };
        converted.values.iter_mut().for_each(|value| *value /= self.get_value_scale());
        converted
    }

    /// Runs `solver` on the uniformised model, and returns bounds that hold for the continuous-time model.
    pub(crate) fn run_solver(
        &self,
        settings: &Settings,
        solver: impl Fn(&Mdp, Objective, &Settings) -> Result<Solution, Error>,
    ) -> Result<Solution, Error> {
        let settings = self.convert_settings(settings)?;
        let solution = match self.original_objective {
            Objective::DiscountRate(_) => self.solve_discounted(&settings, solver)?,
            _ => correction::accept_unconverged(solver(&self.mdp, self.objective, &settings))?,
        };
        Solution::require_converged(self.convert_solution(solution))
    }
}

/// Evaluates `policy` in each of the continuous-time `models`, within one time limit.
pub(crate) fn evaluate_each(
    models: impl Iterator<Item = Result<Mdp, ModelError>>,
    policy: Policy,
    objective: Objective,
    settings: &Settings,
) -> Result<Vec<Solution>, Error> {
    let monitor = SolveMonitor::new(settings);
    let evaluate_model = |model: Result<Mdp, ModelError>| {
        let Settings { progress, time_limit, .. } = monitor.build_inner_settings();
        let settings = Settings { progress, time_limit, ..settings.clone() };
        let mut solution = crate::evaluate(&model?, policy, objective, &settings)?;
        solution.certificate.policy_loss_bound = f64::INFINITY;
        Ok(solution)
    };
    models.map(evaluate_model).collect()
}

/// A discount factor, and a uniformisation rate `speed >= max_exit_rate` at which it equals the discount rate
/// `rate`.
///
/// Rounding `speed / (speed + rate)` would change `1 - discount`, and so every value, by a relative error of about
/// `1e-16 speed / rate`. So the factor is fixed first, where `1 - discount` is exact, and `speed` is derived from
/// it.
fn choose_uniformization_rate(max_exit_rate: f64, rate: f64) -> Result<(f64, f64), Error> {
    let mut discount = (max_exit_rate / (max_exit_rate + rate)).max(0.5);
    while discount < 1.0 {
        let speed = rate * discount / (1.0 - discount);
        if speed >= max_exit_rate {
            return Ok((discount, speed));
        }
        discount = discount.next_up();
    }
    Err(Error::invalid_value(message!(
        "with events at the rate {max_exit_rate}, {} gives a discount factor too near 1 for floating point; use {}",
        Parameter::DiscountRate.with_value(format_args!("{rate:e}")),
        Parameter::Average
    )))
}

/// Without discounting, no reward rate is equivalent to a lump that is paid once before an infinite sojourn.
fn validate_sojourns(mdp: &Mdp) -> Result<(), ModelError> {
    for state in 0..mdp.n_states() {
        let has_unpaid_lump =
            |&pair: &usize| mdp.rate_and_lump(pair).1 != 0.0 && mdp.rates(state, pair).next().is_none();
        if let Some(pair) = mdp.available_pairs(state).find(has_unpaid_lump) {
            let message = "the decision has a lump but no rates, which needs a discount rate; to pay it and stop, give \
                        it a rate to a terminal state";
            return Err(mdp.labels().error(state, mdp.action(pair), message));
        }
    }
    Ok(())
}
