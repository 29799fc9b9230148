//! The tables that are shown on request: Q-values, iterates, constraints and measures.

use std::io::{self, Write};

use certmdp::{Error, Mdp, Objective, Solution};

use super::Report;
use super::numbers::{Digits, bound};
use super::table::Table;

/// The Q-value and the advantage of every pair.
pub(crate) struct QValues<'a> {
    /// The model of the stage.
    pub(super) mdp: &'a Mdp,
    pub(super) values: Vec<f64>,
    pub(super) advantages: Vec<f64>,
}

impl<'a> QValues<'a> {
    pub(crate) fn new(mdp: &'a Mdp, solution: &Solution, stage: usize) -> Result<Self, Error> {
        Ok(Self { mdp, values: solution.q_values(mdp, stage)?, advantages: solution.advantages(mdp, stage)? })
    }
}

/// The available pairs of a state, with their actions.
pub(super) fn list_pairs_with_actions(mdp: &Mdp, state: usize) -> impl Iterator<Item = (usize, usize)> {
    mdp.available_pairs(state).filter_map(|pair| Some((pair, mdp.action(pair)?)))
}

/// Formats `number` to the digits that are proven at `magnitude`, or with its `error` if too few are.
fn format_estimate(number: f64, magnitude: f64, error: f64) -> String {
    match Digits::proven(&[magnitude], error) {
        Some(digits) => digits.nearest(number),
        None => format!("{number:?} +- {}", bound(error)),
    }
}

impl Report<'_> {
    pub(super) fn write_q_values(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(QValues { mdp, values, advantages }) = &self.q_values else { return Ok(()) };
        let labels = mdp.labels();
        // An advantage is the difference of two Q-values, each with the error bound of the values.
        let proven = Digits::proven(&self.solution.values, 2.0 * self.solution.certificate.error_bound);
        // The bias has no bounds.
        let proven = proven.filter(|_| self.solution.objective != Objective::Average);
        let header = match proven {
            Some(_) => ["state", "action", "Q-value", "advantage"],
            None => ["state", "action", "Q-value estimate", "advantage estimate"],
        };
        let pairs: Vec<_> = (0..mdp.n_states())
            .flat_map(|state| list_pairs_with_actions(mdp, state).map(move |choice| (state, choice)))
            .collect();
        let mut table = Table::new(&header, &[2, 3]);
        let omitted_count = table.add_rows(pairs.len(), self.all, |index| {
            let (state, (pair, action)) = pairs[index];
            let digits = proven
                .unwrap_or_else(|| self.get_estimate_digits(self.stage.unwrap_or(0), state, values[pair]));
            let (state, action) = (labels.state_name(state).into(), labels.action_name(action).into());
            vec![state, action, digits.nearest(values[pair]), digits.nearest(advantages[pair])]
        });
        table.write(out, omitted_count)
    }

    pub(super) fn write_constraints(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(program) = self.solution.detail.limited() else { return Ok(()) };
        let mut table = Table::new(&["constraint", "total", "shadow price"], &[1, 2]);
        for constraint in &program.limits {
            let shadow_price = Digits::ample(&[constraint.shadow_price]).nearest(constraint.shadow_price);
            table.add_row([
                constraint.limit.to_string(),
                format_estimate(constraint.total, constraint.total, constraint.error_bound),
                shadow_price,
            ]);
        }
        table.write(out, 0)
    }

    pub(super) fn write_measures(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.measures.is_empty() {
            return Ok(());
        }
        let header: Vec<_> =
            ["state"].into_iter().chain(self.measures.iter().map(|(name, _)| &**name)).collect();
        let mut table = Table::new(&header, &(1..header.len()).collect::<Vec<_>>());
        let compute_magnitude = |(_, evaluation): &(String, Solution)| {
            evaluation
                .certified_values()
                .iter()
                .filter(|value| value.is_finite())
                .fold(0.0, |max, x| x.abs().max(max))
        };
        let magnitudes: Vec<f64> = self.measures.iter().map(compute_magnitude).collect();
        let omitted_count = table.add_rows(self.solution.values.len(), self.all, |state| {
            let cells = self.measures.iter().zip(&magnitudes).map(|((_, evaluation), &magnitude)| {
                format_estimate(
                    evaluation.certified_values()[state],
                    magnitude,
                    evaluation.get_error_bound(state),
                )
            });
            [self.model.labels().state_name(state).into()].into_iter().chain(cells).collect()
        });
        table.write(out, omitted_count)
    }

    pub(super) fn write_iterates(&self, out: &mut dyn Write) -> io::Result<()> {
        const MAX_STATES: usize = 6;
        let (labels, iterates) = (self.model.labels(), &self.solution.iterates);
        if iterates.is_empty() {
            return Ok(());
        }
        let shown_count =
            if self.all { self.solution.values.len() } else { self.solution.values.len().min(MAX_STATES) };
        let names: Vec<_> = (0..shown_count).map(|state| labels.state_name(state)).collect();
        let mut header = vec!["iteration", "change"];
        header.extend(names.iter().flat_map(|name| [&**name, ""]));
        let numeric_columns: Vec<_> = [0, 1].into_iter().chain((2..header.len()).step_by(2)).collect();
        let (mut table, digits) =
            (Table::new(&header, &numeric_columns), Digits::ample(&self.solution.values));
        let omitted_count = table.add_rows(iterates.len(), self.all, |index| {
            let iterate = &iterates[index];
            let mut cells = vec![(index + 1).to_string(), format!("{:.3e}", iterate.change)];
            for (&value, &action) in iterate.values.iter().zip(&iterate.policy).take(shown_count) {
                let action = usize::try_from(action).map(|action| labels.action_name(action).into_owned());
                cells.extend([digits.nearest(value), action.unwrap_or_default()]);
            }
            cells
        });
        table.write(out, omitted_count)?;
        if shown_count < self.solution.values.len() {
            writeln!(
                out,
                " (only the first {shown_count} states are shown; --all and --json give all states)"
            )?;
        }
        Ok(())
    }
}
