//! The slow path of building: sorts rows, sums duplicate entries, and diagnoses invalid rows.

use certmdp_linalg::backend::Parallelism;

use super::csr_packer::is_valid_row_sum;
use super::input_matrix::{InputRow, Matrix, RowSelection};
use crate::ModelError;
use crate::interrupt::InterruptToken;
use crate::memory::{check_available, is_available};
use crate::model::{Size, is_numerically_zero};
use crate::{Message, Parameter, message};

/// Sorted rows without duplicates. Invalid rows are empty.
#[derive(Default)]
pub(super) struct CanonicalRows {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// The positions of the invalid rows, in increasing order.
    pub(super) invalid_rows: Vec<usize>,
}

impl CanonicalRows {
    pub(super) fn matrix(&self) -> Matrix<'_> {
        Matrix::Sparse {
            starts: self.starts[..].into(),
            columns: self.columns[..].into(),
            values: &self.values,
        }
    }
}

/// `size` holds the model's state and pair counts.
pub(super) fn canonicalize_rows(
    selection: RowSelection,
    normalize: bool,
    size: Size,
) -> Result<CanonicalRows, ModelError> {
    let interrupt = InterruptToken::for_current_thread();
    let entry_count: usize = (0..selection.len()).map(|position| selection.row(position).values.len()).sum();
    // The rows are held twice. Most entries of dense rows may be zeros.
    if !is_available(entry_count.saturating_mul(24)) {
        let count_block = |block: std::ops::Range<usize>| {
            interrupt.check().map(|()| {
                block.map(|position| iterate_nonzeros(selection.row(position)).count()).sum::<usize>()
            })
        };
        let nonzeros =
            Parallelism::ALL.map(selection.blocks(16), count_block).into_iter().sum::<Result<usize, _>>()?;
        Size { nonzeros, ..size }.check()?;
        check_available(24.0 * nonzeros as f64, 0.0, || format!("sorting {nonzeros} probabilities"))?;
    }
    let canonicalize_block = |block: std::ops::Range<usize>| {
        interrupt.check()?;
        let (mut part, mut entries) = (CanonicalRows::default(), Vec::new());
        for position in block {
            let row = selection.row(position);
            if find_row_error(row, selection.source.n_states, normalize).is_some() {
                part.invalid_rows.push(position);
            } else {
                entries.clear();
                entries.extend(iterate_nonzeros(row));
                entries.sort_by_key(|&(column, _)| column);
                for duplicates in entries.chunk_by(|a, b| a.0 == b.0) {
                    part.columns.push(duplicates[0].0 as u32);
                    part.values.push(duplicates.iter().map(|&(_, p)| p).sum());
                }
            }
            part.starts.push(part.values.len());
        }
        part.columns.shrink_to_fit();
        part.values.shrink_to_fit();
        Ok(part)
    };
    let parts: Vec<CanonicalRows> = Parallelism::ALL
        .map(selection.blocks(16), canonicalize_block)
        .into_iter()
        .collect::<Result<_, ModelError>>()?;
    let capacity = parts.iter().map(|part| part.values.len()).sum();
    let (columns, values) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
    let mut all = CanonicalRows { starts: vec![0], columns, values, invalid_rows: Vec::new() };
    for part in parts {
        interrupt.check()?;
        let base = all.values.len();
        all.starts.extend(part.starts.iter().map(|end| base + end));
        all.columns.extend(part.columns);
        all.values.extend(part.values);
        all.invalid_rows.extend(part.invalid_rows);
    }
    Ok(all)
}

fn iterate_nonzeros(row: InputRow<'_>) -> impl Iterator<Item = (usize, f64)> {
    row.values
        .iter()
        .enumerate()
        .filter(|(_, p)| !is_numerically_zero(**p))
        .map(move |(k, &p)| (row.column(k), p))
}

pub(super) enum RowError {
    Target(usize),
    Probability(usize, f64),
    Sum(f64),
}

/// Validates a row. A row of zeros is valid: it marks an unavailable action.
pub(super) fn find_row_error(row: InputRow, n_states: usize, normalize: bool) -> Option<RowError> {
    let mut sum = 0.0;
    for (column, p) in iterate_nonzeros(row) {
        if column >= n_states {
            return Some(RowError::Target(column));
        }
        if !(p > 0.0 && p.is_finite()) {
            return Some(RowError::Probability(column, p));
        }
        sum += p;
    }
    (sum != 0.0 && !is_valid_row_sum(sum, normalize)).then_some(RowError::Sum(sum))
}

impl RowError {
    pub(super) fn describe(&self, labels: &crate::model::Labels, n_states: usize) -> Message {
        const RATES_HINT: &str = "Are they rates? Then build the model with from_rates, or name a table's column rate in \
             place of probability. Normalizing rates gives a different model and a wrong policy";
        match *self {
            Self::Target(column) => {
                message!(
                    "next state {} does not exist; states are numbered 0 to {}",
                    column as isize,
                    n_states - 1
                )
            }
            Self::Probability(column, p) => message!(
                "the probability of next state {} is {p}; it must be a number from 0 to 1",
                labels.state_name(column)
            ),
            Self::Sum(sum) => {
                let remedy = if sum == 0.0 {
                    "Give the action at least one next state".into()
                } else if (sum - 1.0).abs() <= 0.05 {
                    message!("Correct them or, if they are only rounded, use {}", Parameter::Normalize)
                } else if (sum - 100.0).abs() <= 1.0 {
                    "Are they percentages? Divide them by 100".into()
                } else {
                    message!("Look for a missing, repeated or mistyped outcome. {RATES_HINT}")
                };
                // Rounding to twelve digits hides the summation error.
                let rounded_sum: f64 = format!("{sum:.11e}").parse().unwrap_or(sum);
                message!("the probabilities sum to {rounded_sum}, not 1. {}", remedy)
            }
        }
    }
}
