//! Rejects a solution document whose redundant keys contradict each other.

use certmdp::{Objective, Stop, is_near_one};

use super::document::Document;
use crate::Error;
use crate::error::quote_text;

pub(super) fn validate_document(document: &Document, objective: Objective) -> Result<(), Error> {
    let allows_program = matches!(objective, Objective::Discounted(_) | Objective::DiscountRate(_));
    let discount = objective.discount().map_err(Error::invalid_input)?;
    let contradictions = [
        // For a discount rate the discount comes from `exp`, whose last bits depend on the platform.
        ("discount", (document.discount - discount).abs() > 4.0 * f64::EPSILON * discount),
        ("discount_rate", document.discount_rate != objective.discount_rate()),
        ("horizon", document.horizon != objective.horizon()),
        ("temperature", document.temperature != objective.temperature()),
        ("gain", document.gain.is_some() && objective != Objective::Average),
        ("stages", document.stages.is_some() && objective.horizon().is_none()),
        ("program", document.program.is_some() && !allows_program),
    ];
    if let Some((key, _)) = contradictions.into_iter().find(|&(_, contradicts)| contradicts) {
        let criterion = objective.name();
        return Err(Error::invalid_input(format!(
            "\"{key}\" contradicts the criterion \"{criterion}\"; solve again"
        )));
    }
    if document.converged != (document.stop == Stop::Converged) {
        return Err(Error::invalid_input("\"converged\" contradicts \"stop\"; solve again"));
    }
    let state_names = document.states.iter().map(|name| &**name);
    validate_distinct("states", state_names)?;
    validate_distinct("actions", document.actions.as_deref().unwrap_or_default().iter().map(String::as_str))?;
    let probabilities = || document.start.iter().map(|entry| entry.probability);
    if !document.start.is_empty() && (probabilities().any(|p| p < 0.0) || !is_near_one(probabilities().sum()))
    {
        return Err(Error::invalid_input("the probabilities in \"start\" must be at least 0 and sum to 1"));
    }
    Ok(())
}

fn validate_distinct<'a>(key: &str, mut names: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let mut seen = foldhash::HashSet::default();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => Err(Error::invalid_input(format!("\"{key}\" has the name {} twice", quote_text(name)))),
        None => Ok(()),
    }
}
