//! The explicit files of PRISM and Storm: transitions, and companion files for rewards, labels and
//! state variables.
//!
//! Each file is one section. A `.pexp` file contains all sections, each introduced by a comment.

mod companions;
mod labels;
mod rewards;
mod transitions;
mod write;

use std::io::Read;

pub(crate) use write::{save, write};

use self::companions::Companion;
use self::labels::{LabelParser, VariableParser};
use self::rewards::RewardParser;
use self::transitions::{TransitionParser, TransitionSystem};
use crate::explicit::{Fields, Lines, decode_name};
use crate::load_context::LoadContext;
use crate::metadata::MetadataComment;
use crate::text::Text;
use crate::{Error, Loaded};

/// The companions that share the stem of a `.tra` file; none if its directory cannot be listed.
pub(crate) fn find_companions(model: &std::path::Path) -> Vec<std::path::PathBuf> {
    companions::find_in_directory(model)
        .unwrap_or_default()
        .into_iter()
        .map(|companion| companion.path)
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Transitions,
    Labels,
    Variables,
    Observations,
    StateRewards,
    TransitionRewards,
}

impl Kind {
    /// The section that `comment` introduces.
    fn from_comment(comment: &[u8]) -> Option<Self> {
        Some(match comment {
            b"Transitions" => Self::Transitions,
            b"Labels" => Self::Labels,
            b"States" => Self::Variables,
            b"Observations" => Self::Observations,
            b"State rewards" => Self::StateRewards,
            b"Transition rewards" => Self::TransitionRewards,
            _ => return comment.starts_with(b"Transitions (").then_some(Self::Transitions),
        })
    }
}

pub(crate) fn matches_format(head: &[u8]) -> bool {
    let mut head_lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let first = head_lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    let words: Vec<_> = first.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    match words[..] {
        [word] => ["mdp", "dtmc", "ctmc", "ma"].iter().any(|kind| word.eq_ignore_ascii_case(kind.as_bytes())),
        _ => (2..=4).contains(&words.len()) && words.iter().all(|word| word.iter().all(u8::is_ascii_digit)),
    }
}

pub(crate) fn read(text: Text<impl Read>, context: LoadContext) -> Result<Loaded, Error> {
    if context.path.and_then(Companion::from_path).is_some() {
        return Err(Error::invalid_input(NO_TRANSITIONS));
    }
    let mut reader = Reader::default();
    reader.read_file(text.into_reader(), Kind::Transitions, None)?;
    for companion in companions::select_companions(
        context.path.filter(|_| !reader.has_sections),
        &context.options.companions,
    )? {
        context.read_companion(&companion.path, |stream| {
            reader.read_file(
                Text::open_even_if_empty(stream)?.into_reader(),
                companion.kind,
                Some(&companion),
            )
        })?;
    }
    let TransitionSystem { mut choices, mut outcomes, .. } =
        reader.system.ok_or_else(|| Error::invalid_input(NO_TRANSITIONS))?;
    choices.metadata = reader.metadata;
    choices.finish(&mut outcomes, context.options)
}

const NO_TRANSITIONS: &str = "this file holds no transitions; name the .tra file that it belongs to";

enum Section {
    /// A section without data lines so far, and the comment that introduced it.
    Pending(Kind, Vec<u8>),
    Transitions(Box<TransitionParser>),
    Labels(LabelParser),
    Variables(VariableParser),
    Rewards(RewardParser),
}

#[derive(Default)]
struct Reader {
    system: Option<TransitionSystem>,
    metadata: Option<MetadataComment>,
    /// Whether the main file has sections other than transitions.
    has_sections: bool,
    /// The name of the next reward structure.
    structure: Option<String>,
}

impl Reader {
    fn read_file(
        &mut self,
        input: impl Read,
        kind: Kind,
        companion: Option<&Companion>,
    ) -> Result<(), Error> {
        let (mut section, mut has_data) = (Section::Pending(kind, Vec::new()), false);
        Lines(input).for_each_line(|line| {
            let fields = Fields::new(line);
            match fields.rest() {
                [] => Ok(()),
                [b'#', comment @ ..] if !labels::is_marker(comment) => {
                    self.parse_comment(comment.trim_ascii(), &mut section)
                }
                _ => {
                    has_data = true;
                    self.parse_line(fields, &mut section, companion)
                }
            }
        })?;
        if companion.is_some() && !has_data {
            return Err(Error::invalid_input("this companion file is empty; export it again, or remove it"));
        }
        self.finish_section(section).map_err(Error::invalid_input)
    }

    fn parse_comment(&mut self, comment: &[u8], section: &mut Section) -> Result<(), String> {
        if let Some(kind) = Kind::from_comment(comment) {
            self.has_sections |= kind != Kind::Transitions;
            return self.finish_section(std::mem::replace(section, Section::Pending(kind, comment.into())));
        }
        if let Some(rest) = comment.strip_prefix(b"Reward structure") {
            self.structure =
                decode_name(rest)?.split('"').nth(1).filter(|name| !name.is_empty()).map(Into::into);
        }
        MetadataComment::read(comment, &mut self.metadata)
    }

    #[inline]
    fn parse_line(
        &mut self,
        fields: Fields,
        section: &mut Section,
        companion: Option<&Companion>,
    ) -> Result<(), String> {
        match (&mut *section, &mut self.system) {
            (Section::Transitions(parser), _) => return parser.parse_line(fields),
            (Section::Pending(Kind::Transitions, comment), None) => {
                *section = Section::Transitions(Box::new(TransitionParser::new(comment, fields)?));
                return Ok(());
            }
            (Section::Pending(Kind::Transitions, _), _) => {
                return Err("the transitions are given twice".into());
            }
            (_, None) => return Err(NO_TRANSITIONS.into()),
            (Section::Labels(parser), Some(system)) => return parser.parse_line(fields, system),
            (Section::Variables(parser), Some(system)) => return parser.parse_line(fields, system),
            (Section::Rewards(parser), Some(system)) => return parser.parse_line(fields, system),
            // The fully observed model does not use a POMDP's observation variables.
            (Section::Pending(Kind::Observations, _), _) => return Ok(()),
            (Section::Pending(Kind::Labels, _), _) => *section = Section::Labels(LabelParser::default()),
            (Section::Pending(Kind::Variables, _), _) => {
                *section = Section::Variables(VariableParser::default())
            }
            (&mut Section::Pending(kind, _), Some(system)) => {
                *section =
                    Section::Rewards(RewardParser::new(kind, self.structure.take(), companion, system)?);
            }
        }
        self.parse_line(fields, section, companion)
    }

    fn finish_section(&mut self, section: Section) -> Result<(), String> {
        match (section, &mut self.system) {
            (Section::Transitions(parser), system) => parser.finish().map(|read| *system = Some(read)),
            (Section::Labels(parser), Some(system)) => parser.finish(system),
            (Section::Variables(parser), Some(system)) => parser.finish(system),
            (Section::Rewards(parser), Some(system)) => parser.finish(system),
            (Section::Pending(Kind::StateRewards | Kind::TransitionRewards, comment), _)
                if !comment.is_empty() =>
            {
                Err("a section of rewards has no lines; is the file truncated?".into())
            }
            _ => Ok(()),
        }
    }
}

/// Compares a count in a header with the actual count.
fn check_count(declared: u64, found: usize, plural_noun: &str) -> Result<(), String> {
    if declared == found as u64 {
        return Ok(());
    }
    Err(format!(
        "the header declares {declared} {plural_noun}, but there are {found}; is the file truncated, or of another model?"
    ))
}
