//! Renders the cells of a grid: their colours, labels and arrows.

use askama::Template;
use certmdp::Mdp;
use colorous::Color;

use super::Grid;
use super::directions::has_no_choice;
use super::symbols::{ActionSymbols, trace_arrow};
use crate::draw::colors::{EMPTY_COLOR, LegendEntry, choose_text_color, encode_png};
use crate::html::truncate_name;
use crate::number_format::{format_short, format_significant};

/// The height of the SVG view box.
const HEIGHT: f64 = 600.0;
/// The maximum number of cells per side at which values, action symbols and switching curves are legible.
const MAX_SIDE_FOR_VALUES: usize = 12;
pub(super) const MAX_SIDE_FOR_SYMBOLS: usize = 24;
pub(super) const MAX_SIDE_FOR_CURVES: usize = 64;

const NO_CHOICE_SYMBOL: &str = "■";

struct Text {
    x: i32,
    y: i32,
    size: i32,
    text_color: &'static str,
    text: String,
}

#[derive(Default, Template)]
#[template(path = "map.html")]
pub(super) struct Map {
    image: String,
    width: i32,
    gridlines: String,
    pub(super) switching_curve: String,
    /// The path data of the dark arrows and of the light arrows.
    arrows: [String; 2],
    texts: Vec<Text>,
    /// The path data of a cell, and its tooltip.
    tooltips: Vec<(String, String)>,
    pub(super) marker: Option<usize>,
}

impl Grid {
    pub(super) fn max_side_length(&self) -> usize {
        self.width().max(self.height())
    }

    pub(super) fn states(&self) -> impl Iterator<Item = usize> {
        self.cells.iter().flatten().copied()
    }

    fn cell_size(&self) -> [f64; 2] {
        [HEIGHT * self.aspect() / self.width() as f64, HEIGHT / self.height() as f64]
    }

    fn get_cell_corner(&self, cell: usize) -> [f64; 2] {
        let [cell_width, cell_height] = self.cell_size();
        [(cell % self.width()) as f64 * cell_width, (cell / self.width()) as f64 * cell_height]
    }

