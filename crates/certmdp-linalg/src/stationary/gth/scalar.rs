//! The number types of GTH elimination: `f64`, and [`ScaledFloat`] where that underflows.

use std::ops::{Add, Mul};

use bytemuck::Pod;

use crate::stationary::ScaledFloat;
use crate::stationary::probability::compute_holding_time;
use crate::tuning::gth::{FLUSH_THRESHOLD, SCALED_FLOAT_SLOWDOWN};

/// A non-negative entry of the factors. Its zero is all zero bits.
pub(super) trait Rate:
    Pod + PartialEq + From<f64> + Add<Output = Self> + Mul<Output = Self> + Send + Sync
{
    /// The time of a multiply-add, relative to `f64`.
    const RELATIVE_COST: usize;

    /// Replaces a value near the slow subnormal range by zero.
    fn flush(self) -> Self;

    /// The reciprocal of a pivot. It is finite for the zero pivot of a padding row.
    fn invert_pivot(self) -> Self;
}

impl Rate for f64 {
    const RELATIVE_COST: usize = 1;

    #[inline(always)]
    fn flush(self) -> Self {
        if self < FLUSH_THRESHOLD { 0.0 } else { self }
    }

    #[inline(always)]
    fn invert_pivot(self) -> Self {
        compute_holding_time(self)
    }
}

impl Rate for ScaledFloat {
    const RELATIVE_COST: usize = SCALED_FLOAT_SLOWDOWN;

    #[inline(always)]
    fn flush(self) -> Self {
        self
    }

    #[inline(always)]
    fn invert_pivot(self) -> Self {
        self.reciprocal()
    }
}

/// An unnormalised probability in a back substitution with factors of type `R`.
pub(super) trait Weight<R>: Pod + From<f64> {
    fn scale(self, factor: R) -> Self;

    /// `self += other * factor`.
    fn add_product(&mut self, other: Self, factor: R);
}

impl<R: Rate> Weight<R> for R {
    #[inline(always)]
    fn scale(self, factor: R) -> Self {
        (self * factor).flush()
    }

    #[inline(always)]
    fn add_product(&mut self, other: Self, factor: R) {
        *self = *self + other * factor;
    }
}

impl Weight<f64> for ScaledFloat {
    #[inline]
    fn scale(self, factor: f64) -> Self {
        self * Self::from(factor)
    }

    #[inline(always)]
    fn add_product(&mut self, other: Self, factor: f64) {
        self.add_fraction(other, factor);
    }
}
