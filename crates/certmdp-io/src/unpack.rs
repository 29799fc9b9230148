//! Decompresses a stream with a limit on the expansion ratio, and detects whether it is an archive
//! or text.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read, Seek, Write};
use std::path::Path;
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

use crate::Error;

pub(crate) type Stream<'a> = Box<dyn Read + 'a>;

/// A callback that is polled during reading or writing, and returns true to cancel.
pub type Interrupted<'a> = &'a dyn Fn() -> bool;

/// Compressed input may expand to this many bytes, plus `MAX_RATIO` times the compressed bytes
/// read.
const BASE_LIMIT_BYTES: u64 = 64_000_000;
const MAX_RATIO: u64 = 250;
/// The highest xz preset needs a quarter of this to decompress.
const MAX_XZ_KILOBYTES: u32 = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Text,
    Tar,
    Zip,
}

pub(crate) struct Unpacked<'a> {
    pub(crate) kind: Kind,
    pub(crate) was_compressed: bool,
    pub(crate) stream: Stream<'a>,
}

pub(crate) fn unpack(stream: Stream<'_>) -> Result<Unpacked<'_>, Error> {
    let (mut head, mut stream) = peek_head(stream)?;
    let (gzip, xz) = (head.starts_with(b"\x1f\x8b"), head.starts_with(b"\xfd7zXZ\0"));
    if gzip || xz {
        let compressed_bytes = Rc::new(Cell::new(0));
        let input = BufReader::with_capacity(
            1 << 15,
            CountingReader { inner: stream, count: Rc::clone(&compressed_bytes) },
        );
        let inner: Stream = match gzip {
            true => Box::new(MultiGzDecoder::new(input)),
            false => Box::new(XzReader::new_mem_limit(input, true, get_xz_memory_limit())),
        };
        (head, stream) =
            peek_head(Box::new(ExpansionLimiter { inner, compressed_bytes, decompressed_bytes: 0 }))
                .map_err(map_decoder_error)?;
    }
    let reject_format = |description: &str, remedy: &str| {
        Err(Error::invalid_input(format!("this is {description}, which cannot be read; {remedy}")))
    };
    let kind = match &head[..] {
        [b'P', b'K', 3, 4, ..] => Kind::Zip,
        _ if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => Kind::Tar,
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return reject_format("an old or encrypted workbook", "save it as .xlsx or as CSV");
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            return reject_format("compressed with zstd or bzip2", "unpack it first, or use gzip or xz");
        }
        _ if head.starts_with(b"MATLAB ") && head.contains(&0) => {
            return reject_format(
                "a MATLAB file",
                "in Python, give the arrays of scipy.io.loadmat to MDP.from_arrays",
            );
        }
        _ if head.starts_with(b"ARROW1") || head.starts_with(b"PAR1\x15") => {
            return reject_format(
                "an Arrow or Parquet file",
                "in Python, give pyarrow's table to MDP.from_table",
            );
        }
        _ if head.starts_with(b"\x93NUMPY") => {
            return reject_format(
                "a single NumPy array",
                "save the transitions and the rewards together, with numpy.savez",
            );
        }
        _ => Kind::Text,
    };
    Ok(Unpacked { kind, was_compressed: gzip || xz, stream })
}

/// The kilobytes that the xz decoder may allocate.
fn get_xz_memory_limit() -> u32 {
    let mut limits = (0..MAX_XZ_KILOBYTES.ilog2()).map(|shift| MAX_XZ_KILOBYTES >> shift);
    limits.find(|&kilobytes| certmdp::memory::is_available(1024 * kilobytes as usize)).unwrap_or(0)
}

/// Returns the first 512 bytes of `stream`, and a stream of its entire content.
fn peek_head(mut stream: Stream<'_>) -> Result<(Vec<u8>, Stream<'_>), Error> {
    let mut head = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// Converts an I/O error of a decoder, which has no OS error code, to an invalid-content error.
pub(crate) fn map_decoder_error(error: Error) -> Error {
    match error {
        Error::Io { source, .. } if source.raw_os_error().is_none() => {
            Error::invalid_input(format!("this file cannot be unpacked: {source}"))
        }
        other => other,
    }
}

struct CountingReader<R> {
    inner: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&len| self.count.set(self.count.get() + len as u64))
    }
}

/// A reader that fails once the decompressed size exceeds the limit for the compressed size.
pub(crate) struct ExpansionLimiter<R> {
    inner: R,
    compressed_bytes: Rc<Cell<u64>>,
    decompressed_bytes: u64,
}

impl<R> ExpansionLimiter<R> {
    /// Wraps a member of an archive of `compressed_bytes`, from which `decompressed_bytes` have
    /// been read already.
    pub(crate) fn for_member(inner: R, compressed_bytes: u64, decompressed_bytes: u64) -> Self {
        Self { inner, compressed_bytes: Rc::new(Cell::new(compressed_bytes)), decompressed_bytes }
    }
}

impl<R: Read> Read for ExpansionLimiter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let max_len = buffer.len().min(1 << 20);
        let len = self.inner.read(&mut buffer[..max_len])?;
        self.decompressed_bytes += len as u64;
        check_expansion(self.compressed_bytes.get(), self.decompressed_bytes).map(|()| len)
    }
}

pub(crate) fn check_expansion(compressed_bytes: u64, decompressed_bytes: u64) -> io::Result<()> {
    if decompressed_bytes <= BASE_LIMIT_BYTES + MAX_RATIO.saturating_mul(compressed_bytes) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it inflates past the limit of 64 MB plus {MAX_RATIO} times its size; if it is a real model, store it without \
         compression"
    )))
}

/// A stream that fails once its callback returns true.
pub(crate) struct Cancellable<'a, S>(pub(crate) S, pub(crate) Interrupted<'a>);

impl<S> Cancellable<'_, S> {
    /// Polls the callback, and limits `len` so that the next poll comes soon.
    fn poll_and_limit(&self, len: usize) -> io::Result<usize> {
        if self.1() { Err(io::Error::other("interrupted")) } else { Ok(len.min(1 << 24)) }
    }
}

impl<S: Read> Read for Cancellable<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.poll_and_limit(buffer.len())?;
        self.0.read(&mut buffer[..len])
    }
}

impl<S: Seek> Seek for Cancellable<'_, S> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}

impl<S: Write> Write for Cancellable<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.poll_and_limit(bytes.len())?;
        self.0.write(&bytes[..len])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The name of a tar member, if it is a regular file and not macOS metadata.
pub(crate) fn get_member_name(entry: &tar::Entry<impl Read>) -> io::Result<Option<String>> {
    let name = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches(['.', '/']).to_owned();
    Ok((entry.header().entry_type().is_file() && !is_macos_metadata(&entry.path()?)).then_some(name))
}

/// Whether `path` is an AppleDouble or `.DS_Store` file, which macOS adds to archives.
pub(crate) fn is_macos_metadata(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._") || name == ".DS_Store")
}
