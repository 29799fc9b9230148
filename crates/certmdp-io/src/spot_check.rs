//! A sampled digest, to detect differing copies of a large file without reading all of it.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, file};

const BLOCK_COUNT: u64 = 1024;
const BLOCK_BYTES: u64 = 4096;

/// A digest of the file's length and of 4 MB in evenly spaced blocks. Differences outside these
/// blocks are not detected.
pub fn spot_check(path: impl AsRef<Path>) -> Result<u64, Error> {
    file::read_file(path.as_ref(), |mut file| {
        let (len, mut sample) = (file.metadata()?.len(), Vec::new());
        let stride = len.div_ceil(BLOCK_COUNT).max(BLOCK_BYTES);
        for block_index in 0..len.div_ceil(stride) {
            file.seek(SeekFrom::Start(block_index * stride))?;
            file.by_ref().take(BLOCK_BYTES).read_to_end(&mut sample)?;
        }
        Ok(xxh3_64_with_seed(&sample, len))
    })
}
