//! Parses state rewards and transition rewards.
//!
//! The reward of a choice is its state's reward plus the expectation of its transition rewards.
//! PRISM repeats a choice's reward on each of its transitions, so summing the lines would be wrong.

use super::companions::Companion;
use super::transitions::{RewardSource, TransitionSystem, is_row_form};
use super::{Kind, check_count};
use crate::Format;
use crate::explicit::{Fields, add_amount};
use crate::parsed_model::check_memory;

pub(super) struct RewardParser {
    kind: Kind,
    model: usize,
    needs_header: bool,
    declared: Option<u64>,
    found: usize,
    /// The state and the choice index of the previous line.
    last: Option<(u32, u64)>,
    /// The current choice, and the amount of each of its outcomes.
    current_choice: Option<usize>,
    amounts: Vec<f64>,
}

impl RewardParser {
    pub(super) fn new(
        kind: Kind,
        name: Option<String>,
        companion: Option<&Companion>,
        system: &mut TransitionSystem,
    ) -> Result<Self, String> {
        let TransitionSystem { choices, sources, .. } = system;
        let stem = companion.map(|companion| companion.group.clone());
        let partner = sources.iter().zip(choices.models_mut()).position(|(source, model)| {
            let is_match =
                model.name.as_ref().zip(name.as_ref()).map_or(source.stem == stem, |(old, new)| old == new);
            is_match && !source.kinds.contains(&kind)
        });
        let model = partner.unwrap_or(sources.len());
        let count =
            if kind == Kind::StateRewards { choices.parsed.n_states } else { choices.parsed.states.len() };
        check_memory(16.0 * count as f64, "storing the rewards")?;
        let model_name = &mut choices.get_or_insert_model(model)?.name;
        *model_name =
            name.or(model_name.take()).or(companion.and_then(|companion| companion.structure.clone()));
        sources.extend(partner.is_none().then_some(RewardSource { stem, kinds: Vec::new() }));
        sources[model].kinds.push(kind);
        let needs_header =
            companion.map_or(choices.parsed.format == Format::Prism, |companion| companion.has_header);
        Ok(Self {
            kind,
            model,
            needs_header,
            declared: None,
            found: 0,
            last: None,
            current_choice: None,
            amounts: Vec::new(),
        })
    }

    #[inline]
    pub(super) fn parse_line(
        &mut self,
        mut fields: Fields,
        system: &mut TransitionSystem,
    ) -> Result<(), String> {
        let n_states = system.choices.parsed.n_states;
        if std::mem::take(&mut self.needs_header) {
            check_count(fields.parse_unsigned("the number of states")?, n_states, "states")?;
            if self.kind == Kind::TransitionRewards && system.has_choices {
                fields.parse_unsigned("the number of choices")?;
            }
            self.declared = Some(fields.parse_unsigned("the number of rewards")?);
            return fields.expect_end();
        }
        // Storm skips a model type on the first line.
        if self.found == 0
            && [&b"mdp"[..], b"dtmc"].iter().any(|name| fields.rest().trim_ascii().eq_ignore_ascii_case(name))
        {
            return Ok(());
        }
        let state = fields.parse_state(n_states)?;
        if self.kind == Kind::StateRewards {
            let amounts = &mut system.choices.models_mut()[self.model].by_state;
            if amounts.get(state as usize).is_some_and(|&earlier| earlier != 0.0) {
                return Err(format!("state {state} is given a second reward; remove one"));
            }
            add_amount(amounts, state as usize, fields.read_reward()?);
            self.found += 1;
        } else if fields.is_empty() || is_row_form(fields) {
            if self.last.is_some_and(|last| last.0 > state) {
                return Err(format!("state {state} is out of order; sort the lines by state and choice"));
            }
            let choice = self.last.filter(|last| last.0 == state).map_or(0, |last| last.1 + 1);
            self.select_choice((state, choice), system)?;
            while is_row_form(fields) {
                let amount = fields.read_reward()?;
                fields.expect(":")?;
                self.set_transition_reward(fields.parse_state(n_states)?, amount, system)?;
            }
            fields.take_word();
        } else {
            let choice = if system.has_choices { fields.parse_unsigned("a choice index")? } else { 0 };
            self.select_choice((state, choice), system)?;
            self.set_transition_reward(fields.parse_state(n_states)?, fields.read_reward()?, system)?;
        }
        fields.expect_end()
    }

    #[inline]
    fn select_choice(
        &mut self,
        (state, choice): (u32, u64),
        system: &mut TransitionSystem,
    ) -> Result<(), String> {
        if self.last == Some((state, choice)) {
            return Ok(());
        }
        self.last = Some((state, choice));
        self.store_amounts(system)?;
        let [first, end] = [0, 1].map(|step| u64::from(system.first_choice[state as usize + step]));
        self.current_choice = (choice < end - first).then(|| (first + choice) as usize);
        self.amounts.clear();
        // The lines may be in any order, so earlier ones may have given some of these amounts.
        if let Some(choice) = self.current_choice {
            let span = system.choices.parsed.span(choice);
            let model = &system.choices.models_mut()[self.model];
            match model.by_outcome.get(span.clone()) {
                Some(amounts) => self.amounts.extend_from_slice(amounts),
                None => self.amounts.resize(span.len(), model.by_choice.get(choice).copied().unwrap_or(0.0)),
            }
        }
        Ok(())
    }

    #[inline]
    fn set_transition_reward(
        &mut self,
        target: u32,
        amount: f64,
        system: &TransitionSystem,
    ) -> Result<(), String> {
        self.found += 1;
        let span =
            self.current_choice.map_or(0..0, |current_choice| system.choices.parsed.span(current_choice));
        match (system.outcomes.targets[span].binary_search(&target), self.last) {
            (Ok(position), Some((state, choice))) if ![0.0, amount].contains(&self.amounts[position]) => {
                return Err(format!(
                    "state {state}, choice {choice} is given a second reward for next state {target}; remove one"
                ));
            }
            (Ok(position), _) => self.amounts[position] = amount,
            (Err(_), Some((state, choice))) if amount != 0.0 => {
                return Err(format!(
                    "state {state}, choice {choice} has no transition to state {target} that could earn {amount}; \
                     is this file of another model?"
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// Stores the amounts of the current choice: one for the choice until some choice has amounts that differ.
    fn store_amounts(&mut self, system: &mut TransitionSystem) -> Result<(), String> {
        let Some(choice) = self.current_choice.take() else { return Ok(()) };
        let (parsed, model) = system.choices.split_reward_model(self.model);
        if model.by_outcome.is_empty() {
            if self.amounts.array_windows().all(|[first, second]| first == second) {
                if let Some(earlier) = model.by_choice.get_mut(choice) {
                    *earlier = 0.0;
                }
                add_amount(&mut model.by_choice, choice, self.amounts.first().copied().unwrap_or(0.0));
                return Ok(());
            }
            check_memory(8.0 * system.outcomes.len() as f64, "storing the transition rewards")?;
            model.by_outcome = vec![0.0; system.outcomes.len()];
            for (choice, amount) in std::mem::take(&mut model.by_choice).into_iter().enumerate() {
                model.by_outcome[parsed.span(choice)].fill(amount);
            }
        }
        model.by_outcome[parsed.span(choice)].copy_from_slice(&self.amounts);
        Ok(())
    }

    pub(super) fn finish(mut self, system: &mut TransitionSystem) -> Result<(), String> {
        self.store_amounts(system)?;
        self.declared.map_or(Ok(()), |declared| check_count(declared, self.found, "rewards"))
    }
}
