//! Anderson acceleration (Anderson, 1965; Walker and Ni, 2011) of a fixed-point iteration on positive vectors.
//!
//! It combines the last few iterates so as to minimise the 2-norm of the update. The least-squares problem is solved
//! by a Cholesky factorisation of its Gram matrix, so a step reads each earlier vector once and rewrites none.

mod history;

use history::HistoryChunk;

use crate::backend::{CpuContext, compute_block_len, vectorized, zeros};
use crate::tuning::anderson::{CHUNK_LEN, DEPTH, MIN_RELATIVE_PIVOT};
use crate::vector::{add_multiple, dot};

pub(crate) struct AndersonAcceleration {
    history: Vec<HistoryChunk>,
    /// The iteration numbers of the oldest difference in use and of the next one. Iteration 0 has no difference.
    oldest: usize,
    next: usize,
    /// The lower triangle of the Gram matrix of the update differences.
    gram: Vec<[f64; DEPTH]>,
    cpu: CpuContext,
}

impl AndersonAcceleration {
    pub(crate) fn new(cpu: CpuContext) -> Self {
        Self { history: Vec::new(), oldest: 1, next: 0, gram: Vec::new(), cpu }
    }

    /// Improves `iterate`, which one fixed-point step produced from `previous`.
    pub(crate) fn extrapolate(&mut self, previous: &[f64], iterate: &mut [f64]) {
        if self.history.is_empty() {
            self.history = zeros(iterate.len().div_ceil(CHUNK_LEN));
        }
        self.next += 1;
        if self.next - self.oldest > DEPTH {
            self.oldest += 1;
            self.gram.remove(0);
            self.gram.iter_mut().for_each(|row| row.rotate_left(1));
        }
        let (window, CpuContext { parallelism, arch, .. }) = (self.oldest..self.next, self.cpu);
        let (chunks_per_job, mut sums) =
            (compute_block_len(self.history.len(), 2 * iterate.len()), [[0.0; DEPTH]; 2]);
        let record_block = |(job, history): (usize, &mut [HistoryChunk])| {
            let [previous, iterate] = [previous, iterate]
                .map(|vector| vector[job * chunks_per_job * CHUNK_LEN..].chunks(CHUNK_LEN));
            let mut sums = [[0.0; DEPTH]; 2];
            vectorized(
                arch,
                #[inline(always)]
                || {
                    for (chunk, (previous, iterate)) in history.iter_mut().zip(previous.zip(iterate)) {
                        chunk.record(window.clone(), previous, iterate, &mut sums);
                    }
                },
            );
            sums
        };
        parallelism.fold(
            self.history.chunks_mut(chunks_per_job).enumerate(),
            record_block,
            (),
            |(), partial| {
                add_multiple(sums.as_flattened_mut(), 1.0, partial.as_flattened());
            },
        );
        let [gram_row, mut coefficients] = sums;
        self.gram.push(gram_row);
        if window.is_empty() || !solve_normal_equations(&self.gram, &mut coefficients[..window.len()]) {
            self.oldest = self.next;
            self.gram.clear();
            return;
        }
        let jobs = self.history.chunks(chunks_per_job).zip(iterate.chunks_mut(chunks_per_job * CHUNK_LEN));
        parallelism.for_each(jobs, |(history, iterate)| {
            vectorized(
                arch,
                #[inline(always)]
                || {
                    for (chunk, iterate) in history.iter().zip(iterate.chunks_mut(CHUNK_LEN)) {
                        chunk.combine(window.clone(), coefficients, iterate);
                    }
                },
            );
        });
    }
}

/// Overwrites `rhs` with the solution. Returns false if `gram` is numerically singular.
fn solve_normal_equations(gram: &[[f64; DEPTH]], rhs: &mut [f64]) -> bool {
    let mut factor = [[0.0; DEPTH]; DEPTH];
    for (index, mut row) in gram.iter().copied().enumerate() {
        for k in 0..index {
            row[k] = (row[k] - dot(&factor[k][..k], &row[..k])) / factor[k][k];
        }
        let pivot = row[index] - dot(&row[..index], &row[..index]);
        if !(pivot > MIN_RELATIVE_PIVOT * row[index] && pivot.is_normal()) {
            return false;
        }
        row[index] = pivot.sqrt();
        factor[index] = row;
    }
    for k in 0..gram.len() {
        rhs[k] = (rhs[k] - dot(&factor[k][..k], &rhs[..k])) / factor[k][k];
    }
    for k in (0..gram.len()).rev() {
        rhs[k] /= factor[k][k];
        let (earlier, current) = rhs.split_at_mut(k);
        add_multiple(earlier, -current[0], &factor[k]);
    }
    true
}
