//! The commands that analyse policies.

pub(super) mod chain;
pub(super) mod compare;
pub(super) mod forecast;
mod inputs;
pub(super) mod report;
mod result_table;
pub(super) mod simulate;
pub(super) mod sweep;
