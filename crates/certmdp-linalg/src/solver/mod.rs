//! Solvers for `(I - M) x = b`, and [`AutoLinearSolver`], which selects among them.
//!
//! The rows of `M` sum to the discount, so a constant vector is an eigenvector. Solvers therefore treat the constant
//! part of `x` separately, and measure the residual by its span, `max - min`.

pub(crate) mod aggregates;
mod amg;
pub(crate) mod anderson;
mod auto;
mod correction;
mod functional_graph;
mod gauss_seidel;
mod gcr;
mod kind;
mod lu;
mod preconditioner;
mod richardson;
mod workspace;

pub use amg::Amg;
pub use auto::{AutoLinearSolver, AutoOptions, InnerTolerance, SolveOutcome};
pub use correction::Correction;
pub use functional_graph::FunctionalGraphSolver;
pub use gauss_seidel::GaussSeidel;
pub use gcr::Gcr;
pub use kind::LinearSolverKind;
pub use lu::{DenseLu, SkylineLu, SparseLu, ThresholdLu};
pub use preconditioner::{Preconditioner, Relaxation, WithFallback};
pub use richardson::{Richardson, SinglePrecision};
pub use workspace::Workspace;

use crate::LinearOperator;
use crate::backend::{Interrupt, Monitor};

/// A method for `(I - M) x = b`. It owns its factors and scratch vectors, and may reuse them between operators.
pub trait LinearSolver {
    /// The method that [`solve`](Self::solve) runs for the current operator.
    fn kind(&self) -> LinearSolverKind;

    /// Builds factors or a preconditioner. It is cheap if `operator` equals that of the previous call.
    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError>;

    /// Computes a [`Correction`] that starts at zero. Direct methods ignore `criterion`.
    ///
    /// The latest [`set_operator`](Self::set_operator) must have succeeded, with the same operator and workspace.
    fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        criterion: StoppingCriterion,
        context: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt>;
}

const OPERATOR_NOT_SET: &str = "set_operator must succeed before solve";

/// What the caller provides to every solver.
pub struct SolveContext<'a> {
    /// Memory that solvers share, and that outlives a change of solver.
    pub workspace: &'a mut Workspace,
    /// Counts the work, and interrupts it.
    pub monitor: &'a mut dyn Monitor,
}

/// Why [`LinearSolver::set_operator`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    /// The operator is matrix-free, is distributed, or lacks the structure that the method requires.
    #[error("the solver does not support this operator")]
    Unsupported,
    /// The factors would exceed the solver's limit on size or work, or the available memory.
    #[error("the factors would be too large")]
    TooLarge,
    /// The monitor stopped the set-up.
    #[error(transparent)]
    Interrupted(#[from] Interrupt),
}

/// When an iterative solver stops.
#[derive(Clone, Copy, Debug)]
pub struct StoppingCriterion {
    /// The residual span to reach in this call. A solver that uses single precision may stop above it.
    pub target_span: f64,
    /// The span that the caller needs after all its calls. It only informs cost estimates.
    pub final_span: f64,
    /// The maximum number of iterations.
    pub max_iterations: usize,
    /// The maximum number of consecutive iterations without significant progress.
    pub max_stalled_iterations: usize,
}

/// How fast a solver converged.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConvergenceRate {
    /// The number of iterations; 0 for a direct method.
    pub iteration_count: usize,
    /// The iterations that reduce the residual span by a factor of 10; infinite if it did not decrease.
    pub iterations_per_decade: f64,
    /// Whether the solver stopped for lack of progress.
    pub is_stalled: bool,
}

fn compute_iterations_per_decade(iteration_count: usize, span_before: f64, span_after: f64) -> f64 {
    if span_after < span_before {
        iteration_count as f64 / (span_before / span_after).log10()
    } else {
        f64::INFINITY
    }
}
