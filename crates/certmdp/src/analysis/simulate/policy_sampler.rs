//! The sampling tables of a policy's initial states, actions and outcomes.

use super::super::{MAX_NUMBERS, Result, Rule, ValueQuantity, check_result_size};
use super::guide_table::{Distribution, GuideTableSampler};
use crate::memory::check_available;
use crate::model::WeightedPair;
use crate::{Mdp, NO_ACTION};

const TOO_MANY_OUTCOMES: &str = "the policy has too many outcomes to simulate";

pub(super) struct PolicySampler<'a> {
    pub(super) mdp: &'a Mdp,
    /// Samples packed outcomes. The lower 32 bits are the next state. The upper 32 bits index `actions` and each
    /// list in `amounts`. Consecutive outcomes of a pair share that index if their amounts are equal.
    pub(super) outcome_sampler: GuideTableSampler,
    pub(super) actions: Vec<i32>,
    pub(super) amounts: Vec<Vec<f64>>,
    /// The outcome distribution of each of the policy's choices, stage-major. A deterministic policy has one choice
    /// per state.
    pub(super) choices: Vec<Distribution>,
    /// For a randomized policy, each state's distribution over indices of `choices`.
    pub(super) action_sampler: Option<(GuideTableSampler, Vec<Distribution>)>,
    /// The offset in `choices` between consecutive periods; 0 for a stationary policy.
    pub(super) stage_stride: usize,
    pub(super) value_quantity: Option<ValueQuantity>,
    start: (GuideTableSampler, Distribution),
}

impl<'a> PolicySampler<'a> {
    pub(super) fn new(
        mdp: &'a Mdp,
        rule: Rule,
        steps: Option<usize>,
        start: &[f64],
        value_quantity: Option<ValueQuantity>,
    ) -> Result<Self> {
        let (stages, mut start_sampler) = (rule.count_stages(mdp, steps)?, GuideTableSampler::default());
        let distribution = start_sampler.add(start.iter().copied().zip(0..).filter(|&(p, _)| p > 0.0));
        let mut policy_sampler = Self {
            mdp,
            outcome_sampler: GuideTableSampler::default(),
            actions: Vec::new(),
            amounts: vec![Vec::new(); 1 + mdp.measures().len() + usize::from(value_quantity.is_some())],
            value_quantity,
            choices: Vec::new(),
            action_sampler: None,
            stage_stride: if stages > 1 { mdp.n_states() } else { 0 },
            start: (start_sampler, distribution),
        };
        let (mut distribution_by_pair, mut entries) = (foldhash::HashMap::default(), Vec::new());
        for stage in 0..stages {
            let choices = rule.list_choices(mdp, stage)?;
            if stage == 0 {
                let sizes = choices.iter().map(|choice| mdp.max_outcome_count(choice.pair));
                let outcome_count = sizes.clone().sum::<usize>() as f64;
                check_result_size(outcome_count, TOO_MANY_OUTCOMES)?;
                let bytes = outcome_count * (32 + 8 * policy_sampler.amounts.len()) as f64
                    + 16.0 * (stages * choices.len()) as f64;
                check_available(bytes, 0.0, || "the sampling table of this policy".into())?;
                policy_sampler.outcome_sampler = GuideTableSampler::with_capacity(sizes);
                policy_sampler.choices.reserve_exact(stages * choices.len());
            }
            for state_choices in choices.chunk_by(|a, b| a.state == b.state) {
                let get_value = value_quantity.map(|quantity| quantity.bind_state(mdp, state_choices));
                for pair in state_choices.iter().map(|choice| choice.pair) {
                    let mut add_pair = || policy_sampler.add_pair(pair, get_value.as_ref(), &mut entries);
                    let distribution = if stages == 1 {
                        add_pair()
                    } else {
                        *distribution_by_pair.entry(pair).or_insert_with(add_pair)
                    };
                    policy_sampler.choices.push(distribution);
                }
            }
            if policy_sampler.outcome_sampler.len() > MAX_NUMBERS {
                check_result_size(policy_sampler.outcome_sampler.len() as f64, TOO_MANY_OUTCOMES)?;
            }
            if choices.len() > mdp.n_states() {
                let (mut sampler, states) =
                    (GuideTableSampler::default(), choices.chunk_by(|a, b| a.state == b.state));
                let add_state = |state_choices: &[WeightedPair]| {
                    let first = sampler.len() as u64;
                    sampler.add(state_choices.iter().map(|choice| choice.weight).zip(first..))
                };
                let by_state = states.map(add_state).collect();
                policy_sampler.action_sampler = Some((sampler, by_state));
            }
        }
        Ok(policy_sampler)
    }

    /// `get_value` gives the amount of the value quantity from an outcome's next state and reward.
    fn add_pair(
        &mut self,
        pair: usize,
        get_value: Option<&impl Fn(usize, f64) -> f64>,
        entries: &mut Vec<(f64, u64)>,
    ) -> Distribution {
        let action = self.mdp.action(pair).map_or(NO_ACTION, |action| action as i32);
        self.mdp.for_each_outcome(pair, |next, p, amounts| {
            let value = get_value.map(|get_value| get_value(next, amounts[0]));
            let amounts = amounts.iter().chain(&value);
            if entries.is_empty()
                || self.amounts.iter().zip(amounts.clone()).any(|(list, amount)| list.last() != Some(amount))
            {
                self.actions.push(action);
                self.amounts.iter_mut().zip(amounts).for_each(|(list, &amount)| list.push(amount));
            }
            entries.push((p, (self.actions.len() as u64 - 1) << 32 | next as u64));
        });
        self.outcome_sampler.add(entries.drain(..))
    }

    pub(super) fn sample_initial_state(&self, uniform: u64) -> usize {
        self.start.0.sample([self.start.1], [uniform])[0] as usize
    }
}

pub(super) fn unpack_next_state(packed_outcome: u64) -> usize {
    packed_outcome as u32 as usize
}

pub(super) fn unpack_amount_index(packed_outcome: u64) -> usize {
    (packed_outcome >> 32) as usize
}
