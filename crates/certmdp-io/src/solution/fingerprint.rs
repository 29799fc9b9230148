//! A digest of the parts of a model that determine its solution.

use std::fmt;

use certmdp::{Labels, Mdp, Sense, Share};
use xxhash_rust::xxh3::xxh3_128;

/// A digest of a model's sense, transitions, rewards and action names. It displays as 32
/// hexadecimal digits.
///
/// It identifies the model of a saved solution, but is not cryptographic. It is a wrapping sum over
/// the pairs, so it is independent of the order of actions, and the digests of a model's shares sum
/// to the digest of the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint(pub u128);

impl Fingerprint {
    /// The fingerprint of a complete model.
    pub fn of(mdp: &Mdp) -> Self {
        let mut sum = DigestAccumulator::new(mdp.labels(), Some((mdp.sense(), mdp.n_states())));
        // Cache the row digests, since many pairs may share one long row.
        let mut rows = vec![None; if mdp.n_rows() < mdp.n_pairs() { mdp.n_rows() } else { 0 }];
        for state in 0..mdp.n_states() {
            for pair in mdp.available_pairs(state) {
                let row = match rows.get_mut(mdp.row(pair)) {
                    Some(cached) => *cached.get_or_insert_with(|| sum.hash_row(mdp.outcomes(pair))),
                    None => sum.hash_row(mdp.outcomes(pair)),
                };
                let timing = mdp.timing().map(|timing| [timing.speed, mdp.rate_and_lump(pair).1]);
                sum.add(state, mdp.action(pair), (row, mdp.reward(pair)), timing);
            }
        }
        Self(sum.total)
    }

    /// The contribution of one share. Only the action names of `labels` are used.
    pub fn of_share(share: &Share, labels: &Labels) -> Self {
        let mut sum = DigestAccumulator::new(
            labels,
            share.states().contains(&0).then_some((share.sense(), share.n_states())),
        );
        for state in share.states() {
            for (action, reward, outcomes) in share.pairs(state) {
                let row = sum.hash_row(outcomes);
                sum.add(state, action, (row, reward), None);
            }
        }
        Self(sum.total)
    }
}

impl std::iter::Sum for Fingerprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self(parts.fold(0, |total, part| total.wrapping_add(part.0)))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

struct DigestAccumulator<'a> {
    labels: &'a Labels,
    total: u128,
    bytes: Vec<u8>,
}

impl<'a> DigestAccumulator<'a> {
    /// `model_header` has the sense and the number of states. It is set only for the share with
    /// state 0.
    fn new(labels: &'a Labels, model_header: Option<(Sense, usize)>) -> Self {
        let total = model_header
            .map_or(0, |(sense, n_states)| xxh3_128(format!("{} {n_states}", sense.noun()).as_bytes()));
        Self { labels, total, bytes: Vec::new() }
    }

    fn hash_row(&mut self, outcomes: impl Iterator<Item = (usize, f64)>) -> u128 {
        self.bytes.clear();
        for (next, probability) in outcomes {
            self.bytes.extend((next as u32).to_le_bytes());
            self.bytes.extend(probability.to_le_bytes());
        }
        xxh3_128(&self.bytes)
    }

    fn add(
        &mut self,
        state: usize,
        action: Option<usize>,
        (row, reward): (u128, f64),
        timing: Option<[f64; 2]>,
    ) {
        let bytes = &mut self.bytes;
        bytes.clear();
        bytes.extend(row.to_le_bytes());
        bytes.extend((state as u32).to_le_bytes());
        bytes.extend(reward.to_le_bytes());
        timing.into_iter().flatten().for_each(|number| bytes.extend(number.to_le_bytes()));
        if let Some(action) = action {
            bytes.push(b':');
            match &self.labels.action_names {
                Some(_) => bytes.extend(self.labels.action_name(action).as_bytes()),
                None => bytes.extend(itoa::Buffer::new().format(action).as_bytes()),
            }
        }
        self.total = self.total.wrapping_add(xxh3_128(bytes));
    }
}
