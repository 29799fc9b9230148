//! The proven bounds of a solution, and the values from which they can be rederived.

/// What is proven about a solution. `v*` stands for the exact optimal values.
#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    /// `lower <= v*` in each state.
    pub lower: Vec<f64>,
    /// `v* <= upper` in each state.
    pub upper: Vec<f64>,
    /// At least `max |values - v*|`.
    pub error_bound: f64,
    /// At least `max |v* - value of the policy|`.
    pub policy_loss_bound: f64,
    /// The Bellman residual: the largest change that one more backup would make, apart from rounding.
    pub residual: f64,
    /// The value vector from which [`verify`](crate::verify()) rederives the bounds: the exact sum of these layers.
    /// It is empty for an evaluated policy.
    pub witness: Vec<Layer>,
}

/// A vector held as `offset + centred[state]`, the sum being exact.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer {
    /// The part common to all states.
    pub offset: f64,
    /// Each state's difference from the offset.
    pub centred: Vec<f64>,
}
