//! Stationary distributions, absorption probabilities and occupancies.

use certmdp_linalg::stationary::{
    RestartChain, StationaryContext, StationaryDistribution, StationaryError, StationaryMethod,
    solve_closed_class,
};
use certmdp_linalg::tuning::stationary::MIN_PROBABILITY;

use super::chain::{Chain, Visits};
use super::{AnalysisError, Result, initial_distribution, invalid_value_error};
use crate::error::check_len;
use crate::monitor::SolveMonitor;
use crate::{Objective, Settings, memory, with_thread_limit};

/// Iterations aim for an error below this in the 1-norm, relative to the sum of all visits.
const TOLERANCE: f64 = 1e-10;

impl Chain {
    /// The long-run fraction of periods in each state. `start` matters, and is required, only if there are several
    /// recurrent classes. `guess` is a warm start, such as the result for a similar chain.
    pub fn stationary(
        &self,
        start: &[(usize, f64)],
        guess: Option<&[f64]>,
        settings: &Settings,
    ) -> Result<Visits> {
        if let Some(guess) = guess {
            check_len("shares in the guess", guess.len(), self.n_states(), "states")?;
            guess
                .iter()
                .enumerate()
                .try_for_each(|(state, &weight)| self.mdp.check_weight("the guess", state, weight))?;
        }
        self.run_solver(settings, |solver| {
            let class_probabilities = match (self.recurrent_classes().len(), start.is_empty()) {
                (1, true) => vec![1.0],
                (count, true) if self.mdp.labels().start.is_empty() => {
                    return invalid_value_error(format!(
                        "the chain has {count} recurrent classes, so its long run depends on where it starts; give a start"
                    ));
                }
                _ => solver.solve_absorption(&initial_distribution::build_dense_distribution(&self.mdp, start)?, None)?,
            };
            let distribution = solver.solve_classes(&class_probabilities, guess)?;
            Ok((self.totals(&distribution), distribution))
        })
    }

    /// The expected visits to each state, a visit in period `t` counting `discount` to the power `t`.
    ///
    /// At discount 1, the visits to a reachable recurrent state are infinite. So is a total whose long-run average is
    /// not zero; one that oscillates around a zero average is NaN.
    pub fn occupancy(&self, start: &[(usize, f64)], discount: f64, settings: &Settings) -> Result<Visits> {
        self.mdp.require_periods("an occupancy")?;
        Objective::from_discount(discount)?;
        let start = initial_distribution::build_dense_distribution(&self.mdp, start)?;
        self.run_solver(settings, |solver| {
            if discount == 1.0 {
                return solver.solve_undiscounted_occupancy(&start);
            }
            let is_reachable =
                if discount > 0.0 { self.reached(&start) } else { start.iter().map(|&p| p > 0.0).collect() };
            let visits =
                compute_finite_visits(&solver.solve_restart_chain(&start, &is_reachable, discount)?)?;
            Ok((self.totals(&visits), visits))
        })
    }

    /// The expected visits to transient states; 0 for the others.
    pub(super) fn transient_visits(&self, start: &[f64], settings: &Settings) -> Result<Vec<f64>> {
        let solve = |solver: &mut LongRunSolver| {
            let mut visits = vec![0.0; start.len()];
            solver.solve_absorption(start, Some(&mut visits))?;
            Ok((Vec::new(), visits))
        };
        Ok(self.run_solver(settings, solve)?.by_state)
    }

    /// `solve` returns the totals and the visits by state.
    fn run_solver(
        &self,
        settings: &Settings,
        solve: impl FnOnce(&mut LongRunSolver) -> Result<(Vec<f64>, Vec<f64>)>,
    ) -> Result<Visits> {
        let mut monitor = SolveMonitor::new(settings);
        let context =
            StationaryContext::new(&mut monitor, settings.get_cpu_context(), TOLERANCE, self.budget);
        let mut solver = LongRunSolver {
            chain: self,
            context,
            max_residual: 0.0,
            max_state_count: 0,
            method: StationaryMethod::SkylineGth,
        };
        let (totals, by_state) = with_thread_limit(settings.threads, || solve(&mut solver))?;
        let (residual, method) = (solver.max_residual, solver.method.name());
        Ok(Visits { by_state, totals, residual, method, rows_read: monitor.work.rows_read })
    }
}

struct LongRunSolver<'a> {
    chain: &'a Chain,
    context: StationaryContext<'a>,
    max_residual: f64,
    /// The size of the largest system so far, and its method.
    max_state_count: usize,
    method: StationaryMethod,
}

impl<'a> LongRunSolver<'a> {
    fn record_statistics(&mut self, distribution: &StationaryDistribution) {
        self.max_residual = self.max_residual.max(distribution.residual);
        if distribution.probabilities.len() > self.max_state_count {
            (self.max_state_count, self.method) = (distribution.probabilities.len(), distribution.method);
        }
    }

