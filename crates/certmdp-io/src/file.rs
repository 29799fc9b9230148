//! Opens files for reading, and writes files atomically.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::text::Text;

/// Reads a text file: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Error> {
    read_file(path.as_ref(), |file| {
        String::from_utf8(Text::open(file)?.into_bytes()?)
            .map_err(|_| Error::invalid_input("this file is not UTF-8 text; save it as UTF-8"))
    })
}

/// Opens `path` and calls `read`, adding the path to its errors.
pub(crate) fn read_file<T>(path: &Path, read: impl FnOnce(File) -> Result<T, Error>) -> Result<T, Error> {
    File::open(path).map_err(Error::from).and_then(read).map_err(|error| error.in_file(path))
}

/// Fails if the caller of [`certmdp::interrupt::run_interruptible`] has asked to stop.
pub(crate) fn check_interrupt() -> io::Result<()> {
    certmdp::interrupt::check_interrupt().map_err(io::Error::other)
}

/// A writer that fails once the work on this thread is interrupted.
struct Interruptible<W>(W);

impl<W: Write> Write for Interruptible<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_interrupt()?;
        self.0.write(&bytes[..bytes.len().min(1 << 24)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Calls `write` with a buffered `output`, and flushes it.
pub(crate) fn write_buffered<W: Write>(
    output: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, output);
    write(&mut output)?;
    output.flush()
}

/// Writes a file atomically: on failure, any existing file is unchanged.
///
/// The content goes to a temporary file in the target's directory, which receives the target's
/// permissions and is renamed to it. A symbolic link is followed and preserved. Devices, pipes and
/// `/dev/stdout` are written directly.
pub fn write_whole(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let path = path.as_ref();
    let result = resolve_output_path(path).and_then(|target| match target {
        Some(target) => replace_file(&target, write),
        // Append, to preserve existing content when the shell redirects with `>>`.
        None => {
            write_buffered(Interruptible(File::options().append(true).open(path)?), |output| write(output))
        }
    });
    result.map_err(|source| Error::Io { path: path.into(), source })
}

/// Checks that [`write_whole`] can open `path`, by starting a write and aborting it. No file is
/// changed.
pub fn rehearse(path: impl AsRef<Path>) -> Result<(), Error> {
    let mut is_opened = false;
    let result = write_whole(path, |_| {
        is_opened = true;
        Err(io::ErrorKind::Other.into())
    });
    if is_opened { Ok(()) } else { result }
}

/// Resolves the symbolic links in `path`. Returns `None` for a special file, which a rename must
/// not replace.
pub(crate) fn resolve_output_path(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => return Ok(None),
        // A symbolic link cycle fails here, so the loop below terminates.
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut target = std::path::absolute(path)?;
    loop {
        let directory = fs::canonicalize(target.parent().unwrap_or(&target))?;
        // These paths refer to an open file descriptor, even if that is backed by a regular file.
        if directory.starts_with("/proc") || directory == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&target) {
            Ok(link) => target = directory.join(link),
            Err(_) => {
                return Ok(Some(target.file_name().map_or(target.clone(), |name| directory.join(name))));
            }
        }
    }
}

fn replace_file(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A rename would bypass the file's write protection, so check it by opening the file.
    let permissions = match File::options().write(true).open(target) {
        Ok(existing) => Some(existing.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // `File::create_new` gives the default permissions, whereas `tempfile` would make the file
    // private.
    let directory = target.parent().unwrap_or(target);
    let mut temporary = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    write_buffered(Interruptible(temporary.as_file_mut()), |output| write(output))?;
    temporary.as_file().sync_all()?;
    check_interrupt()?;
    temporary.persist(target)?;
    Ok(())
}
