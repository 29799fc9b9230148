//! Automatic solver selection for a sequence of related systems, such as those of policy iteration.
//!
//! Selection starts with the cheapest method, and escalates when the counted work shows that it is too slow:
//! Richardson, Gauss-Seidel, GCR with AMG, GCR with a threshold LU, sparse LU. Skyline LU takes over whenever it is
//! cheaper than the current method. No decision depends on the clock.

mod escalation;
mod fallback;
mod prediction;

use fallback::RichardsonFallback;

use super::LinearSolverKind as Kind;
use super::{
    Amg, ConvergenceRate, Correction, DenseLu, FunctionalGraphSolver, GaussSeidel, Gcr, LinearSolver,
    Relaxation, Richardson, SetupError, SinglePrecision, SkylineLu, SolveContext, SparseLu,
    StoppingCriterion, ThresholdLu, WithFallback,
};
use crate::backend::Interrupt;
use crate::tuning::auto::*;
use crate::{LinearOperator, OperatorProperties};

/// The configuration of an [`AutoLinearSolver`].
#[derive(Clone, Copy, Debug)]
pub struct AutoOptions {
    /// The solver to use. It is replaced only if it stalls or cannot handle an operator. `None` selects automatically.
    pub requested_kind: Option<Kind>,
    /// Whether, on any rank, [`AutoLinearSolver::estimate_memory`] exceeds the available memory.
    pub is_memory_limited: bool,
    /// The cost of the caller's work between two solves, in sweeps.
    pub outer_iteration_cost: usize,
}

/// How far one solve reduces the residual span.
#[derive(Clone, Copy, Debug)]
pub struct InnerTolerance {
    /// The span to reach.
    pub target_span: f64,
    /// The span that the outer iteration needs in the end. No solve aims lower.
    pub min_span: f64,
    /// An upper bound on the target of a Krylov method. Near discount 1 a small residual can hide a large error, and
    /// an outer iteration that builds on such errors diverges.
    pub max_krylov_span: f64,
    /// The smallest span of the outer iteration so far. A GCR solve that ends above it counts as a failure.
    pub best_span: f64,
}

/// What the caller does with the correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SolveOutcome {
    /// Apply it.
    Iterative,
    /// Apply it. [`AutoLinearSolver::refine`] can reuse the factors for iterative refinement.
    Direct,
    /// Discard it and solve again. The solver made no progress, and has been replaced.
    Discarded,
}

/// Selects a [`LinearSolver`] for each system, from the convergence rates of earlier ones.
pub struct AutoLinearSolver {
    solver: Box<dyn LinearSolver>,
    selection: Selection,
    /// Each kind that has run, with the reason for first selecting it.
    history: Vec<(Kind, &'static str)>,
    options: AutoOptions,
    /// The kind that follows Richardson iteration.
    second_kind: Kind,
    can_use_sparse_lu: bool,
    /// The largest cost, in sweeps, at which skyline LU has been tried.
    factorization_budget: usize,
    fallback: RichardsonFallback,
}

struct Selection {
    kind: Kind,
    reason: &'static str,
    /// The Gauss-Seidel iterations since this selection.
    iteration_count: usize,
    consecutive_failures: usize,
}

impl Selection {
    fn new(kind: Kind, reason: &'static str) -> Self {
        Self { kind, reason, iteration_count: 0, consecutive_failures: 0 }
    }
}

impl AutoLinearSolver {
    /// All operators must be stored and distributed as `properties` says.
    pub fn new(options: AutoOptions, properties: &OperatorProperties) -> Self {
        let selection = match options.requested_kind {
            Some(kind) => Selection::new(kind, "requested in the settings"),
            None if options.is_memory_limited => {
                Selection::new(Kind::Richardson, "too little memory for other solvers")
            }
            None => Selection::new(Kind::Richardson, "the cheapest"),
        };
        let mut auto = Self {
            solver: Box::new(Richardson::new(SinglePrecision::Never)),
            selection,
            history: Vec::new(),
            options,
            second_kind: if properties.is_stored { Kind::GaussSeidel } else { Kind::GcrRelaxation },
            can_use_sparse_lu: properties.is_stored_locally(),
            factorization_budget: 0,
            fallback: RichardsonFallback::default(),
        };
        auto.solver = auto.create_solver();
        auto
    }

