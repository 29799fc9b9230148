//! What to solve and how: the objective, the constraints, the settings, and the resolution of a request.

mod constraint;
mod error;
mod horizon;
mod objective;
mod request;
mod resolved;
mod settings;

pub use constraint::{Limit, Side};
pub use error::Error;
pub use horizon::Horizon;
pub use objective::Objective;
pub use request::{Request, SavedCriterion};
pub use resolved::Problem;
pub use settings::{Evaluator, Method, Progress, ProgressCallback, Settings, StoppingRule};
