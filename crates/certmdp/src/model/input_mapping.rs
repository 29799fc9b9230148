//! The mapping from the pairs of a model to their positions in its input.

/// The input position of a terminal state's self-loop, which is not in the input.
pub(super) const SELF_LOOP: u32 = u32::MAX;

/// Maps each pair of the model to its position in the input.
#[derive(Debug)]
pub(super) struct InputMapping {
    /// `None` for the identity mapping.
    pub(super) positions: Option<Vec<u32>>,
    pub(super) n_inputs: usize,
}

impl InputMapping {
    pub(super) fn identity(n_inputs: usize) -> Self {
        Self { positions: None, n_inputs }
    }

    #[inline(always)]
    pub(super) fn input_index(&self, pair: usize) -> Option<usize> {
        match &self.positions {
            None => Some(pair),
            Some(positions) => (positions[pair] != SELF_LOOP).then_some(positions[pair] as usize),
        }
    }

    /// The mapping for a selection of the pairs, in which `None` is a terminal state's self-loop.
    pub(super) fn select(&self, pairs: impl Iterator<Item = Option<usize>>) -> Self {
        let position = |pair: Option<usize>| {
            pair.and_then(|pair| self.input_index(pair)).map_or(SELF_LOOP, |index| index as u32)
        };
        Self { positions: Some(pairs.map(position).collect()), n_inputs: self.n_inputs }
    }

    pub(super) fn is_identity(&self) -> bool {
        self.positions.is_none()
    }
}
