//! Solves with a simplex basis whose entries may span many orders of magnitude.
//!
//! The columns are equilibrated and factorised by LU with complete pivoting. Iterative refinement with exact residuals
//! (Moler, 1967) then makes each component of a solution accurate relative to its own size.

use faer::linalg::solvers::FullPivLu;
use faer::prelude::Solve;
use faer::{Col, Mat};

use crate::exact_sum::ExactSum;

/// The range of magnitudes that a solve resolves without refinement.
const UNREFINED_RANGE: f64 = 1e4;
/// The decimal digits that a refinement is assumed to gain.
const DIGITS_PER_REFINEMENT: f64 = 10.0;
const MAX_REFINEMENTS: f64 = 32.0;

pub(super) struct Basis {
    matrix: Mat<f64>,
    /// Powers of two, by which the columns are divided before the factorisation.
    column_scales: Vec<f64>,
    factors: FullPivLu<f64>,
    refinement_count: usize,
}

impl Basis {
    /// `range` is the ratio of the largest to the smallest magnitude that solutions must resolve.
    pub(super) fn new(matrix: Mat<f64>, range: f64) -> Self {
        let refinement_count =
            ((range / UNREFINED_RANGE).log10() / DIGITS_PER_REFINEMENT).ceil().min(MAX_REFINEMENTS) as usize;
        let compute_scale = |column: faer::ColRef<f64>| {
            if refinement_count > 0 { column.norm_max().log2().floor().exp2() } else { 1.0 }
        };
        let column_scales: Vec<f64> = matrix.col_iter().map(compute_scale).collect();
        let scaled = Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| {
            matrix[(row, column)] / column_scales[column]
        });
        Self { matrix, column_scales, factors: scaled.full_piv_lu(), refinement_count }
    }

    pub(super) fn solve(&self, rhs: &[f64]) -> Vec<f64> {
        self.solve_refined(rhs, self.matrix.as_ref(), |residual| {
            let scaled = self.factors.solve(Col::from_fn(rhs.len(), |row| residual[row]));
            scaled.iter().zip(&self.column_scales).map(|(entry, scale)| entry / scale).collect()
        })
    }

    pub(super) fn solve_transpose(&self, rhs: &[f64]) -> Vec<f64> {
        self.solve_refined(rhs, self.matrix.transpose(), |residual| {
            let scaled = Col::from_fn(rhs.len(), |row| residual[row] / self.column_scales[row]);
            self.factors.solve_transpose(scaled).iter().copied().collect()
        })
    }

    fn solve_refined(
        &self,
        rhs: &[f64],
        matrix: faer::MatRef<f64>,
        solve_approximately: impl Fn(&[f64]) -> Vec<f64>,
    ) -> Vec<f64> {
        let mut correction = solve_approximately(rhs);
        let convert = |entries: &[f64]| -> Vec<ExactSum> {
            entries.iter().map(|&entry| ExactSum::from_iter([entry])).collect()
        };
        let (mut solution, mut residual) = (convert(&correction), convert(rhs));
        for _ in 0..self.refinement_count {
            for (row, residual) in residual.iter_mut().enumerate() {
                matrix
                    .row(row)
                    .iter()
                    .zip(&correction)
                    .for_each(|(&entry, &term)| residual.add_product(-entry, term));
            }
            correction = solve_approximately(&residual.iter().map(ExactSum::to_f64).collect::<Vec<_>>());
            solution.iter_mut().zip(&correction).for_each(|(sum, &term)| sum.add(term));
        }
        solution.iter().map(ExactSum::to_f64).collect()
    }

    /// How far each component of the `solution` for `rhs` can move per relative error in the data: the largest
    /// component or, with refinement, Skeel's componentwise bound `|inverse| (|matrix| |solution| + |rhs|)`.
    pub(super) fn compute_sensitivities(&self, rhs: &[f64], solution: &[f64]) -> Vec<f64> {
        let size = rhs.len();
        if self.refinement_count == 0 {
            return vec![solution.iter().fold(0.0, |largest, entry| entry.abs().max(largest)); size];
        }
        let mut sensitivities = vec![0.0; size];
        for (row, entry) in rhs.iter().enumerate() {
            let products = self.matrix.row(row).iter().zip(solution).map(|(a, b)| (a * b).abs());
            let mut perturbation = vec![0.0; size];
            perturbation[row] = entry.abs() + products.sum::<f64>();
            sensitivities
                .iter_mut()
                .zip(self.solve(&perturbation))
                .for_each(|(sum, term)| *sum += term.abs());
        }
        sensitivities
    }
}
