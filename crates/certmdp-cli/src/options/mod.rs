//! The groups of options that several commands share.

mod algorithm;
mod checkpoint;
mod constraints;
mod criterion;
mod horizon;
mod solver;
mod source;
mod states;

pub(crate) use algorithm::AlgorithmArgs;
pub(crate) use checkpoint::CheckpointArgs;
pub(crate) use constraints::ConstraintArgs;
pub(crate) use criterion::{CriterionArgs, parse_discount, parse_interest_as_discount};
pub(crate) use horizon::HorizonArgs;
pub(crate) use solver::SolverArgs;
pub(crate) use source::{
    ExampleParameterArgs, ModelSourceArgs, format_example_names, load_answer, load_values,
};
pub(crate) use states::{StateNames, parse_weighted_states};

use std::fmt::Debug;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A parser for one of the library's named enums, whose variants the help lists.
fn build_enum_parser<T>(
    variants: &[T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = certmdp::Error> + Copy + Debug + Send + Sync + 'static,
{
    PossibleValuesParser::new(variants.iter().copied().map(name)).try_map(|name| name.parse::<T>())
}

/// Parses a tolerance or a threshold.
pub(crate) fn parse_positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite());
    number.ok_or("give a number above 0, such as 0.001 or 1e-6")
}
