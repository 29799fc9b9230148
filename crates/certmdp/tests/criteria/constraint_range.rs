//! Constrained solves and the linear program with big-M rewards and measures, against exact enumeration.

use certmdp::{Builder, Error, Limit, Mdp, Method, Objective, Sense, Settings, solve, solve_within};
use itertools::Itertools;
use num_rational::BigRational as Exact;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{Mixture, compute_optimal_values, compute_policy_values, exact};
use crate::constraints::extract_mixture;
use crate::{assert_verified, sign};

const BIG_M_VALUES: [f64; 7] = [1e6, 1e9, 1e12, 1e16, 1e20, 1e30, 1e100];

/// Three ordinary states, and one with a big M that is unreachable, avoidable or unavoidable. Some ordinary pairs have
/// a big M too.
fn build_random_model(big_m: f64, rng: &mut Pcg64) -> Mdp {
    let mut builder = Builder::new(*[Sense::Maximize, Sense::Minimize].choose(rng).unwrap());
    let measure = builder.add_measure("usage");
    let (big_index, big_pair, entry_pair) =
        (rng.random_range(0..2), rng.random_range(0..14), rng.random_range(0..10));
    for pair in 0..7 {
        let mut amounts = [rng.random_range(-1.0..1.0), rng.random_range(0.0..2.0)];
        if pair == 6 || pair == big_pair {
            amounts[big_index] = big_m * [-1.0, 1.0].choose(rng).unwrap() * rng.random_range(1.0..2.0);
        }
        let next = if pair == entry_pair { 3 } else { rng.random_range(0..3) };
        let mut entry = builder.pair(pair / 2, pair % 2);
        entry
            .reward(amounts[0])
            .measure(measure, amounts[1])
            .outcome(next, 0.3)
            .outcome(rng.random_range(0..3), 0.7);
    }
    builder.build().unwrap()
}

/// The best value on the convex hull of `vertices`, which are values and totals, with a total of at most `limit`.
fn compute_exact_optimum(vertices: &[(Exact, Exact)], limit: &Exact) -> Option<Exact> {
    let (feasible, infeasible): (Vec<_>, Vec<_>) = vertices.iter().partition(|vertex| vertex.1 <= *limit);
    let interpolate =
        |(a, b): (&&(Exact, Exact), &&(Exact, Exact))| &a.0 + (&b.0 - &a.0) * (limit - &a.1) / (&b.1 - &a.1);
    let on_boundary = feasible.iter().cartesian_product(&infeasible).map(interpolate);
    on_boundary.chain(feasible.iter().map(|vertex| vertex.0.clone())).max()
}

#[test]
fn the_loss_and_the_violation_are_small_relative_to_the_start() {
    let seed_count = 130 * std::env::var("CERTMDP_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    let (mut binding_count, mut failures) = (0, Vec::new());
    for seed in 0..seed_count {
        let mut rng = Pcg64::seed_from_u64(seed);
        let (big_m, discount) =
            (*BIG_M_VALUES.choose(&mut rng).unwrap(), *[0.5, 0.9, 0.99].choose(&mut rng).unwrap());
        let mdp = build_random_model(big_m, &mut rng);
        let usage = mdp.with_amounts(|pair| mdp.measures()[0].amounts[pair], Sense::Maximize).unwrap();
        let compute_totals = |mixture: &Mixture| {
            (
                sign(&mdp) * &compute_policy_values(&mdp, mixture, discount)[0],
                compute_policy_values(&usage, mixture, discount).remove(0),
            )
        };
        let policies = (0..mdp.n_states()).map(|state| mdp.pairs(state)).multi_cartesian_product();
        let vertices =
            policies.map(|pairs| compute_totals(&pairs.into_iter().map(|pair| vec![(pair, 1.0)]).collect()));
        let amount = rng.random_range(0.6..1.2) / (1.0 - discount);
        let optimum = compute_exact_optimum(&vertices.collect_vec(), &exact(amount));
        let limits = [Limit::at_most("usage", amount)];
        match (
            solve_within(&mdp, Objective::Discounted(discount), &limits, &[(0, 1.0)], &Settings::default()),
            optimum,
        ) {
            (Err(Error::Infeasible(_)), None) => {}
            (Ok(solution), Some(optimum)) => {
                let (value, total) = compute_totals(&extract_mixture(&mdp, &solution));
                let loss = optimum - value;
                assert!(loss <= exact(solution.certificate.policy_loss_bound), "seed {seed}");
                assert!(loss <= exact(1e-6 * solution.values[0].abs().max(1.0)), "seed {seed}");
                assert!(total <= exact(amount * (1.0 + 1e-8)), "seed {seed}");
                let values = compute_policy_values(&mdp, &extract_mixture(&mdp, &solution), discount);
                for (value, lower, upper) in
                    itertools::izip!(values, &solution.certificate.lower, &solution.certificate.upper)
                {
                    assert!(exact(*lower) <= value && value <= exact(*upper), "seed {seed}");
                    assert!(upper - lower <= 1e-6 * upper.abs().max(1.0), "seed {seed}");
                }
                assert_verified(&mdp, &solution);
                binding_count += usize::from(solution.detail.program().unwrap().limits[0].shadow_price > 0.0);
            }
            (Err(Error::NotConverged(best)), _) => failures.push((seed, big_m, best)),
            other => panic!("seed {seed}: {other:?}"),
        }
    }
    assert!(
        failures.is_empty(),
        "{:?}\n{:?}",
        failures.iter().map(|(seed, big_m, _)| (seed, big_m)).collect_vec(),
        &failures[..failures.len().min(3)]
    );
    assert!(binding_count > 20, "{binding_count}");
}

#[test]
fn the_linear_program_is_accurate_in_each_state() {
    let (mut rng, settings) = (Pcg64::seed_from_u64(1), Settings::with_method(Method::LinearProgram));
    for big_m in BIG_M_VALUES[..6].repeat(6) {
        let mdp = build_random_model(big_m, &mut rng);
        let solution = solve(&mdp, Objective::Discounted(0.9), &settings).unwrap();
        for (state, value) in compute_optimal_values(&mdp, 0.9).into_iter().enumerate() {
            let (lower, upper) = (solution.certificate.lower[state], solution.certificate.upper[state]);
            assert!(exact(lower) <= value && value <= exact(upper));
            assert!(upper - lower <= 1e-6 * upper.abs().max(1.0), "{solution:?}");
        }
    }
}
