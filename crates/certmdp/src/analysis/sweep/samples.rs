//! The solutions near a flip, from which its location and the values there are predicted.
//!
//! Between flips, the advantage of one action over another is a smooth function of the parameter, so interpolation
//! finds its root in a few solves. Only a solve decides on which side of the flip a probe lies.

use std::ops::Range;

use super::super::differences::Lookahead;
use super::incumbent::{ActionSwitch, SolvedPoint};
use crate::Objective;

/// The number of probes that are stored.
const MAX_PROBES: usize = 3;
/// The minimum distance between probes, in units of the precision. Closer probes give slopes that are mostly solver
/// error.
const MIN_PROBE_SEPARATION: f64 = 1000.0;

pub(super) struct Samples<'a> {
    /// The solutions at the two ends of the interval.
    ends: [&'a SolvedPoint; 2],
    probes: Vec<SolvedPoint>,
    precision: f64,
}

impl<'a> Samples<'a> {
    pub(super) fn new(ends: [&'a SolvedPoint; 2], precision: f64) -> Self {
        Self { ends, probes: Vec::new(), precision }
    }

    pub(super) fn add(&mut self, probe: SolvedPoint) {
        self.probes.retain(|other| {
            (other.parameter - probe.parameter).abs() > MIN_PROBE_SEPARATION * self.precision
        });
        self.probes.drain(..self.probes.len().saturating_sub(MAX_PROBES - 1));
        self.probes.push(probe);
    }

    fn iter_samples(&self) -> impl Iterator<Item = &SolvedPoint> {
        self.ends.into_iter().chain(&self.probes)
    }

    /// The two samples nearest to `parameter`, the nearer first.
    pub(super) fn find_nearest_two(&self, parameter: f64) -> [&SolvedPoint; 2] {
        let distance = |sample: &SolvedPoint| (sample.parameter - parameter).abs();
        let mut samples = Vec::from_iter(self.iter_samples());
        samples.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        [samples[0], samples[1]]
    }

    /// The parameter at which to probe for the first of `switches`, which all occur between `low` and `high`.
    pub(super) fn predict_flip(
        &self,
        switches: &[ActionSwitch],
        Range { start: low, end: high }: Range<f64>,
    ) -> Option<f64> {
        let roots = switches.iter().filter_map(|switch| self.estimate_root(switch));
        let first = roots.filter(|root| (low - self.precision..high + self.precision).contains(root));
        let root = first.min_by(f64::total_cmp)?.clamp(low, high);
        // Overshooting the root slightly moves the far end of the bracket too, so two accurate predictions close it.
        let prediction = root + self.precision * if root - low < high - root { 0.45 } else { -0.45 };
        (low < prediction && prediction < high).then_some(prediction)
    }

    /// Whether the new action is clearly worse at or below `low`, so that the two Q-values cross rather than tie.
    pub(super) fn is_crossing(&self, switch: &ActionSwitch, low: f64) -> bool {
        let is_worse = |sample: &SolvedPoint| {
            !sample.solution.objective.is_undiscounted()
                && compute_advantage(sample, switch)
                    .is_some_and(|advantage| advantage < -sample.get_tie_tolerance(switch.state))
        };
        self.iter_samples().any(|sample| sample.parameter <= low && is_worse(sample))
    }

    /// The root of the advantage, by inverse quadratic interpolation through the three samples in which it is
    /// smallest.
    fn estimate_root(&self, switch: &ActionSwitch) -> Option<f64> {
        let point = |sample: &SolvedPoint| Some((compute_advantage(sample, switch)?, sample.parameter));
        let mut points = Vec::from_iter(self.iter_samples().filter_map(point));
        points.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        let [(y0, x0), (y1, x1), ref rest @ ..] = points[..] else { return None };
        let slope = (x1 - x0) / (y1 - y0);
        let curvature = rest.first().map_or(0.0, |&(y2, x2)| ((x2 - x1) / (y2 - y1) - slope) / (y2 - y0));
        Some(x0 - y0 * (slope - y1 * curvature))
    }
}

/// How much better the new action is than the old.
fn compute_advantage(
    SolvedPoint { mdp, solution, .. }: &SolvedPoint,
    &ActionSwitch { state, before, after }: &ActionSwitch,
) -> Option<f64> {
    let lookahead = (state < mdp.n_states()).then(|| Lookahead::new(mdp, solution, 0))?;
    let compute_regret = |action: usize| Some(lookahead.compute_regret(state, mdp.find_pair(state, action)?));
    Some(compute_regret(before)? - compute_regret(after)?).filter(|advantage| advantage.is_finite())
}

/// Initial values: interpolated linearly between two neighbours, or else those of the first.
pub(super) fn predict_initial_values(
    neighbors: &[&SolvedPoint],
    parameter: f64,
    n_states: usize,
) -> Option<Vec<f64>> {
    let is_compatible = |neighbors: &&SolvedPoint| {
        neighbors.mdp.n_states() == n_states
            && matches!(neighbors.solution.objective, Objective::Discounted(_))
    };
    let mut neighbors = neighbors.iter().copied().filter(is_compatible);
    let first = neighbors.next()?;
    let interpolated = neighbors.next().map(|second| {
        let fraction = (parameter - first.parameter) / (second.parameter - first.parameter);
        let pairs = first.solution.values.iter().zip(&second.solution.values);
        Vec::from_iter(pairs.map(|(first, second)| first + fraction * (second - first)))
    });
    interpolated
        .filter(|values| first.mdp.check_values(values).is_ok())
        .or_else(|| Some(first.solution.values.clone()))
}
