//! A solution as text: the status line, then the policy by name.

use std::cmp::Reverse;
use std::io::{self, Write};

use certmdp::{Expectation, Objective, Solution, Stop};
use certmdp_io::printable;

use super::numbers::{Digits, bound, count};
use super::{ModelRef, QValues, describe_certificate, get_certified_quantity, join_first_names};
use crate::error::render_message;

/// A solution, with the details that the user requested.
pub(crate) struct Report<'a> {
    pub(crate) model: ModelRef<'a>,
    pub(crate) solution: &'a Solution,
    /// Under a finite horizon, the one stage to show.
    pub(crate) stage: Option<usize>,
    /// Whether long tables are printed in full.
    pub(crate) all: bool,
    pub(crate) q_values: Option<QValues<'a>>,
    /// Each state's optimal actions.
    pub(crate) ties: Option<Vec<Vec<usize>>>,
    /// A randomized policy's states, actions and probabilities, sorted.
    pub(crate) action_probabilities: Vec<(usize, usize, f64)>,
    /// With a temperature, the logarithm of each pair's probability.
    pub(crate) log_probabilities: Option<Vec<f64>>,
    /// The policy's values of additional measures, by name.
    pub(crate) measures: Vec<(String, Solution)>,
}

impl Report<'_> {
    pub(crate) fn format_status_line(&self) -> String {
        let Solution { certificate, objective, stop, detail, .. } = self.solution;
        let status = match stop {
            Stop::Converged if self.solution.tolerance.is_none() => "Stopping rule met".into(),
            Stop::Converged => if self.is_evaluation() { "Evaluated" } else { "Solved" }.into(),
            _ => format!("NOT CONVERGED: {}. So far", render_message(&self.solution.explanation())),
        };
        let bounds = if self.is_evaluation() {
            let (error, loss) = (bound(certificate.error_bound), bound(certificate.policy_loss_bound));
            let quantity = get_certified_quantity(*objective);
            format!(
                "{quantity} are within {error} of the policy's exact {quantity}, and it loses at most {loss} against the optimum"
            )
        } else {
            describe_certificate(certificate, *objective, detail.limited().is_none().then_some("the policy"))
        };
        format!("{status}: {bounds} ({}).", self.model.describe_criterion(*objective))
    }

    fn is_evaluation(&self) -> bool {
        self.solution.evaluated && self.solution.detail.limited().is_none()
    }

    pub(crate) fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.format_status_line())?;
        let is_truncated = self.write_policy(out)?;
        self.write_constraints(out)?;
        self.write_measures(out)?;
        self.write_q_values(out)?;
        self.write_iterates(out)?;
        writeln!(out)?;
        self.write_start_value(out)?;
        if is_truncated {
            self.write_action_counts(out)?;
        }
        let Solution { method, reason, iterations, tolerance, .. } = self.solution;
        let method_description =
            if self.is_evaluation() { "Evaluation".into() } else { format!("Method {method}") };
        let tolerance =
            tolerance.map(|tolerance| format!(", tolerance {}", bound(tolerance))).unwrap_or_default();
        writeln!(
            out,
            "{method_description}, {}{tolerance}: {}",
            count(*iterations, "iteration"),
            printable(reason)
        )
    }

    /// The digits of the values that are proven, if enough are. If not, the bounds must be shown too.
    pub(super) fn proven_digits(&self) -> Option<Digits> {
        let (values, error) = (self.solution.certified_values(), self.solution.certificate.error_bound);
        Digits::proven(values, error).filter(|_| self.solution.converged())
    }

    /// The digits to show of an estimate in one state. They follow that state's own error bound, so that a huge value
    /// elsewhere does not round it to 0.
    pub(super) fn get_estimate_digits(&self, stage: usize, state: usize, estimate: f64) -> Digits {
        let error = match self.solution.detail.stages() {
            Some(stages) => stages.get_error_bound(stage, state),
            None => self.solution.get_error_bound(state),
        };
        Digits::resolving(&[estimate], if error.is_finite() { error } else { 0.0 })
    }

    fn write_start_value(&self, out: &mut dyn Write) -> io::Result<()> {
        let (labels, Solution { objective, sense, detail, .. }) = (self.model.labels(), self.solution);
        let Some(digits) = self.proven_digits() else { return Ok(()) };
        let start = detail.program().map_or(&labels.start, |program| &program.start);
        let start_description = match start[..] {
            [] => return Ok(()),
            [(state, _)] => labels.state_name(state),
            _ => format!("distributed over {}", count(start.len(), "state")).into(),
        };
        let (mut total, mut infinite_sum, values) =
            (Expectation::default(), 0.0, self.solution.certified_values());
        for &(state, probability) in start.iter().filter(|&&(_, probability)| probability > 0.0) {
            if values[state].is_finite() {
                total.add(probability, values[state])
            } else {
                infinite_sum += values[state]
            }
        }
        let total = match infinite_sum {
            0.0 => digits.nearest(total.value()),
            _ if f64::is_nan(infinite_sum) => "undefined".into(),
            _ => infinite_sum.to_string(),
        };
        let label = match (objective, sense.noun()) {
            (Objective::Reach(_), _) => "Probability".into(),
            (Objective::Average, noun) => format!("Average {noun}"),
            (Objective::Soft { .. }, noun) => format!("Expected discounted {noun}, with entropy,"),
            (Objective::DiscountRate(_), noun) => format!("Expected discounted {noun}"),
            (_, noun) if objective.discount().is_ok_and(|discount| discount == 1.0) => {
                format!("Expected total {noun}")
            }
            (_, noun) => format!("Expected discounted {noun}"),
        };
        writeln!(out, "{label} from the start, {}: {total}", printable(&start_description))
    }

    /// How often each action is chosen, which a truncated table does not show.
    fn write_action_counts(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut actions: Vec<_> =
            (0..self.solution.values.len()).filter_map(|state| self.solution.action(state)).collect();
        actions.sort_unstable();
        let mut action_counts: Vec<_> =
            actions.chunk_by(usize::eq).map(|run| (Reverse(run.len()), run[0])).collect();
        action_counts.sort_unstable();
        let entries = action_counts.iter().map(|&(Reverse(states), action)| {
            format!("{} in {}", self.model.labels().action_name(action), count(states, "state"))
        });
        let label = if self.action_probabilities.is_empty() { "Actions" } else { "Most probable actions" };
        let stage_suffix = if self.solution.objective.horizon().is_some() { " at stage 0" } else { "" };
        writeln!(out, "{label}{stage_suffix}: {}", printable(&join_first_names(entries)))
    }
}
