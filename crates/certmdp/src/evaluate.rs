//! Inexact policy evaluation, by the linear solvers of `certmdp-linalg`.
//!
//! A policy with transition matrix `P` has the values `v + x`, where `(I - gP) x = d` and `d` is the policy's Bellman
//! residual at `v`. Every solver computes this correction. Its error is proportional to `d`, so it may use single
//! precision, and it cannot invalidate a bound.

use certmdp_linalg::backend::{Interrupt, Monitor};
use certmdp_linalg::solver::{
    AutoLinearSolver, AutoOptions, Correction, InnerTolerance, LinearSolverKind, SolveContext, SolveOutcome,
    Workspace,
};
use certmdp_linalg::tuning::lu::{MAX_DENSE_ROWS, MAX_SPARSE_ROWS};
use certmdp_linalg::tuning::refinement::{MAX_DIRECT_SOLVES, MAX_REFINED_DISCOUNT_GAP, RELATIVE_TARGET};
use certmdp_linalg::{LinearOperator, MinMax};

use crate::bellman::Linearization;
use crate::monitor::SolveMonitor;
use crate::{Error, Evaluator, Layer, Stop, Technique, memory};

/// Fails if `evaluator` does not support `state_count` states.
pub(crate) fn check_size(evaluator: Evaluator, state_count: usize) -> Result<(), Error> {
    let limit = match evaluator {
        Evaluator::DenseLu => MAX_DENSE_ROWS,
        Evaluator::SparseLu => MAX_SPARSE_ROWS,
        _ => usize::MAX,
    };
    if state_count <= limit {
        return Ok(());
    }
    Err(Error::too_large(format!(
        "the evaluator {evaluator} takes at most {limit} states, not {state_count}; use auto or krylov"
    )))
}

/// The linear solver of one solve, with its workspace.
pub(crate) struct PolicyEvaluator {
    pub(crate) linear_solver: AutoLinearSolver,
    workspace: Workspace,
}

impl PolicyEvaluator {
    /// Only the properties of `linearization` are read, not its policy. Collective.
    pub(crate) fn new(evaluator: Evaluator, linearization: &Linearization) -> Self {
        let requested_kind = match evaluator {
            Evaluator::Auto => None,
            Evaluator::Sweeps => Some(LinearSolverKind::Richardson),
            Evaluator::Krylov => Some(LinearSolverKind::GcrAmg),
            Evaluator::DenseLu => Some(LinearSolverKind::DenseLu),
            Evaluator::SparseLu => Some(LinearSolverKind::SparseLu),
        };
        let (properties, matrix) = (linearization.properties(), linearization.context().matrix);
        let has_memory = AutoLinearSolver::estimate_memory(&properties).is_some_and(memory::is_available);
        let options = AutoOptions {
            requested_kind,
            is_memory_limited: properties.communicator.any(!has_memory),
            outer_iteration_cost: matrix.n_pairs / matrix.n_states,
        };
        Self { linear_solver: AutoLinearSolver::new(options, &properties), workspace: Workspace::default() }
    }

    /// Whether Richardson iteration has been found too slow.
    pub(crate) fn mixes_slowly(&self) -> bool {
        self.linear_solver.kind() != LinearSolverKind::Richardson
    }

    /// Frees what was computed from the current transitions and discount factor. Call it when either changes.
    pub(crate) fn clear_cache(&mut self) {
        self.workspace.clear_matrix();
        self.linear_solver.reset_solver();
    }

    /// Which solvers were used, and why.
    pub(crate) fn describe_history(&self) -> String {
        let mut text = String::new();
        for (kind, reason) in self.linear_solver.history() {
            text.extend([
                if text.is_empty() { "policies evaluated by " } else { ", then by " },
                kind.name(),
                " (",
                reason,
                ")",
            ]);
        }
        text
    }

