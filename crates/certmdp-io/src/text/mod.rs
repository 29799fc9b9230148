//! Text decoding, and the parsing and writing of delimited cells, shared by all text formats.

mod header;
mod names;
mod numbers;
mod output;
mod records;

use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

pub(crate) use header::{Header, normalize_keyword};
pub(crate) use names::{
    Name, escape_name, fold_case, parse_canonical_integer, quote_verbatim, validate_name,
};
pub(crate) use numbers::NumberParser;
pub(crate) use output::{EscapedNames, Line};
pub use output::{Separator, write_row};
pub(crate) use records::{MAX_COLUMN_COUNT, Record, Records};

use crate::Error;
use crate::error::quote_text;

/// The number of leading bytes that are used to detect a file's format.
const HEAD_BYTES: usize = 1 << 16;

/// One cell of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// An empty cell, or a data frame's missing value.
    Blank,
    /// Text, which may represent a number.
    Text(&'a str),
    /// A number.
    Number(f64),
}

impl Cell<'_> {
    /// The cell without the spaces around its text.
    #[inline]
    pub(crate) fn trimmed(self) -> Self {
        match self {
            Self::Text(text) => {
                Some(trim(text)).filter(|text| !text.is_empty()).map_or(Self::Blank, Self::Text)
            }
            other => other,
        }
    }

    #[inline]
    pub(crate) fn is_blank(self) -> bool {
        matches!(self, Self::Blank)
    }

    /// Whether this is NaN, or text that R, pandas, polars or NumPy can write for a missing value.
    #[inline]
    pub(crate) fn is_missing_value(self) -> bool {
        match self {
            Self::Text(text) => matches!(text, "NA" | "NaN" | "nan" | "<NA>" | "None" | "null" | "NULL"),
            Self::Number(number) => number.is_nan(),
            Self::Blank => false,
        }
    }

    /// A Boolean as the number 0 or 1; any other cell as it is.
    #[inline]
    pub(crate) fn convert_boolean(self) -> Self {
        match self {
            Self::Text("True" | "TRUE" | "true") => Self::Number(1.0),
            Self::Text("False" | "FALSE" | "false") => Self::Number(0.0),
            other => other,
        }
    }

    /// Formats the cell for a message.
    pub(crate) fn format_for_message(self) -> String {
        match self {
            Self::Blank => "blank".into(),
            Self::Text(text) => quote_text(text),
            Self::Number(number) => number.to_string(),
        }
    }
}

/// Removes leading and trailing whitespace, zero-width spaces and byte-order marks.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    let bytes = text.as_bytes();
    if bytes.first().is_some_and(u8::is_ascii_graphic) && bytes.last().is_some_and(u8::is_ascii_graphic) {
        return text;
    }
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}

/// A UTF-8 stream whose head can be inspected before it is read.
pub(crate) struct Text<R> {
    head: Vec<u8>,
    rest: DecodeReaderBytes<R, Vec<u8>>,
}

impl<R: Read> Text<R> {
    pub(crate) fn open(input: R) -> Result<Self, Error> {
        let text = Self::open_even_if_empty(input)?;
        if text.head.len() < HEAD_BYTES && text.head.trim_ascii().is_empty() {
            return Err(Error::invalid_input("the file is empty"));
        }
        Ok(text)
    }

    pub(crate) fn open_even_if_empty(input: R) -> Result<Self, Error> {
        let mut rest = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let message = match head[..] {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                "this is a workbook or a zip archive, not text; save the sheet as CSV UTF-8, or unpack the archive"
            }
            [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                "this file is compressed; unpack it first"
            }
            _ if head.iter().take(16).any(|&byte| byte == 0) => {
                "this is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8"
            }
            _ => return Ok(Self { head, rest }),
        };
        Err(Error::invalid_input(message))
    }

    pub(crate) fn head(&self) -> &[u8] {
        &self.head
    }

    /// The complete lines in the head.
    pub(crate) fn get_complete_lines(&self) -> &[u8] {
        let last_end = self.head.iter().rposition(|byte| matches!(byte, b'\n' | b'\r'));
        &self.head[..last_end.filter(|_| self.head.len() == HEAD_BYTES).unwrap_or(self.head.len())]
    }

    pub(crate) fn into_reader(self) -> impl BufRead {
        BufReader::with_capacity(HEAD_BYTES, Cursor::new(self.head).chain(self.rest))
    }

    pub(crate) fn into_bytes(mut self) -> Result<Vec<u8>, Error> {
        let mut guard = certmdp::memory::GrowthGuard::default();
        while self.rest.by_ref().take(1 << 20).read_to_end(&mut self.head)? > 0 {
            guard.check(self.head.len(), || "reading this file".into()).map_err(Error::invalid_input)?;
        }
        Ok(self.head)
    }
}
