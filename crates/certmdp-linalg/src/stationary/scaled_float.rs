//! Non-negative floating-point numbers with a 64-bit exponent.

use std::ops::{Add, Mul};

use bytemuck::{Pod, Zeroable};

const MAX_MANTISSA: f64 = u128::MAX as f64;
const MIN_MANTISSA: f64 = 1.0 / MAX_MANTISSA;
/// 2^256, so that scaling by it is exact.
const RADIX: f64 = MAX_MANTISSA * MAX_MANTISSA;
/// `RADIX` to this power exceeds the whole range of `f64`.
const MAX_RESCALINGS: i64 = 9;

/// `mantissa * RADIX^exponent`. The mantissa is 0, or near `MIN_MANTISSA..=MAX_MANTISSA`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ScaledFloat {
    mantissa: f64,
    exponent: i64,
}

impl ScaledFloat {
    pub(super) const ZERO: Self = Self { mantissa: 0.0, exponent: 0 };

    /// Brings a mantissa that is out of range by less than a factor of `RADIX` into range.
    #[inline(always)]
    fn rescale(mantissa: f64, exponent: i64) -> Self {
        if mantissa > MAX_MANTISSA {
            Self { mantissa: mantissa / RADIX, exponent: exponent + 1 }
        } else if mantissa >= MIN_MANTISSA {
            Self { mantissa, exponent }
        } else if mantissa == 0.0 {
            Self::ZERO
        } else {
            Self { mantissa: mantissa * RADIX, exponent: exponent - 1 }
        }
    }

    /// The reciprocal of 0 is 0.
    #[inline]
    pub(super) fn reciprocal(self) -> Self {
        if self.mantissa == 0.0 { self } else { Self::rescale(1.0 / self.mantissa, -self.exponent) }
    }

    /// Underflows to 0, and overflows to infinity.
    pub(super) fn to_f64(self) -> f64 {
        let factor = if self.exponent < 0 { 1.0 / RADIX } else { RADIX };
        if self.exponent.abs() >= MAX_RESCALINGS {
            return if self.exponent < 0 { 0.0 } else { f64::INFINITY };
        }
        (0..self.exponent.abs()).fold(self.mantissa, |value, _| value * factor)
    }

    /// `self += other * probability`, with a fast path for equal exponents.
    #[inline(always)]
    pub(super) fn add_fraction(&mut self, other: Self, probability: f64) {
        if self.exponent == other.exponent && self.mantissa != 0.0 {
            self.mantissa += other.mantissa * probability;
        } else if probability > 0.0 {
            *self = *self + other * Self::from(probability);
        }
    }
}

impl From<f64> for ScaledFloat {
    #[inline]
    fn from(value: f64) -> Self {
        let mut result = Self::rescale(value, 0);
        while result.mantissa.is_normal() && !(MIN_MANTISSA..=MAX_MANTISSA).contains(&result.mantissa) {
            result = Self::rescale(result.mantissa, result.exponent);
        }
        result
    }
}

impl Add for ScaledFloat {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        if self.mantissa == 0.0 || other.mantissa == 0.0 {
            return if self.mantissa == 0.0 { other } else { self };
        }
        match self.exponent - other.exponent {
            0 => Self::rescale(self.mantissa + other.mantissa, self.exponent),
            1 => Self::rescale(self.mantissa + other.mantissa / RADIX, self.exponent),
            -1 => Self::rescale(self.mantissa / RADIX + other.mantissa, other.exponent),
            2.. => self,
            _ => other,
        }
    }
}

impl Mul for ScaledFloat {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::rescale(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_matches_f64_at_every_scale() {
        let values = [0.0, 5e-324, 1e-300, 3e-39, 2e-39, 0.3, 1.0, 3e38, 4e38, 1e77, 1e300];
        let tiny = (0..50).fold(ScaledFloat::from(1.0), |product, _| product * 2f64.powi(-1000).into());
        for (a, b) in itertools::iproduct!(values, values) {
            let (scaled_a, scaled_b) = (ScaledFloat::from(a) * tiny, ScaledFloat::from(b));
            assert_eq!(((scaled_a + scaled_b * tiny) * tiny.reciprocal()).to_f64(), a + b);
            if (a * b).is_normal() {
                assert_eq!((scaled_a * scaled_b * tiny.reciprocal()).to_f64(), a * b);
            }
        }
        assert_eq!((tiny.to_f64(), tiny.reciprocal().to_f64()), (0.0, f64::INFINITY));
    }
}
