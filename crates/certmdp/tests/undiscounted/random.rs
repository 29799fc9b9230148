//! Bounds and policies against exact enumeration, on seeded random models.

use certmdp::{
    Claim, Detail, Error, Mdp, Method, Objective, Policy, Sense, Settings, Solution, evaluate, solve, verify,
};
use num_rational::BigRational as Exact;
use num_traits::{Signed, ToPrimitive};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{convert_to_mixture, exact, generate_settings, get_best_solution};
use crate::oracle::{Chain, Value, build_random_model, enumerate_chains, get_sign};

pub fn generate_cases(count: u64) -> impl Iterator<Item = (u64, Mdp, Pcg64)> {
    let factor = std::env::var("CERTMDP_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(|seed| {
        let mut random = Pcg64::seed_from_u64(seed);
        (seed, build_random_model(&mut random), random)
    })
}

pub fn add_random_targets(mdp: &Mdp, random: &mut Pcg64) -> Mdp {
    mdp.until(&(0..mdp.n_states()).filter(|_| random.random_bool(0.35)).collect::<Vec<_>>()).unwrap()
}

/// The default settings and policy iteration, which must converge, and a random method with an iteration limit.
fn generate_setting_variants(mdp: &Mdp, methods: &[Method], random: &mut Pcg64) -> [Settings; 3] {
    let truncated = generate_settings(*methods.choose(random).unwrap(), mdp, random);
    let limit = *[0, 1, 5, 300].choose(random).unwrap();
    [
        Settings::default(),
        Settings::with_method(Method::PolicyIteration),
        Settings { max_iterations: Some(limit), ..truncated },
    ]
}

pub fn wrap_finite(values: Vec<Exact>) -> Vec<Option<Value>> {
    values.into_iter().map(|value| Some(Value::Finite(value))).collect()
}

pub fn compute_statewise_maximum(values: impl Iterator<Item = Vec<Option<Value>>>) -> Vec<Option<Value>> {
    values
        .reduce(|all, compute_policy_values| {
            all.into_iter().zip(compute_policy_values).map(|(a, b)| a.max(b)).collect()
        })
        .unwrap()
}

fn get_certified_values(solution: &Solution) -> &[f64] {
    if let Detail::Gain(gains) = &solution.detail { gains } else { &solution.values }
}

pub fn assert_bounds_hold(solution: &Solution, expected: &[Option<Value>], seed: u64) {
    let (sign, certificate) = (get_sign(solution.sense), &solution.certificate);
    for (state, expected) in expected.iter().enumerate() {
        let expected =
            expected.as_ref().unwrap_or_else(|| panic!("seed {seed}: undefined, yet {solution:?}"));
        let (a, b) = (
            Value::from_f64(sign * certificate.lower[state]),
            Value::from_f64(sign * certificate.upper[state]),
        );
        assert!(
            a.clone().min(b.clone()) <= *expected && *expected <= a.max(b),
            "seed {seed}: {expected:?} in {solution:?}"
        );
        let value = Value::from_f64(sign * get_certified_values(solution)[state]);
        assert!(
            compute_distance(&value, expected) <= Value::from_f64(certificate.error_bound),
            "seed {seed}: {solution:?}"
        );
    }
}

pub fn compute_distance(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Finite(a), Value::Finite(b)) => Value::Finite((a - b).abs()),
        _ if a == b => Value::from_f64(0.0),
        _ => Value::PositiveInfinity,
    }
}

/// Checks a solve's bounds, its policy loss and `verify` against the exact `optimum`, and returns the solution.
pub fn assert_solve_correct(
    mdp: &Mdp,
    objective: Objective,
    settings: &Settings,
    values: &dyn Fn(&Chain) -> Vec<Option<Value>>,
    optimum: &[Option<Value>],
    seed: u64,
) -> Solution {
    let solution = get_best_solution(solve(mdp, objective, settings));
    assert!(solution.converged() || settings.max_iterations.is_some(), "seed {seed}: {solution:?}");
    assert_bounds_hold(&solution, optimum, seed);
    let compute_policy_values = values(&Chain::new(mdp, &convert_to_mixture(mdp, &solution.policy)));
    for (compute_policy_values, optimum) in compute_policy_values.iter().zip(optimum) {
        let loss = compute_policy_values.as_ref().map_or(Value::PositiveInfinity, |compute_policy_values| {
            compute_distance(compute_policy_values, optimum.as_ref().unwrap())
        });
        assert!(loss <= Value::from_f64(solution.certificate.policy_loss_bound), "seed {seed}: {solution:?}");
    }
    let claim = Claim { values: get_certified_values(&solution), ..Claim::from(&solution) };
    let verdict = verify(mdp, objective, &claim).unwrap();
    assert!(verdict.confirmed(), "seed {seed}: {:?} of {solution:?}", verdict.unsupported);
    solution
}

const METHODS: &[Method] = &[
    Method::Auto,
    Method::ValueIteration,
    Method::SimplePolicyIteration,
    Method::GaussSeidel,
    Method::Asynchronous,
    Method::QValueIteration,
    Method::ModifiedPolicyIteration,
];

