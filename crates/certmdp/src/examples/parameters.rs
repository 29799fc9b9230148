//! Declares an example's parameters once, for Rust, the command and Python.

use std::fmt::{Debug, Display};
use std::ops::{Range, RangeFull, RangeInclusive};
use std::str::FromStr;

use super::{Assignments, Example};
use crate::ModelError;

/// A description of one parameter of an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// Its description.
    pub description: String,
    /// Its default value, as text.
    pub default: String,
    /// Whether it takes only integers.
    pub is_whole: bool,
}

pub(super) const PROBABILITY: RangeInclusive<f64> = 0.0..=1.0;
pub(super) const DISCOUNT: Range<f64> = 0.0..1.0;
/// A reward or a cost. Products of a few of them stay finite.
pub(super) const AMOUNT: RangeInclusive<f64> = -1e15..=1e15;

/// The values that a parameter may take.
pub(super) trait ParameterDomain<T> {
    fn accepts(&self, value: &T) -> bool;

    /// Describes the domain, to follow "must be" in an error message.
    fn describe(&self) -> String;

    fn describe_parse_error(&self, text: &str, _cause: impl Display) -> String {
        format!("must be {}, not {text:?}", self.describe())
    }
}

impl ParameterDomain<f64> for RangeInclusive<f64> {
    fn accepts(&self, value: &f64) -> bool {
        self.contains(value)
    }

    fn describe(&self) -> String {
        let format_limit = |end: f64| if end.abs() < 1e7 { format!("{end}") } else { format!("{end:e}") };
        format!("a number from {} to {}", format_limit(*self.start()), format_limit(*self.end()))
    }
}

impl ParameterDomain<f64> for Range<f64> {
    fn accepts(&self, value: &f64) -> bool {
        self.contains(value)
    }

    fn describe(&self) -> String {
        format!("a number that is at least {} and below {}", self.start, self.end)
    }
}

impl ParameterDomain<usize> for RangeInclusive<usize> {
    fn accepts(&self, value: &usize) -> bool {
        self.contains(value)
    }

    fn describe(&self) -> String {
        format!("a whole number from {} to {}", self.start(), self.end())
    }
}

/// Any value that the type can parse.
impl<T> ParameterDomain<T> for RangeFull {
    fn accepts(&self, _: &T) -> bool {
        true
    }

    fn describe(&self) -> String {
        "anything".into()
    }

    fn describe_parse_error(&self, _: &str, cause: impl Display) -> String {
        format!("cannot be read: {cause}")
    }
}

pub(super) fn validate_parameter<T: Debug>(
    name: &str,
    value: &T,
    domain: impl ParameterDomain<T>,
) -> Result<(), ModelError> {
    if domain.accepts(value) {
        return Ok(());
    }
    Err(ModelError::new(format!("{name} must be {}, not {value:?}", domain.describe())))
}

/// Parses the value assigned to the parameter `name`, if any.
pub(super) fn parse_parameter<T: FromStr<Err: Display>>(
    assignments: Assignments,
    name: &str,
    domain: impl ParameterDomain<T>,
) -> Result<Option<T>, ModelError> {
    let mut values =
        assignments.iter().filter(|(key, _)| matches_name(key, name)).map(|(_, text)| text.trim());
    let Some(text) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(ModelError::new(format!("{name} is set twice; keep one")));
    }
    let parse_error = |cause| ModelError::new(format!("{name} {}", domain.describe_parse_error(text, cause)));
    text.parse().map(Some).map_err(parse_error)
}

pub(super) fn check_names(example: &Example, assignments: Assignments) -> Result<(), ModelError> {
    let names: Vec<_> = example.parameters().iter().map(|parameter| parameter.name).collect();
    match assignments.iter().find(|(key, _)| !names.iter().any(|name| matches_name(key, name))) {
        Some((key, _)) => Err(ModelError::new(format!(
            "the example {} has no parameter {key:?}; choose from {}",
            example.name,
            names.join(", ")
        ))),
        None => Ok(()),
    }
}

impl Parameter {
    /// Whether `key` names this parameter. A hyphen may stand for an underscore.
    pub fn is_set_by(&self, key: &str) -> bool {
        matches_name(key, self.name)
    }
}

fn matches_name(key: &str, name: &str) -> bool {
    key.trim().replace('-', "_") == name
}

/// Defines an example's struct with its defaults, its `build` method and its registry entry. The struct
/// supplies `build_model`, which may assume that every parameter is valid.
macro_rules! example {
    (
        #[doc = $summary:literal] $(#[$more:meta])*
        $example:ident = $name:literal {
            $($(#[doc = $doc:literal])+ $field:ident: $kind:ty = $default:expr => $domain:expr,)*
        }
    ) => {
        #[doc = $summary] $(#[$more])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $example { $($(#[doc = $doc])+ pub $field: $kind,)* }

        impl Default for $example {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $example {
            pub(super) const EXAMPLE: super::Example = super::Example {
                name: $name,
                summary: $summary.trim_ascii(),
                parameters: || {
                    let defaults = Self::default();
                    vec![$(super::Parameter {
                        name: stringify!($field),
                        description: concat!($($doc),+).trim().replace('`', ""),
                        default: defaults.$field.to_string(),
                        is_whole: "1".parse::<$kind>().is_ok() && "0.5".parse::<$kind>().is_err(),
                    },)*]
                },
                build: |assignments| {
                    use super::parameters::{check_names, parse_parameter};
                    check_names(&Self::EXAMPLE, assignments)?;
                    let defaults = Self::default();
                    Self {
                        $($field: parse_parameter(assignments, stringify!($field), $domain)?.unwrap_or(defaults.$field),)*
                    }.build()
                },
            };

            /// Checks the parameters and builds the model.
            pub fn build(&self) -> Result<crate::Mdp, crate::ModelError> {
                $(super::parameters::validate_parameter(stringify!($field), &self.$field, $domain)?;)*
                self.build_model()
            }
        }
    };
}
pub(super) use example;
