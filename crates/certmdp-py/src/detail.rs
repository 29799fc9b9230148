//! The parts of a solution that only some criteria have, as plain values and arrays.

use certmdp::{Detail, Limit, PricedLimit, Program, Side, Stages};
use numpy::PyArrayMethods;
use pyo3::prelude::*;

use crate::arrays::{Array, into_readonly_array};

/// A constraint: the measure, whether the bound is a lower bound, and the bound.
pub(crate) type PlainConstraint = (String, bool, f64);

pub(crate) fn convert_constraint((measure, is_lower_bound, amount): PlainConstraint) -> Limit {
    Limit { measure, side: if is_lower_bound { Side::AtLeast } else { Side::AtMost }, amount }
}

/// The core's `Program`.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct PlainProgram<'py> {
    start: Vec<(usize, f64)>,
    value: f64,
    policy: (Array<'py, i64>, Array<'py, i64>, Array<'py, f64>),
    visits: Array<'py, f64>,
    /// Each constraint, with its total, that total's error bound and its shadow price; and its values by state.
    limits: Vec<(PlainConstraint, [f64; 3], Array<'py, f64>)>,
}

impl<'py> PlainProgram<'py> {
    pub(crate) fn new(py: Python<'py>, program: Program) -> Self {
        let plain = |PricedLimit { limit, total, error_bound, shadow_price, values }| {
            let Limit { measure, side, amount } = limit;
            (
                (measure, side == Side::AtLeast, amount),
                [total, error_bound, shadow_price],
                into_readonly_array(py, values),
            )
        };
        let (states, actions, probabilities) =
            program.policy.iter().map(|&(s, a, p)| (s as i64, a as i64, p)).collect();
        Self {
            start: program.start,
            value: program.value,
            policy: (
                into_readonly_array(py, states),
                into_readonly_array(py, actions),
                into_readonly_array(py, probabilities),
            ),
            visits: into_readonly_array(py, program.visits),
            limits: program.limits.into_iter().map(plain).collect(),
        }
    }

    fn into_program(self) -> PyResult<Program> {
        let (states, actions, probabilities) =
            (self.policy.0.to_vec()?, self.policy.1.to_vec()?, self.policy.2.to_vec()?);
        let policy =
            states.into_iter().zip(actions).zip(probabilities).map(|((s, a), p)| (s as usize, a as usize, p));
        let mut limits = Vec::new();
        for (plain, [total, error_bound, shadow_price], values) in self.limits {
            limits.push(PricedLimit {
                limit: convert_constraint(plain),
                total,
                error_bound,
                shadow_price,
                values: values.to_vec()?,
            });
        }
        let (start, value, visits) = (self.start, self.value, self.visits.to_vec()?);
        Ok(Program { start, value, policy: policy.collect(), visits, limits })
    }
}

/// The core's `Detail`.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) enum PlainDetail<'py> {
    #[pyo3(transparent)]
    Gain(Array<'py, f64>),
    Stages(Array<'py, f64>, Array<'py, i32>, Vec<f64>, Vec<f64>, Array<'py, f64>),
    #[pyo3(transparent)]
    Program(PlainProgram<'py>),
}

impl<'py> PlainDetail<'py> {
    pub(crate) fn new(py: Python<'py>, detail: Detail) -> Option<Self> {
        Some(match detail {
            Detail::None => return None,
            Detail::Gain(gain) => Self::Gain(into_readonly_array(py, gain)),
            Detail::Stages(tables) => {
                let Stages { values, policy, error_bounds, relative_error_bounds, terminal_values } = *tables;
                Self::Stages(
                    into_readonly_array(py, values),
                    into_readonly_array(py, policy),
                    error_bounds,
                    relative_error_bounds,
                    into_readonly_array(py, terminal_values),
                )
            }
            Detail::Program(program) => Self::Program(PlainProgram::new(py, *program)),
        })
    }

    pub(crate) fn into_detail(self) -> PyResult<Detail> {
        Ok(match self {
            Self::Gain(gain) => Detail::Gain(gain.to_vec()?),
            Self::Stages(values, policy, error_bounds, relative_error_bounds, terminal_values) => {
                let (values, policy, terminal_values) =
                    (values.to_vec()?, policy.to_vec()?, terminal_values.to_vec()?);
                Detail::Stages(Box::new(Stages {
                    values,
                    policy,
                    error_bounds,
                    relative_error_bounds,
                    terminal_values,
                }))
            }
            Self::Program(program) => Detail::Program(Box::new(program.into_program()?)),
        })
    }
}
