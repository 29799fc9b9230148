//! The finite-horizon criterion: backward induction in working precision, repeated in extended precision if its
//! bounds miss the tolerance.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{CpuContext, with_thread_limit};

use crate::algorithm::backward_induction::{self, InductionResult, OffsetValues, StageOperators};
use crate::algorithm::tolerance::{get_default_tolerance, get_explicit_tolerance};
use crate::bellman::{DoubleWord, ExtendedPrecisionBackup, PolicyOperator, StoredOperator};
use crate::memory::check_available;
use crate::monitor::SolveMonitor;
use crate::{
    Certificate, Detail, Error, Horizon, Method, ModelError, Parameter, Policy, Settings, Solution, Stop,
    message,
};

/// The most values that are kept of all stages together. With their actions, they take 12 GB.
const MAX_KEPT_VALUES: usize = 1_000_000_000;

/// The maximising operator of each stage.
struct OptimalStages<'a> {
    horizon: Horizon<'a>,
    cpu: CpuContext,
}

impl<'a> StageOperators for OptimalStages<'a> {
    type Operator = StoredOperator<'a>;

    fn is_stationary(&self) -> bool {
        self.horizon.models.len() == 1
    }

    fn build_operator(&self, stage: usize) -> Result<StoredOperator<'a>, Error> {
        Ok(StoredOperator::new(self.horizon.model(stage), self.horizon.discount, self.cpu))
    }
}

/// The operator of each stage's given policy.
struct PolicyStages<'a> {
    optimal: OptimalStages<'a>,
    /// One for all stages, or one for each.
    policies: &'a [Policy<'a>],
}

impl<'a> StageOperators for PolicyStages<'a> {
    type Operator = PolicyOperator<'a>;

    fn is_stationary(&self) -> bool {
        self.optimal.is_stationary() && self.policies.len() == 1
    }

    fn build_operator(&self, stage: usize) -> Result<PolicyOperator<'a>, Error> {
        let policy = self.policies[stage.min(self.policies.len() - 1)];
        let choices = self.optimal.horizon.model(stage).build_choices(policy).map_err(|error| match self
            .is_stationary()
        {
            true => error,
            false => ModelError { message: message!("stage {stage}, {}", error.message), ..error },
        })?;
        Ok(PolicyOperator::new(self.optimal.build_operator(stage)?, choices))
    }
}

