//! Strongly connected components by depth-first search with an explicit stack (Tarjan, "Depth-first search and linear
//! graph algorithms", 1972).

use super::Graph;
use crate::stop_check::StopCheck;

const UNVISITED: u32 = 0;
const FINISHED: u32 = u32::MAX;

/// A state on the search path, with the next transition to follow.
struct Frame {
    state: u32,
    index: u32,
    pair: u32,
    entry_index: usize,
}

/// Calls `visit_component` for each component among `states`, in reverse topological order. Allowed pairs must not
/// lead out of `states`. `low_links` is a workspace with an entry for each state of the model.
pub(super) fn for_each_strong_component<C: StopCheck>(
    graph: &Graph,
    allowed: &[bool],
    states: &[u32],
    low_links: &mut [u32],
    stop_check: &mut C,
    mut visit_component: impl FnMut(&[u32]),
) -> Result<(), C::Error> {
    let mdp = graph.mdp;
    let (transitions, rows) = (&*mdp.transitions, &mdp.transitions.rows);
    let (mut call_stack, mut component_stack, mut visit_count) = (Vec::<Frame>::new(), Vec::new(), 0);
    states.iter().for_each(|&state| low_links[state as usize] = UNVISITED);
    for &root in states {
        let mut next_state = (low_links[root as usize] == UNVISITED).then_some(root);
        'search: loop {
            if let Some(state) = next_state.take() {
                stop_check.record_work(graph.work_per_state)?;
                visit_count += 1;
                low_links[state as usize] = visit_count;
                component_stack.push(state);
                let pair = transitions.first_pair[state as usize];
                call_stack.push(Frame { state, index: visit_count, pair, entry_index: 0 });
            }
            let Some(frame) = call_stack.last_mut() else { break };
            let state = frame.state as usize;
            let mut low_link = low_links[state];
            while frame.pair < transitions.first_pair[state + 1] {
                let row = transitions.row(frame.pair as usize);
                let span = if allowed[frame.pair as usize] { rows.row_range(row) } else { 0..0 };
                for entry_index in frame.entry_index.max(span.start)..span.end {
                    let Some(next) = rows.column_at(row, entry_index) else { continue };
                    if low_links[next] == UNVISITED {
                        // The transition is read again after the return, which propagates the successor's low link.
                        (frame.entry_index, low_links[state], next_state) =
                            (entry_index, low_link, Some(next as u32));
                        continue 'search;
                    }
                    low_link = low_link.min(low_links[next]);
                }
                (frame.pair, frame.entry_index) = (frame.pair + 1, 0);
            }
            low_links[state] = low_link;
            if low_link == frame.index {
                let first = component_stack
                    .iter()
                    .rposition(|&member| member == frame.state)
                    .expect("the root of a component is on the stack");
                component_stack[first..].iter().for_each(|&member| low_links[member as usize] = FINISHED);
                visit_component(&component_stack[first..]);
                component_stack.truncate(first);
            }
            call_stack.pop();
        }
    }
    Ok(())
}
