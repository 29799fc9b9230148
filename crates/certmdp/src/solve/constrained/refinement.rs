//! Iterative refinement to an absolute tolerance, for values that span many orders of magnitude.
//!
//! A solve's error is proportional to its largest value. With the exact residuals `d = r + g P v - v` as rewards, the
//! same transitions have the values `v* - v`, and each policy has the same loss. Each such solve gains about 15 digits.

use certmdp_linalg::MinMax;
use itertools::Itertools;

use crate::exact_sum::ExactSum;
use crate::graph::Graph;
use crate::model::WeightedPair;
use crate::monitor::SolveMonitor;
use crate::solve::columns::evaluate_columns_best_effort;
use crate::solve::solve_best_effort;
use crate::stop_check::{Abort, MonitorCheck, StopCheck};
use crate::{Layer, Mdp, Objective, Policy, Settings, Solution, Stop};

/// Enough for values up to 1e290.
const MAX_REFINEMENTS: usize = 32;
/// The cost of an exact product, in transitions read.
const PRODUCT_WORK: usize = 8;

/// Computes the residuals of a discounted model at the exact sum of `layers`.
struct ResidualEvaluator<'a> {
    mdp: &'a Mdp,
    discount: f64,
    layers: Vec<Vec<f64>>,
}

impl ResidualEvaluator<'_> {
    /// The residual of `pair` for the reward `amount`, as the exact numerator and denominator of a fraction.
    fn compute_fraction(&self, state: usize, pair: usize, amount: f64) -> (ExactSum, ExactSum) {
        let [mut row_sum, mut expectation, mut numerator] = <[ExactSum; 3]>::default();
        for (next, p) in self.mdp.outcomes(pair) {
            row_sum.add(p);
            self.layers.iter().for_each(|layer| expectation.add_product(p, layer[next]));
        }
        numerator.add_scaled(&expectation, self.discount);
        numerator.add_scaled(&row_sum, amount);
        self.layers.iter().for_each(|layer| numerator.add_scaled(&row_sum, -layer[state]));
        (numerator, row_sum)
    }

    /// The expected residual over the `choices` of one state. The terms cancel, so the sum is exact.
    fn compute_expected_residual(&self, choices: &[WeightedPair], amounts: &[f64]) -> f64 {
        let mut total = ExactSum::default();
        for choice in choices {
            let (mut remainder, row_sum) =
                self.compute_fraction(choice.state, choice.pair, amounts[choice.pair]);
            // Long division, to one word more than the values have.
            for _ in 0..=self.layers.len() {
                let word = remainder.to_f64() / row_sum.to_f64();
                total.add_product(choice.weight, word);
                remainder.add_scaled(&row_sum, -word);
            }
        }
        total.to_f64() / choices.iter().map(|choice| choice.weight).sum::<f64>()
    }

    /// Calls `fill` for each non-terminal state with the vector, by pair, that it returns.
    fn compute_by_pair(
        &self,
        monitor: &mut SolveMonitor,
        fill: impl Fn(usize, &mut [f64]),
    ) -> Result<Vec<f64>, Stop> {
        let (mut residuals, mut stop_check) = (vec![0.0; self.mdp.n_pairs()], MonitorCheck::new(monitor));
        let work_per_state = PRODUCT_WORK * self.layers.len() * Graph::new(self.mdp).work_per_state;
        for state in (0..self.mdp.n_states()).filter(|&state| !self.mdp.is_terminal(state)) {
            stop_check.record_work(work_per_state)?;
            fill(state, &mut residuals);
        }
        Ok(residuals)
    }

    /// The sum of the layers and `correction`, rounded to one word.
    fn compute_values(&self, correction: &[f64]) -> Vec<f64> {
        let sum_words = |(state, &term): (usize, &f64)| {
            ExactSum::from_iter(self.layers.iter().map(|layer| layer[state]).chain([term])).to_f64()
        };
        correction.iter().enumerate().map(sum_words).collect()
    }
}

