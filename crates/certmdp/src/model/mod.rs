//! The model: its storage, its builders and its transformations. It depends on no problem, solver or solution.

mod build;
mod continuous_time;
mod expectation;
mod generative;
mod input_mapping;
mod labels;
mod matrix_statistics;
mod mdp;
mod outcomes;
mod partition;
mod policy;
mod probability;
mod reward_statistics;
mod rewards;
mod sense;
mod size;
mod transform;
mod transitions;

pub(crate) use certmdp_linalg::sparse::{ColumnIndices, CsrMatrix, SHORT_ROW_LEN};

pub(crate) use build::OutcomeRecorder;
pub use build::{
    Builder, Chunks, Entries, Explored, Indices, Lumps, Matrix, Options, PairBuilder, Pairs,
    expected_amounts, explore,
};
pub use continuous_time::Timing;
pub use expectation::Expectation;
pub use generative::{Model, Step};
pub(crate) use generative::{ModelScan, RowGenerator, TERMINAL_ACTION, check_determinism};
pub(crate) use labels::check_initial_distribution;
pub use labels::{Coordinates, Labels, Measure, StateSet};
pub(crate) use matrix_statistics::MatrixStatistics;
pub(crate) use mdp::MAX_VALUE;
pub use mdp::{MAX_COUNT, Mdp, NO_ACTION};
pub use outcomes::Outcomes;
pub use partition::{Share, share_of};
pub(crate) use policy::{WeightedPair, find_most_probable_pair};
pub use probability::is_near_one;
pub(crate) use probability::is_numerically_zero;
pub(crate) use reward_statistics::RewardStatistics;
pub(crate) use rewards::Rewards;
pub use sense::Sense;
pub use size::Size;
pub(crate) use transform::ReorderedTransitions;
pub(crate) use transitions::Transitions;
