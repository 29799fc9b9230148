//! Errors of the linear-quadratic regulator.

/// Bad input, or the reason why a problem has no solution.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A matrix, the discount factor or a count is invalid.
    #[error("{0}")]
    Invalid(String),
    /// An uncontrollable mode is unstable.
    #[error(
        "the system is not stabilizable: no control reaches a mode of A whose eigenvalue has modulus \
         {modulus:.6}; give B a way to act on it, or use a discount below {:.6} or a finite horizon",
        modulus.powi(-2)
    )]
    NotStabilizable {
        /// The largest modulus among the eigenvalues that no gain moves.
        modulus: f64,
    },
    /// The cost decreases along a sequence of stabilizing gains whose limit is not stabilizing.
    #[error(
        "no stabilizing gain is optimal: a mode on the unit circle costs nothing, as far as rounding lets one \
         tell, so it is best left alone; give it a state cost, or lower the discount"
    )]
    Marginal,
    /// The cost is not convex in the control.
    #[error(
        "the cost has no minimum: some control lowers it without limit, as R + B'XB is not positive definite; \
         if the matrices hold rewards, negate them, and otherwise raise the control cost"
    )]
    Unbounded,
    /// Rounding error dominates the solution.
    #[error(
        "the Riccati equation is too ill-conditioned for double precision: the system is barely stabilizable \
         or badly scaled; add controls, or choose units in which the entries are of like size"
    )]
    IllConditioned,
    /// The values overflow `f64` after this many periods.
    #[error("the numbers overflow after {0} periods; use fewer periods, or larger units")]
    Overflow(usize),
    /// The progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Returns an error if the result exceeds the available memory.
pub(super) fn check_result_size(periods: usize, numbers_per_period: usize) -> Result<(), Error> {
    // The result grows by doubling, and is copied when it is converted or written.
    let required_bytes = 16.0 * periods as f64 * numbers_per_period as f64;
    crate::memory::check_available(required_bytes, 0.0, || format!("the result for {periods} periods"))
        .map_err(|error| Error::Invalid(error.to_string()))
}
