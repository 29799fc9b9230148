//! Reads NPY arrays, each a header and raw items. Arrays are streamed in blocks, so zeros need not
//! be stored.

use std::io::{self, Read, Seek};

use foldhash::HashSet;
use half::f16;
use indexmap::IndexMap;
use serde::Deserialize;
use zip::ZipArchive;

use crate::Error;
use crate::error::quote_text;
use crate::parsed_model::check_memory;
use crate::unpack::{check_expansion, is_macos_metadata};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Clone, Deserialize)]
pub(super) struct Header {
    descr: String,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
}

/// A type to which array items can be converted.
pub(super) trait Number: Copy {
    fn from_f64(number: f64) -> Option<Self>;
    fn from_i64(number: i64) -> Option<Self>;

    fn from_u64(number: u64) -> Option<Self> {
        Self::from_f64(number as f64)
    }
}

impl Number for f64 {
    fn from_f64(number: f64) -> Option<Self> {
        Some(number)
    }

    fn from_i64(number: i64) -> Option<Self> {
        Some(number as f64)
    }
}

macro_rules! impl_number_for_integers {
    ($($integer:ty),*) => {$(
        impl Number for $integer {
            fn from_f64(number: f64) -> Option<Self> {
                Some(number as Self).filter(|&integer| integer as f64 == number)
            }

            fn from_i64(number: i64) -> Option<Self> {
                number.try_into().ok()
            }
        }
    )*};
}
impl_number_for_integers!(u8, u32, usize, i64);

pub(super) struct Arrays<R> {
    archive: ZipArchive<R>,
    /// `None` for a structured array or an invalid header, which is an error only if the array is
    /// read.
    headers: IndexMap<String, Option<Header>>,
    /// The names of the arrays whose contents have been read.
    read_names: HashSet<String>,
    size: u64,
    reserved_bytes: u64,
}

