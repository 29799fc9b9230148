//! Writes DRN that both old and new versions of Storm read.

use std::io::{self, Write};

use crate::export::{Dependence, Export, Part, ShortestFloat, is_identifier_character};
use crate::format::NO_LABEL;
use crate::metadata::MetadataComment;

fn is_name_character(_: usize, c: char) -> bool {
    !c.is_whitespace() && !c.is_control() && !"[]{}\"!@/".contains(c)
}

pub(crate) fn write(output: &mut impl Write, export: &Export) -> io::Result<()> {
    let (mdp, labels) = (export.mdp, export.mdp.labels());
    export.report_unsupported("DRN", &[Part::StateNames, Part::UnevenStart, Part::EmptySets]);
    let mut models = export.reward_models();
    models.names = export.sanitize_names("reward models", &models.names, is_name_character);
    let actions =
        labels.action_names.as_ref().map(|names| export.sanitize_names("actions", names, is_name_character));
    let axes = labels
        .coordinates
        .as_ref()
        .map(|grid| export.sanitize_names("axes", &grid.axes, is_identifier_character));
    let (sets, labelled) = export.state_labels(|index, c| c == ' ' || is_name_character(index, c));
    let mut labelled = labelled.into_iter().peekable();

    let averaged_outcomes = export.report_averaging("DRN", models.iter_columns(), Dependence::Pair);
    let metadata = MetadataComment { averaged_outcomes, ..export.build_metadata("DRN", &models) };
    writeln!(output, "// {metadata}\n@type: MDP\n@parameters\n")?;
    writeln!(output, "@reward_models\n{}", models.names.join(" "))?;
    writeln!(output, "@nr_states\n{}\n@nr_choices\n{}\n@model", mdp.n_states(), mdp.n_available_pairs())?;
    for state in 0..mdp.n_states() {
        write!(output, "state {state}")?;
        write_rewards(output, models.names.iter().map(|_| 0.0))?;
        while let Some((_, label)) = labelled.next_if(|&(member, _)| member == state) {
            let quote = if sets[label].contains(' ') { "\"" } else { "" };
            write!(output, " {quote}{}{quote}", sets[label])?;
        }
        if let Some((axes, point)) =
            axes.as_ref().zip(labels.coordinates.as_ref().and_then(|grid| grid.of(state)))
        {
            for (position, (axis, value)) in axes.iter().zip(point).enumerate() {
                write!(output, "{}{axis}={value}", if position == 0 { "\n//[" } else { "\t& " })?;
            }
            write!(output, "]")?;
        }
        for pair in mdp.available_pairs(state) {
            match (mdp.action(pair), &actions) {
                (None, _) => write!(output, "\n\taction {NO_LABEL}")?,
                (Some(action), None) => write!(output, "\n\taction {action}")?,
                (Some(action), Some(names)) => write!(output, "\n\taction {}", names[action])?,
            }
            write_rewards(output, (0..models.names.len()).map(|model| models.get_amount(model, pair)))?;
            for (next, probability) in mdp.outcomes(pair) {
                write!(output, "\n\t\t{next} : {}", ShortestFloat(probability))?;
            }
        }
        writeln!(output)?;
    }
    Ok(())
}

fn write_rewards(output: &mut impl Write, amounts: impl ExactSizeIterator<Item = f64>) -> io::Result<()> {
    let count = amounts.len();
    amounts.enumerate().try_for_each(|(k, amount)| {
        let (before, after) = (if k == 0 { " [" } else { ", " }, if k + 1 == count { "]" } else { "" });
        write!(output, "{before}{}{after}", ShortestFloat(amount))
    })
}
