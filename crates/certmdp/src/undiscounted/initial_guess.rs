//! Initial values for a stochastic shortest-path problem, by one Gauss-Seidel sweep in order of distance to the
//! terminal node.

use super::quotient::{NO_NODE, Quotient};

/// A larger estimate is replaced by 0.
const MAX_INITIAL_VALUE: f64 = 1e280;

/// Each node assumes that its unvisited successors have its own value. From zero values, each backup would propagate
/// the terminal value by only one transition.
pub(super) fn compute_initial_guess(quotient: &Quotient, distance_order: &[u32]) -> Vec<f64> {
    let (model, mut values) = (&quotient.model, vec![f64::NAN; quotient.model.n_states()]);
    let mut visit_counts = vec![0_u32; model.n_states()];
    quotient.terminal_node.into_iter().for_each(|terminal_node| values[terminal_node] = 0.0);
    for node in
        distance_order.iter().map(|&state| quotient.node_of[state as usize]).filter(|&node| node != NO_NODE)
    {
        // Updating a collapsed node once for each of its states would take quadratic time.
        visit_counts[node as usize] += 1;
        if !visit_counts[node as usize].is_power_of_two() {
            continue;
        }
        let estimate_q_value = |pair: usize| {
            let visited_outcomes = model.outcomes(pair).filter(|&(next, _)| !values[next].is_nan());
            let (probability, sum) = visited_outcomes
                .fold((0.0, 0.0), |(probability, sum), (next, p)| (probability + p, sum + p * values[next]));
            (probability > 0.0).then(|| (quotient.rewards[pair] + sum) / probability)
        };
        let best = model.pairs(node as usize).filter_map(estimate_q_value).reduce(f64::max);
        values[node as usize] = best.filter(|best| best.is_finite()).unwrap_or(values[node as usize]);
    }
    values.iter().map(|&value| if value.abs() < MAX_INITIAL_VALUE { value } else { 0.0 }).collect()
}
