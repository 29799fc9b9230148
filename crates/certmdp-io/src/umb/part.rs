//! Reads the rows of a range of states, using the same decoder as a full load.
//!
//! Actions are numbered in order of first occurrence in the whole file. A first pass over the
//! offsets and the actions therefore finds the few other states that may introduce a name. Those
//! are decoded too, and then discarded.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use certmdp::{Labels, Options, Share, Size, share_of};
use foldhash::HashSet;

use super::actions::Actions;
use super::arrays::IndexSelection;
use super::members::Members;
use super::read::{Window, decode, read_index};
use super::seeking::ArchiveSeeker;
use super::{ACTIONS, FIRST_BRANCHES, FIRST_CHOICES, check_end_marker, is_member};
use crate::explicit::{ActionNames, UNNAMED, check_deadlocks};
use crate::options::check_options;
use crate::unpack::{Kind, get_member_name, map_decoder_error, unpack};
use crate::{Error, Format, LoadOptions, file, reward};

/// The part of a model that one of several processes reads.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its states, with the pairs and rows that [`load`](crate::load()) would store for them.
    pub share: Share,
    /// The whole model's action names, state sets, initial distribution and discount factor. [`load_labels`] has the rest.
    pub labels: Labels,
    /// Notes for the user on how the input was interpreted. They are the same for every part.
    pub notes: Vec<String>,
    /// False if the rewards are placeholder zeros.
    pub has_rewards: bool,
}

/// Reads the states [`share_of(n_states, part, parts)`](share_of) from a UMB file, which may be
/// compressed.
///
/// Memory is proportional to that share, apart from the labels and a temporary 4 bytes for each
/// state of the model. An invalid row is reported by the part that contains it.
pub fn load_part(
    path: impl AsRef<Path>,
    options: &LoadOptions,
    part: usize,
    parts: usize,
) -> Result<Part, Error> {
    if part >= parts {
        return Err(Error::invalid_input(format!(
            "there is no part {part} of {parts}; they are numbered from 0"
        )));
    }
    let (path, states) = (path.as_ref(), |n_states| share_of(n_states, part, parts));
    // Coordinates take memory for every state, so they are read only to name the state in an error.
    let retry_with_coordinates = |error| match error {
        Error::Invalid(_) => read(path, options, states, true),
        Error::Io { .. } => Err(error),
    };
    let mut part = read(path, options, states, false).or_else(retry_with_coordinates)?;
    (part.labels.state_names, part.labels.coordinates) = (None, None);
    Ok(part)
}

/// The labels that [`load`](crate::load()) would give the model in a UMB file, without reading its rows.
pub fn load_labels(path: impl AsRef<Path>) -> Result<Labels, Error> {
    let options = LoadOptions { rewards_optional: true, fully_observed: true, ..LoadOptions::default() };
    Ok(read(path.as_ref(), &options, |_| 0..0, true)?.labels)
}

fn read(
    path: &Path,
    options: &LoadOptions,
    states: impl Fn(usize) -> Range<usize>,
    with_coordinates: bool,
) -> Result<Part, Error> {
    file::read_file(path, |file| {
        let mut members = list_members(path, file).map_err(map_decoder_error)?;
        let (mut index, all) = read_index(&mut members).map_err(Error::invalid_input)?;
        check_options(options, Format::Umb)?;
        index.valuations.take_if(|_| !with_coordinates);
        let (n_states, local_states) = (all.states.count, states(all.states.count));
        check_deadlocks(n_states, all.choices.count)?;
        let n_actions = index.transition_system.choice_actions as usize;
        let probability_width =
            index.transition_system.validate_model_type().map_err(Error::invalid_input)?;
        members.require_rows(all.branches.count, probability_width).map_err(Error::invalid_input)?;
        let window =
            select_window(&mut members, &all, n_actions, &local_states).map_err(Error::invalid_input)?;
        let size = Size {
            states: window.states.len(),
            pairs: window.choices.len(),
            nonzeros: window.branches.len(),
        };
        size.check().map_err(Error::invalid_input)?;
        let (mut choices, mut branches) = decode(members, index, &window).map_err(Error::invalid_input)?;
        choices.check_observability(options)?;
        choices.finish_with(window.states.iter(), &mut branches, |mut parsed, outcomes, _| {
            parsed.canonicalize_rows(outcomes.entries());
            let selected = reward::select_objective(&mut parsed, options)?;
            let (sense, normalize, measures) = (selected.sense, options.normalize, Vec::new());
            drop(parsed.rewards);
            let options =
                Options { sense, normalize, terminals: parsed.terminals, labels: parsed.labels, measures };
            let (pairs, rows) =
                ((parsed.states[..].into(), parsed.actions[..].into()), (&parsed.starts[..], outcomes));
            let (share, labels) =
                Share::from_entries((n_states, local_states), pairs, &selected.amounts, rows, options)
                    .map_err(Error::invalid_input)?;
            Ok(Part { share, labels, notes: parsed.notes, has_rewards: selected.has_rewards })
        })
    })
}

