//! Analyses of a policy.

mod chain;
mod comparison;
mod forecast;
mod inputs;
mod report;
mod simulation;
mod sweep;

pub(crate) use inputs::OwnedPolicy;

#[pyo3::pymodule]
pub(crate) mod analysis {
    #[pymodule_export]
    use super::{
        chain::{Chain, find_most_visited},
        comparison::compare,
        forecast::forecast,
        inputs::{
            build_priority_policy, get_unmerged_outcomes, has_averaged_outcomes, list_quantities,
            with_outcome_amounts,
        },
        report::{draw_model, draw_solution, render_report, save_report},
        simulation::simulate,
        sweep::sweep,
    };
}
