//! The vanishing-discount method with iterative refinement. It solves `max d = 0`, or `max d = gain` without a
//! terminal node, where `d = r + P v - v`. Puterman, "Markov Decision Processes" (1994), section 8.2, relates
//! discounted values to gain and bias.
//!
//! A round solves the discounted problem whose rewards are `d`, and adds the result to `v`. The new residual is the
//! *discount gap* `1 - g` times that correction, so a round reduces it by the ratio of the model's horizon to `1 / (1
//! - g)`. Discounting makes improper and periodic policies harmless, so every discounted algorithm applies. The gap
//! shrinks only as needed, because the error that a poor policy causes grows with `1 / (1 - g)`.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{CpuContext, zeros};

use super::context::{Role, SolveContext, SolveMode};
use super::gain_improvement::compute_gain_correction;
use super::multiword::MultiwordVector;
use super::quotient::{NO_NODE, Quotient};
use super::reduction::build_default_policy;
use super::residuals::{ResidualKind, Residuals};
use crate::algorithm::{InnerDiscountedSolver, SpanCriterion};
use crate::{Iterate, Method, Stop};

pub(super) const INITIAL_DISCOUNT_GAP: f64 = 1e-4;
pub(super) const MIN_DISCOUNT_GAP: f64 = 1e-15;
/// With a gap this small, the iterates of a named method equal the undiscounted ones to within rounding.
const NAMED_METHOD_GAP: f64 = 1e-13;
/// The gap times the effective horizon. Below this, the gap is small enough for the model.
const SUFFICIENT_GAP_HORIZON: f64 = 0.01;
/// Above this product the gap limits the progress, so a round does not count as stalled.
const LIMITING_GAP_HORIZON: f64 = 0.1;
/// The factors by which a round reduces a gap that is, or is not, small enough.
const FAST_GAP_REDUCTION: f64 = 1e-4;
const SLOW_GAP_REDUCTION: f64 = 1e-2;
/// A round is stalled if it does not reduce the residual norm by this factor.
const MIN_REDUCTION: f64 = 0.5;
const MAX_STALLED_ROUNDS: usize = 4;
const MAX_GAIN_IMPROVEMENTS: usize = 64;
/// The fractions of the target norm that the error of the residuals, and the resolution of the values, may reach.
const MAX_ERROR_FRACTION: f64 = 0.25;
const MAX_RESOLUTION_FRACTION: f64 = 0.01;
/// The precision is raised only once the residual norm is within this factor of its rounding floor.
const ROUNDING_FLOOR_RATIO: f64 = 1e5;
/// An inner solve stops at this fraction of the residual that the gap leaves anyway,
const GAP_RESIDUAL_FRACTION: f64 = 0.2;
/// but not above this fraction of the current residual norm.
const MAX_FORCING_TERM: f64 = 0.05;
/// The fraction of a round's target norm that goes to the step penalty, and of the penalty that the inner solve leaves.
const PENALTY_FRACTION: f64 = 0.7;
const PENALTY_TOLERANCE: f64 = 0.3;
/// With a step penalty, a round aims for no less than this fraction of the current residual norm.
const MIN_PENALTY_FORCING_TERM: f64 = 2e-3;

pub(super) struct VanishingDiscountSolver<'q, 's> {
    pub(super) quotient: &'q Quotient<'q>,
    /// Whether each round subtracts a penalty of about the target residual from every reward. Among tied actions this
    /// prefers a short hitting time, which speeds up policy evaluation and tightens the bounds.
    pub(super) has_step_penalty: bool,
    pub(super) point: MultiwordVector,
    pub(super) residuals: Residuals,
    role: Role,
    inner_solver: Option<InnerDiscountedSolver<'q, 's>>,
    cpu: CpuContext,
    residual_kind: ResidualKind,
    discount_gap: f64,
    stalled_round_count: usize,
    gain_improvement_count: usize,
}

impl<'q, 's> VanishingDiscountSolver<'q, 's> {
    /// `initial_values` has an entry for each state of the original model.
    pub(super) fn new(
        quotient: &'q Quotient,
        initial_values: &MultiwordVector,
        role: Role,
        context: &mut SolveContext,
    ) -> Self {
        let point = initial_values.gather(quotient);
        let is_extended = context.mode == SolveMode::VerifyValues
            || !point.tail.is_empty()
            || point.low.iter().any(|&low| low != 0.0);
        let cpu = context.settings.get_cpu_context();
        let residual_kind = if is_extended { ResidualKind::Extended } else { ResidualKind::Fast };
        let residuals = Residuals::new(quotient, &point, residual_kind, cpu);
        context.monitor.work.backups += 1;
        Self {
            quotient,
            point,
            residuals,
            role,
            has_step_penalty: false,
            inner_solver: None,
            cpu,
            residual_kind,
            discount_gap: INITIAL_DISCOUNT_GAP,
            stalled_round_count: 0,
            gain_improvement_count: 0,
        }
    }

    /// The maximum norm of the greedy residuals or, without a terminal node, their span.
    pub(super) fn compute_residual_norm(&self) -> f64 {
        let range = self.residuals.range;
        if self.quotient.terminal_node.is_some() { range.magnitude() } else { range.span() }
    }

