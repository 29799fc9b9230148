//! Python's keyword arguments as the core's settings.

use std::path::PathBuf;

use certmdp::{Parameter, message};
use certmdp_io::{CheckpointFile, Error, Identity};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::arguments::{Keyword, convert_optional};
use crate::arrays::{Floats, copy_array};

use crate::errors::{SettingsError, build_error, to_py_err};
use crate::files;
use crate::problem::Problem;

/// The core's `Settings`, without the progress callback.
#[pyclass(frozen, module = "certmdp._native")]
pub(crate) struct Settings(pub(crate) certmdp::Settings);

type Argument<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (
        evaluator, tolerance, relative_tolerance, max_iterations, time_limit, threads, portable, initial_values,
        keep_iterates, initial_policy = None, method = None, stopping_rule = None, threshold = None,
        relaxation = None, order = None, sweeps = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "positional arguments are the cheapest to pass")]
    fn new(
        evaluator: Argument,
        tolerance: Argument,
        relative_tolerance: Argument,
        max_iterations: Argument,
        time_limit: Argument,
        threads: Argument,
        portable: Argument,
        initial_values: Option<Floats>,
        keep_iterates: Argument,
        initial_policy: Option<PyReadonlyArray1<i32>>,
        method: Argument,
        stopping_rule: Argument,
        threshold: Argument,
        relaxation: Argument,
        order: Option<Vec<usize>>,
        sweeps: Argument,
    ) -> PyResult<Self> {
        use Parameter::*;
        let rule = convert_optional(StoppingRule, stopping_rule, Keyword::to_variant)?;
        let threshold = convert_optional(Threshold, threshold, Keyword::to_number)?;
        if rule.is_some() != threshold.is_some() {
            let (missing, present) =
                if rule.is_some() { (Threshold, StoppingRule) } else { (StoppingRule, Threshold) };
            return Err(to_py_err(certmdp::Error::missing_parameter(message!(
                "give {} together with {}",
                missing,
                present
            ))));
        }
        Ok(Self(certmdp::Settings {
            method: convert_optional(Method, method, Keyword::to_variant)?.unwrap_or_default(),
            evaluator: convert_optional(Evaluator, evaluator, Keyword::to_variant)?.unwrap_or_default(),
            tolerance: convert_optional(Tolerance, tolerance, Keyword::to_number)?,
            relative_tolerance: convert_optional(RelativeTolerance, relative_tolerance, Keyword::to_number)?,
            stopping_rule: rule.zip(threshold),
            max_iterations: convert_optional(MaxIterations, max_iterations, Keyword::to_count)?,
            time_limit: convert_optional(TimeLimit, time_limit, Keyword::to_duration)?,
            threads: convert_optional(Threads, threads, Keyword::to_count)?,
            portable: convert_optional(Portable, portable, Keyword::to_flag)?.unwrap_or_default(),
            initial_values: copy_array(initial_values)?,
            initial_policy: copy_array(initial_policy)?,
            relaxation: convert_optional(Relaxation, relaxation, Keyword::to_number)?,
            order,
            sweeps: convert_optional(Sweeps, sweeps, Keyword::to_counts)?,
            keep_iterates: convert_optional(KeepIterates, keep_iterates, Keyword::to_flag)?
                .unwrap_or_default(),
            progress: None,
            checkpoints: None,
        }))
    }

    /// Returns the settings with a checkpoint file, and the file's iteration count if it exists.
    fn with_checkpoint(
        &self,
        py: Python,
        problem: &Problem,
        path: PathBuf,
        every: Argument,
        on_failure: Py<PyAny>,
    ) -> PyResult<(Self, Option<usize>)> {
        problem.0.validate_checkpointing().map_err(to_py_err)?;
        let interval = convert_optional(Parameter::CheckpointEvery, every, Keyword::to_duration)?
            .unwrap_or(CheckpointFile::INTERVAL);
        let on_failure =
            move |error: Error| _ = Python::try_attach(|py| on_failure.call1(py, (error.to_string(),)));
        let mut settings = self.0.clone();
        let attach = || {
            CheckpointFile::new(path, Identity::of(problem.0.mdp(), problem.0.objective))?.attach(
                &mut settings,
                interval,
                on_failure,
            )
        };
        let resumed = py.detach(attach).map_err(|error| match error {
            Error::Invalid(_) => build_error::<SettingsError>(error.kind(), &error.to_message()),
            Error::Io { .. } => files::convert_io_error(error),
        })?;
        Ok((Self(settings), resumed.map(|checkpoint| checkpoint.iterations)))
    }
}
