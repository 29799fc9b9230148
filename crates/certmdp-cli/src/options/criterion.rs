//! The flags that select the criterion. The core resolves them, as a [`Request`].

use certmdp::{Labels, Mdp, Objective, Request, SavedCriterion};
use clap::Args;

use super::{ModelSourceArgs, StateNames};
use crate::error::{Result, render_message};
use crate::monitor::Monitor;
use crate::output::print_note;

#[derive(Args)]
pub(crate) struct CriterionArgs {
    /// The discount factor, from 0 to 1; 1 gives the undiscounted total [default: the model's]
    #[arg(long, value_name = "FACTOR", value_parser = parse_discount, help_heading = "Objective")]
    discount: Option<f64>,
    /// An interest rate per period, such as 4%, in place of a discount factor
    #[arg(long, value_name = "RATE%", value_parser = parse_interest)]
    #[arg(allow_hyphen_values = true, help_heading = "Objective")]
    interest: Option<f64>,
    /// For a continuous-time model: discount a reward at time t by exp(-RATE t)
    #[arg(long, value_name = "RATE", value_parser = parse_discount_rate, help_heading = "Objective")]
    discount_rate: Option<f64>,
    /// Use a finite horizon of this many periods; the discount factor is 1 unless one is given or stored
    #[arg(long, value_name = "STAGES", value_parser = parse_horizon, help_heading = "Objective")]
    horizon: Option<usize>,
    /// Use the long-run average reward per period, or per unit of time
    #[arg(long, help_heading = "Objective")]
    average: bool,
    /// Stop in this set or state, with the value 0; at discount 1 it must be reached. May be repeated
    #[arg(long, value_name = "SET_OR_STATE", help_heading = "Objective")]
    until: Vec<String>,
    /// Use the probability of reaching this set or state: maximised, or minimised with --minimize
    #[arg(long, value_name = "SET_OR_STATE", help_heading = "Objective")]
    reach: Vec<String>,
}

/// A discount factor below this is more often an interest rate given by mistake.
const MIN_PLAUSIBLE_DISCOUNT: f64 = 0.2;

pub(crate) fn parse_discount(text: &str) -> Result<f64, String> {
    if text.contains('%') {
        return Err("a discount is a factor, such as 0.96; for a rate such as 4%, use --interest".into());
    }
    let factor = text.trim().parse().map_err(|_| "give a number with a decimal point, such as 0.95")?;
    Objective::from_discount(factor)
        .and_then(Objective::discount)
        .map_err(|error| render_message(&error.to_message()))
}

/// The percent sign is required: 0.5 could be 0.5% or 50%.
fn parse_interest(text: &str) -> Result<f64, String> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let rate = percent.ok_or("write the rate with a percent sign, such as 4% or 0.5%")? / 100.0;
    let validated = Objective::from_interest(rate).map(|_| rate);
    validated.map_err(|_| "the rate must be above 0%, by enough to give a discount factor below 1".into())
}

pub(crate) fn parse_interest_as_discount(text: &str) -> Result<f64, String> {
    let objective = Objective::from_interest(parse_interest(text)?);
    objective.and_then(Objective::discount).map_err(|error| render_message(&error.to_message()))
}

fn parse_discount_rate(text: &str) -> Result<f64, String> {
    let rate = text.trim().parse().map_err(|_| "give a number per unit of time, such as 0.05 for 5%")?;
    Objective::DiscountRate(rate)
        .discount()
        .map(|_| rate)
        .map_err(|error| render_message(&error.to_message()))
}

fn parse_horizon(text: &str) -> Result<usize, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|&stages| stages > 0)
        .ok_or("give an integer number of periods, at least 1")
}

impl CriterionArgs {
    /// Validates the flags, loads the model, and applies the targets. `--reach` needs no rewards.
    pub(crate) fn load_model(&self, source: &ModelSourceArgs, monitor: &Monitor) -> Result<Mdp> {
        self.build_request_with_targets(&[], source).validate()?;
        self.warn_on_low_discount();
        self.apply_targets(if self.reach.is_empty() {
            source.load(monitor)?
        } else {
            source.load_with_reward_status(true, monitor)?.0
        })
    }

    /// Loads the model and resolves its objective.
    pub(crate) fn load_with_objective(
        &self,
        source: &ModelSourceArgs,
        monitor: &Monitor,
    ) -> Result<(Mdp, Objective)> {
        let mdp = self.load_model(source, monitor)?;
        let objective = self.resolve_objective(&mdp, source, None)?;
        Ok((mdp, objective))
    }

    /// The model in which the states of `--until` or `--reach` are terminal.
    pub(crate) fn apply_targets(&self, mdp: Mdp) -> Result<Mdp> {
        let (flag, names) =
            if self.reach.is_empty() { ("--until", &self.until) } else { ("--reach", &self.reach) };
        if names.is_empty() {
            return Ok(mdp);
        }
        let state_names = StateNames::new(&mdp, flag);
        let sets =
            names.iter().map(|name| state_names.find_set_or_state(name)).collect::<Result<Vec<_>>>()?;
        Ok(mdp.until(&sets.concat())?)
    }

    /// The flags as a request. The targets must have been applied to `mdp`.
    pub(crate) fn build_request(&self, mdp: &Mdp, source: &ModelSourceArgs) -> Request {
        self.build_request_with_targets(mdp.targets().unwrap_or_default(), source)
    }

    /// The objective, with defaults from `saved` and then from the model.
    pub(crate) fn resolve_objective(
        &self,
        mdp: &Mdp,
        source: &ModelSourceArgs,
        saved: Option<Objective>,
    ) -> Result<Objective> {
        let saved = SavedCriterion { objective: saved, ..SavedCriterion::default() };
        let request = Request { saved, ..self.build_request(mdp, source) };
        let objective = request.resolve_objective(mdp.labels().discount, mdp.has_rates())?;
        mdp.check_objective(objective)?;
        Ok(objective)
    }

    /// The objective for a distributed model, of which a rank has only the labels.
    pub(crate) fn resolve_distributed_objective(
        &self,
        labels: &Labels,
        source: &ModelSourceArgs,
    ) -> Result<Objective> {
        self.warn_on_low_discount();
        Ok(self.build_request_with_targets(&[], source).resolve_objective(labels.discount, false)?)
    }

    fn build_request_with_targets(&self, targets: &[usize], source: &ModelSourceArgs) -> Request {
        let has_reach = !self.reach.is_empty();
        Request {
            discount: self.discount,
            interest: self.interest,
            discount_rate: self.discount_rate,
            horizon: self.horizon,
            average: self.average,
            until: (!self.until.is_empty()).then(|| targets.to_vec()),
            reach: has_reach.then(|| targets.to_vec()),
            // Without `--reach`, the flag is an option of the reader.
            minimize: has_reach.then_some(source.minimize),
            ..Request::default()
        }
    }

    fn warn_on_low_discount(&self) {
        if let Some(discount) =
            self.discount.filter(|discount| (1e-4..MIN_PLAUSIBLE_DISCOUNT).contains(discount))
        {
            let percent = (discount * 1e8).round() / 1e6;
            print_note(format!(
                "a discount factor of {discount} gives an effective horizon of about 1 period; if it is an interest rate, use --interest {percent}%"
            ));
        }
    }
}
