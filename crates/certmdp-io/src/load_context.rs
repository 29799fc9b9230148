//! What a reader needs in addition to its input stream.

use std::path::Path;

use crate::unpack::{Cancellable, Interrupted, Stream, map_decoder_error, unpack};
use crate::{Error, LoadOptions, file};

/// The path, options and interrupt callback of one load.
#[derive(Clone, Copy)]
pub(crate) struct LoadContext<'a> {
    pub(crate) path: Option<&'a Path>,
    pub(crate) options: &'a LoadOptions,
    pub(crate) interrupted: Interrupted<'a>,
}

impl LoadContext<'_> {
    /// Calls `read` on a companion file, decompressed if necessary, and adds its path to errors.
    pub(crate) fn read_companion<T>(
        &self,
        path: &Path,
        read: impl FnOnce(Stream) -> Result<T, Error>,
    ) -> Result<T, Error> {
        file::read_file(path, |file| {
            read(unpack(Box::new(Cancellable(file, self.interrupted)))?.stream).map_err(map_decoder_error)
        })
    }
}
