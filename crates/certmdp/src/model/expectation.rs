//! Averages outcome-dependent amounts.

/// A running average, weighted by probabilities that need not sum to exactly 1.
///
/// Equal amounts average to exactly that amount, so a model that is written out and read back is unchanged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expectation {
    weight: f64,
    total: f64,
    first: f64,
    varies: bool,
}

impl Expectation {
    /// Adds an outcome. An outcome with probability 0 is ignored, whatever its amount.
    #[inline]
    pub fn add(&mut self, probability: f64, amount: f64) {
        if probability == 0.0 {
            return;
        }
        if self.weight == 0.0 {
            self.first = amount;
        }
        self.varies |= amount != self.first;
        self.weight += probability;
        self.total += probability * amount;
    }

    /// Whether the outcomes with a nonzero probability have different amounts.
    pub fn varies(&self) -> bool {
        self.varies
    }

    /// The expected amount; 0 if there were no outcomes.
    pub fn value(&self) -> f64 {
        if self.varies { self.total / self.weight } else { self.first }
    }
}
