//! The tables that the command adds to a saved solution, and their check against the solution itself.

use certmdp::{Mdp, Solution, log_choice_probabilities};
use foldhash::HashMap;
use serde::Deserialize;

use super::float::Float;

/// For each state, a number for each action name.
type PairTable = Vec<HashMap<String, Float>>;

/// The accepted difference from a recomputed entry, relative to the magnitudes that it was computed from.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct DerivedTables {
    states: Vec<String>,
    q_values: Option<PairTable>,
    advantages: Option<PairTable>,
    log_choice_probabilities: Option<PairTable>,
    optimal_actions: Option<Vec<Vec<String>>>,
}

impl DerivedTables {
    /// Describes each table that does not follow from `solution`. `models` has one model, or one for each stage.
    /// A file does not record which stage its tables are about, so they may match any.
    pub(crate) fn check(&self, models: &[Mdp], solution: &Solution) -> Vec<String> {
        let (mdp, stage_count) = (&models[0], solution.detail.stages().map_or(1, |tables| tables.kept()));
        let rows: std::cell::LazyCell<Vec<usize>, _> = std::cell::LazyCell::new(|| self.find_rows(mdp));
        let matches_any_stage = |matches: &dyn Fn(&Mdp, usize) -> bool| {
            (0..stage_count).any(|stage| matches(&models[stage.min(models.len() - 1)], stage))
        };
        let check_table = |table: &Option<PairTable>, compute: &dyn Fn(&Mdp, usize) -> Option<Vec<f64>>| {
            table.as_ref().is_none_or(|table| {
                matches_any_stage(&|mdp, stage| {
                    compute(mdp, stage)
                        .is_some_and(|expected| matches_table(mdp, table, &rows, &expected, solution))
                })
            })
        };
        let check_actions = |table: &Vec<Vec<String>>| {
            matches_any_stage(&|mdp, stage| {
                let expected = solution.optimal_actions(mdp, stage);
                expected.is_ok_and(|expected| matches_actions(mdp, table, &rows, &expected))
            })
        };
        let results = [
            ("q_values", check_table(&self.q_values, &|mdp, stage| solution.q_values(mdp, stage).ok())),
            ("advantages", check_table(&self.advantages, &|mdp, stage| solution.advantages(mdp, stage).ok())),
            (
                "log_choice_probabilities",
                check_table(&self.log_choice_probabilities, &|mdp, _| {
                    log_choice_probabilities(mdp, solution).ok()
                }),
            ),
            ("optimal_actions", self.optimal_actions.as_ref().is_none_or(check_actions)),
        ];
        let failed = results.into_iter().filter(|&(_, matches)| !matches);
        failed.map(|(key, _)| format!("\"{key}\" does not follow from the solution")).collect()
    }

    /// The row of the tables for each state of the model: by name, or else by index.
    fn find_rows(&self, mdp: &Mdp) -> Vec<usize> {
        let rows: HashMap<&str, usize> = self.states.iter().map(String::as_str).zip(0..).collect();
        let find_row = |state: usize| rows.get(&*mdp.labels().state_name(state)).copied().unwrap_or(state);
        (0..mdp.n_states()).map(find_row).collect()
    }
}

fn matches_table(
    mdp: &Mdp,
    table: &PairTable,
    rows: &[usize],
    expected: &[f64],
    solution: &Solution,
) -> bool {
    let matches_state = |(state, &row): (usize, &usize)| {
        let mut pairs = mdp.available_pairs(state).filter_map(|pair| Some((pair, mdp.action(pair)?)));
        let scale = Some(solution.values[state].abs()).filter(|scale| scale.is_finite()).unwrap_or(0.0);
        table[row].len() == pairs.clone().count()
            && pairs.all(|(pair, action)| {
                table[row].get(&*mdp.labels().action_name(action)).is_some_and(|&Float(saved)| {
                    let tolerance = TOLERANCE * (scale + saved.abs().min(expected[pair].abs()));
                    saved == expected[pair] || (saved - expected[pair]).abs() <= tolerance.min(f64::MAX)
                })
            })
    };
    table.len() == rows.len() && rows.iter().enumerate().all(matches_state)
}

fn matches_actions(mdp: &Mdp, table: &[Vec<String>], rows: &[usize], expected: &[Vec<usize>]) -> bool {
    let matches_state = |(actions, &row): (&Vec<usize>, &usize)| {
        let is_listed =
            |&action: &usize| table[row].iter().any(|name| *name == mdp.labels().action_name(action));
        table[row].len() == actions.len() && actions.iter().all(is_listed)
    };
    table.len() == rows.len() && expected.iter().zip(rows).all(matches_state)
}
