//! State shared by the writers: reward models, name sanitization, and notes on what a format cannot
//! store.

mod outcome_amounts;

use std::cell::RefCell;
use std::fmt;

use certmdp::{Mdp, Sense};
use foldhash::{HashMap, HashSet};

use self::outcome_amounts::DependenceCache;
pub(crate) use self::outcome_amounts::{Dependence, list_outcomes};
use crate::error::{format_names, quote_text};
use crate::format::NO_LABEL;
use crate::metadata::MetadataComment;
use crate::unpack::Interrupted;
use crate::{Error, SaveOptions};

pub(crate) struct Export<'a> {
    pub(crate) mdp: &'a Mdp,
    pub(crate) discount: Option<f64>,
    pub(crate) currency: Option<&'a str>,
    pub(crate) interrupted: Interrupted<'a>,
    dependence: DependenceCache,
    without_rewards: bool,
    only_loss_notes: bool,
    notes: RefCell<Vec<String>>,
}

/// An optional feature of a model that a format may not support.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Start,
    UnevenStart,
    Sets,
    EmptySets,
    Measures,
    StateNames,
    ActionNames,
    Coordinates,
}

/// The reward and the measures as a list of reward models, as model checker formats store them.
pub(crate) struct RewardModels<'a> {
    mdp: &'a Mdp,
    pub(crate) names: Vec<String>,
    objective: Option<usize>,
}

impl RewardModels<'_> {
    /// The index of a reward model among the amounts of an outcome.
    pub(crate) fn get_column(&self, model: usize) -> usize {
        if model < self.mdp.measures().len() { model + 1 } else { 0 }
    }

    pub(crate) fn iter_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).map(|model| self.get_column(model))
    }

    pub(crate) fn get_amount(&self, model: usize, pair: usize) -> f64 {
        self.mdp.measures().get(model).map_or_else(|| self.mdp.reward(pair), |measure| measure.amounts[pair])
    }
}

impl<'a> Export<'a> {
    pub(crate) fn new(mdp: &'a Mdp, options: &SaveOptions<'a>) -> Result<Self, Error> {
        let discount = options.discount.or(mdp.labels().discount);
        if let Some(discount) = discount.filter(|discount| !(0.0..=1.0).contains(discount)) {
            return Err(Error::invalid_input(format!(
                "the discount factor must be between 0 and 1, not {discount}"
            )));
        }
        let interrupted = options.interrupted.unwrap_or(&|| false);
        Ok(Self {
            mdp,
            discount,
            currency: options.currency,
            interrupted,
            dependence: DependenceCache::new(),
            without_rewards: options.without_rewards,
            only_loss_notes: options.only_loss_notes,
            notes: RefCell::default(),
        })
    }

