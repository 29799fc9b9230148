//! The matrix `M` in single-precision ELLPACK format, with the residual vectors of Richardson iteration.
//!
//! Richardson sweeps are memory-bound, and single precision halves both the matrix and the gathered vector. Every row
//! has a fixed slot, so a new row selection rewrites only the rows that change.

#![allow(unsafe_code)]

use itertools::izip;

use super::ColumnIndices;
use crate::backend::{compute_block_len, vectorized, zeros};
use crate::tuning::ell::{ENTRY_COUNTS, MAX_PADDING_RATIO, MIN_PROBABILITY};
use crate::{CsrView, MinMax, OperatorProperties};

/// Contiguous rows are padded to a multiple of this SIMD width.
const LANES: usize = 8;

/// Invariant: every entry of `columns` is an index of both `residuals`.
pub(crate) struct EllMatrixF32 {
    matrix_id: u64,
    discount: f64,
    width: usize,
    /// For each slot, 1 plus the index of the source row that it holds; 0 if it is empty.
    loaded_rows: Vec<u32>,
    /// `width` columns for each row, or only the first column if rows are contiguous.
    columns: Vec<u32>,
    weights: Vec<f32>,
    /// The current and the next residual, with global indices. `width` trailing zeros cover padded contiguous rows.
    residuals: [Vec<f32>; 2],
    /// The true residual is `scale` times the stored one, which keeps that within the range of `f32`.
    scale: f64,
}

impl EllMatrixF32 {
    /// `None` if the padding would be excessive, or the matrix is too small or too large. Collective.
    pub(crate) fn new(view: CsrView, properties: &OperatorProperties) -> Option<Self> {
        let (matrix, row_count, communicator) = (view.matrix, view.row_count(), properties.communicator);
        let width = matrix.max_row_len().next_multiple_of(if matrix.is_contiguous() { LANES } else { 2 });
        let is_suitable = (width * matrix.row_count()) as f64
            <= MAX_PADDING_RATIO * matrix.entry_count() as f64
            && ENTRY_COUNTS.contains(&(row_count * width));
        (!communicator.any(!is_suitable)).then(|| Self {
            matrix_id: matrix.id(),
            discount: properties.discount,
            width,
            loaded_rows: zeros(row_count),
            columns: zeros(if matrix.is_contiguous() { row_count } else { row_count * width }),
            weights: zeros(row_count * width),
            residuals: [(); 2].map(|()| communicator.allocate_global(matrix.column_count() + width)),
            scale: 1.0,
        })
    }

    /// Whether `view` differs at most in its selection of rows from the one given to [`new`](Self::new).
    pub(crate) fn is_compatible(&self, view: CsrView, discount: f64) -> bool {
        (self.matrix_id, self.discount, self.loaded_rows.len())
            == (view.matrix.id(), discount, view.row_count())
    }

    /// Loads the rows of `view`, and the residual `residual - shift`, whose magnitude is `scale`.
    pub(crate) fn load(
        &mut self,
        view: CsrView,
        properties: &OperatorProperties,
        residual: &[f64],
        shift: f64,
        scale: f64,
    ) {
        let OperatorProperties { discount, cpu, communicator, .. } = *properties;
        // This upholds the invariant: `residuals` was sized for this matrix.
        assert!(self.is_compatible(view, discount));
        let (row_count, width, (_, source_columns, probabilities)) =
            (view.row_count(), self.width, view.matrix.parts());
        let (block_len, columns_per_row) =
            (compute_block_len(row_count, row_count * width), self.columns.len() / row_count);
        self.scale = scale;
        let jobs = izip!(
            view.row_indices.chunks(block_len),
            self.loaded_rows.chunks_mut(block_len),
            self.columns.chunks_mut(block_len * columns_per_row),
            self.weights.chunks_mut(block_len * width),
            residual.chunks(block_len),
            self.residuals[0][communicator.first_index()..][..row_count].chunks_mut(block_len)
        );
        cpu.parallelism.for_each(jobs, |(row_indices, loaded_rows, columns, weights, residual, scaled)| {
            scaled
                .iter_mut()
                .zip(residual)
                .for_each(|(scaled, residual)| *scaled = ((residual - shift) / scale) as f32);
            for (&row, loaded_row, columns, weights) in izip!(
                row_indices,
                loaded_rows,
                columns.chunks_exact_mut(columns_per_row),
                weights.chunks_exact_mut(width)
            ) {
                if std::mem::replace(loaded_row, row + 1) == row + 1 {
                    continue;
                }
                let range = view.matrix.row_range(row as usize);
                match source_columns {
                    ColumnIndices::Explicit(indices) => {
                        columns[..range.len()].copy_from_slice(&indices[range.clone()])
                    }
                    ColumnIndices::Contiguous(first_columns) => columns[0] = first_columns[row as usize],
                }
                weights[range.len()..].fill(0.0);
                for (weight, &probability) in weights.iter_mut().zip(&probabilities[range]) {
                    *weight =
                        if probability > MIN_PROBABILITY { (discount * probability) as f32 } else { 0.0 };
                }
            }
        });
    }

