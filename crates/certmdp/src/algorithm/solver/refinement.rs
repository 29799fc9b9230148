//! Iterative refinement: at the rounding floor, the values are frozen and the algorithm solves for their correction.

use certmdp_linalg::backend::copy_to_vec;

use super::{ConvergenceHistory, SolverState};
use crate::Layer;
use crate::algorithm::termination::Termination;
use crate::bellman::{Backup, DiscountedOperator, sum_layers};

/// Each refinement gains about five digits at discount 1 - 1e-9, and more further from 1.
const MAX_REFINEMENTS: usize = 8;

pub(in crate::algorithm) struct Refinement<O> {
    /// The operator with the model's own rewards.
    original: O,
    /// The frozen layers of values.
    pub(super) base: Vec<Layer>,
    /// The width of the bounds when the last layer was frozen.
    base_width: f64,
}

impl<O> Refinement<O> {
    pub(super) fn new(original: O) -> Self {
        Self { original, base: Vec::new(), base_width: f64::INFINITY }
    }

    pub(in crate::algorithm) fn get_base_value(&self, state: usize) -> f64 {
        sum_layers(&self.base, state, 0.0, 0.0).0
    }
}

impl<O: DiscountedOperator> SolverState<'_, O> {
    /// Freezes the latest backup as a layer, and switches to its residual operator. False if that would not help.
    pub(super) fn start_refinement(&mut self) -> bool {
        let is_policy_iteration = self.is_policy_iteration();
        let (Some(bounds), Termination::Tolerance(criterion)) = (self.history.bounds, &mut self.termination)
        else {
            return false;
        };
        let (refinement, context) = (&mut self.refinement, self.operator.context());
        if refinement.base.len() == MAX_REFINEMENTS || bounds.get_width() >= refinement.base_width / 2.0 {
            return false;
        }
        let offset = self.backup.point.offset + bounds.margins.midpoint();
        refinement.base.push(Layer { offset, centred: copy_to_vec(&self.backup.values) });
        refinement.base_width = bounds.get_width();
        let magnitudes = (0..context.state_count).map(|state| refinement.get_base_value(state).abs());
        criterion
            .fix_scale(&bounds, context.communicator.all_reduce(magnitudes.fold(0.0, f64::max), f64::max));

        self.values = Layer::zeros(context.state_count);
        let max_rounding_error = criterion.get_max_rounding_error(context.discount);
        self.operator = refinement.original.build_residual_operator(&refinement.base, max_rounding_error);
        self.initial_policy = (is_policy_iteration && !O::IS_SMOOTH).then(|| self.backup.policy().to_vec());
        (self.backup, self.history) = (Backup::new(&self.operator), ConvergenceHistory::NEW);
        self.monitor.work.refinements += 1;
        true
    }
}
