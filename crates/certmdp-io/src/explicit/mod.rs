//! Shared code for the explicit formats of model checkers: choices by state, labels and reward
//! models.

mod actions;
mod fields;
mod lines;

use certmdp::memory::GrowthGuard;
use certmdp::{Entries, Expectation, MAX_COUNT, Measure, Sense, Size, StateSet};

pub(crate) use actions::{ActionNames, UNNAMED};
pub(crate) use fields::Fields;
pub(crate) use lines::Lines;

use crate::coordinates::disambiguate_state_names;
use crate::metadata::MetadataComment;
use crate::options::require_fully_observed;
use crate::parsed_model::{Outcomes, ParsedModel, check_memory};
use crate::reward::MAX_REWARD_MODELS;
use crate::{Error, Format, LoadOptions, Loaded};

/// The maximum excess of states over choices. A state without choices takes memory, but no space in
/// a file.
const MAX_DEADLOCK_COUNT: usize = 1_000_000;

/// The error message for an unsupported model type.
pub(crate) fn describe_unsupported(kind: &str) -> String {
    format!("this is {kind}, which cannot be solved; only MDPs and DTMCs with fixed probabilities are read")
}

pub(crate) const CTMC: &str = "a continuous-time Markov chain (CTMC)";
pub(crate) const AUTOMATON: &str = "a Markov automaton";
pub(crate) const INTERVALS: &str = "an interval model";
pub(crate) const PARAMETRIC: &str = "a parametric model (one with parameters)";

/// Decodes a name as UTF-8, and rejects invalid text.
pub(crate) fn decode_name(name: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(name).map_err(|_| {
        let prefix = name[..name.len().min(60)].escape_ascii();
        format!("the name \"{prefix}\" is not valid UTF-8; save the file as UTF-8")
    })?;
    crate::text::validate_name(text).map(|()| text)
}

/// Validates the number of states or choices that a header declares.
pub(crate) fn validate_count(count: u64, plural_noun: &str) -> Result<usize, String> {
    let count = usize::try_from(count).ok().filter(|&count| count <= MAX_COUNT);
    count.ok_or_else(|| format!("the header declares more {plural_noun} than the limit of {MAX_COUNT}"))
}

pub(crate) fn check_deadlocks(n_states: usize, n_choices: usize) -> Result<(), Error> {
    if n_states <= n_choices + MAX_DEADLOCK_COUNT {
        return Ok(());
    }
    Err(Error::invalid_input(format!(
        "there are {n_states} states but only {n_choices} choices, and the limit is {MAX_DEADLOCK_COUNT} more states \
         than choices; is the file truncated, or a state index mistyped?"
    )))
}

/// The size that a header declares. Each count is capped by the next, so that an inconsistent
/// header gets a more specific error later.
pub(crate) fn get_declared_size(states: u64, choices: u64, branches: u64) -> Size {
    let [states, pairs, nonzeros] =
        [states.min(choices), choices.min(branches), branches].map(|count| count as usize);
    Size { states, pairs, nonzeros }
}

/// Omitted amounts are 0, so `by_state` and `by_choice` may be shorter than the model.
#[derive(Default)]
pub(crate) struct RewardModel {
    pub(crate) name: Option<String>,
    pub(crate) by_state: Vec<f64>,
    pub(crate) by_choice: Vec<f64>,
    /// An amount for each outcome, or empty if those are equal within each choice and are part of `by_choice`.
    pub(crate) by_outcome: Vec<f64>,
}

impl RewardModel {
    /// Adds the expectations of `by_outcome` to `by_choice`. Returns the total amount of each outcome, if it varies
    /// within some choice. `state_indices` has each choice's index in `by_state`.
    fn fold_outcomes(
        &mut self,
        parsed: &ParsedModel,
        probabilities: &[f64],
        state_indices: impl Iterator<Item = usize>,
    ) -> Option<Vec<f64>> {
        let (mut amounts, mut varies) = (std::mem::take(&mut self.by_outcome), false);
        if amounts.is_empty() {
            return None;
        }
        for (choice, state_index) in state_indices.enumerate() {
            let constant = self.by_choice[choice] + self.by_state.get(state_index).unwrap_or(&0.0);
            let mut expectation = Expectation::default();
            for outcome in parsed.span(choice) {
                expectation.add(probabilities[outcome], amounts[outcome]);
                amounts[outcome] += constant;
            }
            self.by_choice[choice] += expectation.value();
            varies |= expectation.varies();
        }
        varies.then_some(amounts)
    }
}

