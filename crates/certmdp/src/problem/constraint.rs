//! Constraints on measures, and their Lagrangian relaxation.

use std::fmt;

use itertools::Itertools;

use crate::{Error, Mdp};

/// The side of its amount on which a total must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// An upper bound.
    AtMost,
    /// A lower bound.
    AtLeast,
}

/// A constraint on the expected discounted total of a measure, under the initial distribution.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// The name of one of the model's [measures](Mdp::measures).
    pub measure: String,
    /// Whether it is an upper or a lower bound.
    pub side: Side,
    /// In the units of the measure.
    pub amount: f64,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::AtMost { "at most" } else { "at least" })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", self.measure, self.side, self.amount)
    }
}

impl Limit {
    /// An upper bound.
    pub fn at_most(measure: impl Into<String>, amount: f64) -> Self {
        Self { measure: measure.into(), side: Side::AtMost, amount }
    }

    /// A lower bound.
    pub fn at_least(measure: impl Into<String>, amount: f64) -> Self {
        Self { measure: measure.into(), side: Side::AtLeast, amount }
    }

    /// The factor that makes it an upper bound.
    pub(crate) fn sign(&self) -> f64 {
        if self.side == Side::AtMost { 1.0 } else { -1.0 }
    }

    /// The measure's amount for each pair, after validating the constraint.
    pub(crate) fn amounts<'a>(&self, mdp: &'a Mdp) -> Result<&'a [f64], Error> {
        if self.amount.is_nan() || self.amount.abs() > crate::model::MAX_VALUE {
            return Err(Error::invalid_value(format!("the constraint \"{self}\" must have a finite amount")));
        }
        Ok(mdp.amounts_of(&self.measure)?)
    }
}

impl Mdp {
    /// The Lagrangian relaxation: `reward_weight` times the rewards, less each constraint's price times its measure.
    /// Its rewards are rounded towards the better side, so that its optimum bounds the exact one.
    pub(crate) fn build_lagrangian(
        &self,
        reward_weight: f64,
        limits: &[Limit],
        prices: &[f64],
    ) -> Result<Self, Error> {
        let amounts: Vec<_> = limits.iter().map(|limit| limit.amounts(self)).try_collect()?;
        let compute_reward = |pair: usize| {
            let reward = reward_weight * self.rewards.values[pair];
            let charges = (0..limits.len()).map(|k| limits[k].sign() * prices[k] * amounts[k][pair]);
            let (net, magnitude) = charges.fold((reward, reward.abs()), |(net, magnitude), charge| {
                (net - charge, magnitude + charge.abs())
            });
            self.sense().signed(net + (limits.len() + 2) as f64 * f64::EPSILON * magnitude)
        };
        Ok(self.with_amounts(compute_reward, self.sense())?)
    }
}
