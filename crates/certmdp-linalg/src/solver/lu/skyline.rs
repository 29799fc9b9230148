//! Skyline (envelope) LU factorisation (Jennings, 1966).
//!
//! The matrix is diagonally dominant and needs no pivoting. The factors then lie between the diagonal and the first
//! entry of each row and each column, so their cost is known in advance.

use super::get_local_view;
use crate::LinearOperator;
use crate::backend::{Interrupt, Poller, vectorized};
use crate::solver::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, OPERATOR_NOT_SET, SetupError, SolveContext,
    StoppingCriterion,
};
use crate::sparse::system::SystemMatrix;
use crate::tuning::skyline::{ENTRY_OVERHEAD, SAMPLE_COUNT};
use crate::vector::dot;

/// Skyline LU of the matrix with single-precision weights. It needs a locally stored operator.
pub struct SkylineLu {
    /// The maximum cost of a factorisation, in Gauss-Seidel sweeps.
    pub max_cost_in_sweeps: usize,
    /// With the version of the assembled matrix.
    factors: Option<(u64, SkylineFactors)>,
}

impl SkylineLu {
    /// Allocates nothing.
    pub fn new(max_cost_in_sweeps: usize) -> Self {
        Self { max_cost_in_sweeps, factors: None }
    }
}

impl LinearSolver for SkylineLu {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::SkylineLu
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        get_local_view(operator)?;
        let system = context.workspace.assemble(operator)?;
        self.factors.take_if(|(version, _)| *version != system.version());
        if self.factors.is_none() {
            let max_work = self.max_cost_in_sweeps.saturating_mul(system.sweep_cost());
            let factors = SkylineFactors::new(system, max_work, &mut Poller::new(context.monitor))?;
            self.factors = Some((system.version(), factors.ok_or(SetupError::TooLarge)?));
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
        correction.solve_directly(|x| factors.solve_in_place(x));
        Ok(ConvergenceRate::default())
    }
}

/// A strict triangle, as segments that end at the diagonal: rows of the lower factor, or columns of the upper.
struct Triangle {
    starts: Vec<usize>,
    entries: Vec<f64>,
}

impl Triangle {
    fn new(lengths: &[u32]) -> Self {
        let mut starts = vec![0; lengths.len() + 1];
        lengths.iter().enumerate().for_each(|(k, &length)| starts[k + 1] = starts[k] + length as usize);
        Self { entries: vec![0.0; starts[lengths.len()]], starts }
    }

    #[inline(always)]
    fn segment(&self, k: usize) -> &[f64] {
        &self.entries[self.starts[k]..self.starts[k + 1]]
    }

    /// Replaces segment `k` of the matrix by that of the factor, given the earlier segments of the `other` factor.
    #[inline(always)]
    fn eliminate_segment(&mut self, k: usize, other: &Self, scale: impl Fn(usize) -> f64) {
        let segment = &mut self.entries[self.starts[k]..self.starts[k + 1]];
        let first = k - segment.len();
        // The last two results stay in registers: reloading them as part of a vector would stall on store forwarding.
        let (mut older, mut latest) = (0.0, 0.0);
        for index in 0..segment.len() {
            let sum = match other.segment(first + index) {
                [] => segment[index],
                [last] => segment[index] + latest * last,
                [rest @ .., second_last, last] => {
                    segment[index]
                        + dot_suffixes(&segment[..index.saturating_sub(2)], rest)
                        + older * second_last
                        + latest * last
                }
            };
            (older, latest) = (latest, sum * scale(first + index));
            segment[index] = latest;
        }
    }
}

/// The inner product of two slices that are aligned at their ends.
#[inline(always)]
fn dot_suffixes(left: &[f64], right: &[f64]) -> f64 {
    let len = left.len().min(right.len());
    dot(&left[left.len() - len..], &right[right.len() - len..])
}

/// The factors, with the off-diagonal entries negated.
pub(crate) struct SkylineFactors {
    lower: Triangle,
    upper: Triangle,
    inverse_pivots: Vec<f64>,
}

impl SkylineFactors {
    /// `None` if the factorisation needs more than `max_work` multiply-adds, or more memory than is available.
    pub(crate) fn new(
        system: &SystemMatrix,
        max_work: usize,
        poller: &mut Poller,
    ) -> Result<Option<Self>, Interrupt> {
        let size = system.row_count();
        if estimate_work_by_sampling(system) > max_work.saturating_mul(3) / 2 {
            return Ok(None);
        }
        let (mut widths, mut heights) = (vec![0; size], vec![0; size]);
        system.for_each_entry(|row, column, _| {
            widths[row] = widths[row].max(row.saturating_sub(column) as u32);
            heights[column] = heights[column].max(column.saturating_sub(row) as u32);
        });
        let [lower_count, upper_count] =
            [&widths, &heights].map(|lengths| lengths.iter().copied().map(u64::from).sum::<u64>() as f64);
        let entry_count = lower_count + upper_count;
        let work = entry_count * ENTRY_OVERHEAD as f64 + lower_count * upper_count / (2 * size) as f64;
        if work > max_work as f64 || !poller.has_memory_for((8.0 * entry_count) as usize) {
            return Ok(None);
        }
        let (mut lower, mut upper) = (Triangle::new(&widths), Triangle::new(&heights));
        system.for_each_entry(|row, column, weight| {
            let (triangle, segment) = if column < row { (&mut lower, row) } else { (&mut upper, column) };
            triangle.entries[triangle.starts[segment + 1] - row.abs_diff(column)] = f64::from(weight);
        });
        let (mut inverse_pivots, row_work) = (Vec::<f64>::with_capacity(size), work as usize / size);
        vectorized(
            system.arch(),
            #[inline(always)]
            || {
                for k in 0..size {
                    lower.eliminate_segment(k, &upper, |column| inverse_pivots[column]);
                    upper.eliminate_segment(k, &lower, |_| 1.0);
                    let pivot =
                        system.find_block(k).diagonal(k) - dot_suffixes(lower.segment(k), upper.segment(k));
                    inverse_pivots.push(1.0 / pivot.max(system.row_sums()[k]));
                    poller.add_work(row_work)?;
                }
                Ok(())
            },
        )?;
        Ok(Some(Self { lower, upper, inverse_pivots }))
    }

    /// Overwrites a right-hand side with the solution.
    pub(crate) fn solve_in_place(&self, x: &mut [f64]) {
        for k in 0..x.len() {
            x[k] += dot_suffixes(self.lower.segment(k), &x[..k]);
        }
        for k in (0..x.len()).rev() {
            let (value, column) = (x[k] * self.inverse_pivots[k], self.upper.segment(k));
            x[k] = value;
            x[k - column.len()..k].iter_mut().zip(column).for_each(|(x, weight)| *x += weight * value);
        }
    }
}

/// Most matrices have far too wide an envelope, which a few rows reveal without a pass over all entries.
fn estimate_work_by_sampling(system: &SystemMatrix) -> usize {
    let mut work = 0;
    for row in (1..=SAMPLE_COUNT).map(|k| k * system.row_count() / (SAMPLE_COUNT + 1)) {
        let (mut first, mut last) = (row, row);
        system
            .find_block(row)
            .for_each_entry(row, |column, _| (first, last) = (first.min(column), last.max(column)));
        work += (row - first) * (ENTRY_OVERHEAD + (row - first).min(last - row) / 4);
    }
    (work / SAMPLE_COUNT).saturating_mul(system.row_count())
}
