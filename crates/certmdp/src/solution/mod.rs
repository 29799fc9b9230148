//! What a solve returns.

mod certificate;
mod program;
mod stages;
mod technique;

use std::fmt;

pub use certificate::{Certificate, Layer};
pub use program::{PricedLimit, Program};
pub use stages::Stages;
pub use technique::Technique;

use crate::{Error, Message, Method, Objective, Parameter, Sense, message};

/// Values whose magnitudes differ by more than this factor can exhaust the precision of iterative refinement.
const MAX_VALUE_RANGE: f64 = 1e18;

/// Values and a policy, with the proof of how good they are.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The value of each state: an expected reward or an expected cost, as `sense` says.
    pub values: Vec<f64>,
    /// The action of each state, or [`NO_ACTION`](crate::NO_ACTION). For a randomized policy, its most probable action.
    pub policy: Vec<i32>,
    /// The bounds.
    pub certificate: Certificate,
    /// True when this comes from [`evaluate`](crate::evaluate()), or from a constrained solve. `values`,
    /// `lower`, `upper` and `error_bound` are then about the policy's values, not the optimal ones.
    pub evaluated: bool,
    /// The objective.
    pub objective: Objective,
    /// Whether the values are rewards or costs.
    pub sense: Sense,
    /// The absolute tolerance that applied; none under a stopping rule.
    pub tolerance: Option<f64>,
    /// Why the solve ended.
    pub stop: Stop,
    /// The method.
    pub method: Method,
    /// What the method did, and why it chose to.
    pub reason: String,
    /// The linear solvers and other steps that the solve selected, in order of first use.
    pub techniques: Vec<Technique>,
    /// Sweeps for the kinds of value iteration; outer iterations for the kinds of policy iteration.
    pub iterations: usize,
    /// What the solve cost.
    pub work: Work,
    /// The state after each iteration, if the settings asked for it.
    pub iterates: Vec<Iterate>,
    /// What only some criteria give.
    pub detail: Detail,
}

/// The part of a [`Solution`] that depends on the criterion.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Detail {
    /// The criterion has no further results.
    #[default]
    None,
    /// Under [`Objective::Average`]: each state's gain. The certificate is about these. `values` is the
    /// policy's bias, and is not certified. It is NaN if the solve was stopped after the gains had converged: see
    /// [`Solution::has_bias`].
    Gain(Vec<f64>),
    /// Under [`Objective::Horizon`]: the values and the policy of every stage. The solution's own `values`,
    /// `policy`, `lower` and `upper` are those of the first, and its two bounds cover all that are kept.
    Stages(Box<Stages>),
    /// From [`solve_within`](crate::solve_within) and the linear program: occupancies and shadow prices.
    Program(Box<Program>),
}

impl Detail {
    /// The tables of a finite horizon.
    pub fn stages(&self) -> Option<&Stages> {
        if let Self::Stages(stages) = self { Some(stages) } else { None }
    }

    /// The occupancies, with the constraints if there were any.
    pub fn program(&self) -> Option<&Program> {
        if let Self::Program(program) = self { Some(program) } else { None }
    }

    /// The same, only if there were constraints.
    pub fn limited(&self) -> Option<&Program> {
        self.program().filter(|program| !program.limits.is_empty())
    }
}

impl Solution {
    /// Whether the tolerance or the stopping rule was met.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }

