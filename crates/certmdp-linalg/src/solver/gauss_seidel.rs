//! Hybrid symmetric Gauss-Seidel (Baker, Falgout, Kolev and Yang, 2011): Gauss-Seidel within each row block, and
//! Jacobi between blocks.
//!
//! Every few sweeps, the last two updates give one of two extrapolations:
//! - If they are nearly proportional, one slow mode remains, and its geometric series is summed (Aitken).
//! - A sweep reduces a constant error of 1 by a known vector `z`. After an update `c`, the error therefore lies between
//!   the minimum and the maximum of `c / z` (Porteus, 1975). The end nearest to 0 is added to `x`, and the width of the
//!   interval measures the progress.

use itertools::izip;

use super::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, SetupError, SolveContext, StoppingCriterion,
    compute_iterations_per_decade,
};
use crate::backend::{Communicator, Interrupt, vectorized, zeros};
use crate::sparse::row_block::RowBlock;
use crate::sparse::system::SystemMatrix;
use crate::tuning::gauss_seidel::*;
use crate::vector::dot;
use crate::{LinearOperator, MinMax, OperatorProperties};

/// Hybrid symmetric Gauss-Seidel. It needs a stored operator. A symmetric sweep counts as two iterations.
#[derive(Default)]
pub struct GaussSeidel {
    blocks: Vec<BlockWorkspace>,
}

#[derive(Default)]
struct BlockWorkspace {
    /// The block's part of the iterate, and copies of the entries that it reads from other blocks.
    x: Vec<f64>,
    halo_columns: Vec<u32>,
    /// `1 / z` for the block's rows.
    error_scales: Vec<f64>,
    /// The last two recorded updates, older first.
    updates: [Vec<f64>; 2],
}

/// Statistics of two consecutive updates `a` and `b`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct UpdateStatistics {
    /// The range of `b / z`.
    error_range: MinMax,
    /// The inner products `b.b`, `b.(a - b)` and `(a - b).(a - b)`.
    inner_products: [f64; 3],
    /// The minimum of `b / (a - b)` over increasing entries: the largest factor at which none overshoots.
    max_safe_factor: f64,
}

impl UpdateStatistics {
    const EMPTY: Self =
        Self { error_range: MinMax::EMPTY, inner_products: [0.0; 3], max_safe_factor: f64::INFINITY };

    fn merge(self, other: Self) -> Self {
        Self {
            error_range: self.error_range.union(other.error_range),
            inner_products: [0, 1, 2].map(|k| self.inner_products[k] + other.inner_products[k]),
            max_safe_factor: self.max_safe_factor.min(other.max_safe_factor),
        }
    }

    /// The multiple of the last update to add, if that would reduce later updates substantially.
    fn compute_extrapolation_factor(self) -> Option<f64> {
        let [update_norm2, cross_product, difference_norm2] = self.inner_products;
        // An entry that overshoots attracts the greedy policy, and then decays only at the rate of the discount.
        let is_single_mode =
            cross_product * cross_product / difference_norm2 > SINGLE_MODE_CORRELATION * update_norm2;
        let factor = (cross_product / difference_norm2).min(if is_single_mode {
            f64::INFINITY
        } else {
            self.max_safe_factor
        });
        let reduction = factor * (2.0 * cross_product - factor * difference_norm2);
        (factor > 0.0 && reduction > MIN_EXTRAPOLATION_REDUCTION * update_norm2).then_some(factor)
    }

    /// The constant to add to `x`.
    fn compute_shift(self) -> f64 {
        let shift = self.error_range.nearest_zero();
        if shift.abs() >= MIN_RELATIVE_SHIFT * self.error_range.span() { shift } else { 0.0 }
    }
}

