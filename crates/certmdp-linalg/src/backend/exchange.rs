//! The message-passing primitives that a transport such as MPI implements.

/// The transport between ranks. All ranks make the same calls in the same order, each from the thread that called
/// the solver.
///
/// Ranks must agree on byte order. A rank that fails must abort the whole job, because the others block on it.
pub trait Exchange: Sync {
    /// This rank's index, from 0.
    fn rank(&self) -> usize;

    /// The number of ranks.
    fn ranks(&self) -> usize;

    /// All-gather: fills `all` with every rank's `local`, in rank order. `local` has the same length on every rank.
    fn gather(&self, local: &[u8], all: &mut [u8]);

    /// Sends each message to its rank, and fills each buffer from its rank. Lengths match and are not 0. A rank
    /// occurs at most once in each list, and this rank in neither.
    fn trade(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]);
}

/// Concatenates every rank's `local`, in rank order.
pub fn all_gather<T: bytemuck::Pod>(exchange: &dyn Exchange, local: &[T]) -> Vec<T> {
    let mut gathered = bytemuck::zeroed_vec(local.len() * exchange.ranks());
    exchange.gather(bytemuck::cast_slice(local), bytemuck::cast_slice_mut(&mut gathered));
    gathered
}

/// The transport of a single rank, like `MPI_COMM_SELF`.
pub struct SelfExchange;

impl Exchange for SelfExchange {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    fn gather(&self, local: &[u8], all: &mut [u8]) {
        all.copy_from_slice(local);
    }

    fn trade(&self, _: &[(usize, &[u8])], _: &mut [(usize, &mut [u8])]) {}
}
