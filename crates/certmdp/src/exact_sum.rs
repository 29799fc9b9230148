//! Exact sums as floating-point expansions: Grow-Expansion with zero elimination, from Shewchuk, "Adaptive precision
//! floating-point arithmetic and fast robust geometric predicates" (1997).
//!
//! The solvers use it where values span more orders of magnitude than a fixed number of words can hold.

use crate::bellman::two_sum;

/// A sum of non-adjacent words, in increasing order of magnitude.
#[derive(Clone, Default)]
pub(crate) struct ExactSum {
    words: Vec<f64>,
}

impl ExactSum {
    pub(crate) fn add(&mut self, mut term: f64) {
        if term == 0.0 {
            return;
        }
        self.words.retain_mut(|word| {
            (term, *word) = two_sum(term, *word);
            *word != 0.0 && term.is_finite()
        });
        if term != 0.0 {
            self.words.push(term);
        }
    }

    /// Exact unless the product underflows, which loses less than the smallest subnormal number.
    pub(crate) fn add_product(&mut self, left: f64, right: f64) {
        let product = left * right;
        self.add(product);
        self.add(left.mul_add(right, -product));
    }

    pub(crate) fn add_scaled(&mut self, other: &Self, factor: f64) {
        other.words.iter().for_each(|&word| self.add_product(word, factor));
    }

    /// The sum, with a relative error of at most `3 * 2^-53`.
    pub(crate) fn to_f64(&self) -> f64 {
        self.words.iter().fold(0.0, |sum, word| sum + word)
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_terms_survive_the_cancellation_of_large_ones() {
        let mut sum = ExactSum::from_iter([1e200, 3.0, 1e100, 1e-100, -1e200, -3.0, -1e100]);
        assert_eq!(sum.to_f64(), 1e-100);
        sum.add_product(1.0 + f64::EPSILON, 1.0 - f64::EPSILON);
        sum.add(-1.0);
        assert_eq!(sum.to_f64(), -f64::EPSILON * f64::EPSILON);
    }
}
