//! Transitions as one dense array of probabilities, of which only the non-zeros are kept.

use std::io::{Read, Seek};

use certmdp::memory::GrowthGuard;
use certmdp::{Expectation, MAX_COUNT, Parameter, Size, message};

use super::npy::{Arrays, Header, array_error};
use super::{Model, read_pair_indices};
use crate::Layout;
use crate::error::quote_text;
use crate::parsed_model::{Outcomes, ParsedModel, check_memory};
use crate::{Error, Format};

/// Reads transitions with three axes.
pub(super) fn read(
    arrays: &mut Arrays<impl Read + Seek>,
    transitions: &str,
    rewards: &str,
    layout: Option<Layout>,
) -> Result<Model, Error> {
    let shape = arrays.get_header(transitions)?.shape;
    let shape_error = || {
        array_error(
            transitions,
            &format!("has the shape {shape:?}, but needs two axes of states and one of actions"),
        )
    };
    let shape: [usize; 3] = shape[..].try_into().map_err(|_| shape_error())?;
    let matches_shape = |candidate: &Layout| {
        let [states, actions, next] = candidate.permute(shape);
        states == next && states.min(actions) > 0 && layout.is_none_or(|layout| layout == *candidate)
    };
    let layout = match Layout::ALL.into_iter().filter(matches_shape).collect::<Vec<_>>()[..] {
        [] => return Err(shape_error()),
        [layout] => layout,
        [layout, ..] if shape[0] == 1 => layout,
        _ => {
            return Err(Error::invalid_input(message!(
                "there are as many states as actions, so the order of the axes is unclear; give {} as sas, ass or ssa",
                Parameter::Layout
            )));
        }
    };
    let [n_states, n_actions, _] = layout.permute(shape);
    let n_pairs = n_states.saturating_mul(n_actions);
    if n_pairs > MAX_COUNT {
        return Err(array_error(transitions, &format!("claims more pairs than the limit of {MAX_COUNT}")));
    }

    let get_coordinates = |indices| {
        let [state, action, next] = layout.permute(indices);
        (state * n_actions + action, next)
    };
    let mut parsed = ParsedModel::new(Format::Npz, n_states);
    let outcomes = read_rows(arrays, transitions, (n_pairs, &mut parsed), get_coordinates)?;
    let mut model = Model::from_product(parsed, outcomes, n_actions);
    if arrays.get_header(rewards)?.shape == shape {
        read_outcome_rewards(arrays, rewards, &mut model, get_coordinates)?;
    } else {
        model.read_product_rewards(arrays, rewards)?;
    }
    Ok(model)
}

/// Reads transitions with a row for each pair and a column for each next state, as in QuantEcon.
pub(super) fn read_by_pair(
    arrays: &mut Arrays<impl Read + Seek>,
    transitions: &str,
    rewards: &str,
) -> Result<Model, Error> {
    let shape = arrays.get_header(transitions)?.shape;
    let (n_pairs, mut parsed) = (shape[0], ParsedModel::new(Format::Npz, shape[1]));
    if n_pairs.max(parsed.n_states) > MAX_COUNT {
        return Err(array_error(
            transitions,
            &format!("claims more states or pairs than the limit of {MAX_COUNT}"),
        ));
    }
    read_pair_indices(arrays, &mut parsed, n_pairs)?;
    let outcomes = read_rows(arrays, transitions, (n_pairs, &mut parsed), |[pair, next, _]| (pair, next))?;
    Model::read_by_pair(arrays, rewards, parsed, outcomes)
}

/// Returns the non-zeros by pair, and sets `parsed.starts`. `get_coordinates` maps indices to a pair and a next state.
fn read_rows(
    arrays: &mut Arrays<impl Read + Seek>,
    name: &str,
    (n_pairs, parsed): (usize, &mut ParsedModel),
    get_coordinates: impl Fn([usize; 3]) -> (usize, usize),
) -> Result<Outcomes, Error> {
    let (check_inflation_limit, mut entries, mut guard) =
        (arrays.build_inflation_check(), Vec::new(), GrowthGuard::default());
    check_inflation_limit(n_pairs.saturating_mul(16))?;
    visit_nonzeros(arrays, name, |indices, probability| {
        let (pair, next) = get_coordinates(indices);
        entries.push((pair as u32, next as u32, probability));
        let bytes = size_of_val(&entries[..]);
        guard.check(bytes, || format!("the array {}", quote_text(name))).map_err(Error::invalid_input)?;
        Ok(check_inflation_limit(bytes)?)
    })?;
    Size { states: parsed.n_states, pairs: n_pairs, nonzeros: entries.len() }
        .check()
        .map_err(Error::invalid_input)?;
    entries.sort_unstable_by_key(|&(pair, next, _)| (pair, next));
    let mut end = 0;
    parsed.starts.extend((0..n_pairs).map(|pair| {
        end += entries[end..].iter().take_while(|entry| entry.0 as usize == pair).count();
        end
    }));
    let (targets, probabilities) = entries.iter().map(|&(_, next, probability)| (next, probability)).unzip();
    Ok(Outcomes { targets, probabilities })
}

/// Reads rewards that depend on the next state, and keeps them if they vary within some pair.
fn read_outcome_rewards(
    arrays: &mut Arrays<impl Read + Seek>,
    name: &str,
    Model { parsed, outcomes, rewards, .. }: &mut Model,
    get_coordinates: impl Fn([usize; 3]) -> (usize, usize),
) -> Result<(), Error> {
    check_memory(8.0 * outcomes.len() as f64, &format!("the array {}", quote_text(name)))
        .map_err(Error::invalid_input)?;
    let (mut amounts, mut varies) = (vec![0.0; outcomes.len()], false);
    visit_nonzeros(arrays, name, |indices, amount| {
        let (pair, next) = get_coordinates(indices);
        if let Ok(position) = outcomes.targets[parsed.span(pair)].binary_search(&(next as u32)) {
            amounts[parsed.starts[pair] + position] = amount;
        }
        Ok(())
    })?;
    rewards.extend((0..parsed.states.len()).map(|pair| {
        let mut expectation = Expectation::default();
        parsed.span(pair).for_each(|entry| expectation.add(outcomes.probabilities[entry], amounts[entry]));
        varies |= expectation.varies();
        expectation.value()
    }));
    if varies {
        let entries = (&outcomes.targets[..], &outcomes.probabilities[..]);
        parsed.unmerged = Some(Outcomes::copy_unmerged(&parsed.starts, entries, vec![Some(amounts)])?);
    }
    Ok(())
}

/// Visits the indices and the value of each non-zero of an array with three axes, or with two and a third index of 0.
fn visit_nonzeros(
    arrays: &mut Arrays<impl Read + Seek>,
    name: &str,
    mut visit: impl FnMut([usize; 3], f64) -> Result<(), Error>,
) -> Result<(), Error> {
    let Header { mut shape, fortran_order, .. } = arrays.get_header(name)?;
    shape.resize(3, 1);
    let (inner_length, mut offset) = (if fortran_order { shape[0] } else { shape[2] }, 0);
    arrays.for_each_number_block(name, |block: &[f64]| {
        for (index, &value) in (offset..).zip(block).filter(|&(_, &value)| value != 0.0) {
            let (inner, rest) = (index % inner_length, index / inner_length);
            let (middle, outer) = (rest % shape[1], rest / shape[1]);
            visit(if fortran_order { [inner, middle, outer] } else { [outer, middle, inner] }, value)?;
        }
        offset += block.len();
        Ok(())
    })
}
