//! `auto` and the evaluators on models too large for exact arithmetic. The independent checker verifies the results.

mod common;

use certmdp::{Builder, Claim, Evaluator, Mdp, Method, Objective, Sense, Settings, Solution, solve, verify};
use common::get_best_solution;
use common::shapes::{SHAPES, Shape, generate_shaped_model};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn build_model(shape: Shape, side: usize, shuffled: bool) -> Mdp {
    generate_shaped_model(shape, side, shuffled, &mut Pcg64::seed_from_u64(side as u64))
}

fn solve_and_check(mdp: &Mdp, discount: f64, settings: Settings, context: &str) -> Solution {
    let objective = Objective::Discounted(discount);
    let solution =
        get_best_solution(solve(mdp, objective, &Settings { max_iterations: Some(500), ..settings }));
    assert!(solution.converged(), "{context} at {discount}: {} ({})", solution.stop, solution.reason);
    let verdict = verify(mdp, objective, &Claim::from(&solution)).unwrap();
    assert!(verdict.confirmed(), "{context} at {discount}: {:?}", verdict.unsupported);
    solution
}

#[test]
fn auto_converges_on_every_shape_and_uses_every_linear_solver() {
    use certmdp::Technique::*;

    let mut techniques = Vec::new();
    for shape in SHAPES {
        for (side, shuffled) in [(9, false), (24, true), (50, false)] {
            let mdp = build_model(shape, side, shuffled);
            for discount in [0.5, 0.99, 0.999999, 1.0 - 1e-9] {
                techniques.extend(
                    solve_and_check(&mdp, discount, Settings::default(), &format!("{shape:?} {side}"))
                        .techniques,
                );
            }
        }
    }
    for expected in [Richardson, GaussSeidel, SkylineLu, GcrAmg, GcrThresholdLu, FunctionalGraph, Reordering]
    {
        assert!(techniques.contains(&expected), "no model needed {expected:?}");
    }
}

/// At this discount a small residual hides a large error, and outer iterations with AMG can diverge.
#[test]
fn auto_recovers_from_diverging_iterations() {
    for seed in 15..35 {
        let mdp = generate_shaped_model(Shape::Shared, 24, true, &mut Pcg64::seed_from_u64(seed));
        solve_and_check(&mdp, 1.0 - 1e-9, Settings::default(), &format!("seed {seed}"));
    }
}

/// Random moves on a grid end in many short cycles, which the chain leaves only with small probability.
#[test]
fn krylov_escalates_to_sparse_lu_when_both_preconditioners_stall() {
    let (side, mut random, mut builder) = (50_usize, Pcg64::seed_from_u64(1), Builder::new(Sense::Minimize));
    for state in 0..side * side - 1 {
        let (x, y) = (state / side, state % side);
        let neighbours = [(x, y + 1), (x + 1, y), (x, y.saturating_sub(1)), (x.saturating_sub(1), y)];
        let neighbours = neighbours.map(|(x, y)| x.min(side - 1) * side + y.min(side - 1));
        let mut pair = builder.pair(state, 0);
        pair.reward(random.random()).outcome(neighbours[random.random_range(0..4)], 0.95);
        neighbours.into_iter().for_each(|next| _ = pair.outcome(next, 0.05 / 4.0));
    }
    builder.terminal(side * side - 1);
    let settings = Settings { evaluator: Evaluator::Krylov, ..Settings::default() };
    let solution = solve_and_check(&builder.build().unwrap(), 1.0 - 1e-9, settings, "loops");
    assert!(solution.techniques.contains(&certmdp::Technique::SparseLu), "{}", solution.reason);
}

#[test]
fn krylov_stays_accurate_near_discount_1() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1024.0).outcome(0, 0.625).outcome(4, 0.375);
    builder.pair(1, 0).reward(2098176.0).outcome(2, 1.0);
    builder.pair(2, 0).reward(-5241856.0).outcome(0, 0.125).outcome(2, 0.875);
    builder.pair(3, 0).reward(-4193280.0).outcome(0, 1.0);
    builder.pair(4, 0).reward(-3144704.0).outcome(1, 1.0);
    let settings =
        Settings { evaluator: Evaluator::Krylov, ..Settings::with_method(Method::PolicyIteration) };
    assert!(
        solve(&builder.build().unwrap(), Objective::Average, &settings).unwrap().certificate.error_bound
            < 1e-6
    );
}

