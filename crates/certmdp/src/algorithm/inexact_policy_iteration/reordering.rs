//! Orderings of the states in which Gauss-Seidel sweeps propagate values far and read memory locally.

use std::cell::OnceCell;
use std::rc::Rc;

use certmdp_linalg::backend::zeros;

use super::begin_iteration;
use super::controller::Controller;
use crate::algorithm::SolverState;
use crate::bellman::{DiscountedOperator, InPlaceBackup, PairIndex, StoredOperator};
use crate::model::ReorderedTransitions;
use crate::{Layer, Stop, Technique};

/// Depends only on the transitions, so it outlasts refinements and restarts.
#[derive(Default)]
pub(in crate::algorithm) struct OrderingCache {
    /// A reordered copy of the model, or none if that is not worth making.
    reordered: OnceCell<Option<Rc<ReorderedTransitions>>>,
    /// What was done, for the solution's `reason`.
    pub(in crate::algorithm) description: &'static str,
}

/// The Gauss-Seidel backups of an operator whose rows are all stored in this process.
fn get_local_in_place<O: DiscountedOperator>(operator: &O) -> Option<&dyn InPlaceBackup<O::Choice>> {
    operator.as_in_place().filter(|_| !operator.context().communicator.is_distributed())
}

/// If the states appear to be in topological order, one sweep from the successors backwards nearly solves the model.
pub(super) fn sweep_in_topological_order<O: DiscountedOperator>(
    solver: &mut SolverState<O>,
    policy: &mut [O::Choice],
) {
    if let Some(in_place) = get_local_in_place(&solver.operator)
        && let Some(order) = in_place.get_stored().transitions.guess_reverse_topological_order()
    {
        solver.ordering.description =
            "the transitions appear acyclic, so it began with one sweep in topological order";
        solver.monitor.record_technique(Technique::TopologicalSweep);
        in_place.sweep_in_order(&order, &mut solver.values, policy, &mut solver.monitor.work);
    }
}

/// Continues the solve with everything but the backups on a reordered copy of the model. Returns `Ok`, having done
/// nothing, if there is no such copy.
pub(super) fn run_if_beneficial<O: DiscountedOperator>(
    solver: &mut SolverState<O>,
    controller: &mut Controller,
) -> Result<(), Stop> {
    let Some(stored) = get_local_in_place(&solver.operator).map(InPlaceBackup::get_stored) else {
        return Ok(());
    };
    let (discount, cpu) = (stored.context.discount, stored.context.cpu);
    let build_copy = || stored.transitions.reorder_for_locality(cpu.parallelism).map(Rc::new);
    let Some(copy) = solver.ordering.reordered.get_or_init(build_copy).clone() else { return Ok(()) };
    let ReorderedTransitions { states, pairs, transitions } = &*copy;
    let rewards: Vec<f64> = pairs.iter().map(|&pair| stored.rewards[pair as usize]).collect();
    let operator = StoredOperator::from_parts(transitions, rewards.into(), discount, cpu);
    solver.ordering.description = "the states were renumbered for locality";
    solver.monitor.record_technique(Technique::Reordering);
    solver.evaluator.clear_cache();

    let mut values = Layer::zeros(states.len());
    let mut policy: Vec<PairIndex> = zeros(states.len());
    while let Some(in_place) = solver.operator.as_in_place() {
        values.offset = solver.values.offset;
        for (index, state) in states.iter().map(|&state| state as usize).enumerate() {
            let position = in_place.get_position(state, solver.backup.policy()[state]);
            values.centred[index] = solver.backup.values[state];
            policy[index] = PairIndex(transitions.first_pair[index] + position);
        }
        controller.improve(
            &operator,
            &mut values,
            None,
            &mut policy,
            &mut solver.evaluator,
            &mut solver.monitor,
        )?;
        solver.values.offset = values.offset;
        states
            .iter()
            .zip(&values.centred)
            .for_each(|(&state, &value)| solver.values.centred[state as usize] = value);
        begin_iteration(solver, controller)?;
    }
    Ok(())
}
