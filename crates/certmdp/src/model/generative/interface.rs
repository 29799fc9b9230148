//! The trait for a decision process that is described by functions.

use std::fmt::Debug;
use std::hash::Hash;

use crate::model::{Sense, Step};

/// A decision process described by functions. [`explore`](crate::explore()) turns it into an [`Mdp`](crate::Mdp), and
/// [`solve_matrix_free`](crate::solve_matrix_free) solves one over numbered states as it is.
///
/// ```
/// use certmdp::{Model, Step, explore};
///
/// struct Countdown;
///
/// impl Model for Countdown {
///     type State = u32;
///     type Action = u32;
///
///     fn actions(&self, left: &u32) -> impl IntoIterator<Item = u32> {
///         1..=(*left).min(2)
///     }
///
///     fn step(&self, left: &u32, taken: &u32, step: &mut Step<u32>) {
///         step.reward(-1.0).outcome(left - taken, 0.9).outcome(*left, 0.1);
///     }
///
///     fn is_terminal(&self, left: &u32) -> bool {
///         *left == 0
///     }
/// }
///
/// let explored = explore(&Countdown, [5], 1000)?;
/// assert_eq!(explored.mdp.n_states(), 6);
/// assert_eq!(explored.state_number(&5), Some(0));
/// # Ok::<(), certmdp::ModelError>(())
/// ```
pub trait Model {
    /// A state.
    type State: Clone + Eq + Hash + Debug;
    /// An action.
    type Action: Clone + Eq + Hash + Debug;

    /// The actions available in a state that is not terminal.
    fn actions(&self, state: &Self::State) -> impl IntoIterator<Item = Self::Action>;

    /// Records the reward and the outcomes of an action in `step`. Never called on a terminal state.
    fn step(&self, state: &Self::State, action: &Self::Action, step: &mut Step<Self::State>);

    /// Whether the process ends in a state.
    fn is_terminal(&self, _state: &Self::State) -> bool {
        false
    }

    /// Whether `step` gives rewards or costs.
    fn sense(&self) -> Sense {
        Sense::Maximize
    }

    /// The names of additional measures, which [`Step::measure`] refers to by position.
    fn measures(&self) -> Vec<String> {
        Vec::new()
    }

    /// Actions to number first, in this order. Others are numbered in order of first appearance.
    fn action_order(&self) -> Vec<Self::Action> {
        Vec::new()
    }

    /// A state's name, which must be unique.
    fn state_name(&self, state: &Self::State) -> String {
        format!("{state:?}")
    }

    /// An action's name, which must be unique.
    fn action_name(&self, action: &Self::Action) -> String {
        format!("{action:?}")
    }

    /// The names of the axes, if states have coordinates.
    fn axes(&self) -> Vec<String> {
        Vec::new()
    }

    /// A state's coordinate on each axis; none if it is off the grid.
    fn coordinates(&self, _state: &Self::State) -> Option<Vec<i64>> {
        None
    }
}
