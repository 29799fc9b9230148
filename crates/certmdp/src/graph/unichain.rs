//! A fast path for a model with one closed component, by forward and backward reachability from a root.
//!
//! If every state can reach the root, the states that the root can reach are the only closed component. Sweeps in
//! state order test both with sequential memory access, unlike Tarjan's algorithm.

use certmdp_linalg::backend::Parallelism;

use super::{Graph, try_mark};
use crate::model::{ColumnIndices, CsrMatrix};
use crate::stop_check::{NeverStop, StopCheck};

/// The transition count from which the two searches run in parallel.
const MIN_PARALLEL_TRANSITIONS: usize = 1 << 16;
const MAX_BACKWARD_SWEEPS: usize = 8;
const MAX_FORWARD_SWEEPS: usize = 64;
/// The walk cycles through the first `WALK_BRANCHING` successors of the states that it visits.
const WALK_LENGTH: usize = 32;
const WALK_BRANCHING: usize = 5;

/// The only closed component of a model's allowed pairs, if a few sweeps show that `root` is in it.
pub(super) fn find_single_closed_component<C: StopCheck>(
    graph: &Graph,
    allowed: &[bool],
    root: usize,
    stop_check: &mut C,
) -> Result<Option<Vec<bool>>, C::Error> {
    let (mdp, mut check_stop) =
        (graph.mdp, |state_count: usize| stop_check.record_work(state_count * graph.work_per_state));
    let iter_allowed_pairs = |state: usize| mdp.pairs(state).filter(|&pair| allowed[pair]);
    let has_marked_successor = |state: usize, marks: &[bool]| {
        iter_allowed_pairs(state).any(|pair| mdp.outcomes(pair).any(|(next, _)| marks[next]))
    };
    let (mut rows, mut marked_count) = (vec![false; mdp.n_rows()], 1);
    // Each row is read once, however many pairs share it.
    if !is_reachable_from_all(root, mdp.n_states(), &mut check_stop, has_marked_successor)? {
        return Ok(None);
    }
    find_reachable_states(root, mdp.n_states(), &mut check_stop, |state, marks| {
        if marked_count < marks.len() {
            for pair in iter_allowed_pairs(state).filter(|&pair| try_mark(&mut rows[mdp.row(pair)])) {
                mdp.outcomes(pair)
                    .for_each(|(next, _)| marked_count += usize::from(try_mark(&mut marks[next])));
            }
        }
    })
}

/// The recurrent class of a chain with a row for each state, if a few sweeps show that it has only one.
pub(crate) fn find_single_recurrent_class(rows: &CsrMatrix, parallelism: Parallelism) -> Option<Vec<usize>> {
    let (root, state_count) =
        (guess_recurrent_state(|state| rows.entries(state).map(|(next, _)| next)), rows.row_count());
    let ((_, targets, probabilities), is_nonzero) = (rows.parts(), |p: &f64| p.to_bits() << 1 != 0);
    let has_marked_successor = |state: usize, marks: &[bool]| {
        let row = probabilities[rows.row_range(state)].iter();
        match targets {
            ColumnIndices::Explicit(all) => all[rows.row_range(state)]
                .iter()
                .zip(row)
                .any(|(&next, p)| marks[next as usize] && is_nonzero(p)),
            ColumnIndices::Contiguous(firsts) => {
                marks[firsts[state] as usize..].iter().zip(row).any(|(&mark, p)| mark && is_nonzero(p))
            }
        }
    };
    let mark = |state: usize, marks: &mut [bool]| {
        let row = probabilities[rows.row_range(state)].iter();
        match targets {
            ColumnIndices::Explicit(all) => {
                all[rows.row_range(state)]
                    .iter()
                    .zip(row)
                    .filter(|(_, p)| is_nonzero(p))
                    .for_each(|(&next, _)| marks[next as usize] = true);
            }
            ColumnIndices::Contiguous(firsts) => {
                marks[firsts[state] as usize..]
                    .iter_mut()
                    .zip(row)
                    .filter(|(_, p)| is_nonzero(p))
                    .for_each(|(mark, _)| *mark = true);
            }
        }
    };
    let run_search = |is_forward: bool| {
        let mut check_stop = |state_count| NeverStop.record_work(state_count);
        if !is_forward {
            let Ok(all_reach_root) =
                is_reachable_from_all(root, state_count, &mut check_stop, has_marked_successor);
            return all_reach_root.then(Vec::new);
        }
        let Ok(is_reachable) = find_reachable_states(root, state_count, &mut check_stop, mark);
        is_reachable.map(|is_reachable| {
            let mut class = Vec::from_iter(0..state_count);
            class.retain(|&state| is_reachable[state]);
            class
        })
    };
    let parallelism =
        if rows.entry_count() < MIN_PARALLEL_TRANSITIONS { Parallelism::new(Some(1)) } else { parallelism };
    parallelism.fold([false, true].into_iter(), run_search, Some(Vec::new()), Option::and)
}

