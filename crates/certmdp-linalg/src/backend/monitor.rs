//! Work counters, interruption and memory checks, which the caller of a solver supplies.

use std::panic::resume_unwind;
use std::sync::mpsc::{RecvTimeoutError, channel};

use crate::tuning::monitor::{DETACHED_POLL_INTERVAL, POLL_WORK};

/// Why a [`Monitor`] stopped a solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Interrupt {
    /// The time limit expired.
    #[error("the time limit expired")]
    TimeLimit,
    /// The caller cancelled the computation.
    #[error("the computation was cancelled")]
    Cancelled,
}

/// Observes a solver. Solvers call it only from the calling thread. With several ranks, `record_sweep` and `poll`
/// are collective.
pub trait Monitor {
    /// Counts one sweep that read `row_count` rows, and may poll.
    fn record_sweep(&mut self, row_count: usize) -> Result<(), Interrupt>;

    /// Returns an error if the solver must stop.
    fn poll(&mut self) -> Result<(), Interrupt>;

    /// Whether `bytes` more can be allocated.
    fn has_memory_for(&self, bytes: usize) -> bool;
}

/// A monitor that counts, and sets no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct SweepCounter {
    /// The number of sweeps.
    pub sweep_count: usize,
    /// The number of rows that they read.
    pub rows_read: usize,
}

impl Monitor for SweepCounter {
    fn record_sweep(&mut self, row_count: usize) -> Result<(), Interrupt> {
        self.sweep_count += 1;
        self.rows_read += row_count;
        Ok(())
    }

    fn poll(&mut self) -> Result<(), Interrupt> {
        Ok(())
    }

    fn has_memory_for(&self, _: usize) -> bool {
        true
    }
}

/// Polls a monitor once per `POLL_WORK` multiply-adds, so that inner loops need not read the clock.
pub(crate) struct Poller<'a> {
    monitor: &'a mut dyn Monitor,
    is_enabled: bool,
    pending_work: usize,
}

impl<'a> Poller<'a> {
    pub(crate) fn new(monitor: &'a mut dyn Monitor) -> Self {
        Self { monitor, is_enabled: true, pending_work: 0 }
    }

    /// For work whose amount differs between ranks. It never polls with several ranks, as a poll is collective.
    pub(crate) fn for_local_work(monitor: &'a mut dyn Monitor, communicator: super::Communicator) -> Self {
        Self { is_enabled: !communicator.is_distributed(), ..Self::new(monitor) }
    }

    #[inline(always)]
    pub(crate) fn add_work(&mut self, work: usize) -> Result<(), Interrupt> {
        self.pending_work += work;
        if self.pending_work < POLL_WORK {
            return Ok(());
        }
        self.pending_work = 0;
        if self.is_enabled { self.monitor.poll() } else { Ok(()) }
    }

    pub(crate) fn has_memory_for(&self, bytes: usize) -> bool {
        self.monitor.has_memory_for(bytes)
    }
}

/// Runs a library routine that cannot be cancelled on its own thread, and polls `monitor` meanwhile. After an
/// interrupt the routine runs to completion in the background, and its result is dropped. `None` if the thread
/// cannot be spawned.
pub(crate) fn run_detached<R: Send + 'static>(
    monitor: &mut dyn Monitor,
    routine: impl FnOnce() -> R + Send + 'static,
) -> Result<Option<R>, Interrupt> {
    monitor.poll()?;
    let (sender, receiver) = channel();
    let Ok(thread) = std::thread::Builder::new().spawn(move || drop(sender.send(routine()))) else {
        return Ok(None);
    };
    loop {
        match receiver.recv_timeout(DETACHED_POLL_INTERVAL) {
            Ok(result) => return Ok(Some(result)),
            Err(RecvTimeoutError::Timeout) => monitor.poll()?,
            Err(RecvTimeoutError::Disconnected) => {
                return thread.join().map_or_else(|panic| resume_unwind(panic), |()| Ok(None));
            }
        }
    }
}
