//! The answers are those of the stored model in one process.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use certmdp::cluster::collect;
use certmdp::{
    Checkpoints, Claim, Method, Model, Objective, Settings, Step, Stop, explore, solve, solve_matrix_free,
    verify,
};
use num_traits::Signed;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::shapes::{SHAPES, Shape, generate_shaped_model};
use crate::common::*;
use crate::threads::run_on_ranks;
use crate::{GeneratedView, RowStorage, solve_and_collect, solve_on_rank};

#[test]
fn bounds_hold_against_exact_answers_wherever_a_solve_stops() {
    let factor = std::env::var("CERTMDP_SEEDS").map_or(1, |text| text.parse().unwrap());
    let mut refinement_counts = [0, 0];
    for seed in 0..270 * factor {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (mdp, discount) = (generate_small_model(random), DISCOUNTS[seed as usize % DISCOUNTS.len()]);
        let optimum = compute_optimal_values(&mdp, discount);
        for rows in [RowStorage::Stored, RowStorage::Generated] {
            let (ranks, limit) =
                (random.random_range(1..=mdp.n_states()), *[0, 1, 3, 400, 400, 400].choose(random).unwrap());
            let start = (0..mdp.n_states()).map(|_| random.random_range(-1e4..1e4)).collect();
            let settings = Settings {
                max_iterations: Some(limit),
                // Unattainable, so that the solve refines for as long as that helps.
                tolerance: random.random_bool(0.3).then_some(1e-30),
                initial_values: random.random_bool(0.3).then_some(start),
                ..Settings::with_method(if random.random_bool(0.2) {
                    Method::ValueIteration
                } else {
                    Method::Auto
                })
            };
            let solution = solve_and_collect(ranks, rows, &mdp, discount, &settings);
            let (certificate, context) = (&solution.certificate, format!("seed {seed}, {rows:?} on {ranks}"));
            let achieved = compute_policy_values(&mdp, &convert_to_mixture(&mdp, &solution.policy), discount);
            for (state, expected) in optimum.iter().enumerate() {
                assert!(
                    (exact(certificate.lower[state])..=exact(certificate.upper[state])).contains(expected),
                    "{context}"
                );
                assert!(
                    (exact(solution.values[state]) - expected).abs() <= exact(certificate.error_bound),
                    "{context}"
                );
                assert!(
                    (&achieved[state] - expected).abs() <= exact(certificate.policy_loss_bound),
                    "{context}"
                );
            }
            let must_converge =
                limit == 400 && settings.tolerance.is_none() && settings.method == Method::Auto;
            assert!(solution.converged() || !must_converge, "{context} at {discount}: {}", solution.reason);
            refinement_counts[rows as usize] += u64::from(ranks > 1) * solution.work.refinements;
        }
    }
    assert!(refinement_counts.iter().all(|&count| count > 10), "{refinement_counts:?}");
}

#[test]
fn every_shape_converges_and_the_checker_confirms_it() {
    use certmdp::Technique::*;

    let mut techniques = Vec::new();
    for shape in SHAPES {
        let mdp = generate_shaped_model(shape, 16, shape == Shape::Islands, &mut Pcg64::seed_from_u64(1));
        for (ranks, rows) in [
            (1, RowStorage::Generated),
            (2, RowStorage::Stored),
            (3, RowStorage::Generated),
            (5, RowStorage::Stored),
        ] {
            for discount in [0.5, 0.99, 0.9999] {
                let settings = Settings { max_iterations: Some(2000), ..Settings::default() };
                let solution = solve_and_collect(ranks, rows, &mdp, discount, &settings);
                let context = format!("{shape:?} at {discount}, {rows:?} on {ranks}: {}", solution.reason);
                assert!(solution.converged(), "{context}");
                let verdict = verify(&mdp, Objective::Discounted(discount), &Claim::from(&solution)).unwrap();
                assert!(verdict.confirmed(), "{context}: {:?}", verdict.unsupported);
                techniques.extend(solution.techniques);
            }
        }
    }
    for expected in [Richardson, GaussSeidel, GcrAmg, GcrRelaxation] {
        assert!(techniques.contains(&expected), "no model needed {expected:?}");
    }
}

