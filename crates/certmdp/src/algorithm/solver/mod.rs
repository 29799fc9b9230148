//! A discounted solve in progress: what all algorithms share, from the warm start to the certificate.

mod finish;
mod iteration;
mod refinement;

use certmdp_linalg::MinMax;

use super::inexact_policy_iteration::OrderingCache;
use super::policy_evaluation::evaluate_policy;
use super::termination::{SpanCriterion, StagnationDetector, Termination};
use crate::bellman::{Backup, DiscountedOperator, TieBreaking, sum_layers};
use crate::certificate::ValueBounds;
use crate::evaluate::PolicyEvaluator;
use crate::model::RewardStatistics;
use crate::monitor::SolveMonitor;
use crate::{Iterate, Layer, Method, NO_ACTION, Stop};
use refinement::Refinement;

/// A warm start is clamped to this multiple of the largest possible value. Further out, all rewards would be rounded
/// away.
const MAX_START_FACTOR: f64 = 1e6;
/// A Newton step reduces the span of the linearized residual by this factor, and by ten times more for each step
/// that has failed to reduce the true one.
const NEWTON_FORCING_TERM: f64 = 1e-4;

pub(crate) struct SolverState<'s, O: DiscountedOperator> {
    pub(super) method: Method,
    pub(super) rewards: RewardStatistics,
    /// After a refinement, the operator of the correction.
    pub(super) operator: O,
    /// The current iterate. It adds to the base of `refinement`.
    pub(super) values: Layer,
    /// The policy to start from, until an algorithm takes it.
    pub(super) initial_policy: Option<Vec<O::Choice>>,
    pub(super) backup: Backup<O>,
    pub(super) evaluator: PolicyEvaluator,
    pub(super) ordering: OrderingCache,
    pub(super) termination: Termination,
    pub(super) refinement: Refinement<O>,
    pub(super) monitor: SolveMonitor<'s>,
    pub(super) iterates: Vec<Iterate>,
    history: ConvergenceHistory,
}

/// What the iterations since the latest refinement or restart have shown.
struct ConvergenceHistory {
    /// What the latest backup proves.
    bounds: Option<ValueBounds>,
    /// An earlier point whose bounds were narrower than any since, and their width.
    best_point: Option<(f64, Layer)>,
    /// The change of the values in the latest iteration.
    change: MinMax,
    stagnation: StagnationDetector,
}

impl ConvergenceHistory {
    const NEW: Self =
        Self { bounds: None, best_point: None, change: MinMax::EMPTY, stagnation: StagnationDetector::NEW };

    /// Keeps `point`, to which `bounds` belong, if no earlier one had narrower bounds.
    fn keep_if_best(&mut self, point: &Layer) {
        let best_width = self.best_point.as_ref().map_or(f64::INFINITY, |(width, _)| *width);
        let Some(bounds) = self.bounds.filter(|bounds| bounds.get_width() < best_width) else { return };
        let (width, best) = self.best_point.get_or_insert_with(|| (0.0, Layer::zeros(point.centred.len())));
        (*width, best.offset) = (bounds.get_width(), point.offset);
        best.centred.copy_from_slice(&point.centred);
    }
}

impl<'s, O: DiscountedOperator> SolverState<'s, O> {
    /// `initial_values` are rewards to maximise, as the operator's are.
    pub(crate) fn new(
        operator: O,
        rewards: RewardStatistics,
        initial_values: Vec<f64>,
        monitor: SolveMonitor<'s>,
    ) -> Self {
        let settings = monitor.settings;
        Self {
            method: settings.method,
            rewards,
            values: Layer { offset: 0.0, centred: initial_values },
            initial_policy: None,
            backup: Backup::new(&operator),
            evaluator: PolicyEvaluator::new(settings.evaluator, &operator.linearize(&[])),
            ordering: OrderingCache::default(),
            termination: Termination::new(settings, rewards.min_value_scale()),
            refinement: Refinement::new(operator.clone()),
            operator,
            monitor,
            iterates: Vec::new(),
            history: ConvergenceHistory::NEW,
        }
    }

    /// Starts again with an operator on the same transitions. What is known about the linear solvers stays.
    pub(super) fn restart(&mut self, operator: O, initial_values: Vec<f64>, criterion: SpanCriterion) {
        if operator.context().discount != self.operator.context().discount {
            self.evaluator.clear_cache();
        }
        if matches!(self.termination, Termination::Span(_)) {
            self.backup = Backup::new(&operator);
        }
        self.method = if criterion.is_primary { self.monitor.settings.method } else { Method::Auto };
        (self.operator, self.termination) = (operator, Termination::Span(criterion));
        (self.values, self.history) =
            (Layer { offset: 0.0, centred: initial_values }, ConvergenceHistory::NEW);
    }

