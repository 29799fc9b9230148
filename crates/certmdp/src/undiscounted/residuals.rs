//! The Bellman residual `d = r + P v - v` of each pair, with a bound on its rounding error. Every undiscounted bound
//! is derived from these.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{CpuContext, compute_block_len, vectorized, zeros};

use super::multiword::MultiwordVector;
use super::quotient::{NO_NODE, Quotient, STAY_PAIR};
use crate::bellman::{StoredOperator, TripleWordSum};
use crate::exact_sum::ExactSum;

/// Pairs within this many error bounds of the greedy pair are recomputed in extended precision.
const RECOMPUTATION_MARGIN: f64 = 1000.0;
/// The cost of a transition in extended precision, relative to the fast kernels.
const EXTENDED_PRECISION_COST: usize = 20;

/// Which residuals to compute.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResidualKind {
    /// `r + P v - v`, by the fast kernels.
    Fast,
    /// The same, with the nearly greedy pairs in extended precision.
    Extended,
    /// `P v - v`, by the fast kernels, with all known values taken as 0.
    Homogeneous,
}

pub(super) struct Residuals {
    /// Minus infinity for an excluded pair.
    pub(super) estimates: Vec<f64>,
    /// Each node's first pair with the highest residual.
    pub(super) greedy_pairs: Vec<u32>,
    /// Encloses the exact residuals of the greedy pairs. Its upper end bounds the residual of every pair.
    pub(super) range: MinMax,
    /// The widest enclosure of a greedy pair's residual.
    pub(super) max_error: f64,
    /// The error of a residual by the fast kernels, beyond a few units in its last place.
    common_error: f64,
    /// The same error for each pair, with `ResidualKind::Extended`. Otherwise empty.
    errors: Vec<f64>,
}

impl Residuals {
    pub(super) fn new(
        quotient: &Quotient,
        point: &MultiwordVector,
        kind: ResidualKind,
        cpu: CpuContext,
    ) -> Self {
        let (has_rewards, is_extended) = (kind != ResidualKind::Homogeneous, kind == ResidualKind::Extended);
        let model = &quotient.model;
        let rewards =
            if has_rewards { quotient.rewards[..].into() } else { zeros(quotient.rewards.len()).into() };
        let operator = StoredOperator::from_parts(&model.transitions, rewards, 1.0, cpu);
        let mut estimates: Vec<f64> = zeros(quotient.rewards.len());
        operator.compute_q_values(&point.high, &mut estimates);
        // The row sum, collapsing, rescaling and the dot product each add at most two roundings for each entry.
        let rounding_count = (10
            * quotient.source.mdp.transitions.rows.max_row_len().max(model.transitions.rows.max_row_len())
            + 16) as f64;
        let magnitude = MinMax::of(&point.high).magnitude()
            + if has_rewards { quotient.max_known_magnitude } else { 0.0 };
        let tail_magnitude: f64 = point.tail.iter().map(|word| MinMax::of(word).magnitude()).sum();
        let common_error = rounding_count * (f64::EPSILON * magnitude + f64::MIN_POSITIVE)
            + 2.0 * MinMax::of(&point.low).magnitude()
            + 4.0 * tail_magnitude;
        let (mut errors, mut greedy_pairs) =
            (vec![common_error; if is_extended { estimates.len() } else { 0 }], zeros(model.n_states()));

        let block_size = compute_block_len(
            model.n_states(),
            if is_extended {
                EXTENDED_PRECISION_COST * model.transitions.rows.entry_count()
            } else {
                2 * estimates.len()
            },
        );
        let (mut remaining_estimates, mut remaining_errors) = (&mut estimates[..], &mut errors[..]);
        let jobs = greedy_pairs.chunks_mut(block_size).enumerate().map(
            |(block_index, greedy_pairs): (usize, &mut [u32])| {
                let len = model.pairs(block_index * block_size + greedy_pairs.len() - 1).end
                    - model.pairs(block_index * block_size).start;
                let errors = remaining_errors.split_off_mut(..len).unwrap_or_default();
                (
                    block_index * block_size,
                    greedy_pairs,
                    remaining_estimates.split_off_mut(..len).unwrap_or_default(),
                    errors,
                )
            },
        );
        let run_block =
            |(first, greedy_pairs, estimates, errors): (usize, &mut [u32], &mut [f64], &mut [f64])| {
                let (first_pair, mut range, mut max_error) =
                    (model.pairs(first).start, MinMax::EMPTY, 0.0_f64);
                for (node, output) in (first..).zip(greedy_pairs) {
                    let pairs = model.pairs(node).start - first_pair..model.pairs(node).end - first_pair;
                    estimates[pairs.clone()].iter_mut().for_each(|estimate| *estimate -= point.high[node]);
                    let find_greedy_pair = |estimates: &[f64]| {
                        pairs
                            .clone()
                            .fold(pairs.start, |a, b| if estimates[b] > estimates[a] { b } else { a })
                    };
                    let (mut greedy_pair, mut max_upper_bound) =
                        (find_greedy_pair(estimates), f64::NEG_INFINITY);
                    if is_extended && Some(node) != quotient.terminal_node {
                        let threshold = estimates[greedy_pair]
                            - RECOMPUTATION_MARGIN * compute_error(estimates[greedy_pair], common_error);
                        for pair in pairs.clone() {
                            if estimates[pair] >= threshold {
                                (estimates[pair], errors[pair]) = if point.tail.is_empty() {
                                    vectorized(
                                        cpu.arch,
                                        #[inline(always)]
                                        || {
                                            compute_extended_residual(
                                                quotient,
                                                point,
                                                node,
                                                first_pair + pair,
                                            )
                                        },
                                    )
                                } else {
                                    compute_exact_residual(quotient, point, node, first_pair + pair)
                                };
                            }
                            max_upper_bound =
                                max_upper_bound.max(enclose(estimates[pair], errors[pair]).high);
                        }
                        greedy_pair = find_greedy_pair(estimates);
                    }
                    *output = (first_pair + greedy_pair) as u32;
                    if Some(node) != quotient.terminal_node {
                        let interval = enclose(
                            estimates[greedy_pair],
                            errors.get(greedy_pair).copied().unwrap_or(common_error),
                        );
                        (range, max_error) = (
                            range.union(MinMax { high: interval.high.max(max_upper_bound), ..interval }),
                            max_error.max(interval.span()),
                        );
                    }
                }
                (range, max_error)
            };
        let (range, max_error) = cpu
            .parallelism
            .fold(jobs, run_block, (MinMax::EMPTY, 0.0), |a, b| (a.0.union(b.0), f64::max(a.1, b.1)));
        Self { estimates, greedy_pairs, range, max_error, common_error, errors }
    }

