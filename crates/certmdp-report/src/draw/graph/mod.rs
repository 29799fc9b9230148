//! Draws the transition graph of a small model.

mod layout;

use askama::Template;
use certmdp::Mdp;

use crate::html::{Html, truncate_name};
use crate::number_format::format_significant;
use layout::{Layout, Point, STATE_RADIUS};

const MAX_STATES: usize = 8;
/// With more arrows, the probability labels overlap.
const MAX_ARROWS: usize = 18;
/// If there are too many arrows, those with a lower probability are omitted.
const MIN_CROWDED_PROBABILITY: f64 = 0.02;

struct Node {
    position: Point,
    name: String,
    /// The second line of the node's label.
    reward_label: String,
    tooltip: String,
    class: &'static str,
}

struct Arrow {
    path: String,
    head: String,
    position: Point,
    label: String,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "graph.html")]
struct Graph<'a> {
    view_box: [f64; 4],
    states: Vec<Node>,
    actions: Vec<Node>,
    arrows: Vec<Arrow>,
    noun: &'a str,
    has_policy: bool,
    is_policy_only: bool,
    min_probability: f64,
}

/// `None` if the model is too large. If not all actions fit, only those of `policy` are drawn.
pub(crate) fn render_graph(mdp: &Mdp, policy: Option<&[i32]>) -> Option<Html> {
    if mdp.n_states() > MAX_STATES {
        return None;
    }
    let is_chosen =
        |state: usize, pair| policy.is_some_and(|actions| mdp.action(pair) == Some(actions[state] as usize));
    let filter_outcomes = |pair: usize, min_probability: f64| {
        mdp.outcomes(pair).filter(move |&(_, probability)| probability >= min_probability)
    };
    let fits = |pairs: &[(usize, usize)], min_probability: f64| {
        pairs.iter().map(|&(_, pair)| filter_outcomes(pair, min_probability).count()).sum::<usize>()
            <= MAX_ARROWS
    };
    let nonterminal_states = (0..mdp.n_states()).filter(|&state| !mdp.is_terminal(state));
    let mut pairs: Vec<_> = nonterminal_states
        .flat_map(|state| mdp.available_pairs(state).map(move |pair| (state, pair)))
        .collect();
    let is_policy_only = !fits(&pairs, MIN_CROWDED_PROBABILITY);
    if is_policy_only {
        pairs.retain(|&(state, pair)| is_chosen(state, pair));
        if pairs.is_empty() || !fits(&pairs, MIN_CROWDED_PROBABILITY) {
            return None;
        }
    }
    let min_probability = if fits(&pairs, 0.0) { 0.0 } else { MIN_CROWDED_PROBABILITY };
    let (labels, mut layout) = (mdp.labels(), Layout::new(mdp, &pairs));
    let (mut actions, mut arrows) = (Vec::new(), Vec::new());
    for (node_index, &(state, pair)) in pairs.iter().enumerate() {
        let class = if is_chosen(state, pair) { "chosen" } else { "other" };
        let (name, position) = (labels.action_name(mdp.action(pair)?), layout.actions[node_index]);
        let reward_label = format_significant(mdp.reward(pair), 4);
        actions.push(Node {
            position,
            name: truncate_name(&name, 9),
            reward_label,
            tooltip: truncate_name(&name, 200),
            class,
        });
        let path = format!("M{}L{position}", layout.states[state]);
        arrows.push(Arrow { path, head: String::new(), position, label: String::new(), class });
        for (next, probability) in filter_outcomes(pair, min_probability) {
            let (path, head, position) = layout.place_arrow(node_index, next, next == state);
            let label = if probability > 0.995 && probability < 1.0 {
                "≈1".into()
            } else {
                format_significant(probability, 2)
            };
            arrows.push(Arrow { path, head, position, label, class });
        }
    }
    let build_state_node = |state: usize| {
        let (name, class) =
            (labels.state_name(state), if mdp.is_terminal(state) { "terminal" } else { "nonterminal" });
        Node {
            position: layout.states[state],
            name: truncate_name(&name, 8),
            reward_label: String::new(),
            tooltip: truncate_name(&name, 200),
            class,
        }
    };
    let states = (0..mdp.n_states()).map(build_state_node).collect();
    let (noun, has_policy) = (mdp.sense().noun(), policy.is_some());
    Some(Html::render(&Graph {
        view_box: layout.compute_view_box(),
        states,
        actions,
        arrows,
        noun,
        has_policy,
        is_policy_only,
        min_probability,
    }))
}
