//! A background thread that draws the progress bar and handles SIGINT (Ctrl-C).

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use certmdp::{Progress, ProgressCallback};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::SIGINT;

use crate::render::numbers::{bound, count};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A stage that ends sooner than this shows no bar.
const PROGRESS_BAR_DELAY: Duration = Duration::from_millis(500);
/// Wrappers such as `timeout` deliver one interrupt twice, so signals this close together count once.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(300);
const BAR_LENGTH: u64 = 1000;

/// What Ctrl-C does during a stage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnInterrupt {
    /// Terminates the process.
    Quit,
    /// Asks the task to stop. A second signal terminates the process.
    Stop,
}

struct Stage {
    label: &'static str,
    on_interrupt: OnInterrupt,
    started_at: Instant,
    is_stop_requested: bool,
    /// The first finite bound, which is the origin of the bar, and the latest report.
    progress: Option<(f64, Progress)>,
    bar: Option<ProgressBar>,
}

#[derive(Clone, Default)]
pub(crate) struct Monitor(Arc<Mutex<Option<Stage>>>);

impl Monitor {
    /// Runs `task` with the background thread active.
    pub(crate) fn run<T>(task: impl FnOnce(&Self) -> T) -> T {
        let (monitor, signal_flag) = (&Self::default(), &Arc::new(AtomicBool::new(false)));
        // If this fails, the default handler still terminates the process.
        let _ = signal_hook::flag::register(SIGINT, Arc::clone(signal_flag));
        std::thread::scope(|scope| {
            let (_done_sender, done_receiver) = mpsc::channel::<()>();
            scope.spawn(move || {
                let mut last_signal_time: Option<Instant> = None;
                while done_receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if signal_flag.swap(false, Ordering::Relaxed)
                        && last_signal_time.is_none_or(|time| time.elapsed() > DEBOUNCE_INTERVAL)
                    {
                        last_signal_time = Some(Instant::now());
                        monitor.handle_interrupt();
                    }
                    monitor.lock_stage().iter_mut().for_each(Stage::draw);
                }
            });
            task(monitor)
        })
    }

    /// Runs one stage of a command, with a bar if it takes long and standard error is a terminal.
    pub(crate) fn run_stage<T>(
        &self,
        label: &'static str,
        on_interrupt: OnInterrupt,
        task: impl FnOnce() -> T,
    ) -> T {
        let started_at = Instant::now();
        *self.lock_stage() = Some(Stage {
            label,
            on_interrupt,
            started_at,
            is_stop_requested: false,
            progress: None,
            bar: None,
        });
        let result = task();
        *self.lock_stage() = None;
        result
    }

    /// Whether Ctrl-C has asked the current stage to stop.
    pub(crate) fn is_stopping(&self) -> bool {
        self.lock_stage().as_ref().is_some_and(|stage| stage.is_stop_requested)
    }

    pub(crate) fn build_progress_callback(&self) -> ProgressCallback {
        let monitor = self.clone();
        Arc::new(move |progress| {
            let mut current = monitor.lock_stage();
            let Some(stage) = current.as_mut() else { return ControlFlow::Continue(()) };
            if progress.bound.is_finite() {
                stage.progress = Some((
                    stage.progress.map_or(progress.bound, |(initial_bound, _)| initial_bound),
                    *progress,
                ));
            }
            if stage.is_stop_requested { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn handle_interrupt(&self) {
        match &mut *self.lock_stage() {
            Some(stage) if stage.on_interrupt == OnInterrupt::Stop && !stage.is_stop_requested => {
                stage.is_stop_requested = true
            }
            stage => {
                *stage = None;
                // Termination by the signal, unlike an exit code, makes a calling shell script stop too.
                let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
            }
        }
    }

    fn lock_stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stage {
    fn draw(&mut self) {
        if self.started_at.elapsed() < PROGRESS_BAR_DELAY {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let bar =
                ProgressBar::new(BAR_LENGTH).with_prefix(self.label).with_elapsed(self.started_at.elapsed());
            bar.with_finish(ProgressFinish::AndClear)
        });
        let mut message = String::new();
        let mut template = "{spinner} {prefix} {elapsed} {wide_msg}";
        if let Some((initial_bound, progress)) = self.progress {
            // Bounds shrink geometrically, so their logarithm advances linearly.
            let fraction = (initial_bound / progress.bound).ln() / (initial_bound / progress.target).ln();
            bar.set_position((fraction.clamp(0.0, 1.0) * BAR_LENGTH as f64) as u64);
            template = "{prefix} [{bar:16}] {elapsed} {wide_msg}";
            message = format!(
                "bound {}, target {}, {}",
                bound(progress.bound),
                bound(progress.target),
                count(progress.iterations, "iteration")
            );
        }
        if self.is_stop_requested {
            message = "stopping; press Ctrl-C again to quit immediately".into();
        }
        bar.set_style(
            ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> "),
        );
        bar.set_message(message);
        bar.tick();
    }
}