    /// Runs one round. `get_target_norm` maps the span of the values and the magnitude of the gain to the residual
    /// norm to reach. Returns false if no further progress is possible.
    pub(super) fn run_round(
        &mut self,
        get_target_norm: impl Fn(f64, f64) -> f64 + 'static,
        context: &mut SolveContext<'s>,
    ) -> bool {
        let previous_norm = self.compute_residual_norm();
        if context.stop.is_some() || !previous_norm.is_finite() {
            return false;
        }
        if self.stalled_round_count > MAX_STALLED_ROUNDS {
            return self.improve_gain(context);
        }
        let value_span = MinMax::of(&self.point.high).span();
        let target_norm = get_target_norm(value_span, self.residuals.range.magnitude()).min(previous_norm);
        let is_limiting = |error: f64, max_fraction: f64| {
            error > max_fraction * target_norm && previous_norm < ROUNDING_FLOOR_RATIO * error
        };
        if self.residual_kind == ResidualKind::Extended {
            if is_limiting(self.point.compute_resolution(), MAX_RESOLUTION_FRACTION) {
                self.point.set_word_count(2 * self.point.word_count());
            }
        } else if is_limiting(self.residuals.max_error, MAX_ERROR_FRACTION) {
            self.residual_kind = ResidualKind::Extended;
            self.update_residuals(context);
            return true;
        }
        let is_primary = self.role == Role::Primary;
        let is_named_method = is_primary && context.user_settings.method != Method::Auto;
        if is_named_method {
            self.discount_gap = self.discount_gap.min(NAMED_METHOD_GAP);
        }
        let discount_gap = self.discount_gap;
        let get_gap_residual = move |span: f64| {
            if is_named_method {
                0.0
            } else {
                (GAP_RESIDUAL_FRACTION * discount_gap * span).min(MAX_FORCING_TERM * previous_norm)
            }
        };
        let mut rewards = std::mem::take(&mut self.residuals.estimates);
        let get_target_norm: Box<dyn Fn(f64, f64) -> f64> = if self.has_step_penalty && !is_named_method {
            let penalty = PENALTY_FRACTION
                * get_target_norm(value_span.max(previous_norm), 0.0)
                    .max(MIN_PENALTY_FORCING_TERM * previous_norm);
            self.quotient
                .iter_nodes()
                .flat_map(|node| self.quotient.model.pairs(node))
                .for_each(|pair| rewards[pair] -= penalty);
            Box::new(move |_, _| PENALTY_TOLERANCE * penalty)
        } else {
            Box::new(move |span: f64, gain| {
                get_target_norm(span.max(value_span), gain).max(get_gap_residual(span))
            })
        };
        let criterion = SpanCriterion { get_target_span: get_target_norm, is_primary };
        let correction =
            self.solve_discounted(rewards, discount_gap, zeros(self.point.high.len()), criterion, context);
        let horizon = MinMax::of(&correction).span() / previous_norm;
        self.record_iterates(context);
        self.point.add(&correction);
        self.update_residuals(context);
        self.update_discount_gap(horizon, previous_norm);
        true
    }

    /// Reduces the gap after a round whose correction spanned `horizon` times the residual norm, and counts a stall.
    fn update_discount_gap(&mut self, horizon: f64, previous_norm: f64) {
        let discount_gap = self.discount_gap;
        let sufficient_gap =
            if self.inner_solver.as_ref().is_some_and(InnerDiscountedSolver::is_sensitive_to_discount) {
                SUFFICIENT_GAP_HORIZON / horizon
            } else {
                0.0
            };
        let min_gap = discount_gap
            * if discount_gap * horizon < SUFFICIENT_GAP_HORIZON {
                FAST_GAP_REDUCTION
            } else {
                SLOW_GAP_REDUCTION
            };
        self.discount_gap = sufficient_gap.max(min_gap).min(discount_gap).max(MIN_DISCOUNT_GAP);
        if self.compute_residual_norm() >= MIN_REDUCTION * previous_norm
            && (discount_gap * horizon < LIMITING_GAP_HORIZON || discount_gap == MIN_DISCOUNT_GAP)
        {
            self.stalled_round_count += 1;
        }
    }

    /// Returns whether a gain-improvement step applied.
    fn improve_gain(&mut self, context: &mut SolveContext) -> bool {
        if self.discount_gap > MIN_DISCOUNT_GAP || self.gain_improvement_count == MAX_GAIN_IMPROVEMENTS {
            return false;
        }
        let Some(correction) =
            compute_gain_correction(self.quotient, &self.residuals, self.compute_residual_norm())
        else {
            return false;
        };
        (self.stalled_round_count, self.gain_improvement_count) = (0, self.gain_improvement_count + 1);
        self.point.add(&correction);
        self.update_residuals(context);
        true
    }

