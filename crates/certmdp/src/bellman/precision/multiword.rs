//! Double-word and triple-word arithmetic by error-free transformations, with running error bounds (Ogita, Rump and
//! Oishi, 2005).

use crate::Layer;

/// `high + middle + low`, which is within `error` of the exact sum.
#[derive(Clone, Copy, Default)]
pub(crate) struct TripleWordSum {
    high: f64,
    middle: f64,
    low: f64,
    error: f64,
}

/// The unevaluated sum `high + low`, which is within `error` of the exact value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DoubleWord {
    pub(crate) high: f64,
    pub(crate) low: f64,
    pub(crate) error: f64,
}

impl From<f64> for DoubleWord {
    fn from(value: f64) -> Self {
        Self { high: value, low: 0.0, error: 0.0 }
    }
}

impl From<DoubleWord> for TripleWordSum {
    fn from(DoubleWord { high, low, error }: DoubleWord) -> Self {
        Self { high, middle: low, low: 0.0, error }
    }
}

impl From<f64> for TripleWordSum {
    fn from(value: f64) -> Self {
        Self { high: value, ..Self::default() }
    }
}

/// The rounded sum, and its exact rounding error (Knuth's TwoSum).
#[inline(always)]
pub(crate) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

impl TripleWordSum {
    #[inline(always)]
    pub(crate) fn add(&mut self, term: f64) {
        let (high, remainder) = two_sum(self.high, term);
        let (middle, remainder) = two_sum(self.middle, remainder);
        let low = self.low + remainder;
        *self = Self { high, middle, low, error: self.error + f64::EPSILON * low.abs() };
    }

    /// Underflow is the caller's to allow for.
    #[inline(always)]
    pub(crate) fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        self.add(product);
        self.add(a.mul_add(b, -product));
    }

    #[inline(always)]
    pub(crate) fn add_scaled(&mut self, other: &Self, factor: f64) {
        for part in [other.high, other.middle, other.low] {
            self.add_product(part, factor);
        }
        self.error += 2.0 * other.error * factor.abs();
    }

    /// The product with another sum.
    pub(crate) fn multiply(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for part in [other.high, other.middle, other.low] {
            product.add_scaled(self, part);
        }
        product.error +=
            2.0 * other.error * (self.high.abs() + self.middle.abs() + self.low.abs() + self.error);
        product
    }

    /// The quotient by a positive `divisor` whose relative error is far below 1.
    #[inline(always)]
    pub(crate) fn divide(mut self, divisor: &Self) -> DoubleWord {
        let rounded_divisor = divisor.round().0;
        let high = self.round().0 / rounded_divisor;
        self.add_scaled(divisor, -high);
        let (remainder, remainder_error) = self.round();
        let low = remainder / rounded_divisor;
        let error = 2.0 * remainder_error / rounded_divisor + 4.0 * f64::EPSILON * low.abs();
        let (high, low) = two_sum(high, low);
        DoubleWord { high, low, error }
    }

    /// The exponential of a number of magnitude at most 64, by scaling and squaring a Taylor polynomial.
    pub(crate) fn exp(&self) -> Self {
        const SQUARINGS: i32 = 12;
        /// Its factorial is exact in `f64`.
        const DEGREE: u32 = 15;
        /// Exceeds `2 (64 / 2^SQUARINGS)^16 / 16!`.
        const TRUNCATION_ERROR: f64 = 1e-40;
        let (mut argument, mut polynomial, mut coefficient) = (Self::default(), Self::from(1.0), 1.0);
        argument.add_scaled(self, 0.5_f64.powi(SQUARINGS));
        for order in (1..=DEGREE).rev() {
            coefficient *= f64::from(order);
            polynomial = polynomial.multiply(&argument);
            polynomial.add(coefficient);
        }
        let mut power = Self::from(polynomial.divide(&Self::from(coefficient)));
        power.error += TRUNCATION_ERROR;
        for _ in 0..SQUARINGS {
            // `multiply` doubles both operands' errors for safety, which would compound to 4 for each squaring.
            let error =
                2.01 * power.error * (power.high.abs() + power.middle.abs() + power.low.abs() + power.error);
            let exact = Self { error: 0.0, ..power };
            power = exact.multiply(&exact);
            power.error += error;
        }
        power
    }

    /// The sum, and a bound on its error beyond two roundings of its own magnitude.
    #[inline(always)]
    pub(crate) fn round(&self) -> (f64, f64) {
        ((self.high + self.middle) + self.low, self.error + f64::EPSILON * self.low.abs())
    }
}

/// A state's value in `base`, plus `offset + centred`; with its error as [`TripleWordSum::round`] gives it.
#[inline(always)]
pub(crate) fn sum_layers(base: &[Layer], state: usize, offset: f64, centred: f64) -> (f64, f64) {
    if base.is_empty() {
        return (offset + centred, 0.0);
    }
    let mut sum = TripleWordSum::default();
    for term in base.iter().flat_map(|layer| [layer.offset, layer.centred[state]]).chain([offset, centred]) {
        sum.add(term);
    }
    sum.round()
}
