//! Joins each cost or reward with its row of transition probabilities.

use certmdp::memory::GrowthGuard;
use foldhash::HashSet;

use super::amounts::AmountsSheet;
use super::diagnostics::Diagnostics;
use super::grid::{Grid, NameIndex};
use super::matrix::{Matrix, Row};
use crate::Error;
use crate::error::quote_text;
use crate::parsed_model::{Outcomes, ParsedModel};

/// A row `any` is copied for each state, so a small file could expand to a very large model.
const MAX_PROBABILITY_COUNT: usize = 50_000_000;

pub(super) struct PairReader<'a> {
    pub(super) amounts: &'a AmountsSheet,
    pub(super) grid: &'a Grid<'a>,
    pub(super) states: &'a NameIndex,
    pub(super) matrices: &'a [Option<Matrix<'a>>],
    pub(super) diagnostics: Diagnostics,
}

impl<'a> PairReader<'a> {
    /// Adds the pairs to `parsed`. Returns their outcomes, and the sheet rows of each matrix that
    /// were used.
    pub(super) fn read(&mut self, parsed: &mut ParsedModel) -> Result<(Outcomes, Vec<HashSet<u32>>), Error> {
        let (grid, noun) = (self.grid, self.amounts.sense.noun());
        let (mut outcomes, mut amounts) = (Outcomes::default(), Vec::new());
        let mut used = vec![HashSet::default(); self.matrices.len()];
        let mut guard = GrowthGuard::default();
        for (&row, &state) in &grid.rows {
            self.diagnostics.problems.check_error_limit()?;
            let mut choices = grid.iter_entries(row).filter(|(.., value)| !value.is_unavailable()).peekable();
            if choices.peek().is_some() && choices.all(|(.., value)| value.is_terminal()) {
                parsed.terminals.push(state);
                continue;
            }
            if grid.iter_entries(row).filter(|(.., value)| value.is_unavailable()).count()
                == grid.columns.len()
            {
                let text =
                    "no action is available in this state; if the process ends here, write terminal for n/a";
                self.diagnostics.add_error(grid.sheet, (row, grid.corner.1), text);
            }
            for (&column, &action) in &grid.columns {
                let position = (row, column);
                match grid.sheet.cells.get(&position) {
                    Some(value) if value.is_unavailable() => continue,
                    Some(_) => amounts.extend(self.diagnostics.read_number(grid.sheet, position, noun)),
                    None => {
                        let text = format!(
                            "the {noun} of {} is blank; write 0, or n/a to rule it out",
                            self.describe_pair(state, action)
                        );
                        self.diagnostics.add_error(grid.sheet, position, text);
                        continue;
                    }
                }
                let Some(Row { line, outcomes: Some(row_outcomes), .. }) =
                    self.find_row(state, action, position)
                else {
                    continue;
                };
                if outcomes.len() + row_outcomes.len() > MAX_PROBABILITY_COUNT {
                    return Err(Error::invalid_input(
                        "this has more probabilities than a workbook's limit of 50 million",
                    ));
                }
                guard
                    .check(12 * outcomes.len(), || "reading this workbook".into())
                    .map_err(Error::invalid_input)?;
                row_outcomes.iter().for_each(|&(next, probability)| outcomes.push(next, probability));
                parsed.push_pair(state as u32, action as u32, outcomes.len());
                used[action].insert(*line);
            }
        }
        parsed.set_objective(self.amounts.sense, amounts);
        Ok((outcomes, used))
    }

    /// The transition row of a pair whose amount is in the cell at `position`.
    fn find_row(&mut self, state: usize, action: usize, position: (u32, u32)) -> Option<&'a Row> {
        let matrix = self.matrices[action].as_ref()?;
        let (row, noun, Grid { sheet, corner, .. }) =
            (matrix.row(state), self.amounts.sense.noun(), &matrix.grid);
        let text = match row {
            Some(Row { outcomes: Some(_), .. }) => return row,
            Some(row) => format!("{} rules it out", sheet.describe_cell((row.line, corner.1))),
            None => format!("the sheet {} has no probabilities from that state", quote_text(&sheet.name)),
        };
        let text = format!(
            "{} has a {noun}, but {text}; fill in its row there, or write n/a here",
            self.describe_pair(state, action)
        );
        self.diagnostics.add_error(self.grid.sheet, position, text);
        None
    }

    fn describe_pair(&self, state: usize, action: usize) -> String {
        format!(
            "{} in the state {}",
            quote_text(&self.amounts.actions[action].0),
            quote_text(&self.states.names[state])
        )
    }
}
