//! Writes results to standard output or a file, and notes to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use certmdp::interrupt::run_interruptible;
use certmdp::{Mdp, Message};
use certmdp_io::{SaveOptions, find_companions, printable};
use serde::Serialize;

use crate::error::{CommandError, Result, render_message};
use crate::monitor::{Monitor, OnInterrupt};

static IS_STDERR_MUTED: AtomicBool = AtomicBool::new(false);

/// Silences this process's notes and errors, because rank 0 prints them.
pub(crate) fn mute_stderr() {
    IS_STDERR_MUTED.store(true, Ordering::Relaxed);
}

/// Writes a line to standard error, ignoring a closed pipe.
pub(crate) fn print_stderr(line: impl Display) {
    if !IS_STDERR_MUTED.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

pub(crate) fn print_note(message: impl Into<Message>) {
    print_stderr(format_args!("note: {}", printable(&render_message(&message.into()))));
}

/// Writes to standard output. A broken pipe, as `head` causes, is not an error.
pub(crate) fn print_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(CommandError::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn write_json(out: &mut dyn Write, object: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    object.serialize(&mut serde_json::Serializer::with_formatter(&mut out, ControlEscapingFormatter))?;
    writeln!(out)?;
    out.flush()
}

/// Compact JSON that also escapes the control characters above U+001F, which JSON allows and terminals interpret.
struct ControlEscapingFormatter;

impl serde_json::ser::Formatter for ControlEscapingFormatter {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        text.chars().try_for_each(|character| match character.is_control() {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

/// Rejects, before solving, an output path that would overwrite an input or one of its companion files, is not
/// writable, or has an extension outside `extensions`.
pub(crate) fn validate_output_path<'a>(
    path: &Path,
    extensions: &[&str],
    inputs: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let path_error = |reason: &str| Err(CommandError::new(format!("{}: {reason}", path.display())));
    if path.is_dir() {
        return path_error("this is a directory; give -o a file name");
    }
    if path == Path::new("-") {
        return path_error("-o takes a file name; without it, results go to standard output");
    }
    // Opening a pipe or a device has side effects, and writing to one overwrites nothing.
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    let inputs: Vec<PathBuf> =
        inputs.flat_map(|input| find_companions(input).into_iter().chain([input.into()])).collect();
    certmdp_io::check_overwrite(path, &inputs)?;
    if path
        .extension()
        .is_some_and(|extension| !extensions.iter().any(|allowed| extension.eq_ignore_ascii_case(allowed)))
    {
        return path_error(&format!(
            "unsupported output format; end the name in .{}",
            extensions.join(" or .")
        ));
    }
    Ok(certmdp_io::rehearse(path)?)
}

/// Writes a file atomically.
pub(crate) fn write_file(
    path: &Path,
    monitor: &Monitor,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    run_write_stage(path, monitor, || certmdp_io::write_whole(path, write))
}

/// Writes a model atomically. Returns notes on what its format cannot store.
pub(crate) fn save_model(
    path: &Path,
    mdp: &Mdp,
    options: SaveOptions,
    monitor: &Monitor,
) -> Result<Vec<String>> {
    let interrupted = || monitor.is_stopping();
    run_write_stage(path, monitor, || {
        certmdp_io::save(path, mdp, &SaveOptions { interrupted: Some(&interrupted), ..options })
    })
}

/// Writes a model to standard output. Returns notes on what its format cannot store.
pub(crate) fn print_model(mdp: &Mdp, options: &SaveOptions) -> Result<Vec<String>> {
    let mut result = Ok(Vec::new());
    print_stdout(|out| match certmdp_io::write(out, mdp, options) {
        Err(certmdp_io::Error::Io { source, .. }) => Err(source),
        other => {
            result = other;
            Ok(())
        }
    })?;
    Ok(result?)
}

fn run_write_stage<T>(
    path: &Path,
    monitor: &Monitor,
    write: impl FnOnce() -> Result<T, certmdp_io::Error>,
) -> Result<T> {
    let handle = monitor.clone();
    monitor.run_stage("Writing", OnInterrupt::Stop, || {
        match run_interruptible(move || handle.is_stopping(), write) {
            Err(_) if monitor.is_stopping() => {
                Err(CommandError::interrupted(format!("interrupted; {} was not written", path.display())))
            }
            result => Ok(result?),
        }
    })
}
