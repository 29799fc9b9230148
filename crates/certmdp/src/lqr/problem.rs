//! The problem definition and its validation.

use std::time::Instant;

use faer::Mat;

use super::dense::{DenseMatrix, factor_covariance, symmetrize};
use super::system::LqrSystem;
use super::{Error, Matrix};
use crate::ProgressCallback;

/// The maximum difference between `[i, j]` and `[j, i]`, relative to the largest entry.
const SYMMETRY_TOLERANCE: f64 = 1e-6;

/// Minimize the expected discounted sum of `x'Qx + u'Ru + 2x'Nu`, where `x' = Ax + Bu + w`.
#[derive(Clone)]
pub struct Problem {
    /// `A`, states by states.
    pub dynamics: Matrix,
    /// `B`, states by controls.
    pub input: Matrix,
    /// `Q`, symmetric. It may be singular or indefinite.
    pub state_cost: Matrix,
    /// `R`, symmetric. It may be singular.
    pub control_cost: Matrix,
    /// `N`, states by controls.
    pub cross_cost: Option<Matrix>,
    /// The cost matrix of the state in which a finite horizon ends.
    pub terminal_cost: Option<Matrix>,
    /// The covariance of `w`, whose mean is 0.
    pub noise: Option<Matrix>,
    /// The discount factor, from 0 to 1.
    pub discount: f64,
    /// Called between iterations. It can interrupt the solve.
    pub progress: Option<ProgressCallback>,
}

impl Problem {
    /// The problem with these `A`, `B`, `Q` and `R`, and no cross term, noise or discount.
    pub fn new(
        dynamics: impl Into<Matrix>,
        input: impl Into<Matrix>,
        state_cost: impl Into<Matrix>,
        control_cost: impl Into<Matrix>,
    ) -> Self {
        Self {
            dynamics: dynamics.into(),
            input: input.into(),
            state_cost: state_cost.into(),
            control_cost: control_cost.into(),
            cross_cost: None,
            terminal_cost: None,
            noise: None,
            discount: 1.0,
            progress: None,
        }
    }

    pub(super) fn validate(&self) -> Result<LqrSystem<'_>, Error> {
        let (n, m, discount) = (self.dynamics.shape().0, self.input.shape().1, self.discount);
        if n == 0 || m == 0 {
            return Err(Error::Invalid("A and B must have at least one row and one column".into()));
        }
        if !(0.0..=1.0).contains(&discount) {
            return Err(Error::Invalid(format!(
                "the discount factor must be between 0 and 1, not {discount}"
            )));
        }
        let (states, controls) = ((n, "state"), (m, "control"));
        let system = LqrSystem {
            a: read_matrix("A", Some(&self.dynamics), states, states)?,
            b: read_matrix("B", Some(&self.input), states, controls)?,
            q: read_symmetric_matrix("state_cost", Some(&self.state_cost), states)?,
            r: read_symmetric_matrix("control_cost", Some(&self.control_cost), controls)?,
            cross: read_matrix("cross_cost", self.cross_cost.as_ref(), states, controls)?,
            terminal: read_symmetric_matrix("terminal_cost", self.terminal_cost.as_ref(), states)?,
            noise: read_symmetric_matrix("noise", self.noise.as_ref(), states)?,
            discount,
            progress: self.progress.as_ref(),
            start_time: Instant::now(),
        };
        if self.noise.is_some() {
            factor_covariance(&system.noise)?;
        }
        Ok(system)
    }
}

/// The required size of a dimension, and its name in error messages.
type Dimension = (usize, &'static str);

/// Validates the shape and the entries of `matrix`. `None` gives a zero matrix.
pub(super) fn read_matrix(
    name: &str,
    matrix: Option<&Matrix>,
    rows: Dimension,
    columns: Dimension,
) -> Result<DenseMatrix, Error> {
    let Some(matrix) = matrix else { return Ok(Mat::zeros(rows.0, columns.0)) };
    let (height, width) = matrix.shape();
    if (height, width) != (rows.0, columns.0) {
        return Err(Error::Invalid(format!(
            "{name} is {height} by {width}, but must be {} by {}: a row for each {}, and a column for each {}",
            rows.0, columns.0, rows.1, columns.1
        )));
    }
    match matrix.entries().iter().position(|entry| !entry.is_finite()) {
        Some(index) => Err(Error::Invalid(format!(
            "{name}[{}, {}] is {}; give a finite number",
            index / width,
            index % width,
            matrix.entries()[index]
        ))),
        None => Ok(matrix.view().to_owned()),
    }
}

fn read_symmetric_matrix(
    name: &str,
    matrix: Option<&Matrix>,
    dimension: Dimension,
) -> Result<DenseMatrix, Error> {
    let matrix = read_matrix(name, matrix, dimension, dimension)?;
    let tolerance = SYMMETRY_TOLERANCE * matrix.norm_max();
    let mut upper_triangle = (0..dimension.0).flat_map(|i| (i + 1..dimension.0).map(move |j| (i, j)));
    match upper_triangle.find(|&(i, j)| (matrix[(i, j)] - matrix[(j, i)]).abs() > tolerance) {
        Some((i, j)) => Err(Error::Invalid(format!(
            "{name} must be symmetric, but [{i}, {j}] is {} and [{j}, {i}] is {}; correct one, or put their \
             average in both",
            matrix[(i, j)],
            matrix[(j, i)]
        ))),
        None => Ok(symmetrize(&matrix)),
    }
}
