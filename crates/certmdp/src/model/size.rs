//! Estimates the memory of a model and its solve before either is allocated.

use crate::ModelError;
use crate::memory::{check_allocation, format_gigabytes};

/// The counts that decide how much memory a model needs.
///
/// ```
/// let size = certmdp::Size { states: 1 << 30, pairs: 1 << 30, nonzeros: usize::MAX };
/// assert!(size.check().unwrap_err().message.contains("GB of memory"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// The number of states.
    pub states: usize,
    /// The number of state-action pairs.
    pub pairs: usize,
    /// The number of probabilities to store, those of a shared row once.
    pub nonzeros: usize,
}

impl Size {
    /// The bytes of the stored model, without names or measures. It is a float, so that no count can overflow
    /// it.
    pub fn model_bytes(self) -> f64 {
        12.0 * self.nonzeros as f64 + 20.0 * self.pairs as f64 + 4.0 * self.states as f64
    }

    /// The bytes that a discounted solve by sweeps adds, with its solution. Other evaluators take more.
    pub fn solve_bytes(self) -> f64 {
        8.0 * self.pairs as f64 + 80.0 * self.states as f64
    }

    /// Returns an error with both sizes if the available memory cannot hold and solve the model.
    pub fn check(self) -> Result<(), ModelError> {
        self.check_with_allocated(0.0)
    }

    /// Like `check`, where `allocated_bytes` of the requirement are allocated already or saved by the row
    /// layout.
    pub(crate) fn check_with_allocated(self, allocated_bytes: f64) -> Result<(), ModelError> {
        self.check_replacing(allocated_bytes, 0.0)
    }

    /// Like `check_with_allocated`, where `released_bytes` of input are freed only after the model's address
    /// space is reserved.
    pub(crate) fn check_replacing(self, allocated_bytes: f64, released_bytes: f64) -> Result<(), ModelError> {
        let additional_bytes = self.model_bytes() + self.solve_bytes() - allocated_bytes;
        check_allocation(additional_bytes - released_bytes, additional_bytes, allocated_bytes, || {
            format!(
                "a model of {} states, {} pairs and {} probabilities ({} to store, {} to solve)",
                self.states,
                self.pairs,
                self.nonzeros,
                format_gigabytes(self.model_bytes()),
                format_gigabytes(self.solve_bytes())
            )
        })
    }
}
