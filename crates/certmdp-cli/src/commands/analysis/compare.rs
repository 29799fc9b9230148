use std::path::PathBuf;

use certmdp::Mdp;
use certmdp::analysis::{Assessment, Episodes, Rule, Sample, compare, quantities, simulate};
use certmdp_io::{Separator, Subject};
use clap::Args;

use super::inputs::{NamedPolicy, PolicyArgs, StartArgs, ToleranceArgs, describe_objective};
use super::result_table::{Cell, OutputArgs, ResultTable, text_cell};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, ModelSourceArgs};
use crate::output::{print_note, write_file};
use crate::render::numbers::{bound, count};

/// The number of differences printed per policy, in order of decreasing loss.
const MAX_PRINTED_DIFFERENCES: usize = 5;

/// Compare given policies with the optimum: their optimality gaps, and the states that cause them
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Compare {
    #[command(flatten)]
    source: ModelSourceArgs,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    start: StartArgs,
    /// Also sum the reward and each measure over this many periods, undiscounted
    #[arg(long, value_name = "N", help_heading = "Output")]
    periods: Option<usize>,
    /// Check those sums by simulating this many episodes, as simulate does with seed 0
    #[arg(long, value_name = "N", requires = "periods", help_heading = "Output")]
    episodes: Option<usize>,
    /// Write the optimal actions and values, with their proven bounds, to a .csv, .tsv or .xlsx file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    certificate: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    solver: ToleranceArgs,
}

impl Compare {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let inputs = self.source.files().chain(self.policies.files()).chain(self.start.file());
        self.output.validate(self.certificate.as_deref(), inputs)?;
        let (mdp, objective) = self.criterion.load_with_objective(&self.source, monitor)?;
        let (named_policies, start) =
            (self.policies.load(&mdp, monitor)?, self.start.load_weights(&mdp, monitor)?);
        let (policies, settings) = (
            named_policies.iter().map(NamedPolicy::policy).collect::<Result<Vec<_>>>()?,
            self.solver.build_settings(),
        );
        let task = || compare(&mdp, &policies, objective, &start, self.periods, &settings);
        let comparison = monitor.run_stage("Comparing", OnInterrupt::Quit, task)?;
        if start.is_empty() && mdp.labels().start.is_empty() {
            print_note(
                "the model has no initial distribution, so the uniform one is used; set one with --start",
            );
        }
        let run_simulation = |count| {
            let rules: Vec<Rule> = [(&comparison.optimum).into()]
                .into_iter()
                .chain(policies.iter().map(|&policy| policy.into()))
                .collect();
            let start = comparison.start.iter().copied().enumerate().collect();
            let episodes = Episodes { count, steps: self.periods, start, ..Episodes::default() };
            monitor
                .run_stage("Simulating", OnInterrupt::Quit, || simulate(&mdp, &rules, &episodes, &settings))
        };
        let samples = self.episodes.map(run_simulation).transpose()?;
        if let Some(path) = &self.certificate {
            let (optimum, subject) = (&comparison.optimum, Subject::of(&mdp));
            write_file(path, monitor, |out| match certmdp_io::is_workbook(path) {
                true => certmdp_io::write_solution_workbook(out, optimum, &subject),
                false => certmdp_io::write_solution_csv(out, optimum, &subject, Separator::for_path(path)),
            })?;
        }

        let names: Vec<&str> =
            ["optimal"].into_iter().chain(named_policies.iter().map(|policy| &*policy.name)).collect();
        let (assessments, criterion) = (&comparison.assessments[..], describe_objective(objective, &mdp));
        let builder = TableBuilder { mdp: &mdp, names: &names, assessments };
        let error = bound(assessments.iter().map(|assessment| assessment.error_bound).fold(0.0, f64::max));
        let mut tables =
            vec![builder.build_policies(format!("The policies, {criterion}. Values are within {error}."))];
        tables.extend((!mdp.measures().is_empty()).then(|| builder.build_totals(&criterion)));
        tables.extend(self.periods.map(|periods| builder.build_periods(periods, samples.as_deref())));
        tables.push(builder.build_differences());
        self.output.write_results(&tables, monitor)
    }
}

