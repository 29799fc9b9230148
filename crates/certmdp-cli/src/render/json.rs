//! A solution as JSON: the saved format, plus the requested details.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Report;
use super::details::list_pairs_with_actions;
use crate::output::write_json;

#[derive(Serialize)]
struct SolutionJson<S, P, T> {
    #[serde(flatten)]
    solution: S,
    #[serde(skip_serializing_if = "Option::is_none")]
    q_values: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advantages: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    optimal_actions: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_choice_probabilities: Option<P>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    measures: Map<String, Value>,
}

/// JSON has no infinity, so it is written as "inf" or "-inf", as in a saved solution.
pub(crate) fn to_json_number(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

/// A number for each pair, written as one object for each state, keyed by action.
struct PairValues<'a>(&'a certmdp::Mdp, &'a [f64]);

impl Serialize for PairValues<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(mdp, numbers) = *self;
        let to_entry = |(pair, action): (usize, usize)| {
            (mdp.labels().action_name(action).into_owned(), to_json_number(numbers[pair]))
        };
        let to_state_object =
            |state| list_pairs_with_actions(mdp, state).map(to_entry).collect::<Map<_, _>>();
        serializer.collect_seq((0..mdp.n_states()).map(to_state_object))
    }
}

impl Report<'_> {
    pub(crate) fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (labels, q_values) = (self.model.labels(), self.q_values.as_ref());
        let to_names =
            |actions: &Vec<usize>| actions.iter().map(|&action| labels.action_name(action)).collect();
        let subject = self.model.build_subject();
        let to_measure_entry = |(name, evaluation): &(String, certmdp::Solution)| {
            let values: Vec<_> = evaluation.certified_values().iter().copied().map(to_json_number).collect();
            (
                name.clone(),
                json!({ "values": values, "error_bound": to_json_number(evaluation.certificate.error_bound) }),
            )
        };
        let object = SolutionJson {
            solution: certmdp_io::solution_object(self.solution, &subject),
            log_choice_probabilities: self
                .model
                .mdp()
                .zip(self.log_probabilities.as_ref())
                .map(|(mdp, values)| PairValues(mdp, values)),
            measures: self.measures.iter().map(to_measure_entry).collect(),
            q_values: q_values.map(|q_values| PairValues(q_values.mdp, &q_values.values)),
            advantages: q_values.map(|q_values| PairValues(q_values.mdp, &q_values.advantages)),
            optimal_actions: self
                .ties
                .as_ref()
                .map(|ties| ties.iter().map(to_names).collect::<Vec<Vec<_>>>()),
        };
        write_json(out, &object)
    }
}
