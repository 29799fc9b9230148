//! Tolerances for probabilities and their sums.

/// Whether probabilities with this sum are accepted without `normalize`: within 1e-5 of 1.
pub fn is_near_one(sum: f64) -> bool {
    // The extra 1e-9 accepts the decimal 0.99999.
    (sum - 1.0).abs() <= 1e-5 + 1e-9
}

/// Whether a probability is 0, or negative only by rounding, as `1.0 - 0.9 - 0.1` is.
#[inline]
pub(crate) fn is_numerically_zero(probability: f64) -> bool {
    (-4.0 * f64::EPSILON..=0.0).contains(&probability)
}
