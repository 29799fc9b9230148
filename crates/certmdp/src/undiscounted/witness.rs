//! The input and the output of an undiscounted proof.

use certmdp_linalg::backend::zeros;

use super::multiword::MultiwordVector;
use super::reduction::build_default_policy;
use crate::{Layer, Mdp};

/// Values and hitting times, by state. Hitting times that prove nothing are recomputed.
#[derive(Clone)]
pub(super) struct Witness {
    pub(super) point: MultiwordVector,
    pub(super) hitting_times: Vec<f64>,
    /// The witness of the aggregated problem, if that gave the upper bounds.
    pub(super) upper: Option<Box<Witness>>,
}

impl Witness {
    pub(super) fn new(values: Vec<f64>) -> Self {
        Self { hitting_times: zeros(values.len()), point: MultiwordVector::new(values), upper: None }
    }

    fn word_count(&self) -> usize {
        self.upper.as_ref().map_or(0, |upper| upper.word_count()).max(self.point.word_count())
    }

    /// The layers of a certificate: the words of `potential` under the average criterion, the words of the values,
    /// the hitting times, and the last two again for `upper`. All values have the same word count.
    pub(super) fn into_layers(self, potential: Option<MultiwordVector>) -> Vec<Layer> {
        let word_count = self.word_count().max(potential.as_ref().map_or(0, MultiwordVector::word_count));
        let mut vectors: Vec<_> =
            potential.into_iter().flat_map(|point| point.into_words(word_count)).collect();
        let mut next = Some(self);
        while let Some(witness) = next {
            vectors.extend(witness.point.into_words(word_count).chain([witness.hitting_times]));
            next = witness.upper.map(|upper| *upper);
        }
        vectors.into_iter().map(|centred| Layer { offset: 0.0, centred }).collect()
    }

    /// The inverse of [`Self::into_layers`]. The layer count is even if and only if `upper` is present.
    pub(super) fn from_layers(
        layers: &[Vec<f64>],
        has_potential: bool,
    ) -> Option<(Self, Option<MultiwordVector>)> {
        let witness_count = 2 - layers.len() % 2;
        let point_count = witness_count + usize::from(has_potential);
        let word_count = layers.len().checked_sub(witness_count)? / point_count;
        if word_count < 2
            || !word_count.is_power_of_two()
            || point_count * word_count + witness_count != layers.len()
        {
            return None;
        }
        let (potential, layers) = layers.split_at(if has_potential { word_count } else { 0 });
        let witness = layers.chunks(word_count + 1).rev().fold(None, |upper: Option<Self>, layers| {
            let (point, hitting_times) =
                (MultiwordVector::from_words(&layers[..word_count]), layers[word_count].clone());
            Some(Self { point, hitting_times, upper: upper.map(Box::new) })
        });
        Some((witness?, has_potential.then(|| MultiwordVector::from_words(potential))))
    }
}

/// Proven bounds on a quantity to maximise, and a policy that attains the lower ones.
pub(super) struct Bounds {
    pub(super) values: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
    pub(super) policy: Vec<u32>,
    pub(super) loss: f64,
    pub(super) residual: f64,
}

impl Bounds {
    /// The result of a solve that was stopped before it proved anything.
    pub(super) fn unbounded(mdp: &Mdp) -> Self {
        let [values, lower, upper] =
            [0.0, f64::NEG_INFINITY, f64::INFINITY].map(|value| vec![value; mdp.n_states()]);
        Self {
            values,
            lower,
            upper,
            policy: build_default_policy(mdp),
            loss: f64::INFINITY,
            residual: f64::INFINITY,
        }
    }

    /// A bound on the largest error of `values`, as estimates of the bounded quantity.
    pub(super) fn compute_error_bound(&self, values: &[f64]) -> f64 {
        let gap = |high: f64, low: f64| if high == low { 0.0 } else { (high - low).next_up() };
        let errors = itertools::izip!(values, &self.lower, &self.upper)
            .map(|(&value, &lower, &upper)| gap(value, lower).max(gap(upper, value)));
        errors.fold(0.0, f64::max)
    }
}
