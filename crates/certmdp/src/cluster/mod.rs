//! One discounted solve on several machines.
//!
//! Each of the ranks of an [`Exchange`] holds the states that [`share_of`](crate::share_of) gives it, and all call
//! the same function with the same objective and settings. A rank's [`Solution`](crate::Solution) has the values,
//! the policy and the bounds of its own states; `error_bound` and `policy_loss_bound` cover the whole model.
//! Initial values and checkpoints are those of its own states too, unless they went through [`distribute`].
//! If one rank has bad input, all return an error.
//!
//! The crate `certmdp-mpi` has an `Exchange` over MPI.

mod collect;
mod consensus;
mod distribute;
pub(crate) mod single_process;
mod solve;

pub use collect::{collect, collect_solution};
pub use consensus::first_failure;
pub use distribute::distribute;
pub use solve::{solve_matrix_free, solve_share, store_share};

pub use crate::memory::allot_memory;
pub use certmdp_linalg::backend::Exchange;
