//! Exact undiscounted values, by enumerating every deterministic policy of a small model.

use certmdp::{Builder, Mdp, Sense};
use num_rational::BigRational as Exact;
use num_traits::{One, Signed, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

use crate::common::exact;

/// Up to five states, with zero-reward cycles, absorbing states, ties, both signs, periodic classes and rare
/// transitions.
pub fn build_random_model(random: &mut Pcg64) -> Mdp {
    let n_states = random.random_range(1..=5);
    let mut builder = Builder::new(*[Sense::Maximize, Sense::Minimize].choose(random).unwrap());
    builder.normalize(true);
    let amounts: &[f64] = [
        &[0.0, 0.0, 1.0][..],
        &[0.0, -1.0, -2.5],
        &[-3.0, -1.0, 0.0, 0.0, 1.0],
        &[-1.0, 1.0],
        &[-0.3, -7.1, 0.01],
    ]
    .choose(random)
    .unwrap();
    let (max_outcome_count, has_rare_transitions) =
        (*[1, 2, 3].choose(random).unwrap(), random.random_bool(0.2));
    for state in 0..n_states {
        if state > 0 && random.random_bool(0.25) {
            builder.terminal(state);
            continue;
        }
        for action in 0..random.random_range(1..=if n_states < 5 { 3 } else { 2 }) {
            let mut pair = builder.pair(state, action);
            pair.reward(*amounts.choose(random).unwrap());
            for outcome in 0..random.random_range(1..=max_outcome_count) {
                let scale = if has_rare_transitions && state == 0 && outcome > 0 { 1e-8 } else { 1.0 };
                pair.outcome(random.random_range(0..n_states), scale * f64::from(random.random_range(1..4)));
            }
        }
    }
    builder.build().unwrap()
}

/// A value that may be infinite, to be maximised.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    NegativeInfinity,
    Finite(Exact),
    PositiveInfinity,
}

impl Value {
    pub fn from_f64(value: f64) -> Self {
        match value {
            f64::NEG_INFINITY => Self::NegativeInfinity,
            f64::INFINITY => Self::PositiveInfinity,
            _ => Self::Finite(exact(value)),
        }
    }
}

/// A policy's Markov chain, with rewards to maximise.
pub struct Chain {
    rows: Vec<Vec<Exact>>,
    rewards: Vec<Exact>,
    /// The Cesaro limit of the powers of the transition matrix.
    limiting_matrix: Vec<Vec<Exact>>,
}

pub fn get_sign(sense: Sense) -> f64 {
    if sense == Sense::Maximize { 1.0 } else { -1.0 }
}

pub fn enumerate_chains(mdp: &Mdp) -> Vec<Chain> {
    let policies = (0..mdp.n_states()).fold(vec![Vec::new()], |policies: Vec<Vec<_>>, state| {
        let extend = |policy: &Vec<_>| {
            mdp.pairs(state).map(|pair| [&policy[..], &[vec![(pair, 1.0)]]].concat()).collect::<Vec<_>>()
        };
        policies.iter().flat_map(extend).collect()
    });
    policies.iter().map(|policy| Chain::new(mdp, policy)).collect()
}

/// Solves a consistent system by Gauss-Jordan elimination. The right-hand side is the last entry of each equation.
fn solve_by_elimination(mut equations: Vec<Vec<Exact>>) -> Vec<Exact> {
    let n = equations[0].len() - 1;
    for column in 0..n {
        let pivot = (column..equations.len())
            .find(|&row| !equations[row][column].is_zero())
            .expect("the solution is unique");
        equations.swap(column, pivot);
        let pivot_row: Vec<Exact> =
            equations[column].iter().map(|entry| entry / &equations[column][column]).collect();
        for equation in equations.iter_mut().filter(|equation| !equation[column].is_zero()) {
            let factor = equation[column].clone();
            equation.iter_mut().zip(&pivot_row).for_each(|(entry, pivot_row)| *entry -= &factor * pivot_row);
        }
        equations[column] = pivot_row;
    }
    equations[..n].iter().map(|equation| equation[n].clone()).collect()
}

fn indicator(condition: bool) -> Exact {
    if condition { Exact::one() } else { Exact::zero() }
}

