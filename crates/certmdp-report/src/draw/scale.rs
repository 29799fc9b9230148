//! Linear and logarithmic scales, with ticks at round numbers.

use super::Axis;
use crate::number_format::{count_resolving_digits, format_significant};

#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// Whether `low` and `high` are base-10 logarithms.
    is_logarithmic: bool,
}

impl Scale {
    /// The scale from the minimum to the maximum of the finite `numbers`.
    pub(crate) fn from_values(numbers: impl IntoIterator<Item = f64>) -> Self {
        let finite = numbers.into_iter().filter(|number| number.is_finite());
        let extremes = finite.map(|number| (number, number)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = extremes.unwrap_or_default();
        Self { low, high, is_logarithmic: false }
    }

    /// The logarithmic scale over the whole decades that contain the positive `numbers`.
    pub(crate) fn logarithmic(numbers: impl IntoIterator<Item = f64>) -> Self {
        let Self { low, high, .. } = Self::from_values(numbers.into_iter().map(f64::log10));
        Self { low: low.floor(), high: high.ceil().max(low.floor() + 1.0), is_logarithmic: true }
    }

    /// Whether `low` and `high` differ only by rounding error, which a plot must not magnify.
    pub(crate) fn is_flat(self) -> bool {
        self.high - self.low <= 1e-9 * self.max_magnitude() + 1e-300
    }

    pub(crate) fn max_magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Expands both ends to multiples of the tick step.
    pub(crate) fn expand_to_ticks(self) -> Self {
        if self.is_flat() {
            let end = if self.max_magnitude() > 1e-290 { 1.25 * self.high } else { 1.0 };
            return Self::from_values([0.0, end]).expand_to_ticks();
        }
        let step = self.compute_tick_step();
        Self {
            low: (self.low / step + 1e-9).floor() * step,
            high: (self.high / step - 1e-9).ceil() * step,
            ..self
        }
    }

    pub(crate) fn normalize(self, number: f64) -> f64 {
        let position = if self.is_logarithmic { number.log10() } else { number };
        if self.is_flat() && position.is_finite() {
            0.5
        } else {
            (position - self.low) / (self.high - self.low)
        }
    }

    fn compute_tick_step(self) -> f64 {
        round_up_step((self.high - self.low) / 5.0)
    }

    pub(crate) fn build_axis(self, name: &str) -> Axis {
        self.build_axis_with_step(
            name,
            if self.is_logarithmic { self.compute_tick_step().max(1.0) } else { self.compute_tick_step() },
        )
    }

    /// An axis with integer ticks.
    pub(crate) fn build_integer_axis(self, name: &str) -> Axis {
        self.build_axis_with_step(name, self.compute_tick_step().max(1.0))
    }

    fn build_axis_with_step(self, name: &str, step: f64) -> Axis {
        let multiples = (self.low / step - 1e-6).ceil() as i64..=(self.high / step + 1e-6).floor() as i64;
        let numbers = multiples.map(|multiple| multiple as f64 * step);
        let numbers =
            numbers.map(|position| if self.is_logarithmic { 10f64.powf(position) } else { position });
        let digits = count_resolving_digits(self.max_magnitude(), step, 2);
        Axis {
            name: name.into(),
            ticks: numbers.map(|tick| (self.normalize(tick), format_significant(tick, digits))).collect(),
        }
    }
}

/// The smallest number of the form 1, 2 or 5 times a power of ten that is at least `min_step`.
pub(crate) fn round_up_step(min_step: f64) -> f64 {
    let power = 10f64.powf(min_step.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|mantissa| mantissa * power)
        .into_iter()
        .find(|&step| step >= min_step)
        .unwrap_or(10.0 * power)
}
