//! The sections of the page, one per file.

pub(crate) mod comparison;
pub(crate) mod discount;
pub(crate) mod forecast;
mod iterates;
pub(crate) mod iteration;
pub(crate) mod policy;
mod policy_iteration;
pub(crate) mod replay;
pub(crate) mod states;
pub(crate) mod summary;

use certmdp::analysis::{ValueQuantity, quantities};
use certmdp::{Mdp, Objective};

use crate::html::truncate_name;

/// The maximum number of quantities in tables and charts.
const MAX_QUANTITIES: usize = 9;

/// The reward and the measures to show, as (index in a list of totals, name).
fn list_shown_quantities(mdp: &Mdp, objective: Objective) -> Vec<(usize, String)> {
    let skipped_count = usize::from(matches!(objective, Objective::Reach(_)));
    quantities(mdp)
        .into_iter()
        .map(|name| truncate_name(name, 40))
        .enumerate()
        .skip(skipped_count)
        .take(MAX_QUANTITIES)
        .collect()
}

/// The same, preceded by the [`ValueQuantity`] of `objective` if it has one.
fn list_forecast_quantities(mdp: &Mdp, objective: Objective) -> Vec<(usize, String)> {
    let describe = |quantity: ValueQuantity| (1 + mdp.measures().len(), quantity.name().replace('_', " "));
    let value_quantity = ValueQuantity::from_objective(objective).map(describe);
    value_quantity.into_iter().chain(list_shown_quantities(mdp, objective)).collect()
}

/// The expected amount per period below which quantity `index` is shown as 0. It is relative to the measure's
/// smallest non-zero amount, so that one huge amount does not hide the others.
fn compute_noise_floor(mdp: &Mdp, index: usize) -> f64 {
    let amounts = index
        .checked_sub(1)
        .and_then(|measure_index| mdp.measures().get(measure_index))
        .map_or(&[][..], |measure| &measure.amounts);
    let magnitudes = amounts.iter().map(|amount| amount.abs()).filter(|&magnitude| magnitude > 0.0);
    1e-14 * magnitudes.reduce(f64::min).unwrap_or(0.0)
}

/// The number of states in which two policies differ.
fn count_changed_actions(first: &[i32], second: &[i32]) -> usize {
    first.iter().zip(second).filter(|(first, second)| first != second).count()
}
