//! Runs episodes. The steps of an episode depend on each other, so several episodes are interleaved in lanes to hide
//! memory latency.

use std::array::from_fn;
use std::sync::atomic::{AtomicUsize, Ordering};

use certmdp_linalg::backend::Parallelism;
use rand::Rng;
use rand_pcg::Pcg64Mcg;

use super::policy_sampler::{PolicySampler, unpack_amount_index, unpack_next_state};
use super::{Episodes, Path};
use crate::analysis::{MAX_NUMBERS, Result};
use crate::memory::GrowthGuard;
use crate::{Error, NO_ACTION};

const LANES: usize = 8;
/// Larger sampling tables miss the cache, and use `MANY_LANES` so that more misses overlap.
const MAX_CACHED_OUTCOMES: usize = 1 << 16;
const MANY_LANES: usize = 64;
/// The number of steps that are sampled before their amounts are accumulated.
const BATCH_STEPS: usize = 64;

pub(super) struct EpisodeRunner<'a> {
    pub(super) sampler: &'a PolicySampler<'a>,
    pub(super) episodes: &'a Episodes,
    pub(super) steps: usize,
    /// For each state of an absorbing class, which totals diverge there. Empty if there are no such classes.
    pub(super) absorbing: &'a [Option<&'a [bool]>],
    /// The number of episodes that `steps` ended before they reached a terminal state.
    pub(super) truncated_count: AtomicUsize,
    /// Returns false once the simulation must stop.
    pub(super) should_continue: &'a (dyn Fn() -> bool + Sync),
}

