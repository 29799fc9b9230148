//! A deterministic model as a table of next states, by state and action. The next state -1 ends the episode.

use std::io::{Read, Seek};

use certmdp::{Coordinates, MAX_COUNT, Size};

use super::Model;
use super::npy::{Arrays, array_error};
use crate::parsed_model::{Outcomes, ParsedModel};
use crate::{Error, Format};

/// In the result, the end of the episode is the state `n_states`, which [`add_end_state`] adds.
pub(super) fn read(
    arrays: &mut Arrays<impl Read + Seek>,
    transitions: &str,
    rewards: &str,
) -> Result<Model, Error> {
    let header = arrays.get_header(transitions)?;
    let (n_states, n_actions, n_pairs) = (header.shape[0], header.shape[1], header.count());
    if !(1..MAX_COUNT).contains(&n_pairs) {
        return Err(array_error(
            transitions,
            &format!("has {n_pairs} pairs, but needs from 1 to the limit of {MAX_COUNT}"),
        ));
    }
    Size { states: n_states, pairs: n_pairs, nonzeros: n_pairs }.check().map_err(Error::invalid_input)?;
    let successors: Vec<i64> = arrays.read_numbers(transitions)?;
    let is_distribution = |row: &[i64]| row.iter().filter(|&&entry| entry != 0).eq(&[1]);
    if successors.chunks(n_actions).all(is_distribution)
        && (n_states == n_actions || !arrays.get_header(rewards)?.shape.eq(&header.shape))
    {
        let text = "could hold next states or probabilities, as each row is a single 1 among zeros; save probabilities \
                    with the three axes state, action and next state";
        return Err(array_error(transitions, text));
    }
    let get_target = |&successor: &i64| match usize::try_from(successor) {
        Ok(state) if state < n_states => Ok(state as u32),
        _ if successor == -1 => Ok(n_states as u32),
        _ => Err(array_error(
            transitions,
            &format!(
                "holds {successor}, but needs a next state from 0 to {}, or -1 to end the episode",
                n_states - 1
            ),
        )),
    };
    let targets = successors.iter().map(get_target).collect::<Result<_, _>>()?;
    let parsed = ParsedModel { starts: (0..=n_pairs).collect(), ..ParsedModel::new(Format::Npz, n_states) };
    let mut model =
        Model::from_product(parsed, Outcomes { targets, probabilities: vec![1.0; n_pairs] }, n_actions);
    model.has_end_state = successors.contains(&-1);
    model.read_product_rewards(arrays, rewards)?;
    Ok(model)
}

/// Appends the terminal state that -1 stands for. The arrays by state have no entry for it.
pub(super) fn add_end_state(parsed: &mut ParsedModel) {
    if let Some(names) = &mut parsed.labels.state_names {
        let mut name = String::from("end");
        while names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    if let Some(Coordinates { axes, values }) = &mut parsed.labels.coordinates {
        values.extend(axes.iter().map(|_| Coordinates::NOWHERE));
    }
    parsed.terminals.push(parsed.n_states);
    parsed.n_states += 1;
}
