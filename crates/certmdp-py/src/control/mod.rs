//! The linear-quadratic regulator, and operator equations.

mod lqr;
mod operators;

#[pyo3::pymodule]
pub(crate) mod control {
    #[pymodule_export]
    use super::{
        lqr::{simulate_lqr, solve_finite_horizon_lqr, solve_lqr},
        operators::{Bellman, newton_kantorovich, successive_approximation},
    };
}
