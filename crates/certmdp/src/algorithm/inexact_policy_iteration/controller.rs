//! Controls inexact policy iteration between two backups: the forcing term of each evaluation, and the inner steps.
//! It decides by the spans of residuals and by counted work, never by the clock.

use certmdp_linalg::MinMax;
use certmdp_linalg::solver::InnerTolerance;

use crate::bellman::{ActionSearch, DiscountedOperator, HybridGaussSeidel, Linearization};
use crate::evaluate::PolicyEvaluator;
use crate::model::MatrixStatistics;
use crate::monitor::SolveMonitor;
use crate::{Layer, Stop};

/// The most inner steps between two backups.
const MAX_INNER_STEPS: usize = 8;
/// With fewer actions for each state, a local search saves too little to make up for what it misses.
const MIN_ACTIONS_FOR_LOCAL_SEARCH: usize = 32;
/// A local search is abandoned when this many backups have found much better actions than it did.
const MAX_LOCAL_SEARCH_MISSES: usize = 2;
/// The range of the forcing term: the factor by which an evaluation reduces the span of the residual.
const MIN_FORCING_TERM: f64 = 0.01;
const MAX_FORCING_TERM: f64 = 0.3;

pub(super) struct Controller {
    inner_steps: InnerSteps,
    /// The span of the residual that would end the solve.
    target_span: f64,
    /// The span of the latest backup's residual.
    span: f64,
    /// The part of that residual that is common to all states, if it exceeds the span; otherwise 0.
    common_residual: f64,
    /// The consecutive iterations that have not halved the span.
    slow_iteration_count: usize,
    /// The span when it last fell to half of every earlier one, and the evaluations since.
    best_span: f64,
    stalled_evaluation_count: usize,
    /// The spans before and after the latest evaluation.
    evaluation_spans: Option<(f64, f64)>,
}

/// Whether and how to improve the policy by Gauss-Seidel sweeps.
struct InnerSteps {
    sweeper: HybridGaussSeidel,
    /// None where sweeps would cost more than they save.
    search: Option<ActionSearch>,
    /// Replaces a local search that misses the best actions.
    fallback_search: Option<ActionSearch>,
    miss_count: usize,
    /// Inner steps begin after this many consecutive slow iterations.
    slow_iteration_threshold: usize,
    /// Whether the latest iteration made inner steps.
    is_active: bool,
}

impl InnerSteps {
    fn new(matrix: MatrixStatistics, is_supported: bool) -> Self {
        let (MatrixStatistics { n_states, n_pairs, .. }, row_len) = (matrix, matrix.mean_row_len());
        // A Gauss-Seidel sweep can neither skip rows nor share their products, as a backup can.
        let is_cheap = if matrix.shares_rows() {
            row_len <= 4 || row_len * n_pairs <= 100 * n_states
        } else {
            row_len <= 24
        };
        let fallback_search = (n_pairs > n_states && is_cheap).then_some(ActionSearch::Exhaustive);
        let has_many_actions = n_pairs >= MIN_ACTIONS_FOR_LOCAL_SEARCH * n_states;
        let search = if has_many_actions { Some(ActionSearch::Local) } else { fallback_search }
            .filter(|_| is_supported);
        let slow_iteration_threshold = match search {
            None => usize::MAX,
            Some(ActionSearch::Local) => 1 + row_len / 8,
            Some(ActionSearch::Exhaustive) => 3,
        };
        let sweeper = HybridGaussSeidel::default();
        Self { sweeper, search, fallback_search, miss_count: 0, slow_iteration_threshold, is_active: false }
    }

    /// Notes that a backup has found a much larger residual than the latest inner step did.
    fn record_miss(&mut self) {
        if self.is_active && self.search == Some(ActionSearch::Local) {
            self.miss_count += 1;
            if self.miss_count >= MAX_LOCAL_SEARCH_MISSES {
                self.search = self.fallback_search;
            }
        }
    }
}

impl Controller {
    pub(super) fn new(operator: &impl DiscountedOperator) -> Self {
        Self {
            inner_steps: InnerSteps::new(operator.context().matrix, operator.as_in_place().is_some()),
            target_span: 0.0,
            span: f64::INFINITY,
            common_residual: 0.0,
            slow_iteration_count: 0,
            best_span: f64::INFINITY,
            stalled_evaluation_count: 0,
            evaluation_spans: None,
        }
    }

