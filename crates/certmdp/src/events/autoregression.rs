//! Discretization of an AR(1) process, by the methods of Tauchen (1986) and Rouwenhorst (1995).

use std::f64::consts::FRAC_1_SQRT_2;

use certmdp_linalg::vector::add_multiple;

use super::distributions::compute_binomial_pmf;
use crate::ModelError;
use crate::interrupt::check_interrupt;
use crate::memory::check_available;

const MAX_LEVELS: usize = 2000;

/// The process `y' = mean + persistence * (y - mean) + shock`, with normal shocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Autoregression {
    /// Above -1 and below 1.
    pub persistence: f64,
    /// The standard deviation of a shock.
    pub deviation: f64,
    /// The stationary mean of `y`.
    pub mean: f64,
}

/// A Markov chain over evenly spaced levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// The levels, in increasing order.
    pub values: Vec<f64>,
    /// The transition matrix, by row.
    pub transitions: Vec<Vec<f64>>,
}

impl Autoregression {
    /// Tauchen's method: `n` levels within `width` stationary standard deviations of the mean (usually 3).
    /// Each level receives the probability of the interval of values that are nearest to it.
    pub fn tauchen(self, n: usize, width: f64) -> Result<Chain, ModelError> {
        let offsets = self.compute_offsets(n, width)?;
        let edge = |k: usize| match k {
            0 => f64::NEG_INFINITY,
            _ if k == n => f64::INFINITY,
            _ => offsets[k - 1].midpoint(offsets[k]),
        };
        let row = |from: &f64| {
            let shock = |k| (edge(k) - self.persistence * from) / self.deviation;
            // Each edge's tail away from 0 is computed once, and keeps its relative precision.
            let edges: Vec<_> = (0..=n).map(shock).map(|x| (x, compute_normal_tail(x.abs()))).collect();
            let probability =
                |&[(low, low_tail), (high, high_tail)]: &[(f64, f64); 2]| match (low >= 0.0, high <= 0.0) {
                    (true, _) => low_tail - high_tail,
                    (_, true) => high_tail - low_tail,
                    _ => 1.0 - (low_tail + high_tail),
                };
            edges.array_windows().map(probability).collect()
        };
        Ok(self.build_chain(&offsets, offsets.iter().map(row).collect()))
    }

    /// Rouwenhorst's chain of `n` levels. It has the process's mean, variance and autocorrelation exactly.
    pub fn rouwenhorst(self, n: usize) -> Result<Chain, ModelError> {
        let offsets = self.compute_offsets(n, (n as f64 - 1.0).sqrt())?;
        // A level counts the ones among n - 1 independent two-state chains with this self-transition
        // probability.
        let stay_probability = 1f64.midpoint(self.persistence);
        let row = |on: usize| {
            check_interrupt()?;
            let (mut row, switched_on) =
                (vec![0.0; n], compute_binomial_pmf(n - 1 - on, 1.0 - stay_probability));
            for (still_on, p) in compute_binomial_pmf(on, stay_probability).into_iter().enumerate() {
                add_multiple(&mut row[still_on..], p, &switched_on);
            }
            Ok(row)
        };
        Ok(self.build_chain(&offsets, (0..n).map(row).collect::<Result<_, ModelError>>()?))
    }

    fn compute_offsets(self, n: usize, width: f64) -> Result<Vec<f64>, ModelError> {
        let Self { persistence, deviation, mean } = self;
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        let checks = [
            (
                (2..=MAX_LEVELS).contains(&n),
                format!("the number of levels must be from 2 to {MAX_LEVELS}"),
                n as f64,
            ),
            (persistence.abs() < 1.0, "the persistence must be above -1 and below 1".into(), persistence),
            (is_positive(deviation), "the deviation must be finite and above 0".into(), deviation),
            (is_positive(width), "the width must be finite and above 0".into(), width),
            (mean.is_finite(), "the mean must be finite".into(), mean),
        ];
        if let Some((_, rule, value)) = checks.iter().find(|(is_valid, ..)| !is_valid) {
            return Err(ModelError::new(format!("{rule}, not {value}")));
        }
        check_available(16.0 * (n * n) as f64, 0.0, || format!("a chain of {n} levels"))?;
        let half_width = width * deviation / ((1.0 - persistence) * (1.0 + persistence)).sqrt();
        Ok((0..n).map(|k| half_width * ((2 * k) as f64 / (n - 1) as f64 - 1.0)).collect())
    }

    fn build_chain(self, offsets: &[f64], transitions: Vec<Vec<f64>>) -> Chain {
        Chain { values: offsets.iter().map(|offset| self.mean + offset).collect(), transitions }
    }
}

/// The probability that a standard normal variable exceeds `x`.
fn compute_normal_tail(x: f64) -> f64 {
    0.5 * libm::erfc(x * FRAC_1_SQRT_2)
}
