//! The two kinds of entry in a policy.

use bytemuck::{Pod, Zeroable};

/// The index of a state-action pair in a stored model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct PairIndex(pub(crate) u32);

impl PairIndex {
    /// A model has fewer than 2^31 pairs.
    #[inline(always)]
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

/// The number of an action in a model whose rows are generated, and whose pairs therefore have no index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct ActionIndex(pub(crate) u32);
