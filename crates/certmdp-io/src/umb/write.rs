//! Writes UMB, array by array, without a copy of the model.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::index::{
    Annotation, Annotations, FileData, Index, Parameters, TransitionSystem, Type, Valuations,
};
use super::tar_writer::{end_archive, write_array, write_bytes, write_offsets, write_state_set};
use super::{
    ACTIONS, FIRST_BRANCHES, FIRST_CHOICES, INDEX, INITIAL, NAME_STARTS, NAMES, PROBABILITIES, TARGETS,
    VALUATIONS, get_annotation_path, outcomes, valuations,
};
use crate::export::Export;
use crate::metadata::MetadataComment;

pub(crate) fn write(output: &mut impl Write, export: &Export) -> io::Result<()> {
    let (mdp, labels) = (export.mdp, export.mdp.labels());
    let (n_states, n_choices, n_branches) = (mdp.n_states(), mdp.n_available_pairs(), mdp.count_nonzeros());
    let (models, initial) = (export.reward_models(), export.initial_states());
    let names: Vec<String> = (0..mdp.n_actions()).map(|action| labels.action_name(action).into()).collect();
    let mut names = export.sanitize_names("actions", &names, |_, _| true);
    // The self-loops of terminal states get the last action, which has no name.
    names.extend((0..n_states).any(|state| mdp.is_terminal(state)).then(String::new));
    let (valuation, variables) = labels.coordinates.as_ref().map(valuations::pack).unzip();

    let start = (labels.start.is_empty() || export.has_uneven_start()).then(|| labels.start.clone());
    let (outcome_count, averaged_outcomes) =
        (outcomes::count_outcomes(export, &models), mdp.has_averaged_outcomes());
    let set_names = list_set_names(export, &initial);
    let metadata = MetadataComment {
        start,
        state_names: labels.state_names.clone(),
        outcome_count,
        averaged_outcomes,
        ..export.build_metadata("UMB", &models)
    };
    let index = Index {
        format_version: 1,
        format_revision: 0,
        file_data: FileData {
            tool: Some("certmdp".into()),
            tool_version: Some(env!("CARGO_PKG_VERSION").into()),
            parameters: Some(Parameters::Certmdp { certmdp: metadata }),
        },
        transition_system: TransitionSystem {
            time: "discrete".into(),
            players: 1,
            states: n_states as u64,
            initial_states: initial.iter().filter(|&&is_initial| is_initial).count() as u64,
            choices: n_choices as u64,
            choice_actions: names.len() as u64,
            branches: n_branches as u64,
            branch_actions: 0,
            observations: 0,
            probability_type: Some(Type::new("double", 64)),
        },
        annotations: Annotations {
            rewards: build_annotations(models.names.iter(), "choices", ("double", 64)),
            aps: build_annotations(set_names.iter(), "states", ("bool", 1)),
        },
        valuations: valuation.map(|states| Valuations { states: Some(states) }),
    };

    write_bytes(output, INDEX, &serde_json::to_vec_pretty(&index)?)?;
    write_offsets(
        output,
        FIRST_CHOICES,
        n_states,
        (0..n_states).map(|state| mdp.available_pairs(state).count()),
    )?;
    write_offsets(
        output,
        FIRST_BRANCHES,
        n_choices,
        export.iter_pairs().map(|pair| mdp.outcomes(pair).count()),
    )?;
    let branches = || export.iter_pairs().flat_map(|pair| mdp.outcomes(pair));
    write_array(output, TARGETS, n_branches, branches().map(|(next, _)| (next as u64).to_le_bytes()))?;
    write_array(
        output,
        PROBABILITIES,
        n_branches,
        branches().map(|(_, probability)| probability.to_le_bytes()),
    )?;
    write_state_set(output, INITIAL, n_states, (0..n_states).filter(|&state| initial[state]))?;
    let actions = export.iter_pairs().map(|pair| mdp.action(pair).unwrap_or(mdp.n_actions()) as u32);
    write_array(output, ACTIONS, n_choices, actions.map(u32::to_le_bytes))?;
    write_offsets(output, NAME_STARTS, names.len(), names.iter().map(String::len))?;
    write_bytes(output, NAMES, names.concat().as_bytes())?;
    for (model, id) in index.annotations.rewards.keys().enumerate() {
        let amounts = export.iter_pairs().map(|pair| models.get_amount(model, pair).to_le_bytes());
        write_array(output, &get_annotation_path("rewards", id, "choices"), n_choices, amounts)?;
    }
    for (members, id) in labels.sets.iter().zip(index.annotations.aps.keys()) {
        write_state_set(
            output,
            &get_annotation_path("aps", id, "states"),
            n_states,
            members.states.iter().copied(),
        )?;
    }
    variables.map_or(Ok(()), |variables| write_bytes(output, VALUATIONS, &variables))?;
    outcome_count.map_or(Ok(()), |count| outcomes::write(output, export, &models, count))?;
    end_archive(output)
}

/// The names of the state sets. Storm rejects a set named `init` that differs from the initial states.
fn list_set_names(export: &Export, is_initial: &[bool]) -> Vec<String> {
    let sets = &export.mdp.labels().sets;
    let mut names: Vec<_> = sets.iter().map(|set| set.name.clone()).collect();
    let initial_states = (0..is_initial.len()).filter(|&state| is_initial[state]);
    if let Some(index) = names.iter().position(|name| name == "init")
        && !sets[index].states.iter().copied().eq(initial_states)
    {
        while sets.iter().any(|set| set.name == names[index]) {
            names[index].push('_');
        }
        export.add_note(format!(
            "sets renamed to valid identifiers: \"init\" to {:?}, as it differs from the initial states",
            names[index]
        ));
    }
    names
}

/// An identifier is a directory name, so the annotation's name is used only if it is short and has
/// safe characters.
fn build_annotations<'a>(
    names: impl Iterator<Item = &'a String>,
    entities: &str,
    (kind, size): (&str, u32),
) -> IndexMap<String, Annotation> {
    let entry = |(position, name): (usize, &String)| {
        let is_safe = (1..=50).contains(&name.len())
            && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let id = if is_safe { name.clone() } else { format!("id-{position}") };
        let (alias, applies_to) = (Some(name.clone()), vec![entities.into()]);
        (id, Annotation { alias, applies_to, kind: Type::new(kind, size), probability_type: None })
    };
    names.enumerate().map(entry).collect()
}
