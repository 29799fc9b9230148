//! The communication pattern of a halo exchange: the entries that a rank sends and receives.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Exchange, RemoteIndexSet, all_gather};

/// Global indices, grouped by rank.
struct IndexList {
    indices: Vec<u32>,
    counts_by_rank: Vec<usize>,
}

/// Splits `items` into one message for each rank whose count is not 0.
fn split_messages<'a, T: Pod>(
    counts_by_rank: &[usize],
    mut items: &'a mut [T],
) -> Vec<(usize, &'a mut [u8])> {
    let ranks = counts_by_rank.iter().enumerate().filter(|(_, count)| **count > 0);
    ranks
        .map(|(rank, &count)| (rank, cast_slice_mut(items.split_off_mut(..count).unwrap_or_default())))
        .collect()
}

/// The halo of one rank, with its buffers.
pub struct Halo<'a> {
    pub(super) exchange: &'a dyn Exchange,
    pub(super) local_range: Range<usize>,
    pub(super) global_count: usize,
    sends: IndexList,
    receives: IndexList,
    /// The entries to send, followed by those received.
    message_buffer: Mutex<Vec<u64>>,
    /// One entry for each global index. Pages outside the local range and the halo are never touched.
    pub(super) global_buffer: Mutex<Vec<f64>>,
}

impl<'a> Halo<'a> {
    /// Collective. `partition` maps a rank to its part of `0..global_count`; the parts are consecutive.
    pub fn new(
        exchange: &'a dyn Exchange,
        global_count: usize,
        partition: impl Fn(usize) -> Range<usize>,
        remote_indices: RemoteIndexSet,
    ) -> Self {
        let (rank, rank_count) = (exchange.rank(), exchange.ranks());
        let mut receive_indices = remote_indices.into_indices();
        let count_below = |end: usize| receive_indices.partition_point(|&index| (index as usize) < end);
        let ranges = (0..rank_count).map(&partition);
        let receive_counts =
            Vec::from_iter(ranges.map(|range| count_below(range.end) - count_below(range.start)));
        let send_counts =
            Vec::from_iter(all_gather(exchange, &receive_counts).into_iter().skip(rank).step_by(rank_count));
        let mut send_indices = vec![0; send_counts.iter().sum()];
        send_and_receive(
            exchange,
            split_messages(&receive_counts, &mut receive_indices),
            split_messages(&send_counts, &mut send_indices),
        );
        Self {
            exchange,
            local_range: partition(rank),
            global_count,
            message_buffer: Mutex::new(vec![0; send_indices.len() + receive_indices.len()]),
            sends: IndexList { indices: send_indices, counts_by_rank: send_counts },
            receives: IndexList { indices: receive_indices, counts_by_rank: receive_counts },
            global_buffer: Mutex::new(bytemuck::zeroed_vec(global_count)),
        }
    }

    /// The size of the pages that the halo entries occupy in a global `f64` vector.
    pub(super) fn count_bytes(&self) -> usize {
        const PAGE: usize = 4096;
        PAGE * self.receives.indices.chunk_by(|a, b| 8 * *a as usize / PAGE == 8 * *b as usize / PAGE).count()
    }

    /// The global indices of the halo entries.
    pub(super) fn indices(&self) -> impl Iterator<Item = usize> {
        self.receives.indices.iter().map(|&index| index as usize)
    }

    /// Sends the entries that `read_local(global, index)` returns, and stores the received ones in `global`.
    pub(super) fn update<T: Pod>(&self, global: &mut [T], read_local: impl Fn(&[T], usize) -> T) {
        let (Self { sends, receives, .. }, mut buffer) = (self, lock_buffer(&self.message_buffer));
        let (outgoing, incoming) = cast_slice_mut::<u64, T>(&mut buffer).split_at_mut(sends.indices.len());
        outgoing
            .iter_mut()
            .zip(&sends.indices)
            .for_each(|(slot, &index)| *slot = read_local(global, index as usize));
        send_and_receive(
            self.exchange,
            split_messages(&sends.counts_by_rank, outgoing),
            split_messages(&receives.counts_by_rank, incoming),
        );
        incoming.iter().zip(&receives.indices).for_each(|(&value, &index)| global[index as usize] = value);
    }
}

fn send_and_receive(
    exchange: &dyn Exchange,
    sends: Vec<(usize, &mut [u8])>,
    mut receives: Vec<(usize, &mut [u8])>,
) {
    let sends: Vec<(usize, &[u8])> =
        sends.into_iter().map(|(rank, bytes)| (rank, cast_slice(bytes))).collect();
    exchange.trade(&sends, &mut receives);
}

/// Ignores poisoning: the buffers are scratch space and have no invariant.
pub(super) fn lock_buffer<T>(buffer: &Mutex<T>) -> MutexGuard<'_, T> {
    buffer.lock().unwrap_or_else(PoisonError::into_inner)
}
