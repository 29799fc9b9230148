//! The unified Markov binary format: a tar archive of an index and little-endian arrays.

mod actions;
mod arrays;
mod fraction;
mod index;
mod members;
mod outcomes;
mod part;
mod read;
mod seeking;
mod tar_writer;
mod valuations;
mod write;

pub(crate) use members::{Members, is_member};
pub use part::{Part, load_labels, load_part};
pub(crate) use read::read;
pub(crate) use tar_writer::{end_archive, write_member};
pub(crate) use write::write;

const INDEX: &str = "index.json";
const FIRST_CHOICES: &str = "state-to-choices.bin";
const FIRST_BRANCHES: &str = "choice-to-branches.bin";
const TARGETS: &str = "branch-to-target.bin";
const PROBABILITIES: &str = "branch-to-probability.bin";
const INITIAL: &str = "state-is-initial.bin";
const ACTIONS: &str = "actions/choices/values.bin";
const NAME_STARTS: &str = "actions/choices/string-mapping.bin";
const NAMES: &str = "actions/choices/strings.bin";
const VALUATIONS: &str = "valuations/states/valuations.bin";

/// Rejects an archive without tar's end marker. Absent members default to zeros, so truncation
/// would go undetected.
pub(crate) fn check_end_marker(is_present: bool) -> Result<(), crate::Error> {
    let text = "the archive lacks the two zero blocks that end a tar file; is it truncated?";
    is_present.then_some(()).ok_or_else(|| crate::Error::invalid_input(text))
}

fn describe_missing_member(name: &str) -> String {
    format!("the archive lacks {name}, so it is not a complete UMB file")
}

fn get_annotation_path(group: &str, id: &str, entities: &str) -> String {
    format!("annotations/{group}/{id}/{entities}/values.bin")
}
