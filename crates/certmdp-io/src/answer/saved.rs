//! Maps a saved solution to a given model, whose states and actions may have different indices.

use certmdp::{Detail, Labels, Mdp, NO_ACTION, Solution};

use super::entries::Entries;
use super::lookup::Lookup;
use super::state_order::{find_states, reorder};
use super::{Answer, Choices, Wanted};
use crate::{Error, Fingerprint, SavedSolution};

pub(super) fn read(saved: SavedSolution, mdp: &Mdp, expected: Wanted) -> Result<Answer, Error> {
    let SavedSolution { mut solution, subject } = saved;
    let labels = &subject.labels;
    let mut state_entries = Entries::new(mdp);
    let order =
        find_states(&mut state_entries, (0..solution.values.len()).map(|state| labels.state_name(state)))?;
    let targets: Option<Vec<usize>> =
        subject.targets.map(|states| states.iter().map(|&k| order[k]).collect());
    let stopped = targets.as_ref().filter(|_| mdp.targets().is_none()).map(|targets| mdp.until(targets));
    let stopped = stopped.transpose().map_err(Error::invalid_input)?;
    let mdp = stopped.as_ref().unwrap_or(mdp);

    // Without a bias, a warm start from this solution is a cold start.
    let lacks_bias = matches!(solution.detail, Detail::Gain(_)) && !solution.has_bias();
    let mut entries = Entries::new(mdp);
    for (position, &state) in order.iter().enumerate() {
        let action = solution.action(position).map(|action| labels.action_name(action));
        let result = entries.add_value(state, if lacks_bias { 0.0 } else { solution.values[position] });
        let result = result.and_then(|()| entries.add_choice(state, action.as_deref(), None));
        entries.record_result(None, result)?;
    }
    entries.problems.check()?;
    let mut action_cache = foldhash::HashMap::default();
    let action = |action: usize| match action_cache.get(&action) {
        Some(&number) => Ok(number),
        None => entries
            .actions
            .find(&labels.action_name(action))
            .inspect(|&number| _ = action_cache.insert(action, number)),
    };
    renumber(&mut solution, &order, action).map_err(Error::invalid_input)?;

    let is_same_model = subject.fingerprint == Fingerprint::of(mdp).to_string();
    if !is_same_model
        && (state_entries.states.has_matched_by_index() || entries.actions.has_matched_by_index())
    {
        return Err(Error::invalid_input(
            "this solution was saved for a different model, whose states or actions have numbers where this model \
             has names, so they cannot be matched. To apply it by index, save it as a .csv table",
        ));
    }
    let mut answer = entries.finish()?;
    if !is_same_model {
        answer.notes.push(
            "this solution was saved for a different model, or one with its states in another order".into(),
        );
    }
    if expected == Wanted::Policy {
        answer.mixture = solution.randomized_policy(mdp).map_err(Error::invalid_input)?;
        if let Some(tables) = solution.detail.stages() {
            answer.later_stages =
                (1..tables.kept()).map(|k| Choices::Deterministic(tables.policy_at(k).into())).collect();
        }
    }
    Ok(Answer { objective: Some(solution.objective), targets, solution: Some(solution), ..answer })
}

/// Converts the action indices of a solution, which refer to `labels`, to those of a model with the same
/// [`Fingerprint`]. That digest does not depend on the order of the actions.
pub fn renumber_actions(solution: &mut Solution, labels: &Labels, mdp: &Mdp) -> Result<(), Error> {
    let (mut actions, order) = (Lookup::of_actions(mdp), Vec::from_iter(0..solution.values.len()));
    renumber(solution, &order, |action| actions.find(&labels.action_name(action)))
        .map_err(Error::invalid_input)
}

fn renumber(
    solution: &mut Solution,
    order: &[usize],
    mut action: impl FnMut(usize) -> Result<usize, String>,
) -> Result<(), String> {
    let Solution { values, policy, certificate, detail, .. } = solution;
    let (mut lists, mut policies) =
        (vec![values, &mut certificate.lower, &mut certificate.upper], vec![policy]);
    lists.extend(certificate.witness.iter_mut().map(|layer| &mut layer.centred));
    match detail {
        Detail::None => {}
        Detail::Gain(gain) => lists.push(gain),
        Detail::Stages(tables) => {
            lists.extend([&mut tables.values, &mut tables.terminal_values]);
            policies.push(&mut tables.policy);
        }
        Detail::Program(program) => {
            lists.push(&mut program.visits);
            lists.extend(program.limits.iter_mut().map(|limit| &mut limit.values));
            program.start.iter_mut().for_each(|(state, _)| *state = order[*state]);
            for choice in &mut program.policy {
                *choice = (order[choice.0], action(choice.1)?, choice.2);
            }
            program.policy.sort_by_key(|&(state, action, _)| (state, action));
        }
    }
    for stage in lists.into_iter().flat_map(|list| list.chunks_mut(order.len())) {
        stage.copy_from_slice(&reorder(stage, order));
    }
    for stage in policies.into_iter().flat_map(|list| list.chunks_mut(order.len())) {
        stage.copy_from_slice(&reorder(stage, order));
        for entry in stage.iter_mut().filter(|entry| **entry != NO_ACTION) {
            *entry = action(*entry as usize)? as i32;
        }
    }
    Ok(())
}
