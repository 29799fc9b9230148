//! Greedy graph layout: states lie on a circle, and each action node, edge and label in turn is positioned to
//! maximise its clearance.

use std::f64::consts::{PI, TAU};
use std::fmt;

use certmdp::Mdp;

use crate::draw::scale::Scale;

pub(super) const STATE_RADIUS: f64 = 36.0;
/// The distance between a state node and its action nodes.
const ACTION_DISTANCE: f64 = 122.0;

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

impl Point {
    fn offset_polar(self, angle: f64, length: f64) -> Self {
        Self { x: self.x + length * angle.cos(), y: self.y + length * angle.sin() }
    }

    fn lerp(self, other: Self, fraction: f64) -> Self {
        Self { x: self.x + fraction * (other.x - self.x), y: self.y + fraction * (other.y - self.y) }
    }

    fn angle_to(self, other: Self) -> f64 {
        (other.y - self.y).atan2(other.x - self.x)
    }

    fn distance(self, other: Self) -> f64 {
        (other.x - self.x).hypot(other.y - self.y)
    }

    /// The distance to the nearest of `others`, capped at `max_distance`.
    fn clearance<'a>(self, others: impl IntoIterator<Item = &'a Self>, max_distance: f64) -> f64 {
        others.into_iter().map(|&other| self.distance(other)).fold(max_distance, f64::min)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} {:.1}", self.x, self.y)
    }
}

const ORIGIN: Point = Point { x: 0.0, y: 0.0 };

fn find_argmax<T: Copy>(candidates: impl Iterator<Item = T>, score: impl Fn(T) -> f64) -> T {
    candidates.max_by(|&a, &b| score(a).total_cmp(&score(b))).expect("candidates is not empty")
}

pub(super) struct Layout {
    pub(super) states: Vec<Point>,
    pub(super) actions: Vec<Point>,
    labels: Vec<Point>,
}

impl Layout {
    pub(super) fn new(mdp: &Mdp, pairs: &[(usize, usize)]) -> Self {
        let state_count = mdp.n_states() as f64;
        let radius =
            if state_count < 2.0 { 0.0 } else { (92.0 + 8.0 * state_count) / (PI / state_count).sin() };
        let states: Vec<_> = (0..mdp.n_states())
            .map(|state| ORIGIN.offset_polar(PI + TAU * state as f64 / state_count, radius))
            .collect();
        let mut actions: Vec<Point> = Vec::new();
        for &(state, pair) in pairs {
            let (source, other_outcomes) =
                (states[state], mdp.outcomes(pair).filter(|&(next, _)| next != state));
            // Rotating to the left separates the edges of opposite directions between two states.
            let preferred_angle = match other_outcomes.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((next, _)) => source.angle_to(states[next]) - 0.7,
                None => ORIGIN.angle_to(source) - if state_count == 2.0 { 1.1 } else { 0.0 },
            };
            let rotations = (-12..12).map(|rotation| f64::from(rotation) * TAU / 24.0);
            let clearance = |rotation: f64| {
                source
                    .offset_polar(preferred_angle + rotation, ACTION_DISTANCE)
                    .clearance(states.iter().chain(&actions), 105.0)
            };
            actions.push(source.offset_polar(
                preferred_angle
                    + find_argmax(rotations, |rotation| clearance(rotation) - 8.0 * rotation.abs()),
                ACTION_DISTANCE,
            ));
        }
        Self { states, actions, labels: Vec::new() }
    }

    /// The quadratic Bézier path from an action to a state, the path of its arrowhead, and the position of its
    /// label.
    pub(super) fn place_arrow(
        &mut self,
        action: usize,
        next: usize,
        is_self_loop: bool,
    ) -> (String, String, Point) {
        let (from, to) = (self.actions[action], self.states[next]);
        let get_control_point = |curvature: f64| {
            from.lerp(to, 0.5).offset_polar(from.angle_to(to) + PI / 2.0, curvature * from.distance(to))
        };
        let evaluate_curve = |control_point: Point, fraction: f64| {
            from.lerp(control_point, fraction).lerp(control_point.lerp(to, fraction), fraction)
        };
        let nodes = || self.states.iter().chain(&self.actions);
        let others: Vec<_> =
            nodes().filter(|node| node.distance(from).min(node.distance(to)) > 1.0).collect();
        let curvatures: &[f64] =
            if is_self_loop { &[0.75, -0.75] } else { &[0.0, -0.15, 0.15, -0.3, 0.3, -0.5, 0.5] };
        let control_point = get_control_point(find_argmax(curvatures.iter().copied(), |curvature| {
            let points =
                (1..10).map(|tenth| evaluate_curve(get_control_point(curvature), f64::from(tenth) / 10.0));
            let clearance =
                points.map(|point| point.clearance(others.iter().copied(), 60.0)).fold(60.0, f64::min);
            clearance - 20.0 * curvature.abs()
                + 0.01 * get_control_point(curvature).distance(ORIGIN) * f64::from(is_self_loop)
        }));
        let label = evaluate_curve(
            control_point,
            find_argmax((5..16).map(|step| f64::from(step) / 20.0), |fraction| {
                let point = evaluate_curve(control_point, fraction);
                point.clearance(nodes(), 64.0) + point.clearance(&self.labels, 44.0)
                    - 8.0 * (fraction - 0.5).abs()
            }),
        );
        self.labels.push(label);
        let reverse_angle = to.angle_to(control_point);
        let tip = to.offset_polar(reverse_angle, STATE_RADIUS + 2.0);
        let head = format!(
            "M{tip}L{}L{}z",
            tip.offset_polar(reverse_angle - 0.4, 12.0),
            tip.offset_polar(reverse_angle + 0.4, 12.0)
        );
        (format!("M{from}Q{control_point} {}", tip.offset_polar(reverse_angle, 8.0)), head, label)
    }

    /// The SVG view box (left, top, width, height) that contains all nodes and labels.
    pub(super) fn compute_view_box(&self) -> [f64; 4] {
        let iter_points = || self.states.iter().chain(&self.actions).chain(&self.labels);
        let (x, y) = (
            Scale::from_values(iter_points().map(|point| point.x)),
            Scale::from_values(iter_points().map(|point| point.y)),
        );
        [x.low - 46.0, y.low - 42.0, x.high - x.low + 92.0, y.high - y.low + 84.0].map(f64::round)
    }
}
