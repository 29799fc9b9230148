//! Stationary distributions and expected visits of Markov chains.
//!
//! The outflow of a state is the sum of its transitions to other states, never 1 minus its self-loop, and Gauss-Seidel,
//! aggregation and GTH elimination only add, multiply and divide. So rare transitions keep their relative accuracy,
//! which the single-precision weights and subtracted pivots of [`solver`](crate::solver) would lose.
//!
//! A small residual does not imply a small error when the chain is nearly decomposable. Elimination therefore checks
//! that underflow cannot affect its result (`gth`), and iterations check more than the residual (`acceptance`).

mod acceptance;
mod auto;
mod coarse;
mod generator;
mod gth;
mod iteration;
mod multilevel;
mod probability;
mod restart;
mod scaled_float;

pub use auto::solve_closed_class;
pub use restart::RestartChain;
use scaled_float::ScaledFloat;

use crate::backend::{CpuContext, Interrupt, Monitor};
use crate::tuning::stationary::{MULTIPLY_ADDS_PER_ENTRY, STEP_TOLERANCE_DIVISOR};

/// The settings and the scratch memory of a sequence of solves.
pub struct StationaryContext<'a> {
    monitor: &'a mut dyn Monitor,
    cpu: CpuContext,
    tolerance: f64,
    remaining_work: f64,
    scratch: Vec<f64>,
    class_positions: Vec<u32>,
}

impl<'a> StationaryContext<'a> {
    /// Iterations aim for an error below `tolerance` in the 1-norm. `max_work` limits the total work, measured in
    /// matrix entries read.
    pub fn new(monitor: &'a mut dyn Monitor, cpu: CpuContext, tolerance: f64, max_work: f64) -> Self {
        Self {
            monitor,
            cpu,
            tolerance,
            remaining_work: max_work,
            scratch: Vec::new(),
            class_positions: Vec::new(),
        }
    }

    /// An iteration ends with a step that changes the distribution by at most this.
    fn step_tolerance(&self) -> f64 {
        self.tolerance / STEP_TOLERANCE_DIVISOR
    }

    fn consume_work(&mut self, work: f64) -> Result<(), StationaryError> {
        self.remaining_work -= work;
        if self.remaining_work < 0.0 { Err(StationaryError::NotConverged) } else { Ok(()) }
    }

    /// Converts the multiply-adds of an elimination to sweeps; infinite if they exceed the remaining work.
    fn convert_to_sweeps(&self, multiply_adds: f64, sweep_cost: usize) -> f64 {
        let work = multiply_adds / MULTIPLY_ADDS_PER_ENTRY;
        if work > self.remaining_work { f64::INFINITY } else { work / sweep_cost as f64 }
    }

    fn check_memory(&self, bytes: usize) -> Result<(), StationaryError> {
        if self.monitor.has_memory_for(bytes) { Ok(()) } else { Err(StationaryError::OutOfMemory { bytes }) }
    }
}

/// Why there is no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StationaryError {
    /// No iteration gave a reliable result, and elimination exceeds its size limit or `max_work`.
    #[error("no method reached the tolerance")]
    NotConverged,
    /// Elimination is needed, and its factors exceed the available memory.
    #[error("the factors need {bytes} bytes, which are not available")]
    OutOfMemory {
        /// The size of the factors.
        bytes: usize,
    },
    /// The monitor stopped the solve.
    #[error(transparent)]
    Interrupted(#[from] Interrupt),
}

/// The method that produced a [`StationaryDistribution`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StationaryMethod {
    /// GTH elimination within the envelope.
    SkylineGth,
    /// Multifrontal GTH elimination in nested-dissection order.
    MultifrontalGth,
    /// Symmetric Gauss-Seidel with Anderson acceleration.
    GaussSeidel,
    /// Multilevel aggregation with Anderson acceleration.
    MultilevelAggregation,
}

impl StationaryMethod {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::SkylineGth => "elimination",
            Self::MultifrontalGth => "nested dissection",
            Self::GaussSeidel => "Gauss-Seidel sweeps",
            Self::MultilevelAggregation => "multilevel aggregation",
        }
    }
}

/// The solution of `x P = x` with sum 1.
#[derive(Clone, Debug)]
pub struct StationaryDistribution {
    /// The probability of each state. One below 1e-190 is accurate only in absolute terms.
    pub probabilities: Vec<f64>,
    /// The method that computed them.
    pub method: StationaryMethod,
    /// The 1-norm of `x P - x`.
    pub residual: f64,
    /// The same probabilities with an unlimited exponent range, if elimination needed that.
    scaled: Option<Vec<ScaledFloat>>,
}

impl StationaryDistribution {
    /// The residual is computed only for the final result.
    fn new(probabilities: Vec<f64>, method: StationaryMethod) -> Self {
        Self { probabilities, method, residual: f64::NAN, scaled: None }
    }

    /// Normalises `weights`.
    fn from_scaled(mut weights: Vec<ScaledFloat>, method: StationaryMethod) -> Self {
        let scale = weights.iter().fold(ScaledFloat::ZERO, |sum, &weight| sum + weight).reciprocal();
        weights.iter_mut().for_each(|weight| *weight = *weight * scale);
        let probabilities = weights.iter().map(|weight| weight.to_f64()).collect();
        Self { scaled: Some(weights), ..Self::new(probabilities, method) }
    }
}
