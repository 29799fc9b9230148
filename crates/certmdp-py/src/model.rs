//! Builds models from arrays, and returns their arrays. A build holds the GIL, so that no
//! other thread resizes an array that is being read.

use certmdp::{Mdp, Measure, NO_ACTION, Options, Outcomes, Pairs, Sense};
use numpy::{Element, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, Integers, Rows, copy_array, into_readonly_array};
use crate::errors::to_py_err;
use crate::input_checks::build_interruptibly;
use crate::labels::PlainLabels;

pub(crate) fn select_sense(minimize: bool) -> Sense {
    if minimize { Sense::Minimize } else { Sense::Maximize }
}

/// The fields of `Options`: the terminal states, `normalize`, the labels and the measures.
pub(crate) type ModelOptions<'py> = (Vec<usize>, bool, PlainLabels<'py>, Vec<(String, Floats<'py>)>);

pub(crate) fn build_options(minimize: bool, model_options: Option<ModelOptions>) -> PyResult<Options> {
    let mut options = Options { sense: select_sense(minimize), ..Options::default() };
    if let Some((terminals, normalize, labels, measures)) = model_options {
        options = Options { terminals, normalize, labels: labels.into_labels()?, ..options };
        for (name, amounts) in measures {
            options.measures.push(Measure { name, amounts: amounts.to_vec()? });
        }
    }
    Ok(options)
}

pub(crate) fn borrow_pairs<'a>(
    n_states: usize,
    (states, actions): (&'a Integers, &'a Integers),
    (transitions, rows): (&'a Rows, Option<&'a Integers>),
    available: Option<&'a PyReadonlyArray1<bool>>,
    rewards: &'a Floats,
) -> PyResult<Pairs<'a>> {
    Ok(Pairs {
        n_states,
        states: states.indices()?,
        actions: actions.indices()?,
        rewards: rewards.as_slice()?,
        transitions: transitions.matrix()?,
        rows: rows.map(Integers::indices).transpose()?,
        available: available.map(|mask| mask.as_slice()).transpose()?,
    })
}

/// The fields of the core's `Outcomes`.
type OutcomeArrays<'py> = (
    PyReadonlyArray1<'py, usize>,
    PyReadonlyArray1<'py, u32>,
    Floats<'py>,
    Option<Floats<'py>>,
    Vec<Option<Floats<'py>>>,
);

#[pyfunction]
#[pyo3(signature = (n_states, states, actions, transitions, rows, available, rewards, minimize, model_options, outcomes = None))]
#[expect(clippy::too_many_arguments, reason = "positional arguments are the cheapest to pass")]
pub(crate) fn from_pairs(
    n_states: usize,
    states: Integers,
    actions: Integers,
    transitions: Rows,
    rows: Option<Integers>,
    available: Option<PyReadonlyArray1<bool>>,
    rewards: Floats,
    minimize: bool,
    model_options: Option<ModelOptions>,
    outcomes: Option<OutcomeArrays>,
) -> PyResult<Model> {
    let pairs = borrow_pairs(
        n_states,
        (&states, &actions),
        (&transitions, rows.as_ref()),
        available.as_ref(),
        &rewards,
    )?;
    let options = build_options(minimize, model_options)?;
    let mdp = build_interruptibly(|| Mdp::from_pairs(&pairs, options))?;
    let Some((starts, next_states, probabilities, rewards, measures)) = outcomes else {
        return Ok(Model(mdp));
    };
    let outcomes = Outcomes {
        starts: starts.to_vec()?,
        next_states: next_states.to_vec()?,
        probabilities: probabilities.to_vec()?,
        rewards: copy_array(rewards)?,
        measures: measures.into_iter().map(copy_array).collect::<PyResult<_>>()?,
    };
    build_interruptibly(|| mdp.with_outcomes(outcomes)).map(Model)
}

#[pyfunction]
pub(crate) fn compute_expected_amounts<'py>(
    py: Python<'py>,
    n_states: usize,
    transitions: Rows,
    rows: Option<Integers>,
    amounts: Rows,
) -> PyResult<Array<'py, f64>> {
    let rows = rows.as_ref().map(Integers::indices).transpose()?;
    let (transitions, amounts) = (transitions.matrix()?, amounts.matrix()?);
    Ok(into_readonly_array(
        py,
        build_interruptibly(|| certmdp::expected_amounts(n_states, transitions, rows, amounts))?,
    ))
}

/// The core's `Mdp`. Python sees its pairs in the order of the input that built it.
#[pyclass(frozen, module = "certmdp._native")]
pub(crate) struct Model(pub(crate) Mdp);

