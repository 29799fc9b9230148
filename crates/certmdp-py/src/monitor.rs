//! Runs a solve without the GIL, and reacquires it periodically to check for signals and report progress.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use certmdp::{Progress, Settings};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;

/// Acquiring the GIL from a busy thread can take 5 ms, so polls must be rare, but frequent enough for Ctrl-C.
const POLL_INTERVAL_MILLISECONDS: u64 = 50;

/// A callback that takes the fields of `Progress`, and whether it is called on every report or once per poll.
pub(crate) type ProgressCallback = (Py<PyAny>, bool);

struct Monitor {
    callback: Option<ProgressCallback>,
    /// An analysis runs many solves, and `Progress::elapsed` restarts in each.
    start_time: Instant,
    last_poll_milliseconds: AtomicU64,
    exception: OnceLock<PyErr>,
}

impl Monitor {
    fn report_progress(&self, progress: &Progress) -> ControlFlow<()> {
        if self.exception.get().is_some() {
            return ControlFlow::Break(());
        }
        let now = self.start_time.elapsed().as_millis() as u64;
        let reports_every_iteration = matches!(self.callback, Some((_, true)));
        if !reports_every_iteration
            && now < self.last_poll_milliseconds.load(Ordering::Relaxed) + POLL_INTERVAL_MILLISECONDS
        {
            return ControlFlow::Continue(());
        }
        self.last_poll_milliseconds.store(now, Ordering::Relaxed);
        let poll = |py: Python| {
            py.check_signals()?;
            if let Some((callback, _)) = &self.callback {
                let Progress { iterations, bound, target, elapsed } = *progress;
                callback.call1(py, (iterations, bound, target, elapsed.as_secs_f64()))?;
            }
            Ok(())
        };
        // Attaching fails in a daemon thread that outlives the interpreter.
        match Python::try_attach(poll) {
            Some(Ok(())) => return ControlFlow::Continue(()),
            Some(Err(error)) => drop(self.exception.set(error)),
            None => {}
        }
        ControlFlow::Break(())
    }
}

/// The result of `run`, and the exception that stopped it, if any. `StopIteration` is only a request to stop.
pub(crate) fn run_monitored<T: Send>(
    py: Python,
    settings: &Settings,
    callback: Option<ProgressCallback>,
    run: impl FnOnce(&Settings) -> T + Send,
) -> (T, Option<PyErr>) {
    let monitor = Arc::new(Monitor {
        callback,
        start_time: Instant::now(),
        last_poll_milliseconds: AtomicU64::new(0),
        exception: OnceLock::new(),
    });
    let shared = Arc::clone(&monitor);
    let settings = Settings {
        progress: Some(Arc::new(move |progress| shared.report_progress(progress))),
        ..settings.clone()
    };
    let result = py.detach(|| run(&settings));
    let exception = monitor.exception.get().filter(|error| !error.is_instance_of::<PyStopIteration>(py));
    (result, exception.map(|error| error.clone_ref(py)))
}
