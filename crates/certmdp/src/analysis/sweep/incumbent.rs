//! The incumbent policy of a sweep, which changes only in states where it is no longer optimal.

use std::borrow::Cow;

use super::super::Result;
use super::super::differences::{Lookahead, compute_shortfall};
use super::Change;
use crate::algorithm::tolerance::DEFAULT_ABSOLUTE_TOLERANCE;
use crate::{Mdp, Policy, Settings, Solution, evaluate};

pub(super) struct SolvedPoint {
    pub(super) parameter: f64,
    pub(super) mdp: Mdp,
    pub(super) solution: Solution,
}

impl SolvedPoint {
    /// Actions whose values differ by no more than this may tie.
    pub(super) fn get_tie_tolerance(&self, state: usize) -> f64 {
        2.0 * bound_local_error(&self.solution, state)
            + 1e-13 * get_finite_magnitude(self.solution.values[state])
    }
}

/// A state whose action changes between two models with the same state and action indices.
pub(super) struct ActionSwitch {
    pub(super) state: usize,
    pub(super) before: usize,
    pub(super) after: usize,
}

/// A policy that is optimal for its model.
pub(super) struct Incumbent {
    mdp: Mdp,
    policy: Vec<i32>,
}

impl Incumbent {
    pub(super) fn new(solved: &SolvedPoint) -> Self {
        Self { mdp: solved.mdp.clone(), policy: solved.solution.policy.clone() }
    }

    /// Whether `mdp` has the same states, and whether it has the same actions.
    fn has_same_indices(&self, mdp: &Mdp) -> [bool; 2] {
        let (old, new) = (self.mdp.labels(), mdp.labels());
        let same_names = (&old.state_names, &old.coordinates) == (&new.state_names, &new.coordinates);
        [self.mdp.n_states() == mdp.n_states() && same_names, old.action_names == new.action_names]
    }

    /// The states in which `later` differs. Empty if its model has other indices.
    pub(super) fn find_switches(&self, later: &Self) -> Vec<ActionSwitch> {
        if self.has_same_indices(&later.mdp) != [true; 2] {
            return Vec::new();
        }
        let to_switch = |(state, (&before, &after)): (usize, (&i32, &i32))| {
            Some(ActionSwitch { state, before: before.try_into().ok()?, after: after.try_into().ok()? })
        };
        self.policy
            .iter()
            .zip(&later.policy)
            .enumerate()
            .filter(|(_, (a, b))| a != b)
            .filter_map(to_switch)
            .collect()
    }

    /// The optimal policy of `solved` that is closest to this one, and the changes to it. In `crossings`, which is
    /// sorted by state, the better action is chosen however small its advantage.
    pub(super) fn transfer_to(
        &self,
        solved: &SolvedPoint,
        crossings: &[ActionSwitch],
        settings: &Settings,
    ) -> Result<(Self, Vec<Change>)> {
        let SolvedPoint { mdp, solution, .. } = solved;
        let (old, new, lookahead) = (self.mdp.labels(), mdp.labels(), Lookahead::new(mdp, solution, 0));
        let [same_states, same_actions] = self.has_same_indices(mdp);
        let old_state_indices = match_by_name(
            same_states,
            [mdp, &self.mdp].map(Mdp::n_states),
            |k| new.state_name(k),
            |k| old.state_name(k),
        );
        let counts = [&self.mdp, mdp].map(Mdp::n_actions);
        let new_actions = match_by_name(same_actions, counts, |k| old.action_name(k), |k| new.action_name(k));

        // For each state whose old action is not the solver's: that action, and its new index if it still ties.
        let mut disagreements = Vec::new();
        for (state, old_state) in old_state_indices.into_iter().enumerate() {
            let before = old_state.and_then(|old_state| usize::try_from(self.policy[old_state]).ok());
            let (Some(before), Some(best)) = (before, solution.action(state)) else { continue };
            if new_actions[before] != Some(best) {
                let crossing =
                    crossings.binary_search_by_key(&(state, best), |switch| (switch.state, switch.after));
                let tie_tolerance = if same_states && same_actions && crossing.is_ok() {
                    0.0
                } else {
                    solved.get_tie_tolerance(state)
                };
                let ties = |&action: &usize| {
                    mdp.find_pair(state, action).is_some_and(|pair| {
                        lookahead.compute_gain_loss(state, pair) == 0.0
                            && lookahead.compute_regret(state, pair) <= tie_tolerance
                    })
                };
                disagreements.push((state, before, new_actions[before].filter(ties)));
            }
        }
        let mut policy = solution.policy.clone();
        for &(state, _, tied) in &disagreements {
            tied.into_iter().for_each(|action| policy[state] = action as i32);
        }
        // Without discounting, an action with a tied Q-value can still form a cycle that never attains the value.
        if solution.objective.is_undiscounted() && policy != solution.policy {
            let evaluation = evaluate(mdp, Policy::Deterministic(&policy), solution.objective, settings)?;
            let (best, values) = (solution.certified_values(), evaluation.certified_values());
            for (state, _, tied) in &mut disagreements {
                let tie_tolerance =
                    2.0 * (bound_local_error(solution, *state) + bound_local_error(&evaluation, *state));
                if compute_shortfall(solution, best[*state], values[*state])
                    > tie_tolerance + 1e-9 * get_finite_magnitude(best[*state])
                {
                    (policy[*state], *tied) = (solution.policy[*state], None);
                }
            }
        }
        let describe_change = |&(state, before, _): &(usize, usize, _)| Change {
            state: new.state_name(state).into(),
            before: old.action_name(before).into(),
            after: new.action_name(policy[state] as usize).into(),
        };
        let changes =
            disagreements.iter().filter(|(_, _, tied)| tied.is_none()).map(describe_change).collect();
        Ok((Self { mdp: mdp.clone(), policy }, changes))
    }
}

/// The error that the default tolerance allows in `state`.
pub(super) fn get_default_tolerance(solution: &Solution, state: usize) -> f64 {
    DEFAULT_ABSOLUTE_TOLERANCE * get_finite_magnitude(solution.certified_values()[state]).max(1.0)
}

/// The global error bound, which also covers the successors of `state`, unless a much larger value dominates it.
fn bound_local_error(solution: &Solution, state: usize) -> f64 {
    let cap = solution.get_error_bound(state).max(get_default_tolerance(solution, state));
    solution.certificate.error_bound.min(cap)
}

fn get_finite_magnitude(value: f64) -> f64 {
    if value.is_finite() { value.abs() } else { 0.0 }
}

/// For each source index, the target index that has the same name.
fn match_by_name<'a>(
    has_same_indices: bool,
    [source_count, target_count]: [usize; 2],
    get_source_name: impl Fn(usize) -> Cow<'a, str>,
    get_target_name: impl Fn(usize) -> Cow<'a, str>,
) -> Vec<Option<usize>> {
    if has_same_indices {
        return (0..source_count).map(Some).collect();
    }
    let indices: foldhash::HashMap<_, _> =
        (0..target_count).map(|index| (get_target_name(index), index)).collect();
    (0..source_count).map(|index| indices.get(&get_source_name(index)).copied()).collect()
}
