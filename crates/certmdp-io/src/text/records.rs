//! Splits delimited text into rows of cells, each with the line number that an editor shows.
//!
//! This uses `csv_core` directly because `csv` counts only line feeds, attributes a row to the
//! empty lines before it, and lets an unclosed quote consume the rest of the file.

use std::io::{BufRead, Chain};

use csv_core::ReadRecordResult;

use super::{Cell, trim};
use crate::{Error, Place};

/// The maximum size of a row in bytes.
const MAX_ROW_BYTES: usize = 1 << 20;
/// The maximum number of cells in a row, which is a spreadsheet's number of columns.
pub(crate) const MAX_COLUMN_COUNT: usize = 1 << 14;

pub(crate) struct Records<R> {
    /// A line feed is appended, so that only an unclosed quote can leave a row incomplete.
    input: Chain<R, &'static [u8]>,
    parser: csv_core::Reader,
    separator: u8,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    line: usize,
    after_carriage_return: bool,
    /// The length of the last row, if it was borrowed from the input buffer and is not consumed
    /// yet.
    borrowed_len: usize,
}

pub(crate) struct Record<'a> {
    pub(crate) line: usize,
    /// Whether it begins with `#`, outside quotation marks.
    pub(crate) is_comment: bool,
    text: &'a str,
    ends: &'a [usize],
    /// The number of bytes between consecutive cells in `text`.
    gap: usize,
}

impl<'a> Record<'a> {
    #[inline]
    pub(crate) fn texts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let Self { text, gap, .. } = *self;
        self.ends.iter().scan(0, move |start, &end| {
            let raw = &text[std::mem::replace(start, end + gap)..end];
            // The parser treats quotes after a space as content.
            let padded = raw.starts_with(' ').then(|| trim(raw).strip_prefix('"')?.strip_suffix('"'));
            Some(padded.flatten().unwrap_or(raw))
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.ends.len()
    }

    /// The untrimmed text of a cell; empty beyond the end of the row.
    #[inline]
    pub(crate) fn get_raw_cell(&self, position: usize) -> &'a str {
        let start = || position.checked_sub(1).map_or(0, |before| self.ends[before] + self.gap);
        self.ends.get(position).map_or("", |&end| &self.text[start()..end])
    }

    #[inline]
    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        self.texts().map(Cell::Text)
    }
}

impl<R: BufRead> Records<R> {
    pub(crate) fn new(input: R, separator: u8) -> Self {
        Self {
            input: input.chain(&b"\n"[..]),
            parser: csv_core::ReaderBuilder::new().delimiter(separator).build(),
            bytes: vec![0; MAX_ROW_BYTES],
            ends: vec![0; MAX_COLUMN_COUNT + 1],
            line: 1,
            after_carriage_return: false,
            borrowed_len: 0,
            separator,
        }
    }

    /// Skips the rows that begin on or before `line`, without validating their encoding.
    pub(crate) fn skip_through(&mut self, line: usize) -> Result<(), Error> {
        while self.skip_empty_lines()? && self.line <= line {
            self.parse()?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<Record<'_>>, Error> {
        self.input.consume(std::mem::take(&mut self.borrowed_len));
        if !self.skip_empty_lines()? {
            return Ok(None);
        }
        let (line, buffer) = (self.line, self.input.fill_buf()?);
        let is_comment = buffer[0] == b'#';
        let (bytes, width, gap) = match split_unquoted(buffer, self.separator, &mut self.ends) {
            Some(width) => {
                (self.borrowed_len, self.after_carriage_return) = (self.ends[width - 1], false);
                (&self.input.fill_buf()?[..self.borrowed_len], width, 1)
            }
            None => self.parse().map(|(len, width)| (&self.bytes[..len], width, 0))?,
        };
        let ends = &self.ends[..width];
        match str::from_utf8(bytes) {
            Ok(text) if gap == 1 || ends.iter().all(|&end| text.is_char_boundary(end)) => {
                Ok(Some(Record { line, is_comment, text, ends, gap }))
            }
            _ => Err(Error::at(
                Place::Line(line),
                "this line is not UTF-8 text; save the file as UTF-8 (in Excel, as \"CSV UTF-8\")",
            )),
        }
    }

    /// Returns whether a row follows.
    #[inline]
    fn skip_empty_lines(&mut self) -> Result<bool, Error> {
        loop {
            match self.input.fill_buf()?.first() {
                Some(&byte @ (b'\n' | b'\r')) => {
                    self.line += usize::from(!(self.after_carriage_return && byte == b'\n'));
                    self.after_carriage_return = byte == b'\r';
                    self.input.consume(1);
                }
                next => return Ok(next.is_some()),
            }
        }
    }

    /// Reads one row into the buffers, and returns its numbers of bytes and of cells.
    #[inline]
    fn parse(&mut self) -> Result<(usize, usize), Error> {
        let (mut len, mut width, initial_line) = (0, 0, self.parser.line());
        let problem = loop {
            let input = self.input.fill_buf()?;
            if input.is_empty() {
                break "a quotation mark opens a cell in this row and is never closed";
            }
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut self.bytes[len..], &mut self.ends[width..]);
            self.after_carriage_return = input[..read].ends_with(b"\r");
            self.input.consume(read);
            (len, width) = (len + written, width + ended);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => {
                    break "this row is longer than the limit of 1 MB; is a quotation mark never closed?";
                }
                ReadRecordResult::OutputEndsFull => break "this row has more cells than the limit of 16,384",
                ReadRecordResult::Record | ReadRecordResult::End => {
                    self.line += (self.parser.line() - initial_line) as usize
                        + usize::from(self.after_carriage_return);
                    return Ok((len, width));
                }
            }
        };
        Err(Error::at(Place::Line(self.line), problem))
    }
}

/// Finds the cell ends of a line, eight bytes at a time (SWAR), and returns their number. Returns
/// `None` if the line has a quotation mark or does not end within `bytes`.
#[inline]
fn split_unquoted(bytes: &[u8], separator: u8, ends: &mut [usize]) -> Option<usize> {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let mut width = 0;
    for (position, &word) in bytes.as_chunks().0.iter().take(MAX_ROW_BYTES / 8).enumerate() {
        // The top bit of each byte that differs from `byte`.
        let differs = |byte: u8| {
            let difference = u64::from_le_bytes(word) ^ u64::from_ne_bytes([byte; 8]);
            ((difference & LOW_BITS) + LOW_BITS) | difference
        };
        let mut marks = !(differs(separator) & differs(b'\n') & differs(b'\r') & differs(b'"') | LOW_BITS);
        while marks != 0 {
            let end = 8 * position + marks.trailing_zeros() as usize / 8;
            *ends.get_mut(width)? = end;
            width += 1;
            match bytes[end] {
                b'"' => return None,
                b'\n' | b'\r' => return Some(width),
                _ => marks &= marks - 1,
            }
        }
    }
    None
}
