//! Turns the scheduler's measured rates into probabilities for one period.
//!
//! Durations are exponential: an event with the rate `x` per period occurs within a period with probability
//! `1 - exp(-x)`.

use std::fmt;
use std::str::FromStr;

use super::Scheduler;
use crate::ModelError;

/// The seconds and the tokens that the scheduler's three probabilities refer to.
pub(super) const PERIOD: f64 = 0.1;
pub(super) const PROMPT_TOKENS: f64 = 512.0;
pub(super) const OUTPUT_TOKENS: f64 = 128.0;

/// A request's speed in batches of 1, 4 and 8, relative to its speed in a batch of 1.
const EFFICIENCY: [(f64, f64); 3] = [(1.0, 1.0), (4.0, 0.9578185148211975), (8.0, 0.9385319474356229)];

fn parse_positive(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (1e-9..=1e15).contains(number));
    number.ok_or_else(|| format!("{:?} is not a number from 1e-9 to 1e15", text.trim()))
}

/// An optional measured rate, created by parsing text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measured(Option<f64>);

impl FromStr for Measured {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text != "none").then(|| parse_positive(text)).transpose().map(Self)
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map_or("none".into(), |rate| rate.to_string()))
    }
}

/// Times by batch size, in increasing order of size. Make them by parsing text such as `1:0.02,8:0.03`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenTimes(Vec<(f64, f64)>);

impl FromStr for TokenTimes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self::default());
        }
        let point = |entry: &str| {
            let (size, time) = entry.split_once(':').unwrap_or(("1", entry));
            Ok((parse_positive(size)?, parse_positive(time)?))
        };
        let mut points = text
            .trim_matches(['{', '}'])
            .split([',', '\n'])
            .map(point)
            .collect::<Result<Vec<_>, String>>()?;
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        match points.array_windows().find(|[a, b]| a.0 == b.0) {
            Some([(size, _), _]) => {
                Err(format!("batch size {size} has two times; write size:seconds, as in 1:0.02,8:0.03"))
            }
            None => Ok(Self(points)),
        }
    }
}

impl fmt::Display for TokenTimes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points: Vec<_> = self.0.iter().map(|(size, time)| format!("{size}:{time}")).collect();
        f.write_str(&if points.is_empty() { "none".into() } else { points.join(",") })
    }
}

/// Piecewise linear interpolation, with constant extrapolation.
fn interpolate(points: &[(f64, f64)], x: f64) -> f64 {
    match points.partition_point(|point| point.0 < x) {
        0 => points[0].1,
        after if after == points.len() => points[after - 1].1,
        after => {
            let (low, high) = (points[after - 1], points[after]);
            low.1 + (high.1 - low.1) * (x - low.0) / (high.0 - low.0)
        }
    }
}

/// The probabilities for one period.
pub(super) struct PeriodProbabilities {
    pub(super) arrival: f64,
    pub(super) prefill: f64,
    /// The probability that a given request finishes, by batch size.
    pub(super) decode: Vec<f64>,
}

impl Scheduler {
    pub(super) fn compute_probabilities(&self) -> Result<PeriodProbabilities, ModelError> {
        let defaults = Self::default();
        for (probability_name, is_set, rate_name, is_measured) in [
            (
                "arrival",
                self.arrival != defaults.arrival,
                "arrivals_per_second",
                self.arrivals_per_second.0.is_some(),
            ),
            ("prefill", self.prefill != defaults.prefill, "prefill_speed", self.prefill_speed.0.is_some()),
            ("decode", self.decode != defaults.decode, "token_seconds", !self.token_seconds.0.is_empty()),
        ] {
            if is_set && is_measured {
                return Err(ModelError::new(format!(
                    "{probability_name} and {rate_name} set the same thing; keep one"
                )));
            }
        }
        // `nominal_probability` applies to `nominal_length` tokens, and is rescaled to `length` tokens.
        let probability =
            |speed: Option<f64>, length: f64, nominal_probability: f64, nominal_length: f64| match (
                speed,
                self.period / PERIOD * nominal_length / length,
            ) {
                (Some(speed), _) => -(-speed * self.period / length).exp_m1(),
                (None, 1.0) => nominal_probability,
                (None, scale) => 1.0 - (1.0 - nominal_probability).powf(scale),
            };
        let speeds: Vec<_> = self.token_seconds.0.iter().map(|&(size, time)| (size, 1.0 / time)).collect();
        let decode = |batch: usize| {
            let speed = (!speeds.is_empty()).then(|| interpolate(&speeds, batch as f64));
            let nominal_length = OUTPUT_TOKENS * interpolate(&EFFICIENCY, batch as f64);
            probability(speed, self.output_tokens, self.decode, nominal_length)
        };
        Ok(PeriodProbabilities {
            arrival: probability(self.arrivals_per_second.0, 1.0, self.arrival, 1.0),
            prefill: probability(self.prefill_speed.0, self.prompt_tokens, self.prefill, PROMPT_TOKENS),
            decode: (0..=self.batch_cap).map(decode).collect(),
        })
    }
}
