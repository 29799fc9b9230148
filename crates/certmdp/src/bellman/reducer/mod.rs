//! The ways in which a backup reduces a state's Q-values to one value.

mod elimination;
mod fixed_weights;
mod full_backup;
mod log_sum_exp;
mod max_kernel;
mod soft_correction;
mod soft_linearization;

pub(crate) use elimination::ActionElimination;
pub(super) use elimination::{BackupBlock, BlockMaximizer, apply_with_elimination};
pub(crate) use fixed_weights::PolicyOperator;
pub(crate) use log_sum_exp::SoftOperator;
