//! A line chart of the values along one coordinate, above a strip coloured by action.

use itertools::Itertools;

use super::PlotData;
use super::coordinate_axis::CoordinateAxis;
use crate::draw::chart::{Chart, Series};
use crate::draw::colors::{ActionColors, EMPTY_COLOR, encode_png};
use crate::draw::scale::Scale;
use crate::html::{Html, render_panels};
use crate::numbers::count;
use crate::slider::sample_indices;

const MAX_COLUMNS: usize = 240;
const STRIP_ROWS: usize = 16;

pub(crate) struct Line {
    coordinate_axis: CoordinateAxis,
    /// The states in each column.
    columns: Vec<Vec<usize>>,
}

impl Line {
    /// `positions` yields (coordinate, state).
    pub(super) fn new(name: &str, positions: impl Iterator<Item = (i64, usize)> + Clone) -> Self {
        let coordinate_axis =
            CoordinateAxis::new(name, positions.clone().map(|(position, _)| position), MAX_COLUMNS);
        let mut columns = vec![Vec::new(); coordinate_axis.cell_count()];
        positions.for_each(|(position, state)| {
            columns[coordinate_axis.find_cell(position).expect("the axis contains every position")]
                .push(state)
        });
        Self { coordinate_axis, columns }
    }

    pub(super) fn from_indices(n_states: usize) -> Self {
        Self::new("state", (0..).zip(0..n_states))
    }

    pub(super) fn from_ranks(values: &[f64]) -> Self {
        let ranked = values.iter().copied().zip(0..).sorted_by(|a, b| a.0.total_cmp(&b.0));
        Self::new("states, from the lowest to the highest", (1..).zip(ranked.map(|(_, state)| state)))
    }

    pub(super) fn get_note(&self) -> Option<String> {
        let max_state_count =
            self.columns.iter().map(Vec::len).max().filter(|&max_state_count| max_state_count > 1)?;
        Some(format!(
            "Each point represents up to {}: the line is their mean, and the shading their range.",
            count(max_state_count, "state")
        ))
    }

    fn get_column_centre(&self, column: usize) -> f64 {
        (column as f64 + 0.5) / self.columns.len() as f64
    }

    /// Charts the mean and the range of `get_value` in each column. Infinite values leave a gap.
    fn build_chart(&self, title: &str, y_label: &str, get_value: impl Fn(usize) -> f64) -> Chart {
        let (mut points, mut lows, mut highs) = (Vec::new(), Vec::new(), Vec::new());
        for (column, states) in self.columns.iter().enumerate().filter(|(_, states)| !states.is_empty()) {
            let finite: Vec<_> =
                states.iter().map(|&state| get_value(state)).filter(|value| value.is_finite()).collect();
            points.push((self.get_column_centre(column), finite.iter().sum::<f64>() / finite.len() as f64));
            if self.coordinate_axis.stride.max(states.len()) > 1 && !finite.is_empty() {
                let range = Scale::from_values(finite);
                lows.push((self.get_column_centre(column), range.low));
                highs.push((self.get_column_centre(column), range.high));
            }
        }
        Chart {
            title: title.into(),
            x_axis: self.coordinate_axis.build_axis(false),
            y_label: y_label.into(),
            series: vec![Series { name: String::new(), points }],
            band: lows.into_iter().chain(highs.into_iter().rev()).collect(),
            ..Chart::default()
        }
    }

    pub(super) fn draw(&self, data: PlotData) -> Html {
        let mut chart = self.build_chart(data.title, &data.title.to_lowercase(), |state| data.values[state]);
        let shown = chart.series[0].points.iter().chain(&chart.band).map(|point| point.1);
        chart.scale = Some(data.fit_scale(shown).expand_to_ticks());
        let Some(policy) = data.policy else { return chart.draw() };
        let colors = ActionColors::new(data.mdp, self.columns.iter().flatten().map(|&state| policy[state]));
        if colors.uses_palette() {
            chart.title += ", with the action below";
            chart.strip = Some((self.draw_action_strip(policy, &colors), colors.build_legend()));
            return chart.draw();
        }
        let get_action_index =
            |state: usize| if policy[state] < 0 { f64::NAN } else { f64::from(policy[state]) };
        let (first, last) = (colors.used_actions[0], colors.used_actions[colors.used_actions.len() - 1]);
        let scale = Scale::from_values([first as f64, last as f64]);
        let build_tick = |offset: usize| {
            (
                scale.normalize((first + offset) as f64),
                crate::html::truncate_name(&colors.name(first + offset), 10),
            )
        };
        let ticks = Some(sample_indices(last - first + 1, 5).into_iter().map(build_tick).collect());
        render_panels([
            chart.draw(),
            Chart { scale: Some(scale), ticks, ..self.build_chart("Policy", "action", get_action_index) }
                .draw(),
        ])
    }

    /// Each column is divided among the actions in proportion to the states that take them.
    fn draw_action_strip(&self, policy: &[i32], colors: &ActionColors) -> String {
        let sort_actions =
            |states: &Vec<usize>| states.iter().map(|&state| policy[state]).sorted_unstable().collect_vec();
        let columns = self.columns.iter().map(sort_actions).collect_vec();
        let pixels = (0..STRIP_ROWS).cartesian_product(&columns).map(|(row, actions)| {
            let action = actions.get((2 * row + 1) * actions.len() / (2 * STRIP_ROWS));
            action.map_or(EMPTY_COLOR, |&action| colors.get_color(action))
        });
        encode_png(columns.len(), pixels)
    }
}