    /// Colours the cells, and adds the labels that are legible at this grid size.
    pub(super) fn render_cells(
        &self,
        mdp: &Mdp,
        policy: Option<&[i32]>,
        values: Option<&[f64]>,
        get_color: impl Fn(usize) -> Color,
    ) -> (Map, Vec<LegendEntry>) {
        let (labels, [cell_width, cell_height]) = (mdp.labels(), self.cell_size());
        let image =
            encode_png(self.width(), self.cells.iter().map(|cell| cell.map_or(EMPTY_COLOR, &get_color)));
        let mut map = Map {
            image,
            width: (HEIGHT * self.aspect()) as i32,
            gridlines: self.trace_gridlines(),
            ..Map::default()
        };
        let symbols = ActionSymbols::new(
            mdp,
            policy.into_iter().flat_map(|policy| self.states().map(|state| policy[state])),
        );
        // On a large grid, only every `symbol_stride`-th cell has an arrow.
        let symbol_stride = if self.max_side_length() <= MAX_SIDE_FOR_SYMBOLS {
            1
        } else {
            self.max_side_length().div_ceil(MAX_SIDE_FOR_VALUES)
        };
        let shows_values = self.max_side_length() <= MAX_SIDE_FOR_VALUES;
        let (values, unit) = (
            values.filter(|_| shows_values),
            (cell_width.min(cell_height) * symbol_stride as f64).min(120.0),
        );
        let is_sampled =
            |index: usize, size: usize| index % symbol_stride == (symbol_stride / 2).min(size / 2);
        for (cell, state) in self.cells.iter().enumerate().filter_map(|(cell, state)| Some((cell, (*state)?)))
        {
            if !is_sampled(cell % self.width(), self.width())
                || !is_sampled(cell / self.width(), self.height())
            {
                continue;
            }
            let ([left, top], text_color) = (self.get_cell_corner(cell), choose_text_color(get_color(state)));
            let (x, y) = (
                left + cell_width / 2.0,
                top + cell_height / 2.0 - if values.is_some() { 0.15 * unit } else { 0.0 },
            );
            let mut add_text = |text: String, y_offset: f64, max_size: f64| {
                let size = (unit * max_size.min(1.5 / text.chars().count() as f64)) as i32;
                map.texts.push(Text { x: x as i32, y: (y + y_offset * unit) as i32, size, text_color, text });
            };
            if let Some(values) = values {
                let digits = if values[state].abs() < 0.1 { 2 } else { 3 };
                add_text(
                    format_significant(values[state], digits),
                    if policy.is_some() { 0.38 } else { 0.15 },
                    0.24,
                );
                map.tooltips.push((
                    format!("M{left:.0} {top:.0}h{cell_width:.0}v{cell_height:.0}H{left:.0}z"),
                    format!(
                        "{}: {}",
                        truncate_name(&labels.state_name(state), 60),
                        format_short(values[state])
                    ),
                ));
            }
            let action = policy.and_then(|policy| usize::try_from(policy[state]).ok());
            match (&self.directions, action) {
                (Some(_), _) if symbol_stride == 1 && has_no_choice(mdp, state) => {
                    let set = labels.sets.iter().find(|set| set.states.contains(&state));
                    add_text(
                        set.map_or(NO_CHOICE_SYMBOL.into(), |set| {
                            truncate_name(&set.name, if shows_values { 8 } else { 2 })
                        }),
                        0.0,
                        0.3,
                    );
                }
                (Some(directions), Some(action)) => {
                    let length = unit * if values.is_some() || symbol_stride > 1 { 0.19 } else { 0.28 };
                    map.arrows[usize::from(text_color == "#fff")] +=
                        &trace_arrow([x, y], directions[action], length);
                }
                (None, Some(action)) if symbol_stride == 1 && symbols.are_legible => {
                    add_text(symbols.get_symbol(action), 0.0, if shows_values { 0.32 } else { 0.55 })
                }
                _ => {}
            }
        }
        let mut entries = if self.directions.is_none() && symbol_stride == 1 {
            symbols.list_legend_entries()
        } else {
            Vec::new()
        };
        entries.extend(
            map.texts
                .iter()
                .any(|text| text.text == NO_CHOICE_SYMBOL)
                .then(|| LegendEntry::Symbol(NO_CHOICE_SYMBOL.into(), "no choice to make".into())),
        );
        let empty_label = if self.directions.is_some() { "wall" } else { "no state" };
        entries
            .extend(self.cells.contains(&None).then(|| LegendEntry::Patch(EMPTY_COLOR, empty_label.into())));
        (map, entries)
    }

    fn trace_gridlines(&self) -> String {
        let ([cell_width, cell_height], total_width) = (self.cell_size(), HEIGHT * self.aspect());
        let vertical =
            (1..self.width()).map(|column| format!("M{:.0} 0V{HEIGHT}", column as f64 * cell_width));
        let horizontal =
            (1..self.height()).map(|row| format!("M0 {:.0}H{total_width:.0}", row as f64 * cell_height));
        if self.max_side_length() <= MAX_SIDE_FOR_SYMBOLS {
            vertical.chain(horizontal).collect()
        } else {
            String::new()
        }
    }

    /// The path data of the edges between cells whose actions differ. Empty if they are too many to form a curve.
    pub(super) fn trace_switching_curve(&self, policy: &[i32]) -> String {
        let ([cell_width, cell_height], width) = (self.cell_size(), self.width());
        let differ = |a: usize, b: usize| {
            self.cells[a].zip(self.cells[b]).is_some_and(|(a, b)| policy[a] != policy[b])
        };
        let mut edges = Vec::new();
        for cell in 0..self.cells.len() {
            let [left, top] = self.get_cell_corner(cell);
            edges.extend(
                (cell % width > 0 && differ(cell, cell - 1))
                    .then(|| format!("M{left:.0} {top:.0}v{cell_height:.0}")),
            );
            edges.extend(
                (cell >= width && differ(cell, cell - width))
                    .then(|| format!("M{left:.0} {top:.0}h{cell_width:.0}")),
            );
        }
        if edges.len() <= 10 * self.max_side_length() { edges.concat() } else { String::new() }
    }
}
