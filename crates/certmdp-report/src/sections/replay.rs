//! One simulated episode per policy, with common random numbers.

use certmdp::analysis::{Episodes, Path, Rule, list_quantities, simulate};
use certmdp::{Policy, Sense};
use itertools::Itertools;

use super::forecast::draw_period_chart;
use super::list_forecast_quantities;
use crate::context::{ReportContext, Result};
use crate::html::{Html, capitalize, render_panels, render_paragraph, render_table};
use crate::number_format::format_short;
use crate::slider::{Frame, render_slider, sample_indices};
use crate::view::View;

const MAX_FRAMES: usize = 301;
const MAX_EPISODE_STEPS: usize = 5000;

/// The cumulative amount of quantity `index` at the beginning of each period.
fn compute_running_totals(path: &Path, quantity_count: usize, index: usize) -> Vec<f64> {
    let add = |sum: &mut f64, amount: &f64| {
        *sum += amount;
        Some(*sum)
    };
    [0.0].iter().chain(path.amounts.iter().skip(index).step_by(quantity_count)).scan(0.0, add).collect()
}

/// `series[period]`, or the last element if the episode has ended.
fn get_clamped<T: Copy>(series: &[T], period: usize) -> T {
    series[period.min(series.len() - 1)]
}

pub(crate) fn render_blocks(context: &ReportContext) -> Result<Vec<Html>> {
    let (solved, seed) = (&context.solved, context.report.seed);
    let (mdp, (names, rules)): (_, (Vec<_>, Vec<_>)) = (solved.mdp, context.list_rules().into_iter().unzip());
    // With terminal states, allow enough steps to reach one.
    let has_default_length =
        context.report.periods.is_none() && solved.solution.objective.horizon().is_none();
    let runs_to_termination = has_default_length && (0..mdp.n_states()).any(|state| mdp.is_terminal(state));
    let steps = Some(context.choose_period_count().max(if runs_to_termination {
        mdp.n_states().min(MAX_EPISODE_STEPS)
    } else {
        0
    }));
    let episodes = Episodes {
        count: 1,
        paths: 1,
        steps,
        seed,
        objective: Some(solved.solution.objective),
        start: context.solved.effective_start.clone(),
        ..Episodes::default()
    };
    let paths = simulate(mdp, &rules, &episodes, &context.settings)?
        .into_iter()
        .flat_map(|sample| sample.paths)
        .collect_vec();
    let last_period = paths.iter().map(|path| path.actions.len()).max().unwrap_or(0).max(1);
    let (shown, quantity_count) = (
        list_forecast_quantities(mdp, solved.solution.objective),
        list_quantities(mdp, episodes.objective).len(),
    );
    let compute_sums = |path: &Path| {
        shown.iter().map(|&(index, _)| compute_running_totals(path, quantity_count, index)).collect_vec()
    };
    let sums = paths.iter().map(compute_sums).collect_vec();

    // For a large grid, zoom to the visited region.
    let visited = paths.iter().flat_map(|path| &path.states).map(|&state| state as usize).collect_vec();
    let zoomed_view = solved.slices.zoom_to(&visited);
    let grid =
        if let View::Grid(grid) = zoomed_view.as_ref().unwrap_or(&solved.view) { Some(grid) } else { None };

    let header = ["Policy", "State", "Action"].map(String::from).into_iter();
    let header = header.chain(shown.iter().map(|(_, name)| capitalize(name))).collect_vec();
    let build_frame = |period: usize| {
        let (mut rows, mut style) = (Vec::new(), String::new());
        for (policy_index, path) in paths.iter().enumerate() {
            let state = get_clamped(&path.states, period) as usize;
            let action = path
                .actions
                .get(period)
                .map_or("(ended)".into(), |&action| solved.action_name(action.try_into().ok()));
            let amounts = sums[policy_index].iter().map(|sums| format_short(get_clamped(sums, period)));
            rows.push(
                [names[policy_index].clone(), solved.state_name(state), action]
                    .into_iter()
                    .chain(amounts)
                    .collect(),
            );
            if let Some([x, y]) = grid
                .filter(|_| solved.slices.is_in_start_slice(state))
                .and_then(|grid| grid.locate(mdp, state))
            {
                style += &format!(
                    "--x{policy_index}:{:.1}%;--y{policy_index}:{:.1}%;--on{policy_index}:1;",
                    100.0 * x,
                    100.0 * y
                );
            }
        }
        let body = render_table("The state of each policy's episode", &header, 3, &rows);
        Frame { label: format!("Period {period} of {last_period}, with the totals so far"), body, style }
            .with_cursor(period as f64 / last_period as f64)
    };
    let frames = sample_indices(last_period + 1, MAX_FRAMES).into_iter().map(build_frame).collect_vec();

    let draw_map = |(policy_index, rule): (usize, &Rule)| match *rule {
        Rule::Stationary(Policy::Deterministic(policy)) => {
            Some(grid?.draw_policy(mdp, &names[policy_index], policy, Some(policy_index)))
        }
        _ => None,
    };
    let chart = shown.first().map(|(index, name)| {
        let lines = names
            .iter()
            .cloned()
            .zip(
                sums.iter()
                    .map(|sums| (0..=last_period).map(|period| get_clamped(&sums[0], period)).collect()),
            )
            .collect();
        let hint = if *index == 0 && mdp.sense() == Sense::Minimize { " (lower is better)" } else { "" };
        draw_period_chart(format!("{} so far{hint}", capitalize(name)), name, lines, last_period)
    });
    let static_content =
        [render_panels(rules.iter().enumerate().filter_map(draw_map))].into_iter().chain(chart).collect();
    let common_numbers_note = if rules.len() > 1 { " All policies use the same random numbers." } else { "" };
    let explanation = format!(
        "One episode, drawn with seed {seed}.{common_numbers_note} It illustrates the forecast, and proves nothing."
    );
    Ok(vec![
        render_paragraph(explanation),
        render_slider("episode", "Period of the replay", &frames, 0, static_content),
    ])
}