    /// Why the solve ended, with the remedy if the discount factor or the range of the values made the tolerance
    /// unattainable.
    pub fn explanation(&self) -> Message {
        if self.stop != Stop::RoundingFloor {
            return self.stop.to_string().into();
        }
        let magnitudes =
            self.certified_values().iter().map(|value| value.abs()).filter(|value| value.is_finite());
        let max_magnitude = magnitudes.fold(0.0, f64::max);
        let discount_gap = match self.objective {
            Objective::Discounted(discount) | Objective::Soft { discount, .. } => 1.0 - discount,
            Objective::DiscountRate(rate) => rate,
            _ => 1.0,
        };
        // The values are about the gain divided by that gap, and their magnitude sets the rounding floor.
        let gain = discount_gap * max_magnitude;
        if max_magnitude > MAX_VALUE_RANGE {
            message!(
                "{}, as its values reach {max_magnitude:.0e}; replace huge penalties by smaller ones, or by \
                 unavailable actions",
                self.stop
            )
        } else if discount_gap <= 1.5e-3
            && self.tolerance.is_some_and(|tolerance| tolerance >= 8.0 * f64::EPSILON * gain)
        {
            message!(
                "{}, as the discount factor is too near 1; loosen it, or use {}",
                self.stop,
                Parameter::Average
            )
        } else {
            self.stop.to_string().into()
        }
    }

    pub(crate) fn require_converged(self) -> Result<Self, Error> {
        if self.converged() { Ok(self) } else { Err(Error::NotConverged(Box::new(self))) }
    }

    /// Whether `values` is a bias. False under every criterion but [`Objective::Average`], and if the time limit or
    /// the progress callback stopped the solve between the proof of the gains and the end of the bias computation.
    pub fn has_bias(&self) -> bool {
        matches!(self.detail, Detail::Gain(_)) && !self.values.iter().any(|value| value.is_nan())
    }

    /// Returns an error that names `purpose` if an average-reward solution has no bias.
    pub(crate) fn require_bias(&self, purpose: &str) -> Result<(), Error> {
        if self.has_bias() || !matches!(self.detail, Detail::Gain(_)) {
            return Ok(());
        }
        Err(Error::incompatible(message!(
            "the bias is required for {purpose}, but the solve was stopped before it was computed; raise or omit {}",
            Parameter::TimeLimit
        )))
    }

    /// The values that the certificate is about: the gains under [`Objective::Average`], or else `values`.
    pub fn certified_values(&self) -> &[f64] {
        if let Detail::Gain(gain) = &self.detail { gain } else { &self.values }
    }

    /// The action to take in a state; none in a terminal one.
    pub fn action(&self, state: usize) -> Option<usize> {
        usize::try_from(self.policy[state]).ok()
    }
}

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The tolerance or the stopping rule was met.
    Converged,
    /// It reached `max_iterations`.
    IterationLimit,
    /// It reached `time_limit`.
    TimeLimit,
    /// The progress callback stopped it.
    Interrupted,
    /// Rounding keeps the bounds above the tolerance.
    RoundingFloor,
}

impl Stop {
    /// The name in files and in Python, such as "iteration-limit".
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration-limit",
            Self::TimeLimit => "time-limit",
            Self::Interrupted => "interrupted",
            Self::RoundingFloor => "rounding-floor",
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "the iteration limit was reached",
            Self::TimeLimit => "the time limit was reached",
            Self::Interrupted => "the solve was interrupted",
            Self::RoundingFloor => "the tolerance is finer than floating point can prove for this model",
        })
    }
}

/// Counts of work. They depend on neither the clock nor the number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Passes over the states that maximise over actions.
    pub backups: u64,
    /// Passes over the states under a fixed policy, a Krylov method's products included.
    pub sweeps: u64,
    /// Policies evaluated, exactly or not.
    pub evaluations: u64,
    /// Rows multiplied by a vector, in all of these and in preconditioners.
    pub rows_read: u64,
    /// Times that residuals were recomputed in extended precision.
    pub refinements: u64,
}

/// The state of a method after one iteration.
#[derive(Clone, Debug, PartialEq)]
pub struct Iterate {
    /// The values. In policy iteration, those of `policy`.
    pub values: Vec<f64>,
    /// The actions that produced `values`.
    pub policy: Vec<i32>,
    /// The largest change that this iteration's backup made or would make to a value.
    pub change: f64,
    /// From Q-value iteration only: the Q-value of each pair.
    pub q_values: Option<Vec<f64>>,
}
