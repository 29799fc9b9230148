//! The rounding error of a backup in working precision. `docs/certificate.md` derives the bound.

/// The terms of the bound that do not depend on the values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundingModel {
    term_count: f64,
    constant_error: f64,
}

impl RoundingModel {
    pub(in crate::bellman) fn new(max_row_len: usize, reward_error: f64) -> Self {
        Self { term_count: (3 * max_row_len + 8) as f64, constant_error: reward_error }
    }

    /// Adds the error of a reducer other than the maximum.
    pub(in crate::bellman) fn add_error(self, error: f64) -> Self {
        Self { constant_error: self.constant_error + error, ..self }
    }

    /// Bounds the error of a backed-up value and of its change, given the magnitudes of the centred values.
    ///
    /// No term has the magnitude of a reward: a pair with a huge penalty has a huge error, but falls short of the
    /// best pair by far more.
    pub(crate) fn bound_error(self, input_magnitude: f64, output_magnitude: f64, shift: f64) -> f64 {
        let underflow = self.term_count * f64::MIN_POSITIVE;
        f64::EPSILON * self.term_count * input_magnitude
            + f64::EPSILON * 8.0 * (output_magnitude + shift.abs())
            + self.constant_error
            + underflow
    }
}
