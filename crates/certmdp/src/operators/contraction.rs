//! Successive approximation (Banach fixed-point iteration): `x' = Tx`.
//!
//! If `T` contracts by `k` and a step changes `x` by `d`, the fixed point is within `(kd + e) / (1 - k)` of
//! `x'`, where `e` is the error in computing `Tx`. It stops when that is at most the tolerance.

use super::{Approximation, Error, ITERATION_LIMIT_REASON, Stopping, max_norm};

/// The error `e`, relative to the largest entry.
const RELATIVE_ROUNDING_ERROR: f64 = 2.0 * f64::EPSILON;
/// A step may exceed the contraction bound by this tolerance, relative to the largest entry.
const CONTRACTION_TOLERANCE: f64 = 1e-10;

/// Finds the fixed point of an operator that contracts distances by `modulus`, at least 0 and below 1.
///
/// The error bound assumes that `modulus` is valid, and that `operator` is accurate to two roundings of its
/// largest output. A step that contradicts `modulus` is an error.
pub fn successive_approximation(
    mut operator: impl FnMut(&[f64]) -> Vec<f64>,
    start: &[f64],
    modulus: f64,
    stopping: Stopping,
) -> Result<Approximation, Error> {
    if !(0.0..1.0).contains(&modulus) {
        return Err(Error::Invalid(format!("the modulus must be at least 0 and below 1, not {modulus}")));
    }
    let mut approximation = Approximation::new(start, stopping)?;
    while approximation.iterations < stopping.max_iterations.unwrap_or(100_000) {
        let (next, step) = (approximation.evaluate_function(&mut operator)?, approximation.iterations + 1);
        let norm = max_norm(&next);
        if !norm.is_finite() {
            return Err(Error::Invalid(format!(
                "step {step}: the operator gave a number that is not finite"
            )));
        }
        let change =
            next.iter().zip(&approximation.point).map(|(new, old)| (new - old).abs()).fold(0.0, f64::max);
        if step > 1
            && change
                > modulus * approximation.residual + CONTRACTION_TOLERANCE * norm.max(approximation.residual)
        {
            return Err(Error::Invalid(format!(
                "step {step} is {} times as long as the one before, so the operator does not contract by \
                 {modulus} in the maximum norm; correct the operator or the modulus",
                change / approximation.residual
            )));
        }
        let bound = (modulus * change + RELATIVE_ROUNDING_ERROR * norm) / (1.0 - modulus)
            * (1.0 + 2.0 * RELATIVE_ROUNDING_ERROR);
        (approximation.residual, approximation.error_bound) = (change, Some(bound));
        approximation.advance(next);
        if bound <= stopping.tolerance {
            return Ok(approximation);
        }
        if change == 0.0 {
            return approximation.fail_with("rounding allows no smaller bound, so raise the tolerance");
        }
    }
    approximation.fail_with(ITERATION_LIMIT_REASON)
}
