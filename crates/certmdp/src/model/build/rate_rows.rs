//! Uniformization (Jensen, 1953): converts rates to the transition probabilities of a Poisson clock whose
//! rate is at least every exit rate.

use crate::ModelError;
use crate::model::{Labels, Matrix};

/// Sorted rows without duplicates, each with its source state.
pub(in crate::model) struct RateRows {
    /// None for a pair without a row.
    states: Vec<Option<u32>>,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl RateRows {
    pub(in crate::model) fn new() -> Self {
        Self { states: Vec::new(), starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    pub(in crate::model) fn push(&mut self, state: usize, entries: impl Iterator<Item = (usize, f64)>) {
        entries.for_each(|(next, value)| {
            self.columns.push(next as u32);
            self.values.push(value);
        });
        self.states.push(Some(state as u32));
        self.starts.push(self.values.len());
    }

    pub(in crate::model) fn skip(&mut self) {
        self.states.push(None);
        self.starts.push(self.values.len());
    }

    pub(in crate::model) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        (self.starts[row]..self.starts[row + 1])
            .map(|index| (self.columns[index] as usize, self.values[index]))
    }

    fn off_diagonal_entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let state = self.states[row];
        self.row(row).filter(move |entry| Some(entry.0 as u32) != state)
    }

    pub(in crate::model) fn matrix(&self) -> Matrix<'_> {
        Matrix::Sparse {
            starts: self.starts[..].into(),
            columns: self.columns[..].into(),
            values: &self.values,
        }
    }

    /// The highest rate at which a pair leaves its state.
    pub(in crate::model) fn max_exit_rate(&self) -> f64 {
        (0..self.states.len())
            .map(|row| self.off_diagonal_entries(row).map(|entry| entry.1).sum::<f64>())
            .fold(0.0, f64::max)
    }

    /// Rounding the self-loop probability only changes the row sum, which scales all of the row's rates
    /// equally.
    pub(in crate::model) fn uniformize(&self, speed: f64, labels: &Labels) -> Result<Self, ModelError> {
        let mut uniformized_rows = Self::new();
        for (row, state) in self.states.iter().enumerate() {
            let Some(state) = state.map(|state| state as usize) else {
                uniformized_rows.skip();
                continue;
            };
            if let Some((next, rate)) =
                self.off_diagonal_entries(row).find(|entry| !(entry.1 / speed).is_normal())
            {
                let next = labels.state_name(next);
                let message =
                    format!("the rate {rate:e} to state {next} underflows beside {speed:e}; leave it out");
                return Err(labels.error(state, None, message));
            }
            let transitions = self.off_diagonal_entries(row).map(|(next, rate)| (next, rate / speed));
            let self_loop = Some((state, 1.0 - transitions.clone().map(|entry| entry.1).sum::<f64>()));
            let (before, after) = (
                transitions.clone().take_while(|entry| entry.0 < state),
                transitions.skip_while(|entry| entry.0 < state),
            );
            uniformized_rows.push(state, before.chain(self_loop.filter(|entry| entry.1 > 0.0)).chain(after));
        }
        Ok(uniformized_rows)
    }
}
