//! The parameters that a message can name.

use std::fmt::Display;

/// What a parameter takes, which decides how a front end writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    /// A Boolean that is false by default.
    Flag,
    /// A string.
    Text,
    /// Any other value, such as a number or an array.
    Value,
}

macro_rules! define_parameters {
    ($($variant:ident = $name:literal: $parameter_type:ident,)*) => {
        /// A parameter of the library. In a [`Message`](crate::Message), each front end writes it in its own syntax.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Parameter { $(#[doc = concat!("`", $name, "`")] $variant,)* }

        impl Parameter {
            /// Every parameter.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in snake case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it takes.
            pub fn parameter_type(self) -> ParameterType {
                match self { $(Self::$variant => ParameterType::$parameter_type,)* }
            }
        }
    };
}

define_parameters! {
    // The objective.
    Discount = "discount": Value,
    Interest = "interest": Value,
    DiscountRate = "discount_rate": Value,
    Horizon = "horizon": Value,
    Average = "average": Flag,
    Until = "until": Value,
    Reach = "reach": Value,
    Temperature = "temperature": Value,
    TerminalValues = "terminal_values": Value,
    FirstStageOnly = "first_stage_only": Flag,
    AtMost = "at_most": Value,
    AtLeast = "at_least": Value,
    Start = "start": Value,
    Occupancy = "occupancy": Flag,

    // The settings.
    Method = "method": Text,
    Evaluator = "evaluator": Text,
    Tolerance = "tolerance": Value,
    RelativeTolerance = "relative_tolerance": Value,
    StoppingRule = "stopping_rule": Text,
    Threshold = "threshold": Value,
    MaxIterations = "max_iterations": Value,
    TimeLimit = "time_limit": Value,
    Threads = "threads": Value,
    Portable = "portable": Flag,
    InitialValues = "initial_values": Value,
    InitialPolicy = "initial_policy": Value,
    Relaxation = "relaxation": Value,
    Order = "order": Value,
    Sweeps = "sweeps": Value,
    KeepIterates = "keep_iterates": Flag,
    Checkpoint = "checkpoint": Text,
    CheckpointEvery = "checkpoint_every": Value,

    // Building a model.
    MaxStates = "max_states": Value,
    Normalize = "normalize": Flag,

    // Reading a file.
    Reward = "reward": Text,
    Minimize = "minimize": Flag,
    Maximize = "maximize": Flag,
    Companions = "companions": Value,
    ImplicitTerminals = "implicit_terminals": Flag,
    CaseSensitive = "case_sensitive": Flag,
    Outcome = "outcome": Value,
    Sheet = "sheet": Text,
    Transitions = "transitions": Text,
    Layout = "layout": Text,
    FullyObserved = "fully_observed": Flag,
}

impl Parameter {
    /// The parameter with a value, for a message: `discount=0.95` in Python, `--discount 0.95` in the command.
    pub fn with_value(self, value: impl Display) -> Argument {
        Argument { parameter: self, value: Some(value.to_string()) }
    }
}

/// A parameter as a message names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The parameter.
    pub parameter: Parameter,
    /// The value that was given, or a suggested one.
    pub value: Option<String>,
}

impl Argument {
    /// The spelling for Rust callers: the plain name, in backticks.
    pub(super) fn format_plain(&self) -> String {
        match &self.value {
            Some(value) => format!("`{} = {value}`", self.parameter.name()),
            None => format!("`{}`", self.parameter.name()),
        }
    }
}
