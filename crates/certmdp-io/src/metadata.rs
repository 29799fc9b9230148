//! The metadata that certmdp stores as JSON in a comment, where a format has no field for it. Without it, costs
//! that were written out would be maximised when read back.

use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "certmdp: ";
/// Version 1 had no `version` key. Version 2 added `fully_observed`, `averaged_outcomes` and `outcome_count`.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MetadataComment {
    pub(crate) version: u32,
    /// The reward model to optimise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) objective: Option<String>,
    pub(crate) minimize: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) discount: Option<f64>,
    /// The initial distribution, if it is not uniform over the initial states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<Vec<(usize, f64)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) state_names: Option<Vec<String>>,
    /// The file is an MDP in the syntax of a POMDP.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) fully_observed: bool,
    /// The model had amounts that depend on the outcome, and the file has only their expectations.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) averaged_outcomes: bool,
    /// In a UMB file, the number of unmerged outcomes that it stores in addition to the branches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome_count: Option<usize>,
}

impl Default for MetadataComment {
    fn default() -> Self {
        Self {
            version: VERSION,
            objective: None,
            minimize: false,
            discount: None,
            start: None,
            state_names: None,
            fully_observed: false,
            averaged_outcomes: false,
            outcome_count: None,
        }
    }
}

impl MetadataComment {
    /// Parses `comment` into `metadata`, if it is certmdp's metadata.
    pub(crate) fn read(comment: &[u8], metadata: &mut Option<Self>) -> Result<(), String> {
        if let Some(json @ [b'{', ..]) = comment.trim_ascii().strip_prefix(PREFIX.as_bytes()) {
            let invalid =
                |error| format!("certmdp's metadata comment is invalid ({error}); correct or delete it");
            *metadata = Some(serde_json::from_slice::<Self>(json).map_err(invalid)?.check_version()?);
        }
        Ok(())
    }

    pub(crate) fn check_version(self) -> Result<Self, String> {
        match self.version {
            ..=VERSION => Ok(self),
            version => Err(format!(
                "certmdp's metadata has version {version}, but this release reads up to version {VERSION}; upgrade \
                 certmdp"
            )),
        }
    }
}

/// The text of the comment.
impl fmt::Display for MetadataComment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
