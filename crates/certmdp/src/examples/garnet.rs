use certmdp_linalg::backend::{Parallelism, zeros};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::parameters::{DISCOUNT, example};
use super::{MAX_PAIRS, check_pair_count};
use crate::interrupt::InterruptToken;
use crate::{Labels, Mdp, ModelError, Options, Size};

example! {
    /// A random model of any size, in which each action leads to a few states drawn at random.
    ///
    /// A pair's next states are distinct, and their probabilities are uniform weights divided by their sum.
    /// Rewards are uniform between 0 and 1.
    Garnet = "garnet" {
        /// The number of states.
        states: usize = 1000 => 1..=MAX_PAIRS,
        /// The number of actions in each state.
        actions: usize = 5 => 1..=MAX_PAIRS,
        /// The number of next states of each action.
        successors: usize = 10 => 1..=MAX_PAIRS,
        /// The same seed gives the same model, on any number of cores.
        seed: u64 = 0 => ..,
        /// The discount factor stored with the model.
        discount: f64 = 0.99 => DISCOUNT,
    }
}

/// The number of probabilities drawn from one random stream. Changing it changes every generated model.
const PROBABILITIES_PER_STREAM: usize = 1 << 18;

impl Garnet {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let Self { states: n_states, actions: n_actions, successors: successor_count, .. } = *self;
        if successor_count > n_states {
            return Err(ModelError::new(format!(
                "{n_states} states cannot give {successor_count} different successors; set successors to at most {n_states}"
            )));
        }
        check_pair_count(n_states as f64 * n_actions as f64, "states or actions")?;
        let n_pairs = n_states * n_actions;
        Size { states: n_states, pairs: n_pairs, nonzeros: n_pairs * successor_count }.check()?;
        let (mut rewards, mut columns, mut weights) = (
            zeros::<f64>(n_pairs),
            zeros::<u32>(n_pairs * successor_count),
            zeros::<f64>(n_pairs * successor_count),
        );

        let (mut seeds, block_size) =
            (Pcg64Mcg::seed_from_u64(self.seed), PROBABILITIES_PER_STREAM.div_ceil(successor_count));
        let rows = columns
            .chunks_mut(block_size * successor_count)
            .zip(weights.chunks_mut(block_size * successor_count));
        let jobs = rewards.chunks_mut(block_size).zip(rows).map(|job| (Pcg64Mcg::from_rng(&mut seeds), job));
        let interrupt = InterruptToken::for_current_thread();
        Parallelism::ALL.for_each(jobs, |(mut rng, (rewards, (columns, weights)))| {
            if interrupt.check().is_err() {
                return;
            }
            rewards.fill_with(|| rng.random());
            weights.fill_with(|| 1.0 - rng.random::<f64>());
            columns
                .chunks_mut(successor_count)
                .for_each(|row| sample_distinct_states(row, n_states as u32, &mut rng));
        });
        interrupt.check()?;

        let starts: Vec<usize> = (0..=n_pairs).map(|pair| pair * successor_count).collect();
        let (states, actions): (Vec<u32>, Vec<u32>) =
            (0..n_pairs as u32).map(|pair| (pair / n_actions as u32, pair % n_actions as u32)).unzip();
        let labels = Labels { discount: Some(self.discount), ..Labels::default() };
        let options = Options { normalize: true, labels, ..Options::default() };
        let pairs = (states[..].into(), actions[..].into());
        Mdp::from_entries(n_states, pairs, &rewards, (&starts, &mut (columns, weights)), options)
    }
}

/// Fills `row` with a uniformly random set of distinct states, in increasing order.
fn sample_distinct_states(row: &mut [u32], n_states: u32, rng: &mut Pcg64Mcg) {
    let successor_count = row.len();
    if 8 * successor_count > n_states as usize {
        // Rejection would be frequent, so use selection sampling (Knuth's Algorithm S).
        let mut selected_count = 0;
        for state in 0..n_states {
            if rng.random_range(0..n_states - state) < (successor_count - selected_count) as u32 {
                row[selected_count] = state;
                selected_count += 1;
            }
        }
        return;
    }
    row.fill_with(|| rng.random_range(0..n_states));
    let mut has_duplicates = true;
    while std::mem::take(&mut has_duplicates) {
        row.sort_unstable();
        for k in 1..successor_count {
            if row[k - 1] == row[k] {
                row[k - 1] = rng.random_range(0..n_states);
                has_duplicates = true;
            }
        }
    }
}
