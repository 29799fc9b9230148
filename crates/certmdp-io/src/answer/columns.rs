//! Assigns a role to each column of a table of values or a policy.

use super::Wanted;
use crate::error::quote_text;
use crate::text::{Header, normalize_keyword};
use crate::workbook::MEASURE_PREFIX;
use crate::{Error, Place};

pub(super) const STATE: usize = 0;
pub(super) const ACTION: usize = 1;
pub(super) const VALUE: usize = 2;
pub(super) const PROBABILITY: usize = 3;
pub(super) const STAGE: usize = 4;

fn parse_role(name: &str) -> Option<usize> {
    match normalize_keyword(name).as_str() {
        "state" | "states" | "stateindex" | "idstate" => Some(STATE),
        "action" | "actions" | "policy" | "actionindex" | "idaction" => Some(ACTION),
        "value" | "values" => Some(VALUE),
        "probability" | "prob" => Some(PROBABILITY),
        "stage" => Some(STAGE),
        _ => None,
    }
}

pub(super) fn is_known(name: &str, expected: Wanted) -> bool {
    parse_role(name).is_some() || is_weight(name, expected)
}

/// Whether `name` is a column of weights. An initial distribution is read as values, but its column
/// is rarely named `value`.
fn is_weight(name: &str, expected: Wanted) -> bool {
    expected != Wanted::Policy
        && (matches!(normalize_keyword(name).as_str(), "count" | "weight")
            || parse_role(name) == Some(PROBABILITY))
}

/// Whether the numbers are the weights of an initial distribution, according to `expected` or the
/// column name.
pub(super) fn has_weights(names: &[String], expected: Wanted) -> bool {
    let mut columns = names.iter().zip(assign_roles(names, expected));
    expected == Wanted::Start || columns.any(|(name, role)| role == Some(VALUE) && is_weight(name, expected))
}

fn is_model(names: &[String]) -> bool {
    names.iter().any(|name| matches!(normalize_keyword(name).as_str(), "nextstate" | "stateto" | "idstateto"))
}

fn assign_roles(names: &[String], expected: Wanted) -> Vec<Option<usize>> {
    // In an initial distribution, a column of weights takes precedence over the columns of a
    // solution.
    if expected == Wanted::Start && names.iter().any(|name| is_weight(name, expected)) {
        let find_role = |name: &String| match parse_role(name) {
            _ if is_weight(name, expected) => Some(VALUE),
            role => role.filter(|&role| role == STATE),
        };
        return names.iter().map(find_role).collect();
    }
    let has_answer = names.iter().any(|name| matches!(parse_role(name), Some(ACTION | VALUE)));
    names
        .iter()
        .map(|name| if !has_answer && is_weight(name, expected) { Some(VALUE) } else { parse_role(name) })
        .collect()
}

/// Whether `names` is the header of a table by state with the `expected` content.
pub(super) fn is_header(names: &[String], expected: Wanted) -> bool {
    let roles = assign_roles(names, expected);
    let has = |role| roles.contains(&Some(role));
    has(STATE)
        && has(if expected == Wanted::Policy { ACTION } else { VALUE })
        && !is_model(names)
        && !names.iter().any(|name| name.starts_with(MEASURE_PREFIX))
}

pub(super) fn resolve_roles(header: &Header, expected: Wanted) -> Result<Vec<Option<usize>>, Error> {
    let roles = assign_roles(&header.names, expected);
    let has = |role| roles.contains(&Some(role));
    let repeated = (0..roles.len()).find(|&k| roles[k].is_some() && roles[..k].contains(&roles[k]));
    let unknown = (0..header.width()).find(|&k| roles[k].is_none()).map(|k| &header.names[k]);
    let problem = if is_model(&header.names) {
        "this is a model, not values or a policy".into()
    } else if let Some(column) = repeated {
        format!(
            "the column {} repeats an earlier one; remove or rename it",
            quote_text(&header.names[column])
        )
    } else if has(PROBABILITY) && !(has(STATE) && has(ACTION)) {
        "a randomized policy needs the columns state, action and probability".into()
    } else if has(STAGE) && !(has(STATE) && has(ACTION)) {
        "a policy by stage needs the columns stage, state and action".into()
    } else if !(has(ACTION) || has(VALUE)) {
        "there is no column value and no column action; rename the one that you mean".into()
    } else if let Some(other) = unknown.filter(|_| !has(STATE)) {
        // Matching by position would silently misread a table whose state column has another name.
        format!(
            "there is no column state; rename the column {} if it holds the states, or else remove it",
            quote_text(other)
        )
    } else {
        return Ok(roles);
    };
    Err(Error::at(Place::Line(header.line), problem))
}
