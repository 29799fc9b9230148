//! The expected trajectory of each policy, by period.

use certmdp::analysis::{Forecast, ValueQuantity, forecast_value, list_quantities};
use itertools::Itertools;

use super::{compute_noise_floor, list_forecast_quantities};
use crate::context::{ReportContext, Result};
use crate::draw::chart::Chart;
use crate::draw::colors::PALETTE;
use crate::html::{Html, capitalize, render_details, render_panels, render_paragraph, render_table};
use crate::number_format::format_short;
use crate::numbers::{count, factor};

/// The maximum number of rows in the table of periods.
const MAX_ROWS: usize = 300;

/// Draws series that begin at period 0.
pub(super) fn draw_period_chart(
    title: String,
    y_label: &str,
    lines: Vec<(String, Vec<f64>)>,
    last_period: usize,
) -> Html {
    Chart::from_steps(title, "period", y_label, lines, last_period).draw()
}

fn extract_column(table: &[f64], column_count: usize, index: usize) -> Vec<f64> {
    table.iter().skip(index).step_by(column_count).copied().collect()
}

pub(crate) fn render_blocks(context: &ReportContext) -> Result<Vec<Html>> {
    let (solved, periods, rules) = (&context.solved, context.choose_period_count(), context.list_rules());
    let (mdp, last_period) = (solved.mdp, periods - 1);
    let (objective, terminal_values) = (solved.solution.objective, context.get_terminal_values());
    let terminal_values = terminal_values.filter(|_| objective.horizon() == Some(periods));
    let (discount, column_count) = (objective.discount()?, list_quantities(mdp, Some(objective)).len());
    let run_forecast = |&(_, rule): &(String, _)| -> Result<Forecast> {
        let (criterion, by_state) =
            ((discount, ValueQuantity::from_objective(objective)), mdp.n_states() <= PALETTE.len());
        let mut forecast = forecast_value(
            mdp,
            rule,
            &solved.effective_start,
            periods,
            criterion,
            by_state,
            &context.settings,
        )?;
        terminal_values.map(|values| forecast.add_terminal_values(mdp, values, discount)).transpose()?;
        Ok(forecast)
    };
    let mut forecasts: Vec<Forecast> = rules.iter().map(run_forecast).try_collect()?;
    let total_weight: f64 = context.solved.effective_start.iter().map(|(_, weight)| weight).sum();
    let noise_floors =
        (0..column_count).map(|index| total_weight * compute_noise_floor(mdp, index)).collect_vec();
    for Forecast { amounts, totals, discounted_totals, .. } in &mut forecasts {
        let cells =
            amounts.iter_mut().chain(totals).chain(discounted_totals).zip(noise_floors.iter().cycle());
        cells
            .filter(|(amount, noise_floor)| amount.abs() < **noise_floor)
            .for_each(|(amount, _)| *amount = 0.0);
    }
    let build_series = |amounts: &dyn Fn(&Forecast) -> Vec<f64>| {
        rules.iter().zip(&forecasts).map(|((name, _), forecast)| (name.clone(), amounts(forecast))).collect()
    };
    let shown = list_forecast_quantities(mdp, objective);
    let has_counts = (total_weight - 1.0).abs() > 1e-4;
    let (y_label, solution_forecast) =
        (if has_counts { "expected count" } else { "probability" }, &forecasts[0]);

    let mut charts = Vec::new();
    for (index, name) in &shown {
        charts.push(draw_period_chart(
            capitalize(name),
            "per period",
            build_series(&|forecast| extract_column(&forecast.amounts, column_count, *index)),
            last_period,
        ));
    }
    if (0..mdp.n_states()).any(|state| mdp.is_terminal(state)) && mdp.n_actions() > 0 {
        let count_active = |forecast: &Forecast| {
            forecast.actions.chunks(mdp.n_actions()).map(|build_row| build_row.iter().sum()).collect()
        };
        charts.push(draw_period_chart(
            "Not yet terminated".into(),
            y_label,
            build_series(&count_active),
            last_period,
        ));
    }
    if !solution_forecast.states.is_empty() {
        let build_line = |state| {
            (solved.state_name(state), extract_column(&solution_forecast.states, mdp.n_states(), state))
        };
        charts.push(draw_period_chart(
            format!("States ({})", rules[0].0.to_lowercase()),
            y_label,
            (0..mdp.n_states()).map(build_line).collect(),
            periods,
        ));
    }
    if (1..=PALETTE.len()).contains(&mdp.n_actions()) {
        let build_line = |action| {
            (
                solved.action_name(Some(action)),
                extract_column(&solution_forecast.actions, mdp.n_actions(), action),
            )
        };
        charts.push(draw_period_chart(
            format!("Actions ({})", rules[0].0.to_lowercase()),
            y_label,
            (0..mdp.n_actions()).map(build_line).collect(),
            last_period,
        ));
    }

    let population =
        if has_counts { format!(" of {} units", format_short(total_weight)) } else { String::new() };
    let duration = count(periods, "period");
    let explanation = format!(
        "The exact expected trajectory{population} over {duration}, {}. The charts are not discounted.",
        solved.describe_start()
    );
    let mut blocks = vec![render_paragraph(explanation), render_panels(charts)];
    if !shown.is_empty() {
        let build_header = |first: String| {
            [first].into_iter().chain(shown.iter().map(|(_, name)| capitalize(name))).collect_vec()
        };
        let build_row = |first: String, amounts: &[f64]| {
            [first]
                .into_iter()
                .chain(shown.iter().map(|&(index, _)| format_short(amounts[index])))
                .collect_vec()
        };
        let mut totals = Vec::new();
        for ((name, _), forecast) in rules.iter().zip(&forecasts) {
            totals.push(build_row(name.clone(), &forecast.totals));
            if discount < 1.0 {
                totals.push(build_row(
                    format!("{name}, at discount {}", factor(discount)),
                    &forecast.discounted_totals,
                ));
            }
        }
        let suffix = if terminal_values.is_some() { " and the terminal values" } else { "" };
        blocks.push(render_table(
            "Expected totals",
            &build_header(format!("Total over {duration}{suffix}")),
            1,
            &totals,
        ));
        let period_rows = solution_forecast.amounts.chunks(column_count).take(MAX_ROWS).enumerate();
        let period_rows =
            period_rows.map(|(period, amounts)| build_row(period.to_string(), amounts)).collect_vec();
        let title = format!(
            "The first {}, one by one ({})",
            count(period_rows.len(), "period"),
            rules[0].0.to_lowercase()
        );
        blocks.push(render_details(
            &title,
            render_table(&title, &build_header("Period".into()), 1, &period_rows),
        ));
    }
    Ok(blocks)
}
