//! The sparse linear algebra of certmdp.
//!
//! - [`solver`] solves `(I - M) x = b`, where the [`LinearOperator`] `M` is a discounted transition matrix. Its
//!   solvers are inexact, and some use single precision: the caller verifies the result and refines it.
//! - [`stationary`] finds the stationary distribution of an irreducible Markov chain without subtraction.
//!
//! No result depends on the thread count. The API follows the needs of the `certmdp` crate, and is not stable.

pub mod backend;
mod min_max;
mod operator;
pub mod solver;
pub mod sparse;
pub mod stationary;
pub mod tuning;
pub mod vector;

pub use min_max::MinMax;
pub use operator::{
    BlockEpilogue, CsrView, LinearOperator, OperatorProperties, apply_by_blocks, apply_with_epilogue,
};
pub use solver::LinearSolver;
