//! Collective operations on vectors that are partitioned among ranks.
//!
//! Each rank owns a range of consecutive rows, whose columns are global indices. All ranks run the same control flow,
//! so every quantity that decides a branch is first reduced over all ranks. The reduction is in rank order, which
//! gives every rank the same bits. In a single process all operations are no-ops.

use std::ops::Deref;
use std::sync::MutexGuard;

use bytemuck::Pod;

use super::halo::lock_buffer;
use super::{Halo, all_gather, zeros};
use crate::MinMax;

/// The group of ranks. Reductions and halo exchanges are collective: every rank must call them.
#[derive(Clone, Copy)]
pub struct Communicator<'a>(Option<&'a Halo<'a>>);

/// A vector with global indices, valid in this rank's range and its halo.
pub enum GlobalVector<'a> {
    /// The caller's vector, in a single process.
    Borrowed(&'a [f64]),
    /// The halo's buffer.
    Locked(MutexGuard<'a, Vec<f64>>),
}

impl Deref for GlobalVector<'_> {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Borrowed(values) => values,
            Self::Locked(values) => values,
        }
    }
}

impl<'a> Communicator<'a> {
    /// A single process.
    pub const SELF: Self = Self(None);

    /// The ranks of `halo`.
    pub fn new(halo: &'a Halo<'a>) -> Self {
        Self((halo.exchange.ranks() > 1).then_some(halo))
    }

    /// Whether there is more than one rank.
    #[inline]
    pub fn is_distributed(self) -> bool {
        self.0.is_some()
    }

    /// The global index of this rank's first row.
    #[inline]
    pub fn first_index(self) -> usize {
        self.0.map_or(0, |halo| halo.local_range.start)
    }

    /// The memory that the halo adds to each global `f64` vector.
    pub fn halo_bytes(self) -> usize {
        self.0.map_or(0, Halo::count_bytes)
    }

    /// A zeroed global vector. With several ranks most of it is never touched, so it does not use huge pages.
    pub fn allocate_global<T: Pod>(self, len: usize) -> Vec<T> {
        if self.is_distributed() { bytemuck::zeroed_vec(len) } else { zeros(len) }
    }

    /// Reduces every rank's `local`, in rank order.
    pub fn all_reduce<T: Pod>(self, local: T, combine: impl FnMut(T, T) -> T) -> T {
        self.0
            .and_then(|halo| all_gather(halo.exchange, &[local]).into_iter().reduce(combine))
            .unwrap_or(local)
    }

    /// The sum over all ranks.
    #[inline]
    pub fn sum(self, local: f64) -> f64 {
        self.all_reduce(local, |a, b| a + b)
    }

    /// The logical OR over all ranks.
    #[inline]
    pub fn any(self, local: bool) -> bool {
        self.all_reduce(u8::from(local), u8::max) != 0
    }

    /// The union over all ranks.
    #[inline]
    pub fn union(self, local: MinMax) -> MinMax {
        self.all_reduce(local, MinMax::union)
    }

    /// Updates the halo entries of `global` in place.
    pub fn update_halo<T: Pod>(self, global: &mut [T]) {
        if let Some(halo) = self.0 {
            halo.update(global, |global, index| global[index]);
        }
    }

    /// Extends `local` by its halo. The result locks a buffer, so only one may exist at a time.
    #[inline]
    pub fn exchange_halo<'v>(self, local: &'v [f64]) -> GlobalVector<'v>
    where
        'a: 'v,
    {
        let Some(halo) = self.0 else { return GlobalVector::Borrowed(local) };
        let mut global = lock_buffer(&halo.global_buffer);
        global[halo.local_range.clone()].copy_from_slice(local);
        self.update_halo(&mut global);
        GlobalVector::Locked(global)
    }

    /// Like [`exchange_halo`](Self::exchange_halo), but only the halo entries of the result are valid. `read_local`
    /// takes a local index.
    pub fn fetch_halo(self, read_local: impl Fn(usize) -> f64) -> GlobalVector<'a> {
        let Some(halo) = self.0 else { return GlobalVector::Borrowed(&[]) };
        let mut global = lock_buffer(&halo.global_buffer);
        halo.update(&mut global, |_, index| read_local(index - halo.local_range.start));
        GlobalVector::Locked(global)
    }

    /// Writes the halo of `local` into each of the global vectors `copies`.
    pub fn copy_halo_into(self, local: &[f64], copies: &mut [Vec<f64>]) {
        let Some(halo) = self.0 else { return };
        let received = self.fetch_halo(|index| local[index]);
        for copy in copies {
            halo.indices().for_each(|index| copy[index] = received[index]);
        }
    }

    /// Like [`exchange_halo`](Self::exchange_halo), into a new vector.
    pub fn to_global(self, local: &[f64]) -> Vec<f64> {
        let mut global = self.allocate_global(self.0.map_or(local.len(), |halo| halo.global_count));
        global[self.first_index()..][..local.len()].copy_from_slice(local);
        self.update_halo(&mut global);
        global
    }
}
