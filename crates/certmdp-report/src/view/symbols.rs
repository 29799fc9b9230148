//! The symbols of actions in grid cells: arrows, initials or short names.

use certmdp::Mdp;
use itertools::Itertools;

use crate::draw::colors::{ActionColors, LegendEntry};

/// The path data of an arrow centred at a point. A zero displacement gives a dot.
pub(super) fn trace_arrow([x, y]: [f64; 2], [right, down]: [i64; 2], half_length: f64) -> String {
    let scale = half_length / (right as f64).hypot(down as f64).max(1.0);
    let (dx, dy) = (right as f64 * scale, down as f64 * scale);
    let format_point = |along_offset: f64, across_offset: f64| {
        format!(
            "{:.0} {:.0}",
            x + along_offset * dx - across_offset * dy,
            y + along_offset * dy + across_offset * dx
        )
    };
    format!(
        "M{}L{}M{}L{}L{}",
        format_point(-1.0, 0.0),
        format_point(1.0, 0.0),
        format_point(0.3, 0.65),
        format_point(1.0, 0.0),
        format_point(0.3, -0.65)
    )
}

/// Short symbols for the actions of a plot: their initials if these are distinct, or else their names or indices.
pub(super) struct ActionSymbols<'a> {
    colors: ActionColors<'a>,
    uses_initials: bool,
    /// Whether the symbols are distinguishable enough to be drawn.
    pub(super) are_legible: bool,
}

impl<'a> ActionSymbols<'a> {
    pub(super) fn new(mdp: &'a Mdp, actions: impl Iterator<Item = i32>) -> Self {
        let colors = ActionColors::new(mdp, actions);
        let names = colors.used_actions.iter().map(|&action| colors.name(action)).collect_vec();
        let are_names_short = names.iter().all(|name| name.chars().count() <= 3);
        let uses_initials = !are_names_short && names.iter().map(|name| get_initial(name)).all_unique();
        Self { are_legible: are_names_short || colors.uses_palette(), colors, uses_initials }
    }

    pub(super) fn get_symbol(&self, action: usize) -> String {
        match self.colors.name(action) {
            name if self.uses_initials => get_initial(&name),
            name if name.chars().count() <= 3 => name,
            _ => format!("#{action}"),
        }
    }

    pub(super) fn list_legend_entries(&self) -> Vec<LegendEntry> {
        let symbols = self
            .colors
            .used_actions
            .iter()
            .map(|&action| (self.get_symbol(action), self.colors.name(action)));
        symbols
            .filter(|(symbol, name)| self.are_legible && symbol != name)
            .map(|(symbol, name)| LegendEntry::Symbol(symbol, name))
            .collect()
    }
}

fn get_initial(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).collect()
}
