//! Assigns a role to each column of a table from its header.

use certmdp::Sense;

use super::attributes::{Attribute, AttributeReader};
use super::rates;
use crate::error::{MAX_REPORTED_ERRORS, quote_text, suggest_name};
use crate::reward::MAX_REWARD_MODELS;
use crate::text::{Name, normalize_keyword, trim, validate_name};
use crate::{Invalid, Place, Problem};

/// The columns that identify an outcome and its probability.
pub(super) const KEYS: [&str; 4] = ["state", "action", "next_state", "probability"];

/// The name prefix of a coordinate column.
pub(crate) const AXIS_PREFIX: &str = "state:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// One of `KEYS`.
    Key(usize),
    /// The reward or cost, with index 0, or an extra column.
    Amount(usize),
    /// A coordinate of the state.
    Axis(usize),
    /// The discount factor, the initial distribution or a state set.
    Attribute(Attribute),
    /// CRAAM's `idoutcome`: which of several alternative models the row belongs to.
    Alternative,
    /// An unnamed leading column: the row labels that pandas and R write.
    RowLabel,
    /// Any other unnamed column. It must be empty.
    Unnamed,
}

/// A column of amounts. An extra column is a measure, unless it contains mostly text.
#[derive(Debug, Default)]
pub(super) struct AmountColumn {
    pub(super) name: String,
    /// In a table of rates: whether it is per unit of time. If so, `name` has the `_rate` suffix
    /// removed.
    pub(super) is_rate: bool,
    pub(super) number_count: usize,
    pub(super) text_count: usize,
    /// The errors for its first text cells, reported only if the column is a measure.
    pub(super) text_errors: Vec<Problem>,
}

impl AmountColumn {
    pub(super) fn record_text_cell(&mut self, build_problem: impl FnOnce(&str) -> Problem) {
        self.text_count += 1;
        if self.text_count <= MAX_REPORTED_ERRORS + 1 {
            self.text_errors.push(build_problem(&self.name));
        }
    }
}

#[derive(Debug)]
pub(super) struct Columns {
    pub(super) roles: Vec<Role>,
    pub(super) amounts: Vec<AmountColumn>,
    pub(super) axes: Vec<String>,
    pub(super) attributes: AttributeReader,
    pub(super) sense: Sense,
    /// Whether these are the columns of CRAAM, in which a state without rows is terminal.
    pub(super) is_craam: bool,
    /// Whether the table has `rate` instead of `probability`.
    pub(super) has_rates: bool,
    /// The extra column that holds the reward or cost per unit of time.
    pub(super) reward_rate: Option<usize>,
}

pub(super) fn parse_reserved_column(name: &str) -> Option<(Role, Option<Sense>)> {
    Some(match normalize_keyword(name).as_str() {
        "state" | "statefrom" | "idstatefrom" => (Role::Key(0), None),
        "action" | "idaction" => (Role::Key(1), None),
        "nextstate" | "stateto" | "idstateto" => (Role::Key(2), None),
        "probability" | "prob" => (Role::Key(3), None),
        "reward" | "rewards" => (Role::Amount(0), Some(Sense::Maximize)),
        "cost" | "costs" => (Role::Amount(0), Some(Sense::Minimize)),
        "idoutcome" => (Role::Alternative, None),
        _ => return None,
    })
}

/// Whether a column's name is `state`, `action` or another that has a fixed meaning, in any accepted spelling.
pub fn is_reserved_column(name: &str) -> bool {
    parse_reserved_column(name).is_some()
}

