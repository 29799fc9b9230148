//! The linear-quadratic regulator. Matrices arrive as 2-D arrays, and are returned flattened.

use certmdp::Settings;
use certmdp::lqr::{Error, Feedback, Matrix, Problem};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{Array, into_readonly_array};
use crate::errors::ModelError;
use crate::monitor::run_monitored;

fn convert_lqr_error(error: Error) -> PyErr {
    ModelError::new_err(error.to_string())
}

pub(crate) struct MatrixArgument(Matrix);

impl<'py> FromPyObject<'_, 'py> for MatrixArgument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray2<f64> = object.extract()?;
        let view = array.as_array();
        Matrix::new(view.nrows(), view.ncols(), view.iter().copied().collect())
            .map(Self)
            .map_err(convert_lqr_error)
    }
}

/// The package's `Problem`.
#[derive(FromPyObject)]
pub(crate) struct ProblemArguments {
    dynamics: MatrixArgument,
    input: MatrixArgument,
    state_cost: MatrixArgument,
    control_cost: MatrixArgument,
    cross_cost: Option<MatrixArgument>,
    terminal_cost: Option<MatrixArgument>,
    noise: Option<MatrixArgument>,
    discount: f64,
}

impl ProblemArguments {
    fn run_interruptibly<T: Send>(
        self,
        py: Python,
        work: impl FnOnce(&Problem) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let (result, interruption) = run_monitored(py, &Settings::default(), None, |settings| {
            work(&Problem {
                cross_cost: self.cross_cost.map(|matrix| matrix.0),
                terminal_cost: self.terminal_cost.map(|matrix| matrix.0),
                noise: self.noise.map(|matrix| matrix.0),
                discount: self.discount,
                progress: settings.progress.clone(),
                ..Problem::new(self.dynamics.0, self.input.0, self.state_cost.0, self.control_cost.0)
            })
        });
        interruption.map_or_else(|| result.map_err(convert_lqr_error), Err)
    }
}

type FlatArray<'py> = Array<'py, f64>;

fn flatten_matrices<'py>(py: Python<'py>, matrices: &[Matrix]) -> FlatArray<'py> {
    into_readonly_array(py, matrices.iter().map(Matrix::entries).collect::<Vec<_>>().concat())
}

/// The constant, average cost, residual, error estimate, spectral radius and iterations.
type Diagnostics = (f64, Option<f64>, f64, f64, f64, usize);

#[pyfunction]
pub(crate) fn solve_lqr(
    py: Python<'_>,
    problem: ProblemArguments,
) -> PyResult<(FlatArray<'_>, FlatArray<'_>, Diagnostics)> {
    let solution = problem.run_interruptibly(py, Problem::solve)?;
    let diagnostics = (
        solution.constant,
        solution.average_cost,
        solution.residual,
        solution.error_estimate,
        solution.spectral_radius,
        solution.iterations,
    );
    Ok((flatten_matrices(py, &[solution.gain]), flatten_matrices(py, &[solution.cost_matrix]), diagnostics))
}

#[pyfunction]
pub(crate) fn solve_finite_horizon_lqr(
    py: Python<'_>,
    problem: ProblemArguments,
    horizon: usize,
) -> PyResult<[FlatArray<'_>; 3]> {
    let solution = problem.run_interruptibly(py, |problem| problem.solve_for(horizon))?;
    Ok([
        flatten_matrices(py, &solution.gains),
        flatten_matrices(py, &solution.cost_matrices),
        into_readonly_array(py, solution.constants),
    ])
}

/// With `periods`, `gains` holds one constant gain.
#[pyfunction]
pub(crate) fn simulate_lqr(
    py: Python<'_>,
    problem: ProblemArguments,
    gains: Vec<MatrixArgument>,
    periods: Option<usize>,
    start: Vec<f64>,
    seed: u64,
) -> PyResult<([FlatArray<'_>; 3], f64)> {
    let gains: Vec<Matrix> = gains.into_iter().map(|matrix| matrix.0).collect();
    let constant = gains.first().zip(periods).map(|(gain, periods)| Feedback::Constant(gain, periods));
    let feedback = constant.unwrap_or(Feedback::ByStage(&gains));
    let trajectory = problem.run_interruptibly(py, |problem| problem.simulate(feedback, &start, seed))?;
    Ok((
        [
            flatten_matrices(py, &[trajectory.states]),
            flatten_matrices(py, &[trajectory.controls]),
            into_readonly_array(py, trajectory.costs),
        ],
        trajectory.total_cost,
    ))
}
