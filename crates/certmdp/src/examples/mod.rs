//! Built-in models, for learning, testing and measuring.
//!
//! Each is a struct of parameters with defaults, and stores its discount factor in its labels.
//!
//! ```
//! use certmdp::examples::{self, Scheduler};
//!
//! let typed = Scheduler { queue_cap: 9, ..Scheduler::default() }.build()?;
//! let named = examples::find("scheduler")?.build(&[("queue_cap", "9")])?;
//! assert_eq!((typed.n_states(), named.n_states()), (70, 70));
//! # Ok::<(), certmdp::ModelError>(())
//! ```

mod bridge_deck;
mod bus_engine;
mod contraction;
mod distributions;
mod drone;
mod factory;
mod forest;
mod garnet;
mod hex_world;
mod inventory;
mod maintenance;
mod parameters;
mod rover;
mod sailing;
mod scheduler;

pub use bridge_deck::BridgeDeck;
pub use bus_engine::BusEngine;
pub use contraction::Contraction;
pub use drone::Drone;
pub use factory::Factory;
pub use forest::Forest;
pub use garnet::Garnet;
pub use hex_world::{HexWorld, Tile, Tiles};
pub use inventory::Inventory;
pub use maintenance::Maintenance;
pub use parameters::Parameter;
pub use rover::Rover;
pub use sailing::Sailing;
pub use scheduler::Scheduler;

use crate::interrupt::check_interrupt;
use crate::memory::check_available;
use crate::{Coordinates, Labels, Mdp, ModelError, Size};

/// Every example.
pub const ALL: &[Example] = &[
    Drone::EXAMPLE,
    Factory::EXAMPLE,
    Rover::EXAMPLE,
    HexWorld::EXAMPLE,
    Contraction::EXAMPLE,
    BridgeDeck::EXAMPLE,
    Maintenance::EXAMPLE,
    Scheduler::EXAMPLE,
    Sailing::EXAMPLE,
    BusEngine::EXAMPLE,
    Forest::EXAMPLE,
    Inventory::EXAMPLE,
    Garnet::EXAMPLE,
];

/// The maximum number of state-action pairs in an example.
const MAX_PAIRS: usize = 50_000_000;

/// Parameters by name, with their values as text.
type Assignments<'a> = &'a [(&'a str, &'a str)];

/// A registry entry, by which the command and Python build an example from parameters given as text.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its name, in lower case with hyphens.
    pub name: &'static str,
    /// A one-line description.
    pub summary: &'static str,
    parameters: fn() -> Vec<Parameter>,
    build: fn(Assignments) -> Result<Mdp, ModelError>,
}

impl Example {
    /// The parameters that can be set.
    pub fn parameters(&self) -> Vec<Parameter> {
        (self.parameters)()
    }

    /// Builds the model from `(name, value)` pairs. Other parameters keep their defaults.
    pub fn build(&self, assignments: &[(&str, &str)]) -> Result<Mdp, ModelError> {
        (self.build)(assignments)
    }
}

/// The example with this name, in which an underscore may stand for a hyphen.
pub fn find(name: &str) -> Result<&'static Example, ModelError> {
    ALL.iter().find(|example| example.name == name.replace('_', "-")).ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|example| example.name).collect();
        ModelError::new(format!("there is no example {name:?}; choose from {}", names.join(", ")))
    })
}

/// Returns an error for a model that is too large, before anything is allocated. The counts are floats so
/// that they cannot overflow.
fn check_size(pairs: f64, probabilities: f64, remedy: &str) -> Result<(), ModelError> {
    check_interrupt()?;
    check_pair_count(pairs, remedy)?;
    let size = Size { states: 0, pairs: pairs as usize, nonzeros: probabilities as usize };
    // These examples buffer their outcomes in addition to the stored rows.
    check_available(2.0 * size.model_bytes(), 0.0, || {
        format!("building this example, unless you lower {remedy},")
    })
}

fn check_pair_count(pairs: f64, remedy: &str) -> Result<(), ModelError> {
    if pairs <= MAX_PAIRS as f64 {
        return Ok(());
    }
    Err(ModelError::new(format!(
        "this would have {pairs:.0} state-action pairs, and an example can have {MAX_PAIRS}; lower {remedy}"
    )))
}

fn to_names(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(|name| name.to_string()).collect())
}

/// The labels of a model whose states are the grid `points`, followed by "done".
fn build_grid_labels(axes: [&str; 2], points: &[[i64; 2]]) -> Labels {
    let values = points.iter().chain(&[[Coordinates::NOWHERE; 2]]).flatten().copied().collect();
    let coordinates = Some(Coordinates { axes: axes.map(String::from).into(), values });
    let labels = Labels { coordinates, ..Labels::default() };
    let names = (0..points.len()).map(|state| labels.state_name(state).into_owned());
    Labels { state_names: Some(names.chain(["done".into()]).collect()), ..labels }
}
