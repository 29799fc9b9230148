//! The derivative of the soft Bellman operator: the transition matrix of the logit policy.

use crate::bellman::StoredOperator;
use crate::{Builder, Mdp, ModelError, Sense};

/// Actions whose weight is below this times `1 - g` change a Newton step by less than its own inexactness. Leaving
/// them out keeps the matrix sparse.
const MIN_RELATIVE_WEIGHT: f64 = 1e-7;

/// A model with one pair in each state and no rewards. Terminal states are ordinary self-loops in it, since their
/// values may need correcting too.
pub(super) fn build_logit_chain(
    operator: &StoredOperator,
    q_values: &[f64],
    temperature: f64,
) -> Result<Mdp, ModelError> {
    let (transitions, state_count) = (operator.transitions, operator.context.state_count);
    let mut builder = Builder::new(Sense::Maximize);
    builder.normalize(true);
    let min_exponent = (MIN_RELATIVE_WEIGHT * (1.0 - operator.context.discount)).ln();
    let (mut dense_row, mut targets) = (vec![0.0; state_count], Vec::new());
    for state in 0..state_count {
        let pairs = transitions.pairs(state);
        let best = q_values[pairs.clone()].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let exponents = pairs.map(|pair| (pair, (q_values[pair] - best) / temperature));
        for (pair, exponent) in exponents.filter(|&(_, exponent)| exponent > min_exponent) {
            let weight = exponent.exp();
            for (next, probability) in transitions.rows.entries(transitions.row(pair)) {
                if dense_row[next] == 0.0 {
                    targets.push(next);
                }
                dense_row[next] += weight * probability;
            }
        }
        targets.sort_unstable();
        let mut row = builder.pair(state, 0);
        targets.drain(..).for_each(|next| _ = row.outcome(next, std::mem::take(&mut dense_row[next])));
    }
    builder.build()
}
