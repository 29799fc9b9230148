//! Threads, SIMD dispatch, allocation, communication between ranks, and interruption.

mod allocation;
mod communicator;
mod exchange;
mod halo;
mod monitor;
mod parallel;
mod prefetch;
mod remote_indices;

pub use allocation::{copy_to_vec, try_zeros, zeros};
pub use communicator::{Communicator, GlobalVector};
pub use exchange::{Exchange, SelfExchange, all_gather};
pub use halo::Halo;
pub use monitor::{Interrupt, Monitor, SweepCounter};
pub(crate) use monitor::{Poller, run_detached};
pub use parallel::{Parallelism, apply_thread_limit, compute_block_len, with_thread_limit};
pub use prefetch::prefetch;
pub use remote_indices::RemoteIndexSet;

/// The threads and the instruction set that a computation may use.
#[derive(Clone, Copy, Debug)]
pub struct CpuContext {
    /// The thread limit.
    pub parallelism: Parallelism,
    /// The instruction set.
    pub arch: pulp::Arch,
}

impl CpuContext {
    /// With `portable`, kernels use neither SIMD nor FMA, and round identically on every processor.
    pub fn new(threads: Option<usize>, portable: bool) -> Self {
        let arch = if portable { pulp::Arch::Scalar } else { pulp::Arch::new() };
        Self { parallelism: Parallelism::new(threads), arch }
    }
}

impl Default for CpuContext {
    fn default() -> Self {
        Self::new(None, false)
    }
}

/// Runs `kernel`, which is compiled for `arch` if it is marked `#[inline(always)]`. The `FnOnce` bound matters: an
/// `FnMut` passed directly to pulp is called through a shim that is compiled without the target features.
#[inline(always)]
pub fn vectorized<R>(arch: pulp::Arch, kernel: impl FnOnce() -> R) -> R {
    arch.dispatch(kernel)
}
