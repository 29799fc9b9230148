//! Saves a model in the format that the file extension selects.

use std::io::{self, Write};
use std::path::Path;

use certmdp::Mdp;
use flate2::write::GzEncoder;
use lzma_rust2::{XzOptions, XzWriter};

use crate::export::Export;
use crate::file::write_buffered;
use crate::unpack::Cancellable;
use crate::{
    Error, Format, SaveOptions, Separator, Target, cassandra, drn, npz, prism, table, umb, workbook,
    write_whole,
};

/// Saves a model atomically. Returns notes on what the format cannot store.
///
/// ```
/// let drone = certmdp::examples::find("drone")?.build(&[])?;
/// let directory = tempfile::tempdir()?;
/// let notes = certmdp_io::save(directory.path().join("drone.drn"), &drone, &Default::default())?;
/// assert!(notes.iter().any(|note| note.contains("the names of the states")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save(path: impl AsRef<Path>, mdp: &Mdp, options: &SaveOptions) -> Result<Vec<String>, Error> {
    let (path, export) = (path.as_ref(), Export::new(mdp, options)?);
    let target = options.target.map_or_else(|| Target::of_path(path), Ok)?;
    target.validate_model(mdp)?;
    if target.extension == "tra" {
        prism::save(path, &export)?;
    } else {
        write_whole(path, |output| write_compressed(output, &export, target))?;
    }
    Ok(export.into_notes())
}

/// Writes a model to a stream, as CSV unless the options have a target. Returns notes as [`save`] does.
pub fn write(mut output: impl Write, mdp: &Mdp, options: &SaveOptions) -> Result<Vec<String>, Error> {
    let (export, target) =
        (Export::new(mdp, options)?, options.target.map_or_else(|| Target::of_ending("csv"), Ok)?);
    target.validate_model(mdp)?;
    if target.extension == "tra" {
        return Err(Error::invalid_input(
            "the format tra takes several files; name a file, or choose pexp, which is one",
        ));
    }
    write_compressed(&mut output, &export, target)?;
    Ok(export.into_notes())
}

fn write_compressed(output: &mut dyn Write, export: &Export, target: Target) -> io::Result<()> {
    let write_content = |output: &mut dyn Write| match target.format {
        // Storm expects a compressed DRN file to be a tar archive, whose header needs the size in
        // advance.
        Format::Drn => {
            let mut size = ByteCounter(0);
            write_uncompressed(&mut size, export, target)?;
            umb::write_member(output, "model.drn", size.0, |output| {
                write_uncompressed(output, export, target)
            })?;
            umb::end_archive(output)
        }
        _ => write_uncompressed(output, export, target),
    };
    match target.compression {
        Some("gz") => {
            let mut encoder = GzEncoder::new(output, flate2::Compression::new(3));
            write_content(&mut encoder).and_then(|()| encoder.finish()?.flush())
        }
        Some(_) => {
            let mut encoder = XzWriter::new(output, XzOptions::with_preset(2))?;
            write_content(&mut encoder).and_then(|()| encoder.finish()?.flush())
        }
        None => write_uncompressed(output, export, target),
    }
}

fn write_uncompressed(
    output: &mut dyn Write,
    export: &Export,
    Target { format, extension, .. }: Target,
) -> io::Result<()> {
    write_buffered(Cancellable(output, export.interrupted), |output| match format {
        Format::Table => table::write_model(
            output,
            export,
            if extension == "csv" { Separator::Comma } else { Separator::Tab },
        ),
        Format::Workbook => workbook::write(output, export),
        Format::Cassandra => cassandra::write(output, export, extension == "pomdp"),
        Format::Drn => drn::write(output, export),
        Format::Prism | Format::Storm => prism::write(output, export),
        Format::Umb => umb::write(output, export),
        Format::Npz => npz::write(output, export),
    })
}

struct ByteCounter(usize);

impl Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
