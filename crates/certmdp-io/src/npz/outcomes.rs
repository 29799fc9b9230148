//! The arrays that hold the unmerged outcomes, where rewards or measures depend on them.

use std::io::{Read, Seek};

use super::npy::Arrays;
use crate::Error;
use crate::parsed_model::ParsedModel;

pub(super) const STARTS: &str = "outcome_indptr";
pub(super) const NEXT_STATES: &str = "outcome_indices";
pub(super) const PROBABILITIES: &str = "outcome_data";
pub(super) const IS_AVERAGED: &str = "averaged_outcomes";

/// `column` is 0 for the rewards or costs, and counts the measures from 1.
pub(super) fn get_amounts_name(column: usize) -> String {
    format!("outcome_amounts_{column}")
}

/// To be called once `parsed.rewards` holds the rewards and then the measures.
pub(super) fn read_outcomes(
    arrays: &mut Arrays<impl Read + Seek>,
    parsed: &mut ParsedModel,
) -> Result<(), Error> {
    if arrays.contains(IS_AVERAGED) {
        parsed.has_averaged_outcomes = arrays.read_shaped::<u8>(IS_AVERAGED, &[1], "model")? != [0];
    }
    if arrays.contains(STARTS) {
        let starts = arrays.read_shaped(STARTS, &[parsed.states.len() + 1], "pair, and one more")?;
        let next_states = arrays.read_numbers(NEXT_STATES)?;
        let shape = [next_states.len()];
        let probabilities = arrays.read_shaped(PROBABILITIES, &shape, "outcome")?;
        let read_amounts = |name: String| {
            arrays.contains(&name).then(|| arrays.read_shaped(&name, &shape, "outcome")).transpose()
        };
        let measures =
            (0..parsed.rewards.len()).map(get_amounts_name).map(read_amounts).collect::<Result<_, _>>()?;
        parsed.unmerged =
            Some(certmdp::Outcomes { starts, next_states, probabilities, rewards: None, measures });
    }
    parsed.unmerged.iter_mut().for_each(|outcomes| outcomes.measures.resize(parsed.rewards.len(), None));
    Ok(())
}
