//! Maps a file's order of the states to the model's.

use std::borrow::Cow;

use super::entries::Entries;
use crate::Error;

/// The model's index for each of the file's states, which must be a permutation of the model's
/// states.
pub(super) fn find_states<'a>(
    entries: &mut Entries,
    names: impl ExactSizeIterator<Item = Cow<'a, str>>,
) -> Result<Vec<usize>, Error> {
    entries.check_count("\"states\"", names.len())?;
    let mut seen = vec![false; names.len()];
    let find = |name: Cow<str>| match entries.states.find(&name)? {
        state if std::mem::replace(&mut seen[state], true) => {
            Err(entries.describe_state_error(state, "it is listed twice"))
        }
        state => Ok(state),
    };
    names.map(find).collect::<Result<_, String>>().map_err(Error::invalid_input)
}

pub(super) fn reorder<T: Copy + Default>(list: &[T], order: &[usize]) -> Vec<T> {
    let mut reordered = vec![T::default(); order.len()];
    order.iter().zip(list).for_each(|(&state, &entry)| reordered[state] = entry);
    reordered
}
