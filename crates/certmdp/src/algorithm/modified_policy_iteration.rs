//! Modified policy iteration (Puterman and Shin, 1978): one backup, the termination test, then `m` sweeps of the
//! greedy policy.
//!
//! With `m = 0` it is value iteration, and as `m` grows it becomes policy iteration. It starts from `min r / (1 - g)`,
//! from where the iterates increase to the optimum. The stopping rules keep their guarantees.

use certmdp_linalg::LinearOperator;
use certmdp_linalg::backend::zeros;

use super::{SolverState, Stopped};
use crate::bellman::{DiscountedOperator, StoredOperator};

const DEFAULT_SWEEP_COUNT: usize = 20;

pub(super) fn run(solver: &mut SolverState<StoredOperator>) -> Stopped {
    if solver.is_cold_start() {
        // A start at a huge penalty would round all other rewards away. The iterates increase from here too.
        let min_reward = solver.rewards.min_reward.max(-1e6 * solver.rewards.max_best_magnitude.max(1.0));
        solver.values.offset = min_reward / (1.0 - solver.operator.context.discount);
    }
    let schedule = solver.monitor.settings.sweeps.as_deref().unwrap_or(&[DEFAULT_SWEEP_COUNT]);
    let mut next: Vec<f64> = zeros(solver.operator.context.state_count);
    loop {
        let sweep_count = schedule[solver.monitor.progress.iterations.min(schedule.len() - 1)];
        let residual = solver.back_up();
        solver.accept_backup();
        solver.end_iteration(residual, None)?;
        if sweep_count > 0 {
            solver.monitor.work.evaluations += 1;
            let linearization = solver.operator.linearize(solver.backup.policy());
            linearization.prepare_products(sweep_count as f64);
            let rewards = linearization.compute_rewards(solver.values.offset);
            for _ in 0..sweep_count {
                linearization.apply_affine(&rewards, &solver.values.centred, &mut next);
                solver.monitor.count_sweep(next.len())?;
                std::mem::swap(&mut solver.values.centred, &mut next);
            }
        }
    }
}
