//! Transformations that derive one model from another.

mod cemetery;
mod exact_chain;
mod initial_distribution;
mod reorder;
mod restrict;
mod targets;
mod uniformize;

pub(crate) use reorder::ReorderedTransitions;