    /// Whether nothing has told the algorithm where to start.
    pub(super) fn is_cold_start(&self) -> bool {
        let settings = self.monitor.settings;
        self.refinement.base.is_empty()
            && !matches!(self.termination, Termination::Span(_))
            && settings.initial_values.is_none()
            && settings.initial_policy.is_none()
    }

    fn is_policy_iteration(&self) -> bool {
        matches!(self.method, Method::PolicyIteration | Method::SimplePolicyIteration)
    }

    /// Evaluates the initial policy for the methods that start from values, and clamps a warm start.
    pub(super) fn prepare_start(&mut self) -> Result<(), Stop> {
        self.check_iteration_limit()?;
        if !self.is_policy_iteration()
            && let Some(policy) =
                self.initial_policy.take().filter(|_| self.monitor.settings.initial_values.is_none())
        {
            self.evaluate_policy(&policy)?;
        }
        let (context, is_warm) = (self.operator.context(), !self.is_cold_start());
        let max_reward = Some(self.rewards.max_best_magnitude).filter(|&reward| reward > 0.0).unwrap_or(1.0);
        let limit = MAX_START_FACTOR * max_reward / (1.0 - context.discount);
        let Layer { offset, centred } = &mut self.values;
        if is_warm && context.communicator.union(MinMax::of(centred)).shifted(*offset).magnitude() > limit {
            centred.iter_mut().for_each(|value| *value = (*offset + *value).clamp(-limit, limit));
            *offset = 0.0;
        }
        Ok(())
    }

    /// Replaces the iterate by the values of `policy`, as exactly as rounding allows. For a smooth operator, takes an
    /// inexact Newton step from the latest backup instead.
    pub(super) fn evaluate_policy(&mut self, policy: &[O::Choice]) -> Result<(), Stop> {
        let Some(bounds) = self.history.bounds.filter(|_| O::IS_SMOOTH) else {
            let linearization = self.operator.linearize(policy);
            return evaluate_policy(
                &linearization,
                0.0,
                &mut self.values,
                &mut self.evaluator,
                &mut self.monitor,
            );
        };
        let Some(tangent) = self.operator.build_tangent(&self.backup) else {
            self.accept_backup();
            return Ok(());
        };
        self.evaluator.clear_cache();
        let forcing_term = NEWTON_FORCING_TERM * 0.1_f64.powi(self.history.stagnation.stalled_count as i32);
        let target_span =
            (forcing_term * bounds.statistics.residual.span()).max(self.get_target_span() / 4.0);
        evaluate_policy(&tangent, target_span, &mut self.values, &mut self.evaluator, &mut self.monitor)
    }

    /// Backs the iterate up into `self.backup`, and derives the bounds. Returns the range of `Lv - v`.
    pub(super) fn back_up(&mut self) -> MinMax {
        // Only value iteration narrows the bounds in every iteration.
        if self.method != Method::ValueIteration && matches!(self.termination, Termination::Tolerance(_)) {
            self.history.keep_if_best(&self.backup.point);
        }
        let ties =
            if self.is_policy_iteration() { TieBreaking::KeepIncumbent } else { TieBreaking::FirstBest };
        let statistics =
            self.operator.apply(&mut self.values, &mut self.backup, ties, &mut self.monitor.work);
        let bounds = self.history.bounds.insert(ValueBounds::new(self.operator.context(), statistics));
        if let Termination::Tolerance(criterion) = &mut self.termination {
            criterion.update(self.monitor.settings, self.operator.context(), bounds, || {
                bound_min_magnitude(&self.operator, &self.refinement.base, &self.backup, bounds)
            });
            self.monitor.progress.bound = self.monitor.progress.bound.min(bounds.get_width());
            self.monitor.progress.target = criterion.max_width;
        }
        statistics.residual
    }

    /// Makes the result of the latest backup the iterate.
    pub(super) fn accept_backup(&mut self) {
        self.values.centred.copy_from_slice(&self.backup.values);
    }

    /// The span of `Lv - v` that would end the solve, as of the latest iteration.
    pub(super) fn get_target_span(&self) -> f64 {
        match &self.termination {
            Termination::Tolerance(criterion) => {
                criterion.max_width * (1.0 - self.operator.context().discount)
            }
            _ => self.monitor.progress.target,
        }
    }
}

/// A lower bound on the magnitude of every non-terminal state's optimal value.
fn bound_min_magnitude<O: DiscountedOperator>(
    operator: &O,
    base: &[Layer],
    backup: &Backup<O>,
    bounds: &ValueBounds,
) -> f64 {
    let bound_magnitude = |state: usize| {
        let (value, _) = sum_layers(base, state, backup.point.offset, backup.values[state]);
        (value + bounds.margins.low).max(-(value + bounds.margins.high))
    };
    let states =
        (0..backup.values.len()).filter(|&state| operator.get_action(backup.policy()[state]) != NO_ACTION);
    operator
        .context()
        .communicator
        .all_reduce(states.map(bound_magnitude).fold(f64::INFINITY, f64::min), f64::min)
}
