//! Gauss-Seidel and asynchronous value iteration (Bertsekas, 1982): `v(s) <- Lv(s)`, one state after another, from 0.
//!
//! A sweep that visits every state contracts by `g`, so the sup-norm stopping rules keep their guarantee on the values.
//! A sweep proves no bounds itself: an ordinary backup does that, once the changes are small enough.

use certmdp_linalg::MinMax;

use super::{SolverState, Stopped};
use crate::bellman::{InPlaceBackup, PairIndex, StoredOperator};
use crate::{Mdp, Method, ModelError, Parameter, Settings, message};

/// The most sweeps between two backups.
const MAX_BACKUP_INTERVAL: usize = 50;

pub(super) fn run(solver: &mut SolverState<StoredOperator>, order: &[u32]) -> Stopped {
    let context = solver.operator.context;
    let mut policy = vec![PairIndex(0); context.state_count];
    let mut previous = solver.values.centred.clone();
    let mut next_backup = 0;
    loop {
        let sweep_count = solver.monitor.progress.iterations;
        solver.values.centre(&context);
        previous.copy_from_slice(&solver.values.centred);
        solver.operator.sweep_in_order(order, &mut solver.values, &mut policy, &mut solver.monitor.work);
        let change = MinMax::of_change(&solver.values.centred, &previous);
        // The next backup will change the values by less than this sweep did.
        let may_converge =
            change.magnitude() <= (1.0 - context.discount) * solver.termination.get_max_width();
        if solver.monitor.settings.stopping_rule.is_none() && (may_converge || sweep_count >= next_backup) {
            solver.back_up();
            next_backup = sweep_count + (4 + sweep_count / 8).min(MAX_BACKUP_INTERVAL);
        }
        solver.end_iteration(change, Some(&policy))?;
    }
}

/// The states of one sweep, in order; empty for the methods that do not sweep in place.
pub(crate) fn resolve_sweep_order(mdp: &Mdp, settings: &Settings) -> Result<Vec<u32>, ModelError> {
    let state_count = mdp.n_states();
    let Some(order) = &settings.order else {
        let len = if settings.method == Method::GaussSeidel { state_count } else { 0 };
        return Ok((0..len as u32).collect());
    };
    let mut is_visited = vec![false; state_count];
    for &state in order {
        *is_visited.get_mut(state).ok_or_else(|| {
            ModelError::new(message!(
                "{} names state {state}, but there are only {state_count} states",
                Parameter::Order
            ))
        })? = true;
    }
    if let Some(state) = (0..state_count).find(|&state| !is_visited[state] && !mdp.is_terminal(state)) {
        let text = message!("{} never visits it, so its value could not converge; add it", Parameter::Order);
        return Err(mdp.labels().error(state, None, text));
    }
    let unvisited_terminals = (0..state_count).filter(|&state| !is_visited[state]);
    Ok(order.iter().copied().chain(unvisited_terminals).map(|state| state as u32).collect())
}
