//! Parses the elements of statements: numbers, and references to states, actions and observations.

use std::fmt::Display;

use certmdp::Message;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::WILDCARD;
use super::tokens::Tokens;
use crate::error::{quote_text, suggest_name};
use crate::{Place, Problem};

/// The names of the states, the actions or the observations.
pub(super) struct NameTable {
    pub(super) noun: &'static str,
    pub(super) count: usize,
    /// Empty if the file gives only a count.
    names: IndexSet<Box<[u8]>, RandomState>,
    /// The indices of short names. The text is inline in the key, so a lookup has one cache miss
    /// instead of three.
    short_names: HashMap<u128, u32>,
}

impl NameTable {
    pub(super) fn unnamed(noun: &'static str, count: usize) -> Self {
        Self { noun, count, names: IndexSet::default(), short_names: HashMap::default() }
    }

    /// Adds a name. Returns false if it is a duplicate.
    pub(super) fn add(&mut self, name: &[u8]) -> bool {
        if !self.names.insert(name.into()) {
            return false;
        }
        self.short_names.extend(pack_name(name).map(|key| (key, self.count as u32)));
        self.count += 1;
        true
    }

    #[inline]
    fn find(&self, name: &[u8]) -> Option<usize> {
        match pack_name(name) {
            Some(key) => self.short_names.get(&key).map(|&number| number as usize),
            None => self.names.get_index_of(name),
        }
    }

    pub(super) fn list_names(&self) -> Option<Vec<String>> {
        let names = self.names.iter().map(|name| String::from_utf8_lossy(name).into_owned());
        (!self.names.is_empty()).then(|| names.collect())
    }
}

/// Each non-standard construct that was accepted, with the line of its first occurrence.
pub(super) type GrammarExtensions = IndexMap<&'static str, usize, RandomState>;

pub(super) struct Parser<'a> {
    pub(super) tokens: Tokens<'a>,
    extensions: &'a mut GrammarExtensions,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a [u8], line: usize, extensions: &'a mut GrammarExtensions) -> Self {
        Self { tokens: Tokens::new(text, line), extensions }
    }

    pub(super) fn record_extension(&mut self, description: &'static str) {
        self.extensions.entry(description).or_insert(self.tokens.last_line);
    }

    /// A problem on the line of the last consumed token.
    pub(super) fn build_problem(&self, message: impl Into<Message>) -> Problem {
        Problem::new(Some(Place::Line(self.tokens.last_line)), message)
    }

    /// A problem that reports the lookahead token as unexpected.
    pub(super) fn build_syntax_error(&self, description: impl Display) -> Problem {
        match self.tokens.peek() {
            [] => self.build_problem(format!("expected {description}, but the file ends")),
            token => {
                let found = quote_text(&String::from_utf8_lossy(token));
                Problem::new(
                    Some(Place::Line(self.tokens.line)),
                    format!("expected {description}, but found {found}"),
                )
            }
        }
    }

    #[inline]
    pub(super) fn expect_colon(&mut self) -> Result<(), Problem> {
        if self.tokens.eat(b":") { Ok(()) } else { Err(self.build_syntax_error("a colon")) }
    }

    #[inline]
    pub(super) fn is_at_number(&self) -> bool {
        matches!(self.tokens.peek(), [b'0'..=b'9' | b'.' | b'+' | b'-', ..])
    }

    #[inline]
    pub(super) fn parse_number(&mut self) -> Result<f64, Problem> {
        // The grammar makes a sign a token of its own.
        let negative = !self.tokens.eat(b"+") && self.tokens.eat(b"-");
        let number = fast_float2::parse::<f64, _>(self.tokens.peek()).ok();
        let number = number.filter(|number| number.is_finite());
        let number = number.ok_or_else(|| self.build_syntax_error("a finite number such as 0.25"))?;
        self.tokens.next();
        Ok(if negative { -number } else { number })
    }

    #[inline]
    pub(super) fn parse_probability(&mut self) -> Result<f64, Problem> {
        match self.parse_number()? {
            p if p < 0.0 => {
                Err(self.build_problem(format!("the probability is {p}; it must be a number from 0 to 1")))
            }
            p => Ok(p),
        }
    }

    /// Fails if a list of `count` numbers ends after `position` numbers.
    #[inline]
    pub(super) fn expect_more_numbers(&self, position: usize, count: usize) -> Result<(), Problem> {
        if self.is_at_number() || !self.tokens.is_at_statement() {
            return Ok(());
        }
        Err(self.build_problem(format!("this statement needs {count} number(s), but has {position}")))
    }

    /// Parses a name or an index, or `*` as `WILDCARD`.
    #[inline]
    pub(super) fn parse_index_or_wildcard(&mut self, items: &NameTable) -> Result<u32, Problem> {
        if self.tokens.eat(b"*") { Ok(WILDCARD) } else { self.parse_index(items) }
    }

    #[inline]
    pub(super) fn parse_index(&mut self, items: &NameTable) -> Result<u32, Problem> {
        let (token, NameTable { noun, count, names, .. }) = (self.tokens.peek(), items);
        if matches!(token, b"" | b":" | b"*") {
            return Err(self.build_syntax_error(format!("the name or number of the {noun}")));
        }
        self.tokens.next();
        let number = parse_unsigned(token);
        match number.or_else(|| items.find(token)) {
            Some(index) if index < *count => Ok(index as u32),
            _ => {
                let token = String::from_utf8_lossy(token);
                let known = names.iter().filter_map(|name| str::from_utf8(name).ok());
                let remedy = match number.is_some() || names.is_empty() {
                    true => format!("They are numbered from 0 to {}", count - 1),
                    false => {
                        format!("{}The names are listed after \"{noun}s:\"", suggest_name(&token, known))
                    }
                };
                Err(self.build_problem(format!("there is no {noun} {}. {remedy}", quote_text(&token))))
            }
        }
    }
}

/// Packs a name of up to 15 bytes into a key. The leading 1 distinguishes lengths.
#[inline]
fn pack_name(name: &[u8]) -> Option<u128> {
    (name.len() < size_of::<u128>()).then(|| name.iter().fold(1, |key, &byte| key << 8 | u128::from(byte)))
}

/// Parses a token of digits, saturating on overflow.
#[inline]
pub(super) fn parse_unsigned(token: &[u8]) -> Option<usize> {
    let add = |number: usize, byte: &u8| {
        byte.is_ascii_digit().then(|| number.saturating_mul(10).saturating_add(usize::from(byte - b'0')))
    };
    token.iter().try_fold(0, add).filter(|_| !token.is_empty())
}
