//! The outer loop of a discounted solve, and the construction of its solution.

use super::SolverState;
use crate::algorithm::Stopped;
use crate::algorithm::termination::Termination;
use crate::bellman::DiscountedOperator;
use crate::certificate::ValueEstimate;
use crate::{Detail, Method, Objective, Solution, Stop, StoppingRule};

impl<O: DiscountedOperator> SolverState<'_, O> {
    /// Runs `algorithm`, and refines for as long as that helps.
    pub(crate) fn solve_with(mut self, algorithm: impl Fn(&mut Self) -> Stopped) -> Solution {
        loop {
            let Err(stop) = self.prepare_start().and_then(|()| algorithm(&mut self));
            if stop != Stop::RoundingFloor || !self.start_refinement() {
                return self.build_solution(stop);
            }
        }
    }

    /// Backs up once more if the latest backup is not the one to report, and selects the values to return.
    fn run_final_backup(&mut self, stop: Stop) -> ValueEstimate {
        let Termination::Rule(rule, _) = self.termination else {
            if stop != Stop::Converged {
                self.back_up();
                let width = self.history.bounds.map_or(f64::INFINITY, |bounds| bounds.get_width());
                if let Some((_, point)) =
                    self.history.best_point.take().filter(|(best_width, _)| *best_width < width)
                {
                    (self.values, self.history.bounds) = (point, None);
                    self.back_up();
                }
            }
            return ValueEstimate::Extrapolated;
        };
        let accepts_backups = matches!(self.method, Method::ValueIteration | Method::ModifiedPolicyIteration);
        let is_textbook_midpoint = rule == StoppingRule::Span && accepts_backups && stop == Stop::Converged;
        if is_textbook_midpoint {
            let discount = self.operator.context().discount;
            self.values.offset += discount / (1.0 - discount) * self.history.change.midpoint();
        }
        self.back_up();
        if rule == StoppingRule::Span && !is_textbook_midpoint {
            ValueEstimate::Extrapolated
        } else {
            ValueEstimate::Point
        }
    }

    fn describe_run(&self) -> String {
        let parts = [self.ordering.description.to_owned(), self.evaluator.describe_history()];
        let description =
            parts.into_iter().filter(|part| !part.is_empty()).reduce(|all, part| all + "; " + &part);
        description.unwrap_or_else(|| match self.method {
            Method::Auto => "it ended before a linear solver was needed".into(),
            _ => "chosen in the settings".into(),
        })
    }

    pub(crate) fn build_solution(mut self, stop: Stop) -> Solution {
        let estimate = self.run_final_backup(stop);
        let bounds = self.history.bounds.expect("there has been a backup");
        let (context, sense, reason) = (self.operator.context(), self.rewards.sense, self.describe_run());
        let policy = self.operator.get_actions(self.backup.policy());
        let (mut values, mut certificate) =
            bounds.certify(context, self.refinement.base, self.backup, estimate);
        sense.apply_sign_in_place(&mut values);
        certificate.apply_sense(sense);

        let (tolerance, stop) = match self.termination {
            Termination::Tolerance(criterion) => {
                let bound = certificate.error_bound.max(certificate.policy_loss_bound);
                let stop = match stop {
                    _ if bound <= criterion.tolerance && bounds.get_width() <= criterion.max_width => {
                        Stop::Converged
                    }
                    Stop::Converged => Stop::RoundingFloor,
                    _ => stop,
                };
                (Some(criterion.tolerance), stop)
            }
            _ => (None, stop),
        };
        if stop != Stop::Converged {
            // A request to stop changes nothing now.
            _ = self.monitor.save_checkpoint(&values);
        }
        Solution {
            values,
            policy,
            certificate,
            evaluated: false,
            objective: Objective::Discounted(context.discount),
            sense,
            tolerance,
            stop,
            method: self.method,
            reason,
            techniques: self.monitor.techniques,
            iterations: self.monitor.progress.iterations,
            work: self.monitor.work,
            iterates: self.iterates,
            detail: Detail::None,
        }
    }
}