/// pandas calls a column without a name "Unnamed: 0".
pub(super) fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name.strip_prefix("Unnamed: ").is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Columns {
    pub(super) fn new(
        header: &[impl AsRef<str>],
        location: Option<Place>,
        needs_rewards: bool,
        problems: &mut Invalid,
    ) -> Self {
        let (mut axes, mut attributes) = (Vec::new(), AttributeReader::default());
        let header: Vec<_> = header.iter().map(|name| trim(name.as_ref())).collect();
        let mut report_error = |message: String| problems.push(Problem::new(location, message));
        let (mut roles, mut amounts, mut sense) =
            (Vec::new(), vec![AmountColumn::default()], Sense::Maximize);
        let has_rates = rates::is_rate_header(&header);
        for &name in &header {
            validate_name(name).unwrap_or_else(&mut report_error);
            let rate = (has_rates && normalize_keyword(name) == "rate").then_some((Role::Key(3), None));
            let role = if let Some((role, column_sense)) = parse_reserved_column(name).or(rate) {
                if let Some(earlier) = roles.iter().position(|&other| other == role) {
                    let (earlier, name) = (quote_text(header[earlier]), quote_text(name));
                    report_error(format!(
                        "the columns {earlier} and {name} have the same role; remove one, or give it another \
                         name to keep it as a measure"
                    ));
                }
                sense = column_sense.unwrap_or(sense);
                role
            } else if let Some(axis) = name.strip_prefix(AXIS_PREFIX) {
                axes.push(Name::read(trim(axis)).text.into());
                Role::Axis(axes.len() - 1)
            } else if let Some(attribute) = attributes.add_column(name) {
                Role::Attribute(attribute)
            } else if !is_unnamed(name) {
                amounts.push(AmountColumn { name: Name::read(name).text.into(), ..AmountColumn::default() });
                Role::Amount(amounts.len() - 1)
            } else if roles.last().is_none_or(|&role| role == Role::RowLabel) {
                Role::RowLabel
            } else {
                Role::Unnamed
            };
            roles.push(role);
        }
        if amounts.len() - 1 + axes.len() > MAX_REWARD_MODELS {
            report_error(format!(
                "there are more extra columns than the limit of {MAX_REWARD_MODELS}; remove some"
            ));
        }
        let lump_sense = roles.contains(&Role::Amount(0)).then_some(sense);
        let extra_columns = header.iter().zip(&roles).filter(|(_, role)| matches!(role, Role::Amount(1..)));
        let extra_columns = extra_columns.map(|(name, _)| *name).zip(&mut amounts[1..]);
        let reward_rate_column = has_rates
            .then(|| rates::mark_rate_columns(extra_columns, lump_sense, &mut report_error))
            .flatten();
        let (reward_rate, sense) =
            reward_rate_column.map_or((None, sense), |(column, sense)| (Some(column), sense));
        let needs_rewards = needs_rewards && reward_rate.is_none();
        amounts[0].name = sense.noun().into();

        let reward_column_name = if has_rates { "reward_rate or cost_rate" } else { "reward or cost" };
        let keys = KEYS.iter().enumerate().map(|(key, &name)| (Role::Key(key), name));
        for (role, name) in keys.chain(needs_rewards.then_some((Role::Amount(0), reward_column_name))) {
            if !roles.contains(&role) {
                let others = || amounts[1..].iter().map(|column| column.name.as_str());
                let other_names = others().take(8).map(quote_text).collect::<Vec<_>>().join(", ");
                let is_near_match = name.split(" or ").any(|name| !suggest_name(name, others()).is_empty());
                report_error(match (other_names.is_empty(), is_near_match) {
                    (true, _) if role == Role::Amount(0) => {
                        format!("there is no column {name}; add it, or name a file of rewards as a companion")
                    }
                    (true, _) => format!("there is no column {name}; add it"),
                    (_, true) => format!("there is no column {name}; check the spelling of {other_names}"),
                    (_, false) => {
                        format!("there is no column {name}; add it, or rename one of {other_names}")
                    }
                });
            }
        }
        let is_craam = header.iter().any(|name| normalize_keyword(name) == "idstatefrom");
        Self { roles, amounts, axes, attributes, sense, is_craam, has_rates, reward_rate }
    }

    /// The name of the transition weight: "rate" or "probability".
    pub(super) fn get_weight_name(&self) -> &'static str {
        if self.has_rates { "rate" } else { "probability" }
    }
}