impl<R: Read + Seek> Arrays<R> {
    pub(super) fn open(mut archive: ZipArchive<R>, size: u64) -> Result<Self, Error> {
        let mut headers = IndexMap::new();
        for position in 0..archive.len() {
            let mut member = archive.by_index(position).map_err(io::Error::from)?;
            if let Some(name) = member.name().map_err(io::Error::from)?.strip_suffix(".npy").map(String::from)
                && !is_macos_metadata(name.as_ref())
            {
                let header = match read_header(&mut member) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
                    header => header?,
                };
                headers.insert(name, header);
            }
        }
        Ok(Self { archive, headers, read_names: HashSet::default(), size, reserved_bytes: 0 })
    }

    pub(super) fn names(&self) -> Vec<&String> {
        self.headers.keys().collect()
    }

    pub(super) fn list_unread_names(&self) -> Vec<&str> {
        self.headers.keys().filter(|name| !self.read_names.contains(*name)).map(String::as_str).collect()
    }

    /// The one array that has one of `aliases` as its name, if any.
    pub(super) fn find_alias<'a>(&self, aliases: &[&'a str]) -> Result<Option<&'a str>, Error> {
        let mut present = aliases.iter().copied().filter(|name| self.contains(name));
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => Err(array_error(
                first,
                &format!("has the same meaning as {}; remove one", quote_text(second)),
            )),
            (first, _) => Ok(first),
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.headers.contains_key(name)
    }

    pub(super) fn get_header(&self, name: &str) -> Result<Header, Error> {
        match self.headers.get(name) {
            Some(Some(header)) if header.descr != "|O" => Ok(header.clone()),
            Some(_) => Err(array_error(
                name,
                "holds Python objects or records, which are not read; save plain arrays",
            )),
            None => Err(array_error(name, "is missing")),
        }
    }

    /// Returns a closure that checks a further allocation against the decompression limit.
    pub(super) fn build_inflation_check(&self) -> impl Fn(usize) -> io::Result<()> + use<R> {
        let (size, reserved_bytes) = (self.size, self.reserved_bytes);
        move |bytes| check_expansion(size, reserved_bytes.saturating_add(bytes as u64))
    }

    fn reserve_bytes(&mut self, name: &str, bytes: usize) -> Result<(), Error> {
        self.build_inflation_check()(bytes)?;
        self.reserved_bytes += bytes as u64;
        check_memory(bytes as f64, &format!("the array {}", quote_text(name))).map_err(Error::invalid_input)
    }

    /// Visits the bytes of an array's items, one block at a time.
    fn for_each_block(
        &mut self,
        name: &str,
        width: usize,
        mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut remaining = self.get_header(name)?.count().saturating_mul(width);
        self.read_names.insert(name.into());
        let mut member = self.archive.by_name(&format!("{name}.npy")).map_err(io::Error::from)?;
        read_header(&mut member)?;
        let mut buffer = vec![0; remaining.min(width * (1 + (1 << 16) / width))];
        while remaining > 0 {
            let len = remaining.min(buffer.len());
            member
                .read_exact(&mut buffer[..len])
                .map_err(|error| array_error(name, &format!("is damaged: {error}")))?;
            visit(&buffer[..len])?;
            remaining -= len;
        }
        // Reading to the end verifies the checksum.
        if member.read(&mut [0])? == 0 {
            Ok(())
        } else {
            Err(array_error(name, "is damaged: it is longer than its shape"))
        }
    }

    /// Visits an array's numbers in storage order, one block at a time.
    pub(super) fn for_each_number_block<T: Number>(
        &mut self,
        name: &str,
        mut visit: impl FnMut(&[T]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let descr = self.get_header(name)?.descr;
        let (is_big_endian, mut numbers) = (descr.starts_with('>'), Vec::new());
        macro_rules! decode {
            ($type:ty, $convert:ident, $wide:ty) => {
                self.for_each_block(name, size_of::<$type>(), |block| {
                    numbers.clear();
                    for &bytes in block.as_chunks().0 {
                        let number = if is_big_endian {
                            <$type>::from_be_bytes(bytes)
                        } else {
                            <$type>::from_le_bytes(bytes)
                        };
                        let conversion_error = || {
                            array_error(name, &format!("holds {number}, where an integer in range is needed"))
                        };
                        numbers.push(T::$convert(<$wide>::from(number)).ok_or_else(conversion_error)?);
                    }
                    visit(&numbers)
                })
            };
        }
        match descr.get(1..).unwrap_or_default() {
            "f8" => decode!(f64, from_f64, f64),
            "f4" => decode!(f32, from_f64, f64),
            "f2" => decode!(f16, from_f64, f64),
            "i8" => decode!(i64, from_i64, i64),
            "i4" => decode!(i32, from_i64, i64),
            "i2" => decode!(i16, from_i64, i64),
            "i1" => decode!(i8, from_i64, i64),
            "u8" => decode!(u64, from_u64, u64),
            "u4" => decode!(u32, from_i64, i64),
            "u2" => decode!(u16, from_i64, i64),
            "u1" | "b1" => decode!(u8, from_i64, i64),
            _ => Err(array_error(
                name,
                &format!("has the type {}; save it as float64 or int64", quote_text(&descr)),
            )),
        }
    }

    /// Reads a complete array, in row-major order.
    pub(super) fn read_numbers<T: Number>(&mut self, name: &str) -> Result<Vec<T>, Error> {
        let header = self.get_header(name)?;
        let is_transposed = header.fortran_order && header.shape.len() > 1;
        self.reserve_bytes(name, header.count().saturating_mul(size_of::<T>() << u8::from(is_transposed)))?;
        let mut all = Vec::with_capacity(header.count());
        self.for_each_number_block(name, |block| {
            all.extend_from_slice(block);
            Ok(())
        })?;
        if !is_transposed {
            return Ok(all);
        }
        let get_stored_index = |index: usize| {
            let fold_axis = |(rest, stored), &length| (rest / length, stored * length + rest % length);
            header.shape.iter().rfold((index, 0), fold_axis).1
        };
        Ok((0..all.len()).map(|index| all[get_stored_index(index)]).collect())
    }

    /// Reads an array that must have `shape`. The error says that it needs one entry for each
    /// `item_noun`.
    pub(super) fn read_shaped<T: Number>(
        &mut self,
        name: &str,
        shape: &[usize],
        item_noun: &str,
    ) -> Result<Vec<T>, Error> {
        let header = self.get_header(name)?;
        if header.has_shape(shape) {
            return self.read_numbers(name);
        }
        Err(array_error(
            name,
            &format!("has the shape {:?}, but needs {shape:?}: one entry for each {item_noun}", header.shape),
        ))
    }

    /// Reads an array of strings, if it exists.
    pub(super) fn read_strings(&mut self, name: &str) -> Result<Option<Vec<String>>, Error> {
        if !self.contains(name) {
            return Ok(None);
        }
        let (header, mut texts) = (self.get_header(name)?, Vec::new());
        if !header.has_shape(&[header.count()]) {
            return Err(array_error(name, &format!("has the shape {:?}, but needs one axis", header.shape)));
        }
        let (kind, length) =
            match header.descr.split_at_checked(2).map(|(kind, length)| (kind, length.parse::<u16>())) {
                Some((kind @ ("<U" | ">U" | "|S"), Ok(length @ 1..))) => (kind, usize::from(length)),
                _ => {
                    self.reserve_bytes(name, header.count().saturating_mul(2 * size_of::<String>()))?;
                    return Ok(Some(self.read_numbers::<i64>(name)?.iter().map(i64::to_string).collect()));
                }
            };
        let width = if kind == "|S" { length } else { 4 * length };
        let decode_code_point = if kind == ">U" { u32::from_be_bytes } else { u32::from_le_bytes };
        self.reserve_bytes(name, header.count().saturating_mul(size_of::<String>() + length))?;
        self.for_each_block(name, width, |block| {
            for item in block.chunks(width) {
                let text: Option<String> = match kind {
                    "|S" => str::from_utf8(item).ok().map(String::from),
                    _ => item
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&code| char::from_u32(decode_code_point(code)))
                        .collect(),
                };
                let invalid = || {
                    array_error(
                        name,
                        &format!("is not valid Unicode text at index {}; correct that name", texts.len()),
                    )
                };
                texts.push(text.ok_or_else(invalid)?.trim_end_matches('\0').into());
            }
            Ok(())
        })?;
        Ok(Some(texts))
    }
}

