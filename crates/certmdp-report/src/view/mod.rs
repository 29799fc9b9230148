//! Plots values and a policy in the layout that suits the model's states.

mod bars;
mod cells;
mod coordinate_axis;
mod directions;
mod grid;
mod line;
mod map;
mod slices;
mod symbols;

use certmdp::Mdp;

use crate::draw::scale::Scale;
use crate::html::Html;
pub(crate) use grid::Grid;
use line::Line;
pub(crate) use slices::Slices;

/// The data of one plot.
#[derive(Clone, Copy)]
pub(crate) struct PlotData<'a> {
    pub(crate) mdp: &'a Mdp,
    /// The name of the plotted values.
    pub(crate) title: &'a str,
    pub(crate) values: &'a [f64],
    /// `None` if no actions have been chosen yet.
    pub(crate) policy: Option<&'a [i32]>,
    /// A range that the scale must include, so that several plots can share a scale.
    pub(crate) range: Option<Scale>,
    /// Omits the separate policy map if the heat map shows the policy legibly.
    pub(crate) is_compact: bool,
}

impl PlotData<'_> {
    fn fit_scale(self, shown: impl Iterator<Item = f64>) -> Scale {
        Scale::from_values(shown.chain(self.range.into_iter().flat_map(|range| [range.low, range.high])))
    }
}

/// The layout of a subset of the states.
pub(crate) enum View {
    Bars(Vec<usize>),
    Line(Line),
    Grid(Grid),
}

impl View {
    /// The state index is used as an axis only if the total variation of `values` along it is small.
    fn without_coordinates(mdp: &Mdp, values: &[f64]) -> Self {
        let has_names = mdp.labels().state_names.is_some();
        if mdp.n_states() <= if has_names { 40 } else { 12 } {
            return Self::Bars((0..mdp.n_states()).collect());
        }
        let scale = Scale::from_values(values.iter().copied());
        let increments = values
            .windows(2)
            .map(|window| (window[1] - window[0]).abs())
            .filter(|increment| increment.is_finite());
        let is_smooth = increments.sum::<f64>() <= 8.0 * (scale.high - scale.low);
        Self::Line(if is_smooth && !has_names {
            Line::from_indices(mdp.n_states())
        } else {
            Line::from_ranks(values)
        })
    }

    pub(crate) fn draw(&self, data: PlotData) -> Html {
        match self {
            Self::Bars(states) => bars::draw(states, data),
            Self::Line(line) => line.draw(data),
            Self::Grid(grid) => grid.draw(data),
        }
    }

    /// A note for the reader if the plot aggregates or omits states.
    pub(crate) fn get_note(&self) -> Option<String> {
        match self {
            Self::Bars(_) => None,
            Self::Line(line) => line.get_note(),
            Self::Grid(grid) => grid.get_note(),
        }
    }
}
