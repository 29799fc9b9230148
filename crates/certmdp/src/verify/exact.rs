//! The checker's arithmetic: floating-point expansions (Shewchuk, 1997) for exact sums of products, and interval
//! arithmetic with outward rounding.

/// An expansion: an exact sum of non-overlapping floats, the smallest first. Only a product that underflows is
/// inexact, by less than the smallest float.
#[derive(Clone, Default)]
pub(super) struct Expansion(Vec<f64>);

impl Expansion {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn add(&mut self, mut term: f64) {
        let mut stored_count = 0;
        for index in 0..self.0.len() {
            let component = self.0[index];
            let (large, small) =
                if term.abs() < component.abs() { (component, term) } else { (term, component) };
            term = large + small;
            self.0[stored_count] = small - (term - large);
            stored_count += usize::from(self.0[stored_count] != 0.0);
        }
        self.0.truncate(stored_count);
        self.0.push(term);
    }

    pub(super) fn add_product(&mut self, a: f64, b: f64) {
        self.add(a * b);
        self.add(a.mul_add(b, -(a * b)));
    }

    pub(super) fn add_multiple(&mut self, other: &Self, factor: f64) {
        other.0.iter().for_each(|&component| self.add_product(component, factor));
    }

    /// Encloses the sum within a few ulps.
    pub(super) fn enclose(&mut self) -> Interval {
        // The largest component can be far from the sum, so subtract a close estimate first.
        let estimate: f64 = self.0.iter().sum();
        self.add(-estimate);
        let remainder = self
            .0
            .iter()
            .fold(Interval::point(0.0), |remainder, &component| remainder.add(Interval::point(component)));
        self.add(estimate);
        remainder.add(Interval::point(estimate))
    }
}

/// An interval whose arithmetic rounds outwards.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Interval {
    pub(super) fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    fn round_outward(low: f64, high: f64) -> Self {
        Self { low: low.next_down(), high: high.next_up() }
    }

    pub(super) fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    /// False for a NaN.
    pub(super) fn contains(self, number: f64) -> bool {
        (self.low..=self.high).contains(&number)
    }

    pub(super) fn widen(self, error: f64) -> Self {
        self.add(Self { low: -error, high: error })
    }

    pub(super) fn add(self, other: Self) -> Self {
        Self::round_outward(self.low + other.low, self.high + other.high)
    }

    /// `factor` must be non-negative.
    pub(super) fn scale(self, factor: f64) -> Self {
        Self::round_outward(self.low * factor, self.high * factor)
    }

    /// `divisor` must be positive.
    pub(super) fn divide(self, divisor: Self) -> Self {
        let (low, high) = (self.low, self.high);
        Self::round_outward(
            (low / divisor.low).min(low / divisor.high),
            (high / divisor.low).max(high / divisor.high),
        )
    }
}
