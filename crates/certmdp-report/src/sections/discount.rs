//! The optimum as a function of the discount factor, and the breakpoints of the optimal policy.

use certmdp::analysis::{Change, Flip, Point, Refinement, sweep_discounts};
use itertools::Itertools;

use super::count_changed_actions;
use crate::context::{ReportContext, Result};
use crate::draw::Axis;
use crate::draw::chart::{Chart, Series};
use crate::html::{Html, capitalize, render_details, render_paragraph, render_table, truncate_name};
use crate::number_format::{format_short, format_significant};
use crate::numbers::{count, factor};
use crate::slider::{Frame, render_slider, sample_indices};
use crate::view::PlotData;

const DEFAULT_DISCOUNTS: [f64; 14] =
    [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.97, 0.98, 0.99];
const HIGH_DISCOUNTS: [f64; 2] = [0.995, 0.999];
/// The approximate number of solves that bisection needs to locate a breakpoint.
const SOLVES_PER_FLIP: usize = 25;
const MAX_FLIPS: usize = 150;

pub(crate) fn is_affordable(context: &ReportContext) -> bool {
    context.count_affordable_solves() >= DEFAULT_DISCOUNTS.len()
}

pub(crate) fn render_blocks(context: &ReportContext, solved_discount: f64) -> Result<Vec<Html>> {
    let (solved, data) = (&context.solved, context.solved.get_plot_data());
    let defaults = DEFAULT_DISCOUNTS
        .into_iter()
        .chain(HIGH_DISCOUNTS.into_iter().filter(|_| solved_discount > 0.98))
        .collect();
    let mut discounts = context.report.discounts.map_or(defaults, <[f64]>::to_vec);
    discounts.push(solved_discount);
    discounts.sort_by(f64::total_cmp);
    discounts.dedup();
    let most_flips = (context.count_affordable_solves() / (2 * SOLVES_PER_FLIP)).min(MAX_FLIPS);
    let refinement = Refinement { precision: Some(1e-8), most_flips, whole: false };
    let sweep = sweep_discounts(solved.mdp, &discounts, refinement, &context.settings)?;

    let get_x_fraction = |index: usize| index as f64 / (discounts.len() - 1).max(1) as f64;
    let total_weight: f64 = context.solved.effective_start.iter().map(|(_, weight)| weight).sum();
    let compute_start_value = |point: &Point| {
        context
            .solved
            .effective_start
            .iter()
            .map(|&(state, weight)| weight / total_weight * point.solution.values[state])
            .sum()
    };
    let build_frame = |(index, point): (usize, &Point)| {
        let (values, policy) = (&point.solution.values, &point.solution.policy);
        let differing = count(count_changed_actions(policy, &solved.solution.policy), "state");
        let relation = if point.parameter == solved_discount {
            "as solved".into()
        } else {
            format!("another action in {differing}")
        };
        let label = format!(
            "Discount {}: {} {}, {relation}",
            factor(point.parameter),
            solved.value_name,
            format_short(compute_start_value(point))
        );
        Frame::new(label, solved.view.draw(PlotData { values, policy: Some(policy), ..data }))
            .with_cursor(get_x_fraction(index))
    };
    let frames = sweep.points.iter().enumerate().map(build_frame).collect_vec();

    let build_chart_point = |(index, point): (usize, &Point)| {
        (get_x_fraction(index), (1.0 - point.parameter) * compute_start_value(point))
    };
    let ticks = sample_indices(discounts.len(), 6)
        .into_iter()
        .map(|index| (get_x_fraction(index), format_significant(discounts[index], 4)));
    let chart = Chart {
        title: format!(
            "{} per period, {}",
            capitalize(solved.solution.sense.noun()),
            solved.describe_start()
        ),
        x_axis: Axis { name: "discount factor (slider positions)".into(), ticks: ticks.collect() },
        y_label: "value × (1 − discount)".into(),
        series: vec![Series {
            name: String::new(),
            points: sweep.points.iter().enumerate().map(build_chart_point).collect(),
        }],
        ..Chart::default()
    };
    let initial_frame = discounts
        .iter()
        .position(|&discount| discount == solved_discount)
        .expect("discounts contains solved_discount");
    let mut blocks = vec![render_paragraph(describe_stability(&sweep.flips, &discounts, solved_discount))];
    blocks.push(render_slider("discounts", "Discount", &frames, initial_frame, chart.draw()));
    blocks.extend(solved.slices.get_note().map(render_paragraph));
    if !sweep.flips.is_empty() {
        let (title, header) = (
            format!("Where the policy changes: {}", count(sweep.flips.len(), "breakpoint")),
            ["Discount", "Change"],
        );
        blocks.push(render_details(
            &title,
            render_table(&title, &header, 2, &sweep.flips.iter().map(format_flip_row).collect_vec()),
        ));
    }
    Ok(blocks)
}

/// Describes the interval around `solved_discount` in which no policy change was found.
fn describe_stability(flips: &[Flip], discounts: &[f64], solved_discount: f64) -> String {
    let low =
        flips.iter().map(|flip| flip.high).rfind(|&high| high <= solved_discount).unwrap_or(discounts[0]);
    let high = flips
        .iter()
        .map(|flip| flip.low)
        .find(|&low| low >= solved_discount)
        .unwrap_or(discounts[discounts.len() - 1]);
    let introduction = format!("The model was solved at {}.", count(discounts.len(), "discount factor"));
    match (flips.is_empty(), low < high) {
        (true, _) => format!("{introduction} The same policy is optimal at all of them."),
        (false, true) => {
            format!(
                "{introduction} No change of policy was found from {} to {}.",
                format_significant(low, 6),
                format_significant(high, 6)
            )
        }
        (false, false) => format!("{introduction} The policy differs at the nearest of them."),
    }
}

fn format_flip_row(Flip { low, high, changes }: &Flip) -> Vec<String> {
    let location = match high - low < 1e-7 {
        true => format!("{:.6}", low.midpoint(*high)),
        false => format!("between {} and {}", format_significant(*low, 6), format_significant(*high, 6)),
    };
    let format_change = |Change { state, before, after }: &Change| {
        format!("{}: {} → {}", truncate_name(state, 40), truncate_name(before, 30), truncate_name(after, 30))
    };
    let suffix = if changes.len() > 3 {
        format!("; and {}", count(changes.len() - 3, "other state"))
    } else {
        String::new()
    };
    vec![location, changes.iter().take(3).map(format_change).join("; ") + &suffix]
}