impl Horizon<'_> {
    /// Finds the optimal values and an optimal policy for each stage.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, Error> {
        with_thread_limit(settings.threads, || Solution::require_converged(self.solve_best_effort(settings)?))
    }

    /// Finds the values of one policy for all stages, or of one for each. `policy_loss_bound` is the most
    /// that they lose from the first stage on.
    pub fn evaluate(&self, policies: &[Policy], settings: &Settings) -> Result<Solution, Error> {
        self.check_count("policies", policies.len())?;
        self.validate_request(settings)?;
        with_thread_limit(settings.threads, || {
            Solution::require_converged(self.evaluate_best_effort(policies, settings)?)
        })
    }

    pub(super) fn solve_best_effort(&self, settings: &Settings) -> Result<Solution, Error> {
        self.validate_request(settings)?;
        let operators = OptimalStages { horizon: *self, cpu: settings.get_cpu_context() };
        self.run_to_tolerance(&operators, false, &mut SolveMonitor::new(settings))
    }

    fn evaluate_best_effort(&self, policies: &[Policy], settings: &Settings) -> Result<Solution, Error> {
        let optimal = OptimalStages { horizon: *self, cpu: settings.get_cpu_context() };
        let (operators, mut monitor) = (PolicyStages { optimal, policies }, SolveMonitor::new(settings));
        let mut solution = self.run_to_tolerance(&operators, true, &mut monitor)?;
        if solution.certificate.error_bound.is_finite() {
            let first_stage = Self { first_stage_only: true, ..*self };
            let optimum =
                backward_induction::run::<_, OffsetValues>(&first_stage, &operators.optimal, &mut monitor)?;
            let ((optimal_lower, optimal_upper), certificate) =
                (optimum.stages.bounds_at(0), &mut solution.certificate);
            let (higher, lower) = solution
                .sense
                .ordered((&optimal_upper, &certificate.lower), (&certificate.upper, &optimal_lower))
                .0;
            certificate.policy_loss_bound = MinMax::of_change(higher, lower).high.next_up();
            solution.work = monitor.work;
            if optimum.stop == Stop::Interrupted {
                solution.stop = optimum.stop;
            }
        }
        Ok(solution)
    }

    fn validate_request(&self, settings: &Settings) -> Result<(), Error> {
        self.validate()?;
        settings.validate()?;
        settings.validate_supported("backward induction", &[Method::ValueIteration], &[])?;
        if self.first_stage_only {
            return Ok(());
        }
        let (stage_count, state_count) = (self.stages, self.model(0).n_states());
        if stage_count.saturating_mul(state_count) > MAX_KEPT_VALUES {
            return Err(Error::too_large(message!(
                "{stage_count} stages of {state_count} states are more than the {MAX_KEPT_VALUES} values that can be \
                 kept; use {}",
                Parameter::FirstStageOnly
            )));
        }
        let bytes = stage_count as f64 * (12.0 * state_count as f64 + 16.0);
        Ok(check_available(bytes, 0.0, || {
            format!("keeping all {stage_count} stages of {state_count} states")
        })?)
    }

    /// The tolerance of an evaluation limits only the error of its values, and not the policy's loss.
    fn run_to_tolerance<S>(
        &self,
        operators: &S,
        is_evaluation: bool,
        monitor: &mut SolveMonitor,
    ) -> Result<Solution, Error>
    where
        S: StageOperators<Operator: ExtendedPrecisionBackup>,
    {
        let settings = monitor.settings;
        let get_bound =
            |result: &InductionResult| result.get_error_bound() * if is_evaluation { 1.0 } else { 2.0 };
        let misses_tolerance =
            |result: &InductionResult| match get_explicit_tolerance(settings, result.max_magnitude) {
                _ if result.stop != Stop::Converged => false,
                Some(tolerance) => get_bound(result) > tolerance,
                None => !result.meets_default_tolerance(),
            };
        let (mut result, mut reason) =
            (backward_induction::run::<_, OffsetValues>(self, operators, monitor)?, "backward induction");
        if misses_tolerance(&result) {
            monitor.work.refinements += 1;
            drop(result);
            result = backward_induction::run::<_, Vec<DoubleWord>>(self, operators, monitor)?;
            reason = "backward induction, repeated in extended precision";
            if misses_tolerance(&result) {
                result.stop = Stop::RoundingFloor;
            }
        }
        let rounding_floor = Some(get_bound(&result)).filter(|bound| bound.is_finite()).unwrap_or(0.0);
        let tolerance = get_explicit_tolerance(settings, result.max_magnitude)
            .unwrap_or(get_default_tolerance(result.max_magnitude).max(rounding_floor));
        let (error_bound, (lower, upper)) = (result.get_error_bound(), result.stages.bounds_at(0));
        Ok(Solution {
            values: result.stages.values_at(0).to_vec(),
            policy: result.stages.policy_at(0).to_vec(),
            certificate: Certificate {
                lower,
                upper,
                error_bound,
                policy_loss_bound: 2.0 * error_bound,
                residual: 0.0,
                witness: Vec::new(),
            },
            evaluated: is_evaluation,
            objective: self.objective(),
            sense: self.model(0).sense(),
            tolerance: Some(tolerance),
            stop: result.stop,
            method: settings.method,
            reason: reason.into(),
            techniques: Vec::new(),
            iterations: monitor.progress.iterations,
            work: monitor.work,
            iterates: Vec::new(),
            detail: Detail::Stages(Box::new(result.stages)),
        })
    }
}
