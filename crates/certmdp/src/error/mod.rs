//! Errors for invalid input, and their messages. This module depends on no other, so every layer can use it.

mod message;
mod parameter;

pub use message::{Message, formatting};
pub use parameter::{Argument, Parameter, ParameterType};

/// The category of an error, which stays the same when its message is reworded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The model, or a policy or values given for it, is invalid.
    InvalidModel,
    /// The content of a file is invalid or ambiguous.
    InvalidFile,
    /// The operating system could not read or write a file.
    Io,
    /// A parameter has an invalid type or value.
    InvalidValue,
    /// A required parameter was not given, and has no default.
    MissingParameter,
    /// A parameter is not supported with another parameter, or with this model.
    Incompatible,
    /// The request exceeds a size limit.
    TooLarge,
    /// The values would not fit in floating point.
    Overflow,
    /// No policy satisfies the constraints.
    Infeasible,
    /// The tolerance was not reached.
    NotConverged,
}

impl ErrorKind {
    /// The name in kebab case, such as "missing-parameter".
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidModel => "invalid-model",
            Self::InvalidFile => "invalid-file",
            Self::Io => "io",
            Self::InvalidValue => "invalid-value",
            Self::MissingParameter => "missing-parameter",
            Self::Incompatible => "incompatible",
            Self::TooLarge => "too-large",
            Self::Overflow => "overflow",
            Self::Infeasible => "infeasible",
            Self::NotConverged => "not-converged",
        }
    }
}

/// An error in a model. The message names the state, the action, the value and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// The index of the invalid state, if there is one.
    pub state: Option<usize>,
    /// The index of the invalid action, if there is one.
    pub action: Option<usize>,
    /// The complete message.
    pub message: Message,
}

impl ModelError {
    /// An error of the model as a whole. For one state or pair, see [`Labels::error`](crate::Labels::error).
    pub fn new(message: impl Into<Message>) -> Self {
        Self { state: None, action: None, message: message.into() }
    }
}

impl From<ModelError> for Message {
    fn from(error: ModelError) -> Self {
        error.message
    }
}

/// An invalid objective or setting. It dereferences to its message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SettingsError {
    /// The category.
    pub kind: ErrorKind,
    /// The complete message. Where one parameter is the cause, it is the first that the message names.
    pub message: Message,
}

impl std::ops::Deref for SettingsError {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

/// Checks that a list of `entry_name` has one entry for each of `expected` items.
pub(crate) fn check_len(
    entry_name: &str,
    len: usize,
    expected: usize,
    item_name: &str,
) -> Result<(), ModelError> {
    if len == expected {
        return Ok(());
    }
    Err(ModelError::new(format!(
        "there are {len} {entry_name} for {expected} {item_name}; give one for each"
    )))
}
