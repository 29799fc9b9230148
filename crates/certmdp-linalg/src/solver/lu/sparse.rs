//! Sparse LU factorisation by faer, with COLAMD ordering (Davis, Gilbert, Larimore and Ng, 2004): of the whole matrix
//! as a direct solver, and of the matrix without its small entries as a preconditioner.

use faer::prelude::Solve;
use faer::sparse::linalg::cholesky::{SymmetricOrdering, factorize_symbolic_cholesky};
use faer::sparse::linalg::solvers::Lu;
use faer::sparse::{Pair, SparseColMat, SymbolicSparseColMat, Triplet};
use faer::{ColMut, Side};

use super::{generate_triplets, get_local_view};
use crate::backend::{Interrupt, Monitor, run_detached};
use crate::operator::OperatorKey;
use crate::solver::amg::READS_PER_ROW;
use crate::solver::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, OPERATOR_NOT_SET, Preconditioner,
    SetupError, SolveContext, StoppingCriterion,
};
use crate::tuning::lu::{BYTES_PER_FILL_ENTRY, DROP_TOLERANCE, MAX_FILL, MAX_INLINE_ROWS, MAX_SPARSE_ROWS};
use crate::{CsrView, LinearOperator};

/// Sparse LU. It needs a locally stored operator.
#[derive(Default)]
pub struct SparseLu {
    factors: Option<(OperatorKey, Lu<usize, f64>)>,
}

impl LinearSolver for SparseLu {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::SparseLu
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let (view, discount) = get_local_view(operator)?;
        self.factors.take_if(|(key, _)| !key.matches(view, discount));
        if self.factors.is_none() {
            self.factors = Some((
                OperatorKey::new(view, discount),
                compute_factors(view, discount, 0.0, context.monitor)?,
            ));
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
        correction.solve_directly(|x| factors.solve_in_place(ColMut::from_slice_mut(x)));
        Ok(ConvergenceRate::default())
    }
}

/// Preconditions by the exact LU factors of the matrix without its small entries. It needs a locally stored operator.
#[derive(Default)]
pub struct ThresholdLu {
    factors: Option<Lu<usize, f64>>,
}

impl Preconditioner for ThresholdLu {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::GcrThresholdLu
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        self.factors = None;
        let (view, discount) = get_local_view(operator)?;
        context.workspace.assemble(operator)?;
        self.factors = Some(compute_factors(view, discount, DROP_TOLERANCE, context.monitor)?);
        Ok(())
    }

    fn apply(
        &mut self,
        _: &dyn LinearOperator,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        context: &mut SolveContext,
    ) -> Result<usize, Interrupt> {
        x.copy_from_slice(rhs);
        self.factors.as_ref().expect(OPERATOR_NOT_SET).solve_in_place(ColMut::from_slice_mut(x));
        context.workspace.system.multiply(x, a_x);
        // It counts as much as one level of an AMG cycle.
        Ok(READS_PER_ROW * x.len())
    }
}

fn compute_factors(
    view: CsrView,
    discount: f64,
    drop_tolerance: f64,
    monitor: &mut dyn Monitor,
) -> Result<Lu<usize, f64>, SetupError> {
    let size = view.row_count();
    let entry_count: usize =
        view.row_indices.iter().map(|&row| 1 + view.matrix.row_range(row as usize).len()).sum();
    if size > MAX_SPARSE_ROWS || !monitor.has_memory_for(BYTES_PER_FILL_ENTRY * entry_count) {
        return Err(SetupError::TooLarge);
    }
    let fits = |fill: usize, monitor: &dyn Monitor| {
        fill <= MAX_FILL && monitor.has_memory_for(BYTES_PER_FILL_ENTRY * fill)
    };
    let triplets = || generate_triplets(view, discount, drop_tolerance);
    if !fits(size * size / 2, monitor) {
        let upper =
            Vec::from_iter(triplets().map(|(row, column, _)| Pair::new(row.min(column), row.max(column))));
        let fill = run_interruptibly(size, monitor, move || count_cholesky_fill(size, &upper))?;
        if !fits(fill, monitor) {
            return Err(SetupError::TooLarge);
        }
    }
    let triplets = Vec::from_iter(triplets().map(|(row, column, value)| Triplet::new(row, column, value)));
    run_interruptibly(size, monitor, move || {
        SparseColMat::try_new_from_triplets(size, size, &triplets).ok()?.sp_lu().ok()
    })
}

/// The number of entries in the Cholesky factor of the symmetrised pattern, whose upper triangle is `upper`.
fn count_cholesky_fill(size: usize, upper: &[Pair<usize, usize>]) -> Option<usize> {
    let (pattern, _) = SymbolicSparseColMat::try_new_from_indices(size, size, upper).ok()?;
    let symbolic = factorize_symbolic_cholesky(
        pattern.as_ref(),
        Side::Upper,
        SymmetricOrdering::Amd,
        Default::default(),
    );
    Some(symbolic.ok()?.len_val())
}

/// faer's routines cannot be cancelled, so they run on their own thread unless `row_count` is small.
fn run_interruptibly<R: Send + 'static>(
    row_count: usize,
    monitor: &mut dyn Monitor,
    routine: impl FnOnce() -> Option<R> + Send + 'static,
) -> Result<R, SetupError> {
    let result =
        if row_count <= MAX_INLINE_ROWS { routine() } else { run_detached(monitor, routine)?.flatten() };
    result.ok_or(SetupError::TooLarge)
}
