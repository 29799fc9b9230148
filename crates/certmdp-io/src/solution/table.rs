//! A solution as a table.

use std::io::{self, Write};

use certmdp::{Detail, Solution};

use super::Subject;
use crate::Separator;
use crate::file::write_buffered;
use crate::text::{EscapedNames, Line};

/// Writes the columns `state, action, value, lower, upper`. A terminal state's action is blank.
///
/// A finite horizon adds `stage`, and a row for each. The average reward has `gain` for `value`, and adds
/// `bias`. A randomized policy adds `probability`, and a row for each choice; a linear program, `occupancy`.
pub fn write_solution_csv(
    output: impl Write,
    solution: &Solution,
    subject: &Subject,
    separator: Separator,
) -> io::Result<()> {
    let Solution { certificate, detail, .. } = solution;
    let (labels, n_states) = (&subject.labels, solution.values.len());
    let (states, actions) = (EscapedNames::of_states(labels, n_states), EscapedNames::of_actions(labels));
    let (tables, program, is_gain) = (detail.stages(), detail.program(), matches!(detail, Detail::Gain(_)));
    let choices = detail.limited().map(|program| &program.policy).or(subject.choices.as_ref());
    let header = [
        tables.map(|_| "stage"),
        Some("state"),
        Some("action"),
        choices.map(|_| "probability"),
        Some(if is_gain { "gain" } else { "value" }),
        Some("lower"),
        Some("upper"),
        is_gain.then_some("bias"),
        program.map(|_| "occupancy"),
    ];
    let mut line = Line::new(separator);
    write_buffered(output, |output| {
        header.into_iter().flatten().for_each(|name| _ = line.push_text(name));
        line.write(output)?;
        for stage in 0..tables.map_or(1, |tables| tables.kept()) {
            let bounds = tables.map(|tables| tables.bounds_at(stage));
            let (lower, upper) =
                bounds.as_ref().map_or((&certificate.lower, &certificate.upper), |(a, b)| (a, b));
            let values = tables.map_or(solution.certified_values(), |tables| tables.values_at(stage));
            let policy = tables.map_or(&solution.policy[..], |tables| tables.policy_at(stage));
            let (mut remaining_choices, stage) =
                (choices.map_or(&[][..], |choices| choices), stage.to_string());
            for state in 0..n_states {
                let state_choices = remaining_choices
                    .split_off(..remaining_choices.iter().take_while(|choice| choice.0 == state).count());
                let state_choices = state_choices
                    .unwrap_or_default()
                    .iter()
                    .map(|&(_, action, probability)| (Some(action), probability));
                let single = (state_choices.len() == 0).then(|| (usize::try_from(policy[state]).ok(), 1.0));
                for (action, probability) in state_choices.chain(single) {
                    if tables.is_some() {
                        line.push_text(&stage);
                    }
                    line.push_name(&states, state);
                    match action {
                        Some(action) => line.push_name(&actions, action),
                        None => line.push_text(""),
                    };
                    let numbers = [
                        choices.map(|_| probability),
                        Some(values[state]),
                        Some(lower[state]),
                        Some(upper[state]),
                        is_gain.then(|| solution.values[state]),
                        program.map(|program| probability * program.visits[state]),
                    ];
                    numbers.into_iter().flatten().for_each(|number| _ = line.push_number(number));
                    line.write(output)?;
                }
            }
        }
        Ok(())
    })
}
