//! Richardson iteration: `x <- x + r`, `r <- M r` (Saad, *Iterative Methods for Sparse Linear Systems*, 2003, ch. 4).
//!
//! The span of `r` contracts at the mixing rate of the chain. When `r` has one sign, the geometric series of its
//! constant part is summed at once, as in the extrapolation of MacQueen (1966).

use super::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, SetupError, SolveContext, StoppingCriterion,
    compute_iterations_per_decade,
};
use crate::backend::Interrupt;
use crate::sparse::ell::EllMatrixF32;
use crate::tuning::richardson::{F32_RELATIVE_TARGET, MAX_PREDICTED_DECADES, MIN_F32_SWEEPS};
use crate::{LinearOperator, MinMax, apply_with_epilogue};

/// When [`Richardson`] converts a stored operator to single-precision ELLPACK format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinglePrecision {
    /// Never.
    Never,
    /// Once the observed rate predicts enough further sweeps to amortise the conversion.
    WhenAmortized,
    /// At once if the columns are not contiguous, since gathers gain from the first sweep. Otherwise when amortised.
    Eager,
}

/// Richardson iteration. It supports every operator.
pub struct Richardson {
    single_precision: SinglePrecision,
    ell: Option<EllMatrixF32>,
}

impl Richardson {
    /// Allocates nothing.
    pub fn new(single_precision: SinglePrecision) -> Self {
        Self { single_precision, ell: None }
    }

    fn convert_to_ell(&mut self, operator: &dyn LinearOperator) {
        self.ell = operator.as_csr().and_then(|view| EllMatrixF32::new(view, &operator.properties()));
    }
}

impl LinearSolver for Richardson {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::Richardson
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        _: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let properties = operator.properties();
        self.ell.take_if(|ell| {
            !operator.as_csr().is_some_and(|view| ell.is_compatible(view, properties.discount))
        });
        if self.single_precision == SinglePrecision::Eager {
            self.single_precision = SinglePrecision::WhenAmortized;
            if !properties.is_contiguous {
                self.convert_to_ell(operator);
            }
        }
        Ok(())
    }

    /// It stalls if `max_stalled_iterations` sweeps do not reduce the span by a factor of 10.
    fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        mut criterion: StoppingCriterion,
        context: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt> {
        let initial_span = correction.residual_range.span();
        let ell = self.ell.as_mut().filter(|_| initial_span > criterion.target_span);
        if ell.is_some() {
            criterion.target_span = criterion.target_span.max(F32_RELATIVE_TARGET * initial_span);
        }
        let rate = iterate(operator, ell, correction, criterion, context)?;
        let remaining_decades =
            (correction.residual_range.span() / criterion.final_span).log10().min(MAX_PREDICTED_DECADES);
        if self.single_precision != SinglePrecision::Never
            && self.ell.is_none()
            && !rate.is_stalled
            && rate.iterations_per_decade * remaining_decades >= MIN_F32_SWEEPS
        {
            self.convert_to_ell(operator);
        }
        Ok(rate)
    }
}

fn iterate(
    operator: &dyn LinearOperator,
    mut ell: Option<&mut EllMatrixF32>,
    correction: &mut Correction,
    criterion: StoppingCriterion,
    context: &mut SolveContext,
) -> Result<ConvergenceRate, Interrupt> {
    let StoppingCriterion { target_span, max_iterations, max_stalled_iterations, .. } = criterion;
    let Correction { step, constant, residual, residual_range: range } = correction;
    let (properties, initial_span) = (operator.properties(), range.span());
    let (discount, mut next) = (properties.discount, context.workspace.take_vector(step.len()));
    let mut extract_shift = |range: MinMax| {
        *constant += range.nearest_zero() / (1.0 - discount);
        range.nearest_zero()
    };
    if let (Some(ell), Some(view)) = (&mut ell, operator.as_csr()) {
        let shift = extract_shift(*range);
        *range = range.shifted(-shift);
        ell.load(view, &properties, residual, shift, range.magnitude());
    }
    let (mut count, mut iterations_per_decade) = (0, 0.0);
    let (mut last_decade_count, mut last_decade_span) = (0, initial_span);
    while range.span() > target_span
        && count < max_iterations
        && count - last_decade_count < max_stalled_iterations
    {
        let shift = extract_shift(*range);
        if let Some(ell) = &mut ell {
            *range = ell.sweep(&properties, shift, step);
        } else {
            let predicted_count: f64 = iterations_per_decade * (range.span() / target_span).log10();
            operator
                .prepare_products(predicted_count.min(max_stalled_iterations.saturating_sub(count) as f64));
            *range = apply_with_epilogue(
                operator,
                residual,
                &mut next,
                step,
                #[inline(always)]
                |rows, next, step| {
                    step.iter_mut()
                        .zip(&residual[rows])
                        .for_each(|(step, residual)| *step += residual - shift);
                    next.iter_mut().for_each(|next| *next -= discount * shift);
                    MinMax::of(next)
                },
            );
            std::mem::swap(residual, &mut next);
        }
        count += 1;
        iterations_per_decade = compute_iterations_per_decade(count, initial_span, range.span());
        if range.span() <= 0.1 * last_decade_span {
            (last_decade_count, last_decade_span) = (count, range.span());
        }
        context.monitor.record_sweep(step.len())?;
    }
    if let Some(ell) = ell {
        ell.store_residual(&properties, residual);
    }
    // Adding the last residual advances `x` by one more iteration without a product.
    let shift = extract_shift(*range);
    step.iter_mut().zip(&*residual).for_each(|(step, residual)| *step += residual - shift);
    context.workspace.recycle_vectors([next]);
    let is_stalled = range.span() > target_span && count < max_iterations;
    Ok(ConvergenceRate { iteration_count: count, iterations_per_decade, is_stalled })
}
