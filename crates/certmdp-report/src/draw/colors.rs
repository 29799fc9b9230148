//! Colour-blind-safe colour maps: viridis for values, and the Okabe-Ito palette for categories.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use certmdp::Mdp;
use colorous::{Color, Gradient, PLASMA, VIRIDIS};
use itertools::Itertools;

use super::scale::Scale;
use crate::html::truncate_name;
use crate::number_format::{count_resolving_digits, format_significant};

const fn from_hex(hex: u32) -> Color {
    Color { r: (hex >> 16) as u8, g: (hex >> 8) as u8, b: hex as u8 }
}

pub(crate) const PALETTE: [Color; 8] = [
    from_hex(0x0072b2),
    from_hex(0xe69f00),
    from_hex(0x009e73),
    from_hex(0xcc79a7),
    from_hex(0x56b4e9),
    from_hex(0xd55e00),
    from_hex(0xf0e442),
    from_hex(0x222222),
];
pub(crate) const EMPTY_COLOR: Color = from_hex(0xd5d9de);
pub(crate) const NO_CHOICE_COLOR: Color = from_hex(0x3d4756);
pub(crate) const TERMINAL_COLOR: Color = from_hex(0xffffff);
pub(crate) const INFINITY_COLORS: [Color; 2] = [from_hex(0x000000), from_hex(0xd55e00)];
/// Gradients are quantised, so that with the colours above a PNG palette has at most 256 entries.
const GRADIENT_LEVELS: f64 = 200.0;

/// A text colour that contrasts with `background`.
pub(crate) fn choose_text_color(background: Color) -> &'static str {
    let brightness =
        0.299 * f64::from(background.r) + 0.587 * f64::from(background.g) + 0.114 * f64::from(background.b);
    if brightness > 105.0 { "#111" } else { "#fff" }
}

fn sample_gradient(gradient: Gradient, fraction: f64) -> Color {
    gradient.eval_continuous((fraction * GRADIENT_LEVELS).round() / GRADIENT_LEVELS)
}

pub(crate) fn get_value_color(scale: Scale, value: f64) -> Color {
    if value.is_finite() {
        sample_gradient(VIRIDIS, scale.normalize(value))
    } else {
        INFINITY_COLORS[usize::from(value > 0.0)]
    }
}

/// The colours of the actions in one plot.
pub(crate) struct ActionColors<'a> {
    mdp: &'a Mdp,
    /// The actions that occur in the plot, sorted.
    pub(crate) used_actions: Vec<usize>,
}

impl<'a> ActionColors<'a> {
    pub(crate) fn new(mdp: &'a Mdp, actions: impl Iterator<Item = i32>) -> Self {
        let used_actions =
            actions.dedup().filter_map(|action| usize::try_from(action).ok()).unique().sorted().collect();
        Self { mdp, used_actions }
    }

    /// Whether the actions fit the categorical palette. Otherwise they are mapped to a gradient.
    pub(crate) fn uses_palette(&self) -> bool {
        self.used_actions.len() <= PALETTE.len()
    }

    pub(crate) fn get_color(&self, action: i32) -> Color {
        let Ok(action) = usize::try_from(action) else { return TERMINAL_COLOR };
        let rank = self.used_actions.partition_point(|&other| other < action);
        match self.uses_palette() {
            true => PALETTE[if self.mdp.n_actions() <= PALETTE.len() { action } else { rank }],
            false => sample_gradient(PLASMA, rank as f64 / (self.used_actions.len() - 1) as f64),
        }
    }

    pub(crate) fn name(&self, action: usize) -> String {
        truncate_name(&self.mdp.labels().action_name(action), 30)
    }

    pub(crate) fn build_legend(&self) -> Legend {
        if self.uses_palette() {
            let entries = self
                .used_actions
                .iter()
                .map(|&action| LegendEntry::Patch(self.get_color(action as i32), self.name(action)));
            return Legend { color_bar: None, entries: entries.collect() };
        }
        let end_labels = [0, self.used_actions.len() - 1].map(|rank| self.name(self.used_actions[rank]));
        Legend { color_bar: Some(ColorBar::new(PLASMA, end_labels)), entries: Vec::new() }
    }
}

#[derive(Default, Template)]
#[template(path = "legend.html")]
pub(crate) struct Legend {
    pub(crate) color_bar: Option<ColorBar>,
    pub(crate) entries: Vec<LegendEntry>,
}

impl askama::filters::HtmlSafe for Legend {}

pub(crate) enum LegendEntry {
    Patch(Color, String),
    /// Colour, dash pattern and label.
    Line(Color, &'static str, String),
    /// A symbol and its label.
    Symbol(String, String),
}

pub(crate) struct ColorBar {
    stops: String,
    end_labels: [String; 2],
}

impl ColorBar {
    fn new(gradient: Gradient, end_labels: [String; 2]) -> Self {
        Self {
            stops: (0..9).map(|stop| format_css_color(&gradient.eval_rational(stop, 9))).join(","),
            end_labels,
        }
    }

    pub(crate) fn from_scale(scale: Scale) -> Self {
        let digits = count_resolving_digits(scale.max_magnitude(), scale.high - scale.low, 4);
        Self::new(VIRIDIS, [scale.low, scale.high].map(|end| format_significant(end, digits)))
    }
}

pub(crate) fn format_css_color(color: &Color) -> String {
    format!("#{color:x}")
}

/// Encodes row-major `pixels` of at most 256 colours as an indexed PNG, and returns its data URL.
pub(crate) fn encode_png(width: usize, pixels: impl Iterator<Item = Color>) -> String {
    let mut palette: Vec<[u8; 3]> = Vec::new();
    let mut find_palette_index = |color| {
        palette.iter().position(|&entry| entry == color).unwrap_or_else(|| {
            palette.push(color);
            palette.len() - 1
        }) as u8
    };
    let runs = pixels.map(|pixel| pixel.as_array()).dedup_with_count();
    let indices: Vec<u8> =
        runs.flat_map(|(length, color)| std::iter::repeat_n(find_palette_index(color), length)).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, (indices.len() / width) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.concat());
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&indices))
        .expect("the pixel count is a multiple of width");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes))
}
