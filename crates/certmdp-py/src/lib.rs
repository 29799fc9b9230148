//! `certmdp._native`: conversions between Python's objects and the core's. `python/certmdp` is the package
//! that users see, and its stubs in `_native` list what this module offers.

mod analysis;
mod arguments;
mod arrays;
mod chunks;
mod control;
mod criterion;
mod detail;
mod errors;
mod events;
mod examples;
mod explore;
mod files;
mod input_checks;
mod labels;
mod lookahead;
mod model;
mod monitor;
mod pickling;
mod policy_files;
mod problem;
mod rates;
mod settings;
mod solution;
mod solution_files;
mod solve;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        chunks::Chunks,
        criterion::{Criterion, get_targets, with_cemetery, with_start, with_targets},
        examples::{build_example, describe_example},
        explore::explore,
        input_checks::{check_memory, check_terminal_amounts, resolve_state_indices},
        lookahead::{
            compute_advantages, compute_greedy_policy, compute_log_choice_probabilities, compute_q_values,
            compute_stage_scores, find_optimal_actions,
        },
        model::{Model, compute_expected_amounts, from_pairs},
        problem::Problem,
        rates::{from_rates, get_timing, with_timing},
        settings::Settings,
        solution::Solution,
        solution_files::{compute_fingerprint, load_solution, save_solution},
        solve::{evaluate, evaluate_columns, solve, verify},
    };

    #[pymodule_export]
    use crate::{analysis::analysis, control::control, events::events, files::files};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const OFF_GRID: i64 = certmdp::Coordinates::NOWHERE;

    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| certmdp_cli::run(arguments))
    }
}