impl BlockWorkspace {
    /// Zeroes the iterate, and computes `halo_columns` and `error_scales`.
    fn reset(&mut self, block: &RowBlock, properties: &OperatorProperties, has_absorbing_row: bool) {
        let (rows, row_sum) = (block.rows(), 1.0 - properties.discount);
        if (self.x.len(), self.error_scales.len()) != (properties.row_count, rows.len()) {
            let (x, updates) = (zeros(properties.row_count), [zeros(rows.len()), zeros(rows.len())]);
            *self = Self { x, halo_columns: Vec::new(), error_scales: zeros(rows.len()), updates };
        }
        self.halo_columns.drain(..).for_each(|column| self.x[column as usize] = 0.0);
        if rows.len() < properties.row_count {
            block.for_each_halo_column(|column| {
                if std::mem::replace(&mut self.x[column], 1.0) == 0.0 {
                    self.halo_columns.push(column as u32);
                }
            });
            self.halo_columns.iter().for_each(|&column| self.x[column as usize] = 0.0);
        }
        self.x[rows.clone()].fill(0.0);
        if has_absorbing_row {
            // An absorbing row is exact after one sweep, so there is no constant to find, and an estimate of `z` suffices.
            let is_only_block = rows.len() == properties.global_row_count;
            let factor = if is_only_block { RESIDUAL_PER_SCALED_UPDATE } else { 1.0 } / row_sum;
            self.error_scales
                .iter_mut()
                .zip(block.diagonals())
                .for_each(|(scale, diagonal)| *scale = diagonal * factor);
            return;
        }
        let mut rhs = std::mem::take(&mut self.updates[0]);
        rhs.fill(row_sum);
        self.sweep_symmetric(block, &rhs);
        self.updates[0] = rhs;
        for (scale, z) in self.error_scales.iter_mut().zip(&mut self.x[rows]) {
            *scale = 1.0 / std::mem::take(z);
        }
    }

    fn sweep_symmetric(&mut self, block: &RowBlock, rhs: &[f64]) {
        block.sweep::<true>(rhs, &mut self.x);
        block.sweep::<false>(rhs, &mut self.x);
    }

    /// Records the update times `inverse_scale`, so that its square neither overflows nor underflows.
    fn sweep_and_record(&mut self, block: &RowBlock, rhs: &[f64], inverse_scale: f64) {
        self.updates.swap(0, 1);
        self.updates[1].copy_from_slice(&self.x[block.rows()]);
        self.sweep_symmetric(block, rhs);
        let pairs = self.updates[1].iter_mut().zip(&self.x[block.rows()]);
        pairs.for_each(|(before, after)| *before = (after - *before) * inverse_scale);
    }

    #[inline(always)]
    fn compute_statistics(&mut self) -> UpdateStatistics {
        let [difference, update] = &mut self.updates;
        difference.iter_mut().zip(&*update).for_each(|(older, update)| *older -= update);
        let error_range = MinMax::of_pairs(update, &self.error_scales, |update, scale| update * scale);
        let inner_products = [dot(update, update), dot(update, difference), dot(difference, difference)];
        let threshold = MIN_RELATIVE_UPDATE * (inner_products[0] / update.len() as f64).sqrt();
        let safe_factor = |update: f64, difference: f64| {
            if (update > threshold) & (difference > 0.0) { update / difference } else { 1e100 }
        };
        UpdateStatistics {
            error_range,
            inner_products,
            max_safe_factor: MinMax::of_pairs(update, difference, safe_factor).low,
        }
    }
}

impl GaussSeidel {
    /// Copies halo entries between blocks. Off-rank products replace `previous_products` in `rhs`.
    fn exchange_halos(
        &mut self,
        system: &SystemMatrix,
        communicator: Communicator,
        rhs: &mut [f64],
        previous_products: &mut [f64],
    ) {
        let (blocks, block_len) = (&mut self.blocks, system.blocks()[0].rows().len());
        for reader in 0..blocks.len() {
            for k in 0..blocks[reader].halo_columns.len() {
                let column = blocks[reader].halo_columns[k] as usize;
                blocks[reader].x[column] = blocks[column / block_len].x[column];
            }
        }
        let read_local = |row: usize| blocks[row / block_len].x[row];
        system.off_rank().for_each_product(communicator, read_local, |entry, row, product| {
            rhs[row] += product - std::mem::replace(&mut previous_products[entry], product);
        });
    }
}

/// The number of symmetric sweeps before the next statistics, which cost about one sweep. It grows with
/// `iteration_count`, but not beyond the predicted end.
fn compute_batch_len(iteration_count: usize, predicted_iterations: f64) -> usize {
    let predicted_sweeps = if iteration_count == 0 { 0.0 } else { predicted_iterations / 2.0 + 1.0 };
    (MIN_BATCH_LEN + iteration_count / 4).min(MAX_BATCH_LEN).min(predicted_sweeps as usize).max(MIN_BATCH_LEN)
}

