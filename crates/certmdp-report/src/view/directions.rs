//! Infers from the transitions whether actions are moves on the grid. Action names are not used, so they can be in
//! any language.

use certmdp::{Coordinates, Mdp};
use itertools::Itertools;

use crate::slider::sample_indices;

/// The eight neighbours and the zero displacement.
const MAX_DIRECTIONS: usize = 9;

/// The dominant displacement of each action along `axes`, if all are distinct and lead to neighbouring cells.
pub(super) fn infer_directions(
    mdp: &Mdp,
    coordinates: &Coordinates,
    axes: [usize; 2],
) -> Option<Vec<[i64; 2]>> {
    if mdp.n_actions() > MAX_DIRECTIONS {
        return None;
    }
    let sample = sample_indices(mdp.n_states(), 997);
    let find_likeliest_step = |state: usize, action: usize| {
        let (next, _) = mdp.outcomes(mdp.find_pair(state, action)?).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (source, target) = (coordinates.of(state)?, coordinates.of(next)?);
        Some(axes.map(|axis| target[axis].saturating_sub(source[axis])))
    };
    let find_dominant_step = |action: usize| {
        // Walls block many moves, so the zero displacement counts only for an action that has no other.
        let steps = sample
            .iter()
            .filter_map(|&state| find_likeliest_step(state, action))
            .filter(|&step| step != [0, 0])
            .counts();
        let total: usize = steps.values().sum();
        let (step, frequency) =
            steps.into_iter().max_by_key(|&(step, frequency)| (frequency, step)).unwrap_or_default();
        (3 * frequency >= 2 * total && step.iter().all(|component| (-1..=1).contains(component)))
            .then_some(step)
    };
    let directions: Vec<_> = (0..mdp.n_actions()).map(find_dominant_step).collect::<Option<_>>()?;
    (directions.iter().all_unique() && directions.iter().filter(|&&step| step != [0, 0]).count() > 2)
        .then_some(directions)
}

/// Whether `state` is terminal, or has several actions that are all equivalent, as a goal does.
pub(super) fn has_no_choice(mdp: &Mdp, state: usize) -> bool {
    let pairs = mdp.available_pairs(state).collect_vec();
    let are_equivalent = |pair: &[usize]| {
        mdp.reward(pair[0]) == mdp.reward(pair[1]) && mdp.outcomes(pair[0]).eq(mdp.outcomes(pair[1]))
    };
    mdp.is_terminal(state) || (pairs.len() > 1 && pairs.windows(2).all(are_equivalent))
}