impl EpisodeRunner<'_> {
    /// Each quantity's total in each episode.
    pub(super) fn compute_totals(&self, parallelism: Parallelism) -> Vec<Vec<f64>> {
        let (count, quantity_count) = (self.episodes.count, self.sampler.amounts.len());
        let lanes = if self.sampler.outcome_sampler.len() > MAX_CACHED_OUTCOMES { MANY_LANES } else { LANES };
        let block_size = LANES * ((1 << 13) / self.steps.clamp(16, 1 << 10));
        let block_size =
            block_size.min(count.div_ceil(64).max(self.min_block_size())).next_multiple_of(lanes);
        let mut rows = vec![0.0; count * quantity_count];
        parallelism.for_each(rows.chunks_mut(block_size * quantity_count).enumerate(), |(k, mut rows)| {
            if !(self.should_continue)() {
                return;
            }
            let mut first_episode = k * block_size;
            while !rows.is_empty() && (self.steps < 1 << 10 || (self.should_continue)()) {
                let episode_count = match lanes.min(rows.len() / quantity_count) {
                    MANY_LANES => self.accumulate_totals::<MANY_LANES>(first_episode, rows),
                    LANES.. => self.accumulate_totals::<LANES>(first_episode, rows),
                    _ => self.accumulate_totals::<1>(first_episode, rows),
                };
                (first_episode, rows) =
                    (first_episode + episode_count, &mut rows[episode_count * quantity_count..]);
            }
        });
        (0..quantity_count)
            .map(|quantity| rows[quantity..].iter().step_by(quantity_count).copied().collect())
            .collect()
    }

    /// The minimum number of episodes that justifies a parallel task.
    fn min_block_size(&self) -> usize {
        ((1 << 14) / self.steps.max(1)).max(1)
    }

    /// Runs `N` episodes, writes their totals to the first `N` rows, and returns `N`.
    fn accumulate_totals<const N: usize>(&self, first_episode: usize, rows: &mut [f64]) -> usize {
        let discount = if self.episodes.geometric { 1.0 } else { self.episodes.discount };
        let (quantity_count, mut weight, mut weights) = (self.sampler.amounts.len(), 1.0, [0.0; BATCH_STEPS]);
        let (initial_states, final_states) =
            self.run_lanes::<N>(first_episode, |packed_outcomes, remaining_steps| {
                for slot in &mut weights[..packed_outcomes.len()] {
                    (*slot, weight) = (weight, if weight > 1e-200 { weight * discount } else { 0.0 });
                }
                let common_steps =
                    remaining_steps.iter().fold(packed_outcomes.len(), |common_steps, &remaining_steps| {
                        common_steps.min(remaining_steps)
                    });
                for (quantity, amounts) in self.sampler.amounts.iter().enumerate() {
                    let mut sums = [0.0; N];
                    for (packed_outcomes, weight) in packed_outcomes[..common_steps].iter().zip(&weights) {
                        (0..N).for_each(|lane| {
                            sums[lane] += weight * amounts[unpack_amount_index(packed_outcomes[lane])]
                        });
                    }
                    for lane in 0..N {
                        for step in common_steps..packed_outcomes.len().min(remaining_steps[lane]) {
                            sums[lane] +=
                                weights[step] * amounts[unpack_amount_index(packed_outcomes[step][lane])];
                        }
                        rows[lane * quantity_count + quantity] += sums[lane];
                    }
                }
                true
            });
        let (mdp, mut truncated_count) = (self.sampler.mdp, 0);
        let weighted_terminal_values =
            self.episodes.terminal_values.as_ref().map(|values| (values, discount.powf(self.steps as f64)));
        for (row, start, final_state) in
            itertools::izip!(rows.chunks_mut(quantity_count), initial_states, final_states)
        {
            if let Some(quantity) = self.sampler.value_quantity {
                row[quantity_count - 1] += quantity.get_initial_amount(mdp, start);
            }
            let Some(final_state) = final_state else { continue };
            row[0] += weighted_terminal_values.map_or(0.0, |(values, weight)| weight * values[final_state]);
            truncated_count += usize::from(self.episodes.steps.is_some() && !mdp.is_terminal(final_state));
            for (total, &is_divergent) in
                row.iter_mut().zip(self.get_divergence(final_state).unwrap_or_default())
            {
                *total = if is_divergent { f64::NAN } else { *total };
            }
        }
        if truncated_count > 0 {
            self.truncated_count.fetch_add(truncated_count, Ordering::Relaxed);
        }
        N
    }

    fn get_divergence(&self, state: usize) -> Option<&[bool]> {
        *self.absorbing.get(state)?
    }

    /// `stored_count` counts the numbers in all paths, and `guard` checks the memory that they take.
    pub(super) fn record_path(
        &self,
        episode: usize,
        stored_count: &mut usize,
        guard: &mut GrowthGuard,
    ) -> Result<Path> {
        let (sampler, mut path, mut status) = (self.sampler, Path::default(), Ok(()));
        let count_numbers = |path: &Path| *stored_count + 16 + path.states.len() + path.amounts.len();
        let mut check_size = |count: usize| -> Result<()> {
            if count > MAX_NUMBERS {
                let message = format!(
                    "the paths would hold more than {MAX_NUMBERS} numbers; keep fewer, or take fewer steps"
                );
                return Err(Error::too_large(message).into());
            }
            Ok(guard.check(8 * count, || "keeping these paths".into())?)
        };
        let (start, _) = self.run_lanes::<1>(episode, |packed_outcomes, [remaining_steps]| {
            let steps = packed_outcomes.iter().take(remaining_steps).map(|&[packed_outcome]| {
                (unpack_next_state(packed_outcome), unpack_amount_index(packed_outcome))
            });
            for (next, amount_index) in
                steps.take_while(|&(_, amount_index)| sampler.actions[amount_index] != NO_ACTION)
            {
                path.states.push(next as u32);
                path.actions.push(sampler.actions[amount_index]);
                path.amounts.extend(sampler.amounts.iter().map(|amounts| amounts[amount_index]));
            }
            status = check_size(count_numbers(&path));
            status.is_ok()
        });
        path.states.insert(0, start[0] as u32);
        *stored_count = count_numbers(&path);
        status.map(|()| path)
    }

    /// Runs `N` episodes. Returns their initial states, and the final states of those that geometric stopping did
    /// not end. `consume_batch` receives each batch of packed outcomes and each episode's remaining steps, and
    /// returns whether to continue.
    #[inline(always)]
    fn run_lanes<const N: usize>(
        &self,
        first_episode: usize,
        mut consume_batch: impl FnMut(&[[u64; N]], [usize; N]) -> bool,
    ) -> ([usize; N], [Option<usize>; N]) {
        let PolicySampler { mdp, outcome_sampler, choices, action_sampler, stage_stride, .. } = self.sampler;
        let [mut initial_streams, mut action_streams, mut outcome_streams]: [[Pcg64Mcg; N]; 3] =
            from_fn(|stream_index| {
                from_fn(|lane| seed_stream(self.episodes.seed, first_episode + lane, stream_index))
            });
        let initial_states: [usize; N] =
            from_fn(|lane| self.sampler.sample_initial_state(initial_streams[lane].next_u64()));
        let lifetimes: [usize; N] = from_fn(|lane| self.sample_lifetime(initial_streams[lane].next_u64()));
        let mut end_periods = lifetimes.map(|lifetime| lifetime.min(self.steps));
        let (mut states, mut packed_outcomes, mut period) = (initial_states, [[0; N]; BATCH_STEPS], 0);
        let may_end = !mdp.transitions.terminals.is_empty() || !self.absorbing.is_empty();
        let has_ended = |state: usize| mdp.is_terminal(state) || self.get_divergence(state).is_some();
        while let Some(remaining_steps) = end_periods
            .iter()
            .max()
            .map(|end| end.saturating_sub(period))
            .filter(|&remaining_steps| remaining_steps > 0)
        {
            // Start with short batches, as many episodes terminate within a few steps.
            let packed_outcomes = &mut packed_outcomes
                [..remaining_steps.min(BATCH_STEPS).min(if may_end { period.max(8) } else { BATCH_STEPS })];
            for (step, packed_outcomes) in packed_outcomes.iter_mut().enumerate() {
                let choices = &choices[(period + step) * stage_stride..];
                if let Some((choice_sampler, by_state)) = action_sampler {
                    let uniforms = from_fn(|lane| action_streams[lane].next_u64());
                    states = choice_sampler
                        .sample(from_fn(|lane| by_state[states[lane]]), uniforms)
                        .map(|choice| choice as usize);
                }
                let uniforms = from_fn(|lane| outcome_streams[lane].next_u64());
                *packed_outcomes = outcome_sampler.sample(from_fn(|lane| choices[states[lane]]), uniforms);
                states = from_fn(|lane| unpack_next_state(packed_outcomes[lane]));
            }
            let is_requested =
                consume_batch(packed_outcomes, end_periods.map(|end| end.saturating_sub(period)));
            period += packed_outcomes.len();
            if !is_requested || (period % (16 * BATCH_STEPS) == 0 && !(self.should_continue)()) {
                break;
            }
            (0..N).filter(|&lane| may_end && has_ended(states[lane])).for_each(|lane| end_periods[lane] = 0);
        }
        (
            initial_states,
            from_fn(|lane| {
                (!self.episodes.geometric || lifetimes[lane] > self.steps).then_some(states[lane])
            }),
        )
    }

    /// Samples the geometric number of periods of an episode from the uniform `bits`.
    fn sample_lifetime(&self, bits: u64) -> usize {
        if !self.episodes.geometric {
            return usize::MAX;
        }
        let uniform = ((bits >> 11) as f64 + 0.5) / 2f64.powi(53);
        ((uniform.ln() / self.episodes.discount.ln()) as usize).saturating_add(1)
    }
}

/// Hashing with the SplitMix64 mixer decorrelates the streams of adjacent seeds and episodes.
fn seed_stream(seed: u64, episode: usize, stream_index: usize) -> Pcg64Mcg {
    let mix = |mut bits: u64| {
        bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    let high = mix(mix(seed) ^ (3 * episode + stream_index) as u64);
    Pcg64Mcg::new(u128::from(high) << 64 | u128::from(mix(high ^ seed)))
}
