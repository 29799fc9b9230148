//! The ranks of an MPI job, as an [`Exchange`].

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use certmdp::cluster::Exchange;
use mpi::request::{LocalScope, Request};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

/// MPI counts a message's bytes in 31 bits, so longer ones are sent in chunks, which MPI delivers in order.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// An arbitrary tag that a caller's messages are unlikely to use. The standard allows up to 32767.
const TAG: i32 = 0x4d44;

/// All ranks of the job. Only the thread that called [`run`](crate::run) may communicate through it.
pub struct World {
    rank: usize,
    ranks: usize,
    threads: usize,
    main_thread: ThreadId,
    bytes_sent: AtomicU64,
}

impl World {
    pub(crate) fn new(world: &SimpleCommunicator) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let ranks_on_node = world.split_shared(0).size() as usize;
        certmdp::cluster::allot_memory(ranks_on_node);
        Self {
            rank: world.rank() as usize,
            ranks: world.size() as usize,
            threads: (cores / ranks_on_node).max(1),
            main_thread: thread::current().id(),
            bytes_sent: AtomicU64::new(0),
        }
    }

    /// The default number of threads for this rank: the cores that it may use, divided by the ranks on its machine.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The bytes that this rank has sent to others.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Relaxed)
    }

    fn begin_communication(&self, bytes_to_send: usize) -> SimpleCommunicator {
        assert!(
            thread::current().id() == self.main_thread && !mpi::is_finalized(),
            "MPI was called outside `run`"
        );
        self.bytes_sent.fetch_add(bytes_to_send as u64, Relaxed);
        SimpleCommunicator::world()
    }
}

/// Polls and yields, because `MPI_Wait` busy-waits, which starves the awaited rank when ranks outnumber cores.
fn wait_yielding<'a, D: ?Sized>(mut request: Request<'a, D, &LocalScope<'a>>) {
    while let Err(pending) = request.test() {
        request = pending;
        thread::yield_now();
    }
}

impl Exchange for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn gather(&self, local: &[u8], gathered: &mut [u8]) {
        let world = self.begin_communication(gathered.len() - local.len());
        mpi::request::scope(|scope| wait_yielding(world.immediate_all_gather_into(scope, local, gathered)));
    }

    fn trade(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        let world = self.begin_communication(sends.iter().map(|(_, bytes)| bytes.len()).sum());
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, buffer) in receives {
                let source = world.process_at_rank(*rank as i32);
                let chunks = buffer.chunks_mut(MAX_MESSAGE_BYTES);
                requests
                    .extend(chunks.map(|chunk| source.immediate_receive_into_with_tag(scope, chunk, TAG)));
            }
            for (rank, bytes) in sends {
                let destination = world.process_at_rank(*rank as i32);
                let chunks = bytes.chunks(MAX_MESSAGE_BYTES);
                requests.extend(chunks.map(|chunk| destination.immediate_send_with_tag(scope, chunk, TAG)));
            }
            requests.into_iter().for_each(wait_yielding);
        });
    }
}
