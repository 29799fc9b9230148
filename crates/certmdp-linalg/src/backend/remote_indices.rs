//! The columns of this rank's rows that other ranks own.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A bit set that threads fill concurrently.
pub struct RemoteIndexSet {
    local_range: Range<usize>,
    bits: Vec<AtomicU64>,
}

impl RemoteIndexSet {
    /// An empty set, for a rank that owns `local_range` out of `0..global_count`.
    pub fn new(global_count: usize, local_range: Range<usize>) -> Self {
        let words = if local_range.len() == global_count { 0 } else { global_count.div_ceil(64) };
        Self { local_range, bits: std::iter::repeat_with(AtomicU64::default).take(words).collect() }
    }

    /// The rank's own indices may be marked too, which avoids an unpredictable branch.
    #[inline]
    pub fn mark(&self, index: usize) {
        // Reading first keeps the word's cache line shared, once its bits are set.
        if let Some(word) =
            self.bits.get(index / 64).filter(|word| word.load(Relaxed) >> (index % 64) & 1 == 0)
        {
            word.fetch_or(1 << (index % 64), Relaxed);
        }
    }

    /// The marked indices of other ranks, in increasing order.
    pub(super) fn into_indices(self) -> Vec<u32> {
        let words = self.bits.into_iter().map(AtomicU64::into_inner).zip((0..).step_by(64));
        let members = |(word, first): (u64, u32)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
        };
        words
            .filter(|&(word, _)| word != 0)
            .flat_map(members)
            .filter(|&index| !self.local_range.contains(&(index as usize)))
            .collect()
    }
}
