//! Tests of each solver on its own, of automatic selection, and of stationary distributions.

mod auto;
mod fixtures;
mod solver_suite;
mod stationary;