#[derive(Clone, Copy)]
struct TableBuilder<'a> {
    mdp: &'a Mdp,
    names: &'a [&'a str],
    assessments: &'a [Assessment],
}

impl<'a> TableBuilder<'a> {
    fn build_policies(self, title: String) -> ResultTable<'a> {
        let columns = ["policy", "value", "gap", "smallest_gap", "largest_gap", "states_that_differ"];
        ResultTable::new("policies", title, columns, self.assessments.len(), move |index| {
            let Assessment { value, gap, smallest_gap, largest_gap, ref differences, .. } =
                self.assessments[index];
            let numbers = [value, gap, smallest_gap, largest_gap].map(Cell::Number);
            [text_cell(self.names[index])]
                .into_iter()
                .chain(numbers)
                .chain([Cell::Count(differences.len())])
                .collect()
        })
    }

    fn build_totals(self, criterion: &str) -> ResultTable<'a> {
        let columns = ["policy"].into_iter().chain(quantities(self.mdp));
        ResultTable::new(
            "totals",
            format!("From the start, {criterion}:"),
            columns,
            self.assessments.len(),
            move |index| {
                [text_cell(self.names[index])]
                    .into_iter()
                    .chain(self.assessments[index].totals.iter().copied().map(Cell::Number))
                    .collect()
            },
        )
    }

    fn build_periods(self, periods: usize, samples: Option<&[Sample]>) -> ResultTable<'a> {
        let (quantities, policy_count) = (quantities(self.mdp), self.assessments.len());
        let estimates: Vec<_> = samples.into_iter().flatten().map(Sample::estimates).collect();
        let columns = ["quantity", "policy", "total", "per_period", "simulated", "standard_error"];
        let columns = columns.into_iter().take(if samples.is_some() { 6 } else { 4 });
        let title = format!("In the first {}, undiscounted:", count(periods, "period"));
        ResultTable::new("periods", title, columns, quantities.len() * policy_count, move |row| {
            let (quantity, index) = (row / policy_count, row % policy_count);
            let total =
                self.assessments[index].period_totals.as_ref().map_or(f64::NAN, |totals| totals[quantity]);
            let sampled = estimates
                .get(index)
                .map(|estimates| [estimates[quantity].mean, estimates[quantity].standard_error]);
            let numbers = [total, total / periods as f64].into_iter().chain(sampled.into_iter().flatten());
            [text_cell(quantities[quantity]), text_cell(self.names[index])]
                .into_iter()
                .chain(numbers.map(Cell::Number))
                .collect()
        })
    }

    fn build_differences(self) -> ResultTable<'a> {
        let rows: Vec<_> = (0..self.assessments.len())
            .flat_map(|index| (0..self.assessments[index].differences.len()).map(move |rank| (index, rank)))
            .collect();
        let default_rows = (0..rows.len()).filter(|&row| rows[row].1 < MAX_PRINTED_DIFFERENCES).collect();
        let title = match rows.len() {
            0 => "No policy differs from the optimal one.",
            _ => "Where they differ, by the loss from the start:",
        };
        let columns = ["policy", "state", "action", "optimal_action", "visits", "cost", "loss"];
        let mut table = ResultTable::new("differences", title, columns, rows.len(), move |row| {
            let ((index, rank), labels) = (rows[row], self.mdp.labels());
            let difference = &self.assessments[index].differences[rank];
            let actions = [difference.action, difference.optimal_action]
                .map(|action| text_cell(labels.action_name(action)));
            let numbers = [difference.visits, difference.cost, difference.loss].map(Cell::Number);
            [text_cell(self.names[index]), text_cell(labels.state_name(difference.state))]
                .into_iter()
                .chain(actions)
                .chain(numbers)
                .collect()
        });
        table.default_rows = Some(default_rows);
        table
    }
}
