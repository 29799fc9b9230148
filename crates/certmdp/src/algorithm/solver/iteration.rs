//! The end of an iteration: the termination test, the progress callback, checkpoints and recorded iterates.

use certmdp_linalg::MinMax;

use super::SolverState;
use crate::algorithm::termination::{Termination, check_stopping_rule};
use crate::bellman::{DiscountedOperator, sum_layers};
use crate::{Iterate, Layer, Stop};

impl<O: DiscountedOperator> SolverState<'_, O> {
    /// Ends an iteration that changed the values by `change`, under `policy` or else under the latest backup's.
    pub(in crate::algorithm) fn end_iteration(
        &mut self,
        change: MinMax,
        policy: Option<&[O::Choice]>,
    ) -> Result<(), Stop> {
        self.monitor.progress.iterations += 1;
        self.history.change = change;
        if self.monitor.settings.keep_iterates && self.termination.is_primary() {
            let policy = self.operator.get_actions(policy.unwrap_or(self.backup.policy()));
            self.iterates.push(Iterate {
                values: self.get_iterate(),
                policy,
                change: change.magnitude(),
                q_values: None,
            });
        }
        let stop = self.check_termination();
        let mut status = self.monitor.report_progress();
        if status.is_ok() && stop.is_none() && self.monitor.is_checkpoint_due() {
            status = self.monitor.save_checkpoint(&self.get_iterate());
        }
        match stop {
            Some(Stop::Converged) => Err(Stop::Converged),
            _ => status.and(stop.map_or(Ok(()), Err)).and_then(|()| self.check_iteration_limit()),
        }
    }

    pub(super) fn check_iteration_limit(&self) -> Result<(), Stop> {
        let is_reached = self
            .monitor
            .settings
            .max_iterations
            .is_some_and(|limit| self.monitor.progress.iterations >= limit);
        if is_reached && self.termination.is_primary() { Err(Stop::IterationLimit) } else { Ok(()) }
    }

    /// The iterate plus the base of refinement, in the model's own sense.
    fn get_iterate(&self) -> Vec<f64> {
        let (sense, Layer { offset, centred }) = (self.rewards.sense, &self.values);
        let get_value =
            |(state, &centred)| sense.signed(sum_layers(&self.refinement.base, state, *offset, centred).0);
        centred.iter().enumerate().map(get_value).collect()
    }

    fn check_termination(&mut self) -> Option<Stop> {
        let (context, history, progress) =
            (self.operator.context(), &mut self.history, &mut self.monitor.progress);
        let (change, stagnation) = (history.change, &mut history.stagnation);
        match &self.termination {
            Termination::Tolerance(criterion) => {
                criterion.check(context, self.method, &history.bounds?, change, stagnation)
            }
            Termination::Span(criterion) => {
                let gain = change.shifted(context.get_shift(self.values.offset));
                criterion.check(context, self.method, &history.bounds?, (change, gain), stagnation, progress)
            }
            &Termination::Rule(rule, threshold) => {
                let estimate_rounding_error = || {
                    let magnitude = context.communicator.union(MinMax::of(&self.values.centred)).magnitude();
                    context.estimate_rounding_error(magnitude, self.values.offset)
                };
                let rounding_error =
                    history.bounds.map_or_else(estimate_rounding_error, |bounds| bounds.rounding_error);
                check_stopping_rule(
                    (rule, threshold),
                    change,
                    context.discount,
                    rounding_error,
                    stagnation,
                    progress,
                )
            }
        }
    }
}
