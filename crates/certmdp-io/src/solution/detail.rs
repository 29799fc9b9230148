//! The JSON keys that are specific to a criterion.

use std::borrow::Cow;

use certmdp::{Labels, Limit, PricedLimit, Side};
use serde::{Deserialize, Serialize};

use super::float::{Float, Floats};
use super::numbering::Numbering;
use super::policy::{NamedPolicy, name_actions};
use crate::Error;
use crate::error::quote_text;

/// Each list has an entry for each stage, and `values` one more if all stages are kept.
#[derive(Serialize, Deserialize)]
pub(super) struct Stages<'a> {
    values: Vec<Floats<'a>>,
    policy: Vec<NamedPolicy<'a>>,
    error_bounds: Floats<'a>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relative_error_bounds: Option<Floats<'a>>,
    terminal_values: Floats<'a>,
}

impl<'a> Stages<'a> {
    pub(super) fn new(tables: &'a certmdp::Stages, labels: &'a Labels) -> Self {
        Self {
            values: (0..tables.error_bounds.len())
                .map(|stage| Floats(tables.values_at(stage).into()))
                .collect(),
            policy: (0..tables.kept()).map(|stage| name_actions(tables.policy_at(stage), labels)).collect(),
            error_bounds: (&tables.error_bounds).into(),
            relative_error_bounds: Some(&tables.relative_error_bounds)
                .filter(|bounds| !bounds.is_empty())
                .map(Into::into),
            terminal_values: (&tables.terminal_values).into(),
        }
    }

    pub(super) fn read(self, numbering: &Numbering, stages: usize) -> Result<certmdp::Stages, Error> {
        let mut tables = certmdp::Stages {
            error_bounds: self.error_bounds.into(),
            relative_error_bounds: self.relative_error_bounds.map(Into::into).unwrap_or_default(),
            terminal_values: self.terminal_values.into(),
            ..Default::default()
        };
        for values in self.values {
            tables.values.extend(numbering.read_state_values("stages", values)?);
        }
        for policy in self.policy {
            tables.policy.extend(numbering.read_policy("stages", policy)?);
        }
        let is_complete = tables.fits(numbering.n_states(), stages);
        is_complete
            .then_some(tables)
            .ok_or_else(|| Error::invalid_input(format!("\"stages\" does not hold {stages} complete stages")))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Program<'a> {
    value: Float,
    limits: Vec<ConstraintRecord<'a>>,
    start: Vec<Start<'a>>,
    choices: Vec<Choice<'a>>,
    visits: Floats<'a>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Start<'a> {
    state: Cow<'a, str>,
    pub(super) probability: f64,
}

impl<'a> Start<'a> {
    pub(super) fn list(start: &[(usize, f64)], labels: &'a Labels) -> Vec<Self> {
        start
            .iter()
            .map(|&(state, probability)| Self { state: labels.state_name(state), probability })
            .collect()
    }

    pub(super) fn read(list: &[Self], numbering: &Numbering) -> Result<Vec<(usize, f64)>, Error> {
        list.iter().map(|start| Ok((numbering.find_state(&start.state)?, start.probability))).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct Choice<'a> {
    state: Cow<'a, str>,
    action: Cow<'a, str>,
    probability: f64,
    occupancy: f64,
}

#[derive(Serialize, Deserialize)]
struct ConstraintRecord<'a> {
    measure: Cow<'a, str>,
    #[serde(with = "SideName")]
    side: Side,
    amount: f64,
    total: Float,
    error_bound: Float,
    shadow_price: Float,
    values: Floats<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Side", rename_all = "kebab-case")]
enum SideName {
    AtMost,
    AtLeast,
}

impl<'a> Program<'a> {
    pub(super) fn new(program: &'a certmdp::Program, labels: &'a Labels) -> Self {
        let choice = |&(state, action, probability): &(usize, usize, f64)| Choice {
            state: labels.state_name(state),
            action: labels.action_name(action),
            probability,
            occupancy: probability * program.visits[state],
        };
        let convert_constraint = |constraint: &'a PricedLimit| ConstraintRecord {
            measure: (&constraint.limit.measure).into(),
            side: constraint.limit.side,
            amount: constraint.limit.amount,
            total: Float(constraint.total),
            error_bound: Float(constraint.error_bound),
            shadow_price: Float(constraint.shadow_price),
            values: (&constraint.values).into(),
        };
        Self {
            value: Float(program.value),
            limits: program.limits.iter().map(convert_constraint).collect(),
            start: Start::list(&program.start, labels),
            choices: program.policy.iter().map(choice).collect(),
            visits: (&program.visits).into(),
        }
    }

    pub(super) fn read(self, numbering: &Numbering) -> Result<certmdp::Program, Error> {
        let visits = numbering.read_state_values("visits", self.visits)?;
        let choice = |Choice { state: name, action, probability, occupancy }| {
            let state = numbering.find_state(&name)?;
            let expected = probability * visits[state];
            if (occupancy - expected).abs() > 1e-12 * expected.abs() {
                let text = format!(
                    "an \"occupancy\" of state {} is not its probability times the visits",
                    quote_text(&name)
                );
                return Err(Error::invalid_input(text));
            }
            Ok((state, numbering.find_action(&action)? as usize, probability))
        };
        let convert_constraint = |constraint: ConstraintRecord| {
            Ok(PricedLimit {
                limit: Limit {
                    measure: constraint.measure.into(),
                    side: constraint.side,
                    amount: constraint.amount,
                },
                total: constraint.total.0,
                error_bound: constraint.error_bound.0,
                shadow_price: constraint.shadow_price.0,
                values: numbering.read_state_values("limits", constraint.values)?,
            })
        };
        let mut policy: Vec<_> = self.choices.into_iter().map(choice).collect::<Result<_, Error>>()?;
        policy.sort_by_key(|&(state, action, _)| (state, action));
        Ok(certmdp::Program {
            start: Start::read(&self.start, numbering)?,
            value: self.value.0,
            policy,
            visits,
            limits: self.limits.into_iter().map(convert_constraint).collect::<Result<_, Error>>()?,
        })
    }
}
