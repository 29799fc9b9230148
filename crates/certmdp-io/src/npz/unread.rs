//! Rejects an archive if an unread array has a name that suggests a part of the model.

use certmdp::{Parameter, message};

use crate::error::{format_names, quote_text};
use crate::options::require_fully_observed;
use crate::{Error, LoadOptions};

/// Words in a name, and the remedy for an array that has one.
const MODEL_WORDS: [(&str, &str); 6] = [
    ("terminal terminals terminated absorbing done dones", "give the terminal states as \"terminals\""),
    (
        "available unavailable availability mask masks valid invalid legal illegal feasible infeasible allowed forbidden",
        "give the mask of available actions as \"available\"",
    ),
    ("discount discounts gamma", "give the discount factor as \"discount\""),
    ("start initial init", "give the start state or distribution as \"start\""),
    ("minimize minimise maximize maximise sense", "name the amounts \"rewards\" or \"costs\""),
    ("rows durations normalize", "build the model in Python with MDP.from_arrays or MDP.from_pairs"),
];

fn has_word(name: &str, words: &str) -> bool {
    let mut name_words = name.split(|c: char| !c.is_alphabetic());
    name_words.any(|name_word| words.split(' ').any(|word| name_word.eq_ignore_ascii_case(word)))
}

/// Returns notes on the arrays that are safe to ignore.
pub(super) fn check_unread_arrays(names: &[&str], options: &LoadOptions) -> Result<Vec<String>, Error> {
    let mut notes = Vec::new();
    for &name in names {
        let describe_array = || {
            format!(
                "the array {} is not read, but its name suggests that it changes the model",
                quote_text(name)
            )
        };
        if let Some((_, remedy)) = MODEL_WORDS.iter().find(|(words, _)| has_word(name, words)) {
            return Err(Error::invalid_input(format!(
                "{}; {remedy}, or else rename or remove the array",
                describe_array()
            )));
        }
        let choices = [
            (has_word(name, "reward rewards cost costs"), options.reward.is_some(), Parameter::Reward),
            (super::TRANSITIONS.contains(&name), options.transitions.is_some(), Parameter::Transitions),
        ];
        if let Some((.., option)) = choices.into_iter().find(|&(matches, is_chosen, _)| matches && !is_chosen)
        {
            return Err(Error::invalid_input(message!(
                "{}; name the array to use with {}, or remove one",
                describe_array(),
                option
            )));
        }
    }
    if names.iter().any(|name| ["O", "Z"].contains(name) || has_word(name, "observation observations")) {
        notes.push(require_fully_observed(options)?);
    }
    // An option has chosen another array in place of these.
    let alternatives = [super::TRANSITIONS, super::REWARDS, super::COSTS].concat();
    let ignored: Vec<_> = names.iter().filter(|name| !alternatives.contains(name)).collect();
    notes.extend(
        (!ignored.is_empty()).then(|| format!("these arrays were ignored: {}", format_names(&ignored))),
    );
    Ok(notes)
}
