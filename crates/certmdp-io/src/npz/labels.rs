//! The optional arrays: terminal states, names, discount factor, initial distribution, coordinates,
//! sets and measures.

use std::io::{Read, Seek};

use certmdp::input_rules::resolve_state_indices;
use certmdp::{Coordinates, Measure, StateSet};

use super::npy::{Arrays, array_error};
use crate::Error;
use crate::coordinates::disambiguate_state_names;
use crate::parsed_model::ParsedModel;

const DISCOUNT: &[&str] = &["discount", "gamma", "beta"];
const START: &[&str] = &["start", "d_0"];

/// Reads `terminals`: state indices, or a mask of Booleans or of zeros and ones.
fn read_terminals(arrays: &mut Arrays<impl Read + Seek>, parsed: &ParsedModel) -> Result<Vec<usize>, Error> {
    if !arrays.contains("terminals") {
        return Ok(Vec::new());
    }
    let header = arrays.get_header("terminals")?;
    if header.is_mask() || !header.has_shape(&[header.count()]) {
        return Ok(list_members(&arrays.read_shaped("terminals", &[parsed.n_states], "state")?));
    }
    let numbers = arrays.read_numbers("terminals")?;
    // Without pairs every state is terminal, so a list such as [0, 1] must be indices and not a
    // mask.
    if parsed.states.is_empty() && numbers.iter().copied().eq(0..parsed.n_states) {
        return Ok(numbers);
    }
    resolve_state_indices("terminals", &numbers, parsed.n_states).map_err(Error::invalid_input)
}

/// `pair_shape` is the shape of an array with an entry for each pair.
pub(super) fn read_labels(
    arrays: &mut Arrays<impl Read + Seek>,
    parsed: &mut ParsedModel,
    pair_shape: &[usize],
) -> Result<(), Error> {
    parsed.terminals = read_terminals(arrays, parsed)?;
    let (n_states, n_pairs, labels) = (parsed.n_states, parsed.states.len(), &mut parsed.labels);
    if n_states == 0 || n_states > n_pairs + parsed.terminals.len() {
        return Err(Error::invalid_input(format!(
            "there are {n_states} states but {n_pairs} pairs; give each state an action"
        )));
    }
    (labels.state_names, labels.action_names) =
        (arrays.read_strings("state_names")?, arrays.read_strings("action_names")?);
    // Unused action indices take no space in the file, but memory in every list by action.
    let max_action_count = labels.action_names.as_ref().map_or(n_pairs + 1_000_000, Vec::len);
    if let Some(action) = parsed.actions.iter().find(|&&action| action as usize >= max_action_count) {
        return Err(array_error(
            "actions",
            &format!("holds {action}, beyond the limit of {max_action_count} actions; number them from 0"),
        ));
    }
    if let Some(name) = arrays.find_alias(DISCOUNT)? {
        labels.discount = Some(arrays.read_shaped(name, &[1], "model")?[0]);
    }
    if let Some(name) = arrays.find_alias(START)? {
        labels.start = match arrays.get_header(name)?.shape[..] {
            [] => vec![(arrays.read_numbers(name)?[0], 1.0)],
            _ => arrays
                .read_shaped(name, &[n_states], "state")?
                .into_iter()
                .enumerate()
                .filter(|&(_, p)| p != 0.0)
                .collect(),
        };
    }
    if let Some(axes) = arrays.read_strings("axes")?.filter(|axes| !axes.is_empty()) {
        let values = arrays.read_shaped("coordinates", &[n_states, axes.len()], "state and axis")?;
        labels.coordinates = Some(Coordinates { axes, values });
        disambiguate_state_names(labels, n_states);
    }
    if let Some(names) = arrays.read_strings("set_names")? {
        let masks = arrays.read_shaped("sets", &[names.len(), n_states], "set and state")?;
        let sets = names.into_iter().zip(masks.chunks(n_states));
        labels.sets = sets.map(|(name, mask)| StateSet { name, states: list_members(mask) }).collect();
    }
    if let Some(names) = arrays.read_strings("measure_names")? {
        let amounts: Vec<f64> =
            arrays.read_shaped("measures", &[&[names.len()], pair_shape].concat(), "measure and pair")?;
        let measure = |(k, name)| Measure { name, amounts: amounts[k * n_pairs..][..n_pairs].into() };
        parsed.rewards.extend(names.into_iter().enumerate().map(measure));
    }
    Ok(())
}

fn list_members(mask: &[u8]) -> Vec<usize> {
    (0..mask.len()).filter(|&state| mask[state] != 0).collect()
}
