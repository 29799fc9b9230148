//! Backward induction (Bellman, 1957): `v[T]` is given, and `v[t] = L[t] v[t + 1]`.
//!
//! `L` multiplies no distance by more than the discount factor `g`. So if the backup of stage `t` has a rounding error
//! of at most `e[t]`, the error of that stage is at most `e[t] + g error[t + 1]`. The operators of the greedy policy
//! give the same computed values, so that policy loses at most twice as much.

mod stage_values;

use certmdp_linalg::backend::{compute_block_len, zeros};
use itertools::izip;
pub(crate) use stage_values::{OffsetValues, StageValues};

use super::tolerance::is_within_default_width;
use crate::bellman::{Backup, BellmanOperator};
use crate::model::MAX_VALUE;
use crate::monitor::SolveMonitor;
use crate::{Error, Horizon, Sense, Stages, Stop};

/// The operator of each stage.
pub(crate) trait StageOperators {
    type Operator: BellmanOperator + Sync;

    /// Whether all stages have the same operator.
    fn is_stationary(&self) -> bool;

    fn build_operator(&self, stage: usize) -> Result<Self::Operator, Error>;
}

pub(crate) struct InductionResult {
    pub(crate) stages: Stages,
    /// The largest magnitude of a value that is kept.
    pub(crate) max_magnitude: f64,
    pub(crate) stop: Stop,
}

impl InductionResult {
    pub(crate) fn get_error_bound(&self) -> f64 {
        self.stages.error_bounds.iter().copied().fold(0.0, f64::max)
    }

    /// Whether the bounds of every state, in every stage that is kept, meet the default tolerance.
    pub(crate) fn meets_default_tolerance(&self) -> bool {
        let stages = &self.stages;
        let is_stage_narrow = |stage: usize| {
            stages.values_at(stage).iter().enumerate().all(|(state, &value)| {
                let (lower, upper) = stages.bounds_of(stage, state);
                is_within_default_width(value, upper - lower)
            })
        };
        (0..stages.kept()).all(|stage| {
            is_within_default_width(0.0, 4.0 * stages.error_bounds[stage]) || is_stage_narrow(stage)
        })
    }
}

/// If it is stopped, the earlier stages repeat the last policy reached, with infinite error bounds.
pub(crate) fn run<S: StageOperators, Values: StageValues<S::Operator>>(
    horizon: &Horizon,
    operators: &S,
    monitor: &mut SolveMonitor,
) -> Result<InductionResult, Error> {
    let (state_count, sense) = (horizon.model(0).n_states(), horizon.model(0).sense());
    let kept_count = if horizon.first_stage_only { 1 } else { horizon.stages };
    let row_count = kept_count + usize::from(!horizon.first_stage_only);
    let mut stages = Stages {
        values: zeros(row_count * state_count),
        policy: zeros(kept_count * state_count),
        error_bounds: zeros(row_count),
        relative_error_bounds: zeros(if Values::HAS_ERRORS_BY_STATE { row_count } else { 0 }),
        terminal_values: horizon.terminal_values.map_or_else(|| zeros(state_count), <[f64]>::to_vec),
    };
    if !horizon.first_stage_only {
        stages.values[kept_count * state_count..].copy_from_slice(&stages.terminal_values);
    }
    let mut values = Values::new(sense.to_signed_vec(&stages.terminal_values));
    let mut operator = operators.build_operator(horizon.stages - 1)?;
    let (mut backup, mut max_magnitude) = (Backup::new(&operator), 0.0_f64);
    monitor.progress.iterations = 0;
    for stage in (0..horizon.stages).rev() {
        if stage + 1 < horizon.stages && !operators.is_stationary() {
            operator = operators.build_operator(stage)?;
            backup = Backup::new(&operator);
        }
        let magnitude = values.step(&operator, &mut backup, &mut monitor.work);
        if magnitude > MAX_VALUE {
            return Err(build_overflow_error(horizon, stage, &operator.get_actions(backup.policy())));
        }
        let stop = monitor.end_iteration().err().filter(|_| stage > 0);
        if stage < kept_count || stop.is_some() {
            record_stage(&mut stages, stage.min(kept_count - 1), sense, &values, &operator, &backup);
            max_magnitude = max_magnitude.max(magnitude);
        }
        if let Some(stop) = stop {
            fill_unreached_stages(&mut stages, stage);
            return Ok(InductionResult { stages, max_magnitude, stop });
        }
    }
    Ok(InductionResult { stages, max_magnitude, stop: Stop::Converged })
}

fn record_stage<O: BellmanOperator + Sync, Values: StageValues<O>>(
    stages: &mut Stages,
    row: usize,
    sense: Sense,
    values: &Values,
    operator: &O,
    backup: &Backup<O>,
) {
    let (state_count, policy) = (operator.context().state_count, backup.policy());
    let (range, block) =
        (row * state_count..(row + 1) * state_count, compute_block_len(state_count, state_count));
    let value_blocks = stages.values[range.clone()].chunks_mut(block);
    let jobs = izip!((0..state_count).step_by(block), value_blocks, stages.policy[range].chunks_mut(block));
    operator.context().cpu.parallelism.for_each(jobs, |(first_state, outputs, actions)| {
        for (state, output, action, &choice) in izip!(first_state.., outputs, actions, &policy[first_state..])
        {
            (*output, *action) = (sense.signed(values.get_value(state)), operator.get_action(choice));
        }
    });
    stages.error_bounds[row] = values.get_error_bound(0);
    if Values::HAS_ERRORS_BY_STATE {
        for state in 0..state_count {
            let error = values.get_error_bound(state);
            let relative_error = (error / values.get_value(state).abs().max(1.0)).next_up();
            stages.error_bounds[row] = stages.error_bounds[row].max(error);
            stages.relative_error_bounds[row] = stages.relative_error_bounds[row].max(relative_error);
        }
    }
}

/// Gives the stages before `last_reached` its policy and infinite error bounds, and stage 0 its values.
fn fill_unreached_stages(stages: &mut Stages, last_reached: usize) {
    let (state_count, row) = (stages.terminal_values.len(), last_reached.min(stages.kept() - 1));
    let range = row * state_count..(row + 1) * state_count;
    stages.values.copy_within(range.clone(), 0);
    (0..row).for_each(|earlier| stages.policy.copy_within(range.clone(), earlier * state_count));
    for bounds in [&mut stages.error_bounds, &mut stages.relative_error_bounds] {
        bounds.iter_mut().take(last_reached).for_each(|bound| *bound = f64::INFINITY);
    }
}

fn build_overflow_error(horizon: &Horizon, stage: usize, actions: &[i32]) -> Error {
    let mdp = horizon.model(stage);
    let pairs = actions
        .iter()
        .enumerate()
        .filter_map(|(state, &action)| mdp.find_pair(state, action.try_into().ok()?));
    Error::Overflow {
        reward: pairs.map(|pair| mdp.reward(pair).abs()).fold(0.0, f64::max),
        discount: horizon.discount,
    }
}
