//! Monte Carlo simulation.

use certmdp::analysis::{self, Episodes, Estimate};
use pyo3::prelude::*;

use super::inputs::{OwnedPolicy, convert_start, run_analysis};
use crate::arrays::{Array, Floats, copy_array, into_readonly_array};
use crate::criterion::Criterion;
use crate::model::Model;
use crate::settings::Settings;

/// The episodes' totals, their estimates, their differences from the first policy's, the paths, and the
/// number of truncated episodes.
type PlainSample<'py> = (
    Vec<Array<'py, f64>>,
    [Vec<(f64, f64)>; 2],
    Vec<(Array<'py, u32>, Array<'py, i32>, Array<'py, f64>)>,
    usize,
);

#[pyfunction]
pub(super) fn simulate<'py>(
    py: Python<'py>,
    model: &Model,
    owned_policies: Vec<OwnedPolicy>,
    start: Option<Floats>,
    episodes: (usize, Option<usize>, f64, bool, u64, usize),
    problem: (Option<PyRef<Criterion>>, Option<Floats>),
    settings: &Settings,
) -> PyResult<Vec<PlainSample<'py>>> {
    let ((count, steps, discount, geometric, seed, paths), (criterion, terminal_values)) =
        (episodes, problem);
    let (start, terminal_values) = (convert_start(start)?, copy_array(terminal_values)?);
    let objective = criterion.map(|criterion| criterion.0);
    let episodes =
        Episodes { count, steps, discount, geometric, terminal_values, start, seed, paths, objective };
    let rules: Vec<_> = owned_policies.iter().map(OwnedPolicy::to_rule).collect();
    let samples =
        run_analysis(py, &settings.0, |settings| analysis::simulate(&model.0, &rules, &episodes, settings))?;
    let pairs = |estimates: Vec<Estimate>| {
        estimates.iter().map(|estimate| (estimate.mean, estimate.standard_error)).collect()
    };
    let estimates: Vec<_> = samples
        .iter()
        .map(|sample| [sample.estimates(), sample.differences(&samples[0])].map(pairs))
        .collect();
    let plain_samples = samples.into_iter().zip(estimates).map(|(sample, estimates)| {
        let paths = sample.paths.into_iter().map(|path| {
            (
                into_readonly_array(py, path.states),
                into_readonly_array(py, path.actions),
                into_readonly_array(py, path.amounts),
            )
        });
        (
            sample.totals.into_iter().map(|totals| into_readonly_array(py, totals)).collect(),
            estimates,
            paths.collect(),
            sample.truncated_count,
        )
    });
    Ok(plain_samples.collect())
}
