//! The Newton-Kantorovich method: `x' = x - F'(x)⁻¹ F(x)`, in full steps.
//!
//! It stops when no entry of `F(x)` exceeds the tolerance. That does not bound the distance to the root.

use faer::prelude::Solve;
use faer::sparse::{SparseColMat, Triplet};
use faer::{ColMut, MatRef};

use super::{Approximation, Error, ITERATION_LIMIT_REASON, Stopping, max_norm};

/// A square matrix of partial derivatives, with a row for each entry of the function.
#[derive(Clone, Debug, PartialEq)]
pub enum Derivative {
    /// All entries, in row-major order.
    Dense(Vec<f64>),
    /// `(row, column, entry)`, in any order. Duplicates are summed.
    Sparse(Vec<(usize, usize, f64)>),
}

impl Derivative {
    /// Overwrites `rhs` with the solution. Returns false if the matrix is singular.
    fn solve(&self, rhs: &mut [f64]) -> Result<bool, Error> {
        let n = rhs.len();
        let shape_error =
            || Error::Invalid(format!("the derivative must be a {n} by {n} matrix of finite numbers"));
        match self {
            Self::Dense(entries) if entries.len() == n * n && max_norm(entries).is_finite() => {
                let factors = MatRef::from_row_major_slice(entries, n, n).partial_piv_lu();
                factors.solve_in_place(ColMut::from_slice_mut(rhs));
            }
            Self::Sparse(entries) if entries.iter().all(|entry| entry.2.is_finite()) => {
                let triplets: Vec<_> =
                    entries.iter().map(|&(i, j, entry)| Triplet::new(i, j, entry)).collect();
                let matrix =
                    SparseColMat::try_new_from_triplets(n, n, &triplets).map_err(|_| shape_error())?;
                let Ok(factors) = matrix.sp_lu() else { return Ok(false) };
                factors.solve_in_place(ColMut::from_slice_mut(rhs));
            }
            _ => return Err(shape_error()),
        }
        Ok(max_norm(rhs).is_finite())
    }
}

/// Finds a root of `function`, given its derivative.
///
/// ```
/// use certmdp::operators::{Derivative, Stopping, newton_kantorovich};
///
/// let (function, derivative) = (|x: &[f64]| vec![x[0] * x[0] - 2.0], |x: &[f64]| Derivative::Dense(vec![2.0 * x[0]]));
/// let root = newton_kantorovich(function, derivative, &[1.0], Stopping::default())?;
/// assert!((root.point[0] - 2f64.sqrt()).abs() < 1e-8);
/// # Ok::<(), certmdp::operators::Error>(())
/// ```
pub fn newton_kantorovich(
    mut function: impl FnMut(&[f64]) -> Vec<f64>,
    mut derivative: impl FnMut(&[f64]) -> Derivative,
    start: &[f64],
    stopping: Stopping,
) -> Result<Approximation, Error> {
    let mut approximation = Approximation::new(start, stopping)?;
    loop {
        let mut step = approximation.evaluate_function(&mut function)?;
        approximation.residual = max_norm(&step);
        if !approximation.residual.is_finite() {
            return approximation.fail_with("the function is not finite there, so start nearer to a root");
        }
        if approximation.residual <= stopping.tolerance {
            return Ok(approximation);
        }
        if approximation.iterations >= stopping.max_iterations.unwrap_or(100) {
            return approximation.fail_with(ITERATION_LIMIT_REASON);
        }
        if !derivative(&approximation.point).solve(&mut step)? {
            return approximation.fail_with("the derivative is singular, so start elsewhere");
        }
        approximation
            .advance(approximation.point.iter().zip(step).map(|(entry, step)| entry - step).collect());
    }
}
