//! Splits a stream into lines, with any line ending, without copying them.

use std::io::Read;

use crate::{Error, Place};

const MAX_LINE_BYTES: usize = 64_000_000;

pub(crate) struct Lines<R>(pub(crate) R);

impl<R: Read> Lines<R> {
    /// Calls `visit` on each line. The first error stops reading, and is returned with its line
    /// number.
    pub(crate) fn for_each_line(
        mut self,
        mut visit: impl FnMut(&[u8]) -> Result<(), String>,
    ) -> Result<(), Error> {
        let (mut buffer, mut line_number, mut after_carriage_return) = (Vec::new(), 1, false);
        loop {
            let pending_len = buffer.len();
            let is_last = self.0.by_ref().take(1 << 16).read_to_end(&mut buffer)? == 0;
            if is_last {
                buffer.push(b'\n');
            }
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[pending_len..]).map(|end| pending_len + end)
            {
                if !(after_carriage_return && start == end && buffer[end] == b'\n') {
                    visit(&buffer[start..end])
                        .map_err(|problem| Error::at(Place::Line(line_number), problem))?;
                    line_number += 1;
                }
                (start, after_carriage_return) = (end + 1, buffer[end] == b'\r');
            }
            if is_last {
                return Ok(());
            }
            buffer.drain(..start);
            if buffer.len() > MAX_LINE_BYTES {
                return Err(Error::at(
                    Place::Line(line_number),
                    "this line is longer than the limit of 64 MB",
                ));
            }
        }
    }
}
