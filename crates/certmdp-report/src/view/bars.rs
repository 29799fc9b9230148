//! A bar chart with one bar per state, for small models.

use askama::Template;

use super::PlotData;
use crate::draw::colors::{ActionColors, EMPTY_COLOR, format_css_color};
use crate::html::{Html, truncate_name};
use crate::number_format::format_short;

struct Bar {
    state: String,
    action: String,
    value: String,
    /// The inline CSS with its position and colour.
    style: String,
}

#[derive(Template)]
#[template(path = "bars.html")]
struct Bars<'a> {
    title: &'a str,
    bars: Vec<Bar>,
}

pub(super) fn draw(states: &[usize], data: PlotData) -> Html {
    let PlotData { mdp, title, values, policy, .. } = data;
    let scale = data.fit_scale(states.iter().map(|&state| values[state]).chain([0.0]));
    let colors = ActionColors::new(mdp, policy.into_iter().flatten().copied());
    let build_bar = |&state: &usize| {
        let chosen_action = policy.map(|policy| policy[state]);
        let action = chosen_action
            .map(|action| usize::try_from(action).map_or("(terminal)".into(), |action| colors.name(action)));
        let color = format_css_color(&chosen_action.map_or(EMPTY_COLOR, |action| colors.get_color(action)));
        let end = if values[state].is_finite() { values[state] } else { 0.0 };
        let [left, right] = [end.min(0.0), end.max(0.0)].map(|end| 100.0 * scale.normalize(end));
        Bar {
            state: truncate_name(&mdp.labels().state_name(state), 40),
            action: action.unwrap_or_default(),
            value: format_short(values[state]),
            style: format!("margin-left:{left:.1}%;width:{:.1}%;background:{color}", right - left),
        }
    };
    Html::render(&Bars { title, bars: states.iter().map(build_bar).collect() })
}