#[test]
fn one_rank_gives_the_solution_of_one_process() {
    for shape in SHAPES {
        let (mdp, settings) =
            (generate_shaped_model(shape, 12, false, &mut Pcg64::seed_from_u64(2)), Settings::default());
        let single_process = solve(&mdp, Objective::Discounted(0.99), &settings).unwrap();
        assert!(
            solve_and_collect(1, RowStorage::Stored, &mdp, 0.99, &settings) == single_process,
            "{shape:?}"
        );
    }
}

#[test]
fn answers_do_not_depend_on_the_threads_in_a_rank() {
    for (shape, rows) in [
        (Shape::Grid, RowStorage::Stored),
        (Shape::Random, RowStorage::Stored),
        (Shape::Random, RowStorage::Generated),
    ] {
        let mdp = generate_shaped_model(shape, 200, false, &mut Pcg64::seed_from_u64(3));
        let [one, all] = [Some(1), Some(7)].map(|threads| {
            solve_and_collect(
                2,
                rows,
                &mdp,
                0.99,
                &Settings { threads, max_iterations: Some(3), ..Settings::default() },
            )
        });
        assert!(one == all, "{shape:?}, {rows:?}");
    }
}

/// Its rows are unsorted, repeat next states, pay by outcome, sum only nearly to 1, and name impossible states.
struct NonCanonicalModel;

impl Model for NonCanonicalModel {
    type State = usize;
    type Action = usize;

    fn actions(&self, _: &usize) -> impl IntoIterator<Item = usize> {
        [0, 1, 2]
    }

    fn step(&self, &state: &usize, &action: &usize, step: &mut Step<usize>) {
        step.reward(if action == 0 { f64::NEG_INFINITY } else { (state * action % 5) as f64 });
        step.paid_outcome((state + 1) % 9, 0.333333, 3.0).outcome(state / action.max(1), 0.333333);
        step.outcome(usize::MAX, 0.0).paid_outcome((state + 1) % 9, 0.333333, -1.0);
    }
}

#[test]
fn non_canonical_rows_give_the_stored_solution() {
    let (objective, settings) = (Objective::Discounted(0.999), Settings::default());
    let stored = solve(&explore(&NonCanonicalModel, 0..9, 9).unwrap().mdp, objective, &settings).unwrap();
    let shared = run_on_ranks(1, |exchange| {
        solve_on_rank(exchange, RowStorage::Stored, (&NonCanonicalModel, 9), 0.999, &settings)
    })
    .remove(0);
    for solution in [solve_matrix_free(&NonCanonicalModel, 9, objective, &settings).unwrap(), shared.unwrap()]
    {
        assert_eq!(solution.policy, stored.policy);
        assert!(solution.values.iter().zip(&stored.values).all(|(a, b)| (a - b).abs() <= 2e-6));
    }
}

#[test]
fn a_checkpoint_resumes_on_another_number_of_ranks() {
    let mdp = generate_shaped_model(Shape::Random, 12, false, &mut Pcg64::seed_from_u64(4));
    let cold = solve_and_collect(2, RowStorage::Stored, &mdp, 0.99, &Settings::default());
    let saved = run_on_ranks(3, |exchange| {
        let latest = Arc::new(Mutex::new(Vec::new()));
        let (slot, rank) = (Arc::clone(&latest), exchange.rank());
        let save = Arc::new(move |checkpoint: &certmdp::Checkpoint| {
            *slot.lock().unwrap() = checkpoint.values.to_vec();
            if rank == 1 && checkpoint.iterations >= cold.iterations - 2 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        // One rank's clock is enough.
        let interval = if rank == 2 { Duration::ZERO } else { Duration::MAX };
        let settings = Settings { checkpoints: Some(Checkpoints { interval, save }), ..Settings::default() };
        let part = get_best_solution(solve_on_rank(
            exchange,
            RowStorage::Stored,
            (&GeneratedView(&mdp), 144),
            0.99,
            &settings,
        ));
        assert_eq!(part.stop, Stop::Interrupted);
        collect(exchange, &latest.lock().unwrap())
    });
    let settings = Settings { initial_values: Some(saved[0].clone()), ..Settings::default() };
    let warm = solve_and_collect(2, RowStorage::Stored, &mdp, 0.99, &settings);
    assert!(warm.converged() && 2 * warm.work.sweeps < cold.work.sweeps, "{:?} {:?}", warm.work, cold.work);
}
