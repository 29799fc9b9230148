//! Renders results as text, tables and JSON.

mod details;
mod json;
mod model_ref;
mod policy;
mod report;
pub(crate) mod table;

pub(crate) use certmdp_report::numbers::{self, look_ahead};
pub(crate) use details::QValues;
pub(crate) use json::to_json_number;
pub(crate) use model_ref::ModelRef;
pub(crate) use report::Report;

use certmdp::{Certificate, Mdp, Objective, Sense};

use numbers::{bound, count, factor};

/// The quantity that a certificate bounds.
fn get_certified_quantity(objective: Objective) -> &'static str {
    match objective {
        Objective::Average => "gains",
        Objective::Reach(_) => "probabilities",
        _ => "values",
    }
}

/// Describes a certificate's bounds on the optimum and on `policy`. `None` denotes the policy of a constrained solve.
pub(crate) fn describe_certificate(
    certificate: &Certificate,
    objective: Objective,
    policy: Option<&str>,
) -> String {
    let (error, loss) = (bound(certificate.error_bound), bound(certificate.policy_loss_bound));
    match (get_certified_quantity(objective), policy) {
        (quantity, Some(policy)) => {
            format!("{quantity} are within {error} of optimal, and {policy} loses at most {loss}")
        }
        (quantity, None) => format!(
            "{quantity} are within {error} of the policy's exact {quantity}, and from the start no feasible policy is \
             better by more than {loss}"
        ),
    }
}

/// A short description of the objective.
pub(crate) fn describe_criterion(objective: Objective, mdp: &Mdp) -> String {
    let noun = mdp.sense().noun();
    let targets = join_first_names(
        mdp.targets().unwrap_or_default().iter().map(|&state| mdp.labels().state_name(state)),
    );
    let targets = certmdp_io::printable(if targets.is_empty() { "no state" } else { &targets });
    let phrase = match objective {
        Objective::Reach(Sense::Maximize) => return format!("the highest probability of reaching {targets}"),
        Objective::Reach(Sense::Minimize) => return format!("the lowest probability of reaching {targets}"),
        Objective::Total => format!("total {noun}"),
        Objective::Average if mdp.has_rates() => format!("average {noun} per unit of time"),
        Objective::DiscountRate(rate) => {
            let horizon: f64 = format!("{:.2e}", 1.0 / rate).parse().unwrap_or(1.0 / rate);
            format!("discount rate {rate:?}, effective horizon about {horizon} units of time")
        }
        Objective::Average => format!("average {noun} per period"),
        Objective::Horizon { stages, discount } => {
            format!("{}, discount {}", count(stages, "stage"), factor(discount))
        }
        Objective::Soft { discount, temperature } => {
            format!("temperature {temperature:?}, {}", look_ahead(discount))
        }
        other => other.discount().map(look_ahead).unwrap_or_default(),
    };
    if mdp.targets().is_some() { format!("{phrase}, until {targets}") } else { phrase }
}

/// Joins the first eight names with commas.
pub(crate) fn join_first_names(names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    certmdp_io::first_few(names, 8)
}
