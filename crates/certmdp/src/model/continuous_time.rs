//! The data of a continuous-time model, and accessors for its rates and amounts.
//!
//! Its rows are *uniformized*: each rate is divided by `speed`, and the remaining probability is a self-loop.
//! As `speed` is a power of two, the rows hold the rates exactly. Its rewards and measures are per unit of
//! time.

use std::sync::Arc;

use itertools::Either;

use super::Mdp;
use crate::ModelError;
use crate::error::check_len;

/// The data of a continuous-time model besides its uniformized rows. Lists are in the order of the model's
/// input.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// The uniformization rate: a power of two, and at least every pair's exit rate.
    pub speed: f64,
    /// Each pair's rate of real events that do not change the state.
    pub returns: Arc<[f64]>,
    /// Each pair's amount per unit of time and its lump on the decision, if there are such lumps.
    pub decisions: Option<Arc<[(f64, f64)]>>,
}

impl Mdp {
    /// Whether time is continuous: the model came from [`from_rates`](Self::from_rates). Its
    /// [`reward`](Self::reward) and measures are then per unit of time, with lumps at the rate at which they
    /// fall due, and its [`outcomes`](Self::outcomes) are those of one step of the uniformized chain.
    pub fn has_rates(&self) -> bool {
        self.timing.is_some()
    }

    /// With the rows, the rewards and the measures, this is all of a continuous-time model.
    pub fn timing(&self) -> Option<&Timing> {
        self.timing.as_ref()
    }

    /// Reassembles a continuous-time model from its uniformized rows and its [`timing`](Self::timing).
    pub fn with_timing(&self, timing: Timing) -> Result<Self, ModelError> {
        let lumps = timing.decisions.as_ref().map_or(self.n_inputs(), |decisions| decisions.len());
        check_len("lumps", lumps, self.n_inputs(), "pairs")?;
        check_len("rates of return", timing.returns.len(), self.n_inputs(), "pairs")?;
        if timing.speed != round_up_to_power_of_two(timing.speed) {
            return Err(ModelError::new(format!("the speed must be a power of two, not {}", timing.speed)));
        }
        Ok(Self { timing: Some(timing), ..self.clone() })
    }

    /// The next states of a pair of this state, in increasing order, with their non-zero rates. There are none in a
    /// terminal state, or in a discrete-time model.
    pub fn rates(&self, state: usize, pair: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (speed, self_loop_rate) = match (&self.timing, self.input_position(pair)) {
            (Some(timing), Some(input)) => (timing.speed, timing.returns[input]),
            _ => (0.0, 0.0),
        };
        let row = self.outcomes(pair).map(move |(next, p)| (next, p * speed));
        let (before, after) = (
            row.clone().take_while(move |entry| entry.0 < state),
            row.skip_while(move |entry| entry.0 <= state),
        );
        before.chain([(state, self_loop_rate)]).chain(after).filter(|&(_, rate)| rate > 0.0)
    }

    /// The distribution of the state after the next period or, in continuous time, after the next real event.
    pub(crate) fn next_events(&self, state: usize, pair: usize) -> impl Iterator<Item = (usize, f64)> {
        if !self.has_rates() {
            return Either::Left(self.outcomes(pair));
        }
        let total: f64 = self.rates(state, pair).map(|(_, rate)| rate).sum();
        Either::Right(self.rates(state, pair).map(move |(next, rate)| (next, rate / total)))
    }

    /// A pair's amount per unit of time, with the lumps on its transitions; and its lump on the decision.
    pub fn rate_and_lump(&self, pair: usize) -> (f64, f64) {
        let decisions = self.timing.as_ref().and_then(|timing| timing.decisions.as_ref());
        let decision = decisions.zip(self.input_position(pair)).filter(|_| self.is_available(pair));
        decision.map_or((self.reward(pair), 0.0), |(decisions, input)| decisions[input])
    }
}

/// The least power of two that is at least `rate`; 1 if that is not a normal number above 0.
pub(super) fn round_up_to_power_of_two(rate: f64) -> f64 {
    const MANTISSA_MASK: u64 = (1 << 52) - 1;
    if rate.is_normal() && rate > 0.0 {
        f64::from_bits((rate.to_bits() + MANTISSA_MASK) & !MANTISSA_MASK)
    } else {
        1.0
    }
}
