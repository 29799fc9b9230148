//! Loads a model. The format is detected from the content, since file extensions are unreliable.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use certmdp::memory::GrowthGuard;
use zip::ZipArchive;

use crate::load_context::LoadContext;
use crate::options::check_options;
use crate::text::Text;
use crate::unpack::{
    Cancellable, ExpansionLimiter, Interrupted, Kind, Stream, Unpacked, get_member_name, is_macos_metadata,
    map_decoder_error, unpack,
};
use crate::{Error, LoadOptions, Loaded, cassandra, drn, file, npz, prism, table, umb, workbook};

/// Reads a model from a file and its companions, detecting the format.
pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Loaded, Error> {
    load_interruptibly(path, options, &|| false)
}

/// Like [`load`], but fails soon after `interrupted` returns true.
pub fn load_interruptibly(
    path: impl AsRef<Path>,
    options: &LoadOptions,
    interrupted: Interrupted,
) -> Result<Loaded, Error> {
    let context = LoadContext { path: Some(path.as_ref()), options, interrupted };
    file::read_file(path.as_ref(), |file| context.read(Box::new(Cancellable(file, interrupted))))
}

/// Reads a model from a stream, detecting the format. Only the files in `options.companions` are
/// read as companions.
pub fn read(input: impl Read, options: &LoadOptions) -> Result<Loaded, Error> {
    LoadContext { path: None, options, interrupted: &|| false }.read(Box::new(input))
}

impl LoadContext<'_> {
    fn read(self, input: Stream) -> Result<Loaded, Error> {
        let Unpacked { kind, was_compressed, mut stream } = unpack(input)?;
        let loaded = match (kind, self.path.filter(|path| !was_compressed && path.is_file())) {
            (Kind::Text, _) if !was_compressed => self.read_text(stream),
            (Kind::Text, _) => self.read_text(stream).map_err(map_decoder_error),
            (Kind::Tar, _) => self.read_tar(stream).map_err(map_decoder_error),
            (Kind::Zip, Some(path)) => self
                .read_zip(BufReader::new(Cancellable(File::open(path)?, self.interrupted)))
                .map_err(map_decoder_error),
            (Kind::Zip, None) if was_compressed => {
                Err(Error::invalid_input("this is compressed twice; unpack it first"))
            }
            (Kind::Zip, None) => {
                let (mut bytes, mut guard) = (Vec::new(), GrowthGuard::default());
                while stream.by_ref().take(1 << 20).read_to_end(&mut bytes)? > 0 {
                    guard
                        .check(bytes.len(), || "buffering this zip archive".into())
                        .map_err(Error::invalid_input)?;
                }
                self.read_zip(Cursor::new(bytes)).map_err(map_decoder_error)
            }
        }?;
        check_options(self.options, loaded.format).map(|()| loaded)
    }

    fn read_text(self, stream: Stream) -> Result<Loaded, Error> {
        let text = Text::open(stream)?;
        if drn::matches_format(text.head()) {
            return drn::read(text, self.options);
        }
        let (is_prism, is_cassandra) =
            (prism::matches_format(text.head()), cassandra::matches_format(text.head()));
        // A table's title can parse as a statement, and a comment in the other formats as a table
        // header.
        match table::find_header(text.head())
            .filter(|header| !((is_prism || is_cassandra) && header.is_commented()))
        {
            Some(header) => table::read(text, &header, self),
            None if is_prism => prism::read(text, self),
            None if is_cassandra => cassandra::read(text, self.options),
            None => Err(Error::invalid_input(describe_unknown_format(text.head().trim_ascii_start()))),
        }
    }

    /// Reads a tar archive: a UMB file, or a single text file, as Storm compresses it.
    fn read_tar(self, stream: Stream) -> Result<Loaded, Error> {
        let (mut archive, mut members, mut single_file) =
            (tar::Archive::new(stream), umb::Members::default(), None);
        for entry in archive.entries()? {
            let entry = entry?;
            let Some(name) = get_member_name(&entry)? else { continue };
            if umb::is_member(&name) {
                members.add(name, entry)?;
            } else if members.is_empty() {
                single_file = Some(if single_file.is_some() {
                    Err(member_count_error())
                } else {
                    self.read_text(Box::new(entry))
                });
            }
        }
        // Read to the end, so that the decoder verifies the checksum.
        let trailing_bytes = io::copy(&mut archive.into_inner(), &mut io::sink())?;
        if !members.is_empty() {
            umb::check_end_marker(trailing_bytes > 0)?;
        }
        single_file.filter(|_| members.is_empty()).unwrap_or_else(|| umb::read(members, self.options))
    }

    /// Reads a zip archive: a workbook, a NumPy archive, or a single text file.
    fn read_zip(self, mut input: impl Read + Seek) -> Result<Loaded, Error> {
        let size = input.seek(io::SeekFrom::End(0))?;
        let mut archive = ZipArchive::new(input).map_err(io::Error::from)?;
        let names: Vec<String> = archive.file_names().flatten().map(String::from).collect();
        let names: Vec<_> =
            names.iter().filter(|name| !name.ends_with('/') && !is_macos_metadata(name.as_ref())).collect();
        match names[..] {
            _ if names.iter().any(|name| *name == "[Content_Types].xml") => {
                workbook::read(archive.into_inner(), size, self)
            }
            _ if names.iter().any(|name| name.ends_with(".npy")) => npz::read(archive, size, self.options),
            _ if names.iter().any(|name| *name == "mimetype") => Err(Error::invalid_input(
                "this is an OpenDocument file, which cannot be read; save it as .xlsx or as CSV",
            )),
            [name] => {
                let member = archive.by_name(name).map_err(io::Error::from)?;
                self.read_text(Box::new(ExpansionLimiter::for_member(member, size, 0)))
            }
            _ => Err(member_count_error()),
        }
    }
}

fn member_count_error() -> Error {
    Error::invalid_input("this archive does not hold exactly one file; unpack it, and name the model's file")
}

fn describe_unknown_format(head: &[u8]) -> String {
    let kind = match head {
        [b'<', ..] => "this is XML (POMDPX, perhaps), which cannot be read",
        [b'{', ..] => "this is JSON (a solution or a JANI program, perhaps), not an explicit model",
        _ if head.starts_with(b"numStates") => "this is a CS747 file, which cannot be read",
        _ if memchr::memmem::find(head, b"endmodule").is_some() => {
            "this is a PRISM program; export its model with PRISM or Storm"
        }
        _ => "no header was found",
    };
    format!(
        "{kind}. A model is a table with the header state,action,next_state,probability,reward (or cost; \
         semicolons or tabs may separate the columns), or a Cassandra, DRN, .tra, UMB or .npz file"
    )
}
