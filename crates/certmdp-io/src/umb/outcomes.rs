//! Unmerged outcomes and their amounts, in members that only certmdp reads.
//!
//! The standard members keep the merged rows and the expected amounts. So the model reads back bit for bit, and tools
//! that reject repeated targets or branch rewards in an MDP still load the file.

use std::io::{self, Write};

use super::arrays::IndexSelection;
use super::describe_missing_member;
use super::index::Index;
use super::members::Members;
use super::tar_writer::{write_array, write_offsets};
use crate::export::{Dependence, Export, RewardModels, list_outcomes};
use crate::parsed_model::check_memory;

const STARTS: &str = "certmdp/choice-to-outcomes.bin";
const TARGETS: &str = "certmdp/outcome-to-target.bin";
const PROBABILITIES: &str = "certmdp/outcome-to-probability.bin";

fn get_amounts_name(model: usize) -> String {
    format!("certmdp/outcome-to-reward-{model}.bin")
}

/// The number of outcomes to write; `None` if no reward model depends on them.
pub(super) fn count_outcomes(export: &Export, models: &RewardModels) -> Option<usize> {
    let varies = models.iter_columns().any(|column| export.get_dependence(column) > Dependence::Pair);
    varies.then(|| export.iter_pairs().map(|pair| list_outcomes(export.mdp, pair, 0).len()).sum())
}

pub(super) fn write(
    output: &mut impl Write,
    export: &Export,
    models: &RewardModels,
    count: usize,
) -> io::Result<()> {
    let rows = |column| export.iter_pairs().map(move |pair| list_outcomes(export.mdp, pair, column));
    write_offsets(output, STARTS, export.mdp.n_available_pairs(), rows(0).map(|row| row.len()))?;
    write_array(
        output,
        TARGETS,
        count,
        rows(0).flatten().map(|outcome| (outcome.next_state as u32).to_le_bytes()),
    )?;
    write_array(
        output,
        PROBABILITIES,
        count,
        rows(0).flatten().map(|outcome| outcome.probability.to_le_bytes()),
    )?;
    for (model, column) in models.iter_columns().enumerate() {
        if export.get_dependence(column) > Dependence::Pair {
            let amounts = rows(column).flatten().map(|outcome| outcome.amount.to_le_bytes());
            write_array(output, &get_amounts_name(model), count, amounts)?;
        }
    }
    Ok(())
}

pub(super) fn read(members: &mut Members, index: &Index, count: usize) -> Result<certmdp::Outcomes, String> {
    let all = IndexSelection::all(count);
    let mut read_numbers = |name: &str| -> Result<_, String> {
        let Some(mut numbers) = members.read_doubles(name, &all, 8)? else { return Ok(None) };
        check_memory(12.0 * count as f64, "the list of outcomes")?;
        Ok(Some(numbers.items::<f64>().to_vec()))
    };
    let probabilities = read_numbers(PROBABILITIES)?.ok_or_else(|| describe_missing_member(PROBABILITIES))?;
    let measures = (0..index.annotations.rewards.len()).map(|model| read_numbers(&get_amounts_name(model)));
    let measures = measures.collect::<Result<_, _>>()?;
    let mut targets =
        members.read_array(TARGETS, &all, 4)?.ok_or_else(|| describe_missing_member(TARGETS))?;
    let next_states = targets.items::<u32>().iter().map(|&target| u32::from_le(target)).collect();
    let starts =
        members.read_offsets(STARTS, &IndexSelection::all(index.transition_system.choices as usize), &all)?;
    Ok(certmdp::Outcomes { starts, next_states, probabilities, rewards: None, measures })
}
