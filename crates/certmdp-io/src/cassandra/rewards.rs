//! The `R:` statements, stored as rules and evaluated only for transitions with non-zero
//! probability.

use foldhash::HashMap;

use super::WILDCARD;
use super::matrix::{Matrix, Row, keep_latest};

/// The rules with one pattern of action, state and next state.
#[derive(Default)]
struct RuleGroup {
    /// The rank and amount of the last rule with a wildcard observation; rank 0 if there is none.
    default_amount: (usize, f64),
    /// The observation, rank and amount of each later rule.
    by_observation: Vec<(u32, usize, f64)>,
}

pub(super) struct Rewards {
    /// The rules with an explicit state and action and a wildcard observation, which dominate in
    /// large files. Its `rank` counts all reward rules.
    pub(super) pair_rewards: Matrix,
    groups: HashMap<[u32; 3], RuleGroup>,
    /// The wildcard mask of each pattern in use: `WILDCARD` at a wildcard and 0 elsewhere.
    masks: Vec<[u32; 3]>,
    observation_rule_count: usize,
}

impl Rewards {
    pub(super) fn new(n_states: usize) -> Self {
        Self {
            pair_rewards: Matrix::new(n_states),
            groups: HashMap::default(),
            masks: Vec::new(),
            observation_rule_count: 0,
        }
    }

    /// An estimate of the memory in use.
    #[inline]
    pub(super) fn count_bytes(&self) -> usize {
        self.pair_rewards.count_bytes() + 128 * self.groups.len() + 24 * self.observation_rule_count
    }

    pub(super) fn push(&mut self, [action, state, next, observation]: [u32; 4], amount: f64) {
        let pattern = [action, state, next];
        if action != WILDCARD && state != WILDCARD && observation == WILDCARD {
            return self.pair_rewards.set(pattern, 0, amount);
        }
        let mask = pattern.map(|index| if index == WILDCARD { WILDCARD } else { 0 });
        if !self.masks.contains(&mask) {
            self.masks.push(mask);
        }
        self.pair_rewards.rank += 1;
        let rank = self.pair_rewards.rank;
        let group = self.groups.entry(pattern).or_default();
        if observation == WILDCARD {
            *group = RuleGroup { default_amount: (rank, amount), by_observation: Vec::new() };
        } else {
            self.observation_rule_count += 1;
            group.by_observation.push((observation, rank, amount));
        }
    }

    /// Returns the default amount of a transition and the number of rules scanned. `exceptions`
    /// receives the observations with other amounts, sorted. `pair_row` is the pair's row in
    /// `pair_rewards`.
    pub(super) fn find_amount(
        &self,
        transition: [u32; 3],
        pair_row: &Row,
        exceptions: &mut Vec<(u32, usize, f64)>,
    ) -> (f64, usize) {
        let mut latest = pair_row.get_rank_and_value(transition[2]);
        exceptions.clear();
        for mask in &self.masks {
            if let Some(group) = self.groups.get(&std::array::from_fn::<_, 3, _>(|k| transition[k] | mask[k]))
            {
                latest = std::cmp::max_by_key(latest, group.default_amount, |&(rank, _)| rank);
                exceptions.extend_from_slice(&group.by_observation);
            }
        }
        let scanned_count = exceptions.len();
        exceptions.retain(|&(_, rank, _)| rank > latest.0);
        keep_latest(exceptions);
        (latest.1, scanned_count)
    }
}
