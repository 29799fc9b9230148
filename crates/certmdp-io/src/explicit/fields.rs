//! A cursor that parses words and numbers from a line.

use super::{INTERVALS, describe_unsupported};
use crate::error::quote_text;

/// The unparsed rest of a line, without leading whitespace.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    pub(crate) fn new(line: &'a [u8]) -> Self {
        Self(line.trim_ascii_start())
    }

    #[inline]
    pub(crate) fn rest(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn skip(&mut self, len: usize) {
        *self = Self::new(&self.0[len..]);
    }

    /// Consumes `text` if the rest starts with it.
    #[inline]
    pub(crate) fn eat(&mut self, text: &[u8]) -> bool {
        self.0.strip_prefix(text).map(|rest| *self = Self::new(rest)).is_some()
    }

    #[inline]
    pub(crate) fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.eat(text.as_bytes()) { Ok(()) } else { Err(self.describe_unexpected(&quote_text(text))) }
    }

    #[inline]
    pub(crate) fn expect_end(self) -> Result<(), String> {
        if self.is_empty() { Ok(()) } else { Err(self.describe_unexpected("the end of the line")) }
    }

    /// Consumes the bytes before the first for which `is_end` holds.
    #[inline]
    pub(crate) fn take_until(&mut self, is_end: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken = &self.0[..self.0.iter().position(|&byte| is_end(byte)).unwrap_or(self.0.len())];
        self.skip(taken.len());
        taken
    }

    #[inline]
    pub(crate) fn take_word(&mut self) -> &'a [u8] {
        self.take_until(|byte| byte.is_ascii_whitespace())
    }

    /// Parses a word, or text in quotation marks.
    pub(crate) fn parse_name(&mut self) -> Result<&'a [u8], String> {
        let Some(inside) = self.0.strip_prefix(b"\"") else { return Ok(self.take_word()) };
        let len = memchr::memchr(b'"', inside).ok_or("a quotation mark is never closed")?;
        self.skip(len + 2);
        Ok(&inside[..len])
    }

    /// Whether a number of `len` bytes is followed by a delimiter or the end of the line.
    #[inline]
    fn is_delimited_at(self, len: usize) -> bool {
        len > 0
            && self
                .0
                .get(len)
                .is_none_or(|byte| matches!(byte, b' ' | b'\t' | b':' | b',' | b']' | b'/' | b'='))
    }

    /// Parses an unsigned integer, saturating on overflow.
    #[inline]
    pub(crate) fn parse_unsigned(&mut self, description: &str) -> Result<u64, String> {
        let (mut len, mut number) = (0, 0_u64);
        while let Some(digit @ 0..10) = self.0.get(len).map(|byte| byte.wrapping_sub(b'0')) {
            (len, number) = (len + 1, number.wrapping_mul(10).wrapping_add(digit.into()));
        }
        if !self.is_delimited_at(len) {
            return Err(self.describe_unexpected(description));
        }
        self.skip(len);
        Ok(if len < 20 { number } else { u64::MAX })
    }

    /// Parses a state index below `count`.
    #[inline]
    pub(crate) fn parse_state(&mut self, count: usize) -> Result<u32, String> {
        let before = *self;
        match self.parse_unsigned("a state index")? {
            state if state < count as u64 => Ok(state as u32),
            _ => {
                Err(before
                    .describe_unexpected(&format!("a state index, from 0 and below the limit of {count}")))
            }
        }
    }

    /// Parses a finite decimal or fraction.
    #[inline]
    pub(crate) fn parse_number(&mut self) -> Result<f64, String> {
        let before = *self;
        let number = match self.parse_decimal() {
            Some(numerator) if !self.0.starts_with(b"//") && self.eat(b"/") => {
                self.parse_decimal().map(|denominator| numerator / denominator)
            }
            number => number,
        };
        number.filter(|number| number.is_finite()).ok_or_else(|| match before.0 {
            [b'[', ..] => describe_unsupported(INTERVALS),
            _ => before.describe_unexpected("a finite number such as 0.25 or 1/4"),
        })
    }

    /// Parses a number, an infinity or NaN. A reward model may be non-finite unless it is the
    /// objective.
    #[inline]
    pub(crate) fn read_reward(&mut self) -> Result<f64, String> {
        let before = *self;
        self.parse_number().or_else(|error| match fast_float2::parse_partial::<f64, _>(before.0) {
            Ok((number, len)) if !number.is_finite() && before.is_delimited_at(len) => {
                *self = Self::new(&before.0[len..]);
                Ok(number)
            }
            _ => Err(error),
        })
    }

    #[inline]
    fn parse_decimal(&mut self) -> Option<f64> {
        let (number, len) = fast_float2::parse_partial::<f64, _>(self.0).ok()?;
        (self.is_delimited_at(len) && number.is_finite()).then(|| self.skip(len)).map(|()| number)
    }

    #[cold]
    pub(crate) fn describe_unexpected(mut self, description: &str) -> String {
        match self.take_word() {
            [] => format!("expected {description}, but the line ends"),
            word => {
                format!("expected {description}, but found {}", quote_text(&String::from_utf8_lossy(word)))
            }
        }
    }
}