    /// The pairs that are written, with the self-loops of terminal states.
    pub(crate) fn iter_pairs(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.mdp.n_pairs()).filter(|&pair| self.mdp.is_available(pair))
    }

    pub(crate) fn add_note(&self, text: String) {
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&text) {
            notes.push(text);
        }
    }

    pub(crate) fn into_notes(self) -> Vec<String> {
        self.notes.into_inner()
    }

    /// Adds a note that lists those of `parts` that the model has and `format` cannot store.
    pub(crate) fn report_unsupported(&self, format: &str, parts: &[Part]) {
        let (labels, measures) = (self.mdp.labels(), self.mdp.measures());
        let describe_names = |description: &str, names: Vec<&String>| {
            (!names.is_empty()).then(|| format!("the {description} {}", format_names(&names)))
        };
        let describe = |part: &Part| match part {
            Part::Start => (!labels.start.is_empty()).then(|| "the initial distribution".into()),
            Part::UnevenStart => {
                self.has_uneven_start().then(|| "the probabilities of the initial states".into())
            }
            Part::Sets => describe_names("sets", labels.sets.iter().map(|set| &set.name).collect()),
            Part::EmptySets => describe_names(
                "empty sets",
                labels.sets.iter().filter(|set| set.states.is_empty()).map(|set| &set.name).collect(),
            ),
            Part::Measures => {
                describe_names("measures", measures.iter().map(|measure| &measure.name).collect())
            }
            Part::StateNames => labels.state_names.as_ref().map(|_| "the names of the states".into()),
            Part::ActionNames => labels.action_names.as_ref().map(|_| "the names of the actions".into()),
            Part::Coordinates => labels.coordinates.as_ref().map(|_| "the coordinates".into()),
        };
        let unsupported: Vec<String> = parts.iter().filter_map(describe).collect();
        if !unsupported.is_empty() {
            self.add_note(format!("{format} cannot hold {}", unsupported.join("; ")));
        }
    }

    pub(crate) fn has_uneven_start(&self) -> bool {
        self.mdp.labels().start.array_windows().any(|[a, b]| a.1 != b.1 || a.0 == b.0)
    }

    /// A mask of the initial states. Model checkers require one, so the default is state 0.
    pub(crate) fn initial_states(&self) -> Vec<bool> {
        let (start, mut initial) = (&self.mdp.labels().start, vec![false; self.mdp.n_states()]);
        initial[0] = start.is_empty();
        start.iter().for_each(|&(state, probability)| initial[state] |= probability > 0.0);
        initial
    }

    /// The measures followed by the reward, which is omitted if it equals a measure.
    pub(crate) fn reward_models(&self) -> RewardModels<'a> {
        let (mdp, measures) = (self.mdp, self.mdp.measures());
        let mut names: Vec<_> = measures.iter().map(|measure| measure.name.clone()).collect();
        let objective = (!self.without_rewards).then(|| {
            let equal_measure = measures.iter().zip(1..).position(|(measure, column)| {
                self.iter_pairs().all(|pair| measure.amounts[pair] == mdp.reward(pair))
                    && self.matches_outcome_rewards(column)
            });
            equal_measure.unwrap_or_else(|| {
                let mut name = String::from(mdp.sense().noun());
                while names.contains(&name) {
                    name.push('_');
                }
                names.push(name);
                names.len() - 1
            })
        });
        RewardModels { mdp, names, objective }
    }

    /// The objective, sense and discount factor, for a format that has no fields for them.
    pub(crate) fn build_metadata(&self, format: &str, models: &RewardModels) -> MetadataComment {
        let objective = models.objective.map(|model| models.names[model].clone());
        let minimize = self.mdp.sense() == Sense::Minimize;
        let direction = objective
            .as_ref()
            .filter(|_| minimize)
            .map(|name| format!("that {} is minimised", quote_text(name)));
        let discount = self.discount.map(|discount| format!("that the discount is {discount}"));
        let facts: Vec<_> = direction.into_iter().chain(discount).collect();
        if !facts.is_empty() && !self.only_loss_notes {
            self.add_note(format!(
                "{format} cannot hold {}; this is stored in a metadata comment, which only certmdp reads",
                facts.join(" or ")
            ));
        }
        let start = self.mdp.labels().start.is_empty().then(Vec::new);
        MetadataComment { objective, minimize, discount: self.discount, start, ..MetadataComment::default() }
    }

    /// Maps `names` to distinct valid identifiers. `is_allowed` receives a character's index in a
    /// name and the character.
    pub(crate) fn sanitize_names(
        &self,
        plural_noun: &str,
        names: &[String],
        is_allowed: fn(usize, char) -> bool,
    ) -> Vec<String> {
        let is_valid = |name: &str| {
            !name.is_empty() && name != NO_LABEL && name.chars().enumerate().all(|(at, c)| is_allowed(at, c))
        };
        let mut used_names: HashSet<String> = names.iter().filter(|name| is_valid(name)).cloned().collect();
        let mut suffixes: HashMap<String, usize> = HashMap::default();
        let sanitize = |name: &String| {
            if is_valid(name) {
                return name.clone();
            }
            let mut stem: String = name.chars().map(|c| if is_allowed(1, c) { c } else { '_' }).collect();
            if !is_valid(&stem) {
                stem.insert(0, '_');
            }
            let (suffixes, mut candidate) = (suffixes.entry(stem.clone()).or_insert(1), stem.clone());
            while !used_names.insert(candidate.clone()) {
                *suffixes += 1;
                candidate = format!("{stem}_{suffixes}");
            }
            candidate
        };
        let sanitized: Vec<String> = names.iter().map(sanitize).collect();
        let mut changed = names.iter().zip(&sanitized).filter(|(old, new)| old != new);
        if let Some((old, new)) = changed.next() {
            let (count, old, new) = (1 + changed.count(), quote_text(old), quote_text(new));
            self.add_note(format!(
                "{plural_noun} renamed to valid identifiers: {count}, the first from {old} to {new}"
            ));
        }
        sanitized
    }

    /// The label names, of which the first is `init`, and the sorted `(state, label index)` pairs.
    pub(crate) fn state_labels(
        &self,
        is_allowed: fn(usize, char) -> bool,
    ) -> (Vec<String>, Vec<(usize, usize)>) {
        let initial = self.initial_states();
        let initial: Vec<usize> = (0..initial.len()).filter(|&state| initial[state]).collect();
        let sets = self.mdp.labels().sets.iter().filter(|set| set.name != "init" || set.states != initial);
        // A reader would take any other set named "init" for the initial states. The quote forces a
        // rename.
        let name = |name: &str| if name == "init" { "init\"".into() } else { name.to_owned() };
        let names: Vec<_> =
            ["init".into()].into_iter().chain(sets.clone().map(|set| name(&set.name))).collect();
        let members = [&initial].into_iter().chain(sets.map(|set| &set.states)).enumerate();
        let mut labelled: Vec<_> =
            members.flat_map(|(label, states)| states.iter().map(move |&state| (state, label))).collect();
        labelled.sort_unstable();
        labelled.dedup();
        (self.sanitize_names("sets", &names, is_allowed), labelled)
    }
}

/// Whether `c` is valid at `position` in a PRISM identifier.
pub(crate) fn is_identifier_character(position: usize, c: char) -> bool {
    c == '_' || c.is_ascii_alphabetic() || (position > 0 && c.is_ascii_digit())
}

/// Displays a number in the shortest form that parses to the same value.
pub(crate) struct ShortestFloat(pub(crate) f64);

impl fmt::Display for ShortestFloat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut buffer = ryu::Buffer::new();
        let digits = buffer.format(self.0);
        f.write_str(digits.strip_suffix(".0").unwrap_or(digits))
    }
}
