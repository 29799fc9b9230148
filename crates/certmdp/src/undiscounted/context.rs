//! The state that all phases of an undiscounted solve share.

use crate::monitor::SolveMonitor;
use crate::stop_check::{Abort, StopCheck, WorkCounter};
use crate::{Iterate, Settings, Stop};

/// A model with many end components would otherwise have a note for each.
const MAX_NOTES: usize = 6;

/// The part that a subproblem plays in a solve.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The user's method, iteration limit and iterates apply to it.
    Primary,
    /// It is solved by `auto`, without an iteration limit.
    Auxiliary,
}

/// Whether values are computed, or taken from a claim.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SolveMode {
    Solve,
    /// Values without a witness. Their hitting times are computed, and their residuals are in extended precision.
    VerifyValues,
    /// A witness, which includes hitting times.
    VerifyWitness,
}

pub(super) struct SolveContext<'s> {
    /// The settings of the inner solves. They have no warm start or stopping rule, which refer to the original model.
    pub(super) settings: &'s Settings,
    pub(super) user_settings: &'s Settings,
    pub(super) monitor: SolveMonitor<'s>,
    /// Why the solve was stopped. No inner solve starts once it is set.
    pub(super) stop: Option<Stop>,
    pub(super) mode: SolveMode,
    pub(super) iterates: Vec<Iterate>,
    notes: Vec<String>,
    work_counter: WorkCounter,
}

impl<'s> SolveContext<'s> {
    pub(super) fn new(settings: &'s Settings, user_settings: &'s Settings) -> Self {
        let monitor = SolveMonitor::new(settings);
        Self {
            settings,
            user_settings,
            monitor,
            stop: None,
            mode: SolveMode::Solve,
            iterates: Vec::new(),
            notes: Vec::new(),
            work_counter: WorkCounter::default(),
        }
    }

    /// Adds a clause to the solution's `reason`.
    pub(super) fn add_note(&mut self, note: String) {
        if !note.is_empty() && self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn format_reason(&self) -> String {
        if self.notes.is_empty() { "no policy evaluation was needed".into() } else { self.notes.join("; ") }
    }
}

impl StopCheck for SolveContext<'_> {
    type Error = Abort;

    #[inline]
    fn record_work(&mut self, amount: usize) -> Result<(), Abort> {
        if self.work_counter.add_work(amount) {
            self.monitor.report_progress().inspect_err(|&stop| self.stop = Some(stop))?;
        }
        Ok(())
    }
}
