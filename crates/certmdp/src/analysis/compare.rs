//! Compares given policies with the optimum.

use certmdp_linalg::backend::with_thread_limit;
use certmdp_linalg::vector::add_multiple;

use super::chain::totals;
use super::differences::{Difference, Lookahead, compute_shortfall, sort_by_loss};
use super::forecast::propagate_counts;
use super::{Chain, Result, Rule, forecast, initial_distribution, invalid_value_error, share_time_limit};
use crate::monitor::SolveMonitor;
use crate::rates::UniformizedProblem;
use crate::{Horizon, Mdp, Objective, Policy, Settings, Solution, evaluate, solve};

/// The result of [`compare`].
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The optimal solution, with its certificate.
    pub optimum: Solution,
    /// The initial distribution, with an entry for each state.
    pub start: Vec<f64>,
    /// The assessment of the optimal policy, then of each given one.
    pub assessments: Vec<Assessment>,
}

/// The performance of one policy. A *gap* is its suboptimality, which is non-negative for both rewards and costs.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// Its value in each state; under the average criterion, its gain.
    pub values: Vec<f64>,
    /// A bound on the error of `values`. The error of a gap is at most this plus the optimum's bound.
    pub error_bound: f64,
    /// A bound on the error of each of `values`.
    pub error_bounds: Vec<f64>,
    /// Its expected value under the initial distribution.
    pub value: f64,
    /// Its expected gap under the initial distribution.
    pub gap: f64,
    /// Its smallest gap in a state that is not terminal.
    pub smallest_gap: f64,
    /// Its largest gap.
    pub largest_gap: f64,
    /// The states in which it differs from the optimal policy, by decreasing loss.
    pub differences: Vec<Difference>,
    /// Its occupancy of each state: discounted visits, expected visits, or long-run frequencies.
    pub visits: Vec<f64>,
    /// The expected total of each of the [`quantities`](super::quantities), accumulated as the objective accumulates
    /// rewards.
    pub totals: Vec<f64>,
    /// Their undiscounted totals over the first `periods` periods, if `periods` was given.
    pub period_totals: Option<Vec<f64>>,
}

/// Solves the model, evaluates each policy, and finds where they differ. If neither `start` nor the model gives an
/// initial distribution, it is uniform over the nonterminal states.
///
/// In a continuous-time model, visits are time spent, and the cost of a difference is per unit of that time.
pub fn compare(
    mdp: &Mdp,
    policies: &[Policy],
    objective: Objective,
    start: &[(usize, f64)],
    periods: Option<usize>,
    settings: &Settings,
) -> Result<Comparison> {
    compare_with_terminal_values(mdp, policies, objective, None, start, periods, settings)
}

/// [`compare`], where each state has one of `terminal_values` after the last stage of a finite horizon. They count
/// in the values, the gaps and the total of the reward or cost.
pub fn compare_with_terminal_values(
    mdp: &Mdp,
    policies: &[Policy],
    objective: Objective,
    terminal_values: Option<&[f64]>,
    start: &[(usize, f64)],
    periods: Option<usize>,
    settings: &Settings,
) -> Result<Comparison> {
    with_thread_limit(settings.threads, || {
        run_comparison(mdp, policies, objective, terminal_values, start, periods, settings)
    })
}

fn run_comparison(
    mdp: &Mdp,
    policies: &[Policy],
    objective: Objective,
    terminal_values: Option<&[f64]>,
    start: &[(usize, f64)],
    periods: Option<usize>,
    settings: &Settings,
) -> Result<Comparison> {
    if objective.temperature().is_some() {
        return invalid_value_error("policies are compared without a temperature; leave it out");
    }
    let start = initial_distribution::build_dense_distribution(
        mdp,
        &initial_distribution::start_or_anywhere(mdp, start)?,
    )?;
    policies.iter().try_for_each(|&policy| mdp.build_normalized_choices(policy).map(drop))?;
    if periods.is_some() {
        mdp.require_periods("a sum over periods")?;
    }
    let monitor = SolveMonitor::new(settings);
    let horizon = match objective {
        Objective::Horizon { stages, discount } => {
            Some(Horizon { terminal_values, ..Horizon::new(mdp, stages, discount) })
        }
        _ if terminal_values.is_some() => {
            return invalid_value_error("terminal values need a finite horizon");
        }
        _ => None,
    };
    let optimum =
        horizon.map_or_else(|| solve(mdp, objective, settings), |horizon| horizon.solve(settings))?;
    optimum.require_bias("a comparison")?;
    // Values and bounds come from the continuous-time model. Visits and differences come from its uniformisation.
    let uniformized = UniformizedProblem::new(mdp, objective)?;
    let uniformized_optimum = uniformized.as_ref().map(|uniformized| uniformized.convert_to_steps(&optimum));
    let start_list: Vec<_> = start.iter().copied().enumerate().filter(|&(_, p)| p > 0.0).collect();
    let comparator = PolicyComparator {
        mdp: uniformized.as_ref().map_or(mdp, |uniformized| &uniformized.mdp),
        optimum: uniformized_optimum.as_ref().unwrap_or(&optimum),
        start: &start,
        start_list: &start_list,
        periods,
        monitor: &monitor,
    };
    let mut assessments = vec![comparator.assess_policy((&optimum).into(), &optimum)?];
    for &policy in policies {
        let settings = &share_time_limit(settings, &monitor);
        let evaluation = match horizon {
            Some(horizon) => horizon.evaluate(&[policy], settings)?,
            None => evaluate(mdp, policy, objective, settings)?,
        };
        assessments.push(comparator.assess_policy(policy.into(), &evaluation)?);
    }
    if let Some(uniformized) = uniformized {
        assessments
            .iter_mut()
            .for_each(|assessment| convert_to_time(assessment, uniformized.get_amount_scale()));
    }
    Ok(Comparison { optimum, start, assessments })
}