#[test]
fn totals_match_enumeration_or_are_undefined() {
    let (mut error_count, mut infinite_count, mut inexact_count) = (0, 0, 0);
    for (seed, mdp, mut random) in generate_cases(700) {
        let mdp = if random.random_bool(0.5) { add_random_targets(&mdp, &mut random) } else { mdp };
        let (chains, totals) = (enumerate_chains(&mdp), |chain: &Chain| chain.compute_totals(mdp.targets()));
        let optimum = compute_statewise_maximum(chains.iter().map(totals));
        let is_relevant: Vec<bool> = optimum
            .iter()
            .map(|value| mdp.targets().is_none() || *value != Some(Value::NegativeInfinity))
            .collect();
        if let Err(Error::Model(error)) = solve(&mdp, Objective::Total, &Settings::default()) {
            let undefined = chains.iter().any(|chain| totals(chain).contains(&None));
            let has_cycle = chains.iter().any(|chain| chain.has_nonnegative_cycle(&is_relevant));
            assert!(if mdp.targets().is_some() { has_cycle } else { undefined }, "seed {seed}: {error}");
            error_count += 1;
            continue;
        }
        for settings in generate_setting_variants(&mdp, METHODS, &mut random) {
            let solution = assert_solve_correct(&mdp, Objective::Total, &settings, &totals, &optimum, seed);
            infinite_count += usize::from(solution.values.iter().any(|value| value.is_infinite()));
            inexact_count += usize::from(solution.converged() && solution.certificate.error_bound > 0.0);
        }
    }
    assert!(
        error_count > 20 && infinite_count > 200 && inexact_count > 200,
        "{error_count} {infinite_count} {inexact_count}"
    );
}

#[test]
fn reach_probabilities_match_enumeration() {
    for (seed, mdp, mut random) in generate_cases(400) {
        let (mdp, sense) = (
            add_random_targets(&mdp, &mut random),
            *[Sense::Maximize, Sense::Minimize].choose(&mut random).unwrap(),
        );
        let compute_probabilities = |chain: &Chain| {
            wrap_finite(
                chain
                    .compute_reach_probabilities(mdp.targets().unwrap())
                    .into_iter()
                    .map(|p| p * exact(get_sign(sense)))
                    .collect(),
            )
        };
        let optimum = compute_statewise_maximum(enumerate_chains(&mdp).iter().map(compute_probabilities));
        for settings in generate_setting_variants(&mdp, METHODS, &mut random) {
            assert_solve_correct(
                &mdp,
                Objective::Reach(sense),
                &settings,
                &compute_probabilities,
                &optimum,
                seed,
            );
        }
    }
}

fn assert_bias_correct(solution: &Solution, chain: &Chain, seed: u64) {
    let bias: Vec<f64> =
        chain.compute_bias().iter().map(|bias| get_sign(solution.sense) * bias.to_f64().unwrap()).collect();
    let scale = bias.iter().fold(1.0, |all: f64, bias| all.max(bias.abs()));
    let is_close = |(actual, bias): (&f64, &f64)| (actual - bias).abs() <= 1e-5 * scale;
    assert!(solution.values.iter().zip(&bias).all(is_close), "seed {seed}: {bias:?} but {solution:?}");
}

#[test]
fn gains_and_biases_match_enumeration() {
    for (seed, mdp, mut random) in generate_cases(500) {
        let gains = |chain: &Chain| wrap_finite(chain.compute_gains());
        let optimum = compute_statewise_maximum(enumerate_chains(&mdp).iter().map(gains));
        let loose = Settings { tolerance: Some(0.01), ..Settings::default() };
        for settings in generate_setting_variants(&mdp, &METHODS[..3], &mut random).into_iter().chain([loose])
        {
            let solution = assert_solve_correct(&mdp, Objective::Average, &settings, &gains, &optimum, seed);
            if solution.converged() {
                assert_bias_correct(
                    &solution,
                    &Chain::new(&mdp, &convert_to_mixture(&mdp, &solution.policy)),
                    seed,
                );
            }
        }
    }
}

#[test]
fn randomized_policies_are_evaluated() {
    for (seed, mdp, mut random) in generate_cases(200) {
        let (mut entries, mut mixture) = (Vec::new(), Vec::new());
        for state in 0..mdp.n_states() {
            let choices = [0.25, 0.75].map(|weight| (random.random_range(mdp.pairs(state)), weight));
            entries.extend(
                choices.iter().filter_map(|&(pair, weight)| Some((state, mdp.action(pair)?, weight))),
            );
            mixture.push(choices.to_vec());
        }
        let (chain, policy) = (Chain::new(&mdp, &mixture), Policy::Randomized(&entries));
        let average = evaluate(&mdp, policy, Objective::Average, &Settings::default()).unwrap();
        assert_bounds_hold(&average, &wrap_finite(chain.compute_gains()), seed);
        assert_bias_correct(&average, &chain, seed);
        match evaluate(&mdp, policy, Objective::Total, &Settings::default()) {
            Err(Error::Model(error)) => assert!(error.message.contains("undefined"), "seed {seed}: {error}"),
            total => assert_bounds_hold(&total.unwrap(), &chain.compute_totals(None), seed),
        }
    }
}
