//! Q-value iteration: `Q(s, a) <- r(s, a) + g P(s, a) max Q`, from 0.
//!
//! It contracts by `g`, and `max Q` runs through the iterates of value iteration. Stopping rules test the change of the
//! Q-values of all available pairs. A warm start gives each pair its state's value.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::zeros;

use super::{SolverState, Stopped};
use crate::bellman::StoredOperator;

pub(super) fn run(solver: &mut SolverState<StoredOperator>) -> Stopped {
    let (transitions, context, sense) =
        (solver.operator.transitions, solver.operator.context, solver.rewards.sense);
    let [mut q_values, mut next_q_values]: [Vec<f64>; 2] = [(); 2].map(|()| zeros(context.matrix.n_pairs));
    (0..context.state_count)
        .for_each(|state| q_values[transitions.pairs(state)].fill(solver.values.centred[state]));
    let mut offset = solver.values.offset;
    loop {
        solver.back_up();
        solver.operator.compute_q_values(&solver.values.centred, &mut next_q_values);
        let (shift, offset_change) = (context.get_shift(solver.values.offset), solver.values.offset - offset);
        offset = solver.values.offset;
        let mut change = MinMax::EMPTY;
        for (q_value, &next) in q_values.iter_mut().zip(&next_q_values) {
            let step = next - shift - *q_value + offset_change;
            if next > f64::NEG_INFINITY {
                change = change.union(MinMax { low: step, high: step });
            }
            *q_value = next - shift;
        }
        solver.accept_backup();
        let outcome = solver.end_iteration(change, None);
        if let Some(mut iterate) = solver.iterates.pop() {
            let get_q_values = |state: usize| {
                let base = solver.refinement.get_base_value(state) + offset;
                q_values[transitions.pairs(state)].iter().map(move |q_value| sense.signed(base + q_value))
            };
            iterate.q_values = Some((0..context.state_count).flat_map(get_q_values).collect());
            solver.iterates.push(iterate);
        }
        outcome?;
    }
}
