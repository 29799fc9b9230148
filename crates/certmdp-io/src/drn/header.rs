//! The lines before `@model`.

use foldhash::HashMap;

use crate::error::quote_text;
use crate::explicit::{
    AUTOMATON, CTMC, Fields, INTERVALS, PARAMETRIC, decode_name, describe_unsupported, validate_count,
};
use crate::metadata::MetadataComment;

/// The section that the next line belongs to.
#[derive(Clone, Copy, Default)]
enum Section {
    #[default]
    None,
    Parameters,
    RewardModels,
    States,
    Choices,
    Placeholders,
}

#[derive(Default)]
pub(super) struct Header {
    section: Section,
    /// `None` until `@type` is parsed.
    pub(super) is_pomdp: Option<bool>,
    pub(super) n_states: Option<usize>,
    pub(super) n_choices: Option<usize>,
    /// The line that names the reward models.
    pub(super) reward_names: String,
    pub(super) placeholders: HashMap<Box<[u8]>, f64>,
    pub(super) metadata: Option<MetadataComment>,
}

impl Header {
    pub(super) fn parse_line(&mut self, line: &[u8]) -> Result<(), String> {
        let mut fields = Fields::new(line);
        if fields.eat(b"//") {
            return MetadataComment::read(fields.rest(), &mut self.metadata);
        }
        if fields.rest().starts_with(b"@") {
            return self.parse_key(fields);
        }
        match std::mem::take(&mut self.section) {
            Section::RewardModels => self.reward_names = decode_name(line)?.into(),
            section if fields.is_empty() => self.section = section,
            Section::Parameters => return Err(describe_unsupported(PARAMETRIC)),
            Section::States => self.n_states = Some(parse_count(fields, "states")?),
            Section::Choices => self.n_choices = Some(parse_count(fields, "choices")?),
            Section::Placeholders => {
                fields.expect("$")?;
                let name = fields.take_until(|byte| byte == b':').trim_ascii();
                fields.expect(":")?;
                self.placeholders.insert(name.into(), fields.parse_number()?);
                self.section = Section::Placeholders;
                fields.expect_end()?;
            }
            Section::None => return Err(fields.describe_unexpected("a line such as @nr_states or @model")),
        }
        Ok(())
    }

    fn parse_key(&mut self, mut fields: Fields) -> Result<(), String> {
        let (line_start, key) =
            (fields, fields.take_until(|byte| byte == b':' || byte.is_ascii_whitespace()));
        fields.eat(b":");
        let value = String::from_utf8_lossy(fields.rest().trim_ascii());
        self.section = Section::None;
        match (key, &*value) {
            (b"@type", "MDP" | "DTMC" | "POMDP") => self.is_pomdp = Some(value == "POMDP"),
            (b"@type", "CTMC") => return Err(describe_unsupported(CTMC)),
            (b"@type", "Markov Automaton" | "MA") => return Err(describe_unsupported(AUTOMATON)),
            (b"@value_type", "double" | "rational") => {}
            (b"@value_type", "double-interval" | "rational-interval") => {
                return Err(describe_unsupported(INTERVALS));
            }
            (b"@value_type", "parametric") => return Err(describe_unsupported(PARAMETRIC)),
            (b"@type" | b"@value_type", _) => {
                return Err(describe_unsupported(&format!("a model of the type {}", quote_text(&value))));
            }
            (b"@parameters", "") => self.section = Section::Parameters,
            (b"@reward_models", "") => self.section = Section::RewardModels,
            (b"@nr_states", "") => self.section = Section::States,
            (b"@nr_choices", "") => self.section = Section::Choices,
            (b"@placeholders", "") => self.section = Section::Placeholders,
            (b"@parameters" | b"@reward_models" | b"@nr_states" | b"@nr_choices", _) => {
                return Err(fields.describe_unexpected("the value on a line of its own"));
            }
            _ => {
                return Err(line_start.describe_unexpected(
                    "@type, @parameters, @reward_models, @nr_states, @nr_choices or @model",
                ));
            }
        }
        Ok(())
    }

    /// The name of each of `column_count` reward columns, empty if it has none; `None` if the split is ambiguous.
    ///
    /// Storm writes a space after each name and PRISM one between names. A name may be empty or contain spaces.
    pub(super) fn split_reward_names(&self, column_count: usize) -> Option<Vec<&str>> {
        let line = &self.reward_names;
        let words: Vec<_> = line.split_whitespace().collect();
        let by_space =
            [line.strip_suffix(' ').unwrap_or(line), line].map(|line| line.split(' ').collect::<Vec<_>>());
        let has_empty_names = by_space[0].contains(&"") && !words.is_empty();
        match column_count {
            0 => Some(words),
            1 => Some(vec![line.trim()]),
            _ if words.len() == column_count => Some(words),
            _ if words.len() > column_count => None,
            _ => by_space
                .into_iter()
                .find(|names| names.len() == column_count)
                .or((!has_empty_names).then_some(words)),
        }
    }
}

fn parse_count(mut fields: Fields, plural_noun: &str) -> Result<usize, String> {
    let count = fields.parse_unsigned(&format!("the number of {plural_noun}"))?;
    fields.expect_end().and_then(|()| validate_count(count, plural_noun))
}
