//! Bellman residuals in extended precision, for iterative refinement (Wilkinson, 1963).
//!
//! For any `v`, the correction `v* - v` is the optimal value of the same transitions under the rewards
//! `d(s, a) = Q(s, a) - v(s)`, and every policy loses as much there as here. So only `d` needs extended precision.
//! The ordinary kernels then solve for the correction, with a rounding error proportional to its magnitude.

use std::borrow::Cow;

use certmdp_linalg::backend::{compute_block_len, vectorized, zeros};

use super::{DoubleWord, TripleWordSum};
use crate::Layer;
use crate::bellman::{OperatorContext, StoredOperator};

/// The approximate cost of a transition probability, in multiply-adds of an ordinary backup.
const RELATIVE_COST: usize = 8;

/// The layers with the other ranks' entries, indexed as the rows' targets are.
pub(in crate::bellman) fn gather_layers<'a>(
    context: &OperatorContext,
    layers: &'a [Layer],
) -> Cow<'a, [Layer]> {
    if !context.communicator.is_distributed() {
        return layers.into();
    }
    layers
        .iter()
        .map(|layer| Layer { offset: layer.offset, centred: context.communicator.to_global(&layer.centred) })
        .collect()
}

/// Every pair's `d` at the sum of `layers`, and the `reward_error` of the operator that has them as rewards.
pub(in crate::bellman) fn compute_pair_residuals(
    operator: &StoredOperator,
    layers: &[Layer],
) -> (Vec<f64>, f64) {
    let (transitions, rewards, context) = (operator.transitions, &*operator.rewards, &operator.context);
    let (layers, first_state) = (&*gather_layers(context, layers), context.communicator.first_index());
    let mut residuals: Vec<f64> = zeros(rewards.len());
    let block = compute_block_len(
        residuals.len(),
        RELATIVE_COST * (residuals.len() + transitions.rows.entry_count()),
    );
    let fill_block = |(index, residuals): (usize, &mut [f64])| {
        let mut state = transitions.first_pair.partition_point(|&first| first as usize <= index * block) - 1;
        // With the selected instruction set, `mul_add` is a single instruction.
        vectorized(
            context.cpu.arch,
            #[inline(always)]
            || {
                let mut max_excess: f64 = 0.0;
                for (pair, output) in (index * block..).zip(residuals) {
                    state += usize::from(pair == transitions.pairs(state).end);
                    let row = transitions.rows.entries(transitions.row(pair));
                    let residual = compute_pair_residual(
                        context.discount,
                        layers,
                        first_state + state,
                        rewards[pair],
                        row,
                    );
                    (*output, max_excess) = (residual.0, max_excess.max(get_excess_error(residual)));
                }
                max_excess
            },
        )
    };
    let max_excess =
        context.cpu.parallelism.fold(residuals.chunks_mut(block).enumerate(), fill_block, 0.0, f64::max);
    (residuals, bound_residual_error(context, layers, max_excess))
}

/// The part of a residual's error that is not within one rounding of the residual itself.
#[inline(always)]
pub(in crate::bellman) fn get_excess_error((residual, error): (f64, f64)) -> f64 {
    error - f64::EPSILON / 2.0 * residual.abs()
}

/// Combines this rank's largest excess error with the others', and adds the error of underflow.
pub(in crate::bellman) fn bound_residual_error(
    context: &OperatorContext,
    layers: &[Layer],
    max_excess: f64,
) -> f64 {
    context.communicator.all_reduce(max_excess, f64::max) + bound_underflow(context, layers)
}

/// A pair's `d`, and a bound on its error beyond five roundings of its own magnitude. `state` and `layers` are
/// indexed as the row's targets are.
#[inline(always)]
pub(in crate::bellman) fn compute_pair_residual(
    discount: f64,
    layers: &[Layer],
    state: usize,
    reward: f64,
    row: impl Iterator<Item = (usize, f64)>,
) -> (f64, f64) {
    if reward < -1e306 {
        // Values are at most 1e290, less than a rounding error of this reward. Adding them could overflow.
        return (reward, 0.0);
    }
    let (numerator, row_sum) = compute_residual_fraction(discount, layers, state, reward, row);
    let (numerator, error) = numerator.round();
    (numerator / row_sum.round().0, 2.0 * error)
}

/// A pair's `d` in two words.
pub(in crate::bellman) fn compute_double_word_residual(
    operator: &StoredOperator,
    layers: &[Layer],
    state: usize,
    pair: usize,
) -> DoubleWord {
    let (transitions, context) = (operator.transitions, &operator.context);
    let row = transitions.rows.entries(transitions.row(pair));
    let (numerator, row_sum) =
        compute_residual_fraction(context.discount, layers, state, operator.rewards[pair], row);
    let residual = numerator.divide(&row_sum);
    DoubleWord { error: residual.error + bound_underflow(context, layers), ..residual }
}

/// The weighted average of the `d` of some pairs of a state, and a bound on its error. The `d` may be large and
/// cancel, so each is computed in two words.
pub(crate) fn compute_mixed_residual(
    operator: &StoredOperator,
    layers: &[Layer],
    state: usize,
    weighted_pairs: impl Iterator<Item = (usize, f64)>,
) -> (f64, f64) {
    let (mut total, mut total_weight, mut error) = (TripleWordSum::default(), TripleWordSum::default(), 0.0);
    for (pair, weight) in weighted_pairs {
        let residual = compute_double_word_residual(operator, layers, state, pair);
        total.add_product(weight, residual.high);
        total.add_product(weight, residual.low);
        total_weight.add(weight);
        error += weight * residual.error + bound_underflow(&operator.context, layers);
    }
    let (total, summation_error) = total.round();
    let residual = total / total_weight.round().0;
    (residual, 2.0 * (error + summation_error) + 4.0 * f64::EPSILON * residual.abs())
}

fn bound_underflow(context: &OperatorContext, layers: &[Layer]) -> f64 {
    (layers.len() * (context.matrix.max_row_len + 16)) as f64 * f64::MIN_POSITIVE
}

/// `S d` and `S`, where `S` is the exact sum of the row: `S d = S (r - v(s) + g offsets) + g P centred`.
#[inline(always)]
fn compute_residual_fraction(
    discount: f64,
    layers: &[Layer],
    state: usize,
    reward: f64,
    row: impl Iterator<Item = (usize, f64)>,
) -> (TripleWordSum, TripleWordSum) {
    let [mut row_sum, mut expectation, mut numerator] = [TripleWordSum::default(); 3];
    for (next, probability) in row {
        row_sum.add(probability);
        for layer in layers {
            expectation.add_product(probability, layer.centred[next]);
        }
    }
    numerator.add_scaled(&row_sum, reward);
    for layer in layers {
        expectation.add_scaled(&row_sum, layer.offset);
        numerator.add_scaled(&row_sum, -layer.offset);
        numerator.add_scaled(&row_sum, -layer.centred[state]);
    }
    numerator.add_scaled(&expectation, discount);
    (numerator, row_sum)
}
