//! The optimal probability of reaching a target set, as a stochastic shortest-path problem on the quotient by maximal
//! end components. Baier and Katoen, "Principles of Model Checking" (2008), chapter 10, gives the theory.

use certmdp_linalg::backend::zeros;

use super::accuracy::Accuracy;
use super::context::{Role, SolveContext};
use super::reduction::{Reduction, build_default_policy, select_internal_pairs};
use super::shortest_path;
use super::witness::{Bounds, Witness};
use crate::Sense;
use crate::graph::Graph;
use crate::graph::end_components::EndComponents;
use crate::stop_check::Abort;

/// Bounds the probabilities, which are negated if `sense` is to minimise.
pub(super) fn solve(
    graph: &Graph,
    sense: Sense,
    witness: &mut Witness,
    accuracy: Accuracy,
    context: &mut SolveContext,
) -> Result<Bounds, Abort> {
    let mdp = graph.mdp;
    let components = EndComponents::new(graph, graph.build_available_mask(), context)?;
    let (mut component_values, mut policy) = (vec![0.0; components.count], build_default_policy(mdp));
    mdp.targets()
        .into_iter()
        .flatten()
        .flat_map(|&state| components.get_component(state))
        .for_each(|index| component_values[index] = sense.signed(1.0));
    select_internal_pairs(graph, &components, &mut policy);
    let reduction = Reduction::from_component_values(graph, components, &component_values, policy, context)?;
    let mut bounds = shortest_path::solve(
        graph,
        &reduction,
        &zeros::<f64>(mdp.n_pairs()),
        witness,
        accuracy,
        Role::Primary,
        context,
    )?;
    let (min_value, max_value) = sense.ordered(0.0, sense.signed(1.0));
    for vector in [&mut bounds.values, &mut bounds.lower, &mut bounds.upper] {
        vector.iter_mut().for_each(|value| *value = value.clamp(min_value, max_value));
    }
    Ok(Bounds { loss: bounds.loss.min(1.0), ..bounds })
}
