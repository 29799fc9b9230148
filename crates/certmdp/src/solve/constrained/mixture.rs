//! Converts a mixture of deterministic policies to the stationary randomized policy with the same occupancies, and
//! has the checker prove its totals.

use itertools::{Itertools, izip};

use super::refinement::refine_evaluation;
use super::{Column, ConstrainedProblem, SearchState};
use crate::algorithm::occupancy::compute_start_value;
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::algorithm::tolerance::get_explicit_tolerance;

use crate::graph::Graph;
use crate::monitor::SolveMonitor;
use crate::solve::columns::evaluate_columns_best_effort;
use crate::stop_check::{Abort, MonitorCheck, StopCheck, run_with_monitor};
use crate::{Certificate, Detail, Error, Limit, Policy, PricedLimit, Program, Settings, Solution, Stop};

/// The relative tolerance of the final evaluation, which is close to the rounding of the values.
const EVALUATION_TOLERANCE: f64 = 1e-14;

impl ConstrainedProblem<'_> {
    /// The policy and its occupancies. A state that the mixture never visits takes the optimal action of the
    /// Lagrangian model.
    fn build_randomized_policy(&self, search: &SearchState) -> Program {
        let mdp = self.mdp;
        let weighted_policies =
            search.mixture.iter().map(|&(index, weight)| (weight, &search.policies[index])).collect_vec();
        let mut program = Program { start: self.start.to_vec(), ..Program::default() };
        for state in 0..mdp.n_states() {
            let occupancies = weighted_policies
                .iter()
                .map(|(weight, Column { pairs, visits })| (pairs[state] as usize, weight * visits[state]));
            let occupancies =
                occupancies.filter(|&(_, occupancy)| occupancy > 0.0).sorted_by_key(|&(pair, _)| pair);
            let merged =
                occupancies.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
            let merged: Vec<_> = merged.collect();
            let total = merged.iter().fold(0.0, |total, (_, occupancy)| total + occupancy);
            program.visits.push(total);
            let probabilities = merged
                .iter()
                .filter_map(|&(pair, occupancy)| Some((state, mdp.action(pair)?, occupancy / total)));
            program.policy.extend(probabilities);
            if merged.is_empty() {
                program.policy.extend(search.lagrangian.action(state).map(|action| (state, action, 1.0)));
            }
        }
        program
    }

    /// Evaluates and proves the mixture. If the solve is stopped before that is done, the bounds are infinite.
    pub(super) fn build_solution(
        &self,
        search: SearchState,
        mut monitor: SolveMonitor,
    ) -> Result<Solution, Error> {
        let mut program = self.build_randomized_policy(&search);
        let proof = if search.mixture.is_empty() {
            Err(search.stop)
        } else {
            Abort::split(self.prove_mixture(&search, &mut program, &mut monitor))?
        };
        let reason = format!(
            "column generation mixed {} of {} deterministic policies",
            search.mixture.len(),
            search.policies.len()
        );
        let solution = proof.unwrap_or_else(|stop| {
            let [lower, upper] =
                [f64::NEG_INFINITY, f64::INFINITY].map(|bound| vec![bound; self.mdp.n_states()]);
            let (error_bound, policy_loss_bound, residual) = (f64::INFINITY, f64::INFINITY, f64::INFINITY);
            let certificate =
                Certificate { lower, upper, error_bound, policy_loss_bound, residual, witness: Vec::new() };
            Solution { certificate, stop, ..search.lagrangian }
        });
        Ok(Solution {
            method: self.settings.method,
            reason,
            techniques: monitor.techniques.clone(),
            iterations: monitor.progress.iterations,
            work: monitor.work,
            ..solution
        })
    }

    fn prove_mixture(
        &self,
        search: &SearchState,
        program: &mut Program,
        monitor: &mut SolveMonitor,
    ) -> Result<Solution, Abort> {
        let mdp = self.mdp;
        let rewards = mdp.sense().to_signed_vec(&mdp.rewards.values);
        let columns = [&rewards[..]].into_iter().chain(self.amounts.iter().copied()).collect_vec();
        let proof_work = columns.len() * Graph::new(mdp).work_per_state * mdp.n_states();
        MonitorCheck::new(monitor).record_work(proof_work)?;
        let evaluation_settings =
            Settings { relative_tolerance: Some(EVALUATION_TOLERANCE), ..monitor.build_inner_settings() };
        let mut evaluations = evaluate_columns_best_effort(
            mdp,
            Policy::Randomized(&program.policy),
            &columns,
            self.objective,
            &evaluation_settings,
        )?;
        let evaluation_result =
            evaluations.iter().try_for_each(|evaluation| monitor.add_inner_solve(evaluation));
        MonitorCheck::new(monitor).record_work(proof_work)?;
        let stop = Some(search.stop).filter(|&stop| stop != Stop::Converged).or(evaluation_result.err());

        let (mut certificate, mut is_proven) =
            self.prove_evaluations(search, program, &evaluations, monitor)?;
        if !is_proven && stop.is_none() {
            for (amounts, evaluation) in izip!(columns, &mut evaluations) {
                let policy = Policy::Randomized(&program.policy);
                refine_evaluation(mdp, self.discount, policy, amounts, &mut evaluation.values, monitor)?;
            }
            (certificate, is_proven) = self.prove_evaluations(search, program, &evaluations, monitor)?;
        }
        let evaluation = evaluations.swap_remove(0);
        Ok(Solution {
            certificate,
            tolerance: Some(self.compute_final_tolerance(search, &evaluation.values)),
            stop: if is_proven { Stop::Converged } else { stop.unwrap_or(Stop::RoundingFloor) },
            detail: Detail::Program(Box::new(std::mem::take(program))),
            ..evaluation
        })
    }

    fn compute_final_tolerance(&self, search: &SearchState, values: &[f64]) -> f64 {
        match get_explicit_tolerance(self.settings, 1.0) {
            Some(_) => self.compute_tolerance(values),
            None => self.compute_tolerance(values).max(self.compute_tolerance(&search.lagrangian.values)),
        }
    }

    /// Enters the totals of `evaluations`, the rewards first, in `program`. Returns the certificate, and whether it
    /// meets the tolerance and the constraints.
    fn prove_evaluations(
        &self,
        search: &SearchState,
        program: &mut Program,
        evaluations: &[Solution],
        monitor: &mut SolveMonitor,
    ) -> Result<(Certificate, bool), Abort> {
        let (values, witness) = (&evaluations[0].values, &search.lagrangian.certificate.witness);
        program.value = compute_start_value(self.start, values);
        let build_limit = |(limit, &shadow_price, Solution { values, .. }): (&Limit, &f64, &Solution)| {
            let total = compute_start_value(self.start, values);
            PricedLimit {
                limit: limit.clone(),
                total,
                error_bound: 0.0,
                shadow_price,
                values: values.clone(),
            }
        };
        program.limits = izip!(self.limits, &search.prices, &evaluations[1..]).map(build_limit).collect();
        let prove = || program.prove_bounds(self.mdp, self.discount, values, witness);
        // Only a small model gets here after a stop, and its proof is quick.
        let (mut certificate, totals) =
            if monitor.report_progress().is_err() { prove()? } else { run_with_monitor(monitor, prove)? };
        certificate.witness = witness.clone();
        izip!(&mut program.limits, &totals).for_each(|(limit, total)| limit.error_bound = total.error_bound);

        let is_satisfied = |PricedLimit { limit, total, error_bound, .. }: &PricedLimit| {
            limit.sign() * (total - limit.amount) + error_bound
                <= DEFAULT_ABSOLUTE_TOLERANCE * limit.amount.abs().max(1.0)
        };
        let is_narrow = |(&value, lower, upper): (&f64, &f64, &f64)| {
            value.max(*upper) - value.min(*lower) <= self.compute_max_error(value)
        };
        let is_proven = certificate.error_bound.max(certificate.policy_loss_bound)
            <= self.compute_final_tolerance(search, values)
            && certificate.policy_loss_bound <= self.compute_max_error(program.value)
            && izip!(values, &certificate.lower, &certificate.upper).all(is_narrow)
            && totals.iter().all(|total| total.is_within_limit)
            && program.limits.iter().all(is_satisfied);
        Ok((certificate, is_proven))
    }
}
