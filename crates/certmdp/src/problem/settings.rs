//! How to solve: plain data, the same in Rust, Python and the command.

use std::fmt;
use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::{Checkpoints, Error, Parameter, message};

/// Defines an enum whose variants have the names by which users select them. It is named as its [`Parameter`].
macro_rules! define_named_enum {
    ($(#[$meta:meta])* $kind:ident { $($(#[$each:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($(#[$each])* $variant,)* }

        impl $kind {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name by which users select it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $kind {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                Self::ALL.iter().copied().find(|choice| choice.name() == name).ok_or_else(|| {
                    Error::invalid_value(message!("{} cannot be {name:?}; choose from {}", Parameter::$kind, [$($name),*].join(", ")))
                })
            }
        }
    };
}

define_named_enum! {
    /// The algorithm.
    #[derive(Default)]
    Method {
        /// Inexact policy iteration that picks its evaluator from the progress it measures.
        #[default]
        Auto = "auto",
        /// Updates every state from the previous iterate.
        ValueIteration = "value-iteration",
        /// Takes the fraction `1 / relaxation` of each step of value iteration.
        RelaxedValueIteration = "relaxed-value-iteration",
        /// Updates the states in place, by increasing number.
        GaussSeidel = "gauss-seidel",
        /// Updates the states in place, in the given `order`.
        Asynchronous = "asynchronous",
        /// Value iteration on the Q-values.
        QValueIteration = "q-value-iteration",
        /// Evaluates a policy exactly, then improves it in every state.
        PolicyIteration = "policy-iteration",
        /// Policy iteration that improves one state a round: the one with the largest advantage.
        SimplePolicyIteration = "simple-policy-iteration",
        /// Follows each backup with `sweeps` sweeps of the greedy policy.
        ModifiedPolicyIteration = "modified-policy-iteration",
        /// Solves the linear program by an interior-point method, and finishes by policy iteration.
        LinearProgram = "linear-program",
    }
}

define_named_enum! {
    /// How the values of a fixed policy are found.
    #[derive(Default)]
    Evaluator {
        /// Starts with the cheapest evaluator, and moves on when it is slow.
        #[default]
        Auto = "auto",
        /// Repeats the policy's backup.
        Sweeps = "sweeps",
        /// The Krylov method GCR, preconditioned by multigrid.
        Krylov = "krylov",
        /// LU factorisation of the dense matrix.
        DenseLu = "dense-lu",
        /// LU factorisation of the sparse matrix.
        SparseLu = "sparse-lu",
    }
}

define_named_enum! {
    /// A textbook test on `d`, the last change of the values, with threshold `e` and discount `g`.
    StoppingRule {
        /// `max |d| < e`.
        Residual = "residual",
        /// `max |d| < e (1 - g) / g`: the values are within `e`.
        ValueError = "value-error",
        /// `max |d| < e (1 - g) / 2g`: the greedy policy loses at most `e`.
        PolicyLoss = "policy-loss",
        /// `max d - min d < e (1 - g) / g`: the greedy policy loses at most `e`. Returns the midpoint.
        Span = "span",
    }
}

/// What a running solve tells its progress callback.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Iterations finished.
    pub iterations: usize,
    /// The best bound so far on the policy's loss; infinite until there is one. Under a stopping rule, the
    /// change that the rule tests.
    pub bound: f64,
    /// The bound at which the solve will stop, as far as is known yet.
    pub target: f64,
    /// Time since the solve began.
    pub elapsed: Duration,
}

/// Called on the solving thread after every iteration, and at intervals within long ones. `Break` stops.
pub type ProgressCallback = Arc<dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync>;

/// Everything about a solve but the model and the objective. The default needs no tuning.
#[derive(Clone, Default)]
pub struct Settings {
    /// The algorithm.
    pub method: Method,
    /// The evaluator of `auto`, of both kinds of policy iteration, and of [`evaluate`](crate::evaluate()).
    pub evaluator: Evaluator,
    /// Caps the error of the values and the policy's loss, in the units of the values.
    pub tolerance: Option<f64>,
    /// The same cap, as a fraction of the largest value. Where both are given, both must hold.
    pub relative_tolerance: Option<f64>,
    /// A textbook rule and its threshold, in place of a tolerance.
    pub stopping_rule: Option<(StoppingRule, f64)>,
    /// Stops after this many iterations.
    pub max_iterations: Option<usize>,
    /// Stops after this duration.
    pub time_limit: Option<Duration>,
    /// The most threads to use; by default one for each core. Results do not depend on it.
    pub threads: Option<usize>,
    /// Uses no vector instructions beyond those of the target's baseline.
    pub portable: bool,
    /// Warm start: a value for each state.
    pub initial_values: Option<Vec<f64>>,
    /// Warm start: an action for each state. Methods that iterate on values start from this policy's.
    pub initial_policy: Option<Vec<i32>>,
    /// For relaxed value iteration, which needs it: `alpha` in `v + (Lv - v) / alpha`, at least 1.
    pub relaxation: Option<f64>,
    /// For the asynchronous method, which needs it: the states of one sweep. Each must occur, and may recur.
    pub order: Option<Vec<usize>>,
    /// For modified policy iteration: the sweeps in each round. The last number repeats; the default is 20.
    pub sweeps: Option<Vec<usize>>,
    /// Keeps every iterate in [`Solution::iterates`](crate::Solution::iterates).
    pub keep_iterates: bool,
    /// Observes the solve, and can stop it.
    pub progress: Option<ProgressCallback>,
    /// Saves the state of a discounted solve at intervals.
    pub checkpoints: Option<Checkpoints>,
}