#[test]
fn every_evaluator_gives_policy_iteration_the_same_values() {
    for shape in SHAPES {
        let mdp = build_model(shape, 12, false);
        let reference = solve_and_check(&mdp, 0.99, Settings::default(), "auto");
        for &evaluator in Evaluator::ALL {
            for method in [Method::Auto, Method::PolicyIteration] {
                let context = format!("{shape:?}, {method} with {evaluator}");
                let solution = solve_and_check(
                    &mdp,
                    0.99,
                    Settings { evaluator, ..Settings::with_method(method) },
                    &context,
                );
                assert!(
                    solution.values.iter().zip(&reference.values).all(|(a, b)| (a - b).abs() <= 2e-6),
                    "{context}"
                );
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let oversubscribed_count = std::thread::available_parallelism().unwrap().get() + 5;
    for (shape, side) in [(Shape::Random, 110), (Shape::Dense, 50), (Shape::Grid, 140), (Shape::Shared, 60)] {
        let mdp = build_model(shape, side, shape == Shape::Grid);
        for method in [Method::Auto, Method::ModifiedPolicyIteration] {
            let [serial, parallel, oversubscribed] =
                [Some(1), None, Some(oversubscribed_count)].map(|threads| {
                    let settings =
                        Settings { threads, max_iterations: Some(6), ..Settings::with_method(method) };
                    get_best_solution(solve(&mdp, Objective::Discounted(0.99), &settings))
                });
            assert!(serial == parallel && serial == oversubscribed, "{shape:?}, {method}");
        }
    }
}

#[test]
fn simd_kernels_agree_with_the_portable_ones() {
    for shape in SHAPES {
        let mdp = build_model(shape, 15, false);
        for method in [
            Method::ValueIteration,
            Method::GaussSeidel,
            Method::QValueIteration,
            Method::ModifiedPolicyIteration,
        ] {
            let [simd, portable] = [false, true].map(|portable| {
                let settings = Settings {
                    portable,
                    keep_iterates: true,
                    max_iterations: Some(4),
                    ..Settings::with_method(method)
                };
                get_best_solution(solve(&mdp, Objective::Discounted(0.9), &settings)).iterates
            });
            assert_eq!((simd.len() > 1, simd.len()), (true, portable.len()));
            for (simd, portable) in simd.iter().zip(&portable) {
                assert!(
                    simd.values.iter().zip(&portable.values).all(|(a, b)| (a - b).abs() < 1e-12),
                    "{shape:?}, {method}"
                );
            }
        }
        solve_and_check(&mdp, 0.999, Settings { portable: true, ..Settings::default() }, "portable");
    }
}

/// Action elimination must never hide a better action: each iterate is the full backup of the one before.
#[test]
fn action_elimination_changes_no_iterate() {
    for shape in SHAPES {
        let (mdp, objective) = (build_model(shape, 15, false), Objective::Discounted(0.95));
        let settings = Settings {
            keep_iterates: true,
            max_iterations: Some(40),
            ..Settings::with_method(Method::ValueIteration)
        };
        let solution = get_best_solution(solve(&mdp, objective, &settings));
        for [before, after] in solution.iterates.array_windows() {
            let q_values = certmdp::q_values(&mdp, &before.values, objective).unwrap();
            for (state, value) in after.values.iter().enumerate() {
                let best = q_values[mdp.pairs(state)].iter().copied().fold(f64::MIN, f64::max);
                assert!((best - value).abs() < 1e-11, "{shape:?}, state {state}");
            }
        }
        let skipped_most = 2 * solution.work.rows_read < solution.work.backups * mdp.n_pairs() as u64;
        assert!(skipped_most || !matches!(shape, Shape::Random | Shape::Dense), "{shape:?}");
    }
}

#[test]
fn a_topologically_ordered_model_takes_one_sweep() {
    for to_index in [|state: usize| state, |state| 500 - state] {
        let mut builder = certmdp::Builder::new(certmdp::Sense::Maximize);
        builder.terminal(to_index(500));
        for state in 0..500 {
            builder.pair(to_index(state), 0).reward(1.0).outcome(to_index(state + 1), 1.0);
            builder
                .pair(to_index(state), 1)
                .reward((state % 7) as f64 / 3.0)
                .outcome(to_index(state + 1), 0.5)
                .outcome(to_index((state + 9).min(500)), 0.5);
        }
        let solution = solve_and_check(&builder.build().unwrap(), 0.999, Settings::default(), "acyclic");
        assert_eq!((solution.iterations, solution.work.backups), (1, 2));
    }
}
