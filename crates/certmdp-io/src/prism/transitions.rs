//! Parses a `.tra` file. PRISM's starts with counts, and Storm's with the model type.

use certmdp::MAX_COUNT;

use super::{Kind, check_count};
use crate::Format;
use crate::error::quote_text;
use crate::explicit::{
    AUTOMATON, CTMC, Choices, Fields, INTERVALS, UNNAMED, describe_unsupported, get_declared_size,
    validate_count,
};
use crate::parsed_model::Outcomes;

/// The transitions, to which the other sections refer.
pub(super) struct TransitionSystem {
    pub(super) choices: Choices,
    pub(super) outcomes: Outcomes,
    /// False for a Markov chain, whose lines have no choice column.
    pub(super) has_choices: bool,
    /// CSR offsets: the first choice of each state, then the number of choices.
    pub(super) first_choice: Vec<u32>,
    /// The origin of each reward model.
    pub(super) sources: Vec<RewardSource>,
}

pub(super) struct TransitionParser {
    system: TransitionSystem,
    has_observations: bool,
    /// The numbers of choices and transitions that PRISM's header declares.
    declared: Option<(u64, u64)>,
    /// The state and the choice index of the previous line.
    last: Option<(u32, u64)>,
}

/// Whether the fields after the state have the form `probability:target`, with one line for each
/// choice.
#[inline]
pub(super) fn is_row_form(mut fields: Fields) -> bool {
    fields.take_word().contains(&b':')
}

impl TransitionParser {
    /// `comment` is the comment that introduced the section, and `fields` its first line.
    pub(super) fn new(comment: &[u8], mut fields: Fields) -> Result<Self, String> {
        let comment_type = comment.strip_prefix(b"Transitions (").and_then(|rest| rest.strip_suffix(b")"));
        let is_storm = fields.rest().first().is_some_and(u8::is_ascii_alphabetic);
        let kind =
            if is_storm { fields.take_word() } else { comment_type.unwrap_or(b"MDP") }.to_ascii_uppercase();
        match &kind[..] {
            b"MDP" | b"DTMC" | b"POMDP" => {}
            b"CTMC" => return Err(describe_unsupported(CTMC)),
            b"MA" => return Err(describe_unsupported(AUTOMATON)),
            b"IMDP" | b"IDTMC" | b"IPOMDP" => return Err(describe_unsupported(INTERVALS)),
            _ => {
                return Err(describe_unsupported(&format!(
                    "a model of the type {}",
                    quote_text(&String::from_utf8_lossy(&kind))
                )));
            }
        }
        let mut counts = Vec::new();
        while !fields.is_empty() && counts.len() < 5 {
            counts.push(fields.parse_unsigned("a count")?);
        }
        let (n_states, has_choices, declared) = match counts[..] {
            [] if is_storm => (MAX_COUNT, kind != b"DTMC", None),
            [states, transitions] => (validate_count(states, "states")?, false, Some((0, transitions))),
            [states, choices, transitions] | [states, choices, transitions, _] => {
                (validate_count(states, "states")?, true, Some((choices, transitions)))
            }
            _ => return Err("expected the numbers of states, choices and transitions".into()),
        };
        if let Some((n_choices, n_transitions)) = declared {
            let n_choices = if has_choices { n_choices } else { n_states as u64 };
            get_declared_size(n_states as u64, n_choices, n_transitions)
                .check()
                .map_err(|error| error.message)?;
        }
        let mut choices =
            Choices::new(if declared.is_none() { Format::Storm } else { Format::Prism }, n_states);
        let has_observations = counts.len() == 4;
        choices.is_pomdp = has_observations || kind == b"POMDP";
        let (outcomes, first_choice, sources) = Default::default();
        let system = TransitionSystem { choices, outcomes, has_choices, first_choice, sources };
        Ok(Self { system, has_observations, declared, last: None })
    }

    #[inline]
    pub(super) fn parse_line(&mut self, mut fields: Fields) -> Result<(), String> {
        let TransitionSystem { choices, outcomes, has_choices, .. } = &mut self.system;
        choices.check_growth(outcomes.count_bytes() + 8 * choices.initial.len())?;
        let n_states = choices.parsed.n_states;
        if fields.eat(b"-") {
            fields.eat(b"-");
            choices.initial.push(fields.parse_state(n_states)? as usize);
            return Ok(());
        }
        let state = fields.parse_state(n_states)?;
        let next_choice = self.last.filter(|last| last.0 == state).map_or(0, |last| last.1 + 1);
        let choice = if is_row_form(fields) {
            while is_row_form(fields) {
                let probability = fields.parse_number()?;
                fields.expect(":")?;
                outcomes.push(fields.parse_state(n_states)?, probability);
            }
            if *has_choices { next_choice } else { 0 }
        } else {
            let choice = if *has_choices { fields.parse_unsigned("a choice index")? } else { 0 };
            outcomes.push(fields.parse_state(n_states)?, fields.parse_number()?);
            if self.has_observations {
                fields.take_word();
            }
            choice
        };
        let name = fields.take_word();
        let parsed = &mut choices.parsed;
        if self.last == Some((state, choice)) {
            parsed.starts[parsed.states.len()] = outcomes.len();
        } else if choice != next_choice || self.last.is_some_and(|last| last.0 > state) {
            return Err(format!(
                "state {state}, choice {choice} is out of order; sort the lines by state and then by choice, and \
                 number each state's choices from 0"
            ));
        } else {
            // The lines of one state of a Markov chain may have different names, and are still one
            // choice.
            let action = if *has_choices { choices.names.get_or_insert(name)? } else { UNNAMED };
            parsed.push_pair(state, action, outcomes.len());
            self.last = Some((state, choice));
        }
        fields.expect_end()
    }

    pub(super) fn finish(self) -> Result<TransitionSystem, String> {
        let mut system = self.system;
        let TransitionSystem { choices, outcomes, has_choices, first_choice, .. } = &mut system;
        let parsed = &mut choices.parsed;
        if let Some((n_choices, n_transitions)) = self.declared {
            check_count(n_transitions, outcomes.len(), "transitions")?;
            if *has_choices {
                check_count(n_choices, parsed.states.len(), "choices")?;
            }
        } else {
            parsed.n_states = outcomes
                .targets
                .iter()
                .chain(parsed.states.last())
                .max()
                .map_or(0, |&last| last as usize + 1);
        }
        choices.check_size().map_err(|error| error.to_string())?;
        let parsed = &mut choices.parsed;
        parsed.canonicalize_rows(certmdp::Entries::entries(outcomes));
        for (choice, &state) in parsed.states.iter().enumerate() {
            first_choice.resize(state as usize + 1, choice as u32);
        }
        first_choice.resize(parsed.n_states + 1, parsed.states.len() as u32);
        Ok(system)
    }
}

/// The origin of a reward model, used to match its state rewards with its transition rewards.
pub(super) struct RewardSource {
    /// The file stem; `None` for sections of the main file.
    pub(super) stem: Option<String>,
    pub(super) kinds: Vec<Kind>,
}
