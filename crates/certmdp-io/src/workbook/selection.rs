//! Selects the sheet to read among several candidates.

use std::io::{Read, Seek};

use super::Workbook;
use crate::error::{format_names, quote_text};

/// The index of the only visible sheet among `candidates`, with a note for each hidden one. Otherwise the error
/// describes the ambiguity, and the caller adds the remedy. `content` is what each sheet holds.
pub(crate) fn select_visible_sheet(
    workbook: &Workbook<impl Read + Seek>,
    candidates: &[&str],
    content: &str,
) -> Result<(usize, Vec<String>), String> {
    let (hidden, visible): (Vec<usize>, Vec<usize>) =
        (0..candidates.len()).partition(|&index| workbook.is_hidden(candidates[index]));
    let list_names =
        |indices: &[usize]| format_names(&indices.iter().map(|&index| candidates[index]).collect::<Vec<_>>());
    match visible[..] {
        [index] => {
            let build_note = |other: usize| {
                format!(
                    "the hidden sheet {} was ignored; {} was read",
                    quote_text(candidates[other]),
                    quote_text(candidates[index])
                )
            };
            Ok((index, hidden.into_iter().map(build_note).collect()))
        }
        [] => Err(format!("only hidden sheets hold {content}: {}", list_names(&hidden))),
        _ => Err(format!("the sheets {} each hold {content}", list_names(&visible))),
    }
}