    /// The bytes that the methods after Richardson iteration need on this rank; `None` if the matrix is too large for
    /// their 32-bit indices.
    pub fn estimate_memory(properties: &OperatorProperties) -> Option<usize> {
        let entry_count =
            if properties.is_stored { properties.row_count * properties.mean_row_len } else { 0 };
        let halo_bytes = HALO_COPIES * properties.communicator.halo_bytes();
        u32::try_from(entry_count)
            .is_ok()
            .then(|| BYTES_PER_ENTRY * entry_count + BYTES_PER_ROW * properties.row_count + halo_bytes)
    }

    /// The selected kind.
    pub fn kind(&self) -> Kind {
        self.selection.kind
    }

    /// Each kind that has run, in order, with the reason for first selecting it.
    pub fn history(&self) -> &[(Kind, &'static str)] {
        &self.history
    }

    /// Whether Richardson iteration temporarily replaces the selected kind, because every stronger method has failed.
    pub fn is_fallback_active(&self) -> bool {
        self.fallback.is_active()
    }

    /// Keeps the selection, but drops the solver's data. Call it when the underlying matrix or the discount changes.
    pub fn reset_solver(&mut self) {
        if self.kind() != Kind::SkylineLu {
            self.factorization_budget = 0;
        }
        self.solver = self.create_solver();
    }

    /// Computes `correction` with the selected solver, and revises the selection from its convergence rate.
    pub fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        tolerance: InnerTolerance,
        context: &mut SolveContext,
    ) -> Result<SolveOutcome, Interrupt> {
        let InnerTolerance { target_span, min_span, max_krylov_span, best_span } = tolerance;
        let (properties, span) = (operator.properties(), correction.residual_range.span());
        let target_span =
            if self.kind().is_krylov() { target_span.min(max_krylov_span) } else { target_span }
                .max(min_span);
        let criterion = StoppingCriterion { target_span, final_span: min_span, ..RICHARDSON_CRITERION };
        self.fallback.advance(span);
        if self.kind() != Kind::Richardson && (self.is_fallback_active() || span <= target_span) {
            Richardson::new(SinglePrecision::Never).solve(operator, correction, criterion, context)?;
            return Ok(SolveOutcome::Iterative);
        }
        self.set_operator(operator, context)?;
        let Selection { kind, reason, .. } = self.selection;
        if self.solver.kind() == kind && self.history.iter().all(|&(earlier, _)| earlier != kind) {
            self.history.push((kind, reason));
        }
        if kind != Kind::Richardson {
            correction.deflate_constant(properties.discount);
        }
        let criterion = self.adapt_criterion(criterion, correction.residual_range.span(), &properties);
        let rate = self.solver.solve(operator, correction, criterion, context)?;
        let final_span = correction.residual_range.span();
        Ok(self.review_rate(
            rate,
            final_span,
            criterion.target_span.min(best_span.max(min_span)),
            &properties,
        ))
    }

    /// After [`SolveOutcome::Direct`], solves for another residual of the same operator with the same factors.
    pub fn refine(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        context: &mut SolveContext,
    ) -> Result<(), Interrupt> {
        correction.deflate_constant(operator.properties().discount);
        self.solver.solve(operator, correction, RICHARDSON_CRITERION, context).map(|_: ConvergenceRate| ())
    }

    fn is_automatic(&self) -> bool {
        self.options.requested_kind.is_none() && !self.options.is_memory_limited
    }

    fn select(&mut self, kind: Kind, reason: &'static str) {
        self.selection = Selection::new(kind, reason);
        self.solver = self.create_solver();
    }

