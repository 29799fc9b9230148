//! Selects the reward model to optimise, and the sense.

use certmdp::{Mdp, Measure, Parameter, Sense, message};

use crate::error::{format_names, quote_text};
use crate::parsed_model::ParsedModel;
use crate::{Error, Format, LoadOptions};

/// Each reward model takes memory for every pair, even if the file lists no amounts for it.
pub(crate) const MAX_REWARD_MODELS: usize = 256;

/// Returns the model with a measure as its reward, with the opposite sense, or both.
///
/// Only `reward`, `minimize` and `maximize` of `options` are used. The transitions are shared.
pub fn choose_reward(mdp: Mdp, options: &LoadOptions) -> Result<Mdp, Error> {
    let (measures, reward_index) = (mdp.measures(), mdp.measures().len());
    let names: Vec<_> = measures.iter().map(|measure| &*measure.name).chain([mdp.sense().noun()]).collect();
    let (index, sense) = resolve_objective(&names, Some((reward_index, mdp.sense())), options)?;
    let measure = index.and_then(|index| measures.get(index));
    if measure.is_none() && sense == mdp.sense() {
        return Ok(mdp);
    }
    if measure.is_none() && mdp.timing().is_some_and(|timing| timing.decisions.is_some()) {
        return Err(Error::invalid_input(
            "lump sums on decisions cannot be converted from rewards into costs, or back; build the model that way",
        ));
    }
    let amount = |pair| measure.map_or_else(|| mdp.reward(pair), |measure| measure.amounts[pair]);
    let selected = mdp.with_amounts(amount, sense).map_err(Error::invalid_input)?;
    if mdp.has_averaged_outcomes() {
        return Ok(selected.with_averaged_outcomes());
    }
    let Some(mut outcomes) = mdp.unmerged_outcomes().filter(|_| !mdp.has_rates()) else {
        return Ok(selected);
    };
    if let Some(amounts) = index.and_then(|index| outcomes.measures.get(index)) {
        outcomes.rewards = amounts.clone();
    }
    selected.with_outcomes(outcomes).map_err(Error::invalid_input)
}

/// The index in `names` of the objective, if it is unambiguous, and the sense.
fn resolve_objective(
    names: &[&str],
    objective: Option<(usize, Sense)>,
    options: &LoadOptions,
) -> Result<(Option<usize>, Sense), Error> {
    let index = match options.reward.as_deref() {
        None => objective.map(|(index, _)| index).or((names.len() == 1).then_some(0)),
        Some(requested) => Some(names.iter().position(|&name| name == requested).ok_or_else(|| {
            let remedy = if names.is_empty() {
                "the file has none".into()
            } else {
                format!("choose from {}", format_names(names))
            };
            Error::invalid_input(format!("there is no reward model {}; {remedy}", quote_text(requested)))
        })?),
    };
    let sense = match (options.minimize, options.maximize, objective.zip(index)) {
        (true, true, _) => {
            return Err(Error::invalid_input(message!(
                "give {} or {}, not both",
                Parameter::Minimize,
                Parameter::Maximize
            )));
        }
        (true, false, _) => Sense::Minimize,
        // A model of costs can have measures such as downtime and output, so neither sense is a
        // safe default.
        (false, false, Some(((declared, Sense::Minimize), selected))) if selected != declared => {
            return Err(Error::invalid_input(message!(
                "the model has costs, so it is unclear whether more {} is better; add {} or {}",
                quote_text(names[selected]),
                Parameter::Minimize,
                Parameter::Maximize
            )));
        }
        (false, false, Some(((_, declared), _))) => declared,
        (false, _, _) => Sense::Maximize,
    };
    Ok((index, sense))
}

pub(crate) struct SelectedObjective {
    pub(crate) amounts: Vec<f64>,
    pub(crate) sense: Sense,
    /// False if the amounts are placeholder zeros.
    pub(crate) has_rewards: bool,
}

/// Extracts the objective from `parsed`. Its remaining reward models become the measures.
pub(crate) fn select_objective(
    parsed: &mut ParsedModel,
    options: &LoadOptions,
) -> Result<SelectedObjective, Error> {
    let names: Vec<_> = parsed.rewards.iter().map(|measure| &*measure.name).collect();
    let (index, sense) = resolve_objective(&names, parsed.objective, options)?;
    if index.is_none() && !options.rewards_optional {
        if !names.is_empty() {
            let text = message!(
                "there are {} reward models: {}; choose one with {}",
                names.len(),
                format_names(&names),
                Parameter::Reward
            );
            return Err(Error::invalid_input(text));
        }
        parsed.notes.push("the file has no reward model, so every reward is 0".into());
    }
    // A pair that the file's declared objective makes unavailable stays unavailable under any
    // other.
    let unavailable_pairs: Vec<usize> =
        match parsed.objective.filter(|&declared| Some(declared) != index.zip(Some(sense))) {
            Some((declared, declared_sense)) => {
                let amounts = &parsed.rewards[declared].amounts;
                (0..amounts.len()).filter(|&pair| amounts[pair] == declared_sense.worst()).collect()
            }
            None => Vec::new(),
        };
    let has_reward_models =
        matches!(parsed.format, Format::Drn | Format::Prism | Format::Storm | Format::Umb);
    let mut amounts = match index {
        Some(index) => take_reward_model(parsed, index, has_reward_models)?,
        None => vec![0.0; parsed.states.len()],
    };
    if has_reward_models {
        remove_non_finite_measures(parsed);
    }
    unavailable_pairs.into_iter().for_each(|pair| amounts[pair] = sense.worst());
    Ok(SelectedObjective { amounts, sense, has_rewards: index.is_some() })
}

/// Returns the amounts of the reward model at `index`, and makes its amounts by outcome the rewards by outcome.
/// It stays a measure if its name says more than "reward" or "cost".
fn take_reward_model(
    parsed: &mut ParsedModel,
    index: usize,
    must_be_finite: bool,
) -> Result<Vec<f64>, Error> {
    let Measure { name, amounts } = &parsed.rewards[index];
    if must_be_finite && let Some(pair) = amounts.iter().position(|amount| !amount.is_finite()) {
        return Err(Error::invalid_input(format!(
            "the reward model {} is {} in state {}; give a finite number",
            quote_text(name),
            amounts[pair],
            parsed.states[pair]
        )));
    }
    let stays_measure = !["reward", "cost"].contains(&&**name);
    if let Some(outcomes) = &mut parsed.unmerged {
        outcomes.rewards =
            if stays_measure { outcomes.measures[index].clone() } else { outcomes.measures.remove(index) };
    }
    Ok(if stays_measure { amounts.clone() } else { parsed.rewards.remove(index).amounts })
}

/// Model checkers allow infinite rewards, but a measure must be finite.
fn remove_non_finite_measures(parsed: &mut ParsedModel) {
    for index in (0..parsed.rewards.len()).rev() {
        if parsed.rewards[index].amounts.iter().any(|amount| !amount.is_finite()) {
            let name = quote_text(&parsed.rewards.remove(index).name);
            parsed.unmerged.iter_mut().for_each(|outcomes| drop(outcomes.measures.remove(index)));
            parsed.notes.push(format!("the reward model {name} is not finite, so it is not a measure"));
        }
    }
}
