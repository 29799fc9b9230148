//! Values relative to an offset, so that rounding errors are proportional to their span and not their magnitude.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{compute_block_len, zeros};

use super::OperatorContext;
use crate::Layer;

impl Layer {
    pub(crate) fn zeros(len: usize) -> Self {
        Self { offset: 0.0, centred: zeros(len) }
    }

    /// Moves the offset to the middle of the values, if the centred ones all have one sign. Returns their range.
    pub(crate) fn centre(&mut self, context: &OperatorContext) -> MinMax {
        let parallelism = context.cpu.parallelism;
        let block = compute_block_len(self.centred.len(), self.centred.len() / 2);
        let range = parallelism.fold(self.centred.chunks(block), MinMax::of, MinMax::EMPTY, MinMax::union);
        let range = context.communicator.union(range);
        if range.low <= 0.0 && range.high >= 0.0 {
            return range;
        }
        let middle = range.midpoint();
        self.offset += middle;
        parallelism.for_each(self.centred.chunks_mut(block), |block| {
            block.iter_mut().for_each(|value| *value -= middle)
        });
        range.shifted(-middle)
    }
}
