//! The minimum and the maximum of a set of numbers.

/// A closed interval. A NaN among the inputs makes it [`UNBOUNDED`](Self::UNBOUNDED).
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MinMax {
    /// The minimum.
    pub low: f64,
    /// The maximum.
    pub high: f64,
}

impl MinMax {
    /// The identity of [`union`](Self::union).
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    /// The whole real line.
    pub const UNBOUNDED: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The range of `values`.
    #[inline(always)]
    pub fn of(values: &[f64]) -> Self {
        Self::of_pairs(values, values, |value, _| value)
    }

    /// The range of `new - old`.
    #[inline(always)]
    pub fn of_change(new: &[f64], old: &[f64]) -> Self {
        Self::of_pairs(new, old, |new, old| new - old)
    }

    /// The range of `combine(left[i], right[i])`. One accumulator per lane lets the compiler vectorise the loop.
    #[inline(always)]
    pub fn of_pairs<T: Copy>(left: &[T], right: &[T], combine: impl Fn(T, T) -> f64) -> Self {
        const LANES: usize = 4;
        let (mut lows, mut highs, mut sums) =
            ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES], [0.0; LANES]);
        let mut update = |lane: usize, value: f64| {
            lows[lane] = if value < lows[lane] { value } else { lows[lane] };
            highs[lane] = if value > highs[lane] { value } else { highs[lane] };
            // Comparisons drop a NaN, which could be mistaken for convergence. The sum propagates it.
            sums[lane] += value;
        };
        let ((left, left_rest), (right, right_rest)) =
            (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
        for (left, right) in left.iter().zip(right) {
            (0..LANES).for_each(|lane| update(lane, combine(left[lane], right[lane])));
        }
        left_rest.iter().zip(right_rest).for_each(|(&left, &right)| update(0, combine(left, right)));
        if sums.iter().sum::<f64>().is_nan() {
            return Self::UNBOUNDED;
        }
        (0..LANES).fold(Self::EMPTY, |all, lane| all.union(Self { low: lows[lane], high: highs[lane] }))
    }

    /// The smallest interval that contains both.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// `high - low`.
    #[inline]
    pub fn span(self) -> f64 {
        self.high - self.low
    }

    /// The mean of `low` and `high`.
    #[inline]
    pub fn midpoint(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// The point of the interval that is nearest to 0.
    #[inline]
    pub fn nearest_zero(self) -> f64 {
        0.0_f64.max(self.low).min(self.high)
    }

    /// The largest absolute value in the interval.
    #[inline]
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Multiplies both ends by a non-negative `factor`.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        Self { low: self.low * factor, high: self.high * factor }
    }

    /// Adds `shift` to both ends.
    #[inline]
    pub fn shifted(self, shift: f64) -> Self {
        Self { low: self.low + shift, high: self.high + shift }
    }
}
