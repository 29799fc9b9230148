//! The main table of a report: each state's action and value, stage by stage under a finite horizon.

use std::io::{self, Write};

use certmdp::{Detail, Objective, Sense, Solution};

use super::numbers::Digits;
use super::table::Table;
use super::{Report, join_first_names};

impl Report<'_> {
    /// Returns whether rows were omitted.
    pub(super) fn write_policy(&self, out: &mut dyn Write) -> io::Result<bool> {
        let (labels, Solution { certificate, detail, .. }) = (self.model.labels(), self.solution);
        let proven_digits = self.proven_digits();
        let is_proven = proven_digits.is_some();
        let noun = match (self.solution.objective, self.solution.sense) {
            (Objective::Reach(_), _) => "probability",
            (Objective::Average, _) => "gain",
            (_, Sense::Maximize) => "value",
            (_, Sense::Minimize) => "cost",
        };
        let (tables, estimate_header) = (detail.stages(), format!("{noun} estimate"));
        let uncertified_column = match detail {
            Detail::Gain(_) if self.solution.has_bias() => Some(("bias estimate", &self.solution.values)),
            Detail::Program(program) => Some(("occupancy", &program.visits)),
            _ => None,
        };
        let uncertified_column =
            uncertified_column.map(|(name, numbers)| (name, numbers, Digits::ample(numbers)));
        let mut header: Vec<_> = tables.map(|_| "stage").into_iter().chain(["state", "action"]).collect();
        let first_numeric_column = header.len();
        if is_proven {
            header.push(noun)
        } else {
            header.extend([&*estimate_header, "at least", "at most"])
        }
        header.extend(uncertified_column.map(|(name, ..)| name));
        let numeric_columns: Vec<_> =
            tables.map(|_| 0).into_iter().chain(first_numeric_column..header.len()).collect();
        header.extend(self.ties.is_some().then_some("optimal actions"));

        let n_states = self.solution.values.len();
        let stages = match (tables, self.stage) {
            (Some(tables), None) => 0..tables.kept(),
            (_, stage) => stage.unwrap_or(0)..stage.unwrap_or(0) + 1,
        };
        let mut table = Table::new(&header, &numeric_columns);
        let omitted_count = table.add_rows(stages.len() * n_states, self.all, |row| {
            let (stage, state) = (stages.start + row / n_states, row % n_states);
            let value =
                tables.map_or(self.solution.certified_values(), |tables| tables.values_at(stage))[state];
            let action = tables.map_or(&self.solution.policy[..], |tables| tables.policy_at(stage))[state];
            let digits = proven_digits.unwrap_or_else(|| self.get_estimate_digits(stage, state, value));
            let mut cells: Vec<String> = tables.map(|_| stage.to_string()).into_iter().collect();
            cells.extend([
                labels.state_name(state).into(),
                self.format_action(state, action),
                digits.nearest(value),
            ]);
            if !is_proven {
                let first_stage_bounds = (certificate.lower[state], certificate.upper[state]);
                let (lower, upper) =
                    tables.map_or(first_stage_bounds, |tables| tables.bounds_of(stage, state));
                let width = Some(upper - lower).filter(|width| width.is_finite()).unwrap_or(0.0);
                let bound_digits = Digits::resolving(&[lower, upper], width);
                cells.extend([bound_digits.below(lower), bound_digits.above(upper)]);
            }
            cells.extend(uncertified_column.map(|(_, numbers, digits)| digits.nearest(numbers[state])));
            cells.extend(self.ties.as_ref().map(|ties| {
                self.join_entries(ties[state].iter().map(|&action| labels.action_name(action).into()))
            }));
            cells
        });
        table.write(out, omitted_count)?;
        Ok(omitted_count > 0)
    }

    fn join_entries(&self, entries: impl ExactSizeIterator<Item = String>) -> String {
        if self.all { entries.collect::<Vec<_>>().join(", ") } else { join_first_names(entries) }
    }

    fn format_action(&self, state: usize, action: i32) -> String {
        let name = |action| self.model.labels().action_name(action);
        let Ok(action) = usize::try_from(action) else { return "(terminal)".into() };
        let remaining = &self.action_probabilities
            [self.action_probabilities.partition_point(|&(other, ..)| other < state)..];
        let mut mixed_actions =
            remaining[..remaining.partition_point(|&(other, ..)| other == state)].to_vec();
        if mixed_actions.len() < 2 {
            return name(action).into();
        }
        mixed_actions.sort_by(|a, b| b.2.total_cmp(&a.2));
        self.join_entries(mixed_actions.iter().map(|&(_, action, probability)| {
            let rounded: f64 = format!("{probability:.3e}").parse().unwrap_or(probability);
            format!("{} ({rounded:?})", name(action))
        }))
    }
}
