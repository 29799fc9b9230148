//! The state that the sections share: the policies to analyse, and the work limits for the model's size.

use certmdp::analysis::{AnalysisError, Chain, Rule};
use certmdp::{Detail, Error, Objective, Policy, Settings, Stop};

use crate::Report;
use crate::html::truncate_name;
use crate::solved::SolvedModel;

pub(crate) type Result<T, E = AnalysisError> = std::result::Result<T, E>;

/// The number of transition probabilities that a section may read by default. Limiting work instead of time makes
/// the page identical on every machine.
const SECTION_WORK_LIMIT: f64 = 1e9;
/// The same for the occupancy measure. It suffices for a grid of a million states.
const OCCUPANCY_WORK_LIMIT: f64 = 6e9;

pub(crate) struct ReportContext<'a> {
    pub(crate) report: &'a Report<'a>,
    pub(crate) solved: SolvedModel<'a>,
    pub(crate) settings: Settings,

    /// The mean cost of reading one pair, in entries.
    mean_row_length: f64,
}

impl<'a> ReportContext<'a> {
    pub(crate) fn new(report: &'a Report<'a>) -> Result<Self> {
        let Report { mdp, solution, .. } = *report;
        let solved = SolvedModel::new(mdp, solution, report.start)?;
        let Settings { threads, portable, ref progress, .. } = report.settings;
        let settings = Settings { threads, portable, progress: progress.clone(), ..Settings::default() };

        let sample = crate::slider::sample_indices(mdp.n_pairs(), 9973);
        let entry_count: usize = sample.iter().map(|&pair| mdp.outcomes(pair).count() + 2).sum();
        let mean_row_length = entry_count as f64 / sample.len() as f64;
        Ok(Self { report, solved, settings, mean_row_length })
    }

    /// The number of passes over `pair_count` pairs that fit the work limit.
    pub(crate) fn count_affordable_passes(&self, pair_count: usize) -> usize {
        (SECTION_WORK_LIMIT / (pair_count as f64 * self.mean_row_length)) as usize
    }

    /// The number of solves, each as costly as the original one, that fit the work limit.
    pub(crate) fn count_affordable_solves(&self) -> usize {
        let Report { mdp, solution, .. } = *self.report;
        self.count_affordable_passes((solution.work.rows_read as usize).max(20 * mdp.n_pairs()))
    }

    /// False for an evaluated solution, which stores only the most probable actions of a possibly randomized policy.
    pub(crate) fn has_full_policy(&self) -> bool {
        !self.report.solution.evaluated || self.report.solution.detail.limited().is_some()
    }

    /// The solution's policy, then the given policies, with their names.
    pub(crate) fn list_rules(&self) -> Vec<(String, Rule<'_>)> {
        let solution = self.report.solution;
        let name = if solution.converged() { "Optimal" } else { "Best so far" };

        let others =
            self.report.policies.iter().map(|&(name, policy)| (truncate_name(name, 60), policy.into()));
        [(name.into(), solution.into())].into_iter().chain(others).collect()
    }

    /// The solution's terminal values, unless all are 0.
    pub(crate) fn get_terminal_values(&self) -> Option<&[f64]> {
        let values = &self.report.solution.detail.stages()?.terminal_values;
        values.iter().any(|&value| value != 0.0).then_some(values)
    }

    /// The number of periods of the forecast and the replay.
    pub(crate) fn choose_period_count(&self) -> usize {
        let Report { mdp, solution, periods, policies, .. } = *self.report;
        let (default_count, max_count) = match (&solution.detail, solution.objective.discount()) {
            (Detail::Stages(stages), _) => (stages.kept().min(crate::MAX_STEPS), stages.kept()),
            (_, Ok(discount)) if discount < 1.0 => {
                ((3.0 / (1.0 - discount)).round().clamp(10.0, 300.0) as usize, usize::MAX)
            }
            _ => (50, usize::MAX),
        };
        let affordable_count =
            self.count_affordable_passes(4 * mdp.n_states() * (1 + policies.len())).max(10);
        periods.unwrap_or(default_count.min(affordable_count)).min(max_count)
    }

    /// The occupancy measure of the nonterminal states under the solution's criterion, normalised to sum to 1.
    /// `None` without an initial distribution, or if the policy depends on the stage or its occupancy is infinite.
    pub(crate) fn compute_time_fractions(&self) -> Result<Option<Vec<f64>>> {
        let Report { mdp, solution, .. } = *self.report;
        if self.solved.start.is_empty() || !self.has_full_policy() || solution.objective.horizon().is_some() {
            return Ok(None);
        }
        let chain = Chain::new(mdp, Policy::Of(solution))?.with_budget(OCCUPANCY_WORK_LIMIT);
        let mut visits = match solution.objective {
            Objective::Average => chain.stationary(&self.solved.start, None, &self.settings)?,
            objective => chain.occupancy(&self.solved.start, objective.discount()?, &self.settings)?,
        }
        .by_state;
        (0..visits.len()).filter(|&state| mdp.is_terminal(state)).for_each(|state| visits[state] = 0.0);
        let sum: f64 = visits.iter().sum();
        Ok(sum.is_normal().then(|| visits.iter().map(|visits| visits / sum).collect()))
    }
}

/// Whether an analysis failed numerically on valid input. The page then omits that section.
pub(crate) fn is_numerical_failure(error: &AnalysisError) -> bool {
    match error {
        AnalysisError::Solve(Error::NotConverged(best)) => best.stop != Stop::Interrupted,
        AnalysisError::Solve(Error::Overflow { .. }) | AnalysisError::Unbalanced => true,
        _ => false,
    }
}
