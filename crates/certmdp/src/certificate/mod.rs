//! Bounds that hold in floating point. `docs/certificate.md` gives the argument.

mod bounds;

mod claim;

pub(crate) use bounds::{STATE_ROUNDING, ValueBounds, ValueEstimate};

use crate::{Certificate, Layer};
pub use claim::{Claim, Verdict};

impl Certificate {
    /// Compares a claim with these bounds, which are about `policy`.
    pub(crate) fn build_verdict(self, claim: &Claim, mdp: &crate::Mdp, policy: Vec<i32>) -> Verdict {
        Verdict { unsupported: claim.find_unsupported(&self, mdp), certificate: self, policy }
    }

    /// Converts a certificate about maximised rewards to the model's `sense`.
    pub(crate) fn apply_sense(&mut self, sense: crate::Sense) {
        (self.lower, self.upper) =
            sense.ordered(std::mem::take(&mut self.lower), std::mem::take(&mut self.upper));
        sense.apply_sign_in_place(&mut self.lower);
        sense.apply_sign_in_place(&mut self.upper);
        for layer in &mut self.witness {
            layer.offset = sense.signed(layer.offset);
            sense.apply_sign_in_place(&mut layer.centred);
        }
    }
}

impl crate::Solution {
    /// A bound on the error of the [certified value](Self::certified_values) of `state`. It can be far below
    /// [`Certificate::error_bound`], which is dominated by the state with the largest value.
    pub fn get_error_bound(&self, state: usize) -> f64 {
        let Certificate { lower, upper, error_bound, .. } = &self.certificate;
        let value = self.certified_values()[state];
        if lower[state] == value && upper[state] == value {
            return 0.0;
        }
        (value - lower[state]).max(upper[state] - value).next_up().min(*error_bound)
    }
}