    /// The mixture of the stationary distributions of the recurrent classes, with weights `class_probabilities`.
    fn solve_classes(&mut self, class_probabilities: &[f64], guess: Option<&[f64]>) -> Result<Vec<f64>> {
        let (chain, mut mixture) = (self.chain, vec![0.0; self.chain.n_states()]);
        for (class, &weight) in
            chain.recurrent_classes().iter().zip(class_probabilities).filter(|(_, weight)| **weight > 0.0)
        {
            if let &[state] = &class[..] {
                mixture[state] = weight;
                continue;
            }
            let guess =
                guess.filter(|guess| class.iter().map(|&state| guess[state]).sum::<f64>().is_normal());
            let distribution = solve_closed_class(chain.rows(), class, guess, &mut self.context)?;
            self.record_statistics(&distribution);
            class
                .iter()
                .zip(distribution.probabilities)
                .for_each(|(&state, probability)| mixture[state] = weight * probability);
        }
        Ok(mixture)
    }

    /// The probability of absorption in each recurrent class, at least `f64::MIN_POSITIVE` for a reachable one. It also
    /// writes the expected visits to transient states to `visits`, which must be zero on entry.
    fn solve_absorption(&mut self, start: &[f64], visits: Option<&mut Vec<f64>>) -> Result<Vec<f64>> {
        let (classes, mut is_transient) = (self.chain.recurrent_classes(), self.chain.reached(start));
        let is_reachable = Vec::from_iter(classes.iter().map(|class| is_transient[class[0]]));
        if visits.is_none() && is_reachable.iter().filter(|&&is_reachable| is_reachable).count() == 1 {
            return Ok(is_reachable.into_iter().map(f64::from).collect());
        }
        classes.iter().flatten().for_each(|&state| is_transient[state] = false);
        let mut entry_probabilities = start.to_vec();
        if is_transient.contains(&true) {
            let restart_chain = self.solve_restart_chain(start, &is_transient, 1.0)?;
            restart_chain.add_exit_probabilities(&mut entry_probabilities);
            if let Some(visits) = visits {
                *visits = compute_finite_visits(&restart_chain)?;
            }
        }
        let sum_class = |(class, is_reachable): (&Vec<usize>, bool)| match is_reachable {
            true => class.iter().map(|&state| entry_probabilities[state]).sum::<f64>().max(f64::MIN_POSITIVE),
            false => 0.0,
        };
        Ok(classes.iter().zip(is_reachable).map(sum_class).collect())
    }

    fn solve_restart_chain<'b>(
        &mut self,
        start: &[f64],
        is_inside: &'b [bool],
        discount: f64,
    ) -> Result<RestartChain<'b>>
    where
        'a: 'b,
    {
        let restart_chain =
            RestartChain::solve(self.chain.rows(), start, is_inside, discount, &mut self.context)?;
        self.record_statistics(restart_chain.distribution());
        Ok(restart_chain)
    }

    /// The totals and the visits by state at discount 1.
    fn solve_undiscounted_occupancy(&mut self, start: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
        let (chain, mut visits) = (self.chain, vec![0.0; start.len()]);
        let class_probabilities = self.solve_absorption(start, Some(&mut visits))?;
        let (mut totals, mut distribution) =
            (chain.totals(&visits), self.solve_classes(&class_probabilities, None)?);
        for (class, _) in
            chain.recurrent_classes().iter().zip(class_probabilities).filter(|&(_, weight)| weight > 0.0)
        {
            for &state in class {
                // A state is visited infinitely often even if its probability underflows.
                (visits[state], distribution[state]) =
                    (f64::INFINITY, distribution[state].max(MIN_PROBABILITY));
            }
        }
        let mut absolute_averages = vec![0.0; totals.len()];
        for choice in chain.choices.iter().filter(|choice| distribution[choice.state] > 0.0) {
            for (sum, amount) in absolute_averages.iter_mut().zip(chain.mdp.amounts(choice.pair)) {
                *sum += distribution[choice.state] * choice.weight * amount.abs();
            }
        }
        for ((total, average), absolute_average) in
            totals.iter_mut().zip(chain.totals(&distribution)).zip(absolute_averages)
        {
            if absolute_average > 0.0 {
                *total = if average.abs() > TOLERANCE * absolute_average {
                    average * f64::INFINITY
                } else {
                    f64::NAN
                };
            }
        }
        Ok((totals, visits))
    }
}

fn compute_finite_visits(restart_chain: &RestartChain) -> Result<Vec<f64>> {
    restart_chain.compute_visits().ok_or(AnalysisError::Unbalanced)
}

impl From<StationaryError> for AnalysisError {
    fn from(error: StationaryError) -> Self {
        match error {
            StationaryError::NotConverged => Self::Unbalanced,
            StationaryError::Interrupted(interrupt) => Self::Stopped(interrupt.into()),
            StationaryError::OutOfMemory { bytes } => {
                let check = memory::check_available(bytes as f64, 0.0, || "factoring this chain".into());
                check.err().map_or(Self::Unbalanced, Self::from)
            }
        }
    }
}
