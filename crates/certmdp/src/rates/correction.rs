//! Bounds for a discount rate: a perturbation bound for the rounding of uniformisation, and iterative refinement.
//!
//! Each uniformised probability and reward is within a relative error `eta = (n + 8) 2^-52` of the exact one, for
//! rows of `n` entries. That moves the values `v` of any policy, and the optimal ones, by at most
//! `eta (2 span(v) / (1 - g) + max |v|)`, which is added to the bounds. If they then miss the tolerance, the
//! residuals of the original rates become the rewards of a correction problem, whose values have a tiny span.

use certmdp_linalg::MinMax;

use super::UniformizedProblem;
use super::residual::compute_residual;
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::certificate::STATE_ROUNDING;
use crate::monitor::SolveMonitor;
use crate::{Detail, Error, Expectation, Layer, Mdp, Objective, Settings, Solution, Stop};

/// A correction gains about `-log10(eta / (1 - g))` digits, so one is enough unless `g` is next to 1.
const MAX_CORRECTIONS: usize = 8;

impl UniformizedProblem {
    /// Runs `solver`, and returns its solution, converged or not, with bounds that hold for the original rates.
    pub(super) fn solve_discounted(
        &self,
        settings: &Settings,
        solver: impl Fn(&Mdp, Objective, &Settings) -> Result<Solution, Error>,
    ) -> Result<Solution, Error> {
        let mut monitor = SolveMonitor::new(settings);
        let mut solution = accept_unconverged(solver(&self.mdp, self.objective, settings))?;
        self.widen_bounds(&mut solution, 0.0)?;
        for _ in 0..MAX_CORRECTIONS {
            if !solution.converged() || meets_tolerance(&solution, settings) {
                return Ok(solution);
            }
            let (model, residual_error) = self.build_correction_model(&solution.values)?;
            let Settings { progress, time_limit, .. } = monitor.build_inner_settings();
            let correction_settings = Settings {
                tolerance: Some(choose_correction_tolerance(&solution, settings)),
                relative_tolerance: None,
                max_iterations: settings
                    .max_iterations
                    .map(|limit| limit.saturating_sub(solution.iterations)),
                initial_values: None,
                initial_policy: None,
                keep_iterates: false,
                checkpoints: None,
                progress,
                time_limit,
                ..settings.clone()
            };
            let mut correction = accept_unconverged(solver(&model, self.objective, &correction_settings))?;
            monitor.work = solution.work;
            _ = monitor.add_inner_solve(&correction);
            monitor.work.refinements += 1;
            (solution.work, solution.iterations) =
                (monitor.work, solution.iterations + correction.iterations);
            if !correction.converged() {
                solution.stop = correction.stop;
                return Ok(solution);
            }
            self.widen_bounds(&mut correction, residual_error)?;
            self.apply_correction(&mut solution, correction);
        }
        if !meets_tolerance(&solution, settings) {
            solution.stop = Stop::RoundingFloor;
        }
        Ok(solution)
    }

    /// Adds the perturbation bound. `reward_error` is the absolute error of a reward per step, beyond `eta`.
    fn widen_bounds(&self, solution: &mut Solution, reward_error: f64) -> Result<(), Error> {
        let (certificate, one_minus_discount) = (&mut solution.certificate, 1.0 - self.objective.discount()?);
        let eta = get_relative_error(&self.mdp);
        let range = MinMax::of(&certificate.lower).union(MinMax::of(&certificate.upper));
        let bound_perturbation = |margin: f64| {
            let (span, magnitude) = (range.span() + 2.0 * margin, range.magnitude() + margin);
            (2.0 * eta * span + reward_error + f64::MIN_POSITIVE) / one_minus_discount + eta * magnitude
        };
        // The values of the policy, or of the optimum for an evaluation, can be outside the bounds by the loss.
        let (error, loss) = (bound_perturbation(0.0), bound_perturbation(certificate.policy_loss_bound));
        for state in (0..self.mdp.n_states()).filter(|&state| !self.mdp.is_terminal(state)) {
            certificate.lower[state] = (certificate.lower[state] - error).next_down();
            certificate.upper[state] = (certificate.upper[state] + error).next_up();
        }
        certificate.policy_loss_bound = (certificate.policy_loss_bound + 2.0 * loss).next_up();
        update_error_bound(solution);
        Ok(())
    }

