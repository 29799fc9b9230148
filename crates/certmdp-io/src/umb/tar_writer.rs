//! Streams arrays into a tar archive.

use std::io::{self, Write};

const TAR_BLOCK_BYTES: usize = 512;

pub(super) fn write_bytes(output: &mut impl Write, name: &str, content: &[u8]) -> io::Result<()> {
    write_member(output, name, content.len(), |output| output.write_all(content))
}

pub(super) fn write_array<const WIDTH: usize>(
    output: &mut impl Write,
    name: &str,
    count: usize,
    mut items: impl Iterator<Item = [u8; WIDTH]>,
) -> io::Result<()> {
    write_member(output, name, count * WIDTH, |output| items.try_for_each(|item| output.write_all(&item)))
}

pub(super) fn write_offsets(
    output: &mut impl Write,
    name: &str,
    count: usize,
    sizes: impl Iterator<Item = usize>,
) -> io::Result<()> {
    let ends = sizes.scan(0, |end, size| {
        *end += size as u64;
        Some(*end)
    });
    write_array(output, name, count + 1, [0].into_iter().chain(ends).map(u64::to_le_bytes))
}

pub(super) fn write_state_set(
    output: &mut impl Write,
    name: &str,
    n_states: usize,
    states: impl Iterator<Item = usize>,
) -> io::Result<()> {
    let mut bits = vec![0; 8 * n_states.div_ceil(64)];
    states.for_each(|state| bits[state / 8] |= 1 << (state % 8));
    write_bytes(output, name, &bits)
}

/// Appends a file to a tar archive. `tar::Builder` would require a reader of the content, or a
/// seekable output.
pub(crate) fn write_member<W: Write + ?Sized>(
    output: &mut W,
    name: &str,
    size: usize,
    content: impl FnOnce(&mut W) -> io::Result<()>,
) -> io::Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name)?;
    header.set_size(size as u64);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_cksum();
    output.write_all(header.as_bytes())?;
    content(output)?;
    output.write_all(&[0; TAR_BLOCK_BYTES][..size.next_multiple_of(TAR_BLOCK_BYTES) - size])
}

pub(crate) fn end_archive(output: &mut (impl Write + ?Sized)) -> io::Result<()> {
    output.write_all(&[0; 2 * TAR_BLOCK_BYTES])
}