impl LinearSolver for GaussSeidel {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::GaussSeidel
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let block_count = context.workspace.assemble(operator)?.blocks().len();
        self.blocks.resize_with(block_count, BlockWorkspace::default);
        Ok(())
    }

    /// It does not detect stalls. The reported rate is that of the second half of `max_iterations`.
    fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        criterion: StoppingCriterion,
        context: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt> {
        let Correction { step, constant, residual: rhs, residual_range: range } = correction;
        let (properties, system) = (operator.properties(), &context.workspace.system);
        let OperatorProperties { discount, cpu, communicator, row_count, .. } = properties;
        let (blocks, row_sum, scale) = (system.blocks(), 1.0 - discount, range.span());
        let (block_len, mut off_rank_products) =
            (blocks[0].rows().len(), vec![0.0; system.off_rank().entry_count()]);
        let has_absorbing_row = communicator.any(system.has_absorbing_row(discount));
        cpu.parallelism.for_each(
            izip!(&mut self.blocks, blocks, rhs.chunks_mut(block_len)),
            |(workspace, block, rhs)| {
                workspace.reset(block, &properties, has_absorbing_row);
                rhs.iter_mut().for_each(|rhs| *rhs += SUBNORMAL_GUARD * scale);
            },
        );
        let (mut count, mut iterations_per_decade) = (0, 0.0);
        let (mut reference_count, mut reference_span) = (0, range.span());
        while range.span() > criterion.target_span && count < criterion.max_iterations {
            let mut statistics = UpdateStatistics::EMPTY;
            let predicted_iterations = iterations_per_decade * (range.span() / criterion.target_span).log10();
            for remaining in (0..compute_batch_len(count, predicted_iterations)).rev() {
                let sweep_block = |(workspace, block, rhs): (&mut BlockWorkspace, &RowBlock, &[f64])| {
                    match remaining {
                        0 | 1 => workspace.sweep_and_record(block, rhs, 1.0 / scale),
                        _ => workspace.sweep_symmetric(block, rhs),
                    }
                    match remaining {
                        0 => vectorized(
                            cpu.arch,
                            #[inline(always)]
                            || workspace.compute_statistics(),
                        ),
                        _ => UpdateStatistics::EMPTY,
                    }
                };
                let jobs = izip!(&mut self.blocks, blocks, rhs.chunks(block_len));
                statistics =
                    cpu.parallelism.fold(jobs, sweep_block, UpdateStatistics::EMPTY, UpdateStatistics::merge);
                self.exchange_halos(system, communicator, rhs, &mut off_rank_products);
                count += 2;
                context.monitor.record_sweep(row_count)?;
                context.monitor.record_sweep(row_count)?;
            }
            let statistics = communicator.all_reduce(statistics, UpdateStatistics::merge);
            *range = statistics.error_range.scaled(row_sum * scale);
            iterations_per_decade =
                compute_iterations_per_decade(count - reference_count, reference_span, range.span());
            if 2 * count <= criterion.max_iterations {
                (reference_count, reference_span) = (count, range.span());
            }
            let (factor, shift) = match statistics.compute_extrapolation_factor() {
                Some(factor) => (scale * factor, 0.0),
                None => (0.0, scale * statistics.compute_shift()),
            };
            if factor != 0.0 || shift != 0.0 {
                *constant += shift;
                cpu.parallelism.for_each(
                    izip!(&mut self.blocks, blocks, rhs.chunks_mut(block_len)),
                    |(workspace, block, rhs)| {
                        let BlockWorkspace { x, updates, error_scales, .. } = workspace;
                        for (x, rhs, update, error_scale) in
                            izip!(&mut x[block.rows()], rhs, &updates[1], &*error_scales)
                        {
                            // The last sweep has already added `z * shift`.
                            *x += factor * update - shift / error_scale;
                            *rhs -= shift * row_sum;
                        }
                    },
                );
                self.exchange_halos(system, communicator, rhs, &mut off_rank_products);
            }
        }
        for (workspace, block) in self.blocks.iter().zip(blocks) {
            step[block.rows()].copy_from_slice(&workspace.x[block.rows()]);
        }
        Ok(ConvergenceRate { iteration_count: count, iterations_per_decade, is_stalled: false })
    }
}