impl Model {
    /// An array in the order of the input. `entry` takes a pair's state and its index in the model.
    pub(crate) fn collect_by_input<'py, T: Element + Copy>(
        &self,
        py: Python<'py>,
        fill_value: T,
        entry: impl Fn(usize, usize) -> T,
    ) -> Array<'py, T> {
        let mut entries = vec![fill_value; self.0.n_inputs()];
        for state in 0..self.0.n_states() {
            for pair in self.0.pairs(state) {
                if let Some(index) = self.0.input_position(pair) {
                    entries[index] = entry(state, pair);
                }
            }
        }
        into_readonly_array(py, entries)
    }

    /// Like `collect_by_input`, in the units of the rewards: an omitted pair has the worst value, which is infinite.
    pub(crate) fn collect_scores<'py>(
        &self,
        py: Python<'py>,
        score: impl Fn(usize) -> f64,
    ) -> Array<'py, f64> {
        self.collect_by_input(py, self.0.sense().worst(), |_, pair| score(pair))
    }

    fn validate_state(&self, state: usize) -> PyResult<usize> {
        (state < self.0.n_states()).then_some(state).ok_or_else(|| PyIndexError::new_err(state))
    }
}

#[pymethods]
impl Model {
    #[getter]
    fn n_states(&self) -> usize {
        self.0.n_states()
    }

    #[getter]
    fn n_actions(&self) -> usize {
        self.0.n_actions()
    }

    #[getter]
    fn n_inputs(&self) -> usize {
        self.0.n_inputs()
    }

    #[getter]
    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    #[getter]
    fn minimize(&self) -> bool {
        self.0.sense() == Sense::Minimize
    }

    #[getter]
    fn discount(&self) -> Option<f64> {
        self.0.labels().discount
    }

    #[getter]
    fn has_rates(&self) -> bool {
        self.0.has_rates()
    }

    fn labels<'py>(&self, py: Python<'py>) -> PlainLabels<'py> {
        PlainLabels::new(py, self.0.labels())
    }

    fn terminals(&self) -> Vec<usize> {
        (0..self.0.n_states()).filter(|&state| self.0.is_terminal(state)).collect()
    }

    fn pair_states<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        self.collect_by_input(py, -1, |state, _| state as i32)
    }

    fn pair_actions<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        self.collect_by_input(py, NO_ACTION, |_, pair| {
            self.0.action(pair).map_or(NO_ACTION, |action| action as i32)
        })
    }

    fn pair_rows<'py>(&self, py: Python<'py>) -> Array<'py, i32> {
        self.collect_by_input(py, -1, |_, pair| self.0.row(pair) as i32)
    }

    fn rewards<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        self.collect_scores(py, |pair| self.0.reward(pair))
    }

    fn measures<'py>(&self, py: Python<'py>) -> Vec<(&str, Array<'py, f64>)> {
        let amounts = |measure: &Measure| self.collect_by_input(py, 0.0, |_, pair| measure.amounts[pair]);
        self.0.measures().iter().map(|measure| (measure.name.as_str(), amounts(measure))).collect()
    }

    /// The stored rows in CSR form.
    fn rows<'py>(&self, py: Python<'py>) -> (Array<'py, i64>, Array<'py, i32>, Array<'py, f64>) {
        let mut row_pairs = vec![None; self.0.n_rows()];
        (0..self.0.n_pairs()).for_each(|pair| row_pairs[self.0.row(pair)] = Some(pair));
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row_pair in row_pairs {
            for (next, probability) in row_pair.into_iter().flat_map(|pair| self.0.outcomes(pair)) {
                columns.push(next as i32);
                values.push(probability);
            }
            starts.push(values.len() as i64);
        }
        (into_readonly_array(py, starts), into_readonly_array(py, columns), into_readonly_array(py, values))
    }

    fn available_actions(&self, state: usize) -> PyResult<Vec<usize>> {
        Ok(self
            .0
            .available_pairs(self.validate_state(state)?)
            .filter_map(|pair| self.0.action(pair))
            .collect())
    }

    fn outcomes(&self, state: usize, action: usize) -> PyResult<Option<Vec<(usize, f64)>>> {
        let list_outcomes = |pair| match self.0.has_rates() {
            true => self.0.rates(state, pair).collect(),
            false => self.0.outcomes(pair).collect(),
        };
        Ok(self.0.find_pair(self.validate_state(state)?, action).map(list_outcomes))
    }

    fn with_averaged_outcomes(&self) -> Self {
        Self(self.0.clone().with_averaged_outcomes())
    }

    fn with_rewards(&self, rewards: Floats, minimize: bool) -> PyResult<Self> {
        self.0.with_rewards(rewards.as_slice()?, select_sense(minimize)).map(Self).map_err(to_py_err)
    }
}
