//! The parts of `index.json` that certmdp reads and writes.

use certmdp::Size;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::INDEX;
use crate::error::quote_text;
use crate::explicit::{AUTOMATON, CTMC, INTERVALS, describe_unsupported, get_declared_size};
use crate::metadata::MetadataComment;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Index {
    pub(super) format_version: u64,
    #[serde(default)]
    pub(super) format_revision: u64,
    #[serde(default)]
    pub(super) file_data: FileData,
    pub(super) transition_system: TransitionSystem,
    #[serde(default)]
    pub(super) annotations: Annotations,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) valuations: Option<Valuations>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub(super) struct FileData {
    pub(super) tool: Option<String>,
    pub(super) tool_version: Option<String>,
    pub(super) parameters: Option<Parameters>,
}

/// Tool-specific parameters, which the format does not specify.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Parameters {
    Certmdp {
        certmdp: MetadataComment,
    },
    #[serde(skip_serializing)]
    Invalid {
        #[serde(rename = "certmdp")]
        _metadata: IndexMap<String, serde::de::IgnoredAny>,
    },
    #[serde(skip_serializing)]
    OtherTool(serde::de::IgnoredAny),
}

#[derive(Serialize, Deserialize)]
pub(super) struct TransitionSystem {
    pub(super) time: String,
    #[serde(rename = "#players")]
    pub(super) players: u64,
    #[serde(rename = "#states")]
    pub(super) states: u64,
    #[serde(rename = "#initial-states", default)]
    pub(super) initial_states: u64,
    #[serde(rename = "#choices")]
    pub(super) choices: u64,
    #[serde(rename = "#choice-actions", default)]
    pub(super) choice_actions: u64,
    #[serde(rename = "#branches")]
    pub(super) branches: u64,
    #[serde(rename = "#branch-actions", default)]
    pub(super) branch_actions: u64,
    #[serde(rename = "#observations", default)]
    pub(super) observations: u64,
    #[serde(rename = "branch-probability-type")]
    pub(super) probability_type: Option<Type>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Type {
    #[serde(rename = "type")]
    pub(super) name: String,
    pub(super) size: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) rewards: IndexMap<String, Annotation>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) aps: IndexMap<String, Annotation>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Annotation {
    pub(super) alias: Option<String>,
    pub(super) applies_to: Vec<String>,
    #[serde(rename = "type")]
    pub(super) kind: Type,
    #[serde(skip_serializing)]
    pub(super) probability_type: Option<Type>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Valuations {
    pub(super) states: Option<Valuation>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Valuation {
    #[serde(default)]
    pub(super) unique: bool,
    pub(super) classes: Vec<Class>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Class {
    pub(super) variables: Vec<Variable>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Variable {
    Padding {
        padding: u32,
    },
    Value {
        name: String,
        #[serde(rename = "is-optional", default)]
        is_optional: bool,
        #[serde(rename = "type")]
        kind: Type,
        #[serde(default)]
        offset: i64,
    },
}

impl Index {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let index: Self = serde_json::from_slice(bytes)
            .map_err(|error| format!("{INDEX} is not the index of a UMB file of version 1: {error}"))?;
        match index.format_version {
            1 => Ok(index),
            other => Err(format!("this is UMB of version {other}, but only version 1 can be read")),
        }
    }
}

impl Type {
    pub(super) fn new(name: &str, size: u32) -> Self {
        Self { name: name.into(), size: Some(size) }
    }

    /// The size in bytes of one probability or reward: 8 for a double, more for a fraction.
    pub(super) fn get_width(&self) -> Result<usize, String> {
        match (&*self.name, self.size) {
            ("double", None | Some(64)) => Ok(8),
            ("rational", None) => Ok(16),
            ("rational", Some(bits @ 1..)) if bits % 128 == 0 => Ok(bits as usize / 8),
            (name, _) if name.ends_with("-interval") => Err(describe_unsupported(INTERVALS)),
            (name, _) => {
                Err(format!("numbers of the type {} and this size cannot be read", quote_text(name)))
            }
        }
    }
}

impl TransitionSystem {
    pub(super) fn size(&self) -> Size {
        get_declared_size(self.states, self.choices, self.branches)
    }

    /// Rejects unsupported model types. Returns the size in bytes of one probability.
    pub(super) fn validate_model_type(&self) -> Result<usize, String> {
        let kind = match (&*self.time, self.players, &self.probability_type) {
            ("discrete", 0 | 1, Some(kind)) => return kind.get_width(),
            ("discrete", 0 | 1, None) => "a transition system without probabilities",
            ("stochastic", 0, _) => CTMC,
            ("stochastic", ..) => "a continuous-time MDP",
            ("urgent-stochastic", ..) => AUTOMATON,
            ("discrete", ..) => "a game of several players",
            _ => "a model with an unknown kind of time",
        };
        Err(describe_unsupported(kind))
    }
}
