//! Reachability with positive probability, by backward breadth-first search, and almost-sure reachability, by a
//! backward attractor on the quotient by maximal end components. Baier and Katoen, "Principles of Model Checking"
//! (2008), chapter 10, defines both.

use super::Graph;
use super::end_components::EndComponents;
use crate::stop_check::StopCheck;

const UNREACHABLE: u32 = u32::MAX;

/// Each state's distance to the target set, in transitions of allowed pairs.
pub(crate) struct BackwardSearch {
    distances: Vec<u32>,
    /// The states that can reach the target set, in order of distance.
    pub(crate) order: Vec<u32>,
}

impl BackwardSearch {
    pub(crate) fn new<C: StopCheck>(
        graph: &Graph,
        allowed: &[bool],
        is_target: &[bool],
        stop_check: &mut C,
    ) -> Result<Self, C::Error> {
        let mut distances: Vec<u32> =
            is_target.iter().map(|&is_target| if is_target { 0 } else { UNREACHABLE }).collect();
        let mut order: Vec<u32> =
            (0..is_target.len() as u32).filter(|&state| is_target[state as usize]).collect();
        let (mut visited_rows, mut expanded_count) = (vec![false; graph.mdp.n_rows()], 0);
        while expanded_count < order.len() && order.len() < is_target.len() {
            stop_check.record_work(graph.work_per_state)?;
            let next_distance = distances[order[expanded_count] as usize] + 1;
            graph.for_each_predecessor(order[expanded_count] as usize, &mut visited_rows, |state, pair| {
                if distances[state] == UNREACHABLE && allowed[pair] {
                    distances[state] = next_distance;
                    order.push(state as u32);
                }
            });
            expanded_count += 1;
        }
        Ok(Self { distances, order })
    }

    /// The search over the states that can reach the target set with probability 1. Removes from `allowed` the pairs
    /// that can lead to another state.
    pub(crate) fn find_almost_sure<C: StopCheck>(
        graph: &Graph,
        allowed: &mut [bool],
        is_target: &[bool],
        stop_check: &mut C,
    ) -> Result<Self, C::Error> {
        let (mdp, reachability) = (graph.mdp, Self::new(graph, allowed, is_target, stop_check)?);
        if reachability.order.len() == is_target.len() {
            return Ok(reachability);
        }
        // No policy stays forever outside the end components. So a state or a component is losing if and only if each
        // of its exit pairs has a losing successor.
        let mut is_candidate = allowed.to_vec();
        for state in (0..is_target.len()).filter(|&state| is_target[state] || !reachability.can_reach(state))
        {
            is_candidate[mdp.pairs(state)].fill(false);
        }
        let components = EndComponents::new(graph, is_candidate.clone(), stop_check)?;
        let members = components.collect_members();
        let get_representative =
            |state: usize| components.get_component(state).map_or(state, |index| members[index][0]);
        let mut exit_counts = vec![0_u32; is_target.len()];
        for state in 0..is_target.len() {
            let exit_pairs =
                mdp.pairs(state).filter(|&pair| is_candidate[pair] && !components.is_internal[pair]);
            exit_counts[get_representative(state)] += exit_pairs.count() as u32;
        }
        let mut losing_states: Vec<usize> =
            (0..is_target.len()).filter(|&state| !reachability.can_reach(state)).collect();
        let mut visited_rows = vec![false; mdp.n_rows()];
        while let Some(next) = losing_states.pop() {
            stop_check.record_work(graph.work_per_state)?;
            graph.for_each_predecessor(next, &mut visited_rows, |state, pair| {
                allowed[pair] = false;
                if is_candidate[pair] && !components.is_internal[pair] {
                    exit_counts[get_representative(state)] -= 1;
                    if exit_counts[get_representative(state)] == 0 {
                        losing_states.extend_from_slice(
                            components.get_component(state).map_or(&[state][..], |index| &members[index]),
                        );
                    }
                }
            });
        }
        Self::new(graph, allowed, is_target, stop_check)
    }

    pub(crate) fn can_reach(&self, state: usize) -> bool {
        self.distances[state] != UNREACHABLE
    }

    pub(crate) fn to_mask(&self) -> Vec<bool> {
        self.distances.iter().map(|&distance| distance != UNREACHABLE).collect()
    }

    /// Sets `policy` to approach the target set, in each state that can reach it.
    pub(crate) fn write_policy<C: StopCheck>(
        &self,
        graph: &Graph,
        allowed: &[bool],
        policy: &mut [u32],
        stop_check: &mut C,
    ) -> Result<(), C::Error> {
        for state in self.order.iter().map(|&state| state as usize) {
            stop_check.record_work(graph.work_per_state)?;
            policy[state] = self.select_pair(graph, allowed, state).map_or(policy[state], |pair| pair as u32);
        }
        Ok(())
    }

    /// Among the pairs with a successor nearer to the target set, the one with the smallest expected distance. `None`
    /// in a target state.
    fn select_pair(&self, graph: &Graph, allowed: &[bool], state: usize) -> Option<usize> {
        let distance = Some(self.distances[state]).filter(|&distance| distance > 0)?;
        let can_approach = |&pair: &usize| {
            allowed[pair] && graph.iter_successors(pair).any(|next| self.distances[next] < distance)
        };
        let compute_expected_distance = |pair: usize| -> f64 {
            graph
                .mdp
                .outcomes(pair)
                .map(|(next, p)| p * f64::from(self.distances[next].min(2 * distance + 1)))
                .sum()
        };
        let scored =
            graph.mdp.pairs(state).filter(can_approach).map(|pair| (compute_expected_distance(pair), pair));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
    }
}