    pub(super) fn observe_backup(
        &mut self,
        residual: MinMax,
        target_span: f64,
        evaluator: &mut PolicyEvaluator,
    ) {
        let span = residual.span();
        let is_slow = span > 0.5 * self.span;
        self.slow_iteration_count = if is_slow { self.slow_iteration_count + 1 } else { 0 };
        if self.slow_iteration_count >= self.inner_steps.slow_iteration_threshold {
            evaluator.linear_solver.leave_richardson("the policy converges slowly");
        }
        if is_slow && self.evaluation_spans.is_some_and(|(before, _)| span > 3.0 * before) {
            self.inner_steps.record_miss();
        }
        self.common_residual =
            Some(residual.nearest_zero()).filter(|common| common.abs() >= span).unwrap_or(0.0);
        (self.span, self.target_span) = (span, target_span);
        if span <= 0.5 * self.best_span {
            (self.best_span, self.stalled_evaluation_count) = (span, 0);
        }
    }

    /// The rest of an iteration. `backed_up` is the backup of `values` under `policy`; without it, `values` is that
    /// backup already.
    pub(super) fn improve<O: DiscountedOperator>(
        &mut self,
        operator: &O,
        values: &mut Layer,
        backed_up: Option<&[f64]>,
        policy: &mut [O::Choice],
        evaluator: &mut PolicyEvaluator,
        monitor: &mut SolveMonitor,
    ) -> Result<(), Stop> {
        let context = operator.context();
        // While values propagate across a grid, the span stays high for as many evaluations as the grid is wide.
        if self.stalled_evaluation_count > 20 + context.matrix.n_states.isqrt() / 8 {
            self.stalled_evaluation_count = 0;
            evaluator.linear_solver.escalate("the iterations made no progress", self.best_span);
        }
        let search = self
            .inner_steps
            .search
            .filter(|_| evaluator.mixes_slowly() && !evaluator.linear_solver.is_fallback_active());
        self.inner_steps.is_active = search.is_some();
        let Some((search, in_place)) = search.zip(operator.as_in_place()) else {
            return self.evaluate(&operator.linearize(policy), values, backed_up, evaluator, monitor);
        };
        if let Some(backed_up) = backed_up {
            values.centred.copy_from_slice(backed_up);
        }
        // A Gauss-Seidel sweep would accumulate the common residual unevenly, and so mislead the policy.
        values.offset += self.common_residual * context.discount / (1.0 - context.discount);
        for _ in 0..MAX_INNER_STEPS {
            in_place.sweep_blocks(&mut self.inner_steps.sweeper, search, values, policy, &mut monitor.work);
            self.evaluate(&operator.linearize(policy), values, None, evaluator, monitor)?;
            let Some((before, after)) = self.evaluation_spans else { break };
            let is_locally_optimal = search == ActionSearch::Local && before <= 1e-3 * self.span;
            if after <= self.target_span || evaluator.linear_solver.is_fallback_active() || is_locally_optimal
            {
                break;
            }
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        linearization: &Linearization,
        values: &mut Layer,
        backed_up: Option<&[f64]>,
        evaluator: &mut PolicyEvaluator,
        monitor: &mut SolveMonitor,
    ) -> Result<(), Stop> {
        let max_span = self.best_span * 0.5_f64.powi(1 + self.stalled_evaluation_count as i32);
        let get_tolerance = |span: f64| {
            // Had the policy not changed, the residual would be what the previous evaluation left. The less the change
            // has added, the more an accurate evaluation is worth (Eisenstat and Walker, 1996).
            let forcing_term =
                self.evaluation_spans.map_or(1.0, |(before, after)| (span - after).max(0.0) / before);
            let target = span * forcing_term.clamp(MIN_FORCING_TERM, MAX_FORCING_TERM);
            // A Gauss-Seidel sweep can add as much to the residual as a rough evaluation removes.
            let is_cycling =
                self.inner_steps.is_active && self.stalled_evaluation_count > 2 * MAX_INNER_STEPS;
            let target = if is_cycling { target.min(max_span) } else { target };
            InnerTolerance {
                target_span: target,
                min_span: self.target_span,
                max_krylov_span: max_span,
                best_span: self.best_span,
            }
        };
        let was_krylov = evaluator.linear_solver.kind().is_krylov();
        let (before, after) =
            evaluator.improve_values(linearization, values, backed_up, get_tolerance, monitor)?;
        self.evaluation_spans = Some((before.span(), after));
        // `max_span` tightens with every stalled evaluation, and those of a weaker solver say nothing about this one.
        self.stalled_evaluation_count = if evaluator.linear_solver.kind().is_krylov() && !was_krylov {
            0
        } else {
            self.stalled_evaluation_count + 1
        };
        Ok(())
    }
}
