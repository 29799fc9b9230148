//! Q-values in continuous time, where an action is held until the next event.

use crate::{Mdp, Objective, Sense};

/// For each pair, the value of holding it for one sojourn and then receiving `values`, which must be finite.
/// `get_gain` returns a state's gain, which is subtracted per unit of time, and a bound on its error. `values`, the
/// gain and the result are signed by `sense`, as rewards to maximise.
pub(crate) fn compute_continuous_q_values(
    mdp: &Mdp,
    values: &[f64],
    objective: Objective,
    sense: Sense,
    get_gain: impl Fn(usize) -> (f64, f64),
) -> Vec<f64> {
    let (discount_rate, has_rewards) =
        (objective.discount_rate().unwrap_or(0.0), !matches!(objective, Objective::Reach(_)));
    let mut q_values = vec![f64::NEG_INFINITY; mdp.n_pairs()];
    for state in 0..mdp.n_states() {
        let (gain, gain_error) = get_gain(state);
        for pair in mdp.available_pairs(state) {
            let (rate, lump) = if has_rewards { mdp.rate_and_lump(pair) } else { (0.0, 0.0) };
            let initial_sums = (sense.signed(rate) - gain, discount_rate);
            let (flow, total_rate) =
                mdp.rates(state, pair).fold(initial_sums, |(flow, total_rate), (next, rate)| {
                    (flow + rate * values[next], total_rate + rate)
                });
            // An infinite sojourn whose reward rate equals the gain, to within `gain_error`, leaves the bias
            // unchanged.
            let is_idle = total_rate == 0.0 && flow.abs() <= gain_error;
            q_values[pair] = match objective {
                Objective::Average if is_idle => values[state],
                _ if mdp.is_terminal(state) => values[state],
                _ if is_idle => 0.0,
                _ => sense.signed(lump) + flow / total_rate,
            };
        }
    }
    q_values
}
