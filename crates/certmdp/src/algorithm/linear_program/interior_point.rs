//! Runs Clarabel's interior-point method (Goulart and Chen, 2024) under a solve's time limit and progress callback.
//!
//! The ordering and each factorisation can take seconds, and cannot be interrupted. So Clarabel runs on a worker thread
//! while the calling thread waits and checks for a stop. After a stop, the worker exits when its current step ends.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus,
};
use faer::sparse::linalg::cholesky::{SymmetricOrdering, factorize_symbolic_cholesky};
use faer::sparse::{Pair, SymbolicSparseColMat};

use crate::memory::check_available;
use crate::monitor::SolveMonitor;
use crate::stop_check::Abort;
use crate::{Error, Method, Parameter, message};

/// The most entries in the Cholesky factor, which every step recomputes.
const MAX_FACTOR_ENTRIES: usize = 10_000_000;
const BYTES_PER_FACTOR_ENTRY: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Minimise the mean of `x` subject to `A x <= bounds`, with `A` in triplet form.
pub(super) struct LinearProgram {
    pub(super) variable_count: usize,
    pub(super) rows: Vec<usize>,
    pub(super) columns: Vec<usize>,
    pub(super) entries: Vec<f64>,
    pub(super) bounds: Vec<f64>,
}

#[derive(Default)]
pub(super) struct InteriorPointSolution {
    pub(super) variables: Vec<f64>,
    pub(super) is_solved: bool,
}

/// A step's number, and the channel on which the worker waits for permission to continue.
type StepEvent = (usize, Sender<()>);

impl LinearProgram {
    /// Counts the steps in `monitor.progress.iterations`.
    pub(super) fn solve(
        self,
        max_steps: usize,
        monitor: &mut SolveMonitor,
    ) -> Result<InteriorPointSolution, Abort> {
        let (sender, receiver) = channel();
        let worker = std::thread::Builder::new().spawn(move || self.run_solver(max_steps, sender)).map_err(
            |error| Error::too_large(format!("the interior-point method cannot start its thread: {error}")),
        )?;
        wait_for_steps(&receiver, monitor)?;
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    }

    fn run_solver(self, max_steps: usize, sender: Sender<StepEvent>) -> Result<InteriorPointSolution, Error> {
        let Some(factor_size @ ..=MAX_FACTOR_ENTRIES) = self.count_factor_entries() else {
            return Err(Error::too_large(message!(
                "this model is too large for {}: its factorisation would have more than {MAX_FACTOR_ENTRIES} entries; use auto",
                Parameter::Method.with_value(Method::LinearProgram)
            )));
        };
        check_available((BYTES_PER_FACTOR_ENTRY * factor_size) as f64, 0.0, || {
            "the linear program's factorisation".into()
        })?;
        let Self { variable_count, rows, columns, entries, bounds } = self;
        let matrix = CscMatrix::new_from_triplets(bounds.len(), variable_count, rows, columns, entries);
        let quadratic_term = CscMatrix::zeros((variable_count, variable_count));
        let (costs, cones) =
            (vec![1.0 / variable_count as f64; variable_count], [NonnegativeConeT(bounds.len())]);
        let options =
            DefaultSettings { verbose: false, max_iter: max_steps as u32, ..DefaultSettings::default() };
        let mut solver = DefaultSolver::new(&quadratic_term, &costs, &matrix, &bounds, &cones, options)
            .map_err(|error| Error::invalid_value(format!("the linear program cannot be set up: {error}")))?;
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            let (reply_sender, reply) = channel();
            sender.send((info.iterations as usize, reply_sender)).is_err() || reply.recv().is_err()
        });
        solver.solve();
        let is_solved = matches!(solver.solution.status, SolverStatus::Solved | SolverStatus::AlmostSolved);
        Ok(InteriorPointSolution { variables: std::mem::take(&mut solver.solution.x), is_solved })
    }

    /// The entries of the Cholesky factor of the KKT matrix, in the AMD ordering.
    fn count_factor_entries(&self) -> Option<usize> {
        let size = self.variable_count + self.bounds.len();
        let off_diagonal = self
            .columns
            .iter()
            .zip(&self.rows)
            .map(|(&variable, row)| Pair::new(variable, self.variable_count + row));
        let upper: Vec<_> = off_diagonal.chain((0..size).map(|index| Pair::new(index, index))).collect();
        let (pattern, _) = SymbolicSparseColMat::try_new_from_indices(size, size, &upper).ok()?;
        let (side, ordering) = (faer::Side::Upper, SymmetricOrdering::Amd);
        Some(
            factorize_symbolic_cholesky(pattern.as_ref(), side, ordering, Default::default()).ok()?.len_val(),
        )
    }
}

/// Returns when the worker has dropped its sender, or the solve is stopped.
fn wait_for_steps(receiver: &Receiver<StepEvent>, monitor: &mut SolveMonitor) -> Result<(), Abort> {
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok((step, reply)) => {
                monitor.progress.iterations = step;
                monitor.report_progress()?;
                _ = reply.send(());
            }
            Err(RecvTimeoutError::Timeout) => monitor.poll()?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
