//! What to optimise. It is separate from the model, so that a new discount factor rebuilds nothing.

use crate::{Error, Mdp, Parameter, Sense, message};

/// The criterion by which policies are ranked. To stop the process in some states, see
/// [`Mdp::until`](crate::Mdp::until).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Objective {
    /// The expected sum of rewards, each multiplied by this discount factor once for every period of delay.
    Discounted(f64),
    /// For a [continuous-time model](crate::Mdp::from_rates): a reward at the time `t` counts `exp(-rate t)` times.
    DiscountRate(f64),
    /// The expected sum of all rewards. It can be infinite.
    Total,
    /// The highest or the lowest probability of reaching the model's [targets](crate::Mdp::until).
    /// Rewards play no part.
    Reach(Sense),
    /// The reward per period, or per unit of time, in the long run.
    Average,
    /// The expected sum of the rewards of the first `stages` periods. For terminal values or a model that
    /// changes by stage, see [`Horizon`](crate::Horizon).
    Horizon {
        /// The number of decisions, at least 1.
        stages: usize,
        /// The discount factor, from 0 to 1.
        discount: f64,
    },
    /// The discounted objective, where each period also pays `temperature` times the entropy of the choice.
    /// Its Bellman equation has a log-sum-exp for the maximum, and its optimal policy is a logit.
    Soft {
        /// The discount factor, at least 0 and below 1.
        discount: f64,
        /// Above 0, in the units of the rewards.
        temperature: f64,
    },
}

impl Objective {
    /// The discounted objective, or the total one for a discount of 1.
    pub fn from_discount(discount: f64) -> Result<Self, Error> {
        let objective = if discount == 1.0 { Self::Total } else { Self::Discounted(discount) };
        objective.discount().map(|_| objective)
    }

    /// The discounted objective for an interest rate per period: 0.04 gives the discount 1 / 1.04.
    pub fn from_interest(rate: f64) -> Result<Self, Error> {
        if 1.0 + rate > 1.0 && rate.is_finite() {
            return Ok(Self::Discounted(1.0 / (1.0 + rate)));
        }
        Err(Error::invalid_value(message!(
            "{} must be above 0, by enough to give a discount factor below 1, not {rate:?}",
            Parameter::Interest
        )))
    }

    /// The soft objective that has this one's discount.
    pub fn with_temperature(self, temperature: f64) -> Result<Self, Error> {
        let (Self::Discounted(discount) | Self::Soft { discount, .. }) = self else {
            return Err(Error::incompatible(message!(
                "{} requires a discount factor below 1 and no horizon, but the criterion is {:?}",
                Parameter::Temperature,
                self.name()
            )));
        };
        let soft = Self::Soft { discount, temperature };
        soft.discount().map(|_| soft)
    }

    /// Validates the objective, and returns the discount factor, which is the weight of the next period: 1 where nothing is discounted. For a
    /// discount rate it is the weight of one unit of time ahead, which serves only to describe it.
    pub fn discount(self) -> Result<f64, Error> {
        match self {
            Self::Discounted(discount) if (0.0..1.0).contains(&discount) => Ok(discount),
            Self::Discounted(1.0) => Err(Error::invalid_value(message!(
                "this operation requires {} below 1, such as 0.95",
                Parameter::Discount
            ))),
            Self::Discounted(discount) => Err(Error::invalid_value(message!(
                "{} must be from 0 to 1, not {discount}; it is the weight of the next period, such as 0.95",
                Parameter::Discount
            ))),
            Self::DiscountRate(rate) if (1e-100..=1e100).contains(&rate) => Ok((-rate).exp()),
            Self::DiscountRate(rate) => Err(Error::invalid_value(message!(
                "{} must be from 1e-100 to 1e100, such as 0.05, not {rate:?}; for no discounting, use {}",
                Parameter::DiscountRate,
                Parameter::Average
            ))),
            Self::Total | Self::Reach(_) | Self::Average => Ok(1.0),
            Self::Horizon { stages: 0, .. } => {
                Err(Error::invalid_value(message!("{} must be at least 1", Parameter::Horizon)))
            }
            Self::Horizon { discount, .. } => Self::from_discount(discount).map(|_| discount),
            Self::Soft { discount, temperature } if temperature > 0.0 && temperature.is_finite() => {
                Self::Discounted(discount).discount()
            }
            Self::Soft { temperature, .. } => Err(Error::invalid_value(message!(
                "{} must be a finite number above 0, not {temperature}; for a plain maximum, omit it",
                Parameter::Temperature
            ))),
        }
    }

    /// The criterion's name in files: "discounted", "discount-rate", "total", "reach", "average", "horizon" or "soft".
    pub fn name(self) -> &'static str {
        match self {
            Self::Discounted(_) => "discounted",
            Self::DiscountRate(_) => "discount-rate",
            Self::Total => "total",
            Self::Reach(_) => "reach",
            Self::Average => "average",
            Self::Horizon { .. } => "horizon",
            Self::Soft { .. } => "soft",
        }
    }

    /// The discount rate, if that is what this is.
    pub fn discount_rate(self) -> Option<f64> {
        if let Self::DiscountRate(rate) = self { Some(rate) } else { None }
    }

    /// The number of stages, if it is finite.
    pub fn horizon(self) -> Option<usize> {
        if let Self::Horizon { stages, .. } = self { Some(stages) } else { None }
    }

    /// The temperature of the soft objective.
    pub fn temperature(self) -> Option<f64> {
        if let Self::Soft { temperature, .. } = self { Some(temperature) } else { None }
    }

    /// The checked objective that has this [`name`](Self::name), from those of the parts that it needs.
    /// For a discount rate, `discount` is that rate.
    pub fn from_parts(
        name: &str,
        discount: f64,
        horizon: Option<usize>,
        temperature: Option<f64>,
        sense: Sense,
    ) -> Result<Self, Error> {
        let (stages, temperature) = (horizon.unwrap_or(0), temperature.unwrap_or(0.0));
        let candidates = [
            Self::Discounted(discount),
            Self::DiscountRate(discount),
            Self::Total,
            Self::Reach(sense),
            Self::Average,
            Self::Horizon { stages, discount },
            Self::Soft { discount, temperature },
        ];
        let found = candidates.into_iter().find(|objective| objective.name() == name);
        let objective =
            found.ok_or_else(|| Error::invalid_value(format!("there is no criterion {name:?}")))?;
        objective.discount().map(|_| objective)
    }

    /// The sense in which it ranks a model's values.
    pub(crate) fn sense_in(self, mdp: &Mdp) -> Sense {
        if let Self::Reach(sense) = self { sense } else { mdp.sense() }
    }

    pub(crate) fn is_undiscounted(self) -> bool {
        matches!(self, Self::Total | Self::Reach(_) | Self::Average)
    }
}

impl Mdp {
    /// The model whose total reward is this one's discounted reward: each period, the process moves to a new
    /// last state, the *cemetery*, with probability `1 - discount`. Its probabilities are rounded products.
    pub fn with_cemetery(&self, discount: f64) -> Result<Self, Error> {
        self.require_periods("a cemetery")?;
        Ok(self.add_cemetery(Objective::Discounted(discount).discount()?)?)
    }
}