    /// Moves `values` towards the fixed point of `linearization`. `backed_up` is its image of `values`, if
    /// known. `get_tolerance` takes the residual's span. Returns the residual's initial range and its final span.
    pub(crate) fn improve_values(
        &mut self,
        linearization: &Linearization,
        values: &mut Layer,
        backed_up: Option<&[f64]>,
        get_tolerance: impl Fn(f64) -> InnerTolerance,
        monitor: &mut SolveMonitor,
    ) -> Result<(MinMax, f64), Stop> {
        let properties = linearization.properties();
        let mut correction = Correction::allocate(properties.row_count, &mut self.workspace);
        let (initial_range, outcome) = loop {
            monitor.work.evaluations += 1;
            let range = reset_correction(linearization, values, backed_up, &mut correction, monitor)?;
            let mut context = SolveContext { workspace: &mut self.workspace, monitor };
            let outcome = self.linear_solver.solve(
                linearization,
                &mut correction,
                get_tolerance(range.span()),
                &mut context,
            )?;
            if outcome != SolveOutcome::Discarded {
                break (range, outcome);
            }
        };
        for &(kind, _) in self.linear_solver.history() {
            monitor.record_technique(Technique::from_linear_solver(kind));
        }
        correction.add_to(&mut values.offset, &mut values.centred, &properties);
        if outcome == SolveOutcome::Direct {
            self.refine_values(linearization, values, &mut correction, initial_range.span(), monitor)?;
        }
        let final_span = correction.residual_range.span();
        correction.recycle(&mut self.workspace);
        Ok((initial_range, final_span))
    }

    /// Iterative refinement after a direct solve. Near discount 1, its rounding error could mislead the next policy.
    fn refine_values(
        &mut self,
        linearization: &Linearization,
        values: &mut Layer,
        correction: &mut Correction,
        initial_span: f64,
        monitor: &mut SolveMonitor,
    ) -> Result<(), Stop> {
        let properties = linearization.properties();
        let (discount_gap, rows_per_solve) = (1.0 - properties.discount, 2 * properties.row_count);
        monitor.count_sweep(rows_per_solve)?;
        if discount_gap > MAX_REFINED_DISCOUNT_GAP {
            return Ok(());
        }
        for _ in 1..MAX_DIRECT_SOLVES {
            if reset_correction(linearization, values, None, correction, monitor)?.span()
                <= RELATIVE_TARGET * discount_gap * initial_span
            {
                break;
            }
            self.linear_solver.refine(
                linearization,
                correction,
                &mut SolveContext { workspace: &mut self.workspace, monitor },
            )?;
            correction.add_to(&mut values.offset, &mut values.centred, &properties);
            monitor.count_sweep(rows_per_solve)?;
        }
        Ok(())
    }
}

/// Sets `correction` to zero, with the residual at `values`. Returns the range of that residual.
fn reset_correction(
    linearization: &Linearization,
    values: &Layer,
    backed_up: Option<&[f64]>,
    correction: &mut Correction,
    monitor: &mut SolveMonitor,
) -> Result<MinMax, Stop> {
    let Correction { step, constant, residual, residual_range } = correction;
    *constant = 0.0;
    if let Some(backed_up) = backed_up {
        *residual_range = linearization.compute_residual_from_backup(values, backed_up, residual, step);
    } else {
        *residual_range = linearization.compute_residual(values, residual, step);
        monitor.count_sweep(residual.len())?;
    }
    Ok(*residual_range)
}

impl Monitor for SolveMonitor<'_> {
    fn record_sweep(&mut self, row_count: usize) -> Result<(), Interrupt> {
        self.count_sweep(row_count).map_err(convert_stop)
    }

    fn poll(&mut self) -> Result<(), Interrupt> {
        SolveMonitor::poll(self).map_err(convert_stop)
    }

    fn has_memory_for(&self, bytes: usize) -> bool {
        memory::is_available(bytes)
    }
}

/// A poll stops only for the time limit or the callback.
fn convert_stop(stop: Stop) -> Interrupt {
    if stop == Stop::TimeLimit { Interrupt::TimeLimit } else { Interrupt::Cancelled }
}

impl From<Interrupt> for Stop {
    fn from(interrupt: Interrupt) -> Self {
        match interrupt {
            Interrupt::TimeLimit => Self::TimeLimit,
            Interrupt::Cancelled => Self::Interrupted,
        }
    }
}
