//! The linear-quadratic regulator.
//!
//! The dynamics are `x' = Ax + Bu + w`, and the stage cost is `x'Qx + u'Ru + 2x'Nu`. The optimal control is
//! `u = -Kx`, and the expected discounted cost from `x` is `x'Xx` plus a constant. The results are not
//! certified: a [`Regulator`] reports its residual and an estimate of its error.
//!
//! ```
//! use certmdp::lqr::Problem;
//!
//! let regulator = Problem::new([[2.0]], [[1.0]], [[0.0]], [[1.0]]).solve()?;
//! assert!((regulator.gain[(0, 0)] - 1.5).abs() < 1e-12);
//! assert!((regulator.spectral_radius - 0.5).abs() < 1e-12);
//! # Ok::<(), certmdp::lqr::Error>(())
//! ```

mod dense;
mod doubling;
mod error;
mod horizon;
mod matrix;
mod newton;
mod problem;
mod simulate;
mod system;

pub use error::Error;
pub use horizon::Schedule;
pub use matrix::Matrix;
pub use newton::Regulator;
pub use problem::Problem;
pub use simulate::{Feedback, Trajectory};
