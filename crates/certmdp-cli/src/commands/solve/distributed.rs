//! `solve`, where each rank reads only the rows of its local states.

use std::path::Path;

use certmdp::cluster::{Exchange, collect, collect_solution, distribute, solve_share};
use certmdp::{Settings, Size};
use certmdp_io::{Fingerprint, Identity, Subject};

use super::Solve;
use crate::ExitStatus;
use crate::commands::solution_output::solve_best_effort;
use crate::distributed::all_reduce_error;
use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::output::print_note;

impl Solve {
    pub(crate) fn run_distributed(
        self,
        exchange: &'static dyn Exchange,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<ExitStatus> {
        let (path, options) = self.source.get_path_and_load_options()?;
        let settings = self.solver.build_settings(monitor);
        let mut settings = Settings { threads: settings.threads.or(Some(threads)), ..settings };
        run_on_root(exchange, || {
            settings.validate()?;
            self.output.validate(self.source.files().chain(self.checkpoint.file()))?;
            self.checkpoint.validate_path()
        })?;

        let load = || certmdp_io::load_part(path, &options, exchange.rank(), exchange.ranks());
        let part = all_reduce_error(
            exchange,
            monitor.run_stage("Reading", OnInterrupt::Quit, load).map_err(CommandError::from),
        )?;
        validate_file_copies(exchange, path)?;
        part.notes.iter().for_each(print_note);
        let objective = all_reduce_error(
            exchange,
            self.criterion.resolve_distributed_objective(&part.labels, &self.source),
        )?;

        // The fingerprint takes a pass over the rows, and only saved solutions and checkpoints store it.
        let needs_fingerprint = self.output.needs_fingerprint() || self.checkpoint.file().is_some();
        let local_fingerprint = if needs_fingerprint {
            Fingerprint::of_share(&part.share, &part.labels)
        } else {
            Fingerprint::default()
        };
        let fingerprint: Fingerprint =
            collect(exchange, &[local_fingerprint.0]).into_iter().map(Fingerprint).sum();
        let (n_states, sense) = (part.share.n_states(), part.share.sense());

        let identity = || Identity { n_states, sense, objective, fingerprint: Some(fingerprint) };
        run_on_root(exchange, || {
            check_root_memory(n_states)?;
            self.checkpoint.attach(&mut settings, identity, monitor)
        })?;
        distribute(exchange, n_states, &mut settings)?;

        let (local_solution, elapsed) = solve_best_effort("Solving", monitor, || {
            solve_share(exchange, &part.share, objective, &settings)
        })?;
        // Free the rows: rank 0 needs the memory for the gathered solution.
        drop(part.share);
        let Some(solution) = collect_solution(exchange, local_solution) else {
            return Ok(ExitStatus::Success);
        };
        // A failure to read the state names must not lose the solution.
        let labels = certmdp_io::load_labels(path).unwrap_or_else(|error| {
            print_note(format!("states are shown by index, as their names could not be read: {error}"));
            part.labels
        });
        let subject = Subject { labels, fingerprint: fingerprint.to_string(), ..Subject::default() };
        self.output.write_results(
            &self.output.build_distributed_report(&subject, &solution),
            elapsed,
            monitor,
        )
    }
}

/// Runs `task` on rank 0 only, and propagates its error to all ranks.
fn run_on_root(exchange: &dyn Exchange, task: impl FnOnce() -> Result<()>) -> Result<()> {
    all_reduce_error(exchange, if exchange.rank() == 0 { task() } else { Ok(()) })
}

/// Machines may each have a copy of the file, and a stale one would silently give a mixture of two models.
fn validate_file_copies(exchange: &dyn Exchange, path: &Path) -> Result<()> {
    let digests = collect(
        exchange,
        &[all_reduce_error(exchange, certmdp_io::spot_check(path).map_err(CommandError::from))?],
    );
    let mismatched_rank = digests.iter().position(|digest| *digest != digests[0]);
    let mismatch_error = |rank| {
        Err(CommandError::new(format!(
            "{} differs between rank {rank} and rank 0; copy it again",
            path.display()
        )))
    };
    all_reduce_error(exchange, mismatched_rank.map_or(Ok(()), mismatch_error))
}

/// Checks before solving that rank 0 can store the gathered solution, with its labels and its table.
fn check_root_memory(n_states: usize) -> Result<()> {
    Size { states: n_states, ..Size::default() }.check().map_err(|_| {
        CommandError::new(format!(
            "rank 0 gathers the solution, and has too little memory for {n_states} states at about 90 bytes each; give \
             it more memory, or keep the solution distributed with the Rust library"
        ))
    })
}
