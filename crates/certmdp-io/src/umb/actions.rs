//! Maps the action indices of a file to the identifiers of their names.

use super::arrays::IndexSelection;
use super::members::Members;
use super::{ACTIONS, NAME_STARTS, NAMES};
use crate::explicit::{ActionNames, UNNAMED};

pub(super) struct Actions {
    count: usize,
    /// Empty if the actions have no names.
    ids: Vec<u32>,
}

impl Actions {
    pub(super) fn read(members: &mut Members, count: usize, names: &mut ActionNames) -> Result<Self, String> {
        let mut ids: Vec<u32> = match members.read_member(NAMES)? {
            Some(text) => {
                let starts = members.read_offsets(
                    NAME_STARTS,
                    &IndexSelection::all(count),
                    &IndexSelection::all(text.bytes().len()),
                )?;
                starts
                    .array_windows()
                    .map(|&[start, end]| names.get_or_insert(&text.bytes()[start..end]))
                    .collect::<Result<_, _>>()?
            }
            None if count <= 1 => vec![UNNAMED],
            None => Vec::new(),
        };
        if ids.is_empty() && members.size(ACTIONS).is_none() {
            ids.push(UNNAMED);
        }
        Ok(Self { count, ids })
    }

    /// Whether the actions have no names, so that each is registered at its first occurrence.
    pub(super) fn are_unnamed(&self) -> bool {
        self.ids.is_empty()
    }

    #[inline]
    pub(super) fn get_id(&self, action: u32, names: &mut ActionNames) -> Result<u32, String> {
        match self.ids.get(action as usize) {
            Some(&id) => Ok(id),
            None if (action as usize) < self.count => {
                names.get_or_insert(itoa::Buffer::new().format(action).as_bytes())
            }
            None => Err(format!("{ACTIONS} is damaged: it names action {action} of {}", self.count)),
        }
    }
}
