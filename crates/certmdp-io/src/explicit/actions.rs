//! Assigns actions to choices. A file identifies a choice by its position, and its name may be
//! absent or repeated.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::decode_name;
use crate::format::NO_LABEL;
use crate::text::parse_canonical_integer;

/// The identifier of a choice without a name.
pub(crate) const UNNAMED: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct ActionNames {
    /// For each name: 1 plus the last state that used it, and the number of uses in that state.
    names: IndexMap<Box<[u8]>, (usize, u32), RandomState>,
    /// The identifiers of "0", "1" and so on.
    positions: Vec<u32>,
}

impl ActionNames {
    #[inline]
    pub(crate) fn get_or_insert(&mut self, name: &[u8]) -> Result<u32, String> {
        if name.is_empty() || name == NO_LABEL.as_bytes() {
            return Ok(UNNAMED);
        }
        match self.names.get_index_of(name) {
            Some(id) => Ok(id as u32),
            None => decode_name(name).map(|_| self.intern(name)),
        }
    }

    /// The identifier of a `name` that is valid UTF-8.
    fn intern(&mut self, name: &[u8]) -> u32 {
        self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.into(), (0, 0)).0) as u32
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn contains(&self, name: &[u8]) -> bool {
        self.names.contains_key(name)
    }

    /// Makes a state's action names distinct: an unnamed choice is named by its position, and a
    /// second `go` becomes `go#2`.
    #[inline]
    pub(crate) fn disambiguate_choices(&mut self, state: usize, choices: &mut [u32]) {
        for (position, id) in choices.iter_mut().enumerate() {
            if *id == UNNAMED {
                self.positions.resize(self.positions.len().max(position + 1), UNNAMED);
                if self.positions[position] == UNNAMED {
                    self.positions[position] = self.intern(position.to_string().as_bytes());
                }
                *id = self.positions[position];
            }
            while let Some((name, used)) = self.names.get_index_mut(*id as usize) {
                *used = (state + 1, if used.0 == state + 1 { used.1 + 1 } else { 1 });
                if used.1 == 1 {
                    break;
                }
                let repeat = [name, format!("#{}", used.1).as_bytes()].concat();
                *id = self.intern(&repeat);
            }
        }
    }

    /// Sorts the actions numerically if all names are integers. Returns the names, unless they are
    /// 0, 1, 2 and so on.
    pub(super) fn finish(self, actions: &mut [u32]) -> Option<Vec<String>> {
        let names: Vec<String> = self.names.keys().map(|name| String::from_utf8_lossy(name).into()).collect();
        let Some(numbers) =
            names.iter().map(|name| parse_canonical_integer(name)).collect::<Option<Vec<i64>>>()
        else {
            return Some(names);
        };
        let mut sorted = numbers.clone();
        sorted.sort_unstable();
        if sorted != numbers {
            let ranks: Vec<u32> =
                numbers.iter().map(|number| sorted.partition_point(|n| n < number) as u32).collect();
            actions.iter_mut().for_each(|action| *action = ranks[*action as usize]);
        }
        let is_identity = sorted.iter().copied().eq(0..sorted.len() as i64);
        (!is_identity).then(|| sorted.iter().map(i64::to_string).collect())
    }
}
