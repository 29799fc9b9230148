//! Compares the optimal policy with the user's policies.

use certmdp::analysis::{Assessment, Comparison, Difference, compare_with_terminal_values};
use certmdp::{Mdp, Objective, Settings, Solution};
use itertools::Itertools;

use super::summary::Card;
use super::{compute_noise_floor, list_shown_quantities};
use crate::Report;
use crate::context::{ReportContext, Result};
use crate::html::{Html, capitalize, render_details, render_paragraph, render_table};
use crate::number_format::{format_percent, format_significant, format_with_error};
use crate::numbers::{count, grouped};

const MAX_DIFFERENCES: usize = 10;

/// The reason why policies cannot be compared with `solution`, if there is one.
pub(crate) fn find_omission_reason(solution: &Solution) -> Option<&'static str> {
    if solution.detail.limited().is_some() {
        Some("the given policies may violate the constraints")
    } else if !solution.converged() {
        Some("the solve did not converge")
    } else {
        solution.objective.temperature().map(|_| "the given policies are evaluated without a temperature")
    }
}

pub(crate) fn run_comparison(context: &ReportContext) -> Result<Comparison> {
    let Report { mdp, solution, policies, .. } = *context.report;
    let initial_values =
        matches!(solution.objective, Objective::Discounted(_)).then(|| solution.values.clone());
    let settings = Settings { initial_values, ..context.settings.clone() };
    let policies = policies.iter().map(|&(_, policy)| policy).collect_vec();
    let (terminal_values, start) = (context.get_terminal_values(), &context.solved.effective_start);
    compare_with_terminal_values(mdp, &policies, solution.objective, terminal_values, start, None, &settings)
}

/// A bound on the error of the policy's value under the initial distribution.
fn bound_value_error(comparison: &Comparison, assessment: &Assessment) -> f64 {
    let terms = comparison.start.iter().zip(&assessment.error_bounds).filter(|(weight, _)| **weight > 0.0);
    terms.map(|(weight, error)| weight * error).sum()
}

fn format_gap(comparison: &Comparison, assessment: &Assessment) -> String {
    let optimal_error = bound_value_error(comparison, &comparison.assessments[0]);
    format_with_error(assessment.gap, optimal_error + bound_value_error(comparison, assessment))
}

/// The smallest and the largest gap in a nonterminal state. A gap within its own error bound counts as 0.
fn format_extreme_gaps(mdp: &Mdp, comparison: &Comparison, assessment: &Assessment) -> [String; 2] {
    let optimal = &comparison.assessments[0];
    let gaps = (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state)).map(|state| {
        let gap = (optimal.values[state] - assessment.values[state]).abs();
        let error = optimal.error_bounds[state] + assessment.error_bounds[state];
        (if gap > error { gap } else { 0.0 }, error)
    });
    let (smallest, largest) = gaps.minmax_by(|a, b| a.0.total_cmp(&b.0)).into_option().unwrap_or_default();
    [smallest, largest].map(|(gap, error)| format_with_error(gap, error))
}

/// The gap as a percentage of the policy's value, if both values have the same sign and the ratio is moderate.
fn format_relative_gap(comparison: &Comparison, assessment: &Assessment) -> Option<String> {
    let fraction = assessment.gap / assessment.value.abs();
    let is_meaningful = fraction < 10.0 && assessment.value * comparison.assessments[0].value > 0.0;
    (is_meaningful && format_gap(comparison, assessment) != "0").then(|| format_percent(fraction))
}

/// The summary card with the improvement of the optimum over the first given policy.
pub(crate) fn build_card(context: &ReportContext, comparison: &Comparison) -> Card {
    let (name, assessment) = (context.list_rules().swap_remove(1).0, &comparison.assessments[1]);
    let fraction = format_relative_gap(comparison, assessment)
        .map(|fraction| format!("That is {fraction} of its {}. ", context.solved.value_name));
    Card {
        name: format!("Gain over “{name}”"),
        value: format_gap(comparison, assessment),
        note: format!(
            "{}They differ in {}.",
            fraction.unwrap_or_default(),
            count(assessment.differences.len(), "state")
        ),
    }
}

pub(crate) fn render_blocks(context: &ReportContext, comparison: &Comparison) -> Vec<Html> {
    let (solved, objective) = (&context.solved, context.report.solution.objective);
    let (names, assessments) =
        (context.list_rules().into_iter().map(|(name, _)| name).collect_vec(), &comparison.assessments);
    let build_row = |title: String, cell: &dyn Fn(&Assessment) -> String| {
        [title].into_iter().chain(assessments.iter().map(cell)).collect()
    };
    let mut rows: Vec<Vec<String>> = vec![
        build_row(capitalize(&solved.value_name), &|assessment| {
            format_with_error(assessment.value, bound_value_error(comparison, assessment))
        }),
        build_row("Gap to the optimum".into(), &|assessment| format_gap(comparison, assessment)),
        build_row("Smallest gap in any state".into(), &|assessment| {
            let [smallest, _] = format_extreme_gaps(solved.mdp, comparison, assessment);
            smallest
        }),
        build_row("Largest gap in any state".into(), &|assessment| {
            let [_, largest] = format_extreme_gaps(solved.mdp, comparison, assessment);
            largest
        }),
        build_row("States with another action".into(), &|assessment| {
            grouped(assessment.differences.len() as u64)
        }),
    ];
    let accumulation = match objective {
        Objective::Average => "per period",
        _ if objective.discount().is_ok_and(|discount| discount < 1.0) => "discounted",
        _ => "in total",
    };
    let sum_visits =
        |assessment: &Assessment| assessment.visits.iter().filter(|visits| visits.is_finite()).sum::<f64>();
    for (index, name) in
        list_shown_quantities(solved.mdp, objective).into_iter().filter(|&(index, _)| index > 0)
    {
        rows.push(build_row(format!("{}, {accumulation}", capitalize(&name)), &|assessment| {
            format_with_error(
                assessment.totals[index],
                compute_noise_floor(solved.mdp, index) * sum_visits(assessment),
            )
        }));
    }
    let header = ["Policy"].into_iter().chain(names.iter().map(String::as_str)).collect_vec();
    let explanation =
        format!("Each policy's results {}, computed exactly and not by simulation.", solved.describe_start());
    let mut blocks =
        vec![render_paragraph(explanation), render_table("The policies compared", &header, 1, &rows)];
    let differing_policies =
        names.iter().zip(assessments).filter(|(_, assessment)| !assessment.differences.is_empty());
    blocks.extend(
        differing_policies
            .map(|(name, assessment)| render_differences(context, name, &assessment.differences)),
    );
    blocks
}

fn render_differences(context: &ReportContext, name: &str, differences: &[Difference]) -> Html {
    let solved = &context.solved;
    let build_row = |&Difference { state, action, optimal_action, visits, cost, loss }| {
        let [action, optimal_name] = [action, optimal_action].map(|action| solved.action_name(Some(action)));
        vec![
            solved.state_name(state),
            action,
            optimal_name,
            format_significant(visits, 3),
            format_significant(cost, 3),
            format_significant(loss, 3),
        ]
    };
    let rows = differences.iter().take(MAX_DIFFERENCES).map(build_row).collect_vec();
    let header =
        ["State", "Policy's action", "Optimal action", "Visits", "Loss per visit", "Contribution to the gap"];
    let title = format!("Where “{name}” loses most: {} of {}", rows.len(), count(differences.len(), "state"));
    render_details(&title, render_table(&title, &header, 3, &rows))
}
