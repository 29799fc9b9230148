use certmdp::Objective;
use certmdp::analysis::{ValueQuantity, forecast_value, list_quantities};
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

/// Up to this many actions, and states, get a column each without `--counts`.
const MAX_DEFAULT_COLUMNS: usize = 8;

/// Give the exact expected counts, rewards and measures in each period, under the optimal policy or a given one
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Forecast {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// The number of periods to forecast
    #[arg(long, value_name = "N")]
    periods: usize,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    terminal: TerminalValueArgs,
    #[command(flatten)]
    start: StartArgs,
    /// Give every state and action a column, even if there are more than 8
    #[arg(long, help_heading = "Output")]
    counts: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    solver: ToleranceArgs,
}

impl Forecast {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let inputs = self.source.files().chain(self.policies.files()).chain(self.start.file());
        self.output.validate(None, inputs.chain(self.terminal.file()))?;
        let (mdp, settings) =
            (self.criterion.load_model(&self.source, monitor)?, self.solver.build_settings());
        let (start, mut objective) = (self.start.load_weights(&mdp, monitor)?, None);
        let terminal_values = self.terminal.load(&mdp, monitor)?;
        let policy = self.policies.load_single(&mdp, monitor, || {
            let resolved = objective.insert(self.criterion.resolve_objective(&mdp, &self.source, None)?);
            NamedPolicy::solve_optimal(&mdp, *resolved, terminal_values.as_deref(), &settings, monitor)
        })?;
        let stored = Objective::from_discount(mdp.labels().discount.unwrap_or(1.0))?;
        let objective = objective
            .map_or_else(|| self.criterion.resolve_objective(&mdp, &self.source, Some(stored)), Ok)?;
        let terminal_values = match terminal_values {
            None => find_saved_terminal_values(std::slice::from_ref(&policy), objective.horizon())?,
            explicit => explicit,
        };
        let count_columns =
            |count: usize| if self.counts || count <= MAX_DEFAULT_COLUMNS { count } else { 0 };
        let (n_actions, n_states, labels) =
            (count_columns(mdp.n_actions()), count_columns(mdp.n_states()), mdp.labels());
        let (rule, discount, quantities) =
            (policy.rule()?, objective.discount()?, list_quantities(&mdp, Some(objective)));
        let accounting = (discount, ValueQuantity::from_objective(objective));
        let task = || forecast_value(&mdp, rule, &start, self.periods, accounting, n_states > 0, &settings);
        let mut forecast = monitor.run_stage("Forecasting", OnInterrupt::Quit, task)?;
        let mut period_description = count(self.periods, "period");
        if let Some(values) = terminal_values.filter(|_| objective.horizon() == Some(self.periods)) {
            forecast.add_terminal_values(&mdp, &values, discount)?;
            period_description += " and the terminal values";
        }

        let columns = ["period"].iter().chain(&quantities).map(|name| name.to_string());
        let columns = columns
            .chain((0..n_actions).map(|action| format!("do {}", labels.action_name(action))))
            .chain((0..n_states).map(|state| format!("in {}", labels.state_name(state))));
        let title = format!("Expected under the policy {}:", policy.name);
        let periods = ResultTable::new("periods", title, columns, self.periods, |period| {
            let tables = [
                (&forecast.amounts, quantities.len()),
                (&forecast.actions, n_actions),
                (&forecast.states, n_states),
            ];
            let numbers = tables.into_iter().flat_map(|(table, width)| &table[period * width..][..width]);
            [Cell::Count(period)].into_iter().chain(numbers.copied().map(Cell::Number)).collect()
        });
        let title =
            format!("Totals over {period_description}, undiscounted and at discount {}:", factor(discount));
        let totals =
            ResultTable::new("totals", title, ["quantity", "total", "discounted"], quantities.len(), |row| {
                vec![
                    text_cell(quantities[row]),
                    Cell::Number(forecast.totals[row]),
                    Cell::Number(forecast.discounted_totals[row]),
                ]
            });
        self.output.write_results(&[periods, totals], monitor)
    }
}
