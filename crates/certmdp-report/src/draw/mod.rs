//! Plotting primitives, independent of the solvers. Labels are HTML around a scalable SVG, so that they keep their
//! size on a narrow screen.

pub(crate) mod chart;
pub(crate) mod colors;
pub(crate) mod graph;
pub(crate) mod scale;

use askama::Template;

use crate::html::Html;
use colors::Legend;

#[derive(Default)]
pub(crate) struct Axis {
    pub(crate) name: String,
    /// (fraction of the axis from the left or the bottom, label).
    pub(crate) ticks: Vec<(f64, String)>,
}

impl Axis {
    fn iter_tick_positions(&self) -> impl Iterator<Item = (String, &str)> {
        self.ticks.iter().map(|(fraction, label)| (format!("{:.2}%", 100.0 * fraction), &**label))
    }

    fn max_label_length(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }
}

/// A plot with its title, axes and legend.
#[derive(Template)]
#[template(path = "plot.html")]
pub(crate) struct Plot<'a> {
    pub(crate) title: &'a str,
    pub(crate) x_axis: Axis,
    pub(crate) y_axis: Axis,
    /// Width divided by height. If `None`, the height is fixed.
    pub(crate) aspect: Option<f64>,
    pub(crate) body: Html,
    pub(crate) legend: Legend,
}
