//! The result of graph analysis: the values that it determines, and the subproblem that remains.

use certmdp_linalg::MinMax;

use super::context::SolveContext;
use crate::Mdp;
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::graph::reachability::BackwardSearch;
use crate::stop_check::Abort;

pub(super) struct Reduction {
    /// Each state's exact value, which may be infinite, or NaN if it is unknown.
    pub(super) known_values: Vec<f64>,
    /// The candidate pairs of the states of unknown value. None has a successor of infinite value.
    pub(super) allowed: Vec<bool>,
    /// Components whose internal pairs have zero reward, so that their states have one value.
    pub(super) collapsed: Option<EndComponents>,
    /// The value of staying forever in each collapsed component. Empty if staying is not allowed.
    pub(super) stay_values: Vec<f64>,
    /// An optimal pair in each state of known value, and an internal pair in each collapsed one.
    pub(super) policy: Vec<u32>,
    /// The states in order of distance to the terminal set. Empty if that is not computed.
    pub(super) distance_order: Vec<u32>,
}

impl Reduction {
    /// The reduction in which every value is unknown.
    pub(super) fn new(graph: &Graph) -> Self {
        let (known_values, policy) = (vec![f64::NAN; graph.mdp.n_states()], build_default_policy(graph.mdp));
        Self {
            known_values,
            allowed: graph.build_available_mask(),
            collapsed: None,
            stay_values: Vec::new(),
            policy,
            distance_order: Vec::new(),
        }
    }

    /// The problem whose payoff is the entry of `component_values` for the maximal end component in which the process
    /// stays. `policy` attains that value within each component.
    ///
    /// A value is known if the state reaches the best components almost surely, or can reach only the worst. All
    /// actions of such states tie, so no Lyapunov function would bound them.
    pub(super) fn from_component_values(
        graph: &Graph,
        components: EndComponents,
        component_values: &[f64],
        mut policy: Vec<u32>,
        context: &mut SolveContext,
    ) -> Result<Self, Abort> {
        let range = MinMax::of(component_values);
        let mark_states = |predicate: &dyn Fn(f64) -> bool| -> Vec<bool> {
            (0..policy.len())
                .map(|state| {
                    components.get_component(state).is_some_and(|index| predicate(component_values[index]))
                })
                .collect()
        };
        let (allowed, mut known_values) = (graph.build_available_mask(), vec![range.low; policy.len()]);
        if range.low < range.high {
            let possible_search =
                BackwardSearch::new(graph, &allowed, &mark_states(&|value| value > range.low), context)?;
            let mut almost_sure_pairs = allowed.clone();
            let almost_sure_search = BackwardSearch::find_almost_sure(
                graph,
                &mut almost_sure_pairs,
                &mark_states(&|value| value == range.high),
                context,
            )?;
            almost_sure_search.write_policy(graph, &almost_sure_pairs, &mut policy, context)?;
            for (state, value) in
                known_values.iter_mut().enumerate().filter(|&(state, _)| possible_search.can_reach(state))
            {
                *value = if almost_sure_search.can_reach(state) { range.high } else { f64::NAN };
            }
        }
        // Leaving a worst component is at least as good as staying.
        let stay_values = component_values
            .iter()
            .map(|&value| if value > range.low { value } else { f64::NEG_INFINITY })
            .collect();
        Ok(Self {
            known_values,
            allowed,
            collapsed: Some(components),
            stay_values,
            policy,
            distance_order: Vec::new(),
        })
    }

    /// Assigns `value` to each state of unknown value that satisfies `predicate`.
    pub(super) fn set_known_values(&mut self, value: f64, predicate: impl Fn(usize) -> bool) {
        let unknown_values = self
            .known_values
            .iter_mut()
            .enumerate()
            .filter(|(state, value)| value.is_nan() && predicate(*state));
        unknown_values.for_each(|(_, known_values)| *known_values = value);
    }
}

/// Sets `policy` to an internal pair in each state of an end component.
pub(super) fn select_internal_pairs(graph: &Graph, components: &EndComponents, policy: &mut [u32]) {
    for (state, choice) in policy.iter_mut().enumerate() {
        *choice = graph
            .mdp
            .pairs(state)
            .find(|&pair| components.is_internal[pair])
            .map_or(*choice, |pair| pair as u32);
    }
}

/// The policy that takes each state's first available pair.
pub(super) fn build_default_policy(mdp: &Mdp) -> Vec<u32> {
    (0..mdp.n_states()).flat_map(|state| mdp.available_pairs(state).next()).map(|pair| pair as u32).collect()
}
