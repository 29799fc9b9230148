//! The two plots of a grid: a heat map of the values overlaid with the policy, and a map of the policy alone.

use certmdp::Mdp;

use super::cells::{MAX_SIDE_FOR_CURVES, MAX_SIDE_FOR_SYMBOLS};
use super::directions::has_no_choice;
use super::{Grid, PlotData};
use crate::draw::colors::{
    self, ActionColors, ColorBar, INFINITY_COLORS, Legend, LegendEntry, NO_CHOICE_COLOR, PALETTE,
    TERMINAL_COLOR,
};
use crate::html::{Html, render_panels};
use crate::number_format::format_short;

impl Grid {
    pub(super) fn draw(&self, data: PlotData) -> Html {
        let PlotData { mdp, title, values, policy, .. } = data;
        let scale = data.fit_scale(self.states().map(|state| values[state]));
        let (mut map, mut entries) = self
            .render_cells(mdp, policy, Some(values), |state| colors::get_value_color(scale, values[state]));
        for (color, infinity) in INFINITY_COLORS.into_iter().zip([f64::NEG_INFINITY, f64::INFINITY]) {
            entries.extend(
                self.states()
                    .any(|state| values[state] == infinity)
                    .then(|| LegendEntry::Patch(color, format_short(infinity))),
            );
        }
        if let Some(policy) =
            policy.filter(|_| self.directions.is_none() && self.max_side_length() <= MAX_SIDE_FOR_CURVES)
        {
            map.switching_curve = self.trace_switching_curve(policy);
            entries.extend(
                (!map.switching_curve.is_empty())
                    .then(|| LegendEntry::Line(PALETTE[7], "none", "switching curve".into())),
            );
        }
        let heat_map = self.render_plot(
            title,
            Html::render(&map),
            Legend { color_bar: Some(ColorBar::from_scale(scale)), entries },
        );
        let policy = policy.filter(|_| !data.is_compact || self.max_side_length() > MAX_SIDE_FOR_SYMBOLS);
        render_panels(
            policy.map(|policy| self.draw_policy(mdp, "Policy", policy, None)).into_iter().chain([heat_map]),
        )
    }

    /// With `marker`, the map has a ring that is positioned by the CSS variables with that index.
    pub(crate) fn draw_policy(&self, mdp: &Mdp, title: &str, policy: &[i32], marker: Option<usize>) -> Html {
        let colors = ActionColors::new(mdp, self.states().map(|state| policy[state]));
        let is_choiceless = |state| {
            self.directions.is_some()
                && self.max_side_length() <= MAX_SIDE_FOR_SYMBOLS
                && has_no_choice(mdp, state)
        };
        let color = |state: usize| {
            if is_choiceless(state) { NO_CHOICE_COLOR } else { colors.get_color(policy[state]) }
        };
        let (mut map, entries) = self.render_cells(
            mdp,
            (self.max_side_length() <= MAX_SIDE_FOR_SYMBOLS).then_some(policy),
            None,
            color,
        );
        let mut legend = colors.build_legend();
        legend.entries.extend(entries.into_iter().filter(|entry| matches!(entry, LegendEntry::Patch(..))));
        legend.entries.extend(
            self.states()
                .any(|state| policy[state] < 0 && !is_choiceless(state))
                .then(|| LegendEntry::Patch(TERMINAL_COLOR, "terminal".into())),
        );
        map.marker = marker;
        self.render_plot(title, Html::render(&map), legend)
    }
}
