//! Converts the core's errors to the package's exceptions.

use certmdp::{Argument, Error, ErrorKind, Message, Parameter, ParameterType};
use pyo3::PyTypeInfo;
use pyo3::prelude::*;

mod exceptions {
    pyo3::import_exception!(certmdp._errors, ModelError);
    pyo3::import_exception!(certmdp._errors, SettingsError);
    pyo3::import_exception!(certmdp._errors, ValueOverflowError);
    pyo3::import_exception!(certmdp._errors, ConvergenceError);
    pyo3::import_exception!(certmdp._errors, InfeasibleError);
}

pub(crate) use exceptions::{ConvergenceError, ModelError, SettingsError};

pub(crate) fn to_py_err(error: impl Into<Error>) -> PyErr {
    convert_error(&error.into())
}

pub(crate) fn convert_error(error: &Error) -> PyErr {
    let (kind, message) = (error.kind(), error.to_message());
    match error {
        Error::Model(error) => ModelError::new_err((
            render_message(&message),
            error.state,
            error.action,
            kind.name(),
            list_keywords(&message),
        )),
        Error::Settings(_) => build_error::<SettingsError>(kind, &message),
        Error::Infeasible(_) => build_error::<exceptions::InfeasibleError>(kind, &message),
        Error::Overflow { .. } => build_error::<exceptions::ValueOverflowError>(kind, &message),
        Error::NotConverged(_) => {
            ConvergenceError::new_err((render_message(&message), list_keywords(&message)))
        }
    }
}

/// An instance of `ModelError`, or of a subclass, that concerns no particular state.
pub(crate) fn build_error<T: PyTypeInfo>(kind: ErrorKind, message: &Message) -> PyErr {
    PyErr::new::<T, _>((
        render_message(message),
        None::<usize>,
        None::<usize>,
        kind.name(),
        list_keywords(message),
    ))
}

fn list_keywords(message: &Message) -> Vec<&'static str> {
    message.parameters().map(Parameter::name).collect()
}

/// The text of a message, with its parameters as keyword arguments.
pub(crate) fn render_message(message: &Message) -> String {
    message.render(|Argument { parameter, value }| match (parameter.parameter_type(), value) {
        (ParameterType::Flag, _) => format!("{}=True", parameter.name()),
        (ParameterType::Text, Some(value)) => format!("{}={value:?}", parameter.name()),
        (_, value) => format!("{}={}", parameter.name(), value.as_deref().unwrap_or_default()),
    })
}

pub(crate) fn render_notes(notes: &[impl Clone + Into<Message>]) -> Vec<String> {
    notes.iter().map(|note| render_message(&note.clone().into())).collect()
}
