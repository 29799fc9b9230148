//! Random access to an archive. An uncompressed file seeks; a compressed one is decompressed up to
//! the offset.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use crate::unpack::{Stream, unpack};

/// Several decoders are kept open, so that rewinding for one member does not lose the position in
/// another.
const MAX_CURSOR_COUNT: usize = 3;

pub(super) enum ArchiveSeeker<'a> {
    Uncompressed(Cursor<BufReader<File>>),
    Compressed(&'a Path, Vec<Cursor<Stream<'a>>>),
}

/// A reader that tracks its position.
pub(super) struct Cursor<R> {
    inner: R,
    position: u64,
}

impl<R: Read> Read for Cursor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&len| self.position += len as u64)
    }
}

impl<'a> ArchiveSeeker<'a> {
    pub(super) fn new(path: &'a Path, is_compressed: bool) -> io::Result<Self> {
        if is_compressed {
            return Ok(Self::Compressed(path, Vec::new()));
        }
        Ok(Self::Uncompressed(Cursor { inner: BufReader::new(File::open(path)?), position: 0 }))
    }

    pub(super) fn seek_to(&mut self, position: u64) -> io::Result<&mut dyn Read> {
        match self {
            Self::Uncompressed(cursor) => {
                match position.checked_sub(cursor.position).and_then(|distance| i64::try_from(distance).ok())
                {
                    Some(distance) => cursor.inner.seek_relative(distance)?,
                    None => _ = cursor.inner.seek(io::SeekFrom::Start(position))?,
                }
                cursor.position = position;
                Ok(cursor)
            }
            Self::Compressed(path, cursors) => {
                cursors.sort_by_key(|cursor| cursor.position);
                let nearest = cursors.iter().rposition(|cursor| cursor.position <= position);
                if nearest.is_none() {
                    cursors.drain(..cursors.len().saturating_sub(MAX_CURSOR_COUNT - 1));
                    let inner = unpack(Box::new(File::open(path)?)).map_err(io::Error::other)?.stream;
                    cursors.insert(0, Cursor { inner, position: 0 });
                }
                let cursor = &mut cursors[nearest.unwrap_or(0)];
                let skipped = position - cursor.position;
                io::copy(&mut cursor.take(skipped), &mut io::sink())?;
                Ok(cursor)
            }
        }
    }
}
