use std::path::PathBuf;

use certmdp::analysis::{Episodes, Sample, list_quantities, simulate};
use certmdp::{Mdp, Objective};
use clap::Args;

use super::inputs::{
    NamedPolicy, PolicyArgs, StartArgs, TerminalValueArgs, ToleranceArgs, find_saved_terminal_values,
};
use super::result_table::{Cell, OutputArgs, ResultTable, text_cell};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, ModelSourceArgs};
use crate::render::numbers::{count, factor};

/// Run seeded episodes under the optimal policy or given ones, with common random numbers
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Simulate {
    #[command(flatten)]
    source: ModelSourceArgs,
    #[command(flatten)]
    policies: PolicyArgs,
    /// Put the optimal policy before the given ones; without any, it is the only one
    #[arg(long, help_heading = "Policies")]
    optimal: bool,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    terminal: TerminalValueArgs,
    #[command(flatten)]
    start: StartArgs,
    /// The number of episodes
    #[arg(long, value_name = "N", default_value_t = Episodes::default().count, help_heading = "Episodes")]
    episodes: usize,
    /// Give undiscounted sums over this many periods [default: accumulate as the objective does]
    #[arg(long, value_name = "N", help_heading = "Episodes")]
    steps: Option<usize>,
    /// In place of discounting, end an episode after each period with probability 1 - discount
    #[arg(long, conflicts_with = "steps", help_heading = "Episodes")]
    geometric: bool,
    /// The seed of all random numbers
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Episodes")]
    seed: u64,
    /// Write the first episodes, period by period, to a .csv, .tsv or .xlsx file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    paths: Option<PathBuf>,
    /// The number of episodes per policy in that file
    #[arg(long, value_name = "N", default_value_t = 10, requires = "paths", help_heading = "Output")]
    keep: usize,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    solver: ToleranceArgs,
}

impl Simulate {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let inputs = self.source.files().chain(self.policies.files()).chain(self.start.file());
        self.output.validate(self.paths.as_deref(), inputs.chain(self.terminal.file()))?;
        let (mdp, settings) =
            (self.criterion.load_model(&self.source, monitor)?, self.solver.build_settings());
        let (mut policies, start) =
            (self.policies.load(&mdp, monitor)?, self.start.load_weights(&mdp, monitor)?);
        let needs_optimal = self.optimal || policies.is_empty();
        // Undiscounted sums under given policies need no objective.
        let fallback = (!needs_optimal && self.steps.is_some()).then_some(Objective::Total);
        let objective = self.criterion.resolve_objective(&mdp, &self.source, fallback)?;
        let terminal_values = match self.terminal.load(&mdp, monitor)? {
            None => find_saved_terminal_values(&policies, objective.horizon())?,
            explicit => explicit,
        };
        if needs_optimal {
            policies.insert(
                0,
                NamedPolicy::solve_optimal(&mdp, objective, terminal_values.as_deref(), &settings, monitor)?,
            );
        }
        let steps = self.steps.or(objective.horizon());
        let episodes = Episodes {
            count: self.episodes,
            steps,
            terminal_values: terminal_values.filter(|_| steps == objective.horizon()),
            discount: if self.steps.is_some() { 1.0 } else { objective.discount()? },
            geometric: self.geometric,
            start,
            seed: self.seed,
            paths: if self.paths.is_some() { self.keep } else { 0 },
            objective: Some(objective),
        };
        let rules = policies.iter().map(NamedPolicy::rule).collect::<Result<Vec<_>>>()?;
        let samples = monitor
            .run_stage("Simulating", OnInterrupt::Quit, || simulate(&mdp, &rules, &episodes, &settings))?;
        if let Some(path) = &self.paths {
            build_paths_table(&mdp, &policies, &samples, objective).save(path, monitor)?;
        }
        self.output.write_results(&[build_estimates_table(&mdp, &policies, &samples, &episodes)], monitor)
    }
}

fn build_estimates_table<'a>(
    mdp: &'a Mdp,
    policies: &'a [NamedPolicy],
    samples: &[Sample],
    episodes: &Episodes,
) -> ResultTable<'a> {
    let length = episodes.steps.map_or(String::new(), |steps| format!(" of {}", count(steps, "period")));
    let discounting = match (episodes.discount, episodes.geometric) {
        (1.0, _) => "undiscounted".into(),
        (discount, true) => format!("each continuing with probability {}", factor(discount)),
        (discount, false) => format!("at discount {}", factor(discount)),
    };
    let terminal_values = if episodes.terminal_values.is_some() { " and the terminal values" } else { "" };
    let mut title = format!(
        "Totals in {}{length}{terminal_values}, {discounting}, with seed {}.",
        count(episodes.count, "episode"),
        episodes.seed
    );
    let (quantities, width) = (list_quantities(mdp, episodes.objective), policies.len());
    if episodes.objective.is_some_and(|objective| matches!(objective, Objective::Total | Objective::Reach(_)))
        && (0..mdp.n_states()).any(|state| mdp.is_terminal(state))
    {
        for (policy, sample) in policies.iter().zip(samples).filter(|(_, sample)| sample.truncated_count > 0)
        {
            title += &format!(
                " Under {}, {} had not ended.",
                policy.name,
                count(sample.truncated_count, "episode")
            );
        }
    }
    if width > 1 {
        title += &format!(" Differences are from {}, episode by episode.", policies[0].name);
    }
    let columns = ["quantity", "policy", "mean", "standard_error", "difference", "difference_error"];
    let columns = columns.into_iter().take(if width > 1 { 6 } else { 4 });
    let statistics: Vec<_> =
        samples.iter().map(|sample| [sample.estimates(), sample.differences(&samples[0])]).collect();
    ResultTable::new("estimates", title, columns, quantities.len() * width, move |row| {
        let (quantity, index) = (row / width, row % width);
        let numbers = statistics[index]
            .iter()
            .take(width)
            .flat_map(|estimates| [estimates[quantity].mean, estimates[quantity].standard_error]);
        [text_cell(quantities[quantity]), text_cell(&policies[index].name)]
            .into_iter()
            .chain(numbers.map(Cell::Number))
            .collect()
    })
}

fn build_paths_table<'a>(
    mdp: &'a Mdp,
    policies: &'a [NamedPolicy],
    samples: &'a [Sample],
    objective: Objective,
) -> ResultTable<'a> {
    let quantities = list_quantities(mdp, Some(objective));
    let (mut paths, mut row_count, width) = (Vec::new(), 0, quantities.len());
    for (policy, sample) in policies.iter().zip(samples) {
        for (episode, path) in sample.paths.iter().enumerate() {
            paths.push((row_count, &policy.name, episode, path));
            row_count += path.actions.len();
        }
    }
    let columns =
        ["policy", "episode", "period", "state", "action", "next_state"].into_iter().chain(quantities);
    ResultTable::new("paths", "", columns, row_count, move |row| {
        let (first_row, policy, episode, path) = paths[paths.partition_point(|path| path.0 <= row) - 1];
        let (period, labels) = (row - first_row, mdp.labels());
        let [state, next] =
            [period, period + 1].map(|period| text_cell(labels.state_name(path.states[period] as usize)));
        let action = text_cell(labels.action_name(path.actions[period] as usize));
        let amounts = path.amounts[period * width..][..width].iter().copied().map(Cell::Number);
        [text_cell(policy), Cell::Count(episode), Cell::Count(period), state, action, next]
            .into_iter()
            .chain(amounts)
            .collect()
    })
}
