//! Ball arithmetic in about twice the working precision, for the checker's exponentials.

use super::exact::{Expansion, Interval};

/// The set of numbers within `radius` of `high + low`.
#[derive(Clone, Copy)]
pub(super) struct Ball {
    high: f64,
    low: f64,
    radius: f64,
}

impl Ball {
    pub(super) fn from_float(value: f64) -> Self {
        Self { high: value, low: 0.0, radius: 0.0 }
    }

    /// Rounds `centre` to two words. `radius` may be the result of a few floating-point operations.
    pub(super) fn from_exact(mut centre: Expansion, radius: f64) -> Self {
        let [high, low] = [(); 2].map(|()| {
            let word = centre.enclose().low;
            centre.add(-word);
            word
        });
        let remainder = centre.enclose();
        let radius = (radius + remainder.high.max(-remainder.low)) * (1.0 + 16.0 * f64::EPSILON) + 1e-305;
        Self { high, low, radius }
    }

    pub(super) fn to_interval(self) -> Interval {
        Interval::point(self.low).widen(self.radius).add(Interval::point(self.high))
    }

    fn get_magnitude(self) -> f64 {
        self.high.abs() + self.low.abs() + self.radius
    }

    pub(super) fn add(self, other: Self) -> Self {
        let mut sum = Expansion::default();
        [self.high, self.low, other.high, other.low].into_iter().for_each(|word| sum.add(word));
        Self::from_exact(sum, self.radius + other.radius)
    }

    pub(super) fn multiply(self, other: Self) -> Self {
        let mut product = Expansion::default();
        for word in [self.high, self.low] {
            product.add_product(word, other.high);
            product.add_product(word, other.low);
        }
        Self::from_exact(product, self.radius * other.get_magnitude() + other.radius * self.get_magnitude())
    }

    /// `1 / x = y (1 + e + e^2 + ...)` with `e = 1 - xy`, for a positive ball whose radius is relatively small.
    pub(super) fn invert(self) -> Self {
        let (one, estimate) = (Self::from_float(1.0), 1.0 / self.high);
        let defect = one.add(self.multiply(Self::from_float(-estimate)));
        let series = one.add(defect);
        let radius = series.radius + 2.0 * defect.get_magnitude().powi(2);
        Self { radius, ..series }.multiply(Self::from_float(estimate))
    }

    /// `exp(x) = exp(x / 256)^256`, by a Taylor series. The magnitude must be at most 80.
    pub(super) fn exp(self) -> Self {
        const SQUARINGS: i32 = 8;
        const DEGREE: u32 = 22;
        /// Exceeds `2 (80 / 256)^23 / 23!`.
        const TRUNCATION_ERROR: f64 = 2e-34;
        // 22! has 51 significant bits, so every coefficient is exact.
        let argument = self.multiply(Self::from_float(0.5_f64.powi(SQUARINGS)));
        let (mut polynomial, mut coefficient) = (Self::from_float(1.0), 1.0);
        for order in (1..=DEGREE).rev() {
            coefficient *= f64::from(order);
            polynomial = polynomial.multiply(argument).add(Self::from_float(coefficient));
        }
        let mut power = polynomial.multiply(Self::from_float(coefficient).invert());
        power.radius += TRUNCATION_ERROR;
        (0..SQUARINGS).fold(power, |power, _| power.multiply(power))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_encloses_thirty_digits_of_e() {
        // e minus the nearest `f64`.
        const E_REMAINDER: f64 = 1.445_646_891_729_250_2e-16;
        let e = Ball::from_float(1.0).exp();
        let error =
            e.add(Ball::from_float(-std::f64::consts::E)).add(Ball::from_float(-E_REMAINDER)).to_interval();
        assert!(error.low < 0.0 && 0.0 < error.high && error.high - error.low < 1e-27, "{error:?}");
    }
}
