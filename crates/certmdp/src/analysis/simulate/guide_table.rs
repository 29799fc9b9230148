//! Guide-table sampling (Chen and Asau, 1974): inverse-CDF sampling in expected constant time. The top bits of a
//! uniform number index a table that gives the starting position of a linear search.

use std::array::from_fn;

use certmdp_linalg::backend::{prefetch, zeros};

/// The tables of many discrete distributions. A uniform `u64` selects the first outcome whose cumulative
/// probability, scaled to 2^64, is at least that number.
#[derive(Default)]
pub(super) struct GuideTableSampler {
    /// A scaled cumulative probability and its payload, adjacent so that they share a cache line.
    cdf_entries: Vec<[u64; 2]>,
    guides: Vec<u32>,
}

/// A distribution with at most this many outcomes stores its guide table inline, which saves a cache miss.
const MAX_INLINE_ENTRIES: usize = 16;

/// A handle to one distribution, with `2^(64 - shift)` guides. A guide counts the entries whose thresholds lie in
/// earlier buckets.
#[derive(Clone, Copy, Default)]
pub(super) struct Distribution {
    first_entry: u32,
    shift: u32,
    /// The inline guide table, with four bits per guide, or else the offset of the table in the sampler's `guides`.
    guides: u64,
}

impl GuideTableSampler {
    /// Reserves huge pages for distributions of these sizes, as sampling accesses them at random.
    pub(super) fn with_capacity(sizes: impl Iterator<Item = usize> + Clone) -> Self {
        let (mut cdf_entries, mut guides) =
            (zeros(sizes.clone().sum()), zeros(sizes.map(count_guides).sum()));
        cdf_entries.clear();
        guides.clear();
        Self { cdf_entries, guides }
    }

    /// The total number of outcomes.
    pub(super) fn len(&self) -> usize {
        self.cdf_entries.len()
    }

    /// Adds a distribution of (probability, payload) pairs. The probabilities must be positive and sum to about 1.
    pub(super) fn add(&mut self, outcomes: impl Iterator<Item = (f64, u64)>) -> Distribution {
        let (first_entry, mut sum) = (self.cdf_entries.len(), 0.0);
        self.cdf_entries.extend(outcomes.map(|(p, payload)| {
            sum += p;
            [(sum * 2f64.powi(64)) as u64, payload]
        }));
        let new_entries = &mut self.cdf_entries[first_entry..];
        new_entries.last_mut().expect("a distribution has at least one outcome")[0] = u64::MAX;
        if new_entries.len() <= MAX_INLINE_ENTRIES {
            // An entry increments the guide of every later bucket. The last entry has none, so no guide exceeds 15.
            let compute_guide_increments =
                |[threshold, _]: &[u64; 2]| 0x1111_1111_1111_1110 << (4 * (threshold >> 60));
            return Distribution {
                first_entry: first_entry as u32,
                shift: 60,
                guides: new_entries.iter().map(compute_guide_increments).sum(),
            };
        }
        let (start, guide_count) = (self.guides.len(), count_guides(new_entries.len()));
        let distribution = Distribution {
            first_entry: first_entry as u32,
            shift: 64 - guide_count.ilog2(),
            guides: start as u64,
        };
        self.guides.resize(start + guide_count, 0);
        let (guides, mut count) = (&mut self.guides[start..], 0);
        new_entries.iter().for_each(|[threshold, _]| guides[(threshold >> distribution.shift) as usize] += 1);
        guides.iter_mut().for_each(|guide| (*guide, count) = (count, count + *guide));
        distribution
    }

    /// Samples a payload from each of `N` distributions. No branch separates the first table reads, so their cache
    /// misses overlap.
    #[inline(always)]
    pub(super) fn sample<const N: usize>(
        &self,
        distributions: [Distribution; N],
        uniforms: [u64; N],
    ) -> [u64; N] {
        let mut positions = [0; N];
        for k in 0..N {
            let (Distribution { first_entry, shift, guides }, uniform) = (distributions[k], uniforms[k]);
            positions[k] = first_entry as usize
                + match shift {
                    60 => (guides >> (4 * (uniform >> 60)) & 15) as usize,
                    _ => self.guides[(guides + (uniform >> shift)) as usize] as usize,
                };
            prefetch(&self.cdf_entries, positions[k]);
            prefetch(&self.cdf_entries, positions[k] + 3);
        }
        // After one branchless step, the search loop rarely iterates, and is well predicted.
        for (position, &uniform) in positions.iter_mut().zip(&uniforms) {
            *position += usize::from(self.cdf_entries[*position][0] < uniform);
        }
        from_fn(|k| {
            while self.cdf_entries[positions[k]][0] < uniforms[k] {
                positions[k] += 1;
            }
            self.cdf_entries[positions[k]][1]
        })
    }
}

/// The size of a distribution's table in the shared `guides`.
fn count_guides(entry_count: usize) -> usize {
    if entry_count <= MAX_INLINE_ENTRIES { 0 } else { (2 * entry_count).next_power_of_two() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_follow_the_cdf() {
        let (mut sampler, probabilities) =
            (GuideTableSampler::default(), [0.001, 0.002, 0.003, 0.6, 0.004, 0.39]);
        sampler.add([(1.0, 0)].into_iter());
        let distribution = sampler.add(probabilities.into_iter().zip(1..));
        let mut counts = [0; 6];
        let uniforms = (0..1000).map(|k| k * (u64::MAX / 1000) + u64::MAX / 2000);
        let samples: Vec<_> =
            uniforms.map(|uniform| sampler.sample([distribution], [uniform])[0] as usize).collect();
        samples.iter().for_each(|sample| counts[sample - 1] += 1);
        assert!(samples.is_sorted());
        assert_eq!(counts, [1, 2, 3, 600, 4, 390]);
        assert_eq!(
            [0, u64::MAX].map(|uniform| sampler.sample([distribution], [uniform])[0] as usize),
            [1, 6]
        );
    }

    #[test]
    fn inline_and_shared_guide_tables_agree() {
        for len in [MAX_INLINE_ENTRIES as u64, MAX_INLINE_ENTRIES as u64 + 1, 100] {
            // All entries but the last fall into the first bucket.
            let (mut sampler, step) = (GuideTableSampler::default(), 1 << 44);
            let distribution = sampler
                .add((1..=len).map(|payload| (if payload < len { 2f64.powi(-20) } else { 1.0 }, payload)));
            assert!(
                (1..=len).all(|payload| sampler.sample([distribution], [payload * step - 1]) == [payload])
            );
            assert_eq!(sampler.sample([distribution; 2], [1 << 60, u64::MAX]), [len; 2]);
        }
    }
}
