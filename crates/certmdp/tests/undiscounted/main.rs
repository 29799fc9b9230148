//! Total reward, the probability of reaching a set, and average reward.

#[path = "../common/mod.rs"]
mod common;
mod interruption;
mod large;
mod oracle;
mod random;
mod references;
mod wide_range;
