//! Solves one Markov decision process on several machines: [`certmdp::cluster`] over MPI.
//!
//! ```no_run
//! use certmdp::cluster::{Exchange, collect_solution, first_failure, solve_share};
//! use certmdp::{Objective, Settings};
//!
//! certmdp_mpi::run(|world| {
//!     let part = certmdp_io::load_part("model.umb", &Default::default(), world.rank(), world.ranks());
//!     if let Some((_, message)) = first_failure(world, part.as_ref().err().map(ToString::to_string).as_deref()) {
//!         return Err(message.into());
//!     }
//!     let settings = Settings { threads: Some(world.threads()), ..Settings::default() };
//!     let local = solve_share(world, &part?.share, Objective::Discounted(0.999), &settings)?;
//!     if let Some(solution) = collect_solution(world, local) {
//!         println!("{} within {}", solution.values[0], solution.certificate.error_bound);
//!     }
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use mpi::Threading;
use mpi::traits::Communicator;

pub use world::World;

/// The exit code of a Rust program that panics.
const PANIC_EXIT_CODE: i32 = 101;

/// Initialises MPI, runs this rank's `work`, and finalises MPI. A panic aborts all ranks.
///
/// Finalisation is collective, so a rank that returns early must first notify the others, with
/// [`first_failure`](certmdp::cluster::first_failure). The solvers do that themselves.
///
/// # Panics
/// If MPI is already initialised, or does not support `MPI_THREAD_FUNNELED`.
pub fn run<T>(work: impl FnOnce(&'static World) -> T) -> T {
    let (universe, threading) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI can be initialised only once");
    assert!(threading >= Threading::Funneled, "this MPI library does not support MPI_THREAD_FUNNELED");
    // Leaked, because callbacks may retain it. There is one per process, and it panics if used after finalisation.
    let world: &'static World = Box::leak(Box::new(World::new(&universe.world())));
    let result = catch_unwind(AssertUnwindSafe(|| work(world)));
    result.unwrap_or_else(|_| universe.world().abort(PANIC_EXIT_CODE))
}
