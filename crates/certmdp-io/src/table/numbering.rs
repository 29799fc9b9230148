//! Interns the names of states or actions, and maps them to their indices in the model.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::text::{Cell, Name, fold_case, parse_canonical_integer};

/// Identifiers below this are the integer names themselves, so numbered tables need no hashing.
const TEXT_FLAG: u32 = 1 << 31;
const UNSEEN: u32 = u32::MAX;

/// Assigns an identifier to each name while rows are read.
#[derive(Debug, Default)]
pub(super) struct NameInterner {
    texts: IndexSet<Box<str>, RandomState>,
    verbatim: HashSet<u32>,
    /// The identifiers of short cells. The text is inline in the key, so a lookup has one cache
    /// miss instead of three.
    short_names: HashMap<[u8; 20], u32>,
    /// The last cell passed to `intern_cached`, with its identifier.
    last: (String, u32),
    /// An estimate of the memory that the names take.
    pub(super) byte_count: usize,
}

impl NameInterner {
    #[inline]
    pub(super) fn intern(&mut self, cell: Cell) -> u32 {
        let integer = match cell {
            Cell::Text(text) => parse_canonical_integer(text),
            Cell::Number(number) => Some(number as i64).filter(|&integer| integer as f64 == number),
            Cell::Blank => None,
        };
        if let Some(id) = integer.and_then(to_integer_id) {
            return id;
        }
        let Some(key) = pack_text(cell) else { return self.look_up(cell) };
        self.short_names.get(&key).copied().unwrap_or_else(|| {
            let id = self.look_up(cell);
            self.short_names.insert(key, id);
            id
        })
    }

    fn look_up(&mut self, cell: Cell) -> u32 {
        let Name { text, verbatim } = Name::from_cell(cell);
        let id = parse_canonical_integer(&text).and_then(to_integer_id).unwrap_or_else(|| {
            let index = self.texts.get_index_of(&*text).unwrap_or_else(|| {
                self.byte_count += text.len() + 100;
                self.texts.insert_full(text.into()).0
            });
            TEXT_FLAG | index as u32
        });
        if verbatim {
            self.verbatim.insert(id);
        }
        id
    }

    /// Like `intern`, for a column whose cells mostly repeat the previous row.
    #[inline]
    pub(super) fn intern_cached(&mut self, cell: Cell) -> u32 {
        let Cell::Text(text) = cell else { return self.intern(cell) };
        if self.last.0 != text {
            self.last.1 = self.intern(cell);
            text.clone_into(&mut self.last.0);
        }
        self.last.1
    }

    fn get_name(&self, id: u32) -> Cow<'_, str> {
        match id.checked_sub(TEXT_FLAG) {
            Some(index) => (*self.texts[index as usize]).into(),
            None => id.to_string().into(),
        }
    }

    fn get_integer(&self, id: u32) -> Option<i64> {
        id.checked_sub(TEXT_FLAG)
            .map_or(Some(id.into()), |index| parse_canonical_integer(&self.texts[index as usize]))
    }
}

fn to_integer_id(number: i64) -> Option<u32> {
    u32::try_from(number).ok().filter(|&number| number < TEXT_FLAG)
}

/// Packs short text into a key, padded with a byte that UTF-8 never uses.
#[inline]
fn pack_text(cell: Cell) -> Option<[u8; 20]> {
    let Cell::Text(text) = cell else { return None };
    let mut key = [0xff; 20];
    key.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(key)
}

/// Orders names by first occurrence.
pub(super) struct Numbering {
    names: NameInterner,
    /// Each name's identifier, and the row of its first occurrence.
    pub(super) occurrences: Vec<(u32, usize)>,
    text_positions: Vec<u32>,
    dense_positions: Vec<u32>,
    sparse_positions: HashMap<u32, u32>,
    /// Integer names up to this use a dense table. It is proportional to the input size, not to the
    /// largest name.
    max_dense_id: usize,
}

impl Numbering {
    pub(super) fn new(names: NameInterner, n_runs: usize) -> Self {
        let text_positions = vec![UNSEEN; names.texts.len()];
        let (dense_positions, sparse_positions) = Default::default();
        Self {
            names,
            occurrences: Vec::new(),
            text_positions,
            dense_positions,
            sparse_positions,
            max_dense_id: 2 * n_runs,
        }
    }

    /// Returns the position of `id` in order of first occurrence, adding it if it is new.
    #[inline]
    pub(super) fn get_or_insert_position(&mut self, id: u32, row: usize) -> u32 {
        let slot = match id.checked_sub(TEXT_FLAG) {
            Some(index) => &mut self.text_positions[index as usize],
            None if id as usize > self.max_dense_id => self.sparse_positions.entry(id).or_insert(UNSEEN),
            None => {
                if self.dense_positions.len() <= id as usize {
                    self.dense_positions.resize(id as usize + 1, UNSEEN);
                }
                &mut self.dense_positions[id as usize]
            }
        };
        if *slot == UNSEEN {
            *slot = self.occurrences.len() as u32;
            self.occurrences.push((id, row));
        }
        *slot
    }

    pub(super) fn get_name(&self, position: usize) -> Cow<'_, str> {
        self.names.get_name(self.occurrences[position].0)
    }

    /// The names that are not small integers, among the first `count`.
    pub(super) fn iter_texts(&self, count: usize) -> impl Iterator<Item = &str> {
        let indices = self.occurrences[..count].iter().filter_map(|(id, _)| id.checked_sub(TEXT_FLAG));
        indices.map(|index| &*self.names.texts[index as usize])
    }

    /// The names that are neither small numbers nor verbatim, each with the row where it first occurs.
    pub(super) fn list_plain_texts(&self) -> impl Iterator<Item = (&str, usize)> {
        self.occurrences.iter().filter_map(|(id, row)| {
            let index = id.checked_sub(TEXT_FLAG).filter(|_| !self.names.verbatim.contains(id))?;
            Some((&*self.names.texts[index as usize], *row))
        })
    }

    /// The positions of each name that differs only in case from an earlier one, and of that
    /// earlier one.
    pub(super) fn find_case_clashes(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut first: HashMap<Cow<str>, usize> = HashMap::default();
        self.occurrences.iter().enumerate().filter_map(move |(position, (id, _))| {
            let index = id.checked_sub(TEXT_FLAG).filter(|_| !self.names.verbatim.contains(id))?;
            let earlier = *first.entry(fold_case(&self.names.texts[index as usize])).or_insert(position);
            (earlier != position).then_some((position, earlier))
        })
    }

    /// The names as integers, if all of them are integers.
    pub(super) fn list_integers(&self) -> Option<Vec<i64>> {
        self.names
            .verbatim
            .is_empty()
            .then(|| self.occurrences.iter().map(|&(id, _)| self.names.get_integer(id)).collect())?
    }

    /// The model's index for each position, and the names in index order unless they are 0, 1, 2
    /// and so on.
    pub(super) fn finish(self) -> (Vec<u32>, Option<Vec<String>>) {
        let mut order: Vec<usize> = (0..self.occurrences.len()).collect();
        if let Some(numbers) = self.list_integers() {
            order.sort_by_key(|&position| numbers[position]);
        }
        let mut renumbered = vec![0; order.len()];
        order.iter().enumerate().for_each(|(number, &position)| renumbered[position] = number as u32);
        let is_identity = self.occurrences.iter().zip(&renumbered).all(|((id, _), number)| id == number);
        (
            renumbered,
            (!is_identity).then(|| order.iter().map(|&position| self.get_name(position).into()).collect()),
        )
    }
}
