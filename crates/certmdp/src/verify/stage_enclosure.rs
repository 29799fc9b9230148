//! The checker's backward induction: each state's value is held in two words, with its own error bound.

use certmdp_linalg::backend::Parallelism;

use super::STATES_PER_JOB;
use super::exact::{Expansion, Interval};
use crate::interrupt::InterruptToken;
use crate::model::MAX_VALUE;
use crate::{Error, Mdp, Sense};

/// The relative margin under which plain arithmetic discards clearly worse pairs. It exceeds the rounding error of
/// any row that fits in a model.
const SCREENING_MARGIN: f64 = 1e-5;

/// A reward to maximise, within `error` of `high + low`.
#[derive(Clone, Copy)]
struct Enclosure {
    high: f64,
    low: f64,
    error: f64,
}

impl Enclosure {
    fn from_exact(value: f64) -> Self {
        Self { high: value, low: 0.0, error: 0.0 }
    }

    /// Encloses the difference of the two midpoints.
    fn subtract_midpoint(self, other: Self) -> Interval {
        let mut difference = Expansion::default();
        [self.high, -other.high, self.low, -other.low].into_iter().for_each(|term| difference.add(term));
        difference.enclose()
    }

    /// Encloses the difference of the two exact values.
    fn subtract(self, other: Self) -> Interval {
        self.subtract_midpoint(other).widen((self.error + other.error).next_up())
    }
}

/// The values of one stage.
#[derive(Clone)]
pub(super) struct StageEnclosure {
    sense: Sense,
    values: Vec<Enclosure>,
}

impl StageEnclosure {
    pub(super) fn new(sense: Sense, terminal_values: &[f64]) -> Self {
        let values =
            terminal_values.iter().map(|&value| Enclosure::from_exact(sense.signed(value))).collect();
        Self { sense, values }
    }

    /// One backup under `policy`, which holds pairs, or else under the greedy policy. Returns the chosen pairs.
    pub(super) fn back_up_stage(
        &mut self,
        mdp: &Mdp,
        discount: f64,
        policy: Option<&[u32]>,
    ) -> Result<Vec<usize>, Error> {
        let interrupt = InterruptToken::for_current_thread();
        let back_up_block = |first: usize| -> Vec<(Enclosure, usize)> {
            if interrupt.check().is_err() {
                return Vec::new();
            }
            let mut backup =
                StageBackup { mdp, discount, next_values: &self.values, sums: Default::default() };
            let back_up = |state: usize| match policy.map(|pairs| pairs[state] as usize) {
                _ if mdp.is_terminal(state) => (Enclosure::from_exact(0.0), mdp.pairs(state).start),
                Some(pair) => (backup.enclose_q_value(pair), pair),
                None => backup.maximize(state),
            };
            (first..mdp.n_states().min(first + STATES_PER_JOB)).map(back_up).collect()
        };
        let blocks = Parallelism::ALL.map((0..mdp.n_states()).step_by(STATES_PER_JOB), back_up_block);
        interrupt.check()?;
        let pairs: Vec<usize>;
        (self.values, pairs) = blocks.into_iter().flatten().unzip();
        match self.values.iter().position(|value| value.high.is_nan() || value.high.abs() > MAX_VALUE) {
            Some(state) => Err(Error::Overflow { reward: mdp.reward(pairs[state]).abs(), discount }),
            None => Ok(pairs),
        }
    }

    /// Bounds on a state's exact value, in the model's own sense.
    pub(super) fn get_bounds(&self, state: usize) -> Interval {
        let Enclosure { high, low, error } = self.values[state];
        Interval::point(self.sense.signed(low)).widen(error).add(Interval::point(self.sense.signed(high)))
    }

    /// A bound on the difference between `value` and the exact value of `state`.
    pub(super) fn bound_error(&self, mdp: &Mdp, state: usize, value: f64) -> f64 {
        if mdp.is_terminal(state) {
            return value.abs();
        }
        let difference = self.values[state].subtract(Enclosure::from_exact(self.sense.signed(value)));
        difference.high.max(-difference.low)
    }

    /// A bound on the amount by which these values exceed `other` in any state.
    pub(super) fn bound_excess(&self, mdp: &Mdp, other: &Self) -> f64 {
        let states = (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state));
        states.map(|state| self.values[state].subtract(other.values[state]).high).fold(0.0, f64::max)
    }

    pub(super) fn get_max_error(&self) -> f64 {
        self.values.iter().map(|value| value.error).fold(0.0, f64::max)
    }
}

struct StageBackup<'a> {
    mdp: &'a Mdp,
    discount: f64,
    next_values: &'a [Enclosure],
    sums: [Expansion; 3],
}

impl StageBackup<'_> {
    /// The result also encloses the Q-value of the returned pair.
    fn maximize(&mut self, state: usize) -> (Enclosure, usize) {
        let screened: Vec<_> =
            self.mdp.available_pairs(state).map(|pair| (pair, self.screen(pair))).collect();
        let threshold = screened.iter().map(|(_, bounds)| bounds.low).fold(f64::NEG_INFINITY, f64::max);
        let candidates = screened.into_iter().filter(|(_, bounds)| bounds.high >= threshold);
        let q_values: Vec<_> = candidates.map(|(pair, _)| (self.enclose_q_value(pair), pair)).collect();
        let (mut best, pair) = q_values[1..].iter().fold(q_values[0], |best, &other| {
            if other.0.subtract_midpoint(best.0).low > 0.0 { other } else { best }
        });
        for (other, _) in q_values.into_iter().filter(|&(_, other)| other != pair) {
            best.error = best.error.max(other.subtract_midpoint(best).widen(other.error).high);
        }
        (best, pair)
    }

    fn screen(&self, pair: usize) -> Interval {
        let reward = self.mdp.sense().signed(self.mdp.reward(pair));
        let (mut q_value, mut radius) = (reward, SCREENING_MARGIN * reward.abs() + 1e-300);
        for (next, probability) in self.mdp.outcomes(pair) {
            let Enclosure { high, error, .. } = self.next_values[next];
            q_value += self.discount * probability * high;
            radius += probability * (SCREENING_MARGIN * high.abs() + 2.0 * error);
        }
        Interval::point(q_value.clamp(f64::MIN, f64::MAX)).widen(radius)
    }

    /// `r + g (sum of p v(next)) / (sum of p)`, exact until the division.
    fn enclose_q_value(&mut self, pair: usize) -> Enclosure {
        self.sums.iter_mut().for_each(Expansion::clear);
        let [row_sum, expectation, total] = &mut self.sums;
        let (mut inherited_error, mut count) = (0.0, 2.0);
        for (next, probability) in self.mdp.outcomes(pair) {
            let Enclosure { high, low, error } = self.next_values[next];
            row_sum.add(probability);
            expectation.add_product(probability, high);
            expectation.add_product(probability, low);
            inherited_error += probability * error;
            count += 1.0;
        }
        total.add_multiple(row_sum, self.mdp.sense().signed(self.mdp.reward(pair)));
        total.add_multiple(expectation, self.discount);
        let divisor = row_sum.enclose();
        let high = total.enclose().low / divisor.low;
        total.add_multiple(row_sum, -high);
        let underflow = count * 1e-315;
        let remainder = total.enclose().widen(underflow).divide(divisor);
        let low = remainder.low.midpoint(remainder.high);
        let error =
            (remainder.high - low).max(low - remainder.low) + self.discount * inherited_error / divisor.low;
        Enclosure { high, low, error: error * (1.0 + 2.0 * count * f64::EPSILON) + underflow }
    }
}
