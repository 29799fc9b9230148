//! The soft Bellman operator `Lv(s) = t log sum_a exp(Q(s, a) / t)` at temperature `t` (Rust, 1987).
//!
//! It is monotone and takes `v + c` to `Lv + gc`, so a backup proves the same bounds as a maximising one, both for the
//! fixed point and for the value, entropy included, of the logit policy at the point. Exponents are taken relative to
//! a state's best Q-value, so nothing overflows at any temperature.

use std::sync::Arc;

use certmdp_linalg::backend::{compute_block_len, zeros};
use itertools::izip;

use super::soft_correction::CorrectionForm;
use super::soft_linearization::build_logit_chain;
use crate::Layer;
use crate::Work;
use crate::bellman::backup::BlockStatistics;
use crate::bellman::{
    Backup, BackupStatistics, BellmanOperator, DiscountedOperator, Linearization, OperatorContext, PairIndex,
    StoredOperator, TieBreaking,
};

/// Below this exponent, a term is less than a fiftieth of a rounding error of the largest one.
const MIN_EXPONENT: f64 = -40.0;
/// The approximate cost of one exponential, in multiply-adds.
const EXP_COST: usize = 16;

/// A backup reports each state's likeliest pair as its policy.
#[derive(Clone)]
pub(crate) struct SoftOperator<'a> {
    stored: StoredOperator<'a>,
    temperature: f64,
    max_action_count: f64,
    /// For a residual operator, where the error of a log-sum-exp would be too large.
    correction_form: Option<Arc<CorrectionForm>>,
}

impl<'a> SoftOperator<'a> {
    pub(crate) fn new(stored: StoredOperator<'a>, temperature: f64) -> Self {
        let action_counts =
            (0..stored.context.state_count).map(|state| stored.transitions.pairs(state).len());
        let max_action_count = action_counts.max().unwrap_or(1) as f64;
        Self { stored, temperature, max_action_count, correction_form: None }
    }

    /// The most that entropy can add to a period's reward.
    pub(crate) fn get_max_entropy_bonus(&self) -> f64 {
        self.temperature * self.max_action_count.ln()
    }

    /// For each pair, the logarithm of its probability under the logit policy at the sum of `layers`.
    pub(crate) fn compute_log_probabilities(&self, layers: &[Layer]) -> Vec<f64> {
        let mut scores = self.stored.build_residual_operator(layers, f64::INFINITY).rewards.into_owned();
        for state in 0..self.stored.context.state_count {
            let scores = &mut scores[self.stored.transitions.pairs(state)];
            let best = find_first_best(scores);
            let (best_score, log_sum) =
                (scores[best], compute_log_sum(scores, best, self.temperature, f64::NEG_INFINITY));
            scores.iter_mut().for_each(|score| *score = (*score - best_score) / self.temperature - log_sum);
        }
        scores
    }

    /// What a log-sum-exp adds to the rounding error of a maximising backup; `docs/certificate.md` derives it.
    fn bound_log_sum_error(&self) -> f64 {
        f64::EPSILON
            * (4.0 * self.max_action_count + 64.0)
            * (self.temperature + self.get_max_entropy_bonus())
    }
}

#[inline(always)]
fn find_first_best(q_values: &[f64]) -> usize {
    (1..q_values.len()).fold(0, |best, index| if q_values[index] > q_values[best] { index } else { best })
}

/// The logarithm of the sum of the logit weights, where the pair at `best` has weight 1.
#[inline(always)]
fn compute_log_sum(q_values: &[f64], best: usize, temperature: f64, min_exponent: f64) -> f64 {
    let mut other_weights = 0.0;
    for (index, q_value) in q_values.iter().enumerate() {
        let exponent = (q_value - q_values[best]) / temperature;
        if index != best && exponent > min_exponent {
            other_weights += exponent.exp();
        }
    }
    other_weights.ln_1p()
}

/// By pair, for the latest backup.
pub(crate) struct SoftWorkspace {
    /// Up to a constant for each state.
    q_values: Vec<f64>,
    /// The Q-values without their rewards. Only the correction form needs them.
    expectations: Vec<f64>,
}

