//! The preconditioners of [`Gcr`](super::Gcr).

use super::{LinearSolverKind, SetupError, SolveContext};
use crate::backend::Interrupt;
use crate::{LinearOperator, MinMax, apply_with_epilogue};

/// An approximate inverse of `A = I - M`. It need not be linear.
pub trait Preconditioner {
    /// The kind of GCR with this preconditioner.
    fn kind(&self) -> LinearSolverKind;

    /// Builds the preconditioner.
    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError>;

    /// Writes an approximation of `A^-1 rhs` to `x`, and `A x` to `a_x`. Returns the number of rows read.
    fn apply(
        &mut self,
        operator: &dyn LinearOperator,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        context: &mut SolveContext,
    ) -> Result<usize, Interrupt>;
}

/// Preconditions by [`LinearOperator::relax`]. It supports every operator.
pub struct Relaxation;

impl Preconditioner for Relaxation {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::GcrRelaxation
    }

    fn set_operator(&mut self, _: &dyn LinearOperator, _: &mut SolveContext) -> Result<(), SetupError> {
        Ok(())
    }

    fn apply(
        &mut self,
        operator: &dyn LinearOperator,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        _: &mut SolveContext,
    ) -> Result<usize, Interrupt> {
        operator.relax(rhs, x);
        apply_with_epilogue(
            operator,
            x,
            a_x,
            &mut [],
            #[inline(always)]
            |rows, product, _| {
                product.iter_mut().zip(&x[rows]).for_each(|(product, x)| *product = x - *product);
                MinMax::EMPTY
            },
        );
        // A symmetric sweep and a product.
        Ok(3 * x.len())
    }
}

/// Uses `P` for each operator that it accepts, and `F` for the others.
#[derive(Default)]
pub struct WithFallback<P, F> {
    primary: P,
    fallback: Option<F>,
}

impl<P: Preconditioner, F: Preconditioner + Default> Preconditioner for WithFallback<P, F> {
    fn kind(&self) -> LinearSolverKind {
        self.fallback.as_ref().map_or(self.primary.kind(), F::kind)
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        self.fallback = None;
        match self.primary.set_operator(operator, context) {
            Err(SetupError::Unsupported | SetupError::TooLarge) => {
                self.fallback.insert(F::default()).set_operator(operator, context)
            }
            result => result,
        }
    }

    fn apply(
        &mut self,
        operator: &dyn LinearOperator,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        context: &mut SolveContext,
    ) -> Result<usize, Interrupt> {
        match &mut self.fallback {
            Some(fallback) => fallback.apply(operator, rhs, x, a_x, context),
            None => self.primary.apply(operator, rhs, x, a_x, context),
        }
    }
}
