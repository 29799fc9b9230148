//! The column-generation loop. Phase 1 minimises the constraint violation, and phase 2 maximises the value. It ends
//! when the pricing problem has no policy with a reduced cost above the gap tolerance.

use itertools::{Itertools, izip};

use super::master::MasterProblem;
use super::refinement::refine_optimum;
use super::{Column, ConstrainedProblem, ROUNDING_PER_STEP, SearchState};
use crate::algorithm::occupancy::{compute_start_value, compute_visits};
use crate::memory::check_available;
use crate::monitor::SolveMonitor;
use crate::solve::solve_best_effort;
use crate::stop_check::Abort;
use crate::{Error, Evaluator, Limit, Mdp, Settings, Solution, Stop};

/// The fraction of the tolerance that the pricing problem and the optimality gap may each use.
const GAP_FRACTION: f64 = 1.0 / 16.0;
/// The relative tolerance of a solve that minimises constraint violation.
const FEASIBILITY_TOLERANCE: f64 = 1e-10;
/// Amounts of a measure above this multiple of `max(1, |limit|)` do not set its scale.
const MAX_SCALE_RATIO: f64 = 1e4;
/// The tolerance of a solve for which no gap is known yet.
const INNER_RELATIVE_TOLERANCE: f64 = 1e-11;
/// The gap tolerance follows the values only once it is too large by this factor.
const MIN_TIGHTENING_FACTOR: f64 = 4.0;

/// The magnitude of the amounts that matter for a constraint. A big-M amount is ignored.
fn compute_constraint_scale(limit: &Limit, amounts: &[f64]) -> f64 {
    let magnitudes = amounts.iter().map(|amount| amount.abs()).filter(|&magnitude| magnitude > 0.0);
    let cutoff = MAX_SCALE_RATIO * limit.amount.abs().max(1.0);
    let scale =
        magnitudes.clone().filter(|&magnitude| magnitude <= cutoff).fold(limit.amount.abs(), f64::max);
    if scale > 0.0 { scale } else { magnitudes.reduce(f64::min).unwrap_or(1.0) }
}

