//! A searchable table of the states.

use askama::Template;
use certmdp::analysis::most_visited;
use certmdp::{Objective, advantages};
use itertools::Itertools;

use crate::context::Result;
use crate::html::{Html, capitalize, render_paragraph, render_table};
use crate::number_format::{
    format_interval, format_percent, format_short, format_significant, format_with_error,
};
use crate::numbers::{count, grouped};
use crate::slider::sample_indices;
use crate::solved::SolvedModel;

/// A model with at most this many states is listed in full, subject to `MAX_BYTES`.
const MAX_ROWS: usize = 10_000;
/// The number of sampled rows for a larger model.
const SAMPLE_SIZE: usize = 2000;
const MAX_BYTES: usize = 1_000_000;
/// The number of rows that are visible without JavaScript.
const INITIAL_ROW_COUNT: usize = 50;

#[derive(Template)]
#[template(path = "states.html")]
struct SearchableTable {
    table: Html,
    rows: Vec<Vec<String>>,
}

pub(crate) fn render_blocks(solved: &SolvedModel, time_fractions: Option<&[f64]>) -> Result<Vec<Html>> {
    let SolvedModel { mdp, solution, .. } = *solved;
    let (n_states, certificate) = (mdp.n_states(), &solution.certificate);
    let has_advantages =
        matches!(solution.objective, Objective::Discounted(_)) && solution.converged() && !solution.evaluated;
    let pair_advantages =
        has_advantages.then(|| advantages(mdp, &solution.values, solution.objective)).transpose()?;
    let has_bias = solution.has_bias();

    let mut header = vec![
        "State".into(),
        "Action".into(),
        capitalize(&solved.value_name),
        "Lower bound".into(),
        "Upper bound".into(),
    ];
    header.extend(has_bias.then(|| "Relative value (not proven)".into()));
    header.extend(pair_advantages.is_some().then(|| "Next best action loses".into()));
    header.extend(time_fractions.is_some().then(|| "Share of time".into()));
    let build_row = |state: usize| {
        let action = solution.action(state);
        let mut cells = vec![solved.state_name(state), solved.action_name(action)];
        cells.push(format_short(solution.certified_values()[state]));
        cells.extend(format_interval(certificate.lower[state], certificate.upper[state]));
        cells.extend(has_bias.then(|| format_significant(solution.values[state], 5)));
        cells.extend(pair_advantages.as_ref().map(|pair_advantages| {
            let others = mdp.available_pairs(state).filter(|&pair| mdp.action(pair) != action);
            let losses = others.map(|pair| (pair_advantages[pair].abs(), pair));
            losses.min_by(|a, b| a.0.total_cmp(&b.0)).map_or("–".into(), |(loss, pair)| {
                let successor_errors = mdp.outcomes(pair).map(|(next, p)| p * solution.get_error_bound(next));
                let error = solution.get_error_bound(state) + successor_errors.sum::<f64>();
                format_with_error(loss, error.max(1e-4 * loss))
            })
        }));
        cells.extend(time_fractions.map(|time_fractions| {
            if time_fractions[state] > 0.0 && time_fractions[state] < 1e-5 {
                "< 0.001%".into()
            } else {
                format_percent(time_fractions[state])
            }
        }));
        cells
    };

    let visited = time_fractions
        .filter(|_| n_states > MAX_ROWS)
        .map(|time_fractions| most_visited(time_fractions, 0.999))
        .unwrap_or_default();
    let visited = &visited[..visited.len().min(SAMPLE_SIZE)];
    let sampled_states = sample_indices(n_states, if n_states > MAX_ROWS { SAMPLE_SIZE } else { n_states });
    let mut byte_count = 0;
    let fits_byte_limit = |cells: &Vec<String>| {
        // An HTML special character takes six bytes when escaped in JSON.
        byte_count += cells
            .iter()
            .map(|cell| 3 + cell.len() + 5 * cell.matches(['<', '>', '&', '\'', '"', '\\']).count())
            .sum::<usize>();
        byte_count <= MAX_BYTES
    };
    let rows = visited
        .iter()
        .copied()
        .chain(sampled_states)
        .unique()
        .map(build_row)
        .take_while(fits_byte_limit)
        .collect_vec();

    let mut blocks = Vec::new();
    if rows.len() < n_states {
        let selection = match visited.len() {
            _ if n_states <= MAX_ROWS => "the first ones".into(),
            0 => "an even sample".into(),
            visited_count => {
                format!("first the {} most visited, then an even sample", grouped(visited_count as u64))
            }
        };
        let (listed, total) = (grouped(rows.len() as u64), count(n_states, "state"));
        blocks.push(render_paragraph(format!(
            "The table lists {listed} of {total}: {selection}. A saved solution holds them all."
        )));
    }
    let table = render_table("The states", &header, 2, &rows[..rows.len().min(INITIAL_ROW_COUNT)]);
    blocks.push(Html::render(&SearchableTable { table, rows }));
    Ok(blocks)
}
