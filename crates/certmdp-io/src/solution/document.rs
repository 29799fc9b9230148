//! The JSON schema of a solution. Increment `VERSION` for any change that older readers would
//! misinterpret.

use std::borrow::Cow;

use certmdp::{Sense, Stop, Work};
use serde::{Deserialize, Serialize};

use super::detail::{Program, Stages, Start};
use super::float::{Float, Floats};
use super::policy::NamedPolicy;

pub(super) const FORMAT: &str = "certmdp-solution";
pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Document<'a> {
    pub(super) format: Cow<'a, str>,
    pub(super) format_version: u64,
    pub(super) fingerprint: Cow<'a, str>,
    pub(super) criterion: Cow<'a, str>,
    pub(super) discount: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) discount_rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) horizon: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) temperature: Option<f64>,
    /// The target states, which were made terminal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) targets: Option<Vec<Cow<'a, str>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) start: Vec<Start<'a>>,
    #[serde(with = "SenseName")]
    pub(super) sense: Sense,
    pub(super) evaluated: bool,
    pub(super) converged: bool,
    #[serde(with = "StopName")]
    pub(super) stop: Stop,
    pub(super) tolerance: Option<Float>,
    pub(super) error_bound: Float,
    pub(super) policy_loss_bound: Float,
    pub(super) residual: Float,
    pub(super) method: Cow<'a, str>,
    pub(super) reason: Cow<'a, str>,
    #[serde(default)]
    pub(super) techniques: Vec<Cow<'a, str>>,
    pub(super) iterations: usize,
    #[serde(with = "WorkCounts")]
    pub(super) work: Work,
    pub(super) states: Vec<Cow<'a, str>>,
    /// The action names, in order; `None` if the actions have only indices.
    pub(super) actions: Option<Cow<'a, [String]>>,
    pub(super) values: Floats<'a>,
    pub(super) policy: NamedPolicy<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gain: Option<Floats<'a>>,
    pub(super) lower: Floats<'a>,
    pub(super) upper: Floats<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stages: Option<Stages<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) program: Option<Program<'a>>,
    pub(super) witness: Vec<Layer<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) iterates: Vec<Iterate<'a>>,
}

/// The keys that are parsed first, so that another kind of file is not reported as a list of
/// missing keys.
#[derive(Deserialize)]
pub(super) struct FormatHeader {
    pub(super) format: Option<serde_json::Value>,
    pub(super) format_version: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Layer<'a> {
    pub(super) offset: Float,
    pub(super) centred: Floats<'a>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Iterate<'a> {
    pub(super) values: Floats<'a>,
    pub(super) policy: NamedPolicy<'a>,
    pub(super) change: Float,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) q_values: Option<Floats<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sense", rename_all = "kebab-case")]
enum SenseName {
    Maximize,
    Minimize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stop", rename_all = "kebab-case")]
enum StopName {
    Converged,
    IterationLimit,
    TimeLimit,
    Interrupted,
    RoundingFloor,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Work")]
struct WorkCounts {
    backups: u64,
    sweeps: u64,
    evaluations: u64,
    rows_read: u64,
    refinements: u64,
}
