//! Big-M penalties and prizes: each state's bounds and policy loss must be small relative to that state's own value.

use certmdp::examples::Rover;
use certmdp::{
    Builder, Claim, Error, Mdp, Objective, Policy, Sense, Settings, Solution, evaluate, solve, verify,
};
use num_traits::ToPrimitive;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

use crate::common::convert_to_mixture;
use crate::oracle::{Chain, Value, enumerate_chains, get_sign};
use crate::random::{
    add_random_targets, assert_bounds_hold, assert_solve_correct, compute_distance,
    compute_statewise_maximum, generate_cases, wrap_finite,
};

const BIG_M_VALUES: [f64; 8] = [1e6, 1e9, 1e12, 1e16, 1e20, 1e25, 1e30, 1e100];

/// Replaces one or two rewards by a multiple of a big M, of either sign.
fn insert_big_rewards(mdp: &Mdp, rng: &mut Pcg64) -> Mdp {
    let mut rewards: Vec<f64> = (0..mdp.n_pairs()).map(|pair| mdp.reward(pair)).collect();
    for _ in 0..rng.random_range(1..=2) {
        let factor = [-1.0, 1.0].choose(rng).unwrap() * rng.random_range(1.0..2.0);
        rewards[rng.random_range(0..mdp.n_pairs())] = factor * BIG_M_VALUES.choose(rng).unwrap();
    }
    mdp.with_amounts(|pair| rewards[pair], mdp.sense()).unwrap()
}

#[track_caller]
fn assert_narrow_bounds(solution: &Solution, seed: u64) {
    for (state, value) in solution.certified_values().iter().enumerate() {
        let (lower, upper) = (solution.certificate.lower[state], solution.certificate.upper[state]);
        assert!(lower == upper || upper - lower <= 1e-6 * value.abs().max(1.0), "seed {seed}: {solution:?}");
    }
}

/// Checks convergence, the bounds, `verify`, and the exact loss of the policy in each state.
fn assert_statewise_optimal(
    mdp: &Mdp,
    objective: Objective,
    compute_values: &dyn Fn(&Chain) -> Vec<Option<Value>>,
    seed: u64,
) {
    let optimum = compute_statewise_maximum(enumerate_chains(mdp).iter().map(compute_values));
    let solution = assert_solve_correct(mdp, objective, &Settings::default(), compute_values, &optimum, seed);
    assert_narrow_bounds(&solution, seed);
    let compute_policy_values = compute_values(&Chain::new(mdp, &convert_to_mixture(mdp, &solution.policy)));
    for (state, value) in
        solution.certified_values().iter().enumerate().filter(|(_, value)| value.is_finite())
    {
        let loss = compute_distance(
            compute_policy_values[state].as_ref().unwrap(),
            optimum[state].as_ref().unwrap(),
        );
        assert!(loss <= Value::from_f64(1e-6 * value.abs().max(1.0)), "seed {seed}: {solution:?}");
    }
}

#[test]
fn total_rewards_are_accurate_in_each_state() {
    let mut solved_count = 0;
    for (seed, mdp, mut rng) in generate_cases(250) {
        let mdp = insert_big_rewards(&mdp, &mut rng);
        let mdp = if rng.random_bool(0.7) { add_random_targets(&mdp, &mut rng) } else { mdp };
        if !matches!(solve(&mdp, Objective::Total, &Settings::default()), Err(Error::Model(_))) {
            assert_statewise_optimal(
                &mdp,
                Objective::Total,
                &|chain| chain.compute_totals(mdp.targets()),
                seed,
            );
            solved_count += 1;
        }
    }
    assert!(solved_count > 150, "{solved_count}");
}

#[test]
fn gains_are_accurate_in_each_state() {
    for (seed, mdp, mut rng) in generate_cases(250) {
        let mdp = insert_big_rewards(&mdp, &mut rng);
        assert_statewise_optimal(&mdp, Objective::Average, &|chain| wrap_finite(chain.compute_gains()), seed);
    }
}