    /// Encloses the exact residual of `pair`.
    #[inline]
    pub(super) fn get_interval(&self, pair: usize) -> MinMax {
        enclose(self.estimates[pair], self.errors.get(pair).copied().unwrap_or(self.common_error))
    }
}

#[inline(always)]
fn compute_error(estimate: f64, absolute_error: f64) -> f64 {
    absolute_error + 4.0 * f64::EPSILON * estimate.abs().min(f64::MAX)
}

#[inline(always)]
fn enclose(estimate: f64, absolute_error: f64) -> MinMax {
    let error = compute_error(estimate, absolute_error);
    if (estimate + error).is_nan() {
        MinMax::UNBOUNDED
    } else {
        MinMax { low: estimate - error, high: estimate + error }
    }
}

/// The residual from the original model's row, divided exactly by its sum, and a bound on its error.
#[inline(always)]
fn compute_extended_residual(
    quotient: &Quotient,
    point: &MultiwordVector,
    node: usize,
    pair: usize,
) -> (f64, f64) {
    let (source, source_pair) = (&quotient.source, quotient.pairs[pair]);
    let (mut row_sum, mut total, mut rounding_count) =
        (TripleWordSum::default(), TripleWordSum::default(), 16.0);
    let reward = if source_pair == STAY_PAIR {
        row_sum.add(1.0);
        quotient.rewards[pair]
    } else {
        for (next, p) in source.mdp.outcomes(source_pair as usize) {
            let (high, low) = match quotient.node_of[next] {
                NO_NODE => (source.known_values[next], 0.0),
                next => (point.high[next as usize], point.low[next as usize]),
            };
            row_sum.add(p);
            total.add_product(p, high);
            total.add_product(p, low);
            rounding_count += 2.0;
        }
        let reward = source.rewards[source_pair as usize];
        if let Some(remainder) = source.mdp.get_reward_remainder(source_pair as usize, reward) {
            // For rates the residual is `r + sum of p (v(next) - v)`, in which the rounded diagonal cancels.
            [reward, remainder].into_iter().for_each(|word| total.add(word));
            [-point.high[node], -point.low[node]]
                .into_iter()
                .for_each(|word| total.add_scaled(&row_sum, word));
            let (total, error) = total.round();
            return (
                total,
                2.0 * error + 2.0 * f64::EPSILON * remainder.abs() + rounding_count * f64::MIN_POSITIVE,
            );
        }
        reward
    };
    [reward, -point.high[node], -point.low[node]]
        .into_iter()
        .for_each(|word| total.add_scaled(&row_sum, word));
    let (total, error) = total.round();
    (total / row_sum.round().0, 2.0 * error + rounding_count * f64::MIN_POSITIVE)
}

/// The same for values of more than two words. Only the final division and underflow are inexact.
fn compute_exact_residual(
    quotient: &Quotient,
    point: &MultiwordVector,
    node: usize,
    pair: usize,
) -> (f64, f64) {
    let (source, source_pair) = (&quotient.source, quotient.pairs[pair]);
    let (mut row_sum, mut total, mut product_count) = (ExactSum::default(), ExactSum::default(), 0);
    let reward = if source_pair == STAY_PAIR {
        row_sum.add(1.0);
        quotient.rewards[pair]
    } else {
        for (next, p) in source.mdp.outcomes(source_pair as usize) {
            row_sum.add(p);
            match quotient.node_of[next] {
                NO_NODE => total.add_product(p, source.known_values[next]),
                next => point.iter_words(next as usize).for_each(|word| total.add_product(p, word)),
            }
            product_count += 2 * point.word_count();
        }
        source.rewards[source_pair as usize]
    };
    point.iter_words(node).for_each(|word| total.add_scaled(&row_sum, -word));
    let underflow = (product_count + 16) as f64 * f64::MIN_POSITIVE;
    if source_pair != STAY_PAIR
        && let Some(remainder) = source.mdp.get_reward_remainder(source_pair as usize, reward)
    {
        [reward, remainder].into_iter().for_each(|part| total.add(part));
        return (total.to_f64(), 2.0 * f64::EPSILON * remainder.abs() + underflow);
    }
    total.add_scaled(&row_sum, reward);
    (total.to_f64() / row_sum.to_f64(), underflow)
}
