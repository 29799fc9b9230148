//! The last resort of automatic selection, with exponential back-off.

/// Richardson iteration always converges, but can be very slow. So it replaces a failed solver only for a number of
/// solves, which doubles each time.
#[derive(Default)]
pub(super) struct RichardsonFallback {
    length: usize,
    /// The remaining solves, and the residual span that ends the fallback early.
    active: Option<(usize, f64)>,
}

impl RichardsonFallback {
    pub(super) fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub(super) fn activate(&mut self, exit_span: f64) {
        self.length = self.length.saturating_mul(2).max(1);
        self.active = Some((self.length, exit_span));
    }

    /// Counts a solve whose residual has this `span`.
    pub(super) fn advance(&mut self, span: f64) {
        let continuing = self.active.filter(|&(remaining, exit_span)| remaining > 0 && span > exit_span);
        self.active = continuing.map(|(remaining, exit_span)| (remaining - 1, exit_span));
    }
}
