//! The soft backup of a small correction, with a rounding error proportional to that correction.
//!
//! An ordinary log-sum-exp has an error proportional to the temperature `t`, which iterative refinement does not
//! reduce. Let `d` be the pairs' residuals at the base values, `rho = t log sum exp(d / t)` the soft residual, and
//! `pi = exp((d - rho) / t)` the logit policy there. For a correction with discounted expectations `x`,
//!
//! ```text
//! t log sum exp((d + x) / t)  =  rho + t log1p(sum pi expm1(x / t))
//! ```
//!
//! Only `rho` needs extended precision, and it is computed once.

use std::ops::Range;

use certmdp_linalg::backend::compute_block_len;

use crate::Layer;
use crate::bellman::precision::compute_double_word_residual;
use crate::bellman::{StoredOperator, TripleWordSum};

/// A pair with a lower `d / t` is left out of `rho`.
const MIN_EXPONENT: f64 = -63.0;
/// The error allowed for each term of the sum of exponentials. It covers the pairs that are left out, and exceeds the
/// checker's own error.
const TERM_ERROR: f64 = 1e-25;
/// The approximate cost of one pair, in multiply-adds.
const PAIR_COST: usize = 2000;

pub(super) struct CorrectionForm {
    /// `rho`, by state.
    residuals: Vec<f64>,
    /// `pi`, by pair.
    probabilities: Vec<f64>,
    /// Bounds the error of any `rho`.
    pub(super) residual_error: f64,
}

impl CorrectionForm {
    /// `pair_residuals` is `d` in working precision. None unless `rho` is small relative to the temperature.
    pub(super) fn new(
        original: &StoredOperator,
        base: &[Layer],
        pair_residuals: &[f64],
        temperature: f64,
    ) -> Option<Self> {
        let transitions = original.transitions;
        let compute_residual = |state: usize| {
            let (pairs, mut excess) = (transitions.pairs(state), TripleWordSum::from(-1.0));
            for pair in pairs.clone().filter(|&pair| pair_residuals[pair] / temperature > MIN_EXPONENT) {
                if pair_residuals[pair] > temperature {
                    return None;
                }
                let residual = TripleWordSum::from(compute_double_word_residual(original, base, state, pair));
                excess.add_scaled(&TripleWordSum::from(residual.divide(&temperature.into())).exp(), 1.0);
            }
            let (excess, error) = excess.round();
            let residual = temperature * excess.ln_1p();
            let error = 2.0 * temperature * (error + pairs.len() as f64 * TERM_ERROR);
            (excess.abs() <= 0.25).then_some((residual, error + 8.0 * f64::EPSILON * residual.abs()))
        };
        let state_count = original.context.state_count;
        let block = compute_block_len(state_count, PAIR_COST * pair_residuals.len());
        let blocks = original.context.cpu.parallelism.map((0..state_count).step_by(block), |first| {
            (first..state_count.min(first + block)).map(compute_residual).collect::<Vec<_>>()
        });
        let (residuals, errors): (Vec<f64>, Vec<f64>) =
            blocks.into_iter().flatten().collect::<Option<_>>()?;
        let probabilities = residuals.iter().enumerate().flat_map(|(state, residual)| {
            pair_residuals[transitions.pairs(state)]
                .iter()
                .map(move |own| ((own - residual) / temperature).exp())
        });
        let residual_error = errors.into_iter().fold(0.0, f64::max);
        Some(Self { probabilities: probabilities.collect(), residuals, residual_error })
    }

    /// A state's backup. `expectations` has `x` for every pair, and none may exceed the temperature in magnitude.
    #[inline(always)]
    pub(super) fn back_up(
        &self,
        state: usize,
        pairs: Range<usize>,
        expectations: &[f64],
        temperature: f64,
    ) -> f64 {
        let terms = pairs.map(|pair| self.probabilities[pair] * (expectations[pair] / temperature).exp_m1());
        self.residuals[state] + temperature * terms.sum::<f64>().ln_1p()
    }
}
