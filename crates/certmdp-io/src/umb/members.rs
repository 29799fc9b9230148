//! The members of an archive, which may be in any order. Each is buffered in memory, or read from
//! the file on demand.

use std::io::{self, Read};
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use certmdp::Size;
use foldhash::HashMap;

use super::index::Index;
use super::seeking::ArchiveSeeker;
use super::{INDEX, PROBABILITIES, TARGETS};
use crate::Error;
use crate::parsed_model::check_memory;

const MAX_MEMBER_COUNT: usize = 20_000;
/// Members up to this size are buffered, up to `MAX_SMALL_MEMBERS`, since seeking backwards in a
/// compressed file is slow.
const SMALL_MEMBER_BYTES: u64 = 1 << 16;
const MAX_SMALL_MEMBERS: usize = 256;

pub(crate) fn is_member(name: &str) -> bool {
    name == INDEX || name.ends_with(".bin")
}

/// Aligned, lazily zeroed bytes. A size that an archive only declares commits no memory.
pub(super) struct AlignedBytes {
    words: Vec<u64>,
    len: usize,
}

impl AlignedBytes {
    pub(super) fn zeroed(len: u64) -> Result<Self, String> {
        check_memory(len as f64, "a member of this archive")?;
        let zeroed = |len: usize| Some(Self { words: certmdp::try_zeros(len.div_ceil(8))?, len });
        let bytes = usize::try_from(len).ok().and_then(zeroed);
        bytes.ok_or_else(|| format!("a member claims {len} bytes, beyond the limit of this machine's memory"))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len]
    }

    pub(super) fn items<T: Pod>(&mut self) -> &mut [T] {
        cast_slice_mut(&mut cast_slice_mut::<_, u8>(&mut self.words)[..self.len])
    }

    /// Shrinks the allocation to the first `len` bytes.
    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.words.truncate(len.div_ceil(8));
        self.words.shrink_to_fit();
    }
}

enum Content {
    /// Targets are narrowed to 32 bits.
    Buffered(AlignedBytes),
    /// The member's offset in the archive.
    InFile(u64),
}

#[derive(Default)]
pub(crate) struct Members<'a> {
    /// Each member's size in the archive, and its content.
    members: HashMap<String, (u64, Content)>,
    /// If `None`, every member is buffered, and can be read only once.
    file: Option<ArchiveSeeker<'a>>,
    is_size_checked: bool,
}

impl<'a> Members<'a> {
    /// Members that are read from `file` on demand.
    pub(super) fn new_lazy(file: ArchiveSeeker<'a>) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(crate) fn add(&mut self, name: String, mut entry: tar::Entry<impl Read>) -> Result<(), Error> {
        if self.members.len() == MAX_MEMBER_COUNT {
            return Err(Error::invalid_input(format!(
                "this archive has more members than the limit of {MAX_MEMBER_COUNT}"
            )));
        }
        let (size, is_narrowed) = (entry.size(), name == TARGETS);
        if self.file.is_some()
            && (size > SMALL_MEMBER_BYTES || is_narrowed || self.members.len() >= MAX_SMALL_MEMBERS)
        {
            self.members.insert(name, (size, Content::InFile(entry.raw_file_position())));
            return Ok(());
        }
        if is_narrowed || name == PROBABILITIES {
            self.check_size(Size { nonzeros: (size / 8) as usize, ..Size::default() })?;
        }
        let mut bytes = AlignedBytes::zeroed(if is_narrowed { size / 8 * 4 } else { size })
            .map_err(Error::invalid_input)?;
        let read =
            if is_narrowed { read_narrowed(entry, bytes.items()) } else { entry.read_exact(bytes.items()) };
        read.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::invalid_input(describe_read_error(&name, &error)),
            _ => error.into(),
        })?;
        if name == INDEX
            && let Ok(index) = Index::parse(bytes.bytes())
        {
            self.check_size(index.transition_system.size())?;
        }
        self.members.insert(name, (size, Content::Buffered(bytes)));
        Ok(())
    }

    /// Checks the memory of a full model once, at the first member that determines its size.
    fn check_size(&mut self, size: Size) -> Result<(), Error> {
        if self.file.is_some() || std::mem::replace(&mut self.is_size_checked, true) {
            return Ok(());
        }
        size.check().map_err(Error::invalid_input)
    }

    /// The size of a member in bytes, if it exists.
    pub(super) fn size(&self, name: &str) -> Option<u64> {
        self.members.get(name).map(|&(size, _)| size)
    }

    /// Opens a byte range of a member, undecoded.
    pub(super) fn open(&mut self, name: &str, bytes: Range<u64>) -> io::Result<Box<dyn Read + '_>> {
        match (self.members.get(name), &mut self.file) {
            (Some((_, Content::Buffered(buffer))), _) => {
                Ok(Box::new(&buffer.bytes()[bytes.start as usize..bytes.end as usize]))
            }
            (Some((_, Content::InFile(start))), Some(file)) => {
                Ok(Box::new(file.seek_to(start.saturating_add(bytes.start))?.take(bytes.end - bytes.start)))
            }
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Removes and returns a member's buffer, if the full model is being read.
    pub(super) fn take_buffer(&mut self, name: &str) -> Option<AlignedBytes> {
        match self.file.is_none().then(|| self.members.remove(name))?? {
            (_, Content::Buffered(bytes)) => Some(bytes),
            (_, Content::InFile(_)) => None,
        }
    }
}

pub(super) fn describe_read_error(name: &str, error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => format!("the archive ends inside {name}; is it truncated?"),
        _ => format!("{name} cannot be read: {error}"),
    }
}

/// Reads 64-bit state indices as `u32`. An overflow becomes `u32::MAX`, which is never a valid
/// state.
pub(super) fn read_narrowed(mut content: impl Read, targets: &mut [u32]) -> io::Result<()> {
    let mut wide = vec![0_u64; targets.len().min(1 << 15)];
    for block in targets.chunks_mut(1 << 15) {
        content.read_exact(cast_slice_mut(&mut wide[..block.len()]))?;
        for (target, &state) in block.iter_mut().zip(&wide) {
            let state = u64::from_le(state);
            *target = state as u32 | 0_u32.wrapping_sub(u32::from((state >> 32) as u32 != 0));
        }
    }
    Ok(())
}