    /// With `r = residual - shift`: adds `r` to `step`, and sets the residual to `M r`. Returns its range.
    pub(crate) fn sweep(&mut self, properties: &OperatorProperties, shift: f64, step: &mut [f64]) -> MinMax {
        let OperatorProperties { discount, cpu, communicator, .. } = *properties;
        let (row_count, width, scale) = (self.loaded_rows.len(), self.width, self.scale);
        let (block_len, columns_per_row) =
            (compute_block_len(row_count, row_count * width), self.columns.len() / row_count);
        let ([residual, next], first_index) = (&mut self.residuals, communicator.first_index());
        let product_shift = (discount * shift / scale) as f32;
        communicator.update_halo(residual);
        let sweep_block = |(block, (step, next)): (usize, (&mut [f64], &mut [f32]))| {
            let first_row = block * block_len;
            let (columns, weights) =
                (&self.columns[first_row * columns_per_row..], &self.weights[first_row * width..]);
            vectorized(
                cpu.arch,
                #[inline(always)]
                || {
                    let rows = EllBlock { columns, weights, x: residual, product_shift };
                    // SAFETY: by the invariant, every column is an index of `residual`.
                    let range = unsafe {
                        // Constant widths let the compiler unroll the loop.
                        match columns_per_row {
                            1 => rows.multiply_contiguous(width, next),
                            2 => rows.multiply_gathered(2, next),
                            4 => rows.multiply_gathered(4, next),
                            6 => rows.multiply_gathered(6, next),
                            8 => rows.multiply_gathered(8, next),
                            10 => rows.multiply_gathered(10, next),
                            _ => rows.multiply_gathered(width, next),
                        }
                    };
                    let scaled = &residual[first_index + first_row..];
                    step.iter_mut()
                        .zip(scaled)
                        .for_each(|(step, &scaled)| *step += scale * f64::from(scaled) - shift);
                    range
                },
            )
        };
        let jobs = step
            .chunks_mut(block_len)
            .zip(next[first_index..][..row_count].chunks_mut(block_len))
            .enumerate();
        let range = cpu.parallelism.fold(jobs, sweep_block, MinMax::EMPTY, MinMax::union);
        self.residuals.swap(0, 1);
        communicator.union(range).scaled(scale)
    }

    /// Writes the residual in double precision.
    pub(crate) fn store_residual(&self, properties: &OperatorProperties, residual: &mut [f64]) {
        let scaled = &self.residuals[0][properties.communicator.first_index()..];
        residual
            .iter_mut()
            .zip(scaled)
            .for_each(|(residual, &scaled)| *residual = self.scale * f64::from(scaled));
    }
}

/// The operands of `output = M x - product_shift` for consecutive rows.
struct EllBlock<'a> {
    columns: &'a [u32],
    weights: &'a [f32],
    x: &'a [f32],
    product_shift: f32,
}

impl EllBlock<'_> {
    #[inline(always)]
    fn multiply_contiguous(&self, width: usize, output: &mut [f32]) -> MinMax {
        let rows = self.columns.iter().zip(self.weights.chunks_exact(width));
        self.write_products(
            rows,
            output,
            #[inline(always)]
            |(&first_column, weights)| {
                let (x, mut sums) = (&self.x[first_column as usize..][..width], [0.0; LANES]);
                for (weights, x) in weights.as_chunks::<LANES>().0.iter().zip(x.as_chunks::<LANES>().0) {
                    (0..LANES).for_each(|lane| sums[lane] += weights[lane] * x[lane]);
                }
                let [a, b, c, d, e, f, g, h] = sums;
                ((a + e) + (c + g)) + ((b + f) + (d + h))
            },
        )
    }

    /// # Safety
    /// Every column is an index of `x`.
    #[inline(always)]
    unsafe fn multiply_gathered(&self, width: usize, output: &mut [f32]) -> MinMax {
        // SAFETY: guaranteed by the caller.
        let load = |column: u32| unsafe { *self.x.get_unchecked(column as usize) };
        let rows = self.columns.chunks_exact(width).zip(self.weights.chunks_exact(width));
        self.write_products(
            rows,
            output,
            #[inline(always)]
            |(columns, weights)| {
                let pairs = weights.as_chunks::<2>().0.iter().zip(columns.as_chunks::<2>().0);
                pairs.fold(-0.0, |sum, (&[p, q], &[a, b])| sum + (p * load(a) + q * load(b)))
            },
        )
    }

    /// Returns the range of `output`. It can miss a NaN, which `Correction::add_to` detects.
    #[inline(always)]
    fn write_products<R>(
        &self,
        rows: impl Iterator<Item = R>,
        output: &mut [f32],
        product: impl Fn(R) -> f32,
    ) -> MinMax {
        let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
        for (output, row) in output.iter_mut().zip(rows) {
            let value = product(row) - self.product_shift;
            (*output, low, high) =
                (value, if value < low { value } else { low }, if value > high { value } else { high });
        }
        MinMax { low: low.into(), high: high.into() }
    }
}