    fn create_solver(&self) -> Box<dyn LinearSolver> {
        match self.kind() {
            Kind::Richardson => {
                Box::new(Richardson::new(match (self.is_automatic(), self.history.is_empty()) {
                    (false, _) => SinglePrecision::Never,
                    (true, true) => SinglePrecision::Eager,
                    (true, false) => SinglePrecision::WhenAmortized,
                }))
            }
            Kind::GaussSeidel => Box::new(GaussSeidel::default()),
            Kind::SkylineLu => Box::new(SkylineLu::new(
                SKYLINE_COST_SLACK * self.factorization_budget.max(MIN_SKYLINE_BUDGET),
            )),
            Kind::GcrAmg => Box::new(Gcr::new(Amg::default())),
            Kind::GcrThresholdLu => Box::new(Gcr::new(WithFallback::<ThresholdLu, Amg>::default())),
            Kind::GcrRelaxation => Box::new(Gcr::new(Relaxation)),
            Kind::FunctionalGraph => Box::new(FunctionalGraphSolver),
            Kind::SparseLu => Box::new(SparseLu::default()),
            Kind::DenseLu => Box::new(DenseLu::default()),
        }
    }

    /// Sets up the selected solver, or the first substitute that accepts `operator`.
    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), Interrupt> {
        let (properties, was_skyline) = (operator.properties(), self.kind() == Kind::SkylineLu);
        loop {
            if !was_skyline && properties.is_stored_locally() {
                self.try_factor_skyline(operator, context)?;
            }
            match self.solver.set_operator(operator, context) {
                Ok(()) => return Ok(()),
                Err(SetupError::Interrupted(interrupt)) => return Err(interrupt),
                Err(error) => self.select_substitute(error, &properties),
            }
        }
    }

    /// Selects skyline LU if it costs no more than the iterative method is observed to. It is tried again each time
    /// that cost doubles.
    fn try_factor_skyline(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), Interrupt> {
        let budget = match self.kind() {
            Kind::GaussSeidel => (self.selection.iteration_count / 2)
                .min(2 * self.count_gauss_seidel_iterations())
                .max(MIN_SKYLINE_BUDGET),
            Kind::GcrAmg | Kind::GcrThresholdLu => KRYLOV_SKYLINE_BUDGET,
            _ => return Ok(()),
        };
        if !self.is_automatic() || budget < 2 * self.factorization_budget {
            return Ok(());
        }
        self.factorization_budget = budget;
        let mut skyline = SkylineLu::new(budget);
        match skyline.set_operator(operator, context) {
            Ok(()) => {
                skyline.max_cost_in_sweeps *= SKYLINE_COST_SLACK;
                self.selection =
                    Selection::new(Kind::SkylineLu, "the chain mixes slowly, and its band is narrow");
                self.solver = Box::new(skyline);
                Ok(())
            }
            Err(SetupError::Interrupted(interrupt)) => Err(interrupt),
            Err(SetupError::Unsupported | SetupError::TooLarge) => Ok(()),
        }
    }

    /// Sets the iteration limits of the selected kind.
    fn adapt_criterion(
        &self,
        mut criterion: StoppingCriterion,
        span: f64,
        properties: &OperatorProperties,
    ) -> StoppingCriterion {
        match self.kind() {
            Kind::Richardson if self.is_automatic() => {
                criterion.max_stalled_iterations = prediction::compute_max_iterations_per_decade(properties)
            }
            Kind::GaussSeidel => criterion.max_iterations = self.count_gauss_seidel_iterations(),
            kind if kind.is_krylov() => {
                criterion.target_span = criterion.target_span.max(GCR_RELATIVE_TARGET * span);
                criterion.max_stalled_iterations =
                    if kind == Kind::GcrThresholdLu { LAST_GCR_STALL_LIMIT } else { GCR_STALL_LIMIT };
                criterion.max_iterations = GCR_ITERATIONS_PER_STALL_LIMIT * criterion.max_stalled_iterations;
            }
            _ => {}
        }
        criterion
    }

    /// One Gauss-Seidel solve may cost about as much as the caller's outer iteration.
    fn count_gauss_seidel_iterations(&self) -> usize {
        MIN_GAUSS_SEIDEL_ITERATIONS
            + GAUSS_SEIDEL_ITERATIONS_PER_OUTER_SWEEP
                * self.options.outer_iteration_cost.min(MAX_OUTER_ITERATION_COST)
    }
}

const RICHARDSON_CRITERION: StoppingCriterion = StoppingCriterion {
    target_span: 0.0,
    final_span: 0.0,
    max_iterations: MAX_RICHARDSON_ITERATIONS,
    max_stalled_iterations: usize::MAX,
};