impl BellmanOperator for SoftOperator<'_> {
    type Choice = PairIndex;
    type Workspace = SoftWorkspace;

    fn context(&self) -> &OperatorContext<'_> {
        &self.stored.context
    }

    fn create_workspace(&self) -> SoftWorkspace {
        let pair_count = self.stored.rewards.len();
        let expectations = zeros(if self.correction_form.is_some() { pair_count } else { 0 });
        SoftWorkspace { q_values: zeros(pair_count), expectations }
    }

    fn get_action(&self, choice: PairIndex) -> i32 {
        self.stored.get_action(choice)
    }

    fn apply(
        &self,
        values: &mut Layer,
        backup: &mut Backup<Self>,
        _: TieBreaking,
        work: &mut Work,
    ) -> BackupStatistics {
        let (context, transitions, temperature) = (self.context(), self.stored.transitions, self.temperature);
        let (range, _) = backup.set_point(context, values);
        let SoftWorkspace { q_values, expectations } = &mut backup.workspace;
        self.stored.compute_q_values(&values.centred, q_values);
        let relative_size = 4.0 * range.magnitude() / temperature;
        let form = self.correction_form.as_deref().filter(|_| relative_size <= 1.0);
        let mut log_sum_error = self.bound_log_sum_error();
        if let Some(form) = form {
            self.stored.compute_expectations(None, &values.centred, expectations);
            log_sum_error = form.residual_error + relative_size * log_sum_error;
        }

        let (shift, block) = (
            context.get_shift(values.offset),
            compute_block_len(context.state_count, EXP_COST * q_values.len()),
        );
        let reduce_block = |(first_state, output, policy): (usize, &mut [f64], &mut [PairIndex])| {
            for (state, value, choice) in izip!(first_state.., &mut *output, policy) {
                let pairs = transitions.pairs(state);
                let q_values = &q_values[pairs.clone()];
                let best = find_first_best(q_values);
                *choice = PairIndex::new(pairs.start + best);
                *value = match form {
                    Some(form) => form.back_up(state, pairs, expectations, temperature),
                    None => {
                        q_values[best]
                            + temperature * compute_log_sum(q_values, best, temperature, MIN_EXPONENT)
                    }
                };
            }
            BlockStatistics::finish_block(output, &values.centred[first_state..], shift, 0)
        };
        let first_states = (0..context.state_count).step_by(block);
        let jobs = izip!(first_states, backup.values.chunks_mut(block), backup.policy.chunks_mut(block));
        let merged =
            context.cpu.parallelism.fold(jobs, reduce_block, BlockStatistics::EMPTY, BlockStatistics::merge);
        work.backups += 1;
        work.rows_read += transitions.rows.row_count() as u64;
        merged.finish_backup(
            context,
            values.offset,
            range,
            context.get_rounding_model().add_error(log_sum_error),
            work,
        )
    }
}

impl DiscountedOperator for SoftOperator<'_> {
    const IS_SMOOTH: bool = true;

    fn linearize<'a>(&'a self, policy: &'a [PairIndex]) -> Linearization<'a> {
        self.stored.linearize(policy)
    }

    fn build_tangent(&self, backup: &Backup<Self>) -> Option<Linearization<'_>> {
        let context = self.stored.context;
        let chain = build_logit_chain(&self.stored, &backup.workspace.q_values, self.temperature).ok()?;
        // The rewards make the chain's backup of the point equal to the soft one.
        let mut rewards: Vec<f64> = zeros(context.state_count);
        StoredOperator::new(&chain, context.discount, context.cpu)
            .compute_q_values(&backup.point.centred, &mut rewards);
        let shift = context.get_shift(backup.point.offset);
        rewards
            .iter_mut()
            .zip(&backup.values)
            .for_each(|(reward, value)| *reward = (value - *reward) + shift);
        Some(Linearization::from_chain(chain, rewards, context))
    }

    fn build_residual_operator(&self, base: &[Layer], max_rounding_error: f64) -> Self {
        let stored = self.stored.build_residual_operator(base, max_rounding_error);
        let correction_form = (self.bound_log_sum_error() > max_rounding_error)
            .then(|| CorrectionForm::new(&self.stored, base, &stored.rewards, self.temperature).map(Arc::new))
            .flatten();
        Self { stored, correction_form, ..*self }
    }
}
