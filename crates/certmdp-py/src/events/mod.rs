//! Models built from events.

mod assembler;
mod distributions;

#[pyo3::pymodule]
pub(crate) mod events {
    #[pymodule_export]
    use super::{
        assembler::Assembler,
        distributions::{compute_binomial_pmf, compute_poisson_pmf, discretize_autoregression},
    };
}
