//! The iterates of policy iteration, starting from the first available action of every state.

use certmdp::{Iterate, Method, NO_ACTION, Settings, Solution};
use itertools::Itertools;

use super::count_changed_actions;
use super::iterates::{compute_batch_size, solve_best_effort};
use crate::context::{ReportContext, Result};
use crate::html::{Html, render_heading, render_paragraph};
use crate::number_format::format_with_error;
use crate::numbers::count;
use crate::slider::{Frame, render_slider};
use crate::view::PlotData;

const MAX_ITERATIONS: usize = 40;

pub(super) fn render_blocks(context: &ReportContext, optimum: &Solution) -> Result<Vec<Html>> {
    let (solved, mdp) = (&context.solved, context.report.mdp);
    let max_iterations =
        context.count_affordable_solves().min(compute_batch_size(context)).min(MAX_ITERATIONS);
    if max_iterations < 3 {
        return Ok(vec![render_paragraph(
            "The model is too large to step through policy iteration as well.",
        )]);
    }
    let find_first_action = |state| {
        mdp.available_pairs(state).find_map(|pair| mdp.action(pair)).map_or(NO_ACTION, |value| value as i32)
    };
    let settings = Settings {
        method: Method::PolicyIteration,
        initial_policy: Some((0..mdp.n_states()).map(find_first_action).collect()),
        max_iterations: Some(max_iterations),
        keep_iterates: true,
        ..context.settings.clone()
    };
    let solution = solve_best_effort(context, &settings)?;
    // Each state has its own allowance, so that one huge value does not hide the loss in the others.
    let get_allowance = |state: usize| optimum.get_error_bound(state) + 1e-9 * optimum.values[state].abs();
    let format_max_loss = |values: &[f64]| {
        let losses =
            values.iter().zip(&optimum.values).map(|(value, optimal)| (value - optimal).abs()).enumerate();
        let significant = losses.filter(|&(state, loss)| loss > get_allowance(state));
        let largest = significant.max_by(|a, b| a.1.total_cmp(&b.1));
        largest.map_or("0".into(), |(state, loss)| format_with_error(loss, get_allowance(state)))
    };
    let build_frame = |(iteration, Iterate { values, policy, .. }): (usize, &Iterate)| {
        let changed_count = iteration
            .checked_sub(1)
            .map(|previous| count_changed_actions(policy, &solution.iterates[previous].policy));
        let description = changed_count.map_or("the first action everywhere".into(), |value| {
            format!("{} changed", count(value, "state"))
        });
        let loss = format_max_loss(values);
        let data = PlotData {
            title: "Value of this policy",
            values,
            policy: Some(policy),
            ..solved.get_plot_data()
        };
        Frame::new(format!("Round {iteration}: {description}, largest loss {loss}"), solved.view.draw(data))
    };
    let frames = solution.iterates.iter().enumerate().map(build_frame).collect_vec();
    let outcome = match solution.converged() {
        true => format!("It reaches the optimum after {}.", count(frames.len() - 1, "improvement")),
        false => format!("These are its first {}.", count(frames.len(), "round")),
    };
    let explanation = format!(
        "Each round evaluates a policy exactly, then takes the greedy actions for its values. {outcome}"
    );
    Ok(vec![
        render_heading("Policy iteration"),
        render_paragraph(explanation),
        render_slider("rounds", "Round of policy iteration", &frames, 0, Html::default()),
    ])
}
