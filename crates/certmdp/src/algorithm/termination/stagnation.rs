//! Detects that a residual has stopped decreasing, at a level that rounding can explain.

pub(in crate::algorithm) struct StagnationDetector {
    pub(in crate::algorithm) min_residual: f64,
    /// The iterations since the residual last reached a new minimum.
    pub(in crate::algorithm) stalled_count: usize,
}

impl StagnationDetector {
    pub(in crate::algorithm) const NEW: Self = Self { min_residual: f64::INFINITY, stalled_count: 0 };

    /// Records an iteration. True if more than `max_stalled_iterations` have passed since a minimum that is at most
    /// `rounding_level`.
    pub(super) fn update(
        &mut self,
        residual: f64,
        rounding_level: f64,
        max_stalled_iterations: usize,
    ) -> bool {
        if residual < self.min_residual {
            *self = Self { min_residual: residual, stalled_count: 0 };
        } else {
            self.stalled_count += 1;
        }
        self.stalled_count > max_stalled_iterations && self.min_residual <= rounding_level
    }
}