impl Header {
    pub(super) fn is_mask(&self) -> bool {
        self.descr == "|b1"
    }

    pub(super) fn is_integer(&self) -> bool {
        matches!(self.descr.get(1..2), Some("i" | "u"))
    }

    /// Whether the shape is `expected`, apart from axes of length 1, or its flattened form.
    pub(super) fn has_shape(&self, expected: &[usize]) -> bool {
        let squeeze =
            |shape: &[usize]| shape.iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
        let count = expected.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
        self.count() == count
            && (squeeze(&self.shape).len() <= 1 || squeeze(&self.shape) == squeeze(expected))
    }

    pub(super) fn count(&self) -> usize {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }
}

/// Parses the header, a Python dictionary literal, by rewriting it as JSON.
fn read_header(member: &mut impl Read) -> io::Result<Option<Header>> {
    let (mut preamble, mut length, mut text) = ([0; 8], [0; 4], Vec::new());
    member.read_exact(&mut preamble)?;
    if !preamble.starts_with(MAGIC) {
        return Ok(None);
    }
    member.read_exact(&mut length[..if preamble[6] == 1 { 2 } else { 4 }])?;
    member.take(u32::from_le_bytes(length).min(1 << 16).into()).read_to_end(&mut text)?;
    // Only the field names of records, which are never read, can be other than ASCII.
    let text = String::from_utf8_lossy(&text).into_owned();
    let replacements = [
        (" ", ""),
        ("'", "\""),
        // Python 2 wrote lengths such as 2L.
        ("L,", ","),
        ("L)", ")"),
        ("(", "["),
        (")", "]"),
        (",]", "]"),
        (",}", "}"),
        ("True", "true"),
        ("False", "false"),
    ];
    Ok(serde_json::from_str(
        &replacements.iter().fold(text, |text, (python, json)| text.replace(python, json)),
    )
    .ok())
}

pub(super) fn array_error(name: &str, text: &str) -> Error {
    Error::invalid_input(format!("the array {} {text}", quote_text(name)))
}
