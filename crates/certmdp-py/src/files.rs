//! Files and data frames.

mod background;

use std::path::{self, PathBuf};

use certmdp_io::{Cell, Error, Format, LoadOptions, SaveOptions, TableBuilder, Target};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString};

pub(crate) use self::background::run_in_background;
use crate::errors::{ModelError, build_error, render_notes};
use crate::model::Model;

#[pymodule]
pub(crate) mod files {
    #[pymodule_export]
    use super::{check_overwrite, from_table, is_reserved_column, load_model, save_model};
    #[pymodule_export]
    use crate::policy_files::{load_policy, load_values};
    #[pymodule_export]
    use crate::solution_files::renumber_actions;
}

pub(crate) fn convert_io_error(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        // Given `errno`, Python picks the subclass, such as `FileNotFoundError`.
        Error::Io { path, source } => match source.raw_os_error().filter(|_| cfg!(unix)) {
            Some(errno) => Python::attach(|py| {
                match py.import("os").and_then(|os| os.call_method1("strerror", (errno,))) {
                    Ok(reason) => PyOSError::new_err((errno, reason.unbind(), path.into_os_string())),
                    Err(error) => error,
                }
            }),
            None => std::io::Error::new(source.kind(), message).into(),
        },
        Error::Invalid(_) => build_error::<ModelError>(error.kind(), &error.to_message()),
    }
}

fn build_load_options((normalize, implicit_terminals, case_sensitive): (bool, bool, bool)) -> LoadOptions {
    LoadOptions { normalize, implicit_terminals, case_sensitive, ..LoadOptions::default() }
}

/// The keywords of `certmdp.load`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct LoadKeywords {
    reward: Option<String>,
    minimize: bool,
    maximize: bool,
    rewards_optional: bool,
    fully_observed: bool,
    companions: Vec<PathBuf>,
    table: (bool, bool, bool),
    outcome: Option<u64>,
    sheet: Option<String>,
    transitions: Option<String>,
    layout: Option<String>,
}

/// The model, the notes, the files that it came from, and whether the model alone can reproduce the first of them.
type LoadResult = (Model, Vec<String>, Vec<PathBuf>, bool);

#[pyfunction]
pub(crate) fn load_model(py: Python, path: PathBuf, keywords: LoadKeywords) -> PyResult<LoadResult> {
    let LoadKeywords {
        reward,
        minimize,
        maximize,
        rewards_optional,
        fully_observed,
        companions,
        table,
        outcome,
        sheet,
        transitions,
        layout,
    } = keywords;
    let layout = layout.map(|name| name.parse()).transpose().map_err(convert_io_error)?;
    let options = LoadOptions {
        reward,
        minimize,
        maximize,
        rewards_optional,
        fully_observed,
        companions,
        outcome,
        sheet,
        transitions,
        layout,
        ..build_load_options(table)
    };
    run_in_background(py, move |interrupted| {
        let loaded = certmdp_io::load_interruptibly(&path, &options, interrupted)?;
        // Text files and workbooks may hold comments, formulas or other sheets, which the model does not keep.
        let is_replaceable = matches!(loaded.format, Format::Umb | Format::Npz)
            && loaded.notes.is_empty()
            && Target::of_path(&path).is_ok_and(|target| target.format() == loaded.format);
        let companions = certmdp_io::find_companions(&path).into_iter().chain(options.companions);
        let paths = [path].into_iter().chain(companions).map(path::absolute).collect::<Result<_, _>>()?;
        Ok((Model(loaded.mdp), render_notes(&loaded.notes), paths, is_replaceable))
    })
}

/// An input that no longer exists cannot be overwritten.
#[pyfunction]
pub(crate) fn check_overwrite(output: PathBuf, mut inputs: Vec<PathBuf>) -> PyResult<()> {
    inputs.retain(|input| input.exists());
    certmdp_io::check_overwrite(&output, &inputs).map_err(convert_io_error)
}

#[pyfunction]
pub(crate) fn is_reserved_column(name: &str) -> bool {
    certmdp_io::is_reserved_column(name)
}

#[pyfunction]
pub(crate) fn save_model(
    py: Python,
    path: PathBuf,
    model: &Model,
    discount: Option<f64>,
    currency: Option<String>,
    only_loss_notes: bool,
) -> PyResult<Vec<String>> {
    let mdp = model.0.clone();
    let notes = run_in_background(py, move |interrupted| {
        let currency = currency.as_deref();
        let options = SaveOptions {
            discount,
            currency,
            only_loss_notes,
            interrupted: Some(interrupted),
            ..SaveOptions::default()
        };
        certmdp_io::save(path, &mdp, &options)
    })?;
    Ok(render_notes(&notes))
}

/// A cell that owns a reference to its text.
enum OwnedCell {
    Blank,
    Number(f64),
    Text(PyBackedStr),
}

impl OwnedCell {
    /// An object that is not `None`, text or a number that `f64` represents exactly is formatted by `name`.
    fn from_object(object: &Bound<PyAny>, name: &Bound<PyAny>) -> PyResult<Self> {
        let is_integer = object.is_instance_of::<PyInt>() && !object.is_instance_of::<PyBool>();
        let integer = is_integer.then(|| object.extract::<i64>().ok()).flatten();
        Ok(match integer.filter(|number| number.unsigned_abs() < 1 << 53) {
            Some(number) => Self::Number(number as f64),
            None if object.is_instance_of::<PyFloat>() => Self::Number(object.extract()?),
            None if object.is_instance_of::<PyString>() => Self::Text(object.extract()?),
            None if object.is_none() => Self::Blank,
            None => Self::Text(name.call1((object,))?.extract()?),
        })
    }

    fn as_cell(&self) -> Cell<'_> {
        match self {
            Self::Blank => Cell::Blank,
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text),
        }
    }
}

/// Rows are numbered from 0, as in a data frame.
#[pyfunction]
pub(crate) fn from_table(
    header: Vec<String>,
    columns: Vec<Bound<PyList>>,
    name: &Bound<PyAny>,
    options: (bool, bool, bool),
) -> PyResult<(Model, Vec<String>)> {
    let mut builder = TableBuilder::new(&header, &build_load_options(options)).map_err(convert_io_error)?;
    let mut cells = Vec::with_capacity(columns.len());
    for row in 0..columns.first().map_or(0, |column| column.len()) {
        if row % 1024 == 0 {
            name.py().check_signals()?;
        }
        cells.clear();
        for column in &columns {
            cells.push(OwnedCell::from_object(&column.get_item(row)?, name)?);
        }
        builder.row(row, cells.iter().map(OwnedCell::as_cell)).map_err(convert_io_error)?;
    }
    let loaded = run_in_background(name.py(), |_| builder.finish())?;
    Ok((Model(loaded.mdp), render_notes(&loaded.notes)))
}
