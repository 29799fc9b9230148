//! Constraints on measures, occupancies, and the initial distribution.

use certmdp::{Limit, Mdp, Request};
use clap::Args;

use super::parse_weighted_states;
use crate::error::Result;

#[derive(Args)]
pub(crate) struct ConstraintArgs {
    /// Keep the expected discounted total of a measure at or below an amount. May be repeated
    #[arg(long, value_name = "MEASURE=AMOUNT", value_parser = parse_constraint, help_heading = "Constraints")]
    at_most: Vec<(String, f64)>,
    /// The same, at or above
    #[arg(long, value_name = "MEASURE=AMOUNT", value_parser = parse_constraint, help_heading = "Constraints")]
    at_least: Vec<(String, f64)>,
    /// The initial state; repeat it with probabilities for an initial distribution [default: the model's]
    #[arg(long, value_name = "STATE[=PROBABILITY]", help_heading = "Constraints")]
    start: Vec<String>,
    /// Also give the expected discounted number of times that each action is chosen in each state
    #[arg(long, help_heading = "Constraints")]
    occupancy: bool,
}

fn parse_constraint(text: &str) -> Result<(String, f64), &'static str> {
    let parts =
        text.rsplit_once('=').and_then(|(name, amount)| Some((name.into(), amount.trim().parse().ok()?)));
    parts.ok_or("write a measure, = and a number with a decimal point, such as drops=0.1")
}

impl ConstraintArgs {
    /// In `--start`, a state without a probability gets 1 / (the number of listed states).
    pub(crate) fn add_to(&self, request: &mut Request, mdp: &Mdp) -> Result<()> {
        let upper_bounds = self.at_most.iter().map(|(measure, amount)| Limit::at_most(measure, *amount));
        let lower_bounds = self.at_least.iter().map(|(measure, amount)| Limit::at_least(measure, *amount));
        request.constraints = upper_bounds.chain(lower_bounds).collect();
        request.occupancy = self.occupancy;
        if !self.start.is_empty() {
            request.start = Some(parse_weighted_states(mdp, &self.start, 1.0 / self.start.len() as f64)?);
        }
        Ok(())
    }
}
