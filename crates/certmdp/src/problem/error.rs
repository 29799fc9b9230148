//! The error of a solve. Invalid input and an unmet tolerance are distinct variants.

use crate::{ErrorKind, Message, ModelError, SettingsError, Solution, message};

/// Why a call gave no converged solution.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    /// The model, or a policy or values given for it, is invalid.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The objective or the settings are invalid or incompatible.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The values would not fit in floating point.
    Overflow {
        /// The reward or cost that is too large.
        reward: f64,
        /// The discount factor.
        discount: f64,
    },
    /// It is proven that no policy satisfies the constraints.
    Infeasible(String),
    /// The tolerance was not reached. This holds the best solution so far, whose bounds are valid.
    NotConverged(Box<Solution>),
}

impl Error {
    /// The category.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Model(_) => ErrorKind::InvalidModel,
            Self::Settings(error) => error.kind,
            Self::Overflow { .. } => ErrorKind::Overflow,
            Self::Infeasible(_) => ErrorKind::Infeasible,
            Self::NotConverged(_) => ErrorKind::NotConverged,
        }
    }

    /// The message, with the parameters that it names.
    pub fn to_message(&self) -> Message {
        match self {
            Self::Model(error) => error.message.clone(),
            Self::Settings(error) => error.message.clone(),
            Self::Overflow { reward, discount } => message!(
                "the values would overflow: {reward:e} a period at discount factor {discount} can add up to more \
                 than 1e290; use larger units"
            ),
            Self::Infeasible(cause) => message!("the constraints cannot be met: {cause}"),
            Self::NotConverged(solution) => message!(
                "not converged: {}; values are within {:e} and the policy loses at most {:e}",
                solution.explanation(),
                solution.certificate.error_bound,
                solution.certificate.policy_loss_bound
            ),
        }
    }

    /// A parameter has an invalid value.
    pub fn invalid_value(message: impl Into<Message>) -> Self {
        SettingsError { kind: ErrorKind::InvalidValue, message: message.into() }.into()
    }

    /// A required parameter was not given.
    pub fn missing_parameter(message: impl Into<Message>) -> Self {
        SettingsError { kind: ErrorKind::MissingParameter, message: message.into() }.into()
    }

    /// A parameter is not supported with another parameter, or with this model.
    pub fn incompatible(message: impl Into<Message>) -> Self {
        SettingsError { kind: ErrorKind::Incompatible, message: message.into() }.into()
    }

    /// The request exceeds a size limit.
    pub fn too_large(message: impl Into<Message>) -> Self {
        SettingsError { kind: ErrorKind::TooLarge, message: message.into() }.into()
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.to_message()
    }
}