/// Refines a discounted solution of `mdp` until its policy loss is at most `get_tolerance(values)`, or its error stops falling.
/// The witness gains a layer for each refinement, and `policy_loss_bound` omits the rounding of `values`.
pub(super) fn refine_optimum(
    mdp: &Mdp,
    solution: &mut Solution,
    get_tolerance: impl Fn(&[f64]) -> f64,
    monitor: &mut SolveMonitor,
) -> Result<(), Abort> {
    let mut evaluator = ResidualEvaluator {
        mdp,
        discount: solution.objective.discount()?,
        layers: vec![solution.values.clone()],
    };
    let mut previous_error = solution.certificate.error_bound;
    for _ in 0..MAX_REFINEMENTS {
        let (tolerance, loss) = (get_tolerance(&solution.values), solution.certificate.policy_loss_bound);
        if loss <= tolerance || !loss.is_finite() {
            break;
        }
        let residuals = evaluator.compute_by_pair(monitor, |state, residuals| {
            for pair in mdp.available_pairs(state) {
                let (numerator, row_sum) = evaluator.compute_fraction(state, pair, mdp.reward(pair));
                residuals[pair] = numerator.to_f64() / row_sum.to_f64();
            }
        })?;
        let settings = Settings { tolerance: Some(tolerance), ..monitor.build_inner_settings() };
        let correction = solve_best_effort(
            &mdp.with_amounts(|pair| residuals[pair], mdp.sense())?,
            solution.objective,
            &settings,
        )?;
        monitor.add_inner_solve(&correction)?;
        if correction.certificate.error_bound >= 0.5 * previous_error {
            break;
        }
        previous_error = correction.certificate.error_bound;
        let certificate = &mut solution.certificate;
        // A greedy residual is at most twice the largest correction, and is rounded to 4 units in its last place.
        let magnitude = MinMax::of(&correction.values).magnitude() + correction.certificate.error_bound;
        let rounding = 16.0 * f64::EPSILON * magnitude / (1.0 - evaluator.discount);
        let error = correction.certificate.error_bound + rounding;
        solution.values = evaluator.compute_values(&correction.values);
        for (state, value) in solution.values.iter().enumerate() {
            let margin = error + 4.0 * f64::EPSILON * value.abs();
            (certificate.lower[state], certificate.upper[state]) = (value - margin, value + margin);
        }
        let base = evaluator.layers.iter().map(|layer| Layer { offset: 0.0, centred: layer.clone() });
        certificate.witness = base.chain(correction.certificate.witness).collect();
        certificate.policy_loss_bound = correction.certificate.policy_loss_bound + 2.0 * rounding;
        solution.policy = correction.policy;
        evaluator.layers.push(correction.values);
    }
    Ok(())
}

/// Refines the values of `policy` for the rewards `amounts` until the error is below the rounding of each value.
pub(super) fn refine_evaluation(
    mdp: &Mdp,
    discount: f64,
    policy: Policy,
    amounts: &[f64],
    values: &mut Vec<f64>,
    monitor: &mut SolveMonitor,
) -> Result<(), Abort> {
    let choices = mdp.build_choices(policy)?;
    let choices_by_state = choices.chunk_by(|a, b| a.state == b.state).collect_vec();
    let mut evaluator = ResidualEvaluator { mdp, discount, layers: vec![values.clone()] };
    let nonzero_amounts = choices
        .iter()
        .map(|choice| choice.weight * amounts[choice.pair].abs())
        .filter(|&amount| amount > 0.0);
    let tolerance = f64::EPSILON * (1.0 - discount) * nonzero_amounts.fold(1.0, f64::min);
    for _ in 0..MAX_REFINEMENTS {
        let residuals = evaluator.compute_by_pair(monitor, |state, residuals| {
            residuals[mdp.pairs(state)]
                .fill(evaluator.compute_expected_residual(choices_by_state[state], amounts));
        })?;
        let settings = Settings { relative_tolerance: Some(1e-13), ..monitor.build_inner_settings() };
        let correction = evaluate_columns_best_effort(
            mdp,
            policy,
            &[&residuals],
            Objective::Discounted(discount),
            &settings,
        )?
        .remove(0);
        monitor.add_inner_solve(&correction)?;
        *values = evaluator.compute_values(&correction.values);
        if correction.certificate.error_bound <= tolerance {
            break;
        }
        evaluator.layers.push(correction.values);
    }
    Ok(())
}