/// Locates the members. A compressed archive is read to the end, to verify its checksum.
fn list_members(path: &Path, file: File) -> Result<Members<'_>, Error> {
    let (metadata, mut end, mut has_end_marker) = (file.metadata()?, 0, false);
    if !metadata.is_file() {
        return Err(Error::invalid_input(
            "only a regular file can be read in parts; save the model as a .umb file",
        ));
    }
    let input = unpack(Box::new(file))?;
    let mut members = Members::new_lazy(ArchiveSeeker::new(path, input.was_compressed)?);
    fn add(members: &mut Members, entry: tar::Entry<impl io::Read>) -> Result<(), Error> {
        get_member_name(&entry)?
            .filter(|name| is_member(name))
            .map_or(Ok(()), |name| members.add(name, entry))
    }
    if input.kind == Kind::Tar && input.was_compressed {
        let mut archive = tar::Archive::new(input.stream);
        archive.entries()?.try_for_each(|entry| add(&mut members, entry?))?;
        has_end_marker = io::copy(&mut archive.into_inner(), &mut io::sink())? > 0;
    } else if input.kind == Kind::Tar {
        for entry in tar::Archive::new(File::open(path)?).entries_with_seek()? {
            let entry = entry?;
            end = entry.raw_file_position().saturating_add(entry.size());
            has_end_marker = metadata.len() / 512 > end.div_ceil(512);
            add(&mut members, entry)?;
        }
    }
    if end > metadata.len() {
        return Err(Error::invalid_input("the archive ends inside a member; is it truncated?"));
    }
    if members.is_empty() {
        return Err(Error::invalid_input(
            "only UMB files can be read in parts, and this is not one; make one with `certmdp convert MODEL model.umb`",
        ));
    }
    check_end_marker(has_end_marker).map(|()| members)
}

/// Selects the states in `local_states`, and the others that determine the action numbering.
fn select_window(
    members: &mut Members,
    all: &Window,
    n_actions: usize,
    local_states: &Range<usize>,
) -> Result<Window, String> {
    let (n_choices, n_branches) = (all.choices.count, all.branches.count);
    let (mut counts, mut is_deterministic) = (Vec::new(), Vec::<u64>::new());
    let mut choice = 0;
    members.for_each_span(FIRST_BRANCHES, &all.choices, n_branches, |span| {
        is_deterministic.resize(choice / 64 + 1, 0);
        is_deterministic[choice / 64] |= u64::from(span.len() == 1) << (choice % 64);
        choice += 1;
    })?;
    members.for_each_span(FIRST_CHOICES, &all.states, n_choices, |span| counts.push(span.len() as u32))?;

    let (mut names, mut seen_actions) = (ActionNames::default(), HashSet::default());
    let actions = Actions::read(members, n_actions, &mut names)?;
    let mut window = Window::none(all);
    let (mut state, mut first, mut ids, mut name_count) = (0, 0, Vec::new(), names.len());
    // A state without choices may have a state reward, and then gets an action and a note.
    let add_empty_states = |state: &mut usize, states: &mut IndexSelection| {
        let empty = counts[*state..].iter().take_while(|&&count| count == 0).count();
        states.add(*state..*state + empty);
        *state += empty;
    };
    members.for_each_u32(ACTIONS, &all.choices, |action| {
        add_empty_states(&mut state, &mut window.states);
        ids.push(actions.get_id(action, &mut names)?);
        seen_actions.extend(actions.are_unnamed().then_some(action));
        if ids.len() < counts[state] as usize {
            return Ok(());
        }
        // Only the row and the rewards determine whether this state is terminal, or has the action
        // "0".
        let may_be_terminal = ids == [UNNAMED] && is_deterministic[first / 64] >> (first % 64) & 1 == 1;
        if !may_be_terminal {
            names.disambiguate_choices(state, &mut ids);
        }
        let is_new = std::mem::replace(&mut name_count, names.len() + seen_actions.len()) < name_count;
        if local_states.contains(&state) || is_new || (may_be_terminal && !names.contains(b"0")) {
            window.states.add(state..state + 1);
            window.choices.add(first..first + ids.len());
        }
        (state, first) = (state + 1, first + ids.len());
        ids.clear();
        Ok(())
    })?;
    add_empty_states(&mut state, &mut window.states);
    members.for_each_span(FIRST_BRANCHES, &window.choices, n_branches, |span| window.branches.add(span))?;
    Ok(window)
}