impl Settings {
    pub(crate) fn get_cpu_context(&self) -> certmdp_linalg::backend::CpuContext {
        certmdp_linalg::backend::CpuContext::new(self.threads, self.portable)
    }

    /// The default settings, with the given method.
    pub fn with_method(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Rejects any optional setting that was given but is not in `supported`, and any method but `auto` that is
    /// not in `methods`. `algorithm` is the name for the message.
    pub(crate) fn validate_supported(
        &self,
        algorithm: &str,
        methods: &[Method],
        supported: &[Parameter],
    ) -> Result<(), Error> {
        if self.method != Method::Auto && !methods.contains(&self.method) {
            return Err(Error::incompatible(message!(
                "{} is not supported by {algorithm}; use {}",
                Parameter::Method.with_value(self.method),
                Parameter::Method.with_value(Method::Auto)
            )));
        }
        let settings = [
            (Parameter::Evaluator, self.evaluator != Evaluator::Auto),
            (Parameter::StoppingRule, self.stopping_rule.is_some()),
            (Parameter::InitialValues, self.initial_values.is_some()),
            (Parameter::InitialPolicy, self.initial_policy.is_some()),
            (Parameter::KeepIterates, self.keep_iterates),
            (Parameter::Checkpoint, self.checkpoints.is_some()),
        ];
        match settings.into_iter().find(|(parameter, is_given)| *is_given && !supported.contains(parameter)) {
            Some((parameter, _)) => {
                Err(Error::incompatible(message!("{} is not supported by {algorithm}; omit it", parameter)))
            }
            None => Ok(()),
        }
    }

    /// Checks what can be checked without a model.
    pub fn validate(&self) -> Result<(), Error> {
        use Method::*;
        let threshold = self.stopping_rule.map(|(_, threshold)| threshold);
        for (parameter, value) in [
            (Parameter::Tolerance, self.tolerance),
            (Parameter::RelativeTolerance, self.relative_tolerance),
            (Parameter::Threshold, threshold),
        ] {
            let Some(value) = value else { continue };
            if !(value > 0.0 && value.is_finite()) {
                return Err(Error::invalid_value(message!(
                    "{} must be a finite number above 0, not {value}",
                    parameter
                )));
            }
            if threshold.is_some() && parameter != Parameter::Threshold {
                return Err(Error::incompatible(message!(
                    "give {} or {}, not both",
                    Parameter::StoppingRule,
                    parameter
                )));
            }
        }
        if self.threads == Some(0) {
            return Err(Error::invalid_value(message!("{} must be at least 1", Parameter::Threads)));
        }
        for (parameter, is_given, method, required_value) in [
            (
                Parameter::Relaxation,
                self.relaxation.is_some(),
                RelaxedValueIteration,
                Some("a number of at least 1"),
            ),
            (Parameter::Order, self.order.is_some(), Asynchronous, Some("a list that holds every state")),
            (Parameter::Sweeps, self.sweeps.is_some(), ModifiedPolicyIteration, None),
        ] {
            if is_given && self.method != method {
                return Err(Error::incompatible(message!(
                    "{} requires {}, not {}",
                    parameter,
                    Parameter::Method.with_value(method),
                    self.method
                )));
            }
            if let Some(description) = required_value.filter(|_| !is_given && self.method == method) {
                return Err(Error::missing_parameter(message!(
                    "{} is required by the method {method}: {description}",
                    parameter
                )));
            }
        }
        if let Some(alpha) = self.relaxation.filter(|alpha| !(*alpha >= 1.0 && alpha.is_finite())) {
            return Err(Error::invalid_value(message!(
                "{} must be at least 1, not {alpha}: below 1 the method can diverge",
                Parameter::Relaxation
            )));
        }
        if self.sweeps.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid_value(message!(
                "{} must hold at least one number",
                Parameter::Sweeps
            )));
        }
        if self.evaluator != Evaluator::Auto
            && !matches!(self.method, Auto | PolicyIteration | SimplePolicyIteration)
        {
            return Err(Error::incompatible(message!(
                "{} is not supported by the method {}; omit it, or use {}",
                Parameter::Evaluator,
                self.method,
                Parameter::Method.with_value(PolicyIteration)
            )));
        }
        Ok(())
    }
}
