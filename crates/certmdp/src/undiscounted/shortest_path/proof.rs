//! Derives the bounds of a stochastic shortest-path problem from its current values: by a Lyapunov function and, where
//! many actions tie, by state aggregation for the upper bounds.

use super::ShortestPathProblem;
use crate::Error;
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::certificate::STATE_ROUNDING;
use crate::stop_check::Abort;
use crate::undiscounted::accuracy::Accuracy;
use crate::undiscounted::context::{Role, SolveContext, SolveMode};
use crate::undiscounted::lyapunov::{
    BoundFactors, PolicySet, ROUND_UP, compute_bound_factors, compute_hitting_times,
};
use crate::undiscounted::value_aggregation;
use crate::undiscounted::vanishing_discount::VanishingDiscountSolver;
use crate::undiscounted::witness::{Bounds, Witness};

/// With shorter hitting times, ties do not make the Lyapunov bound too wide.
const MAX_HITTING_TIME_WITHOUT_AGGREGATION: f64 = 1e5;
/// Neighbours are aggregated if their values differ by at most this multiple of the residual norm.
const AGGREGATION_RADIUS: f64 = 8.0;
/// The fraction of the target width that the aggregated problem may use.
const AGGREGATED_WIDTH_FRACTION: f64 = 1.0 / 8.0;

#[derive(Clone, Copy)]
pub(super) struct ProofOptions {
    /// Whether to recompute the hitting times even if the previous ones give finite bounds.
    pub(super) recomputes_hitting_times: bool,
    /// The largest hitting time for which the bounds could meet the accuracy.
    pub(super) hitting_time_limit: f64,
    /// Whether to aggregate states if the hitting times are long.
    pub(super) allows_aggregation: bool,
    pub(super) width: f64,
}

impl ShortestPathProblem<'_> {
    /// The bounds that the current values prove. Stores the values and the hitting times in `witness`.
    pub(super) fn compute_bounds<'s>(
        &self,
        solver: &mut VanishingDiscountSolver<'_, 's>,
        hitting_times: &mut Vec<f64>,
        witness: &mut Witness,
        options: ProofOptions,
        context: &mut SolveContext<'s>,
    ) -> Result<Bounds, Error> {
        let quotient = solver.quotient;
        solver.point.scatter(quotient, &mut witness.point);
        let claimed_upper_witness = witness.upper.clone().filter(|_| context.mode != SolveMode::Solve);
        let (mut factors, mut needs_aggregation) = (
            compute_bound_factors(solver, hitting_times, context),
            witness.upper.is_some() && options.allows_aggregation,
        );
        let is_unproven = !(factors.below + factors.above).is_finite();
        if context.stop.is_none()
            && context.mode != SolveMode::VerifyWitness
            && (is_unproven || options.recomputes_hitting_times || needs_aggregation)
        {
            let hitting_time_limit = if options.allows_aggregation {
                MAX_HITTING_TIME_WITHOUT_AGGREGATION
            } else {
                options.hitting_time_limit
            };
            needs_aggregation = needs_aggregation
                || (!compute_hitting_times(
                    solver,
                    hitting_times,
                    PolicySet::NearlyOptimal,
                    hitting_time_limit,
                    context,
                ) && options.allows_aggregation);
            if needs_aggregation {
                compute_hitting_times(
                    solver,
                    hitting_times,
                    PolicySet::Greedy,
                    options.hitting_time_limit,
                    context,
                );
            }
            factors = compute_bound_factors(solver, hitting_times, context);
        }
        quotient.scatter(hitting_times, &mut witness.hitting_times);
        let mut bounds = self.build_bounds(solver, witness, factors);
        witness.upper = None;
        let (initial_witness, radius) = match claimed_upper_witness {
            Some(upper) => (*upper, 0.0),
            None if needs_aggregation => (
                Witness::new(witness.point.high.clone()),
                AGGREGATION_RADIUS * solver.compute_residual_norm(),
            ),
            None => return Ok(bounds),
        };
        let reduction = value_aggregation::aggregate_states(
            self.graph,
            self.reduction,
            self.rewards,
            &initial_witness.point,
            radius,
            context,
        );
        if let Ok(Some(reduction)) = &Abort::split(reduction)? {
            let accuracy = Accuracy {
                max_state_width: DEFAULT_ABSOLUTE_TOLERANCE * AGGREGATED_WIDTH_FRACTION,
                ..Accuracy::from_absolute(options.width * AGGREGATED_WIDTH_FRACTION)
            };
            let mut upper = initial_witness;
            let problem = ShortestPathProblem {
                reduction,
                accuracy,
                role: Role::Auxiliary,
                allows_aggregation: false,
                needs_policy: false,
                ..*self
            };
            let Ok(relaxation) = Abort::split(problem.solve(&mut upper, context))? else { return Ok(bounds) };
            (witness.upper, bounds.loss) = (Some(Box::new(upper)), 0.0);
            for &state in &quotient.states {
                let (lower, upper) = (bounds.lower[state], relaxation.upper[state]);
                (bounds.upper[state], bounds.loss) = (upper, bounds.loss.max((upper - lower).next_up()));
                bounds.values[state] = Some(lower.midpoint(upper))
                    .filter(|value| value.is_finite())
                    .unwrap_or(bounds.values[state]);
            }
            context.monitor.record_technique(crate::Technique::ValueAggregation);
            context.add_note("states of nearly equal value were aggregated for the upper bounds".into());
        }
        Ok(bounds)
    }

    fn build_bounds(
        &self,
        solver: &VanishingDiscountSolver,
        witness: &Witness,
        factors: BoundFactors,
    ) -> Bounds {
        let mut bounds = Bounds { residual: solver.compute_residual_norm(), ..self.build_known_bounds() };
        for &state in &solver.quotient.states {
            let (value, hitting_times) =
                (witness.point.high[state] + witness.point.low[state], witness.hitting_times[state]);
            let [below, above] = [factors.below, factors.above]
                .map(|factor| if factor.is_finite() { factor * hitting_times } else { factor });
            let tail = 2.0 * witness.point.sum_tail_magnitudes(state);
            let add_rounding =
                |margin: f64| margin + tail + STATE_ROUNDING * (value.abs() + margin) + f64::MIN_POSITIVE;
            (bounds.values[state], bounds.lower[state], bounds.upper[state]) =
                (value, value - add_rounding(below), value + add_rounding(above));
            bounds.loss = bounds.loss.max((below + above) * ROUND_UP + f64::MIN_POSITIVE);
        }
        bounds
    }
}