    /// The model whose optimal values are the exact ones minus `values`, and the absolute error of its rewards.
    fn build_correction_model(&self, values: &[f64]) -> Result<(Mdp, f64), Error> {
        let (mdp, discount_rate) = (&self.original, self.original_objective.discount_rate().unwrap_or(0.0));
        let (mut rewards, mut max_error) = (vec![0.0; mdp.n_pairs()], 0.0_f64);
        for state in 0..mdp.n_states() {
            for pair in mdp.available_pairs(state) {
                let (residual, error) = compute_residual(mdp, state, pair, discount_rate, values);
                (rewards[pair], max_error) = (residual * self.duration, max_error.max(error));
            }
        }
        Ok((self.mdp.with_amounts(|pair| rewards[pair], mdp.sense())?, max_error * self.duration))
    }

    fn apply_correction(&self, solution: &mut Solution, correction: Solution) {
        let Solution { values, policy, mut certificate, detail, .. } = correction;
        if !solution.evaluated {
            certificate.witness.insert(0, Layer { offset: 0.0, centred: solution.values.clone() });
        }
        for state in (0..values.len()).filter(|&state| !self.mdp.is_terminal(state)) {
            let base = solution.values[state];
            let (lower, upper) = (base + certificate.lower[state], base + certificate.upper[state]);
            certificate.lower[state] = lower - STATE_ROUNDING * lower.abs();
            certificate.upper[state] = upper + STATE_ROUNDING * upper.abs();
            solution.values[state] += values[state];
        }
        (solution.policy, solution.certificate, solution.detail) = (policy, certificate, detail);
        update_error_bound(solution);
        if let Detail::Program(program) = &mut solution.detail {
            let mut start_value = Expectation::default();
            program.start.iter().for_each(|&(state, weight)| start_value.add(weight, solution.values[state]));
            program.value = start_value.value();
        }
    }
}

/// `eta`: twice the relative error of a uniformised probability, after division by its row's sum, or of a reward.
pub(super) fn get_relative_error(mdp: &Mdp) -> f64 {
    (mdp.transitions.rows.max_row_len() + 8) as f64 * f64::EPSILON
}

pub(super) fn accept_unconverged(result: Result<Solution, Error>) -> Result<Solution, Error> {
    match result {
        Err(Error::NotConverged(best)) => Ok(*best),
        other => other,
    }
}

fn update_error_bound(Solution { values, certificate, .. }: &mut Solution) {
    let below = MinMax::of_change(values, &certificate.lower).high;
    certificate.error_bound = below.max(MinMax::of_change(&certificate.upper, values).high).next_up();
}

/// The widest bounds that the default tolerance allows around a value. A given tolerance replaces this rule.
fn get_max_width(value: f64, settings: &Settings) -> f64 {
    let is_default = settings.tolerance.or(settings.relative_tolerance).is_none();
    if is_default { DEFAULT_ABSOLUTE_TOLERANCE * value.abs().max(1.0) } else { f64::INFINITY }
}

fn meets_tolerance(solution: &Solution, settings: &Settings) -> bool {
    let (certificate, tolerance) = (&solution.certificate, solution.tolerance.unwrap_or(f64::INFINITY));
    let mut states = itertools::izip!(&solution.values, &certificate.lower, &certificate.upper);
    certificate.error_bound <= tolerance
        && (solution.evaluated || certificate.policy_loss_bound <= tolerance)
        && states.all(|(&value, lower, upper)| upper - lower <= get_max_width(value, settings))
}

/// A quarter of what the tolerance leaves after the rounding of the corrected values.
fn choose_correction_tolerance(solution: &Solution, settings: &Settings) -> f64 {
    let rounding = 1.5 * STATE_ROUNDING * MinMax::of(&solution.values).magnitude();
    let remaining = (solution.tolerance.unwrap_or(f64::MAX) - rounding).max(rounding / 8.0);
    let max_widths = solution.values.iter().map(|&value| get_max_width(value, settings));
    (max_widths.fold(remaining, f64::min) / 4.0).max(f64::MIN_POSITIVE)
}
