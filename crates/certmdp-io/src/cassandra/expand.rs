//! Expands the rules to each pair's transition row and its reward `sum_t T(s,a,t) sum_o O(a,t,o)
//! R(a,s,t,o)`.
//!
//! Both sums are weighted means, so rows of `T` and `O` that sum to almost 1 are implicitly
//! normalized.

use certmdp::{Entries, Expectation, Labels, Size};

use super::matrix::{Matrix, Row, find_entry};
use super::preamble::Preamble;
use super::rewards::Rewards;
use super::statements::Rules;
use super::{MAX_EXPANDED_ENTRIES, sums_to_one};
use crate::parsed_model::{Outcomes, ParsedModel, check_memory};
use crate::{Error, Format, Invalid, LoadOptions, Loaded, Place, Problem};

pub(super) fn build(
    preamble: Preamble,
    mut rules: Rules,
    notes: Vec<String>,
    has_averaged_outcomes: bool,
    options: &LoadOptions,
) -> Result<Loaded, Error> {
    let Preamble { discount, sense, states, actions, observations, start } = preamble;
    let (state_names, action_names) = (states.list_names(), actions.list_names());
    let labels = Labels { state_names, action_names, start, discount, ..Labels::default() };
    let n_actions = actions.count as u32;
    let pairs = (0..states.count as u32).flat_map(|state| (0..n_actions).map(move |action| (state, action)));
    let transitions = &mut rules.transitions;
    let explicit_count = transitions.count_explicit_entries()
        + rules.observations.count_explicit_entries()
        + rules.rewards.pair_rewards.rank;
    let mut expansion = Expansion {
        observations: &rules.observations,
        rewards: &rules.rewards,
        extended_observations: rules.extended_observations,
        budget: MAX_EXPANDED_ENTRIES + explicit_count,
        observation_row: Row::default(),
        reward_row: Row::default(),
        exceptions: Vec::new(),
    };
    let mut problems = Invalid::default();
    let build_problem = |matrix: &Matrix, (state, action): (u32, u32), text: &str| {
        let error = labels.error(state as usize, Some(action as usize), text);
        Problem::new(matrix.find_line(state, action).map(Place::Line), error)
    };
    let no_outcome_message =
        "no T: statement gives it a next state; in this format every action exists in every state";

    // Compute the sizes first, so that an oversized model is rejected before any allocation.
    let (mut max_nonzeros, mut is_in_order) = (0, true);
    for (state, action) in pairs.clone() {
        let size = transitions.compute_row_size(state, action);
        expansion.consume_budget(
            size.max_nonzeros(states.count) + rules.observations.compute_row_size(state, action).entries,
        )?;
        is_in_order &= max_nonzeros <= size.first_entry_offset;
        max_nonzeros += size.max_nonzeros(states.count);
        if size.max_nonzeros(states.count) == 0 {
            problems.push(build_problem(transitions, (state, action), no_outcome_message));
            problems.check_error_limit()?;
        }
    }
    problems.check()?;

    // Explicit rows that are reused in place are allocated already.
    let allocated_count = if is_in_order { transitions.explicit_entries.len() } else { 0 };
    let size = Size { states: states.count, pairs: states.count * actions.count, nonzeros: max_nonzeros };
    Size { nonzeros: max_nonzeros.saturating_sub(allocated_count), ..size }
        .check()
        .or_else(|_| size.check())
        .map_err(Error::invalid_input)?;

    let (mut parsed, mut row) = (ParsedModel::new(Format::Cassandra, states.count), Row::default());
    // If the explicit rows are in pair order, overwrite them in place: no later row reads those
    // entries.
    let (mut copy, mut len) = ((!is_in_order).then(Outcomes::default), 0);
    let Outcomes { targets, probabilities } = copy.as_mut().unwrap_or(&mut transitions.explicit_entries);
    targets.reserve_exact(max_nonzeros.saturating_sub(targets.len()));
    probabilities.reserve_exact(max_nonzeros.saturating_sub(probabilities.len()));
    let (mut rewards, mut lines) = (Vec::with_capacity(size.pairs), Vec::with_capacity(size.pairs));
    let (mut unmerged_count, mut rewards_vary) = (0, false);
    for (state, action) in pairs {
        if observations.is_some() {
            rules.observations.expand_row(state, action, &mut row);
            let sum = row.sum(rules.observations.width);
            if !(sums_to_one(sum) || (options.normalize && sum.is_normal())) {
                let text =
                    format!("the O: probabilities on arriving here sum to {sum:.6}, not 1; correct them");
                problems.push(build_problem(&rules.observations, (state, action), &text));
            }
        }
        transitions.expand_row(state, action, &mut row);
        rules.rewards.pair_rewards.expand_row(state, action, &mut expansion.reward_row);
        let mut reward = Expectation::default();
        let outcomes = copy.as_mut().unwrap_or(&mut transitions.explicit_entries);
        for (next, probability) in row.nonzeros(states.count) {
            match len < outcomes.len() {
                true => (outcomes.targets[len], outcomes.probabilities[len]) = (next, probability),
                false => outcomes.push(next, probability),
            }
            len += 1;
            let mut amount = Expectation::default();
            expansion.visit_amounts([action, state, next], |weight, value| {
                amount.add(weight, value);
                unmerged_count += 1;
            })?;
            reward.add(probability, amount.value());
            rewards_vary |= amount.varies();
        }
        rewards_vary |= reward.varies();
        let is_empty = parsed.starts.last() == Some(&len);
        if is_empty {
            problems.push(build_problem(transitions, (state, action), no_outcome_message));
        }
        rewards.push(if is_empty { sense.worst() } else { reward.value() });
        lines.push(row.line);
        parsed.push_pair(state, action, len);
        problems.check_error_limit()?;
    }
    let mut outcomes = copy.unwrap_or_else(|| std::mem::take(&mut transitions.explicit_entries));
    outcomes.release(len);
    if rewards_vary && problems.problems.is_empty() {
        parsed.unmerged = Some(expansion.list_outcomes(&parsed, &outcomes, unmerged_count)?);
    }
    drop(rules);
    parsed.set_objective(sense, rewards);
    let line = |pair: usize| (lines[pair] > 0).then(|| Place::Line(lines[pair] as usize));
    ParsedModel { labels, notes, problems, has_averaged_outcomes, ..parsed }.build(
        &mut outcomes,
        options,
        line,
    )
}

