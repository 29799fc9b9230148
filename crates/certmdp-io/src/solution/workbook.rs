//! A solution as a workbook: the status and the error bounds, the policy, and any constraints.

use std::borrow::Cow;
use std::io::{self, Write};

use certmdp::{Objective, Sense, Solution};

use super::{Subject, write_solution_csv};
use crate::Cell::{self, Number, Text};
use crate::Separator;
use crate::error::format_names;
use crate::workbook::{ResultWorkbook, check_size, invalid_input_error};

/// Writes the sheets `Summary`, `Policy` with the columns of [`write_solution_csv`], and `Limits`
/// if there are constraints.
pub fn write_solution_workbook(output: impl Write, solution: &Solution, subject: &Subject) -> io::Result<()> {
    let mut workbook = ResultWorkbook::default();
    add_summary(&mut workbook, solution, subject);
    add_policy(&mut workbook, solution, subject)?;
    if let Some(program) = solution.detail.limited() {
        let columns = ["measure", "side", "limit", "total", "error_bound", "shadow_price"];
        let title = "Each constraint, the policy's expected total, and the gain from relaxing the constraint by one unit.";
        workbook.table("Limits", title, &columns, program.limits.len())?;
        for constraint in &program.limits {
            let (limit, side) = (&constraint.limit, constraint.limit.side.to_string());
            let numbers =
                [limit.amount, constraint.total, constraint.error_bound, constraint.shadow_price].map(Number);
            workbook.row(&[&[Text(&limit.measure), Text(&side)], &numbers[..]].concat())?;
        }
    }
    workbook.write(output)
}

fn add_summary(workbook: &mut ResultWorkbook, solution: &Solution, subject: &Subject) {
    let Solution { certificate, objective, .. } = solution;
    let is_constrained = solution.detail.limited().is_some();
    let (status, description) = match (solution.converged(), solution.tolerance) {
        (false, _) => {
            ("NOT CONVERGED", format!("Stopped early: {}. The bounds below still hold.", solution.stop))
        }
        (true, None) => ("Stopping rule met", "The bounds below are proven.".into()),
        _ if solution.evaluated && !is_constrained => {
            ("Evaluated", "The policy was given. The bounds below are proven.".into())
        }
        _ => ("Solved", "The bounds below are proven.".into()),
    };
    workbook.add_summary_row("Verdict", Text(status), &description);
    let quantity = if matches!(objective, Objective::Average) { "gain" } else { "value" };
    let reference_value =
        if solution.evaluated || is_constrained { "the policy's own" } else { "the optimal one" };
    let guarantee = format!(
        "No {quantity} is further than this from {reference_value}, which lies between lower and upper."
    );
    workbook.add_summary_row("Error bound", Number(certificate.error_bound), &guarantee);
    let guarantee = match is_constrained {
        true => "From the initial distribution, no feasible policy is better by more than this.",
        false => "In no state is another policy better by more than this.",
    };
    workbook.add_summary_row("Policy loss bound", Number(certificate.policy_loss_bound), guarantee);
    if let Some(tolerance) = solution.tolerance {
        workbook.add_summary_row(
            "Tolerance",
            Number(tolerance),
            "The most that either bound was allowed to be.",
        );
    }

    let noun = match objective {
        Objective::Reach(_) => "the probability of reaching the targets",
        _ => solution.sense.noun(),
    };
    let goal =
        format!("To {} {noun}.", if solution.sense == Sense::Minimize { "minimise" } else { "maximise" });
    workbook.add_summary_row("Criterion", Text(objective.name()), &goal);
    if let Objective::DiscountRate(rate) = *objective {
        workbook.add_summary_row(
            "Discount rate",
            Number(rate),
            "Time is continuous, and in the unit of the model's rates.",
        );
    } else if let Ok(discount) = objective.discount()
        && discount < 1.0
    {
        let periods = (1.0 / (1.0 - discount)).round();
        workbook.add_summary_row(
            "Discount factor",
            Number(discount),
            &format!("The effective horizon is about {periods} periods."),
        );
    }
    if let Some(stages) = objective.horizon() {
        workbook.add_summary_row("Horizon", Number(stages as f64), "Stage 0 is the first decision.");
    }
    if let Some(temperature) = objective.temperature() {
        workbook.add_summary_row(
            "Temperature",
            Number(temperature),
            "The values include the entropy of the choices.",
        );
    }
    if let Some(targets) = &subject.targets {
        let names: Vec<_> = targets.iter().map(|&state| subject.labels.state_name(state)).collect();
        workbook.add_summary_row("Targets", Number(targets.len() as f64), &format_names(&names));
    }
    if let Some(program) = solution.detail.limited() {
        workbook.add_summary_row("Value from the start", Number(program.value), "");
    }
    if !solution.evaluated || is_constrained {
        workbook.add_summary_row("Method", Text(solution.method.name()), &solution.reason);
    }
    workbook.add_summary_row("Iterations", Number(solution.iterations as f64), "");
}

/// Parses the rows from the CSV writer, so that the two outputs cannot differ. Without labels, all
/// its cells are numbers.
fn add_policy(workbook: &mut ResultWorkbook, solution: &Solution, subject: &Subject) -> io::Result<()> {
    let rows = solution.values.len() * solution.detail.stages().map_or(1, |stages| stages.kept());
    check_size(rows, 0, 0)?;
    let (mut table, numbered) =
        (Vec::new(), Subject { choices: subject.choices.clone(), ..Subject::default() });
    write_solution_csv(&mut table, solution, &numbered, Separator::Comma)?;
    let mut lines = str::from_utf8(&table).map_err(invalid_input_error)?.lines();
    let columns: Vec<_> = lines.next().unwrap_or_default().split(',').collect();
    workbook.table("Policy", "What to do in each state. A terminal state has no action.", &columns, rows)?;
    for line in lines {
        let name = |(&column, text): (&&str, &str)| -> Option<Cow<str>> {
            match column {
                "state" => Some(subject.labels.state_name(text.parse().ok()?)),
                "action" => Some(subject.labels.action_name(text.parse().ok()?)),
                _ => None,
            }
        };
        let names: Vec<_> = columns.iter().zip(line.split(',')).map(name).collect();
        let cells = names.iter().zip(line.split(',')).map(|(name, text)| match name {
            Some(name) => Text(name),
            None => text.parse().map_or(Cell::Blank, Number),
        });
        workbook.row(&cells.collect::<Vec<_>>())?;
    }
    Ok(())
}
