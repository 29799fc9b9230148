//! The two largest Q-values of a state, found without data-dependent branches.

use std::hint::select_unpredictable;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) struct TopTwo {
    pub(in crate::bellman) first: f64,
    pub(in crate::bellman) second: f64,
    /// The first pair that attains `first`.
    pub(in crate::bellman) argmax: usize,
}

/// Unlike `f64::max`, this is one instruction. Q-values are never NaN.
#[inline(always)]
fn select_max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl TopTwo {
    pub(in crate::bellman) const EMPTY: Self =
        Self { first: f64::NEG_INFINITY, second: f64::NEG_INFINITY, argmax: 0 };

    #[inline(always)]
    pub(in crate::bellman) fn update(&mut self, index: usize, value: f64) {
        self.argmax = select_unpredictable(value > self.first, index, self.argmax);
        self.second = select_max(if value < self.first { value } else { self.first }, self.second);
        self.first = select_max(value, self.first);
    }

    /// `compute_value` takes an offset within `pairs`.
    #[inline(always)]
    pub(in crate::bellman) fn of(pairs: Range<usize>, mut compute_value: impl FnMut(usize) -> f64) -> Self {
        const BLOCK_SIZE: usize = 8;
        let (mut top, mut offset) = (Self::EMPTY, 0);
        if pairs.len() >= 4 * BLOCK_SIZE {
            // Updates form a dependency chain, but block maxima do not. So find the best block, and rescan only that.
            let mut top_blocks = Self::EMPTY;
            while offset + BLOCK_SIZE <= pairs.len() {
                let mut values = [0.0; BLOCK_SIZE];
                for k in (0..BLOCK_SIZE).rev() {
                    values[k] = compute_value(offset + k);
                }
                let [a, b, c, d, e, f, g, h] = values;
                top_blocks.update(
                    offset,
                    select_max(
                        select_max(select_max(a, b), select_max(c, d)),
                        select_max(select_max(e, f), select_max(g, h)),
                    ),
                );
                offset += BLOCK_SIZE;
            }
            top.second = top_blocks.second;
            for k in top_blocks.argmax..top_blocks.argmax + BLOCK_SIZE {
                top.update(k, compute_value(k));
            }
        }
        for k in offset..pairs.len() {
            top.update(k, compute_value(k));
        }
        Self { argmax: pairs.start + top.argmax, ..top }
    }
}
