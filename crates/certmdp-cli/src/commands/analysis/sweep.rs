use certmdp::Objective;
use certmdp::analysis::{self, Refinement, evenly_spaced, sweep};
use clap::Args;

use super::inputs::ToleranceArgs;
use super::result_table::{Cell, OutputArgs, ResultTable, text_cell};
use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{CriterionArgs, ModelSourceArgs, parse_positive};

/// Solve over a range of discount factors, or of an example's parameter, and find where the policy changes
#[derive(Args)]
#[command(allow_negative_numbers = true, arg_required_else_help = true)]
pub(crate) struct Sweep {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// What to vary: the discount, or a parameter of the example
    #[arg(long, value_name = "NAME", default_value = "discount", help_heading = "Range")]
    over: String,
    /// Its lowest value
    #[arg(long, value_name = "VALUE", help_heading = "Range")]
    from: f64,
    /// Its highest value
    #[arg(long, value_name = "VALUE", help_heading = "Range")]
    to: f64,
    /// The number of evenly spaced values
    #[arg(long, value_name = "N", default_value_t = 11, help_heading = "Range")]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1_000_000))]
    points: u32,
    /// How closely to locate a change [default: 1e-9 of the range]
    #[arg(long, value_name = "WIDTH", value_parser = parse_positive, help_heading = "Range")]
    precision: Option<f64>,
    /// The maximum number of changes to locate; the others are only bracketed by two of the values
    #[arg(long, value_name = "N", default_value_t = Refinement::default().most_flips, help_heading = "Range")]
    most_flips: usize,
    #[command(flatten)]
    criterion: CriterionArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    solver: ToleranceArgs,
}

impl Sweep {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let (source, settings) = (&self.source, self.solver.build_settings());
        self.output.validate(None, source.files())?;
        let mut values = evenly_spaced(self.from, self.to, self.points as usize);
        let mut refinement =
            Refinement { precision: self.precision, most_flips: self.most_flips, whole: false };
        let result = if self.over == "discount" {
            let mdp = self.criterion.load_model(source, monitor)?;
            let build = |discount: f64| -> Result<_> {
                let objective = self.criterion.resolve_objective(
                    &mdp,
                    source,
                    Some(Objective::from_discount(discount)?),
                )?;
                if objective.discount()? != discount {
                    let message = "the discount factor is the swept parameter; omit --discount, --interest, --average and --reach";
                    return Err(CommandError::new(message));
                }
                Ok((mdp.clone(), objective))
            };
            build(self.to)?;
            monitor
                .run_stage("Sweeping", OnInterrupt::Quit, || sweep(&values, refinement, &settings, build))?
        } else {
            let (is_integer, build_model) = source.build_parameter_sweep(&self.over)?;
            if is_integer {
                values.iter_mut().for_each(|value| *value = value.round());
                values.dedup();
                refinement.whole = true;
            }
            let objective = self.criterion.resolve_objective(
                &self.criterion.apply_targets(build_model(values[values.len() - 1])?)?,
                source,
                None,
            )?;
            let build = |value: f64| -> Result<_> {
                Ok((self.criterion.apply_targets(build_model(value)?)?, objective))
            };
            monitor
                .run_stage("Sweeping", OnInterrupt::Quit, || sweep(&values, refinement, &settings, build))?
        };
        self.output.write_results(&self.build_tables(&result), monitor)
    }

    fn build_tables<'a>(&self, result: &'a analysis::Sweep) -> [ResultTable<'a>; 2] {
        let columns = [&*self.over, "value", "error_bound"];
        let points = ResultTable::new(
            "points",
            "The optimal value from the start:",
            columns,
            result.points.len(),
            |row| {
                let point = &result.points[row];
                vec![
                    Cell::Precise(point.parameter),
                    Cell::Number(point.value),
                    Cell::Number(point.solution.certificate.error_bound),
                ]
            },
        );
        let rows: Vec<_> = result
            .flips
            .iter()
            .flat_map(|flip| flip.changes.iter().map(move |change| (flip, change)))
            .collect();
        let title = match rows.len() {
            0 => "One policy is optimal at all these values.",
            _ => "The policy changes between low and high:",
        };
        let flips = ResultTable::new(
            "flips",
            title,
            ["low", "high", "state", "before", "after"],
            rows.len(),
            move |row| {
                let (flip, change) = rows[row];
                vec![
                    Cell::Precise(flip.low),
                    Cell::Precise(flip.high),
                    text_cell(&change.state),
                    text_cell(&change.before),
                    text_cell(&change.after),
                ]
            },
        );
        [points, flips]
    }
}
