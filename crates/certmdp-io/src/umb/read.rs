//! Builds a model from the members of an archive.

use certmdp::{Entries, StateSet};

use super::actions::Actions;
use super::arrays::IndexSelection;
use super::index::{Annotation, Index, Parameters};
use super::members::{AlignedBytes, Members};
use super::{
    ACTIONS, FIRST_BRANCHES, FIRST_CHOICES, INDEX, INITIAL, PROBABILITIES, TARGETS, describe_missing_member,
    get_annotation_path, outcomes, valuations,
};
use crate::error::quote_text;
use crate::explicit::{Choices, add_amount, validate_count};
use crate::parsed_model::check_memory;
use crate::{Error, Format, LoadOptions, Loaded};

pub(crate) fn read(mut members: Members, options: &LoadOptions) -> Result<Loaded, Error> {
    let (index, all) = read_index(&mut members).map_err(Error::invalid_input)?;
    let unmerged = match &index.file_data.parameters {
        Some(Parameters::Certmdp { certmdp }) => {
            certmdp.outcome_count.map(|count| outcomes::read(&mut members, &index, count))
        }
        _ => None,
    };
    let (mut choices, mut branches) = decode(members, index, &all).map_err(Error::invalid_input)?;
    choices.parsed.unmerged = unmerged.transpose().map_err(Error::invalid_input)?;
    choices.finish(&mut branches, options)
}

/// A subset of the states, with all their choices and branches.
pub(super) struct Window {
    pub(super) states: IndexSelection,
    pub(super) choices: IndexSelection,
    pub(super) branches: IndexSelection,
}

impl Window {
    pub(super) fn none(full: &Self) -> Self {
        let [states, choices, branches] =
            [&full.states, &full.choices, &full.branches].map(|all| IndexSelection::none(all.count));
        Self { states, choices, branches }
    }
}

pub(super) struct Branches {
    targets: AlignedBytes,
    probabilities: AlignedBytes,
}

impl Entries for Branches {
    fn entries(&mut self) -> (&mut [u32], &mut [f64]) {
        (self.targets.items(), self.probabilities.items())
    }

    fn release(&mut self, len: usize) {
        self.targets.truncate(4 * len);
        self.probabilities.truncate(8 * len);
    }
}

/// The index, and a window of the full model with the declared counts.
pub(super) fn read_index(members: &mut Members) -> Result<(Index, Window), String> {
    let index =
        Index::parse(members.read_member(INDEX)?.ok_or_else(|| describe_missing_member(INDEX))?.bytes())?;
    let system = &index.transition_system;
    system.validate_model_type()?;
    let all = Window {
        states: IndexSelection::all(validate_count(system.states, "states")?),
        choices: IndexSelection::all(validate_count(system.choices, "choices")?),
        branches: IndexSelection::all(usize::try_from(system.branches).unwrap_or(usize::MAX)),
    };
    validate_count(system.choice_actions, "actions")?;
    Ok((index, all))
}

/// Decodes the choices and rewards in `window`, and the labels of all states.
pub(super) fn decode(
    mut members: Members,
    index: Index,
    window: &Window,
) -> Result<(Choices, Branches), String> {
    let (members, system, n_states) = (&mut members, &index.transition_system, window.states.count);

    // In this order, each declared count is checked against an array's size before it sizes an
    // allocation.
    let probabilities = members
        .read_doubles(PROBABILITIES, &window.branches, system.validate_model_type()?)?
        .ok_or_else(|| describe_missing_member(PROBABILITIES))?;
    // The specification maps every branch to state 0 if the targets are absent.
    let zeros = || AlignedBytes::zeroed(4 * window.branches.len() as u64);
    let mut targets = members.read_array(TARGETS, &window.branches, 8)?.map_or_else(zeros, Ok)?;
    if targets.items::<u32>().iter().fold(false, |any, &target| any | (target >= n_states as u32)) {
        return Err(format!("{TARGETS} is damaged: it names a state outside the range of {n_states} states"));
    }
    let mut choices = Choices::new(Format::Umb, n_states);
    let Choices { parsed, names, initial, .. } = &mut choices;
    parsed.starts = members.read_offsets(FIRST_BRANCHES, &window.choices, &window.branches)?;
    let first_choices = members.read_offsets(FIRST_CHOICES, &window.states, &window.choices)?;
    parsed.states.reserve_exact(window.choices.len());
    window
        .states
        .iter()
        .zip(&first_choices[1..])
        .for_each(|(state, &end)| parsed.states.resize(end, state as u32));
    drop(first_choices);
    *initial = members.read_state_set(INITIAL, n_states)?;
    let actions = Actions::read(members, system.choice_actions as usize, names)?;
    parsed.actions.reserve_exact(window.choices.len());
    members.for_each_u32(ACTIONS, &window.choices, |action| {
        actions.get_id(action, names).map(|id| parsed.actions.push(id))
    })?;

    for (position, (id, reward)) in index.annotations.rewards.iter().enumerate() {
        read_rewards(members, window, (position, id, reward), &mut choices)?;
    }
    for (id, label) in index.annotations.aps {
        let states = members.read_state_set(&get_annotation_path("aps", &id, "states"), n_states)?;
        choices.parsed.labels.sets.push(StateSet { name: label.alias.unwrap_or(id), states });
    }
    choices.is_pomdp = system.observations > 0;
    if let Some(valuation) = index.valuations.and_then(|valuations| valuations.states) {
        choices.parsed.labels.coordinates = valuations::read(&valuation, members, n_states)?;
    }
    choices.metadata = match index.file_data.parameters {
        Some(Parameters::Certmdp { certmdp }) => Some(certmdp.check_version()?),
        Some(Parameters::Invalid { .. }) => {
            return Err(format!("file-data.parameters.certmdp in {INDEX} is invalid; correct or delete it"));
        }
        Some(Parameters::OtherTool(_)) | None => None,
    };
    Ok((choices, Branches { targets, probabilities }))
}

fn read_rewards(
    members: &mut Members,
    window: &Window,
    (position, id, reward): (usize, &str, &Annotation),
    choices: &mut Choices,
) -> Result<(), String> {
    let name = reward.alias.as_deref().unwrap_or(id);
    let describe_error = |cause: &str| format!("the reward model {} {cause}", quote_text(name));
    if reward.probability_type.is_some() {
        return Err(describe_error("holds distributions, which cannot be read; export their means"));
    }
    let mut model = std::mem::take(choices.get_or_insert_model(position)?);
    let width = reward.kind.get_width()?;
    for entities in &reward.applies_to {
        let selection = match &**entities {
            "states" => &window.states,
            "choices" => &window.choices,
            "branches" => &window.branches,
            _ => {
                return Err(describe_error(&format!(
                    "applies to {}, which cannot be read",
                    quote_text(entities)
                )));
            }
        };
        let Some(mut amounts) =
            members.read_doubles(&get_annotation_path("rewards", id, entities), selection, width)?
        else {
            continue;
        };
        let amounts: &[f64] = amounts.items();
        check_memory(size_of_val(amounts) as f64, "storing the rewards")?;
        match &**entities {
            "states" => model.by_state = amounts.into(),
            "choices" if model.by_choice.is_empty() => model.by_choice = amounts.into(),
            "choices" => (0..amounts.len())
                .for_each(|choice| add_amount(&mut model.by_choice, choice, amounts[choice])),
            _ => model.by_outcome = amounts.into(),
        }
    }
    model.name = Some(name.into());
    choices.models_mut()[position] = model;
    Ok(())
}
