//! Finds a model's states or actions by name or, if that is unambiguous, by index.

use std::borrow::Cow;

use certmdp::Mdp;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::error::{quote_text, suggest_name};
use crate::text::parse_canonical_integer;

pub(super) struct Lookup<'a> {
    noun: &'static str,
    count: usize,
    /// Empty if the model has no names.
    names: IndexMap<Cow<'a, str>, usize, RandomState>,
    /// Whether an integer is accepted as an index. It is not if some names are integers.
    accepts_indices: bool,
    has_used_indices: bool,
}

impl<'a> Lookup<'a> {
    pub(super) fn of_states(mdp: &'a Mdp) -> Self {
        let labels = mdp.labels();
        let name_count =
            if labels.state_names.is_some() || labels.coordinates.is_some() { mdp.n_states() } else { 0 };
        Self::new("state", mdp.n_states(), (0..name_count).map(|state| labels.state_name(state)))
    }

    pub(super) fn of_actions(mdp: &'a Mdp) -> Self {
        Self::new("action", mdp.n_actions(), mdp.labels().action_names.iter().flatten().map(Cow::from))
    }

    fn new(noun: &'static str, count: usize, names: impl Iterator<Item = Cow<'a, str>>) -> Self {
        let names: IndexMap<_, _, _> = names.zip(0..).collect();
        let accepts_indices = names.keys().all(|name| parse_canonical_integer(name).is_none());
        Self { noun, count, names, accepts_indices, has_used_indices: false }
    }

    pub(super) fn find(&mut self, name: &str) -> Result<usize, String> {
        if let Some(&number) = self.names.get(name) {
            return Ok(number);
        }
        let position = parse_canonical_integer(name).filter(|_| self.accepts_indices);
        if let Some(position) =
            position.and_then(|index| usize::try_from(index).ok()).filter(|&index| index < self.count)
        {
            self.has_used_indices = true;
            return Ok(position);
        }
        let Self { noun, count, names, .. } = self;
        let remedy = if position.is_some() || names.is_empty() {
            format!("Its {count} {noun}s are numbered from 0")
        } else {
            let examples: Vec<_> = names.keys().take(4).map(|name| quote_text(name)).collect();
            format!(
                "{}Its {noun}s include {}",
                suggest_name(name, names.keys().map(AsRef::as_ref)),
                examples.join(", ")
            )
        };
        Err(format!("the model has no {noun} {}. {remedy}", quote_text(name)))
    }

    /// Whether an index was used to find a state or action that has a name.
    pub(super) fn has_matched_by_index(&self) -> bool {
        self.has_used_indices && !self.names.is_empty()
    }

    /// A note that indices were read as zero-based although the model has names, since other tools
    /// count from 1.
    pub(super) fn build_note(&self) -> Option<String> {
        let first = self.names.keys().next().filter(|_| self.has_used_indices)?;
        Some(format!("{}s given by number were counted from 0, which is {}", self.noun, quote_text(first)))
    }
}
