use std::path::PathBuf;

use certmdp::Objective;
use certmdp::analysis::{self, most_visited, quantities};
use clap::Args;

use super::inputs::{NamedPolicy, PolicyArgs, StartArgs, ToleranceArgs, get_time_unit};
use super::result_table::{Cell, OutputArgs, ResultTable, text_cell};
use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, ModelSourceArgs, load_answer};
use crate::render::join_first_names;
use crate::render::numbers::{count, factor};

/// The fraction of the total mass that the printed states cover, unless that takes more than `MAX_PRINTED_ROWS`.
const PRINTED_MASS: f64 = 0.99;
const MAX_PRINTED_ROWS: usize = 30;

/// Find the stationary distribution or the occupancy, under the optimal policy or a given one
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Chain {
    #[command(flatten)]
    source: ModelSourceArgs,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    start: StartArgs,
    /// Give the expected discounted visits from the start, in place of the stationary distribution
    #[arg(long, conflicts_with_all = ["average", "horizon"], help_heading = "Output")]
    occupancy: bool,
    /// Write the transition matrix to a .csv, .tsv or .xlsx file, with a row for each probability
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    /// Use the distribution in this file as the initial guess, such as -o wrote for a similar model
    #[arg(long, value_name = "FILE", conflicts_with = "occupancy", help_heading = "Algorithm")]
    guess: Option<PathBuf>,
    #[command(flatten)]
    solver: ToleranceArgs,
}

impl Chain {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let inputs = self.source.files().chain(self.policies.files()).chain(self.start.file());
        self.output.validate(self.matrix.as_deref(), inputs.chain(self.guess.as_deref()))?;
        let (mdp, settings) =
            (self.criterion.load_model(&self.source, monitor)?, self.solver.build_settings());
        if self.matrix.is_some() {
            mdp.require_periods("a transition matrix")?;
        }
        let resolve_objective =
            || -> Result<Objective> { self.criterion.resolve_objective(&mdp, &self.source, None) };
        let policy = self.policies.load_single(&mdp, monitor, || {
            NamedPolicy::solve_optimal(&mdp, resolve_objective()?, None, &settings, monitor)
        })?;
        let (chain, start) =
            (analysis::Chain::new(&mdp, policy.policy()?)?, self.start.load_weights(&mdp, monitor)?);
        let guess = self
            .guess
            .as_ref()
            .map(|path| load_answer(path, &mdp, certmdp_io::Wanted::Values, monitor))
            .transpose()?;
        let guess = guess.as_ref().map(|answer| answer.values()).transpose()?;
        let discount = if self.occupancy { Some(resolve_objective()?.discount()?) } else { None };
        let visits = monitor.run_stage("Analysing the chain", OnInterrupt::Quit, || match discount {
            Some(discount) => chain.occupancy(&start, discount, &settings),
            None => chain.stationary(&start, guess, &settings),
        })?;
        let get_state_name = |state: usize| mdp.labels().state_name(state);
        if let Some(path) = &self.matrix {
            let entries: Vec<_> = (0..mdp.n_states())
                .flat_map(|state| chain.row(state).map(move |entry| (state, entry)))
                .collect();
            let table = ResultTable::new(
                "matrix",
                "",
                ["state", "next_state", "probability"],
                entries.len(),
                |row| {
                    let (state, (next, probability)) = entries[row];
                    vec![
                        text_cell(get_state_name(state)),
                        text_cell(get_state_name(next)),
                        Cell::Number(probability),
                    ]
                },
            );
            table.save(path, monitor)?;
        }

        let top_states = most_visited(&visits.by_state, PRINTED_MASS);
        let quantity = discount.map_or("Stationary distribution".into(), |discount| {
            format!("Occupancy at discount {}", factor(discount))
        });
        let state_count = count(top_states.len(), "state");
        let title =
            format!("{quantity} under the policy {}: 99% of the mass is in {state_count}.", policy.name);
        let mut states = ResultTable::new("states", title, ["state", "value"], mdp.n_states(), |state| {
            vec![text_cell(get_state_name(state)), Cell::Number(visits.by_state[state])]
        });
        states.default_rows = Some(top_states.into_iter().take(MAX_PRINTED_ROWS).collect());
        let (quantities, classes) = (quantities(&mdp), chain.recurrent_classes());
        let title = if self.occupancy {
            "From the start:".into()
        } else {
            format!("Per {} in the long run:", get_time_unit(&mdp))
        };
        let totals = ResultTable::new("totals", title, ["quantity", "amount"], quantities.len(), |row| {
            vec![text_cell(quantities[row]), Cell::Number(visits.totals[row])]
        });
        let classes = ResultTable::new(
            "recurrent_classes",
            "Recurrent classes:",
            ["size", "first_states"],
            classes.len(),
            |row| {
                vec![
                    Cell::Count(classes[row].len()),
                    text_cell(join_first_names(classes[row].iter().map(|&state| get_state_name(state)))),
                ]
            },
        );
        let accuracy = ResultTable::new("accuracy", "Solver:", ["method", "residual"], 1, |_| {
            vec![text_cell(visits.method), Cell::Number(visits.residual)]
        });
        self.output.write_results(&[states, totals, classes, accuracy], monitor)
    }
}
