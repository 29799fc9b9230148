//! The Bellman operator as a function of the values: a maximum of affine maps, one for each action.

use certmdp_linalg::vector::{add_multiple, dot};

use crate::error::check_len;
use crate::{Error, Mdp, Objective, q_values};

/// The default tie tolerance of Q-values, relative to the sum of the magnitudes of their terms.
const RELATIVE_TIE_TOLERANCE: f64 = 1e-12;

/// The Bellman operator `L` of a model: `(Lv)(s)` is the best Q-value of `s`, the lowest if they are costs.
#[derive(Clone, Debug)]
pub struct Bellman {
    mdp: Mdp,
    objective: Objective,
    discount: f64,
}

impl Bellman {
    /// The operator for a discount factor from 0 to 1.
    pub fn new(mdp: &Mdp, discount: f64) -> Result<Self, Error> {
        mdp.require_periods("the Bellman operator")?;
        Ok(Self { mdp: mdp.clone(), objective: Objective::from_discount(discount)?, discount })
    }

    /// `Lv`.
    pub fn apply(&self, values: &[f64]) -> Result<Vec<f64>, Error> {
        let (pair_values, greedy) = self.compute_greedy_pairs(values)?;
        Ok(greedy.into_iter().map(|pair| pair_values[pair]).collect())
    }

    /// `Lv - v`, whose root is the optimal values.
    pub fn residual(&self, values: &[f64]) -> Result<Vec<f64>, Error> {
        let mut residual = self.apply(values)?;
        add_multiple(&mut residual, -1.0, values);
        Ok(residual)
    }

    /// For each state, the actions whose Q-value is within `tolerance` of the best; by default, within
    /// rounding. `L` is differentiable where no state has two.
    pub fn active_sets(&self, values: &[f64], tolerance: Option<f64>) -> Result<Vec<Vec<usize>>, Error> {
        let actions =
            |pairs: Vec<usize>| pairs.into_iter().filter_map(|pair| self.mdp.action(pair)).collect();
        Ok(self.find_active_pairs(values, tolerance)?.into_iter().map(actions).collect())
    }

    /// The limit of `(L(v + th) - Lv) / t` as `t` falls to 0: the best of `gPh` over each active set.
    pub fn directional_derivative(
        &self,
        values: &[f64],
        direction: &[f64],
        tolerance: Option<f64>,
    ) -> Result<Vec<f64>, Error> {
        check_len("entries in the direction", direction.len(), self.mdp.n_states(), "states")?;
        self.mdp.check_values(direction)?;
        let sense = self.mdp.sense();
        let slope = |pair| {
            sense.signed(self.discounted_row(pair).map(|(next, weight)| weight * direction[next]).sum())
        };
        let best = |pairs: Vec<usize>| sense.signed(pairs.into_iter().map(slope).fold(f64::MIN, f64::max));
        Ok(self.find_active_pairs(values, tolerance)?.into_iter().map(best).collect())
    }

    /// The derivative of `Lv - v`: `gP - I` for the greedy policy, which on a tie takes the lowest action.
    /// The entries are those of a [sparse derivative](super::Derivative::Sparse).
    pub fn residual_derivative(&self, values: &[f64]) -> Result<Vec<(usize, usize, f64)>, Error> {
        let row = |(state, pair)| {
            self.discounted_row(pair).chain([(state, -1.0)]).map(move |(next, weight)| (state, next, weight))
        };
        Ok(self.compute_greedy_pairs(values)?.1.into_iter().enumerate().flat_map(row).collect())
    }

    /// The derivative of `L(Φw)` in the weights `w`: `gPΦ` for the greedy policy. The basis `Φ` and the result
    /// have a row for each state and a column for each weight, in row-major order.
    pub fn basis_derivative(&self, basis: &[f64], weights: &[f64]) -> Result<Vec<f64>, Error> {
        let width = weights.len();
        if width == 0 {
            return Err(Error::invalid_value("the basis needs at least one function, with its weight"));
        }
        check_len("entries in the basis", basis.len(), self.mdp.n_states() * width, "states times weights")?;
        let values: Vec<f64> = basis.chunks(width).map(|row| dot(row, weights)).collect();
        let mut derivative = vec![0.0; basis.len()];
        for (row, pair) in derivative.chunks_mut(width).zip(self.compute_greedy_pairs(&values)?.1) {
            for (next, weight) in self.discounted_row(pair) {
                add_multiple(row, weight, &basis[next * width..][..width]);
            }
        }
        Ok(derivative)
    }

    /// A pair's row of `gP`.
    fn discounted_row(&self, pair: usize) -> impl Iterator<Item = (usize, f64)> {
        self.mdp.outcomes(pair).map(|(next, probability)| (next, self.discount * probability))
    }

    /// Each pair's Q-value, and each state's first best pair.
    fn compute_greedy_pairs(&self, values: &[f64]) -> Result<(Vec<f64>, Vec<usize>), Error> {
        let pair_values = q_values(&self.mdp, values, self.objective)?;
        let signed_value = |pair: usize| self.mdp.sense().signed(pair_values[pair]);
        let best = |state| {
            let pairs = self.mdp.pairs(state);
            pairs.clone().fold(
                pairs.start,
                |best, pair| if signed_value(pair) > signed_value(best) { pair } else { best },
            )
        };
        let greedy = (0..self.mdp.n_states()).map(best).collect();
        Ok((pair_values, greedy))
    }

    fn find_active_pairs(&self, values: &[f64], tolerance: Option<f64>) -> Result<Vec<Vec<usize>>, Error> {
        if let Some(tolerance) = tolerance.filter(|tolerance| tolerance.is_nan() || *tolerance < 0.0) {
            return Err(Error::invalid_value(format!("the tolerance must be at least 0, not {tolerance}")));
        }
        let (pair_values, greedy) = self.compute_greedy_pairs(values)?;
        let active = |(state, best): (usize, usize)| {
            let tie_tolerance = tolerance.unwrap_or_else(|| {
                let continuation: f64 =
                    self.discounted_row(best).map(|(next, weight)| weight * values[next].abs()).sum();
                RELATIVE_TIE_TOLERANCE * (self.mdp.reward(best).abs() + continuation)
            });
            self.mdp
                .available_pairs(state)
                .filter(|&pair| (pair_values[pair] - pair_values[best]).abs() <= tie_tolerance)
                .collect()
        };
        Ok(greedy.into_iter().enumerate().map(active).collect())
    }
}
