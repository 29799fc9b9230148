//! Residuals of the soft Bellman equation.

use super::ball::Ball;
use super::{Interval, ResidualEvaluator, Residuals};

impl ResidualEvaluator<'_> {
    /// Without `given_pair`, the logit policy is checked, whose residual is that of the soft equation.
    pub(super) fn compute_soft_residuals(
        &mut self,
        state: usize,
        given_pair: Option<usize>,
        temperature: f64,
    ) -> Residuals {
        let mdp = self.mdp;
        let pair_residuals: Vec<_> =
            mdp.available_pairs(state).map(|pair| (pair, self.enclose_pair_residual(state, pair))).collect();
        // Log-sum-exp is monotone in each term, so the endpoints of the intervals give its endpoints.
        let enclose_log_sum_exp = |get_endpoint: fn(&Interval) -> f64| {
            let best = pair_residuals
                .iter()
                .map(|(_, residual)| get_endpoint(residual))
                .fold(f64::NEG_INFINITY, f64::max);
            let sum: f64 = pair_residuals
                .iter()
                .map(|(_, residual)| ((get_endpoint(residual) - best) / temperature).exp())
                .sum();
            let count = pair_residuals.len() as f64;
            let error = f64::EPSILON * (count + 8.0) * (1.0 + count.ln());
            Interval::point(sum.ln()).widen(error).scale(temperature).add(Interval::point(best))
        };
        let mut best = Interval {
            low: enclose_log_sum_exp(|residual| residual.low).low,
            high: enclose_log_sum_exp(|residual| residual.high).high,
        };
        // Only a witness of several layers can have residuals far below the rounding error of that logarithm.
        if self.layers.len() > 1 && best.high.max(-best.low) <= temperature {
            let precise = self.enclose_small_soft_residual(state, &pair_residuals, temperature);
            best = Interval { low: best.low.max(precise.low), high: best.high.min(precise.high) };
        }
        let most_probable = pair_residuals.iter().fold(pair_residuals[0], |incumbent, &next| {
            if next.1.low > incumbent.1.low { next } else { incumbent }
        });
        match given_pair {
            Some(pair) => Residuals { best, chosen: self.enclose_pair_residual(state, pair), pair },
            None => Residuals { best, chosen: best, pair: most_probable.0 },
        }
    }

    /// `t log1p(sum of exp(d / t) - 1)`, for pair residuals `d` that are at most about `t`.
    fn enclose_small_soft_residual(
        &mut self,
        state: usize,
        residuals: &[(usize, Interval)],
        temperature: f64,
    ) -> Interval {
        const MIN_EXPONENT: f64 = -70.0;
        let scale =
            Ball::from_float(self.mdp.sense().signed(1.0)).multiply(Ball::from_float(temperature).invert());
        let (mut excess, mut omitted) = (Ball::from_float(-1.0), 0.0);
        for &(pair, residual) in residuals {
            if residual.high < MIN_EXPONENT * temperature {
                omitted += 2.0 * MIN_EXPONENT.exp();
                continue;
            }
            if residual.low < (MIN_EXPONENT - 5.0) * temperature {
                return Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };
            }
            // This leaves the residual's exact numerator and denominator in `sums`.
            self.enclose_exact_residual(state, pair);
            let [row_sum, _, numerator] = self.sums.clone().map(|sum| Ball::from_exact(sum, 0.0));
            excess = excess.add(numerator.multiply(row_sum.invert()).multiply(scale).exp());
        }
        let Interval { low, high } = excess.to_interval().widen(omitted);
        let logarithm = Interval { low: low.ln_1p(), high: high.ln_1p() };
        logarithm.widen(2.0 * f64::EPSILON * logarithm.high.max(-logarithm.low)).scale(temperature)
    }
}
