//! Line charts.

use askama::Template;
use itertools::Itertools;

use super::colors::{Legend, LegendEntry, PALETTE, format_css_color};
use super::scale::Scale;
use super::{Axis, Plot};
use crate::html::Html;
use crate::slider::sample_indices;

const MAX_POINTS: usize = 400;
/// Series also differ in dash pattern, for monochrome printing and colour-blind readers.
const DASH_PATTERNS: [&str; 4] = ["none", "7 4", "2 3", "9 3 2 3"];

pub(crate) struct Series {
    pub(crate) name: String,
    /// (fraction of the x axis, value). A value outside the scale interrupts the line.
    pub(crate) points: Vec<(f64, f64)>,
}

#[derive(Default)]
pub(crate) struct Chart {
    pub(crate) title: String,
    pub(crate) x_axis: Axis,
    /// The label of the y axis.
    pub(crate) y_label: String,
    pub(crate) series: Vec<Series>,
    /// The polygon of a shaded range, in the coordinates of [`Series::points`].
    pub(crate) band: Vec<(f64, f64)>,
    /// The y scale. By default it is fitted to the data.
    pub(crate) scale: Option<Scale>,
    /// Overrides the automatic ticks of the y axis.
    pub(crate) ticks: Option<Vec<(f64, String)>>,
    /// The data URL of an image that is drawn below the plot area, and its legend.
    pub(crate) strip: Option<(String, Legend)>,
}

struct Stroke {
    path: String,
    color: String,
    dashes: &'static str,
}

#[derive(Template)]
#[template(path = "lines.html")]
struct Lines {
    gridlines: String,
    band: String,
    strokes: Vec<Stroke>,
    strip: Option<String>,
}

impl Chart {
    /// A chart of named series with one value per step, on an x axis from 0 to `last_step`.
    pub(crate) fn from_steps(
        title: String,
        x_label: &str,
        y_label: &str,
        lines: Vec<(String, Vec<f64>)>,
        last_step: usize,
    ) -> Self {
        let x_scale = Scale::from_values([0.0, last_step.max(1) as f64]);
        let scale = Scale::from_values(lines.iter().flat_map(|(_, values)| values).copied().chain([0.0]))
            .expand_to_ticks();
        let series = |(name, values): (String, Vec<f64>)| Series {
            name,
            points: (0..).map(|step| x_scale.normalize(f64::from(step))).zip(values).collect(),
        };
        let series = lines.into_iter().map(series).collect();
        Self {
            title,
            x_axis: x_scale.build_integer_axis(x_label),
            y_label: y_label.into(),
            series,
            scale: Some(scale),
            ..Self::default()
        }
    }

    pub(crate) fn draw(self) -> Html {
        let points = self.series.iter().flat_map(|series| &series.points).chain(&self.band);
        let scale =
            self.scale.unwrap_or_else(|| Scale::from_values(points.map(|point| point.1)).expand_to_ticks());
        let mut y_axis = scale.build_axis(&self.y_label);
        y_axis.ticks = self.ticks.unwrap_or(y_axis.ticks);
        let (strip, mut legend) =
            self.strip.map_or_else(Default::default, |(image, legend)| (Some(image), legend));
        let mut strokes = Vec::new();
        for (series_index, series) in self.series.iter().enumerate() {
            let color = PALETTE[if strip.is_some() { PALETTE.len() - 1 } else { series_index }];
            let dashes = DASH_PATTERNS[series_index % DASH_PATTERNS.len()];
            let sampled_points =
                sample_indices(series.points.len(), MAX_POINTS).into_iter().map(|point| series.points[point]);
            strokes.push(Stroke {
                path: format_path(sampled_points, scale),
                color: format_css_color(&color),
                dashes,
            });
            legend.entries.extend(
                (!series.name.is_empty()).then(|| LegendEntry::Line(color, dashes, series.name.clone())),
            );
        }
        let gridlines = y_axis
            .ticks
            .iter()
            .map(|(fraction, _)| format!("M0 {:.0}H1000", 1000.0 * (1.0 - fraction)))
            .join("");
        let body = Html::render(&Lines {
            gridlines,
            band: format_path(self.band.into_iter(), scale),
            strokes,
            strip,
        });
        Html::render(&Plot { title: &self.title, x_axis: self.x_axis, y_axis, aspect: None, body, legend })
    }
}

/// SVG path data in a 1000 by 1000 view box. An isolated point is drawn as a dot.
fn format_path(points: impl Iterator<Item = (f64, f64)>, scale: Scale) -> String {
    let (mut path, mut is_connected) = (String::new(), false);
    for (x, y) in points.map(|(x, value)| (x, scale.normalize(value))) {
        let is_visible = (-1e-3..=1.001).contains(&y);
        if is_visible {
            let position = format!("{:.0} {:.0}", 1000.0 * x, 1000.0 * (1.0 - y));
            path += &if is_connected { format!("L{position}") } else { format!("M{position}h0") };
        }
        is_connected = is_visible;
    }
    path
}
