//! The optimization sense. Costs are negated on input and output, so that solvers always maximize.

/// Whether a model holds rewards or costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    /// Rewards.
    #[default]
    Maximize,
    /// Costs.
    Minimize,
}

impl Sense {
    /// "reward" or "cost".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Maximize => "reward",
            Self::Minimize => "cost",
        }
    }

    /// The reward (-inf) or cost (+inf) that makes a pair unavailable.
    pub fn worst(self) -> f64 {
        self.signed(f64::NEG_INFINITY)
    }

    /// Converts between the user's numbers and the rewards that solvers maximize. Never gives -0.
    #[inline]
    pub(crate) fn signed(self, value: f64) -> f64 {
        match self {
            Self::Maximize => value + 0.0,
            Self::Minimize => 0.0 - value,
        }
    }

    pub(crate) fn apply_sign_in_place(self, values: &mut [f64]) {
        if self == Self::Minimize {
            values.iter_mut().for_each(|value| *value = self.signed(*value));
        }
    }

    pub(crate) fn to_signed_vec(self, values: &[f64]) -> Vec<f64> {
        values.iter().map(|&value| self.signed(value)).collect()
    }

    /// Turns a lower and an upper bound into a worse and a better one, or back.
    pub(crate) fn ordered<T>(self, lower: T, upper: T) -> (T, T) {
        match self {
            Self::Maximize => (lower, upper),
            Self::Minimize => (upper, lower),
        }
    }
}
