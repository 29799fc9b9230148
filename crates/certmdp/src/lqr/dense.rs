//! Dense linear algebra for the Riccati solvers.

use faer::prelude::Solve;
use faer::{Col, Mat, Scale, Side};

use super::Error;

pub(super) type DenseMatrix = Mat<f64>;

/// In a matrix with a unit diagonal, eigenvalues below this are treated as 0.
const ZERO_EIGENVALUE_TOLERANCE: f64 = 1e-13;
/// A matrix with a unit diagonal is indefinite if an eigenvalue is below minus this tolerance.
const NEGATIVE_EIGENVALUE_TOLERANCE: f64 = 1e-8;

pub(super) fn identity(size: usize) -> DenseMatrix {
    Mat::identity(size, size)
}

pub(super) fn symmetrize(matrix: &DenseMatrix) -> DenseMatrix {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| 0.5 * matrix[(i, j)] + 0.5 * matrix[(j, i)])
}

pub(super) fn diagonal(size: usize, entry: impl Fn(usize) -> f64) -> DenseMatrix {
    Mat::from_fn(size, size, |i, j| if i == j { entry(i) } else { 0.0 })
}

/// `outer' inner outer`.
pub(super) fn apply_congruence(outer: &DenseMatrix, inner: &DenseMatrix) -> DenseMatrix {
    outer.transpose() * (inner * outer)
}

/// The trace of the product of two symmetric matrices.
pub(super) fn compute_product_trace(left: &DenseMatrix, right: &DenseMatrix) -> f64 {
    (0..left.ncols()).map(|j| left.col(j).transpose() * right.col(j)).sum()
}

/// Returns `None` if an entry is not finite or the eigendecomposition fails.
pub(super) fn compute_eigenvalue_moduli(matrix: &DenseMatrix) -> Option<Vec<f64>> {
    let eigenvalues = matrix.is_all_finite().then(|| matrix.eigenvalues().ok())??;
    Some(eigenvalues.iter().map(|z| z.re.hypot(z.im)).collect())
}

pub(super) fn compute_spectral_radius(matrix: &DenseMatrix) -> Result<f64, Error> {
    Ok(compute_eigenvalue_moduli(matrix).ok_or(Error::IllConditioned)?.into_iter().fold(0.0, f64::max))
}

/// Scales a symmetric matrix to a unit diagonal. Returns the scaled matrix and the scale factors.
fn equilibrate(matrix: &DenseMatrix) -> (DenseMatrix, Vec<f64>) {
    let scale = |i| Some(f64::abs(matrix[(i, i)]).sqrt()).filter(|scale| *scale > 0.0).unwrap_or(1.0);
    let scales: Vec<f64> = (0..matrix.nrows()).map(scale).collect();
    (Mat::from_fn(scales.len(), scales.len(), |i, j| matrix[(i, j)] / scales[i] / scales[j]), scales)
}

/// The eigendecomposition of a matrix with a unit diagonal, or `None` if it is not positive semidefinite.
fn decompose_semidefinite(matrix: &DenseMatrix) -> Option<(Col<f64>, DenseMatrix)> {
    let eigen = matrix.is_all_finite().then(|| matrix.self_adjoint_eigen(Side::Lower).ok())??;
    let eigenvalues = eigen.S().column_vector().to_owned();
    let is_semidefinite = eigenvalues.iter().all(|&value| value >= -NEGATIVE_EIGENVALUE_TOLERANCE);
    is_semidefinite.then(|| (eigenvalues, eigen.U().to_owned()))
}

/// A matrix `C` with `CC' = covariance`.
pub(super) fn factor_covariance(covariance: &DenseMatrix) -> Result<DenseMatrix, Error> {
    let (scaled, scales) = equilibrate(covariance);
    let (eigenvalues, eigenvectors) = decompose_semidefinite(&scaled).ok_or_else(|| {
        Error::Invalid("noise gives some direction a negative variance; give a covariance matrix".into())
    })?;
    let deviation =
        |j: usize| if eigenvalues[j] > ZERO_EIGENVALUE_TOLERANCE { eigenvalues[j].sqrt() } else { 0.0 };
    Ok(Mat::from_fn(scales.len(), scales.len(), |i, j| scales[i] * eigenvectors[(i, j)] * deviation(j)))
}

/// The gain `K` for which `u = -Kx` minimizes `u' hessian u + 2u' linear_term x`. In the null space of
/// `hessian`, `K` equals `fallback`, or 0 without one.
pub(super) fn minimize_quadratic(
    hessian: &DenseMatrix,
    linear_term: &DenseMatrix,
    fallback: Option<&DenseMatrix>,
) -> Result<DenseMatrix, Error> {
    let (hessian, scales) = equilibrate(hessian);
    let size = scales.len();
    let scaled = |matrix: &DenseMatrix, power: i32| {
        Mat::from_fn(size, matrix.ncols(), |i, j| matrix[(i, j)] * scales[i].powi(power))
    };
    let linear_term = scaled(linear_term, -1);
    if let Ok(factors) = hessian.llt(Side::Lower)
        && (0..size).all(|i| factors.L()[(i, i)].powi(2) > ZERO_EIGENVALUE_TOLERANCE)
    {
        return Ok(scaled(&factors.solve(&linear_term), -1));
    }
    let (eigenvalues, eigenvectors) = decompose_semidefinite(&hessian).ok_or(Error::Unbounded)?;
    let mut components = eigenvectors.transpose() * &linear_term;
    let fallback_components = fallback.map(|gain| eigenvectors.transpose() * scaled(gain, 1));
    for i in 0..size {
        let component = if eigenvalues[i] > ZERO_EIGENVALUE_TOLERANCE {
            Scale(1.0 / eigenvalues[i]) * components.row(i)
        } else if components.row(i).norm_max() > ZERO_EIGENVALUE_TOLERANCE.sqrt() * linear_term.norm_max() {
            return Err(Error::Unbounded);
        } else {
            fallback_components.as_ref().map_or_else(
                || faer::Row::zeros(linear_term.ncols()),
                |fallback_components| fallback_components.row(i).to_owned(),
            )
        };
        components.row_mut(i).copy_from(component);
    }
    Ok(scaled(&(eigenvectors * components), -1))
}
