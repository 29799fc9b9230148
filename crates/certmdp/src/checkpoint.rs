//! Checkpoints of a long solve. They serve only as a warm start, so a stale one cannot invalidate a bound.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

/// The state of a discounted solve. To resume, give its values as
/// [`initial_values`](crate::Settings::initial_values).
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint<'a> {
    /// A value for each state; on several machines, for each of this rank's.
    pub values: &'a [f64],
    /// Iterations finished.
    pub iterations: usize,
    /// The best bound so far on the policy's loss; infinite until there is one.
    pub bound: f64,
}

type SaveCheckpoint = Arc<dyn Fn(&Checkpoint) -> ControlFlow<()> + Send + Sync>;

/// When and how a solve saves its state.
#[derive(Clone)]
pub struct Checkpoints {
    /// The minimum time between two checkpoints. They are made between iterations, and when a solve ends without converging.
    pub interval: Duration,
    /// Stores a checkpoint, on the solving thread. `Break` stops the solve.
    pub save: SaveCheckpoint,
}
