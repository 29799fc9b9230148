//! A validated problem, and the terms of its Bellman equation.

use std::collections::VecDeque;
use std::time::Instant;

use faer::{Col, Scale};

use super::Error;
use super::dense::{
    DenseMatrix, apply_congruence, compute_eigenvalue_moduli, factor_covariance, identity,
    minimize_quadratic, symmetrize,
};
use crate::{Progress, ProgressCallback};

pub(super) struct LqrSystem<'a> {
    pub(super) a: DenseMatrix,
    pub(super) b: DenseMatrix,
    pub(super) q: DenseMatrix,
    pub(super) r: DenseMatrix,
    pub(super) cross: DenseMatrix,
    pub(super) terminal: DenseMatrix,
    pub(super) noise: DenseMatrix,
    pub(super) discount: f64,
    pub(super) progress: Option<&'a ProgressCallback>,
    pub(super) start_time: Instant,
}

impl LqrSystem<'_> {
    pub(super) fn n_states(&self) -> usize {
        self.b.nrows()
    }

    pub(super) fn n_controls(&self) -> usize {
        self.b.ncols()
    }

    /// Calls the progress callback, which may interrupt the solve.
    pub(super) fn report_progress(&self, iterations: usize) -> Result<(), Error> {
        let progress =
            || Progress { iterations, bound: f64::INFINITY, target: 0.0, elapsed: self.start_time.elapsed() };
        match self.progress {
            Some(callback) if callback(&progress()).is_break() => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }

    /// The optimal gain for the cost-to-go `x'Xx`: `(R + gB'XB)⁻¹ (N' + gB'XA)`.
    pub(super) fn compute_greedy_gain(
        &self,
        x: &DenseMatrix,
        fallback: Option<&DenseMatrix>,
    ) -> Result<DenseMatrix, Error> {
        let discounted_bt_x = Scale(self.discount) * (self.b.transpose() * x);
        let hessian = symmetrize(&(&self.r + &discounted_bt_x * &self.b));
        let linear_term = self.cross.transpose() + &discounted_bt_x * &self.a;
        if !(hessian.is_all_finite() && linear_term.is_all_finite()) {
            return Err(Error::IllConditioned);
        }
        minimize_quadratic(&hessian, &linear_term, fallback)
    }

    pub(super) fn compute_closed_loop(&self, gain: &DenseMatrix) -> DenseMatrix {
        &self.a - &self.b * gain
    }

    /// The stage cost matrix under `gain`.
    pub(super) fn compute_stage_cost(&self, gain: &DenseMatrix) -> DenseMatrix {
        symmetrize(&(&self.q + apply_congruence(gain, &self.r) - Scale(2.0) * (&self.cross * gain)))
    }

    /// Replaces a numerical error by its cause, if that is an uncontrollable or unobservable mode.
    pub(super) fn diagnose_failure(&self, error: Error) -> Error {
        let error = match error {
            // Nonnegative costs have a minimum, so rounding error caused this.
            Error::Unbounded if self.has_no_negative_costs() => Error::IllConditioned,
            Error::IllConditioned | Error::Marginal => error,
            _ => return error,
        };
        let (uncontrollable, sqrt_discount) =
            (self.find_uncontrollable_modes(&self.a, &self.b), self.discount.sqrt());
        let modulus = uncontrollable.into_iter().fold(0.0, f64::max);
        if modulus * sqrt_discount >= 1.0 - 1e-12 {
            return Error::NotStabilizable { modulus };
        }
        // A repeated eigenvalue is perturbed by a root of the rounding error, hence the wide tolerance.
        let unobservable = self.find_uncontrollable_modes(&self.a.transpose().to_owned(), &self.q);
        let is_marginal = |modulus: &f64| (modulus * sqrt_discount - 1.0).abs() < 1e-5;
        if self.cross.norm_max() == 0.0 && unobservable.iter().any(is_marginal) {
            Error::Marginal
        } else {
            error
        }
    }

    fn has_no_negative_costs(&self) -> bool {
        let (n, size) = (self.n_states(), self.n_states() + self.n_controls());
        let joint = DenseMatrix::from_fn(size, size, |i, j| match (i.min(j), i.max(j)) {
            (i, j) if j < n => self.q[(i, j)],
            (i, j) if i < n => self.cross[(i, j - n)],
            (i, j) => self.r[(i - n, j - n)],
        });
        factor_covariance(&joint).is_ok()
    }

    /// The moduli of the eigenvalues of `A` on the orthogonal complement of the Krylov space of `B`, `AB`,
    /// `A²B`, ...
    fn find_uncontrollable_modes(&self, a: &DenseMatrix, b: &DenseMatrix) -> Vec<f64> {
        let mut projection = identity(self.n_states());
        let mut queue: VecDeque<Col<f64>> = b.col_iter().map(|column| column.to_owned()).collect();
        let mut rank = 0;
        while let Some(vector) = queue.pop_front().filter(|_| rank < self.n_states()) {
            // The second projection removes the rounding error of the first (reorthogonalization).
            let projected = &projection * (&projection * &vector);
            if projected.norm_l2() > 1e-10 * vector.norm_l2() {
                let direction = Scale(1.0 / projected.norm_l2()) * projected;
                projection -= &direction * direction.transpose();
                queue.push_back(a * direction);
                rank += 1;
            }
        }
        compute_eigenvalue_moduli(&apply_congruence(&projection, a)).unwrap_or_default()
    }
}
