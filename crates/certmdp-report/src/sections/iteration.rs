//! The iterates of value iteration, and their errors against the contraction bound `discount^k * initial error`.

use certmdp::{Iterate, Settings};
use itertools::Itertools;

use super::iterates::{compute_max_distance, run_value_iteration, solve_best_effort};
use super::{count_changed_actions, policy_iteration};
use crate::Report;
use crate::context::{ReportContext, Result};
use crate::draw::chart::Chart;
use crate::draw::colors::PALETTE;
use crate::draw::scale::Scale;
use crate::html::{Html, render_heading, render_panels, render_paragraph};
use crate::number_format::{format_short, format_significant};
use crate::numbers::count;
use crate::slider::{Frame, render_slider};
use crate::view::{PlotData, View};

const MAX_SWEEPS: usize = 5000;

pub(crate) fn is_affordable(context: &ReportContext) -> bool {
    context.count_affordable_passes(context.report.mdp.n_pairs()) >= 60
}

pub(crate) fn render_blocks(context: &ReportContext, discount: f64) -> Result<Vec<Html>> {
    let (Report { mdp, solution, sweeps, initial_values, .. }, solved) = (context.report, &context.solved);
    // The reference values must be much closer to the optimum than the last iterate.
    let warm_start = Some(solution.values.clone());
    let precise_settings =
        Settings { initial_values: warm_start, relative_tolerance: Some(1e-12), ..context.settings.clone() };
    let is_imprecise = solution.certificate.error_bound > 1e-6;
    let precise_solution = (is_imprecise || context.count_affordable_solves() >= 3)
        .then(|| solve_best_effort(context, &precise_settings))
        .transpose()?;
    let optimum = precise_solution.as_ref().unwrap_or(solution);
    let initial = initial_values.map_or_else(|| vec![0.0; mdp.n_states()], <[f64]>::to_vec);
    let range = Scale::from_values(optimum.values.iter().chain(&initial).copied());
    let threshold = (1e-6 * range.max_magnitude().min(1.0)).max(1e-10 * range.max_magnitude()).max(1e-300);
    // Bars and lines share one scale across frames. A heat map does not, as its early frames would be too dark.
    let range = (!matches!(solved.view, View::Grid(_))).then_some(range);
    let data = PlotData { title: "Value so far", range, ..solved.get_plot_data() };

    let (mut errors, mut residuals) = (vec![compute_max_distance(&initial, &optimum.values)], vec![f64::NAN]);
    let (mut plots, mut unplotted_iterate, mut last_change_sweep) = (Vec::new(), None, 1);
    let max_sweeps = sweeps.unwrap_or(context.count_affordable_passes(mdp.n_pairs()).min(MAX_SWEEPS));
    let mut trajectories = if mdp.n_states() <= PALETTE.len() {
        initial.iter().map(|&value| vec![value]).collect()
    } else {
        Vec::new()
    };
    let (mut next_plotted_sweep, mut previous_policy) = (1, Vec::new());
    let draw = |Iterate { values, policy, .. }: &Iterate| {
        solved.view.draw(PlotData { values, policy: Some(policy), ..data })
    };
    let has_converged = run_value_iteration(context, &initial, max_sweeps, threshold, |iterate| {
        let sweep_number = errors.len();
        errors.push(compute_max_distance(&iterate.values, &optimum.values));
        trajectories.iter_mut().zip(&iterate.values).for_each(|(trajectory, &value)| trajectory.push(value));
        residuals.push(iterate.change);
        if count_changed_actions(&iterate.policy, &previous_policy) > 0 {
            last_change_sweep = sweep_number;
        }
        previous_policy.clone_from(&iterate.policy);
        // Values change fastest at first: plot each of the first 30 sweeps, then geometrically spaced ones.
        unplotted_iterate = (sweep_number != next_plotted_sweep).then(|| iterate.clone());
        if sweep_number == next_plotted_sweep {
            plots.push((sweep_number, draw(iterate)));
            next_plotted_sweep += if sweep_number < 30 { 1 } else { sweep_number / 6 };
        }
    })?;
    let sweep_count = errors.len() - 1;
    plots.extend(unplotted_iterate.map(|iterate| (sweep_count, draw(&iterate))));

    let envelope =
        (0..=sweep_count).map(|sweep_number| discount.powf(sweep_number as f64) * errors[0]).collect_vec();
    let initial_plot = solved.view.draw(PlotData { values: &initial, policy: None, ..data });
    let build_frame = |(sweep_number, body): (usize, Html)| {
        let [error, residual, error_bound] =
            [errors[sweep_number], residuals[sweep_number], envelope[sweep_number]]
                .map(|value| format_significant(value, 4));
        let suffix = if sweep_number > 0 {
            format!(", residual {residual}, envelope {error_bound}")
        } else {
            String::new()
        };
        Frame::new(format!("Sweep {sweep_number}: error {error}{suffix}"), body)
            .with_cursor(sweep_number as f64 / sweep_count as f64)
    };
    let frames = [(0, initial_plot)].into_iter().chain(plots).map(build_frame).collect_vec();
    let outcome = match has_converged {
        true => format!("After {} it is below {}", count(sweep_count, "sweep"), format_short(threshold)),
        false => format!("These are the first {}", count(sweep_count, "sweep")),
    };
    let explanation = format!(
        "Each sweep looks one period further ahead, and multiplies the largest error by at most the discount factor: that is \
         the envelope. The residual is the largest change that a sweep makes. {outcome}. The policy last changes in sweep {last_change_sweep}."
    );
    let chart = draw_convergence_chart([errors, residuals, envelope], 10.0 * optimum.certificate.error_bound);
    let lines = trajectories
        .into_iter()
        .enumerate()
        .map(|(state, trajectory)| (solved.state_name(state), trajectory))
        .collect_vec();
    let chart = match lines.is_empty() {
        true => chart,
        false => render_panels([
            Chart::from_steps("Values".into(), "sweep", "value", lines, sweep_count).draw(),
            chart,
        ]),
    };
    let mut blocks = vec![
        render_heading("Value iteration"),
        render_paragraph(explanation),
        render_slider("sweeps", "Sweep of value iteration", &frames, 1, chart),
    ];
    blocks.extend(policy_iteration::render_blocks(context, optimum)?);
    blocks.extend(solved.slices.get_note().map(render_paragraph));
    Ok(blocks)
}

/// Values below `noise_floor` are indistinguishable from 0, and are not drawn.
fn draw_convergence_chart(lines: [Vec<f64>; 3], noise_floor: f64) -> Html {
    let (last_sweep, scale) = (
        lines[0].len() - 1,
        Scale::logarithmic(lines.iter().flatten().copied().filter(|&value| value > noise_floor)),
    );
    let mask_noise = |values: Vec<f64>| {
        values.into_iter().map(|value| if value > noise_floor { value } else { f64::NAN }).collect()
    };
    let lines = ["error", "residual", "contraction envelope"]
        .map(String::from)
        .into_iter()
        .zip(lines.map(mask_noise))
        .collect();
    let chart =
        Chart::from_steps("Error and residual".into(), "sweep", "largest, on a log scale", lines, last_sweep);
    Chart { scale: Some(scale), ..chart }.draw()
}
