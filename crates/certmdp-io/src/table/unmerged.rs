//! Attaches a table's unmerged outcomes to its model, for simulation.

use certmdp::Outcomes;

use super::runs::Runs;
use crate::Loaded;

/// A copy of the outcomes, with the amounts of each column that depends on the outcome.
pub(super) struct Unmerged {
    outcomes: Outcomes,
    columns: Vec<(String, Option<Vec<f64>>)>,
}

impl Unmerged {
    /// `None` if the outcomes add no information, or only their order and are too many to store for
    /// that. `pairs` has the runs of each pair, and `columns` the index and name of each amount
    /// column.
    pub(super) fn new(runs: &mut Runs, pairs: &[&[usize]], columns: Vec<(usize, String)>) -> Option<Self> {
        let columns: Vec<_> =
            columns.into_iter().map(|(column, name)| (name, runs.take_amounts(pairs, column))).collect();
        let is_sorted =
            |pair: &&[usize]| pair.iter().flat_map(|&run| &runs.targets[runs.span(run)]).is_sorted();
        if columns.iter().all(|(_, amounts)| amounts.is_none())
            && (runs.targets.len() > Outcomes::FEW || pairs.iter().all(is_sorted))
        {
            return None;
        }
        let mut outcomes = Outcomes { starts: vec![0], ..Outcomes::default() };
        for pair in pairs {
            for span in pair.iter().map(|&run| runs.span(run)) {
                outcomes.next_states.extend(&runs.targets[span.clone()]);
                outcomes.probabilities.extend(&runs.probabilities[span]);
            }
            outcomes.starts.push(outcomes.next_states.len());
        }
        Some(Self { outcomes, columns })
    }

    /// `reward` names the column that the user selected as the objective. The default is the first.
    pub(super) fn attach_to(self, loaded: &mut Loaded, reward: Option<&str>) {
        let (Self { mut outcomes, mut columns }, mdp) = (self, &loaded.mdp);
        let find =
            |columns: &[(String, _)], requested: &str| columns.iter().position(|(name, _)| name == requested);
        let selected = reward.map_or(Some(0), |name| find(&columns, name)).filter(|_| loaded.has_rewards);
        // The selected column is removed only if it is no longer a measure of the model.
        outcomes.rewards = selected.and_then(|selected| match mdp.measures().len() < columns.len() {
            true => columns.remove(selected).1,
            false => columns[selected].1.clone(),
        });
        outcomes.measures = columns.into_iter().map(|(_, amounts)| amounts).collect();
        match mdp.with_outcomes(outcomes) {
            Ok(mdp) => loaded.mdp = mdp,
            // Amounts that nearly cancel can fail the core's consistency check through rounding.
            Err(error) => {
                loaded.mdp = mdp.clone().with_averaged_outcomes();
                loaded.notes.push(format!("the amounts of each pair's outcomes were averaged; {error}"));
            }
        }
    }
}
