//! The summary: the value from the initial distribution, and its error bounds.

use std::cmp::Reverse;

use askama::Template;
use certmdp::{Objective, PricedLimit, Solution, Stop};
use itertools::Itertools;

use crate::html::{Html, capitalize, truncate_name};
use crate::number_format::{
    format_interval, format_percent, format_short, format_significant, format_upper_bound, format_with_error,
};
use crate::numbers::count;
use crate::solved::{SolvedModel, qualify_numeric_name};

pub(crate) struct Card {
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) note: String,
}

#[derive(Template)]
#[template(path = "summary.html")]
struct Summary {
    is_converged: bool,
    status: String,
    guarantee: String,
    cards: Vec<Card>,
}

pub(crate) fn draw(solved: &SolvedModel, comparison_card: Option<Card>) -> Html {
    let Solution { certificate, evaluated, stop, tolerance, objective, detail, .. } = solved.solution;
    let limits = detail.limited().map_or(&[][..], |program| &program.limits);
    let status = match stop {
        Stop::Converged if tolerance.is_none() => "Stopping rule met.".into(),
        Stop::Converged if *evaluated && limits.is_empty() => "Evaluated.".into(),
        Stop::Converged => "Solved, with proof.".into(),
        _ => format!("Not converged: {stop}."),
    };
    let value_name = match objective {
        Objective::Average | Objective::Reach(_) => &solved.value_name,
        _ => "value",
    };
    let reference = if *evaluated { "the policy's own" } else { "the optimum" };
    let (error, loss) =
        (format_upper_bound(certificate.error_bound), format_upper_bound(certificate.policy_loss_bound));
    let accuracy = match certificate.error_bound.is_finite() {
        true => format!("Each state's {value_name} is within {error} of {reference}"),
        false => "The error has no finite bound yet".into(),
    };
    let alternatives = if limits.is_empty() {
        "no policy"
    } else {
        "from the initial distribution of the solve, no policy that satisfies the constraints"
    };
    let guarantee = match certificate.policy_loss_bound.is_finite() {
        true => format!("{accuracy}, and {alternatives} does better than this one by more than {loss}."),
        false => format!("{accuracy}, and there is no finite bound on how much better another policy does."),
    };
    let cards = [build_value_card(solved)]
        .into_iter()
        .chain(build_action_card(solved))
        .chain(comparison_card)
        .chain(build_infinity_card(solved));
    let cards = cards.chain(limits.iter().map(build_constraint_card)).collect();
    Html::render(&Summary { is_converged: solved.solution.converged(), status, guarantee, cards })
}

/// Bounds on the mean under `start` of values between `lower` and `upper`, including its rounding error.
fn bound_weighted_mean(start: &[(usize, f64)], lower: &[f64], upper: &[f64]) -> [f64; 2] {
    let total_weight: f64 = start.iter().map(|(_, weight)| weight).sum();
    let rounding = (start.len() - 1) as f64 * 4.0 * f64::EPSILON;
    [(lower, -rounding), (upper, rounding)].map(|(bounds, signed_rounding)| {
        let terms = || start.iter().map(|&(state, weight)| weight / total_weight * bounds[state]);
        let mean: f64 = terms().sum();
        if mean.is_finite() { mean + signed_rounding * terms().map(f64::abs).sum::<f64>() } else { mean }
    })
}

fn build_value_card(solved: &SolvedModel) -> Card {
    let certificate = &solved.solution.certificate;
    let [low, high] = bound_weighted_mean(&solved.effective_start, &certificate.lower, &certificate.upper);
    let name = format!("{} {}", capitalize(&solved.value_name), solved.describe_start());
    if low.is_nan() || high.is_nan() {
        return Card {
            name,
            value: "Undefined".into(),
            note: "Both +∞ and −∞ are among the values or bounds.".into(),
        };
    }
    let ([low_text, high_text], midpoint) = (format_interval(low, high), low.midpoint(high));
    // Print only the digits on which both bounds agree to within one unit.
    let digits = (midpoint.abs() / (high - low)).log10().min(5.0);
    let value = match () {
        () if low == high => format_short(low),
        () if midpoint.is_finite() && digits >= 2.0 => format_significant(midpoint, digits as usize),
        () if low <= 0.0 && 0.0 <= high && solved.solution.converged() => "about 0".into(),
        () => format!("{low_text} to {high_text}"),
    };
    let note = if low_text == high_text {
        format!("Exactly {low_text}.")
    } else {
        format!("Proven to lie between {low_text} and {high_text}.")
    };
    Card { name, value, note }
}

fn build_action_card(solved: &SolvedModel) -> Option<Card> {
    let SolvedModel { mdp, solution, start, .. } = solved;
    let chosen = (0..mdp.n_states()).filter_map(|state| solution.action(state));
    let mut action_counts =
        chosen.counts().into_iter().map(|(action, state_count)| (Reverse(state_count), action)).collect_vec();
    action_counts.sort_unstable();
    let (total, name) =
        (action_counts.iter().map(|(state_count, _)| state_count.0).sum::<usize>(), |action| {
            solved.action_name(Some(action))
        });
    let format_count = |&(Reverse(state_count), action): &(Reverse<usize>, usize)| {
        let amount = if total <= 1000 {
            count(state_count, "state")
        } else {
            format_percent(state_count as f64 / total as f64) + " of states"
        };
        format!("{} in {amount}", qualify_numeric_name("action", truncate_name(&name(action), 24)))
    };
    let suffix = if action_counts.len() > 4 {
        format!(", and {}", count(action_counts.len() - 4, "other action"))
    } else {
        String::new()
    };
    let article = if solution.objective.horizon().is_some() { "At first the" } else { "The" };
    let verb =
        if solution.objective.temperature().is_some() || solution.evaluated { "favours" } else { "takes" };
    let note = format!(
        "{article} policy {verb} {}{suffix}.",
        action_counts.iter().take(4).map(format_count).join(", ")
    );
    let (heading, action) = match start[..] {
        [(state, _)] if !mdp.is_terminal(state) => (
            format!("Action in {}", qualify_numeric_name("state", solved.state_name(state))),
            solution.action(state)?,
        ),
        _ => ("Most frequent action".into(), action_counts.first()?.1),
    };
    Some(Card { name: heading, value: name(action), note })
}

fn build_constraint_card(PricedLimit { limit, total, error_bound, shadow_price, .. }: &PricedLimit) -> Card {
    Card {
        name: format!(
            "{}, {} {}",
            capitalize(&truncate_name(&limit.measure, 40)),
            limit.side,
            format_short(limit.amount)
        ),
        value: format_with_error(*total, *error_bound),
        note: format!(
            "Relaxing the constraint by one unit gains at most {}.",
            format_upper_bound(*shadow_price)
        ),
    }
}

fn build_infinity_card(solved: &SolvedModel) -> Option<Card> {
    let states = solved.solution.certified_values().iter().filter(|value| value.is_infinite()).count();
    (states > 0).then(|| Card {
        name: "Infinite values".into(),
        value: count(states, "state"),
        note: "In these states the total diverges, or the target may never be reached.".into(),
    })
}