/// Converts visits and costs from uniformised steps, each of which lasts `duration`, to units of time.
fn convert_to_time(assessment: &mut Assessment, duration: f64) {
    assessment.visits.iter_mut().for_each(|visits| *visits *= duration);
    for difference in &mut assessment.differences {
        (difference.visits, difference.cost) = (difference.visits * duration, difference.cost / duration);
    }
}

struct PolicyComparator<'a> {
    mdp: &'a Mdp,
    optimum: &'a Solution,
    start: &'a [f64],
    start_list: &'a [(usize, f64)],
    periods: Option<usize>,
    monitor: &'a SolveMonitor<'a>,
}

/// A policy's visits, its totals and its differences.
type VisitSummary = (Vec<f64>, Vec<f64>, Vec<Difference>);

impl PolicyComparator<'_> {
    fn get_settings(&self) -> Settings {
        share_time_limit(self.monitor.settings, self.monitor)
    }

    fn assess_policy(&self, rule: Rule, solution: &Solution) -> Result<Assessment> {
        let Self { mdp, optimum, start, start_list, periods, .. } = *self;
        let (values, optimal) = (solution.certified_values(), optimum.certified_values());
        // No policy is better than the optimum, so a negative gap is rounding error.
        let gaps: Vec<f64> = optimal
            .iter()
            .zip(values)
            .map(|(&optimal, &value)| compute_shortfall(optimum, optimal, value).max(0.0))
            .collect();
        let nonterminal_gaps =
            || (0..gaps.len()).filter(|&state| !mdp.is_terminal(state)).map(|state| gaps[state]);
        let (visits, totals, mut differences) = match (rule, optimum.objective.horizon()) {
            (Rule::Stationary(policy), None) => self.analyze_stationary_policy(policy)?,
            (_, stages) => self.analyze_staged_policy(rule, stages.unwrap_or(0))?,
        };
        sort_by_loss(&mut differences);
        let run_forecast =
            |periods| forecast(mdp, rule, start_list, periods, 1.0, false, &self.get_settings());
        Ok(Assessment {
            values: values.to_vec(),
            error_bound: solution.certificate.error_bound,
            error_bounds: (0..values.len()).map(|state| solution.get_error_bound(state)).collect(),
            value: initial_distribution::compute_expectation(start, values),
            gap: initial_distribution::compute_expectation(start, &gaps),
            smallest_gap: nonterminal_gaps().reduce(f64::min).unwrap_or(0.0),
            largest_gap: nonterminal_gaps().fold(0.0, f64::max),
            differences,
            visits,
            totals,
            period_totals: periods.map(run_forecast).transpose()?.map(|forecast| forecast.totals),
        })
    }

    fn analyze_stationary_policy(&self, policy: Policy) -> Result<VisitSummary> {
        let (chain, objective) = (Chain::new(self.mdp, policy)?, self.optimum.objective);
        let lookahead = Lookahead::new(self.mdp, self.optimum, 0);
        let (visits, transient_visits) = if objective == Objective::Average {
            let loses_gain = chain
                .choices
                .iter()
                .any(|choice| lookahead.compute_gain_loss(choice.state, choice.pair) > 0.0);
            let transient_visits = match loses_gain {
                true => chain.transient_visits(self.start, &self.get_settings())?,
                false => vec![0.0; self.start.len()],
            };
            (chain.stationary(self.start_list, None, &self.get_settings())?, transient_visits)
        } else {
            (chain.occupancy(self.start_list, objective.discount()?, &self.get_settings())?, Vec::new())
        };
        let differences = lookahead.find_differences(&chain.choices, &visits.by_state, &transient_visits);
        Ok((visits.by_state, visits.totals, differences))
    }

    fn analyze_staged_policy(&self, rule: Rule, stages: usize) -> Result<VisitSummary> {
        let (mdp, discount) = (self.mdp, self.optimum.objective.discount()?);
        let (mut visits, mut total_amounts) =
            (vec![0.0; mdp.n_states()], vec![0.0; 1 + mdp.measures().len()]);
        let mut differences: Vec<Option<Difference>> = vec![None; mdp.n_states()];
        let final_distribution = propagate_counts(
            mdp,
            rule,
            self.start.to_vec(),
            stages,
            &self.get_settings(),
            |stage, choices, counts| {
                let weight = discount.powf(stage as f64);
                add_multiple(&mut visits, weight, counts);
                add_multiple(&mut total_amounts, weight, &totals(mdp, choices, counts));
                for current in Lookahead::new(mdp, self.optimum, stage).find_differences(choices, counts, &[])
                {
                    let accumulated = differences[current.state].get_or_insert(Difference {
                        visits: 0.0,
                        loss: 0.0,
                        ..current
                    });
                    accumulated.visits += weight * current.visits;
                    accumulated.loss += weight * current.loss;
                    accumulated.cost = if accumulated.visits > 0.0 {
                        accumulated.loss / accumulated.visits
                    } else {
                        accumulated.cost
                    };
                }
            },
        )?;
        if let Some(tables) = self.optimum.detail.stages() {
            total_amounts[0] += discount.powf(stages as f64)
                * initial_distribution::compute_expectation(&final_distribution, &tables.terminal_values);
        }
        Ok((visits, total_amounts, differences.into_iter().flatten().collect()))
    }
}
