//! The maximum of a function over the states that each state can reach, by backward searches in decreasing order
//! of the function.

use super::Graph;
use crate::stop_check::StopCheck;

/// For each state, the largest of the non-negative `amounts` in the states that `allowed` pairs can reach from it,
/// itself included.
pub(crate) fn propagate_maximum<C: StopCheck>(
    graph: &Graph,
    allowed: &[bool],
    amounts: &[f64],
    stop_check: &mut C,
) -> Result<Vec<f64>, C::Error> {
    let mut sources: Vec<usize> = (0..amounts.len()).filter(|&state| amounts[state] > 0.0).collect();
    sources.sort_unstable_by(|&a, &b| amounts[b].total_cmp(&amounts[a]));
    let (mut maxima, mut visited_rows) = (vec![0.0; amounts.len()], vec![false; graph.mdp.n_rows()]);
    let mut stack = Vec::new();
    for source in sources {
        if maxima[source] == 0.0 {
            maxima[source] = amounts[source];
            stack.push(source);
        }
        while let Some(target) = stack.pop() {
            stop_check.record_work(graph.work_per_state)?;
            graph.for_each_predecessor(target, &mut visited_rows, |state, pair| {
                if allowed[pair] && maxima[state] == 0.0 {
                    maxima[state] = amounts[source];
                    stack.push(state);
                }
            });
        }
    }
    Ok(maxima)
}
