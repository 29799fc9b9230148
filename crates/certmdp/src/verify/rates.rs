//! Exact residuals of a continuous-time model under a discount rate, which bypass the rounding of uniformisation.

use super::{Expansion, Interval, ResidualEvaluator};
use crate::Mdp;

impl ResidualEvaluator<'_> {
    /// `(r + k (q + rho) + sum of rate * (v(next) - v(state)) - rho v(state)) (1 - g) / rho`: the residual of the
    /// exact uniformisation of `original` that has the checker's discount `g`.
    pub(super) fn enclose_rate_residual(
        &mut self,
        original: &Mdp,
        discount_rate: f64,
        state: usize,
        pair: usize,
    ) -> Interval {
        let ((reward_rate, lump), sum) = (original.rate_and_lump(pair), &mut self.sums[0]);
        Expansion::clear(sum);
        sum.add(reward_rate);
        sum.add_product(lump, discount_rate);
        let mut term_count = 1;
        for (next, rate) in original.rates(state, pair) {
            sum.add_product(lump, rate);
            for layer in self.layers {
                sum.add_product(rate, layer.centred[next]);
                sum.add_product(-rate, layer.centred[state]);
            }
            term_count += 1 + self.layers.len();
        }
        for layer in self.layers {
            sum.add_product(-discount_rate, layer.offset);
            sum.add_product(-discount_rate, layer.centred[state]);
        }
        // The discount is at least 1/2, so `1 - discount` is exact.
        let residual = sum.enclose().widen(term_count as f64 * 1e-315).scale(1.0 - self.discount);
        let Interval { low, high } = residual.divide(Interval::point(discount_rate));
        if !(high - low).is_finite() {
            return self.screen_residual(state, pair);
        }
        let sense = original.sense();
        let (low, high) = sense.ordered(sense.signed(low), sense.signed(high));
        Interval { low, high }
    }
}