#[inline]
pub(crate) fn add_amount(amounts: &mut Vec<f64>, position: usize, amount: f64) {
    if amount != 0.0 {
        if amounts.len() <= position {
            amounts.resize(position + 1, 0.0);
        }
        amounts[position] += amount;
    }
}

/// A parsed model whose pairs are sorted by state, and whose actions are identifiers from `names`,
/// or `UNNAMED`.
pub(crate) struct Choices {
    pub(crate) parsed: ParsedModel,
    pub(crate) names: ActionNames,
    models: Vec<RewardModel>,
    /// The initial states, other than those with the label `init`.
    pub(crate) initial: Vec<usize>,
    pub(crate) metadata: Option<MetadataComment>,
    pub(crate) is_pomdp: bool,
    guard: GrowthGuard,
}

impl Choices {
    pub(crate) fn new(format: Format, n_states: usize) -> Self {
        let (names, models, initial) = Default::default();
        Self {
            parsed: ParsedModel::new(format, n_states),
            names,
            models,
            initial,
            metadata: None,
            is_pomdp: false,
            guard: GrowthGuard::default(),
        }
    }

    pub(crate) fn models_mut(&mut self) -> &mut [RewardModel] {
        &mut self.models
    }

    pub(crate) fn split_reward_model(&mut self, index: usize) -> (&ParsedModel, &mut RewardModel) {
        (&self.parsed, &mut self.models[index])
    }

    /// The reward model at `position`, created if necessary.
    #[inline]
    pub(crate) fn get_or_insert_model(&mut self, position: usize) -> Result<&mut RewardModel, String> {
        if position >= self.models.len() {
            if position >= MAX_REWARD_MODELS {
                return Err(format!("there are more reward models than the limit of {MAX_REWARD_MODELS}"));
            }
            self.models.resize_with(position + 1, RewardModel::default);
        }
        Ok(&mut self.models[position])
    }

    /// Fails unless there is memory for the choices, and `other_bytes` of the reader's buffers, to
    /// grow.
    #[inline]
    pub(crate) fn check_growth(&mut self, other_bytes: usize) -> Result<(), String> {
        let bytes =
            other_bytes + (16 + 16 * self.models.len()) * self.parsed.states.len() + 64 * self.names.len();
        self.guard.check(bytes, || "reading this file".into()).map_err(|error| error.to_string())
    }

    /// Must be called before any allocation by state.
    pub(crate) fn check_size(&self) -> Result<(), Error> {
        check_deadlocks(self.parsed.n_states, self.parsed.states.len())?;
        let bytes = 8.0 * (1 + self.models.len()) as f64 * self.parsed.states.len() as f64;
        check_memory(bytes, "storing the reward models").map_err(Error::invalid_input)
    }

    /// Rejects a POMDP unless `options.fully_observed` is set.
    pub(crate) fn check_observability(&mut self, options: &LoadOptions) -> Result<(), Error> {
        if self.is_pomdp {
            self.parsed.notes.push(require_fully_observed(options)?);
        }
        Ok(())
    }

    /// Builds the model.
    pub(crate) fn finish(
        mut self,
        entries: &mut dyn Entries,
        options: &LoadOptions,
    ) -> Result<Loaded, Error> {
        self.check_observability(options)?;
        self.check_size()?;
        let states = 0..self.parsed.n_states;
        self.finish_with(states, entries, |mut parsed, outcomes, amounts_by_outcome| {
            if amounts_by_outcome.iter().any(Option::is_some) {
                let (targets, probabilities) = outcomes.entries();
                let count = parsed.starts[parsed.states.len()];
                let entries = (&targets[..count], &probabilities[..count]);
                parsed.unmerged = Some(Outcomes::copy_unmerged(&parsed.starts, entries, amounts_by_outcome)?);
            }
            parsed.build(outcomes, options, |_| None)
        })
    }