#[test]
fn randomized_policies_are_evaluated_accurately_in_each_state() {
    for (seed, mdp, mut rng) in generate_cases(60) {
        let mdp = insert_big_rewards(&mdp, &mut rng);
        let (mut entries, mut mixture) = (Vec::new(), Vec::new());
        for state in 0..mdp.n_states() {
            let choices = [0.25, 0.75].map(|weight| (rng.random_range(mdp.pairs(state)), weight));
            entries.extend(
                choices.iter().filter_map(|&(pair, weight)| Some((state, mdp.action(pair)?, weight))),
            );
            mixture.push(choices.to_vec());
        }
        let chain = Chain::new(&mdp, &mixture);
        for (objective, expected) in [
            (Objective::Average, wrap_finite(chain.compute_gains())),
            (Objective::Total, chain.compute_totals(None)),
        ] {
            match evaluate(&mdp, Policy::Randomized(&entries), objective, &Settings::default()) {
                Err(Error::Model(_)) if objective == Objective::Total => {}
                result => {
                    let solution = result.unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
                    assert_bounds_hold(&solution, &expected, seed);
                    assert_narrow_bounds(&solution, seed);
                }
            }
        }
    }
}

#[test]
fn a_big_m_in_a_transient_state_does_not_affect_the_bias_of_the_others() {
    for big_m in BIG_M_VALUES {
        let mut builder = Builder::new(Sense::Minimize);
        builder.pair(0, 0).reward(big_m).outcome(1, 1.0);
        builder.pair(1, 0).reward(1.0).outcome(1, 0.3).outcome(2, 0.7);
        builder.pair(2, 0).reward(4.0).outcome(1, 0.6).outcome(2, 0.4);
        builder.pair(3, 0).reward(2.0).outcome(3, 0.9).outcome(2, 0.1);
        let mdp = builder.build().unwrap();
        let solution = solve(&mdp, Objective::Average, &Settings::default()).unwrap();
        let expected = Chain::new(&mdp, &convert_to_mixture(&mdp, &solution.policy)).compute_bias();
        for (actual, expected) in solution.values.iter().zip(expected) {
            let expected = get_sign(mdp.sense()) * expected.to_f64().unwrap();
            assert!(
                (actual - expected).abs() <= 1e-4 * expected.abs().max(1.0),
                "{big_m}: {actual} for {expected}"
            );
        }
    }
}

/// Two cycles, of which the one with the lower cost can be entered only for a big M.
#[test]
fn a_big_m_is_paid_once_to_leave_a_costly_cycle() {
    for (seed, big_m) in (0..).zip(BIG_M_VALUES) {
        let mut builder = Builder::new(Sense::Minimize);
        for (state, cost) in [1.3, 2.1, 0.4, 0.7].into_iter().enumerate() {
            builder.pair(state, 0).reward(cost).outcome(state ^ 1, 0.7).outcome(state, 0.3);
        }
        builder.pair(1, 1).reward(big_m).outcome(2, 0.3).outcome(0, 0.7);
        builder.pair(3, 1).outcome(0, 1.0);
        let mdp = builder.build().unwrap();
        assert_statewise_optimal(&mdp, Objective::Average, &|chain| wrap_finite(chain.compute_gains()), seed);
        let mdp = mdp.until(&[2]).unwrap();
        assert_statewise_optimal(&mdp, Objective::Total, &|chain| chain.compute_totals(mdp.targets()), seed);
    }
}

/// The grid needs the aggregated upper bounds. The extra state is unreachable, and pays a big M to enter the grid.
#[test]
fn an_unreachable_big_m_does_not_affect_a_grid_with_many_ties() {
    let get_cell = |row, column| match (row, column) {
        (25, 25) => 'G',
        (3, 4) | (38, 9) => 'X',
        _ => '.',
    };
    let map = (0..45)
        .map(|row| (0..45).map(|column| get_cell(row, column)).chain(['/']).collect::<String>())
        .collect();
    let grid = Rover { map, ..Rover::default() }.build().unwrap();
    let expected = solve(&grid, Objective::Total, &Settings::default()).unwrap();
    for big_m in [-1e12, 1e20, -1e40] {
        let mut builder = Builder::new(grid.sense());
        for state in 0..grid.n_states() {
            for pair in grid.available_pairs(state) {
                let Some(action) = grid.action(pair) else {
                    builder.terminal(state);
                    continue;
                };
                let mut copy = builder.pair(state, action);
                grid.outcomes(pair).for_each(|(next, p)| _ = copy.outcome(next, p));
                copy.reward(grid.reward(pair));
            }
        }
        builder.pair(grid.n_states(), 0).reward(big_m).outcome(0, 0.3).outcome(grid.n_states(), 0.7);
        let mdp = builder.build().unwrap();
        let solution = solve(&mdp, Objective::Total, &Settings::default()).unwrap();
        assert_narrow_bounds(&solution, 0);
        assert!(expected.values.iter().zip(&solution.values).all(|(a, b)| (a - b).abs() <= 1e-5));
        assert!(verify(&mdp, Objective::Total, &Claim::from(&solution)).unwrap().confirmed());
    }
}
