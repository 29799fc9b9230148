//! An exact solver for Markov decision processes, with bounds that hold in floating point.
//!
//! Build an [`Mdp`] with a [`Builder`], from arrays ([`Mdp::from_pairs`]) or by [`explore`]-ing a [`Model`].
//! Then [`solve`](solve()) it for an [`Objective`]. The [`Solution`] holds values, a policy and their [`Certificate`].
//!
//! ```
//! use certmdp::{Builder, Objective, Sense, Settings, solve};
//!
//! let (working, broken, run, repair) = (0, 1, 0, 1);
//! let mut factory = Builder::new(Sense::Maximize);
//! factory.pair(working, run).reward(5.0).outcome(working, 0.9).outcome(broken, 0.1);
//! factory.pair(broken, run).outcome(broken, 1.0);
//! factory.pair(broken, repair).reward(-4.0).outcome(working, 0.7).outcome(broken, 0.3);
//!
//! let solution = solve(&factory.build()?, Objective::Discounted(0.9), &Settings::default())?;
//! assert_eq!(solution.action(broken), Some(repair));
//! assert!((solution.values[working] - 1645.0 / 41.0).abs() <= solution.certificate.error_bound);
//! # Ok::<(), certmdp::Error>(())
//! ```

mod algorithm;
pub mod analysis;
mod bellman;
mod certificate;
mod checkpoint;
pub mod cluster;
mod error;
mod evaluate;
pub mod events;
mod exact_sum;
pub mod examples;
pub mod graph;
#[doc(hidden)]
pub mod input_rules;
#[doc(hidden)]
pub mod interrupt;
#[cfg(feature = "kernels")]
#[doc(hidden)]
pub mod kernels;
mod lookahead;
pub mod lqr;
#[doc(hidden)]
pub mod memory;
mod model;
mod monitor;
pub mod operators;
mod policy;
mod problem;
mod rates;
mod solution;
mod solve;
mod stop_check;
mod undiscounted;
mod verify;

pub use certificate::{Claim, Verdict};
#[doc(hidden)]
pub use certmdp_linalg::backend::try_zeros;
pub use certmdp_linalg::backend::with_thread_limit;
pub use checkpoint::{Checkpoint, Checkpoints};
pub use cluster::single_process::solve_matrix_free;
#[doc(hidden)]
pub use error::formatting;
pub use error::{Argument, ErrorKind, Message, ModelError, Parameter, ParameterType, SettingsError};
pub use lookahead::{advantages, greedy_policy, q_values};
pub use model::{
    Builder, Chunks, Coordinates, Entries, Expectation, Explored, Indices, Labels, Lumps, MAX_COUNT, Matrix,
    Mdp, Measure, Model, NO_ACTION, Options, Outcomes, PairBuilder, Pairs, Sense, Share, Size, StateSet,
    Step, Timing, expected_amounts, explore, is_near_one, share_of,
};
pub use policy::{Policy, log_choice_probabilities};
pub use problem::{
    Error, Evaluator, Horizon, Limit, Method, Objective, Problem, Progress, ProgressCallback, Request,
    SavedCriterion, Settings, Side, StoppingRule,
};
pub use solution::{
    Certificate, Detail, Iterate, Layer, PricedLimit, Program, Solution, Stages, Stop, Technique, Work,
};
pub use verify::verify;

pub use solve::{evaluate, evaluate_columns, solve, solve_within};
