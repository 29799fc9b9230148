//! Dense right-looking block LU factorisation (Golub and Van Loan, *Matrix Computations*, 2013, section 3.2.11).
//!
//! `I - M` is strictly diagonally dominant, so elimination is stable without pivoting. The block operations are faer's.
//! The loop over blocks is here so that the factorisation can be interrupted.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, Mat, MatMut, Par};

use super::{generate_triplets, get_local_view};
use crate::LinearOperator;
use crate::backend::{Interrupt, Poller};
use crate::operator::OperatorKey;
use crate::solver::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, OPERATOR_NOT_SET, SetupError, SolveContext,
    StoppingCriterion,
};
use crate::tuning::lu::{DENSE_BLOCK_SIZES, DENSE_UPDATE_COLUMNS, MAX_DENSE_ROWS};

/// Dense LU. It needs a locally stored operator.
#[derive(Default)]
pub struct DenseLu {
    /// The unit lower factor and the upper factor, in one matrix.
    factors: Option<(OperatorKey, Mat<f64>)>,
}

impl LinearSolver for DenseLu {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::DenseLu
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let (view, discount) = get_local_view(operator)?;
        self.factors.take_if(|(key, _)| !key.matches(view, discount));
        if self.factors.is_none() {
            let size = view.row_count();
            if size > MAX_DENSE_ROWS || !context.monitor.has_memory_for(size_of::<f64>() * size * size) {
                return Err(SetupError::TooLarge);
            }
            let mut matrix = Mat::zeros(size, size);
            generate_triplets(view, discount, 0.0)
                .for_each(|(row, column, value)| matrix[(row, column)] += value);
            factor_in_place(matrix.as_mut(), &DENSE_BLOCK_SIZES, &mut Poller::new(context.monitor))?;
            self.factors = Some((OperatorKey::new(view, discount), matrix));
        }
        Ok(())
    }

    fn solve(
        &mut self,
        _: &dyn LinearOperator,
        correction: &mut Correction,
        _: StoppingCriterion,
        _: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt> {
        let (_, factors) = self.factors.as_ref().expect(OPERATOR_NOT_SET);
        correction.solve_directly(|x| {
            let mut x = ColMut::from_slice_mut(x).as_mat_mut();
            solve_unit_lower_triangular_in_place(factors.as_ref(), x.rb_mut(), Par::Seq);
            solve_upper_triangular_in_place(factors.as_ref(), x, Par::Seq);
        });
        Ok(ConvergenceRate::default())
    }
}

/// Uses the first of `block_sizes`, and factors each diagonal block with the remaining ones. The last must be 1.
fn factor_in_place(
    mut matrix: MatMut<f64>,
    block_sizes: &[usize],
    poller: &mut Poller,
) -> Result<(), Interrupt> {
    let Some((&block_size, inner_sizes)) = block_sizes.split_first() else { return Ok(()) };
    while matrix.nrows() > 0 {
        let size = block_size.min(matrix.nrows());
        let (mut diagonal, mut upper, mut lower, mut trailing) = matrix.split_at_mut(size, size);
        factor_in_place(diagonal.rb_mut(), inner_sizes, poller)?;
        solve_unit_lower_triangular_in_place(diagonal.rb(), upper.rb_mut(), Par::Seq);
        solve_lower_triangular_in_place(diagonal.rb().transpose(), lower.rb_mut().transpose_mut(), Par::Seq);
        for first in (0..trailing.ncols()).step_by(DENSE_UPDATE_COLUMNS) {
            let width = DENSE_UPDATE_COLUMNS.min(trailing.ncols() - first);
            matmul(
                trailing.rb_mut().subcols_mut(first, width),
                Accum::Add,
                lower.rb(),
                upper.rb().subcols(first, width),
                -1.0,
                Par::Seq,
            );
            poller.add_work(lower.nrows() * size * width)?;
        }
        matrix = trailing;
    }
    Ok(())
}
