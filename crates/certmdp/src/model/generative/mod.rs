//! Models that are described by functions, whose rows are generated on demand.

mod interface;
mod row_generator;
mod scan;
mod step;

pub use interface::Model;
pub(crate) use row_generator::{RowGenerator, TERMINAL_ACTION};
pub(crate) use scan::{ModelScan, check_determinism};
pub use step::Step;