impl Chain {
    pub fn new(mdp: &Mdp, policy: &[Vec<(usize, f64)>]) -> Self {
        let n = mdp.n_states();
        let (mut rows, mut rewards) = (vec![vec![Exact::zero(); n]; n], vec![Exact::zero(); n]);
        for (state, choices) in policy.iter().enumerate() {
            for &(pair, weight) in choices {
                let sum: Exact = mdp.outcomes(pair).map(|(_, p)| exact(p)).sum();
                mdp.outcomes(pair).for_each(|(next, p)| rows[state][next] += exact(weight) * exact(p) / &sum);
                rewards[state] += exact(weight) * exact(get_sign(mdp.sense()) * mdp.reward(pair));
            }
        }
        let mut can_reach: Vec<Vec<bool>> = (0..n)
            .map(|state| (0..n).map(|next| state == next || !rows[state][next].is_zero()).collect())
            .collect();
        for (via, state, next) in (0..n * n * n).map(|index| (index / n / n, index / n % n, index % n)) {
            can_reach[state][next] |= can_reach[state][via] && can_reach[via][next];
        }
        let is_recurrent =
            |state: usize| (0..n).all(|next| !can_reach[state][next] || can_reach[next][state]);
        let mut limiting_matrix = vec![vec![Exact::zero(); n]; n];
        for first in (0..n).filter(|&state| is_recurrent(state) && !can_reach[state][..state].contains(&true))
        {
            let class = &can_reach[first];
            let build_balance_equation = |next: usize| {
                (0..=n).map(|state| if state < n && class[state] { rows[state][next].clone() } else { Exact::zero() } - indicator(state == next)).collect()
            };
            let distribution = solve_by_elimination(
                (0..n).map(build_balance_equation).chain([vec![Exact::one(); n + 1]]).collect(),
            );
            let build_absorption_equation = |state: usize| {
                let coefficients = (0..n).map(|next| {
                    indicator(state == next) - indicator(!is_recurrent(state)) * &rows[state][next]
                });
                coefficients.chain([indicator(class[state])]).collect()
            };
            for (from, absorption_probability) in limiting_matrix
                .iter_mut()
                .zip(solve_by_elimination((0..n).map(build_absorption_equation).collect()))
            {
                from.iter_mut()
                    .zip(&distribution)
                    .for_each(|(entry, probability)| *entry += &absorption_probability * probability);
            }
        }
        Self { rows, rewards, limiting_matrix }
    }

    pub fn compute_gains(&self) -> Vec<Exact> {
        self.limiting_matrix
            .iter()
            .map(|distribution| {
                distribution.iter().zip(&self.rewards).map(|(probability, reward)| probability * reward).sum()
            })
            .collect()
    }

    /// `(I - P + P*) bias = r - gain`.
    pub fn compute_bias(&self) -> Vec<Exact> {
        let (n, gains) = (self.rows.len(), self.compute_gains());
        let equation = |state: usize| {
            let coefficients = (0..n).map(|next| {
                indicator(state == next) - &self.rows[state][next] + &self.limiting_matrix[state][next]
            });
            coefficients.chain([&self.rewards[state] - &gains[state]]).collect()
        };
        solve_by_elimination((0..n).map(equation).collect())
    }

    pub fn compute_reach_probabilities(&self, targets: &[usize]) -> Vec<Exact> {
        self.limiting_matrix
            .iter()
            .map(|distribution| targets.iter().map(|&target| &distribution[target]).sum())
            .collect()
    }

    /// None where the total is undefined.
    pub fn compute_totals(&self, targets: Option<&[usize]>) -> Vec<Option<Value>> {
        let (n, gains, bias) = (self.rows.len(), self.compute_gains(), self.compute_bias());
        let total = |state: usize| {
            if targets.is_some_and(|targets| !self.compute_reach_probabilities(targets)[state].is_one()) {
                return Some(Value::NegativeInfinity);
            }
            let recurrent_states = (0..n).filter(|&next| !self.limiting_matrix[state][next].is_zero());
            let has_cancelling_rewards =
                recurrent_states.clone().any(|next| gains[next].is_zero() && !self.rewards[next].is_zero());
            match (
                has_cancelling_rewards,
                recurrent_states.clone().any(|next| gains[next].is_positive()),
                recurrent_states.clone().any(|next| gains[next].is_negative()),
            ) {
                (true, ..) | (_, true, true) => None,
                (_, true, _) => Some(Value::PositiveInfinity),
                (.., true) => Some(Value::NegativeInfinity),
                _ => Some(Value::Finite(bias[state].clone())),
            }
        };
        (0..n).map(total).collect()
    }

    /// Whether a recurrent class among the relevant states has non-zero rewards and a gain of at least 0.
    pub fn has_nonnegative_cycle(&self, is_relevant: &[bool]) -> bool {
        let (n, gains) = (self.rows.len(), self.compute_gains());
        let is_rewarding = |state: usize| {
            !self.limiting_matrix[state][state].is_zero()
                && !self.rewards[state].is_zero()
                && gains[state] >= exact(-1e-14)
        };
        (0..n).any(|state| is_relevant[state] && is_rewarding(state))
    }
}