/// The last state of a short walk. State 0 is often transient, and this one is likely to be recurrent.
pub(super) fn guess_recurrent_state<I: Iterator<Item = usize>>(successors: impl Fn(usize) -> I) -> usize {
    (0..WALK_LENGTH)
        .fold(0, |state, step| successors(state).take(1 + step % WALK_BRANCHING).last().unwrap_or(state))
}

/// Whether `MAX_BACKWARD_SWEEPS` sweeps show that every state can reach `root`.
fn is_reachable_from_all<E>(
    root: usize,
    n_states: usize,
    check_stop: &mut impl FnMut(usize) -> Result<(), E>,
    has_marked_successor: impl Fn(usize, &[bool]) -> bool,
) -> Result<bool, E> {
    let mut marks = vec![false; n_states];
    marks[root] = true;
    let unmarked = run_sweeps(root, n_states, MAX_BACKWARD_SWEEPS, check_stop, |state| {
        marks[state] = state == root || has_marked_successor(state, &marks);
        marks[state]
    })?;
    Ok(unmarked.is_empty())
}

/// The states that `root` can reach, if `MAX_FORWARD_SWEEPS` sweeps find them. `mark` marks the successors of a
/// state.
fn find_reachable_states<E>(
    root: usize,
    n_states: usize,
    check_stop: &mut impl FnMut(usize) -> Result<(), E>,
    mut mark: impl FnMut(usize, &mut [bool]),
) -> Result<Option<Vec<bool>>, E> {
    let mut reached = vec![false; n_states];
    reached[root] = true;
    let unexpanded = run_sweeps(root, n_states, MAX_FORWARD_SWEEPS, check_stop, |state| {
        if reached[state] {
            mark(state, &mut reached);
        }
        reached[state]
    })?;
    Ok((unexpanded.iter().all(|&state| !reached[state as usize]) || !reached.contains(&false))
        .then_some(reached))
}

/// Sweeps in alternating directions over the states for which `try_finish` has not returned true, while that makes
/// progress. Returns those that remain.
fn run_sweeps<E>(
    root: usize,
    n_states: usize,
    max_sweeps: usize,
    check_stop: &mut impl FnMut(usize) -> Result<(), E>,
    mut try_finish: impl FnMut(usize) -> bool,
) -> Result<Vec<u32>, E> {
    let mut remaining: Vec<u32> = (root as u32..n_states as u32).chain((0..root as u32).rev()).collect();
    for _ in 0..max_sweeps {
        let mut kept_count = 0;
        for index in 0..remaining.len() {
            check_stop(1)?;
            remaining[kept_count] = remaining[index];
            kept_count += usize::from(!try_finish(remaining[index] as usize));
        }
        if kept_count == remaining.len() {
            break;
        }
        remaining.truncate(kept_count);
        remaining.reverse();
    }
    Ok(remaining)
}
