//! Models given as "next state and reward, for a state, an action and a random event".
//!
//! The states are the points of a [`Grid`]. [`build`] calls a function for each pair's outcomes, and an
//! [`Assembler`] takes them in arrays. Both compute the next-state indices, merge the events with the same
//! next state, and deduplicate rows where many are equal. The model also [keeps the
//! events](Assembler::keep_outcomes) for simulation.
//!
//! ```
//! use certmdp::Options;
//! use certmdp::events::{self, Axis, Grid, Tail};
//!
//! let demand = events::poisson(2.0, Some(8), Tail::Lump)?;
//! let grid = Grid::new(vec![Axis::integers("stock", 0..=10)?])?;
//! let shop = events::build(grid, 11, Options::default(), |state, order, outcomes| {
//!     let stock = state[0] + order as i64;
//!     for (quantity, &probability) in (0..).zip(&demand).filter(|_| stock <= 10) {
//!         let sold = stock.min(quantity);
//!         outcomes.add(probability, &[stock - sold], 5.0 * sold as f64 - 2.0 * order as f64);
//!     }
//! })?;
//! assert_eq!((shop.n_pairs(), shop.n_rows()), (66, 11));
//! # Ok::<(), certmdp::ModelError>(())
//! ```

mod assembler;
mod autoregression;
mod batch;
mod distributions;
mod grid;
mod pair_block;
mod step_function;
mod store;

pub use assembler::Assembler;
pub use autoregression::{Autoregression, Chain};
pub use batch::{Batch, Column, Places};
pub use distributions::{Tail, binomial, poisson};
pub(crate) use distributions::{compute_sparse_binomial_pmf, compute_sparse_poisson_pmf};
pub use grid::{Axis, Grid};
pub use step_function::{Outcomes, build};
