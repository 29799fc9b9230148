//! States, their pairs, and the pairs' rows.

use std::ops::Range;

use super::CsrMatrix;
use super::input_mapping::InputMapping;

/// The parts of a model that do not depend on its rewards.
#[derive(Debug)]
pub(crate) struct Transitions {
    /// Each state's first pair, then the number of pairs. Every state has at least one.
    pub(crate) first_pair: Vec<u32>,
    /// Each pair's action, increasing within a state.
    pub(crate) actions: Vec<i32>,
    /// Each pair's row, if pairs share rows. Otherwise the row index is the pair index.
    pub(crate) row_of: Option<Vec<u32>>,
    pub(crate) rows: CsrMatrix,
    /// For each state, whether all its rows have the same targets. Empty unless all rows are short.
    pub(super) alike: Vec<bool>,
    pub(crate) terminals: Vec<u32>,
    pub(crate) n_actions: usize,
    pub(super) input_mapping: InputMapping,
}

impl Transitions {
    pub(crate) fn n_states(&self) -> usize {
        self.first_pair.len() - 1
    }

    #[inline(always)]
    pub(crate) fn pairs(&self, state: usize) -> Range<usize> {
        self.first_pair[state] as usize..self.first_pair[state + 1] as usize
    }

    #[inline(always)]
    pub(crate) fn has_common_sparsity(&self, state: usize) -> bool {
        self.alike.get(state) == Some(&true)
    }

    #[inline(always)]
    pub(crate) fn row(&self, pair: usize) -> usize {
        self.row_of.as_ref().map_or(pair, |rows| rows[pair] as usize)
    }
}
