//! The discounted algorithms as a source of approximate values for the undiscounted criteria.

use certmdp_linalg::backend::zeros;

use super::{SolverState, SpanCriterion, run_stored_method};
use crate::bellman::{PairIndex, StoredOperator};
use crate::monitor::SolveMonitor;
use crate::{Iterate, Mdp, Settings, Stop};

/// Solves one model's transitions for a sequence of rewards and discount factors. It proves nothing.
pub(crate) struct InnerDiscountedSolver<'a, 's> {
    solver: SolverState<'s, StoredOperator<'a>>,
    sweep_order: Vec<u32>,
}

impl<'a, 's> InnerDiscountedSolver<'a, 's> {
    /// The warm start in `settings` is ignored. `sweep_order` is that of the methods that update in place, and
    /// `initial_policy` holds pairs.
    pub(crate) fn new(
        mdp: &'a Mdp,
        settings: &'s Settings,
        sweep_order: Vec<u32>,
        initial_policy: Option<Vec<u32>>,
    ) -> Self {
        let operator = StoredOperator::new(mdp, 0.0, settings.get_cpu_context());
        let mut solver = SolverState::new(
            operator,
            mdp.rewards.statistics,
            zeros(mdp.n_states()),
            SolveMonitor::new(settings),
        );
        solver.initial_policy = initial_policy.map(bytemuck::cast_vec::<u32, PairIndex>);
        Self { solver, sweep_order }
    }

    /// The discounted values, up to a constant. If the solve was stopped, they are the latest iterate.
    pub(crate) fn solve(
        &mut self,
        rewards: Vec<f64>,
        discount: f64,
        initial_values: Vec<f64>,
        criterion: SpanCriterion,
        monitor: &mut SolveMonitor<'s>,
    ) -> (Vec<f64>, Stop) {
        let (solver, iteration_count) = (&mut self.solver, monitor.progress.iterations);
        let is_primary = criterion.is_primary;
        let mut operator = StoredOperator { rewards: rewards.into(), ..solver.operator };
        operator.context.discount = discount;
        solver.restart(operator, initial_values, criterion);
        std::mem::swap(&mut solver.monitor, monitor);
        let Err(stop) = solver.prepare_start().and_then(|()| run_stored_method(solver, &self.sweep_order));
        std::mem::swap(&mut solver.monitor, monitor);
        if !is_primary {
            monitor.progress.iterations = iteration_count;
        }
        (std::mem::take(&mut solver.values.centred), stop)
    }

    pub(crate) fn take_iterates(&mut self) -> Vec<Iterate> {
        std::mem::take(&mut self.solver.iterates)
    }

    /// Whether the linear solver in use slows down as the discount factor approaches 1.
    pub(crate) fn is_sensitive_to_discount(&self) -> bool {
        self.solver.evaluator.linear_solver.kind().is_krylov()
    }

    /// Which linear solvers were used, and why.
    pub(crate) fn describe_linear_solvers(&self) -> String {
        self.solver.evaluator.describe_history()
    }
}
