//! Cooperative cancellation of model building, which has no [`Settings`](crate::Settings) to hold a callback.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::ModelError;

/// A callback may wait for a lock, such as Python's, so it is called rarely.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Handler {
    should_stop: Box<dyn Fn() -> bool>,
    next_poll_time: Cell<Option<Instant>>,
    is_requested: Arc<AtomicBool>,
}

thread_local! {
    static HANDLER: RefCell<Option<Rc<Handler>>> = const { RefCell::new(None) };
}

/// Runs `work`, in which builders call `should_stop` on this thread at intervals, and fail once it returns true.
pub fn run_interruptible<T>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    struct RestoreHandler(Option<Rc<Handler>>);
    impl Drop for RestoreHandler {
        fn drop(&mut self) {
            HANDLER.set(self.0.take());
        }
    }
    let handler = Handler {
        should_stop: Box::new(should_stop),
        next_poll_time: Cell::new(None),
        is_requested: Arc::default(),
    };
    let _restore = RestoreHandler(HANDLER.replace(Some(Rc::new(handler))));
    work()
}

/// Fails if the work on this thread has been interrupted.
pub fn check_interrupt() -> Result<(), ModelError> {
    InterruptToken::for_current_thread().check()
}

/// Lets worker threads see an interrupt of the thread that started them.
pub(crate) struct InterruptToken(Option<Arc<AtomicBool>>);

impl InterruptToken {
    pub(crate) fn for_current_thread() -> Self {
        Self(HANDLER.with_borrow(|handler| handler.as_ref().map(|handler| Arc::clone(&handler.is_requested))))
    }

    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let Some(is_requested) = &self.0 else { return Ok(()) };
        if let Some(handler) = HANDLER.with_borrow(Clone::clone) {
            let now = Instant::now();
            if handler.next_poll_time.get().is_none_or(|time| now >= time) {
                handler.next_poll_time.set(Some(now + POLL_INTERVAL));
                is_requested.fetch_or((handler.should_stop)(), Ordering::Relaxed);
            }
        }
        if is_requested.load(Ordering::Relaxed) { Err(ModelError::new("interrupted")) } else { Ok(()) }
    }
}
