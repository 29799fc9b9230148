//! The last step of every reader: validates the pairs, builds the [`Mdp`], and maps errors to input
//! locations.

use certmdp::{Builder, Entries, Labels, Lumps, Matrix, Mdp, ModelError, Options, Pairs, Sense, is_near_one};

use crate::parsed_model::ParsedModel;
use crate::{Error, Format, LoadOptions, Place, Problem, reward};

/// A loaded model.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The model.
    pub mdp: Mdp,
    /// Notes for the user on how the input was interpreted.
    pub notes: Vec<String>,
    /// The detected format.
    pub format: Format,
    /// False if the rewards are placeholder zeros: the file has no reward model, or none was
    /// selected.
    pub has_rewards: bool,
}

impl ParsedModel {
    /// Builds the model. `get_location` maps a pair to its location in the input.
    pub(crate) fn build(
        mut self,
        outcomes: &mut dyn Entries,
        options: &LoadOptions,
        get_location: impl Fn(usize) -> Option<Place>,
    ) -> Result<Loaded, Error> {
        let (targets, probabilities) = outcomes.entries();
        self.canonicalize_rows((targets, probabilities));
        let declared_name = self.objective.map(|(position, _)| &self.rewards[position].name);
        if options.reward.is_some() && options.reward.as_ref() != declared_name {
            self.decisions.iter_mut().for_each(|lumps| lumps.fill(0.0));
        }
        let selected = reward::select_objective(&mut self, options)?;
        let (sense, unavailable_amount) = (selected.sense, selected.sense.worst());

        self.terminals.sort_unstable();

        // The core reports only its first error, so each suspicious pair is validated separately.
        for (pair, &reward) in
            selected.amounts.iter().enumerate().filter(|&(_, &reward)| reward != unavailable_amount)
        {
            let span = self.span(pair);
            let (sum, has_negative) = probabilities[span.clone()]
                .iter()
                .fold((0.0, false), |(sum, any), &p| (sum + p, any | (p < 0.0)));
            let is_valid_sum = is_near_one(sum) || (options.normalize && sum.is_normal());
            if self.decisions.is_none()
                && (has_negative || !is_valid_sum || !reward.is_finite())
                && self.terminals.binary_search(&(self.states[pair] as usize)).is_err()
                && let Err(error) = self.build_single_pair(
                    pair,
                    (&targets[span.clone()], &probabilities[span]),
                    (sense, reward),
                    options,
                )
            {
                self.problems.push(Problem::new(get_location(pair), error));
                self.problems.check_error_limit()?;
            }
        }
        self.problems.check()?;

        let Self {
            format,
            n_states,
            states,
            actions,
            starts,
            rewards,
            decisions,
            terminals,
            labels,
            mut notes,
            unmerged,
            has_averaged_outcomes,
            ..
        } = self;
        let options = Options { sense, terminals, normalize: options.normalize, labels, measures: rewards };
        let (pairs, rewards) = ((states[..].into(), actions[..].into()), &selected.amounts[..]);
        let result = match decisions.as_deref() {
            None => Mdp::from_entries(n_states, pairs, rewards, (&starts, outcomes), options),
            decisions => {
                let (columns, values) = (targets[..].into(), &probabilities[..starts[states.len()]]);
                let transitions = Matrix::Sparse { starts: starts[..].into(), columns, values };
                let (states, actions) = pairs;
                let pairs =
                    Pairs { n_states, states, actions, rewards, transitions, rows: None, available: None };
                Mdp::from_rates(&pairs, Lumps { decisions, ..Lumps::default() }, options)
            }
        };
        let mdp = result.map_err(|error| {
            let matches_error = |&pair: &usize| {
                error.state == Some(states[pair] as usize)
                    && error.action.is_none_or(|action| action == actions[pair] as usize)
            };
            Problem::new((0..states.len()).find(matches_error).and_then(&get_location), error)
        })?;
        let mdp =
            match unmerged.filter(|_| !has_averaged_outcomes).map(|outcomes| mdp.with_outcomes(outcomes)) {
                Some(Ok(mdp)) => mdp,
                Some(Err(error)) => {
                    certmdp::interrupt::check_interrupt().map_err(Error::invalid_input)?;
                    notes.push(format!("only the expected amounts were kept; {error}"));
                    mdp.with_averaged_outcomes()
                }
                None if has_averaged_outcomes => mdp.with_averaged_outcomes(),
                None => mdp,
            };
        Ok(Loaded { mdp, notes, format, has_rewards: selected.has_rewards })
    }

    /// Builds a model that contains only `pair`, with its original names, to obtain the core's
    /// error message.
    fn build_single_pair(
        &self,
        pair: usize,
        (targets, probabilities): (&[u32], &[f64]),
        (sense, reward): (Sense, f64),
        options: &LoadOptions,
    ) -> Result<Mdp, ModelError> {
        let (state, mut builder) = (self.states[pair], Builder::new(sense));
        let mut names = vec![self.labels.state_name(state as usize).into_owned()];
        let mut pair_builder = builder.pair(0, 0);
        for (&target, &probability) in targets.iter().zip(probabilities) {
            names.extend((target != state).then(|| self.labels.state_name(target as usize).into_owned()));
            pair_builder.outcome(if target == state { 0 } else { names.len() - 1 }, probability);
        }
        pair_builder.reward(reward);
        drop(pair_builder);
        (1..names.len()).for_each(|other| _ = builder.terminal(other));
        let action = self.labels.action_name(self.actions[pair] as usize).into_owned();
        *builder.normalize(options.normalize).labels() =
            Labels { state_names: Some(names), action_names: Some(vec![action]), ..Labels::default() };
        builder.build()
    }
}
