//! The bounds of a continuous-time model contain its exact rational values, even where large rewards cancel.

use certmdp::analysis::compare;
use certmdp::{Claim, Mdp, Method, Objective, Options, Policy, Sense, Settings, Solution};
use certmdp::{evaluate, evaluate_columns, solve, verify};
use num_traits::ToPrimitive;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::exact;
use crate::rates::{Row, assert_brackets, build_model, solve_exactly};
use crate::{Exact, assert_verified};

/// Exact values under a discount rate, or as the limit for the rate 0: gains, or totals until state 2.
fn compute_exact_values(rows: &[Row], objective: Objective) -> Vec<Exact> {
    let rate = exact(objective.discount_rate().unwrap_or(1e-60));
    let terminal: Row = (2, 0, vec![0.0; 3], 0.0, 0.0);
    let last = if objective == Objective::Total { &terminal } else { &rows[2] };
    let values = solve_exactly([&rows[0], &rows[1], last], &rate);
    if objective == Objective::Average { values.iter().map(|value| value * &rate).collect() } else { values }
}

/// Three states whose action 0 has rewards of 1e9 to 1e12 that nearly cancel in state 0. Action 1 is much worse.
fn generate_model(random: &mut Pcg64, objective: Objective) -> (Mdp, Vec<Row>) {
    let (scale, has_lumps) = (10f64.powi(random.random_range(9..=12)), random.random_bool(0.5));
    let generate_row = |state: usize| {
        let rates = (0..3).map(|_| random.random_range(0.1..3.0)).collect();
        let lump = if has_lumps { scale * random.random_range(-1.0..1.0) } else { 0.0 };
        (state, 0, rates, scale * random.random_range(-1.0..1.0), lump)
    };
    let mut rows: Vec<Row> = (0..3).map(generate_row).collect();
    // The value of state 0 is affine in the reward rate of state 1.
    let value = compute_exact_values(&rows, objective).swap_remove(0);
    let mut shifted = rows.clone();
    shifted[1].3 += scale;
    let slope = (compute_exact_values(&shifted, objective).swap_remove(0) - &value) / exact(scale);
    rows[1].3 -= (value / slope).to_f64().unwrap();

    let sense = if random.random_bool(0.5) { Sense::Maximize } else { Sense::Minimize };
    let penalty = if sense == Sense::Maximize { -1e200 } else { 1e200 };
    let all_rows = [&rows[..], &[(0, 1, vec![0.0, 1.0, 7.0], penalty, 0.0)]].concat();
    let terminals = if objective == Objective::Total { vec![2] } else { Vec::new() };
    (build_model(&all_rows, None, Options { sense, terminals, ..Options::default() }).unwrap(), rows)
}

#[track_caller]
fn assert_default_tolerance(solution: &Solution) {
    let (certificate, values) = (&solution.certificate, solution.certified_values());
    assert!(certificate.error_bound <= solution.tolerance.unwrap());
    for (state, value) in values.iter().enumerate() {
        assert!(certificate.upper[state] - certificate.lower[state] <= 1e-6 * value.abs().max(1.0));
    }
}

fn check_objective(objective: Objective) {
    let (settings, actions) = (Settings::default(), [0; 3]);
    for seed in 0..25 {
        let (mdp, rows) = generate_model(&mut Pcg64::seed_from_u64(seed), objective);
        let expected = compute_exact_values(&rows, objective);
        let solution = solve(&mdp, objective, &settings).unwrap();
        let evaluation = evaluate(&mdp, Policy::Deterministic(&actions), objective, &settings).unwrap();
        let comparison = compare(&mdp, &[], objective, &[], None, &settings).unwrap();
        for solution in [&solution, &evaluation, &comparison.optimum] {
            assert_brackets(solution, &expected);
            assert_default_tolerance(solution);
        }
        assert_verified(&mdp, &solution);
        let certificate = verify(&mdp, objective, &Claim::from(&solution)).unwrap().certificate;
        assert_brackets(&Solution { certificate, ..solution }, &expected);

        if rows.iter().all(|row| row.4 == 0.0) {
            let column: Vec<f64> = (0..mdp.n_pairs()).map(|pair| mdp.reward(pair)).collect();
            let policy = Policy::Deterministic(&actions);
            let columns = evaluate_columns(&mdp, policy, &[&column], objective, &settings).unwrap();
            assert_brackets(&columns[0], &expected);
        }
    }
}

#[test]
fn discounted_bounds_contain_the_exact_values() {
    [3.0, 1.0 / 64.0, 1e-5].map(Objective::DiscountRate).into_iter().for_each(check_objective);
}

#[test]
fn average_bounds_contain_the_exact_gain() {
    check_objective(Objective::Average);
}

#[test]
fn total_bounds_contain_the_exact_values() {
    check_objective(Objective::Total);
}

#[test]
fn a_corrected_solution_keeps_its_occupancies_and_start_value() {
    let objective = Objective::DiscountRate(0.125);
    let (mdp, rows) = generate_model(&mut Pcg64::seed_from_u64(1), objective);
    let mdp = mdp.with_start(&[(0, 1.0)]).unwrap();
    let solution = certmdp::solve_within(&mdp, objective, &[], &[], &Settings::default()).unwrap();
    assert_brackets(&solution, &compute_exact_values(&rows, objective));
    assert_eq!(solution.detail.program().unwrap().value, solution.values[0]);
    assert_verified(&mdp, &solution);
    let iterated = solve(&mdp, objective, &Settings::with_method(Method::ValueIteration)).unwrap();
    assert_brackets(&iterated, &compute_exact_values(&rows, objective));
}
