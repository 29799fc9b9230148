//! Applies the time limit and the progress callback to phases that have no iterations, such as graph analysis.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::interrupt::{check_interrupt, run_interruptible};
use crate::monitor::SolveMonitor;
use crate::{Error, ModelError, Progress, ProgressCallback, Settings, Stop};

/// The work between two checks, in transitions read. A smaller job always runs to completion.
const CHECK_INTERVAL: usize = 1 << 19;

/// Decides whether a long computation continues.
pub(crate) trait StopCheck {
    type Error;

    /// Records work equal to reading `amount` transitions. An error ends the computation.
    fn record_work(&mut self, amount: usize) -> Result<(), Self::Error>;
}

/// For computations that must complete.
pub(crate) struct NeverStop;

impl StopCheck for NeverStop {
    type Error = Infallible;

    #[inline(always)]
    fn record_work(&mut self, _amount: usize) -> Result<(), Infallible> {
        Ok(())
    }
}

/// The work since the latest check.
#[derive(Default)]
pub(crate) struct WorkCounter(usize);

impl WorkCounter {
    /// Adds `amount`, and returns whether a check is due.
    #[inline(always)]
    pub(crate) fn add_work(&mut self, amount: usize) -> bool {
        self.0 += amount;
        let is_due = self.0 >= CHECK_INTERVAL;
        if is_due {
            self.0 = 0;
        }
        is_due
    }
}

/// Why a phase of a solve returned no result.
#[derive(Debug)]
pub(crate) enum Abort {
    /// The solve was stopped. The caller returns its best result so far.
    Stopped(Stop),
    /// The input is invalid or too large.
    Failed(Error),
}

impl Abort {
    /// Separates a stop, which is the inner error, from a failure.
    pub(crate) fn split<T>(result: Result<T, Self>) -> Result<Result<T, Stop>, Error> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Stopped(stop)) => Ok(Err(stop)),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

impl From<Stop> for Abort {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<ModelError> for Abort {
    fn from(error: ModelError) -> Self {
        Self::Failed(error.into())
    }
}

/// Checks a solve's time limit and progress callback.
pub(crate) struct MonitorCheck<'m, 's> {
    monitor: &'m mut SolveMonitor<'s>,
    counter: WorkCounter,
}

impl<'m, 's> MonitorCheck<'m, 's> {
    pub(crate) fn new(monitor: &'m mut SolveMonitor<'s>) -> Self {
        Self { monitor, counter: WorkCounter::default() }
    }
}

impl StopCheck for MonitorCheck<'_, '_> {
    type Error = Stop;

    #[inline]
    fn record_work(&mut self, amount: usize) -> Result<(), Stop> {
        if self.counter.add_work(amount) { self.monitor.report_progress() } else { Ok(()) }
    }
}

/// Checks for an [interrupt](crate::interrupt) of the current thread.
#[derive(Default)]
pub(crate) struct InterruptCheck(WorkCounter);

impl StopCheck for InterruptCheck {
    type Error = ModelError;

    #[inline]
    fn record_work(&mut self, amount: usize) -> Result<(), ModelError> {
        if self.0.add_work(amount) { check_interrupt() } else { Ok(()) }
    }
}

/// Runs `work` so that the time limit and the [latched](latch_interrupt) callback of `monitor` interrupt it.
pub(crate) fn run_with_monitor<T>(
    monitor: &mut SolveMonitor,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Abort> {
    let (Settings { progress: callback, time_limit, .. }, progress) =
        (monitor.build_inner_settings(), monitor.progress);
    let start_time = Instant::now();
    let should_stop = move || {
        let elapsed = start_time.elapsed();
        callback.as_ref().is_some_and(|callback| callback(&Progress { elapsed, ..progress }).is_break())
            || time_limit.is_some_and(|limit| elapsed >= limit)
    };
    run_interruptible(should_stop, work)
        .map_err(|error| monitor.report_progress().err().map_or(error.into(), Abort::Stopped))
}

/// Wraps the progress callback so that one `Break` stops every later phase. An inner solve that converges in the
/// iteration in which the callback breaks reports only its convergence.
pub(crate) fn latch_interrupt(settings: &Settings) -> Option<ProgressCallback> {
    let (callback, is_interrupted) = (settings.progress.clone()?, AtomicBool::new(false));
    Some(Arc::new(move |progress| {
        if is_interrupted.load(Ordering::Relaxed) || callback(progress).is_break() {
            is_interrupted.store(true, Ordering::Relaxed);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }))
}
