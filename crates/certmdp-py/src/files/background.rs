//! Runs a reader or a writer on a worker thread, so that Ctrl-C takes effect even in a step that cannot poll for
//! it: sorting, a call into a parser, or a blocked system call.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use certmdp::interrupt::run_interruptible;
use certmdp_io::{Error, Interrupted};
use pyo3::prelude::*;

use super::convert_io_error;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long an interrupted worker has to remove its temporary file. After that it stops unobserved.
const CLEANUP_TIMEOUT: Duration = Duration::from_millis(500);

/// Returns the result of `work`, or raises the exception of a signal handler. The GIL is released.
pub(crate) fn run_in_background<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(Interrupted) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (is_cancelled, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let worker_flag = Arc::clone(&is_cancelled);
    let should_stop = move || worker_flag.load(Ordering::Relaxed);
    let worker = thread::Builder::new()
        .spawn(move || _ = sender.send(run_interruptible(should_stop.clone(), || work(&should_stop))))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(result) => {
                    worker.join().unwrap_or_else(|panic| resume_unwind(panic));
                    return result.map_err(convert_io_error);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    resume_unwind(worker.join().expect_err("a worker that sends nothing has panicked"))
                }
                // Attaching fails in a daemon thread that outlives the interpreter.
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                        is_cancelled.store(true, Ordering::Relaxed);
                        _ = receiver.recv_timeout(CLEANUP_TIMEOUT);
                        return Err(error);
                    }
                }
            }
        }
    })
}