impl ConstrainedProblem<'_> {
    /// Adds a policy to `search`. Returns its value as a reward, and its excess over each limit in units of `scales`.
    fn add_policy(
        &self,
        pairs: Vec<u32>,
        scales: &[f64],
        search: &mut SearchState,
        monitor: &mut SolveMonitor,
    ) -> Result<(f64, Vec<f64>), Abort> {
        let state_count = self.mdp.n_states();
        check_available((12 * state_count) as f64, 0.0, || "the policies of a constrained solve".into())?;
        let visits = compute_visits(self.mdp, &pairs, self.discount, self.start, monitor)?;
        let total = |amounts: &[f64]| -> f64 {
            izip!(&pairs, &visits).map(|(&pair, occupancy)| occupancy * amounts[pair as usize]).sum()
        };
        let compute_excess = |(limit, amounts, scale): (&Limit, &&[f64], &f64)| {
            let magnitude: f64 = izip!(&pairs, &visits)
                .map(|(&pair, occupancy)| occupancy * amounts[pair as usize].abs())
                .sum();
            // Big-M totals of both signs can cancel in a mixture. The margin keeps their rounding within the limit.
            let is_big_m = magnitude * (1.0 - self.discount) > MAX_SCALE_RATIO * scale;
            let margin = if is_big_m { ROUNDING_PER_STEP * magnitude / (1.0 - self.discount) } else { 0.0 };
            (limit.sign() * (total(amounts) - limit.amount) + margin) / scale
        };
        let excesses = izip!(self.limits, &self.amounts, scales).map(compute_excess);
        let totals = (total(&self.mdp.rewards.values), excesses.collect());
        search.policies.push(Column { pairs, visits });
        Ok(totals)
    }

    fn solve_subproblem(
        &self,
        model: &Mdp,
        tolerance: Option<f64>,
        warm_start: Option<&Solution>,
        monitor: &SolveMonitor,
    ) -> Result<Solution, Error> {
        let (method, initial_values) =
            (self.settings.method, warm_start.map(|warm_start| warm_start.values.clone()));
        let relative_tolerance = tolerance.is_none().then_some(INNER_RELATIVE_TOLERANCE);
        let (evaluator, inner) = (Evaluator::Auto, monitor.build_inner_settings());
        let settings = Settings { method, evaluator, tolerance, relative_tolerance, initial_values, ..inner };
        solve_best_effort(model, self.objective, &settings)
    }

    /// Solves a model whose rewards are constraint violations of the magnitude `scale`.
    fn minimize_violation(
        &self,
        model: &Mdp,
        scale: f64,
        monitor: &mut SolveMonitor,
    ) -> Result<Solution, Abort> {
        let mut solution = self.solve_subproblem(model, None, None, monitor)?;
        monitor.add_inner_solve(&solution)?;
        let get_tolerance = |values: &[f64]| {
            FEASIBILITY_TOLERANCE
                * compute_start_value(self.start, values).abs().max(scale / (1.0 - self.discount))
        };
        refine_optimum(model, &mut solution, get_tolerance, monitor)?;
        Ok(solution)
    }

    pub(super) fn run_column_generation(&self, monitor: &mut SolveMonitor) -> Result<SearchState, Error> {
        let mut search = SearchState {
            policies: Vec::new(),
            mixture: Vec::new(),
            prices: vec![0.0; self.limits.len()],
            lagrangian: self.solve_subproblem(self.mdp, None, None, monitor)?,
            stop: Stop::Converged,
        };
        if let Err(stop) = Abort::split(self.generate_columns(&mut search, monitor))? {
            search.stop = stop;
        }
        Ok(search)
    }

    fn generate_columns(&self, search: &mut SearchState, monitor: &mut SolveMonitor) -> Result<(), Abort> {
        monitor.add_inner_solve(&search.lagrangian)?;
        let scales = izip!(self.limits, &self.amounts)
            .map(|(limit, amounts)| compute_constraint_scale(limit, amounts))
            .collect_vec();
        let (value, excesses) =
            self.add_policy(self.mdp.actions_to_pairs(&search.lagrangian.policy)?, &scales, search, monitor)?;
        let mut master = MasterProblem::new(value, excesses);
        let mut gap_tolerance = GAP_FRACTION * self.compute_tolerance(&search.lagrangian.values);
        loop {
            search.mixture = master.iter_mixture().collect();
            let prices = master.iter_prices().zip(&scales).map(|(price, scale)| price / scale).collect_vec();
            let is_feasible = master.is_feasible;
            if is_feasible {
                gap_tolerance =
                    gap_tolerance.min(GAP_FRACTION * self.compute_max_error(master.compute_value()));
            }
            monitor.progress.target = gap_tolerance;
            if is_feasible
                && prices == search.prices
                && search.lagrangian.certificate.policy_loss_bound <= gap_tolerance
            {
                return Ok(());
            }
            monitor.end_iteration()?;
            let model = self.mdp.build_lagrangian(f64::from(is_feasible), self.limits, &prices)?;
            let lagrangian = if is_feasible {
                let mut lagrangian =
                    self.solve_subproblem(&model, Some(gap_tolerance), Some(&search.lagrangian), monitor)?;
                monitor.add_inner_solve(&lagrangian)?;
                refine_optimum(&model, &mut lagrangian, |_| gap_tolerance, monitor)?;
                lagrangian
            } else {
                self.minimize_violation(&model, 1.0, monitor)?
            };
            let (value, excesses) =
                self.add_policy(self.mdp.actions_to_pairs(&lagrangian.policy)?, &scales, search, monitor)?;
            let reduced_cost = master.add_column(value, excesses);
            if is_feasible {
                (search.prices, search.lagrangian) = (prices, lagrangian);
                monitor.progress.bound = monitor.progress.bound.min(reduced_cost);
                // The constrained values may be much smaller than the unconstrained ones.
                let required_tolerance = GAP_FRACTION * self.compute_tolerance(&search.lagrangian.values);
                if required_tolerance < gap_tolerance / MIN_TIGHTENING_FACTOR {
                    gap_tolerance = required_tolerance;
                } else if reduced_cost <= gap_tolerance {
                    return Ok(());
                }
            } else if self.proves_infeasibility(&prices, &lagrangian) {
                return Err(self.build_infeasible_error(&prices, &scales, monitor)?.into());
            } else if reduced_cost == 0.0 {
                master.enter_phase_two();
            }
            master.optimize();
        }
    }

    /// Whether `prices` are a Farkas certificate: the priced totals of every policy provably exceed the priced
    /// limits.
    fn proves_infeasibility(&self, prices: &[f64], lagrangian: &Solution) -> bool {
        let (sense, certificate) = (self.mdp.sense(), &lagrangian.certificate);
        let upper_bounds = sense.to_signed_vec(sense.ordered(&certificate.lower, &certificate.upper).1);
        let priced_limits =
            self.limits.iter().zip(prices).map(|(limit, price)| limit.sign() * price * limit.amount);
        let terms: Vec<f64> = priced_limits.chain([compute_start_value(self.start, &upper_bounds)]).collect();
        let expected_magnitude =
            compute_start_value(self.start, &upper_bounds.iter().map(|bound| bound.abs()).collect_vec());
        let magnitude = terms.iter().map(|term| term.abs()).sum::<f64>() + expected_magnitude;
        terms.iter().sum::<f64>() + (terms.len() + self.start.len() + 8) as f64 * f64::EPSILON * magnitude
            < 0.0
    }

    /// Names the conflicting constraints, each with its best attainable total.
    fn build_infeasible_error(
        &self,
        prices: &[f64],
        scales: &[f64],
        monitor: &mut SolveMonitor,
    ) -> Result<Error, Error> {
        let mut descriptions = Vec::new();
        for (limit, &scale, _) in izip!(self.limits, scales, prices).filter(|&(.., &price)| price > 0.0) {
            let single_constraint_model =
                self.mdp.build_lagrangian(0.0, std::slice::from_ref(limit), &[1.0])?;
            let Ok(solution) =
                Abort::split(self.minimize_violation(&single_constraint_model, scale, monitor))?
            else {
                descriptions.push(limit.to_string());
                continue;
            };
            let best =
                -limit.sign() * self.mdp.sense().signed(compute_start_value(self.start, &solution.values));
            let rounded = (best + 0.0) as f32;
            descriptions.push(if rounded.is_finite() {
                format!("{limit} (the best on its own is {rounded})")
            } else {
                format!("{limit} (the best on its own is {best:.6e})")
            });
        }
        Ok(Error::Infeasible(format!("no policy has {}", descriptions.join(" together with "))))
    }
}
