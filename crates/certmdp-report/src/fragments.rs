//! HTML fragments to embed in another page, such as a notebook. They contain no script, and their styles are scoped.

use askama::Template;
use certmdp::{Error, Mdp, Objective, Solution, greedy_policy};

use crate::draw::graph::render_graph;
use crate::html::{Html, render_paragraph};
use crate::numbers::count;
use crate::sections::{policy, summary};
use crate::solved::{SolvedModel, describe_size};
use crate::view::{PlotData, Slices};

#[derive(Template)]
#[template(path = "fragment.html")]
struct Fragment {
    description: String,
    body: Html,
}

/// Draws the transition graph of a small model, or the best immediate reward of each state of a larger one.
pub fn draw_model(mdp: &Mdp) -> Result<String, Error> {
    let body = render_graph(mdp, None).map_or_else(|| draw_immediate_rewards(mdp), Ok)?;
    let description =
        format!("A model of {} and {}.", describe_size(mdp), count(mdp.n_available_pairs(), "pair"));
    Ok(Html::render(&Fragment { description, body }).to_string())
}

fn draw_immediate_rewards(mdp: &Mdp) -> Result<Html, Error> {
    let greedy = greedy_policy(mdp, &vec![0.0; mdp.n_states()], Objective::Discounted(0.0))?;
    let get_reward =
        |state: usize| mdp.find_pair(state, greedy[state] as usize).map_or(0.0, |pair| mdp.reward(pair));
    let values: Vec<_> = (0..mdp.n_states()).map(get_reward).collect();
    let (slices, title) =
        (Slices::new(mdp, &mdp.labels().start), format!("Best immediate {}", mdp.sense().noun()));
    let view = slices.build_view(slices.start_slice, &values);
    let plot = view.draw(PlotData {
        mdp,
        title: &title,
        values: &values,
        policy: None,
        range: None,
        is_compact: true,
    });
    Ok([plot]
        .into_iter()
        .chain(slices.get_note().into_iter().chain(view.get_note()).map(render_paragraph))
        .collect())
}

/// Draws the summary with its error bounds, and the values overlaid with the policy.
pub fn draw_solution(mdp: &Mdp, solution: &Solution) -> Result<String, Error> {
    let solved = SolvedModel::new(mdp, solution, &[])?;
    let mut blocks = vec![
        summary::draw(&solved, None),
        solved.view.draw(PlotData { is_compact: false, ..solved.get_plot_data() }),
    ];
    blocks.extend(
        solved.slices.get_note().into_iter().chain(policy::list_notes(&solved)).map(render_paragraph),
    );
    blocks.extend(render_graph(mdp, Some(&solution.policy)));
    Ok(Html::render(&Fragment { description: solved.describe_problem(), body: blocks.into_iter().collect() })
        .to_string())
}
