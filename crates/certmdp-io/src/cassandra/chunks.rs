//! Splits a stream into chunks at statement boundaries, so that the file is never in memory at
//! once.

use std::io::Read;

use certmdp::memory::GrowthGuard;

use crate::Error;

const CHUNK_BYTES: u64 = 1 << 18;

pub(super) struct ChunkReader<R> {
    input: R,
    buffer: Vec<u8>,
    /// The offset of the next chunk in `buffer`.
    next_offset: usize,
    guard: GrowthGuard,
}

impl<R: Read> ChunkReader<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), next_offset: 0, guard: GrowthGuard::default() }
    }

    /// The next chunk, and whether another follows. If so, the chunk ends with the first letter of
    /// the next statement.
    pub(super) fn next(&mut self) -> Result<(&[u8], bool), Error> {
        self.buffer.drain(..self.next_offset);
        loop {
            let scanned_len = self.buffer.len();
            self.guard.check(scanned_len, || "reading one statement".into()).map_err(Error::invalid_input)?;
            if self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.buffer)? == 0 {
                return Ok((&self.buffer, false));
            }
            // A line start is never inside a comment, and these three letters are reserved words.
            for end in
                memchr::memrchr2_iter(b'\n', b'\r', &self.buffer[scanned_len..]).map(|end| scanned_len + end)
            {
                let line = &self.buffer[end + 1..];
                let indent = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                if let [b'T' | b'O' | b'R', b':', ..] | [b'T' | b'O' | b'R', b' ', b':', ..] = line[indent..]
                {
                    self.next_offset = end + 1 + indent;
                    return Ok((&self.buffer[..=self.next_offset], true));
                }
            }
        }
    }
}
