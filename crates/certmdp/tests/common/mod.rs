//! Seeded random models, and their answers in exact rational arithmetic.
#![allow(dead_code)]

pub mod shapes;

use certmdp::{Builder, Error, Mdp, Method, Sense, Settings, Solution};
use num_rational::BigRational as Exact;
use num_traits::{One, Signed, Zero};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64;

pub const DISCOUNTS: [f64; 9] = [0.0, 1e-3, 0.3, 0.5, 0.9, 0.99, 0.9999, 0.999999, 1.0 - 1e-9];

pub fn exact(value: f64) -> Exact {
    Exact::from_float(value).expect("a finite number")
}

/// Up to five states: sparse or dense, with ties, traps, terminal states and rewards of any scale.
pub fn generate_small_model(random: &mut Pcg64) -> Mdp {
    let n_states = random.random_range(1..=5);
    let mut builder = Builder::new(*[Sense::Maximize, Sense::Minimize].choose(random).unwrap());
    builder.normalize(true);
    let style = random.random_range(0..4);
    let max_outcome_count = *[1, 2, 7].choose(random).unwrap();
    for state in 0..n_states {
        if state > 0 && random.random_bool(0.1) {
            builder.terminal(state);
            continue;
        }
        for action in 0..random.random_range(1..=3) {
            let mut pair = builder.pair(state, action);
            pair.reward(match style {
                0 => random.random_range(-1.0..1.0),
                1 => random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-12..=12)),
                2 => f64::from(random.random_range(0..2)),
                _ => 1e6 + random.random_range(0.0..1e-3),
            });
            for _ in 0..random.random_range(1..=max_outcome_count) {
                let scale = if random.random_bool(0.1) { 1e-8 } else { 1.0 };
                pair.outcome(random.random_range(0..n_states), scale * random.random_range(0.01..1.0));
            }
        }
    }
    builder.build().unwrap()
}

/// The default settings of a method, with what it needs filled in at random.
pub fn generate_settings(method: Method, mdp: &Mdp, random: &mut Pcg64) -> Settings {
    let mut order: Vec<usize> = (0..mdp.n_states()).chain([0]).collect();
    order.shuffle(random);
    Settings {
        relaxation: (method == Method::RelaxedValueIteration).then(|| random.random_range(1.0..2.0)),
        order: (method == Method::Asynchronous).then_some(order),
        sweeps: (method == Method::ModifiedPolicyIteration).then(|| vec![0, 2, random.random_range(0..9)]),
        ..Settings::with_method(method)
    }
}

/// The solution, converged or not.
pub fn get_best_solution(result: Result<Solution, Error>) -> Solution {
    match result {
        Ok(solution) => solution,
        Err(Error::NotConverged(solution)) => *solution,
        Err(error) => panic!("{error}"),
    }
}

/// For each state, pairs with their weights.
pub type Mixture = Vec<Vec<(usize, f64)>>;

pub fn convert_to_mixture(mdp: &Mdp, policy: &[i32]) -> Mixture {
    let pair = |state: usize| mdp.find_pair(state, policy[state] as usize).unwrap_or(mdp.pairs(state).start);
    (0..mdp.n_states()).map(|state| vec![(pair(state), 1.0)]).collect()
}

/// A pair's row, divided exactly by its sum.
fn row(mdp: &Mdp, pair: usize) -> Vec<(usize, Exact)> {
    let sum: Exact = mdp.outcomes(pair).map(|(_, p)| exact(p)).sum();
    mdp.outcomes(pair).map(|(next, p)| (next, exact(p) / &sum)).collect()
}

/// Solves `(I - discount P) v = r` by elimination. The matrix is diagonally dominant, so it needs no pivoting.
pub fn compute_policy_values(mdp: &Mdp, mixture: &Mixture, discount: f64) -> Vec<Exact> {
    let n = mdp.n_states();
    let mut system = vec![vec![Exact::zero(); n + 1]; n];
    for (state, equation) in system.iter_mut().enumerate() {
        equation[state] = Exact::one();
        let total: Exact = mixture[state].iter().map(|&(_, weight)| exact(weight)).sum();
        for &(pair, weight) in &mixture[state] {
            let probability = exact(weight) / &total;
            equation[n] += &probability * exact(mdp.reward(pair));
            row(mdp, pair)
                .into_iter()
                .for_each(|(next, p)| equation[next] -= exact(discount) * &probability * p);
        }
    }
    for pivot in 0..n {
        let unit: Vec<Exact> = system[pivot].iter().map(|entry| entry / &system[pivot][pivot]).collect();
        for equation in system.iter_mut().filter(|equation| !equation[pivot].is_zero()) {
            let factor = equation[pivot].clone();
            equation.iter_mut().zip(&unit).skip(pivot).for_each(|(entry, unit)| *entry -= &factor * unit);
        }
        system[pivot] = unit;
    }
    system.into_iter().map(|mut equation| equation.swap_remove(n)).collect()
}

pub fn q_value(mdp: &Mdp, pair: usize, values: &[Exact], discount: f64) -> Exact {
    let expectation: Exact = row(mdp, pair).into_iter().map(|(next, p)| p * &values[next]).sum();
    exact(mdp.reward(pair)) + exact(discount) * expectation
}

/// Exact policy iteration.
pub fn compute_optimal_values(mdp: &Mdp, discount: f64) -> Vec<Exact> {
    let sign = exact(if mdp.sense() == Sense::Maximize { 1.0 } else { -1.0 });
    let mut mixture: Mixture = (0..mdp.n_states()).map(|state| vec![(mdp.pairs(state).start, 1.0)]).collect();
    loop {
        let values = compute_policy_values(mdp, &mixture, discount);
        let mut is_stable = true;
        for (state, choice) in mixture.iter_mut().enumerate() {
            let gain = |pair: usize| &sign * (q_value(mdp, pair, &values, discount) - &values[state]);
            let (gain, pair) = mdp.available_pairs(state).map(|pair| (gain(pair), pair)).max().unwrap();
            if gain.is_positive() {
                (*choice, is_stable) = (vec![(pair, 1.0)], false);
            }
        }
        if is_stable {
            return values;
        }
    }
}
