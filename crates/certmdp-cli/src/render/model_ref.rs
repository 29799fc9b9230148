//! A reference to the model of a report.

use certmdp::{Labels, Mdp, Objective};
use certmdp_io::Subject;

use super::{describe_criterion, look_ahead};

#[derive(Clone, Copy)]
pub(crate) enum ModelRef<'a> {
    Local(&'a Mdp),
    /// A discounted model distributed over ranks, of which only the metadata is available.
    Distributed(&'a Subject),
}

impl<'a> ModelRef<'a> {
    pub(crate) fn mdp(self) -> Option<&'a Mdp> {
        if let Self::Local(mdp) = self { Some(mdp) } else { None }
    }

    pub(crate) fn labels(self) -> &'a Labels {
        match self {
            Self::Local(mdp) => mdp.labels(),
            Self::Distributed(subject) => &subject.labels,
        }
    }

    /// The model's metadata. Computing the fingerprint of a local model takes a pass over all rows.
    pub(super) fn build_subject(self) -> Subject {
        match self {
            Self::Local(mdp) => Subject::of(mdp),
            Self::Distributed(subject) => subject.clone(),
        }
    }

    /// A short description of the objective.
    pub(super) fn describe_criterion(self, objective: Objective) -> String {
        match self {
            Self::Local(mdp) => describe_criterion(objective, mdp),
            Self::Distributed(_) => objective.discount().map(look_ahead).unwrap_or_default(),
        }
    }
}
