//! A solution as plain values and arrays, for `pickle`. Unlike a saved file, this keeps the iterates.

use certmdp::{Certificate, Iterate, Layer, Objective, Sense, Solution, Stop, Technique, Work};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::into_readonly_array;
use crate::detail::PlainDetail;
use crate::errors::{ModelError, to_py_err};
use crate::model::select_sense;

const STOPS: [Stop; 5] =
    [Stop::Converged, Stop::IterationLimit, Stop::TimeLimit, Stop::Interrupted, Stop::RoundingFloor];

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Actions<'py> = Bound<'py, PyArray1<i32>>;

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SolutionState<'py> {
    values: Floats<'py>,
    policy: Actions<'py>,
    lower: Floats<'py>,
    upper: Floats<'py>,
    bounds: [f64; 3],
    witness: Vec<(f64, Floats<'py>)>,
    evaluated: bool,
    criterion: (String, f64, Option<usize>, Option<f64>),
    detail: Option<PlainDetail<'py>>,
    minimize: bool,
    tolerance: Option<f64>,
    stop: usize,
    method: String,
    reason: String,
    #[pyo3(default)]
    techniques: Vec<String>,
    iterations: usize,
    work: [u64; 5],
    iterates: Vec<(Floats<'py>, Actions<'py>, f64, Option<Floats<'py>>)>,
}

impl<'py> SolutionState<'py> {
    pub(crate) fn new(py: Python<'py>, solution: Solution) -> PyResult<Self> {
        let Certificate { lower, upper, error_bound, policy_loss_bound, residual, witness } =
            solution.certificate;
        let Work { backups, sweeps, evaluations, rows_read, refinements } = solution.work;
        let objective = solution.objective;
        let iterate = |Iterate { values, policy, change, q_values }| {
            (
                into_readonly_array(py, values),
                into_readonly_array(py, policy),
                change,
                q_values.map(|scores| into_readonly_array(py, scores)),
            )
        };
        Ok(Self {
            values: into_readonly_array(py, solution.values),
            policy: into_readonly_array(py, solution.policy),
            lower: into_readonly_array(py, lower),
            upper: into_readonly_array(py, upper),
            bounds: [error_bound, policy_loss_bound, residual],
            witness: witness
                .into_iter()
                .map(|layer| (layer.offset, into_readonly_array(py, layer.centred)))
                .collect(),
            evaluated: solution.evaluated,
            criterion: (
                objective.name().into(),
                objective.discount_rate().map_or_else(|| objective.discount(), Ok).map_err(to_py_err)?,
                objective.horizon(),
                objective.temperature(),
            ),
            detail: PlainDetail::new(py, solution.detail),
            minimize: solution.sense == Sense::Minimize,
            tolerance: solution.tolerance,
            stop: STOPS.iter().take_while(|&&stop| stop != solution.stop).count(),
            method: solution.method.to_string(),
            reason: solution.reason,
            techniques: solution.techniques.iter().map(|technique| technique.name().into()).collect(),
            iterations: solution.iterations,
            work: [backups, sweeps, evaluations, rows_read, refinements],
            iterates: solution.iterates.into_iter().map(iterate).collect(),
        })
    }

    pub(crate) fn into_solution(self) -> PyResult<Solution> {
        let [error_bound, policy_loss_bound, residual] = self.bounds;
        let [backups, sweeps, evaluations, rows_read, refinements] = self.work;
        let (mut witness, mut iterates) = (Vec::new(), Vec::new());
        for (offset, centred) in self.witness {
            witness.push(Layer { offset, centred: centred.to_vec()? });
        }
        for (values, policy, change, q_values) in self.iterates {
            let q_values = q_values.map(|scores| scores.to_vec()).transpose()?;
            iterates.push(Iterate { values: values.to_vec()?, policy: policy.to_vec()?, change, q_values });
        }
        let (lower, upper) = (self.lower.to_vec()?, self.upper.to_vec()?);
        let (name, discount, horizon, temperature) = self.criterion;
        Ok(Solution {
            detail: self.detail.map(PlainDetail::into_detail).transpose()?.unwrap_or_default(),
            values: self.values.to_vec()?,
            policy: self.policy.to_vec()?,
            certificate: Certificate { lower, upper, error_bound, policy_loss_bound, residual, witness },
            evaluated: self.evaluated,
            objective: Objective::from_parts(
                &name,
                discount,
                horizon,
                temperature,
                select_sense(self.minimize),
            )
            .map_err(to_py_err)?,
            sense: select_sense(self.minimize),
            tolerance: self.tolerance,
            stop: *STOPS
                .get(self.stop)
                .ok_or_else(|| ModelError::new_err("the pickle is from another version"))?,
            method: self.method.parse().map_err(to_py_err)?,
            reason: self.reason,
            techniques: self.techniques.iter().filter_map(|name| Technique::from_name(name)).collect(),
            iterations: self.iterations,
            work: Work { backups, sweeps, evaluations, rows_read, refinements },
            iterates,
        })
    }
}
