//! Escapes the names of states and actions so that a workbook reads back as the same model.

use std::borrow::Cow;
use std::io;

use certmdp::Mdp;
use foldhash::{HashMap, HashSet};

use super::archive::MAX_NAME_BYTES;
use super::model::fold_case_and_spacing;
use super::sheet::is_total;
use super::style::invalid_input_error;
use super::supplements::{MEASURES_SHEET, STATES_SHEET};
use crate::error::quote_text;
use crate::export::Export;
use crate::text::{Name, fold_case, quote_verbatim, trim};

pub(super) const GUIDE_SHEET: &str = "Read me";
/// The maximum length of a sheet name, in UTF-16 code units.
const MAX_SHEET_NAME_LENGTH: usize = 31;

fn round_trips(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('#') && Name::read(trim(name)).text == name
}

/// The cell text of each state, with apostrophes around a name that the reader would skip or
/// reject.
pub(super) fn escape_state_names(mdp: &Mdp) -> io::Result<Vec<String>> {
    let names: Vec<_> = (0..mdp.n_states()).map(|state| mdp.labels().state_name(state)).collect();
    let (mut seen, mut similar_counts) = (HashSet::default(), HashMap::<_, usize>::default());
    for name in &names {
        if name.len() + 2 > MAX_NAME_BYTES || !seen.insert(name) {
            return Err(invalid_input_error(format!(
                "the state name {} is too long or occurs twice; rename it",
                quote_text(name)
            )));
        }
        *similar_counts.entry(fold_case_and_spacing(name)).or_default() += 1;
    }
    let needs_no_quotes = |name: &str| {
        round_trips(name) && !is_total(name) && similar_counts[&fold_case_and_spacing(name)] == 1
    };
    Ok(names
        .iter()
        .map(|name: &Cow<str>| if needs_no_quotes(name) { name.to_string() } else { quote_verbatim(name) })
        .collect())
}

/// The sheet name of each action, sanitized if necessary.
pub(super) fn build_sheet_names(export: &Export) -> Vec<String> {
    // Excel reserves the name History.
    let reserved =
        ["cost", "costs", "reward", "rewards", "history", GUIDE_SHEET, MEASURES_SHEET, STATES_SHEET];
    let mut used_names: HashSet<String> = reserved.map(|name| fold_case(name).into()).into_iter().collect();
    let sheet_name = |action| {
        let name = export.mdp.labels().action_name(action);
        let sanitized = name.replace(|c: char| c.is_control() || "[]:*?/\\".contains(c), "_");
        let build_candidate = |attempt: usize| {
            let suffix = if attempt == 1 { String::new() } else { format!("_{attempt}") };
            let mut remaining_length = MAX_SHEET_NAME_LENGTH - suffix.len();
            let fits = |c: &char| {
                remaining_length.checked_sub(c.len_utf16()).map(|left| remaining_length = left).is_some()
            };
            let stem: String = sanitized.chars().take_while(fits).collect();
            let stem = trim(stem.trim_start_matches(['#', '\'', ' ']).trim_end_matches(['\'', ' ']));
            let name = format!("{}{suffix}", Name::read(stem).text);
            if round_trips(&name) && !name.starts_with('\'') && !name.ends_with('\'') {
                name
            } else {
                format!("action {attempt}")
            }
        };
        let sheet_name = (1..)
            .map(build_candidate)
            .find(|sheet_name| used_names.insert(fold_case(sheet_name).into()))
            .unwrap_or_default();
        if sheet_name != name {
            export.add_note(format!(
                "the action {} was renamed {}, to be a valid sheet name",
                quote_text(&name),
                quote_text(&sheet_name)
            ));
        }
        sheet_name
    };
    (0..export.mdp.n_actions()).map(sheet_name).collect()
}