    fn update_residuals(&mut self, context: &mut SolveContext) {
        let Self { quotient, point, residual_kind, cpu, .. } = self;
        let is_extended = *residual_kind == ResidualKind::Extended;
        // The last word is non-zero somewhere if and only if the residuals are in extended precision. So `verify` can
        // recover the precision from a witness.
        let last_word = point.tail.last_mut().unwrap_or(&mut point.low);
        if !is_extended {
            last_word.fill(0.0);
        } else if last_word.iter().all(|&entry| entry == 0.0) {
            quotient.iter_nodes().take(1).for_each(|node| last_word[node] = f64::MIN_POSITIVE);
        }
        self.residuals = Residuals::new(quotient, point, *residual_kind, *cpu);
        context.monitor.work.backups += 1;
        context.monitor.work.rows_read += quotient.model.n_rows() as u64;
        context.monitor.work.refinements += u64::from(is_extended);
    }

    /// The discounted values for `rewards`, relative to that of the terminal node, or else of node 0.
    pub(super) fn solve_discounted(
        &mut self,
        rewards: Vec<f64>,
        discount_gap: f64,
        initial_values: Vec<f64>,
        criterion: SpanCriterion,
        context: &mut SolveContext<'s>,
    ) -> Vec<f64> {
        let (quotient, is_primary) = (self.quotient, criterion.is_primary);
        let inner_solver = self.inner_solver.get_or_insert_with(|| {
            let policy = context.user_settings.initial_policy.as_deref().filter(|_| is_primary);
            InnerDiscountedSolver::new(
                &quotient.model,
                context.settings,
                build_sweep_order(quotient, context),
                policy.map(|policy| map_policy_to_nodes(quotient, policy)),
            )
        });
        let (mut values, stop) =
            inner_solver.solve(rewards, 1.0 - discount_gap, initial_values, criterion, &mut context.monitor);
        context.stop = Some(stop).filter(|stop| !matches!(stop, Stop::Converged | Stop::RoundingFloor));
        let reference_value = values[quotient.terminal_node.unwrap_or(0)];
        values.iter_mut().for_each(|value| *value -= reference_value);
        values
    }

    pub(super) fn get_discount_gap(&self) -> f64 {
        self.discount_gap
    }

    /// Records the latest round's iterates by state. A state outside the quotient gets its known value, or NaN.
    fn record_iterates(&mut self, context: &mut SolveContext) {
        let (Some(inner_solver), quotient) = (&mut self.inner_solver, self.quotient) else { return };
        let (mdp, model) = (quotient.source.mdp, &quotient.model);
        for Iterate { values: correction, policy: actions, change, .. } in inner_solver.take_iterates() {
            let correction = model.sense().to_signed_vec(&correction);
            let reference_value = correction[quotient.terminal_node.unwrap_or(0)];
            let sums: Vec<f64> = correction
                .iter()
                .zip(&self.point.high)
                .map(|(correction, value)| value + (correction - reference_value))
                .collect();
            let mut values = quotient.source.known_values.to_vec();
            values.resize(mdp.n_states(), f64::NAN);
            quotient.scatter(&sums, &mut values);
            let (mut policy, node_pairs) = (
                build_default_policy(mdp),
                model.actions_to_pairs(&actions).expect("the actions are those of the quotient model"),
            );
            quotient.write_policy(&node_pairs, &mut policy, &mut Vec::new());
            context.iterates.push(Iterate {
                values,
                policy: mdp.pairs_to_actions(&policy),
                change,
                q_values: None,
            });
        }
    }

    /// Adds the linear solvers of a primary solve to the reason.
    pub(super) fn report_linear_solvers(&self, context: &mut SolveContext) {
        if let (Role::Primary, Some(inner_solver)) = (self.role, &self.inner_solver) {
            context.add_note(inner_solver.describe_linear_solvers());
        }
    }
}

/// The order of the nodes in a Gauss-Seidel sweep.
fn build_sweep_order(quotient: &Quotient, context: &SolveContext) -> Vec<u32> {
    let terminal_node = quotient.terminal_node.map(|terminal_node| terminal_node as u32);
    match &context.user_settings.order {
        _ if terminal_node.is_none() => Vec::new(),
        Some(order) => order
            .iter()
            .map(|&state| quotient.node_of[state])
            .filter(|&node| node != NO_NODE)
            .chain(terminal_node)
            .collect(),
        None if context.user_settings.method == Method::GaussSeidel => {
            (0..quotient.model.n_states() as u32).collect()
        }
        None => Vec::new(),
    }
}

/// For each node, a pair that the policy `actions` selects, or else its first included pair.
fn map_policy_to_nodes(quotient: &Quotient, actions: &[i32]) -> Vec<u32> {
    let (mdp, model) = (quotient.source.mdp, &quotient.model);
    let is_selected = |pair: usize| {
        let source_pair = quotient.pairs[pair];
        let state = mdp.transitions.first_pair.partition_point(|&first| first <= source_pair) - 1;
        actions.get(state).is_some_and(|&action| mdp.transitions.actions[source_pair as usize] == action)
    };
    let select_pair = |node: usize| {
        let included_pairs = model.pairs(node).filter(|&pair| quotient.rewards[pair].is_finite());
        included_pairs.min_by_key(|&pair| !is_selected(pair)).expect("every node keeps a pair") as u32
    };
    (0..model.n_states()).map(select_pair).collect()
}
