//! Sparse binomial and Poisson distributions for the examples.

use crate::events::{compute_sparse_binomial_pmf, compute_sparse_poisson_pmf};

/// Counts below this probability, relative to the mode's, are omitted.
const MIN_WEIGHT: f64 = 1e-20;

/// Binomial `(count, probability)` pairs.
pub(super) fn binomial(trials: usize, probability: f64) -> Vec<(usize, f64)> {
    compute_sparse_binomial_pmf(trials, probability, MIN_WEIGHT)
}

/// Poisson `(count, probability)` pairs.
pub(super) fn poisson(mean: f64) -> Vec<(usize, f64)> {
    compute_sparse_poisson_pmf(mean, MIN_WEIGHT)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_moments(distribution: &[(usize, f64)]) -> (f64, f64) {
        let mean: f64 = distribution.iter().map(|&(k, p)| k as f64 * p).sum();
        (mean, distribution.iter().map(|&(k, p)| (k as f64 - mean).powi(2) * p).sum())
    }

    #[test]
    fn moments_are_correct_when_the_first_term_underflows() {
        let (mean, variance) = compute_moments(&binomial(10_000, 0.75));
        assert!((mean - 7500.0).abs() < 1e-8 && (variance - 1875.0).abs() < 1e-8);
        let (mean, variance) = compute_moments(&poisson(5000.0));
        assert!((mean - 5000.0).abs() < 1e-8 && (variance - 5000.0).abs() < 1e-8);
    }

    #[test]
    fn degenerate_distributions_have_one_outcome() {
        assert_eq!(binomial(4, 0.0), [(0, 1.0)]);
        assert_eq!(binomial(4, 1.0), [(4, 1.0)]);
        assert_eq!(binomial(0, 0.5), [(0, 1.0)]);
        assert_eq!(poisson(0.0), [(0, 1.0)]);
    }
}
