//! The restarted generalised conjugate residual method, GCR (Eisenstat, Elman and Schultz, 1983).
//!
//! Each iteration minimises the residual's 2-norm over the search directions since the last restart, so that norm never
//! grows. Unlike BiCGSTAB, GCR allows a nonlinear preconditioner.
//!
//! The constant vector is the slowest mode. If the stationary distribution is concentrated, removing that error would
//! first increase the residual's norm. So the residual's mean is deflated, and solved for exactly at the end.

use super::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, Preconditioner, SetupError, SolveContext,
    StoppingCriterion, compute_iterations_per_decade,
};
use crate::backend::{Interrupt, vectorized};
use crate::tuning::gcr::{MAX_DEFLATED_DISCOUNT, MIN_POLLED_ROWS};
use crate::{LinearOperator, MinMax, OperatorProperties, vector};

/// Preconditioned GCR. It supports the operators that `P` supports.
pub struct Gcr<P> {
    preconditioner: P,
    /// The version of the assembled matrix for which `preconditioner` was built.
    matrix_version: Option<u64>,
    is_deflated: bool,
}

struct SearchDirection {
    direction: Vec<f64>,
    /// `A direction`, less `mean`.
    a_direction: Vec<f64>,
    norm2: f64,
    mean: f64,
}

impl<P> Gcr<P> {
    /// Allocates nothing.
    pub fn new(preconditioner: P) -> Self {
        Self { preconditioner, matrix_version: None, is_deflated: true }
    }
}

impl<P: Preconditioner> LinearSolver for Gcr<P> {
    fn kind(&self) -> LinearSolverKind {
        self.preconditioner.kind()
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let (properties, system) = (operator.properties(), context.workspace.assemble(operator).ok());
        // An absorbing row determines the constant error, so there is nothing to deflate.
        self.is_deflated = system.filter(|_| properties.is_stored_locally()).is_none_or(|system| {
            properties.discount < MAX_DEFLATED_DISCOUNT && !system.has_absorbing_row(properties.discount)
        });
        let version = system.map(|system| system.version());
        if version.is_none() || version != self.matrix_version {
            self.matrix_version = None;
            self.preconditioner.set_operator(operator, context)?;
            self.matrix_version = version;
        }
        Ok(())
    }

    /// It stalls if `max_stalled_iterations` iterations do not halve the residual's norm, and restarts after half as many.
    fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        criterion: StoppingCriterion,
        context: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt> {
        let StoppingCriterion { target_span, max_iterations, max_stalled_iterations, .. } = criterion;
        let Correction { step, constant, residual, residual_range: range } = correction;
        let OperatorProperties { row_count, global_row_count, discount, cpu, communicator, .. } =
            operator.properties();
        // A residual of magnitude 1 keeps the inner products from overflowing or underflowing.
        let (scale, initial_span) = (range.magnitude(), range.span());
        if scale == 0.0 {
            return Ok(ConvergenceRate::default());
        }
        residual.iter_mut().for_each(|residual| *residual /= scale);
        let dot = |left: &[f64], right: &[f64]| {
            communicator.sum(vectorized(
                cpu.arch,
                #[inline(always)]
                || vector::dot(left, right),
            ))
        };
        let add_multiple = |target: &mut [f64], factor: f64, source: &[f64]| {
            vectorized(
                cpu.arch,
                #[inline(always)]
                || vector::add_multiple(target, factor, source),
            )
        };
        let remove_mean = |values: &mut [f64]| {
            if !self.is_deflated {
                return 0.0;
            }
            let mean = communicator.sum(vector::sum(values)) / global_row_count as f64;
            values.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let recycle_basis = |basis: &mut Vec<SearchDirection>, context: &mut SolveContext| {
            context
                .workspace
                .recycle_vectors(basis.drain(..).flat_map(|old| [old.direction, old.a_direction]));
        };
        let mut residual_mean = remove_mean(residual);
        *range = range.shifted(-scale * residual_mean);
        let (mut basis, mut count) = (Vec::new(), 0);
        let (mut last_halving_count, mut last_halving_norm2) = (0, dot(residual, residual));
        while range.span() > target_span
            && count < max_iterations
            && count - last_halving_count < max_stalled_iterations
        {
            if basis.len() == max_stalled_iterations / 2 {
                recycle_basis(&mut basis, context);
            }
            let (mut direction, mut a_direction) =
                (context.workspace.take_vector(row_count), context.workspace.take_vector(row_count));
            let rows_read =
                self.preconditioner.apply(operator, residual, &mut direction, &mut a_direction, context)?;
            let mut mean = remove_mean(&mut a_direction);
            for old in &basis {
                let beta = dot(&a_direction, &old.a_direction) / old.norm2;
                mean -= beta * old.mean;
                add_multiple(&mut direction, -beta, &old.direction);
                add_multiple(&mut a_direction, -beta, &old.a_direction);
                if global_row_count >= MIN_POLLED_ROWS {
                    context.monitor.poll()?;
                }
            }
            let norm2 = dot(&a_direction, &a_direction);
            let alpha = dot(&a_direction, residual) / norm2;
            if !alpha.is_finite() {
                break;
            }
            add_multiple(step, scale * alpha, &direction);
            add_multiple(residual, -alpha, &a_direction);
            residual_mean -= alpha * mean;
            basis.push(SearchDirection { direction, a_direction, norm2, mean });
            (*range, count) = (communicator.union(MinMax::of(residual)).scaled(scale), count + 1);
            let residual_norm2 = dot(residual, residual);
            if residual_norm2 <= last_halving_norm2 / 4.0 {
                (last_halving_count, last_halving_norm2) = (count, residual_norm2);
            }
            context.monitor.record_sweep(rows_read)?;
        }
        *constant += (scale * residual_mean + range.nearest_zero()) / (1.0 - discount);
        recycle_basis(&mut basis, context);
        Ok(ConvergenceRate {
            iteration_count: count,
            iterations_per_decade: compute_iterations_per_decade(count, initial_span, range.span()),
            is_stalled: range.span() > target_span && count < max_iterations,
        })
    }
}
