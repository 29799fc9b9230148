//! Operator equations: the two general methods behind value iteration and policy iteration, and the
//! derivatives of the Bellman operator that connect them. All distances are in the maximum norm.
//!
//! ```
//! use certmdp::operators::{Stopping, successive_approximation};
//!
//! let halve_and_add = |x: &[f64]| vec![0.5 * x[0] + 1.0];
//! let result = successive_approximation(halve_and_add, &[0.0], 0.5, Stopping::default())?;
//! assert!((result.point[0] - 2.0).abs() <= result.error_bound.unwrap());
//! # Ok::<(), certmdp::operators::Error>(())
//! ```

mod bellman;
mod contraction;
mod newton;

pub use bellman::Bellman;
pub use contraction::successive_approximation;
pub use newton::{Derivative, newton_kantorovich};

/// The stopping criteria, and whether to record the iterates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stopping {
    /// The limit on the error bound of successive approximation, or on the residual of Newton's method.
    pub tolerance: f64,
    /// The iteration limit. The default is 100,000 for successive approximation and 100 for Newton's method.
    pub max_iterations: Option<usize>,
    /// Whether to record every iterate.
    pub keep_iterates: bool,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { tolerance: 1e-8, max_iterations: None, keep_iterates: false }
    }
}

/// The result of an iteration.
#[derive(Clone, Debug, PartialEq)]
pub struct Approximation {
    /// The last iterate.
    pub point: Vec<f64>,
    /// A bound on the distance to the fixed point, if the modulus is valid. `None` for Newton's method.
    pub error_bound: Option<f64>,
    /// The norm of the last step of successive approximation, or of the function at Newton's last iterate.
    pub residual: f64,
    /// The number of steps.
    pub iterations: usize,
    /// The initial point and every iterate, if `keep_iterates` is set.
    pub iterates: Vec<Vec<f64>>,
}

/// Why an iteration gave no solution.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is invalid, or a function violates its contract.
    #[error("{0}")]
    Invalid(String),
    /// The tolerance was not reached. This holds the reason and the last iterate.
    #[error("not converged after {} steps: {}; the residual is {:e}", .1.iterations, .0, .1.residual)]
    NotConverged(&'static str, Box<Approximation>),
}

const ITERATION_LIMIT_REASON: &str = "the limit on iterations was reached";

impl Approximation {
    fn new(start: &[f64], stopping: Stopping) -> Result<Self, Error> {
        if stopping.tolerance.is_nan() || stopping.tolerance <= 0.0 {
            return Err(Error::Invalid(format!("the tolerance must be above 0, not {}", stopping.tolerance)));
        }
        if start.is_empty() || !max_norm(start).is_finite() {
            return Err(Error::Invalid(
                "the start must hold at least one number, and only finite ones".into(),
            ));
        }
        let iterates = Vec::from_iter(stopping.keep_iterates.then(|| start.to_vec()));
        Ok(Self {
            point: start.to_vec(),
            error_bound: None,
            residual: f64::INFINITY,
            iterations: 0,
            iterates,
        })
    }

    /// Evaluates `function` at the current point, and checks the length of its output.
    fn evaluate_function(&self, function: &mut impl FnMut(&[f64]) -> Vec<f64>) -> Result<Vec<f64>, Error> {
        let image = function(&self.point);
        if image.len() == self.point.len() {
            return Ok(image);
        }
        let (actual, expected) = (image.len(), self.point.len());
        Err(Error::Invalid(format!(
            "the function gave {actual} numbers for {expected}; it must give as many"
        )))
    }

    fn advance(&mut self, point: Vec<f64>) {
        if !self.iterates.is_empty() {
            self.iterates.push(point.clone());
        }
        (self.point, self.iterations) = (point, self.iterations + 1);
    }

    fn fail_with(self, reason: &'static str) -> Result<Self, Error> {
        Err(Error::NotConverged(reason, Box::new(self)))
    }
}

/// The maximum norm; infinite if an entry is not a number.
fn max_norm(vector: &[f64]) -> f64 {
    vector.iter().map(|entry| if entry.is_nan() { f64::INFINITY } else { entry.abs() }).fold(0.0, f64::max)
}
