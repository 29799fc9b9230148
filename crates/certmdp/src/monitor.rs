//! Counts a solve's work, and enforces its time limit and the requests of its progress callback.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use certmdp_linalg::backend::Communicator;

use crate::{Checkpoint, Progress, ProgressCallback, Settings, Solution, Stop, Technique, Work};

/// The minimum time between two calls of the callback within one iteration.
const REPORT_INTERVAL: Duration = Duration::from_millis(25);
/// Sweeps over at most this many rows cost about as much as reading the clock, and are polled in batches.
const MAX_BATCHED_ROWS: usize = 1000;
const SMALL_SWEEP_BATCH: u64 = 64;
/// On several ranks, a poll is a collective operation.
const DISTRIBUTED_SWEEP_BATCH: u64 = 8;

pub(crate) struct SolveMonitor<'a> {
    pub(crate) work: Work,
    pub(crate) progress: Progress,
    /// In order of first use.
    pub(crate) techniques: Vec<Technique>,
    pub(crate) settings: &'a Settings,
    /// Clocks and callbacks differ between ranks, so all stop when one would.
    pub(crate) communicator: Communicator<'a>,
    start_time: Instant,
    /// When the latest checkpoint was saved, or else `start_time`.
    checkpoint_time: Instant,
    /// Set once the callback has asked to stop, also in an inner solve that then converged in the same iteration.
    is_interrupted: Arc<AtomicBool>,
}

impl<'a> SolveMonitor<'a> {
    pub(crate) fn new(settings: &'a Settings) -> Self {
        let start_time = Instant::now();
        Self {
            work: Work::default(),
            progress: Progress { iterations: 0, bound: f64::INFINITY, target: 0.0, elapsed: Duration::ZERO },
            techniques: Vec::new(),
            settings,
            communicator: Communicator::SELF,
            start_time,
            checkpoint_time: start_time,
            is_interrupted: Arc::default(),
        }
    }

    pub(crate) fn record_technique(&mut self, technique: Technique) {
        if !self.techniques.contains(&technique) {
            self.techniques.push(technique);
        }
    }

    /// Counts a sweep under a fixed policy, and polls if that is due.
    pub(crate) fn count_sweep(&mut self, row_count: usize) -> Result<(), Stop> {
        self.work.sweeps += 1;
        self.work.rows_read += row_count as u64;
        let batch = match row_count {
            _ if self.communicator.is_distributed() => DISTRIBUTED_SWEEP_BATCH,
            ..=MAX_BATCHED_ROWS => SMALL_SWEEP_BATCH,
            _ => 1,
        };
        if self.work.sweeps.is_multiple_of(batch) { self.poll() } else { Ok(()) }
    }

    /// Checks the time limit, and calls the callback if it has not been called recently.
    pub(crate) fn poll(&mut self) -> Result<(), Stop> {
        self.check_all_ranks(REPORT_INTERVAL)
    }

    /// Checks the time limit, and calls the callback.
    pub(crate) fn report_progress(&mut self) -> Result<(), Stop> {
        self.check_all_ranks(Duration::ZERO)
    }

    /// Counts and reports an iteration, and checks the iteration limit.
    pub(crate) fn end_iteration(&mut self) -> Result<(), Stop> {
        self.progress.iterations += 1;
        self.report_progress()?;
        let is_reached = self.settings.max_iterations.is_some_and(|limit| self.progress.iterations >= limit);
        if is_reached { Err(Stop::IterationLimit) } else { Ok(()) }
    }

    pub(crate) fn is_checkpoint_due(&self) -> bool {
        let checkpoints = self.settings.checkpoints.as_ref();
        checkpoints.is_some_and(|checkpoints| {
            self.communicator.any(self.checkpoint_time.elapsed() >= checkpoints.interval)
        })
    }

    /// Does nothing unless the settings request checkpoints.
    pub(crate) fn save_checkpoint(&mut self, values: &[f64]) -> Result<(), Stop> {
        let Some(checkpoints) = &self.settings.checkpoints else { return Ok(()) };
        let Progress { iterations, bound, .. } = self.progress;
        let flow = (checkpoints.save)(&Checkpoint { values, iterations, bound });
        self.checkpoint_time = Instant::now();
        if self.communicator.any(flow.is_break()) { Err(Stop::Interrupted) } else { Ok(()) }
    }

    /// Default settings for a solve within this one, with the same threads, deadline and callback.
    pub(crate) fn build_inner_settings(&self) -> Settings {
        let Settings { threads, portable, time_limit, .. } = *self.settings;
        let (outer, start_time) = (self.progress, self.start_time);
        let wrap_callback = |callback: ProgressCallback| -> ProgressCallback {
            let is_interrupted = self.is_interrupted.clone();
            Arc::new(move |inner| match inner.elapsed < REPORT_INTERVAL {
                true => ControlFlow::Continue(()),
                false => callback(&Progress { elapsed: start_time.elapsed(), ..outer })
                    .map_break(|()| is_interrupted.store(true, Ordering::Relaxed)),
            })
        };
        let time_limit = time_limit.map(|limit| limit.saturating_sub(start_time.elapsed()));
        let progress = self.settings.progress.clone().map(wrap_callback);
        Settings { threads, portable, time_limit, progress, ..Settings::default() }
    }

    /// Counts the work of such a solve, and propagates a stop by the time limit or the callback.
    pub(crate) fn add_inner_solve(&mut self, inner: &Solution) -> Result<(), Stop> {
        self.work.backups += inner.work.backups;
        self.work.sweeps += inner.work.sweeps;
        self.work.evaluations += inner.work.evaluations;
        self.work.rows_read += inner.work.rows_read;
        self.work.refinements += inner.work.refinements;
        inner.techniques.iter().for_each(|&technique| self.record_technique(technique));
        if matches!(inner.stop, Stop::TimeLimit | Stop::Interrupted) { Err(inner.stop) } else { Ok(()) }
    }

    fn check_all_ranks(&mut self, callback_interval: Duration) -> Result<(), Stop> {
        const OUTCOMES: [Result<(), Stop>; 3] = [Ok(()), Err(Stop::TimeLimit), Err(Stop::Interrupted)];
        let local = self.check_this_rank(callback_interval);
        let index = OUTCOMES.iter().position(|&outcome| outcome == local).unwrap_or(0);
        OUTCOMES[self.communicator.all_reduce(index, usize::max)]
    }

    fn check_this_rank(&mut self, callback_interval: Duration) -> Result<(), Stop> {
        let Settings { progress: callback, time_limit, .. } = self.settings;
        if callback.is_none() && time_limit.is_none() {
            return Ok(());
        }
        let elapsed = self.start_time.elapsed();
        if let Some(callback) =
            callback.as_ref().filter(|_| elapsed >= self.progress.elapsed + callback_interval)
        {
            self.progress.elapsed = elapsed;
            if callback(&self.progress).is_break() {
                self.is_interrupted.store(true, Ordering::Relaxed);
            }
        }
        if self.is_interrupted.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted);
        }
        if time_limit.is_some_and(|limit| elapsed >= limit) { Err(Stop::TimeLimit) } else { Ok(()) }
    }
}
