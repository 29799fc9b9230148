//! Test matrices, an operator over them, and a monitor with limits.

use certmdp_linalg::backend::{Communicator, CpuContext, Interrupt, Monitor};
use certmdp_linalg::solver::Correction;
use certmdp_linalg::sparse::{ColumnIndices, CsrMatrix};
use certmdp_linalg::{BlockEpilogue, CsrView, LinearOperator, MinMax, OperatorProperties, apply_by_blocks};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    /// Five random columns per row: it mixes fast.
    Random,
    /// A random walk on a square grid: it mixes slowly.
    Grid,
    /// The same with one absorbing state.
    AbsorbingGrid,
    /// Seven contiguous columns around the diagonal.
    Banded,
    /// One random column per row.
    Deterministic,
}

pub const STRUCTURES: [Structure; 5] = [
    Structure::Random,
    Structure::Grid,
    Structure::AbsorbingGrid,
    Structure::Banded,
    Structure::Deterministic,
];

/// Sorts the entries, and merges those of one column.
pub fn canonicalize_row(mut row: Vec<(usize, f64)>) -> Vec<(usize, f64)> {
    row.sort_by_key(|&(column, _)| column);
    row.chunk_by(|a, b| a.0 == b.0)
        .map(|equal| (equal[0].0, equal.iter().map(|entry| entry.1).sum()))
        .collect()
}

/// An operator of `side * side` rows, with two candidates for each row.
pub struct TestOperator {
    matrix: CsrMatrix,
    row_indices: Vec<u32>,
    pub discount: f64,
    pub cpu: CpuContext,
    pub is_stored: bool,
}

impl TestOperator {
    pub fn new(structure: Structure, side: usize, discount: f64) -> Self {
        let (size, mut random) = (side * side, Pcg64::seed_from_u64(side as u64));
        let rows = (0..2 * size).map(|index| {
            let (row, x, y) = (index / 2, index / 2 / side, index / 2 % side);
            let columns: Vec<usize> = match structure {
                Structure::Random => (0..5).map(|_| random.random_range(0..size)).collect(),
                Structure::Deterministic => vec![random.random_range(0..size)],
                Structure::AbsorbingGrid if row == 0 => vec![0],
                Structure::Grid | Structure::AbsorbingGrid => {
                    [(x + 1, y), (x, y + 1), (x.saturating_sub(1), y), (x, y.saturating_sub(1))]
                        .map(|(x, y)| x.min(side - 1) * side + y.min(side - 1))
                        .into()
                }
                Structure::Banded => (row.saturating_sub(3)..size.min(row + 4)).collect(),
            };
            let weights = Vec::from_iter(columns.iter().map(|_| random.random_range(1.0..1.5)));
            let sum: f64 = weights.iter().sum();
            canonicalize_row(
                columns.into_iter().zip(weights).map(|(column, weight)| (column, weight / sum)).collect(),
            )
        });
        let mut matrix = CsrMatrix::from_rows(size, rows).unwrap();
        if structure == Structure::Banded {
            let first_columns = (0..2 * size).map(|index| (index / 2).saturating_sub(3) as u32).collect();
            let (row_starts, _, values) = matrix.parts();
            matrix = CsrMatrix::new(
                row_starts.to_vec(),
                ColumnIndices::Contiguous(first_columns),
                values.to_vec(),
                size,
            )
            .unwrap();
        }
        let row_indices = (0..size as u32).map(|row| 2 * row).collect();
        Self { matrix, row_indices, discount, cpu: CpuContext::default(), is_stored: true }
    }

    /// Selects the other candidate in every third row.
    pub fn change_rows(&mut self) {
        self.row_indices.iter_mut().step_by(3).for_each(|index| *index ^= 1);
    }

    /// A random solution and its right-hand side.
    pub fn generate_system(&self) -> (Vec<f64>, Vec<f64>) {
        let mut random = Pcg64::seed_from_u64(7);
        let size = self.row_indices.len();
        let solution =
            Vec::from_iter((0..size).map(|row| 3.0 + row as f64 / size as f64 + random.random::<f64>()));
        let negated = self.compute_residual(&vec![0.0; size], &solution).residual;
        (solution, negated.iter().map(|value| -value).collect())
    }

    /// A zero correction with the residual `rhs - (I - M) x`.
    pub fn compute_residual(&self, rhs: &[f64], x: &[f64]) -> Correction {
        let mut residual = vec![0.0; x.len()];
        self.apply(x, &mut residual);
        itertools::izip!(&mut residual, rhs, x).for_each(|(product, rhs, x)| *product += rhs - x);
        Correction {
            step: vec![0.0; x.len()],
            constant: 0.0,
            residual_range: MinMax::of(&residual),
            residual,
        }
    }

    fn view(&self) -> CsrView<'_> {
        CsrView { matrix: &self.matrix, row_indices: &self.row_indices }
    }
}

impl LinearOperator for TestOperator {
    fn properties(&self) -> OperatorProperties<'_> {
        OperatorProperties {
            row_count: self.row_indices.len(),
            global_row_count: self.row_indices.len(),
            discount: self.discount,
            mean_row_len: self.matrix.mean_row_len(),
            max_row_len: self.matrix.max_row_len(),
            is_contiguous: self.matrix.is_contiguous(),
            is_stored: self.is_stored,
            cpu: self.cpu,
            communicator: Communicator::SELF,
        }
    }

    fn apply(&self, x: &[f64], output: &mut [f64]) {
        self.apply_fused(x, output, &mut [], &|_, _, _| MinMax::EMPTY);
    }

    fn apply_fused(
        &self,
        x: &[f64],
        output: &mut [f64],
        auxiliary: &mut [f64],
        epilogue: &BlockEpilogue,
    ) -> MinMax {
        let multiply_block = |first_row: usize, x: &[f64], output: &mut [f64]| {
            for (row, output) in (first_row..).zip(output) {
                *output =
                    self.discount * self.view().entries(row).map(|(column, p)| p * x[column]).sum::<f64>();
            }
        };
        apply_by_blocks(&self.properties(), multiply_block, x, output, auxiliary, epilogue)
    }

    fn as_csr(&self) -> Option<CsrView<'_>> {
        self.is_stored.then(|| self.view())
    }
}

pub fn add_correction(correction: &Correction, x: &mut [f64]) {
    x.iter_mut().zip(&correction.step).for_each(|(x, step)| *x += step + correction.constant);
}

/// Cancels after `remaining_calls` sweeps and polls, and grants allocations up to `max_bytes`.
pub struct LimitedMonitor {
    pub remaining_calls: usize,
    pub max_bytes: usize,
}

impl Monitor for LimitedMonitor {
    fn record_sweep(&mut self, _: usize) -> Result<(), Interrupt> {
        self.poll()
    }

    fn poll(&mut self) -> Result<(), Interrupt> {
        self.remaining_calls = self.remaining_calls.checked_sub(1).ok_or(Interrupt::Cancelled)?;
        Ok(())
    }

    fn has_memory_for(&self, bytes: usize) -> bool {
        bytes <= self.max_bytes
    }
}
