//! Error types with input locations, and helpers that format names for messages.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use certmdp::{ErrorKind, Message, Parameter, message};

/// The maximum number of problems in one error.
pub(crate) const MAX_REPORTED_ERRORS: usize = 20;

/// An error in reading or writing a file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An operating system error.
    #[error("{}{}", format_prefix(Some(path), None), printable(&source.to_string()))]
    Io {
        /// The file; empty for a stream.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
    /// The content is invalid.
    #[error(transparent)]
    Invalid(Invalid),
}

/// The problems found in one input. It displays as one line per problem.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    /// The file, if the input was one.
    pub path: Option<PathBuf>,
    /// At most 20 problems, in input order.
    pub problems: Vec<Problem>,
    /// Whether `problems` was truncated.
    pub more: bool,
}

/// One problem in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Its location; `None` if it concerns the whole input.
    pub place: Option<Place>,
    /// The cause and the remedy. Control characters are escaped.
    pub message: Message,
    /// The field of [`LoadOptions`](crate::LoadOptions) that would resolve the problem: the first that `message` names.
    pub option: Option<&'static str>,
}

/// A position in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A line of a file, counted from 1.
    Line(usize),
    /// A row of a data frame, as its caller numbered it.
    Row(usize),
    /// A line of a table's companion file of rewards.
    RewardLine(usize),
}

impl Error {
    /// The category.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io { .. } => ErrorKind::Io,
            Self::Invalid(_) => ErrorKind::InvalidFile,
        }
    }

    /// The message, with the parameters that it names. Control characters other than its own line breaks are escaped.
    pub fn to_message(&self) -> Message {
        match self {
            Self::Io { .. } => self.to_string().into(),
            Self::Invalid(invalid) => invalid.to_message(),
        }
    }

    /// The fields of [`LoadOptions`](crate::LoadOptions) that the messages refer to.
    pub fn options(&self) -> Vec<&'static str> {
        let mut options: Vec<_> = self.to_message().parameters().map(Parameter::name).collect();
        options.sort_unstable();
        options.dedup();
        options
    }

    pub(crate) fn invalid_input(message: impl Into<Message>) -> Self {
        Problem::new(None, message).into()
    }

    pub(crate) fn at(location: Place, message: impl Into<Message>) -> Self {
        Problem::new(Some(location), message).into()
    }

    /// Sets the path, unless the error already has one, as that of a companion file does.
    pub(crate) fn in_file(self, file: &Path) -> Self {
        match self {
            Self::Io { path, source } if path == *"" => Self::Io { path: file.into(), source },
            Self::Invalid(invalid) if invalid.path.is_none() => {
                Self::Invalid(Invalid { path: Some(file.into()), ..invalid })
            }
            other => other,
        }
    }
}

impl From<io::Error> for Error {
    fn from(source: io::Error) -> Self {
        Self::Io { path: PathBuf::new(), source }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Invalid(Invalid { problems: vec![problem], ..Invalid::default() })
    }
}

impl Problem {
    pub(crate) fn new(location: Option<Place>, message: impl Into<Message>) -> Self {
        let message = message.into().map_text(printable);
        let option = message.parameters().next().map(Parameter::name);
        Self { place: location, message, option }
    }
}

impl Invalid {
    fn to_message(&self) -> Message {
        let mut lines = Message::default();
        for (index, problem) in self.problems.iter().enumerate() {
            let separator = if index == 0 { "" } else { "\n" };
            lines.append(message!(
                "{separator}{}{}",
                format_prefix(self.path.as_deref(), problem.place),
                problem.message
            ));
        }
        if self.more {
            lines.append(format!("\nstopped after {} problems", self.problems.len()));
        }
        lines
    }

    pub(crate) fn push(&mut self, problem: Problem) {
        if self.problems.len() < MAX_REPORTED_ERRORS {
            self.problems.push(problem);
        } else {
            self.more = true;
        }
    }

    pub(crate) fn add(&mut self, location: Place, message: impl Into<Message>) {
        self.push(Problem::new(Some(location), message));
    }

    /// Fails if any problem has been found.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let mut sorted = self.clone();
        sorted.problems.sort_by_key(|problem| problem.place);
        Err(Error::Invalid(sorted))
    }

    /// Fails once more than `MAX_REPORTED_ERRORS` problems were found, so that the reader stops
    /// early.
    #[inline]
    pub(crate) fn check_error_limit(&self) -> Result<(), Error> {
        if self.more { self.check() } else { Ok(()) }
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_message())
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::RewardLine(line) => write!(f, "line {line} of the file of rewards"),
        }
    }
}

fn format_prefix(path: Option<&Path>, location: Option<Place>) -> String {
    let path =
        path.map(|path| printable(&path.to_string_lossy()).into_owned()).filter(|path| !path.is_empty());
    match (path, location) {
        (Some(path), Some(Place::Line(line))) => format!("{path}:{line}: "),
        (Some(path), Some(location)) => format!("{path}: {location}: "),
        (Some(path), None) => format!("{path}: "),
        (None, Some(location)) => format!("{location}: "),
        (None, None) => String::new(),
    }
}

/// Escapes the control characters that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(char::is_control) { text.chars().map(escape).collect() } else { text.into() }
}

/// Quotes and escapes `text` for a message, truncated to 60 characters.
pub(crate) fn quote_text(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Quotes and joins at most `MAX_REPORTED_ERRORS` names.
pub(crate) fn format_names(names: &[impl AsRef<str>]) -> String {
    first_few(names.iter().map(|name| quote_text(name.as_ref())), MAX_REPORTED_ERRORS)
}

/// Joins the first `max_count` names with commas, and appends an ellipsis if there are more.
pub fn first_few(names: impl ExactSizeIterator<Item = impl AsRef<str>>, max_count: usize) -> String {
    let rest = if names.len() > max_count { ", ..." } else { "" };
    names.take(max_count).map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ") + rest
}

/// Returns "Did you mean ...? " if a name in `known` is within a small edit distance of `unknown`.
pub(crate) fn suggest_name<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // Limit the length and the number of candidates, so that this is fast on a large model.
    let is_comparable = |name: &&str| name.len() <= 100 && name.len().abs_diff(unknown.len()) <= 2;
    let lowercase = unknown.to_lowercase();
    let distance = |name: &'a str| (strsim::osa_distance(&lowercase, &name.to_lowercase()), name);
    let nearest = known.into_iter().take(20_000).filter(is_comparable).map(distance).min();
    match nearest {
        Some((edits, name)) if edits <= 2 && 3 * edits <= unknown.len().max(name.len()) => {
            format!("Did you mean {}? ", quote_text(name))
        }
        _ => String::new(),
    }
}