    /// Completes the model for `states`, and passes it to `build` with each reward model's amounts
    /// by outcome. State rewards are indexed by position in `states`. A state without choices is
    /// absorbing, and is terminal unless it has a state reward.
    pub(crate) fn finish_with<T>(
        mut self,
        states: impl Iterator<Item = usize> + Clone,
        entries: &mut dyn Entries,
        build: impl FnOnce(ParsedModel, &mut dyn Entries, Vec<Option<Vec<f64>>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (targets, probabilities) = entries.entries();
        let Self { parsed, names, models, .. } = &mut self;
        let n_choices = parsed.states.len();
        models.iter_mut().for_each(|model| model.by_choice.resize(n_choices, 0.0));
        let state_indices =
            parsed.states.iter().scan(states.clone().enumerate().peekable(), |states, &state| {
                while states.next_if(|&(_, earlier)| earlier < state as usize).is_some() {}
                states.peek().map(|&(index, _)| index)
            });
        let fold =
            |model: &mut RewardModel| model.fold_outcomes(parsed, probabilities, state_indices.clone());
        let mut amounts_by_outcome: Vec<_> = models.iter_mut().map(fold).collect();
        let (mut end, mut rewarded_deadlocks) = (0, Vec::new());
        for (position, state) in states.enumerate() {
            let first = end;
            end += parsed.states[first..].iter().take_while(|&&other| other as usize == state).count();
            let mut has_state_reward = false;
            for model in models.iter_mut() {
                if let Some(&amount) = model.by_state.get(position).filter(|&&amount| amount != 0.0) {
                    model.by_choice[first..end].iter_mut().for_each(|sum| *sum += amount);
                    has_state_reward = true;
                }
            }
            // These formats encode a terminal state as a single unnamed self-loop with zero reward.
            let is_terminal_loop = end == first + 1
                && parsed.actions[first] == UNNAMED
                && (&targets[parsed.span(first)], &probabilities[parsed.span(first)])
                    == (&[state as u32][..], &[1.0][..])
                && models.iter().all(|model| model.by_choice[first] == 0.0);
            if is_terminal_loop || (first == end && !has_state_reward) {
                parsed.actions[first..end].fill(0);
                parsed.terminals.push(state);
            } else if first == end {
                rewarded_deadlocks.push((position, state));
            } else {
                names.disambiguate_choices(state, &mut parsed.actions[first..end]);
            }
        }
        if rewarded_deadlocks.is_empty() {
            return build(self.into_parsed_model(), entries, amounts_by_outcome);
        }
        let size = parsed.starts[n_choices];
        check_memory(24.0 * size as f64, "adding self-loops to the transitions")
            .map_err(Error::invalid_input)?;
        amounts_by_outcome.iter_mut().flatten().for_each(|amounts| amounts.truncate(size));
        let mut outcomes =
            Outcomes { targets: targets[..size].into(), probabilities: probabilities[..size].into() };
        entries.release(0);
        for &(position, state) in &rewarded_deadlocks {
            let mut action = [UNNAMED];
            names.disambiguate_choices(state, &mut action);
            outcomes.push(state as u32, 1.0);
            parsed.push_pair(state as u32, action[0], outcomes.len());
            for (model, by_outcome) in models.iter_mut().zip(&mut amounts_by_outcome) {
                let amount = model.by_state.get(position).copied().unwrap_or(0.0);
                model.by_choice.push(amount);
                by_outcome.iter_mut().for_each(|amounts| amounts.push(amount));
            }
        }
        let (count, first) = (rewarded_deadlocks.len(), rewarded_deadlocks[0].1);
        parsed.notes.push(format!(
            "states without choices, which are absorbing and earn their reward at every step: {count}, the first \
             being {first}"
        ));
        build(self.into_parsed_model(), &mut outcomes, amounts_by_outcome)
    }

    fn into_parsed_model(self) -> ParsedModel {
        let Self { mut parsed, names, models, mut initial, metadata, .. } = self;
        parsed.labels.action_names = names.finish(&mut parsed.actions);
        let measure = |(position, RewardModel { name, by_choice, .. })| Measure {
            name: Option::unwrap_or_else(name, || format!("rew{position}")),
            amounts: by_choice,
        };
        parsed.rewards = models.into_iter().enumerate().map(measure).collect();

        let labels = &mut parsed.labels;
        let is_init = |set: &StateSet| set.name == "init";
        if initial.is_empty() {
            initial.extend(labels.sets.iter().filter(|set| is_init(set)).flat_map(|set| &set.states));
        }
        labels.start = initial.iter().map(|&state| (state, 1.0 / initial.len() as f64)).collect();
        if let Some(MetadataComment {
            objective,
            minimize,
            discount,
            start,
            state_names,
            averaged_outcomes,
            ..
        }) = metadata
        {
            parsed.has_averaged_outcomes = averaged_outcomes;
            let position = parsed.rewards.iter().position(|model| Some(&model.name) == objective.as_ref());
            parsed.objective = position.zip(Some(if minimize { Sense::Minimize } else { Sense::Maximize }));
            (labels.discount, labels.state_names) = (discount, state_names);
            if let Some(start) = start {
                labels.sets.retain(|set| parsed.format == Format::Umb || !is_init(set));
                labels.start = start;
            }
        }
        disambiguate_state_names(labels, parsed.n_states);
        parsed
    }
}