struct Expansion<'a> {
    observations: &'a Matrix,
    rewards: &'a Rewards,
    extended_observations: Option<usize>,
    /// The number of entries that may still be visited.
    budget: usize,
    observation_row: Row,
    /// The explicit rewards of the current pair.
    reward_row: Row,
    /// The observation, rank and amount of each rule that applies to the current transition.
    exceptions: Vec<(u32, usize, f64)>,
}

impl Expansion<'_> {
    fn consume_budget(&mut self, entries: usize) -> Result<(), Error> {
        self.budget = self.budget.checked_sub(entries).ok_or_else(|| {
            Error::invalid_input(format!(
                "the wildcards, \"uniform\" and \"reset\" expand to more than the limit of {MAX_EXPANDED_ENTRIES} \
                 entries; list the non-zero entries instead"
            ))
        })?;
        Ok(())
    }

    /// The `count` outcomes of all pairs with their rewards: one for each next state, and for each observation where
    /// the reward depends on it.
    fn list_outcomes(
        &mut self,
        parsed: &ParsedModel,
        rows: &Outcomes,
        count: usize,
    ) -> Result<certmdp::Outcomes, Error> {
        check_memory(20.0 * count as f64 + 8.0 * parsed.starts.len() as f64, "the list of outcomes")
            .map_err(Error::invalid_input)?;
        let (mut starts, mut next_states) =
            (Vec::with_capacity(parsed.starts.len()), Vec::with_capacity(count));
        let (mut probabilities, mut amounts) = (Vec::with_capacity(count), Vec::with_capacity(count));
        // The first pass has visited the same entries within the budget.
        self.budget = usize::MAX;
        starts.push(0);
        for (pair, (&state, &action)) in parsed.states.iter().zip(&parsed.actions).enumerate() {
            self.rewards.pair_rewards.expand_row(state, action, &mut self.reward_row);
            for entry in parsed.span(pair) {
                let (next_state, first) = (rows.targets[entry], probabilities.len());
                self.visit_amounts([action, state, next_state], |weight, amount| {
                    next_states.push(next_state);
                    probabilities.push(weight);
                    amounts.push(amount);
                })?;
                let scale = rows.probabilities[entry] / probabilities[first..].iter().sum::<f64>();
                probabilities[first..].iter_mut().for_each(|weight| *weight *= scale);
            }
            starts.push(next_states.len());
        }
        Ok(certmdp::Outcomes {
            starts,
            next_states,
            probabilities,
            rewards: None,
            measures: vec![Some(amounts)],
        })
    }

    /// Visits the weight and the amount of each reward of a transition: one, or one for each observation.
    #[inline]
    fn visit_amounts(&mut self, transition: [u32; 3], mut visit: impl FnMut(f64, f64)) -> Result<(), Error> {
        let Self { observations, rewards, extended_observations, .. } = *self;
        let (default_amount, rule_count) =
            rewards.find_amount(transition, &self.reward_row, &mut self.exceptions);
        self.consume_budget(rule_count)?;
        if self.exceptions.is_empty() {
            visit(1.0, default_amount);
            return Ok(());
        }
        if let Some(line) = extended_observations {
            let text =
                "\"OO:\" cannot be ignored, since rewards depend on the observation; restate it with \"O:\"";
            return Err(Error::at(Place::Line(line), text));
        }
        let [action, _, next] = transition;
        self.consume_budget(observations.compute_row_size(next, action).max_nonzeros(observations.width))?;
        observations.expand_row(next, action, &mut self.observation_row);
        for (observation, probability) in self.observation_row.nonzeros(observations.width) {
            visit(probability, find_entry(&self.exceptions, observation).unwrap_or(default_amount));
        }
        Ok(())
    }
}
