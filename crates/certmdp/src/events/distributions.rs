//! Probability mass functions of the Poisson and binomial distributions.

use crate::ModelError;
use crate::memory::check_available;

/// The maximum mean of a Poisson distribution, and the maximum number of binomial trials.
const MAX_SUPPORT: usize = 10_000_000;
/// A Poisson distribution without a maximum is truncated where the tail probability is below this.
const POISSON_TAIL_PROBABILITY: f64 = 1e-12;
/// A subnormal product can round to its previous value and never reach 0, so the recurrence stops here.
const MIN_WEIGHT: f64 = f64::MIN_POSITIVE;

/// The treatment of counts above the maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    /// Their probability is added to that of the maximum.
    #[default]
    Lump,
    /// They are dropped, and the distribution is renormalized.
    Rescale,
}

/// The Poisson probabilities of 0 to `maximum`; by default, until the tail probability is below 1e-12.
pub fn poisson(mean: f64, maximum: Option<usize>, tail: Tail) -> Result<Vec<f64>, ModelError> {
    if !(0.0..=MAX_SUPPORT as f64).contains(&mean) {
        return Err(ModelError::new(format!("the mean must lie between 0 and {MAX_SUPPORT}, not {mean}")));
    }
    // The tail probability beyond this count is below 1e-300.
    let max_count = (mean + 40.0 * mean.sqrt()) as usize + 500;
    check_distribution_size(max_count.max(maximum.unwrap_or(0)))?;
    let probabilities = to_dense(compute_sparse_poisson_pmf(mean, MIN_WEIGHT), max_count);
    let mut tail_probability = 0.0;
    let default_maximum = probabilities.iter().rposition(|p| {
        tail_probability += p;
        tail_probability >= POISSON_TAIL_PROBABILITY
    });
    truncate(probabilities, maximum.or(default_maximum).unwrap_or(0), tail)
}

/// The binomial probabilities of 0 to `maximum` successes in `trials` trials.
pub fn binomial(
    trials: usize,
    probability: f64,
    maximum: Option<usize>,
    tail: Tail,
) -> Result<Vec<f64>, ModelError> {
    if trials > MAX_SUPPORT || !(0.0..=1.0).contains(&probability) {
        return Err(ModelError::new(format!(
            "a binomial count needs at most {MAX_SUPPORT} trials and a chance from 0 to 1, not {trials} and {probability}"
        )));
    }
    check_distribution_size(trials.max(maximum.unwrap_or(0)))?;
    truncate(compute_binomial_pmf(trials, probability), maximum.unwrap_or(trials), tail)
}

fn check_distribution_size(maximum: usize) -> Result<(), ModelError> {
    if maximum > 2 * MAX_SUPPORT {
        return Err(ModelError::new(format!(
            "the maximum can be at most {}, not {maximum}",
            2 * MAX_SUPPORT
        )));
    }
    check_available(16.0 * maximum as f64, 0.0, || format!("a distribution of counts up to {maximum}"))
}

pub(super) fn compute_binomial_pmf(trials: usize, probability: f64) -> Vec<f64> {
    to_dense(compute_sparse_binomial_pmf(trials, probability, MIN_WEIGHT), trials)
}

fn to_dense(sparse: Vec<(usize, f64)>, max_count: usize) -> Vec<f64> {
    let mut probabilities = vec![0.0; max_count + 1];
    sparse
        .into_iter()
        .take_while(|&(count, _)| count <= max_count)
        .for_each(|(count, p)| probabilities[count] = p);
    probabilities
}

/// Binomial `(count, probability)` pairs, omitting those below `min_weight` times the probability of the
/// mode.
pub(crate) fn compute_sparse_binomial_pmf(
    trials: usize,
    probability: f64,
    min_weight: f64,
) -> Vec<(usize, f64)> {
    let (mode, odds) = ((trials + 1) as f64 * probability, probability / (1.0 - probability));
    expand_from_mode(trials.min(mode as usize), trials, min_weight, |k| {
        odds * (trials - k) as f64 / (k + 1) as f64
    })
}

/// Poisson `(count, probability)` pairs, omitting those below `min_weight` times the probability of the mode.
pub(crate) fn compute_sparse_poisson_pmf(mean: f64, min_weight: f64) -> Vec<(usize, f64)> {
    expand_from_mode(mean as usize, usize::MAX, min_weight, |k| mean / (k + 1) as f64)
}

/// `ratio(k)` is P(k + 1) / P(k). The recurrence starts at the mode, so a large mode causes no underflow.
fn expand_from_mode(
    mode: usize,
    max_count: usize,
    min_weight: f64,
    ratio: impl Fn(usize) -> f64,
) -> Vec<(usize, f64)> {
    let is_significant = |&(_, weight): &(usize, f64)| weight >= min_weight;
    let down = |&(k, weight): &(usize, f64)| (k > 0).then(|| (k - 1, weight / ratio(k - 1)));
    let up = |&(k, weight): &(usize, f64)| (k < max_count).then(|| (k + 1, weight * ratio(k)));
    let mut weights: Vec<_> =
        std::iter::successors(Some((mode, 1.0)), down).take_while(is_significant).collect();
    weights.reverse();
    weights.extend(std::iter::successors(Some((mode, 1.0)), up).skip(1).take_while(is_significant));
    let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
    weights.into_iter().map(|(k, weight)| (k, weight / total)).collect()
}

fn normalize(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

fn truncate(mut probabilities: Vec<f64>, maximum: usize, tail: Tail) -> Result<Vec<f64>, ModelError> {
    let tail_probability: f64 = probabilities.iter().skip(maximum + 1).rev().sum();
    probabilities.resize(maximum + 1, 0.0);
    if tail == Tail::Lump {
        probabilities[maximum] += tail_probability;
        return Ok(probabilities);
    }
    if probabilities.iter().sum::<f64>() < 1e-280 {
        return Err(ModelError::new(format!(
            "counts up to {maximum} have a negligible probability; raise the maximum"
        )));
    }
    Ok(normalize(probabilities))
}
