//! Python's keyword arguments as the core's `Request`, and the `Problem` that it resolves to.

use certmdp::{Error, Limit, Parameter, Request, Side, message};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::arguments::Keyword;
use crate::arrays::{Floats, copy_array};
use crate::criterion::Criterion;
use crate::errors::to_py_err;
use crate::model::Model;

/// The core's `Problem`.
#[pyclass(frozen, module = "certmdp._native")]
pub(crate) struct Problem(pub(crate) certmdp::Problem);

#[pymethods]
impl Problem {
    /// `keywords` holds the criterion's arguments by name, with states as indices. The arguments after it are the
    /// defaults from a saved solution.
    #[new]
    #[pyo3(signature = (model, stage_models, keywords, criterion, targets, terminal_values))]
    fn new(
        py: Python,
        model: &Model,
        stage_models: Option<Vec<PyRef<Model>>>,
        keywords: &Bound<PyDict>,
        criterion: Option<&Criterion>,
        targets: Option<Vec<usize>>,
        terminal_values: Option<Floats>,
    ) -> PyResult<Self> {
        let mut request = Request {
            stage_models: stage_models.map(|models| models.iter().map(|model| model.0.clone()).collect()),
            saved: certmdp::SavedCriterion {
                objective: criterion.map(|criterion| criterion.0),
                targets,
                terminal_values: copy_array(terminal_values)?,
            },
            ..Request::default()
        };
        for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
            let name: PyBackedStr = name.extract()?;
            let parameter = Parameter::ALL.iter().copied().find(|parameter| parameter.name() == &*name);
            let parameter = parameter.ok_or_else(|| build_unexpected_keyword_error(&name))?;
            set_field(&mut request, &Keyword { parameter, value: &value })?;
        }
        py.detach(|| request.resolve(&model.0)).map(Self).map_err(to_py_err)
    }

    #[getter]
    fn models(&self) -> Vec<Model> {
        self.0.models.iter().cloned().map(Model).collect()
    }

    #[getter]
    fn criterion(&self) -> Criterion {
        Criterion(self.0.objective)
    }
}

fn build_unexpected_keyword_error(name: &str) -> PyErr {
    PyTypeError::new_err(format!("unexpected keyword {name:?}"))
}

fn set_field(request: &mut Request, keyword: &Keyword) -> PyResult<()> {
    match keyword.parameter {
        Parameter::Discount => request.discount = Some(keyword.to_number()?),
        Parameter::Interest => request.interest = Some(convert_interest(keyword)?),
        Parameter::DiscountRate => request.discount_rate = Some(keyword.to_number()?),
        Parameter::Horizon => request.horizon = Some(convert_horizon(keyword)?),
        Parameter::Average => request.average = keyword.to_flag()?,
        Parameter::Until => request.until = Some(keyword.value.extract()?),
        Parameter::Reach => request.reach = Some(keyword.value.extract()?),
        Parameter::Minimize => request.minimize = Some(keyword.to_flag()?),
        Parameter::Temperature => request.temperature = Some(keyword.to_number()?),
        Parameter::TerminalValues => {
            request.terminal_values = copy_array(Some(keyword.value.extract::<Floats>()?))?
        }
        Parameter::FirstStageOnly => request.first_stage_only = keyword.to_flag()?,
        Parameter::AtMost => request.constraints.extend(convert_constraints(keyword, Side::AtMost)?),
        Parameter::AtLeast => request.constraints.extend(convert_constraints(keyword, Side::AtLeast)?),
        Parameter::Occupancy => request.occupancy = keyword.to_flag()?,
        Parameter::Start => request.start = Some(keyword.value.extract()?),
        other => return Err(build_unexpected_keyword_error(other.name())),
    }
    Ok(())
}

fn convert_horizon(keyword: &Keyword) -> PyResult<usize> {
    let stages = keyword.to_count().ok().filter(|&stages| stages > 0);
    stages.ok_or_else(|| keyword.build_error("an integer number of periods, at least 1"))
}

/// Python has no percent sign, so a rate of 1 or more is probably a percentage.
fn convert_interest(keyword: &Keyword) -> PyResult<f64> {
    let rate = keyword.to_number()?;
    if !(1.0..f64::INFINITY).contains(&rate) {
        return Ok(rate);
    }
    Err(to_py_err(Error::invalid_value(message!(
        "{} is {:.0}% a period; for {rate}%, give {}, or else {}",
        Parameter::Interest.with_value(rate),
        100.0 * rate,
        Parameter::Interest.with_value((rate * 1e10).round() / 1e12),
        Parameter::Discount.with_value(1.0 / (1.0 + rate))
    ))))
}

/// The argument is a mapping, or any object whose `items()` gives the name of a measure and a bound.
fn convert_constraints(keyword: &Keyword, side: Side) -> PyResult<Vec<Limit>> {
    let convert_item = |item: PyResult<Bound<PyAny>>| -> PyResult<Limit> {
        let (measure, amount) = item?.extract()?;
        Ok(Limit { measure, side, amount })
    };
    let constraints =
        keyword.value.call_method0("items").and_then(|items| items.try_iter()?.map(convert_item).collect());
    constraints.map_err(|_| keyword.build_error("a dict from names of measures to numbers"))
}
