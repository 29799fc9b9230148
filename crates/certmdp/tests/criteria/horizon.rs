use certmdp::{
    Builder, Claim, Detail, Error, Horizon, Mdp, Objective, Policy, Sense, Settings, Stop, examples, solve,
};
use num_rational::BigRational as Exact;
use num_traits::Signed;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{Mixture, convert_to_mixture, exact, generate_small_model, get_best_solution, q_value};
use crate::{assert_close, assert_verified, example, sign, unsupported};

fn back_up_policy(mdp: &Mdp, mixture: &Mixture, next: &[Exact], discount: f64) -> Vec<Exact> {
    let mixed = |achieved: &Vec<(usize, f64)>| {
        let total: Exact =
            achieved.iter().map(|&(pair, w)| exact(w) * q_value(mdp, pair, next, discount)).sum();
        total / achieved.iter().map(|&(_, weight)| exact(weight)).sum::<Exact>()
    };
    mixture.iter().map(mixed).collect()
}

fn back_up(mdp: &Mdp, next: &[Exact], discount: f64) -> Vec<Exact> {
    let best =
        |state| mdp.available_pairs(state).map(|pair| sign(mdp) * q_value(mdp, pair, next, discount)).max();
    (0..mdp.n_states()).map(|state| sign(mdp) * best(state).unwrap()).collect()
}

/// A model for each stage, terminal values, a discount, and settings that at times force extended precision.
fn generate_problem(random: &mut Pcg64) -> (Vec<Mdp>, usize, Vec<f64>, f64, Settings) {
    let (mdp, stages) = (generate_small_model(random), random.random_range(1..=6));
    let mut models = vec![mdp.clone()];
    if random.random_bool(0.3) {
        for _ in 1..stages {
            let rewards: Vec<f64> = (0..mdp.n_inputs()).map(|_| random.random_range(-9.0..9.0)).collect();
            models.push(mdp.with_rewards(&rewards, mdp.sense()).unwrap());
        }
    }
    let size = *[0.0, 1.0, 1e9].choose(random).unwrap();
    let penalty = *[0.0, 0.0, -1e12, -1e20, 1e30, -1e200].choose(random).unwrap();
    let draw_value = |state| match random.random_bool(0.3) {
        _ if mdp.is_terminal(state) => 0.0,
        true if penalty != 0.0 => penalty,
        _ => size * random.random_range(0.5..1.0),
    };
    let terminal_values = (0..mdp.n_states()).map(draw_value).collect();
    let settings =
        Settings { relative_tolerance: random.random_bool(0.3).then_some(1e-16), ..Settings::default() };
    (models, stages, terminal_values, *[0.0, 0.3, 0.99, 1.0, 1.0].choose(random).unwrap(), settings)
}

#[test]
fn bounds_and_policies_hold_against_exact_induction() {
    let mut random = Pcg64::seed_from_u64(1);
    for _ in 0..800 {
        let (models, stages, terminal_values, discount, settings) = generate_problem(&mut random);
        let horizon = Horizon {
            models: &models,
            stages,
            discount,
            terminal_values: Some(&terminal_values),
            first_stage_only: false,
        };
        let solution = get_best_solution(horizon.solve(&settings));
        assert!(solution.converged() || settings.relative_tolerance.is_some());
        let tables = solution.detail.stages().unwrap();
        let mut best: Vec<Exact> = terminal_values.iter().copied().map(exact).collect();
        let mut achieved = best.clone();
        for stage in (0..stages).rev() {
            let mdp = &models[stage.min(models.len() - 1)];
            let optimal_actions = solution.optimal_actions(mdp, stage).unwrap();
            let next = best.clone();
            best = back_up(mdp, &next, discount);
            achieved =
                back_up_policy(mdp, &convert_to_mixture(mdp, tables.policy_at(stage)), &achieved, discount);
            let (lower, upper) = tables.bounds_at(stage);
            for state in 0..mdp.n_states() {
                assert!(exact(lower[state]) <= best[state] && best[state] <= exact(upper[state]));
                assert!(
                    (exact(tables.values_at(stage)[state]) - &best[state]).abs()
                        <= exact(tables.error_bounds[stage])
                );
                if settings.relative_tolerance.is_none() {
                    let allowed = 1e-6 * tables.values_at(stage)[state].abs().max(1.0);
                    assert!(upper[state] - lower[state] <= allowed);
                    assert!((&best[state] - &achieved[state]).abs() <= exact(allowed));
                }
                assert!(
                    (&best[state] - &achieved[state]).abs() <= exact(solution.certificate.policy_loss_bound)
                );
                let optimal = mdp
                    .available_pairs(state)
                    .filter(|&pair| q_value(mdp, pair, &next, discount) == best[state]);
                assert!(
                    optimal
                        .filter_map(|pair| mdp.action(pair))
                        .all(|action| optimal_actions[state].contains(&action))
                );
            }
        }
        let verdict = horizon.verify(&Claim::from(&solution)).unwrap();
        assert_eq!(verdict.unsupported, [""; 0], "{solution:?}");
        let proven = &verdict.certificate;
        assert!(best.iter().enumerate().all(
            |(state, value)| exact(proven.lower[state]) <= *value && *value <= exact(proven.upper[state])
        ));

        let first = get_best_solution(Horizon { first_stage_only: true, ..horizon }.solve(&settings));
        assert_eq!(first.detail.stages().unwrap().values.len(), terminal_values.len());
        assert_close(
            &first.values,
            &solution.values,
            first.certificate.error_bound + solution.certificate.error_bound,
        );
        assert!(horizon.verify(&Claim::from(&first)).unwrap().confirmed());
    }
}

#[test]
fn policies_that_change_by_stage_are_evaluated_within_their_bounds() {
    let mut random = Pcg64::seed_from_u64(2);
    for _ in 0..300 {
        let (models, stages, terminal_values, discount, settings) = generate_problem(&mut random);
        let mdp = &models[0];
        let mut draw = |state| {
            let pairs: Vec<_> = mdp.available_pairs(state).collect();
            let (a, b) = (*pairs.choose(&mut random).unwrap(), *pairs.choose(&mut random).unwrap());
            if a == b { vec![(a, 1.0)] } else { vec![(a, 0.3), (b, 0.7)] }
        };
        let mixtures: Vec<Mixture> =
            (0..stages).map(|_| (0..mdp.n_states()).map(&mut draw).collect()).collect();
        let entries = |mixture: &Mixture| -> Vec<_> {
            let all = mixture
                .iter()
                .enumerate()
                .flat_map(|(state, achieved)| achieved.iter().map(move |choice| (state, choice)));
            all.filter_map(|(state, &(pair, weight))| Some((state, mdp.action(pair)?, weight))).collect()
        };
        let entries: Vec<_> = mixtures.iter().map(entries).collect();
        let policies: Vec<_> = entries.iter().map(|entries| Policy::Randomized(entries)).collect();
        let horizon = Horizon {
            models: &models,
            stages,
            discount,
            terminal_values: Some(&terminal_values),
            first_stage_only: false,
        };
        let solution = get_best_solution(horizon.evaluate(&policies, &settings));
        let mut achieved: Vec<Exact> = terminal_values.iter().copied().map(exact).collect();
        let mut best = achieved.clone();
        for stage in (0..stages).rev() {
            let mdp = &models[stage.min(models.len() - 1)];
            (achieved, best) =
                (back_up_policy(mdp, &mixtures[stage], &achieved, discount), back_up(mdp, &best, discount));
            let (lower, upper) = solution.detail.stages().unwrap().bounds_at(stage);
            assert!(
                achieved
                    .iter()
                    .enumerate()
                    .all(|(state, value)| exact(lower[state]) <= *value && *value <= exact(upper[state]))
            );
        }
        let loss = best.iter().zip(&achieved).map(|(best, achieved)| (best - achieved).abs()).max().unwrap();
        assert!(loss <= exact(solution.certificate.policy_loss_bound));
    }
}

#[test]
fn the_factory_repairs_only_with_three_steps_left() {
    let objective = Objective::Horizon { stages: 3, discount: 0.9 };
    let solution = solve(&example("factory"), objective, &Settings::default()).unwrap();
    let tables = solution.detail.stages().unwrap();
    assert_close(&tables.values, &[12.3305, 1.7015, 9.05, 0.0, 5.0, 0.0, 0.0, 0.0], 1e-13);
    assert_eq!(tables.policy, [0, 1, 0, 0, 0, 0]);
}

#[test]
fn long_rows_agree_with_the_checker_on_any_number_of_threads() {
    for (name, size) in [("garnet", vec![("states", "3000")]), ("inventory", vec![]), ("scheduler", vec![])] {
        let mdp = examples::find(name).unwrap().build(&size).unwrap();
        let objective = Objective::Horizon { stages: 12, discount: 1.0 };
        let [one, all] = [Some(1), Some(7)]
            .map(|threads| solve(&mdp, objective, &Settings { threads, ..Settings::default() }).unwrap());
        assert_eq!(one, all);
        assert_eq!(unsupported(&mdp, &all), [""; 0]);
    }
}

#[test]
fn the_checker_catches_a_wrong_value_or_action_in_a_later_stage() {
    let mdp = example("factory");
    let solution =
        solve(&mdp, Objective::Horizon { stages: 5, discount: 0.9 }, &Settings::default()).unwrap();
    for (wrong_value, message) in [(true, "stage 2"), (false, "policy loss bound")] {
        let mut edited = solution.clone();
        let Detail::Stages(tables) = &mut edited.detail else { unreachable!() };
        if wrong_value {
            tables.values[4] += 1e-9
        } else {
            tables.policy[9] = 1
        }
        assert!(unsupported(&mdp, &edited).concat().contains(message));
    }
}

#[test]
fn a_stopped_induction_claims_nothing_about_earlier_stages() {
    let (mdp, settings) = (example("drone"), Settings { max_iterations: Some(2), ..Settings::default() });
    let solution = get_best_solution(solve(&mdp, Objective::Horizon { stages: 4, discount: 1.0 }, &settings));
    assert_eq!(solution.stop, Stop::IterationLimit);
    let finite: Vec<_> =
        solution.detail.stages().unwrap().error_bounds.iter().map(|bound| bound.is_finite()).collect();
    assert_eq!(finite, [false, false, true, true, true]);
    assert_verified(&mdp, &solution);
}

#[test]
fn invalid_problems_are_rejected() {
    let (drone, rover, settings) = (example("drone"), example("rover"), Settings::default());
    let message = |horizon: Horizon| horizon.solve(&settings).unwrap_err().to_string();
    assert!(message(Horizon::new(&drone, 0, 1.0)).contains("at least 1"));
    assert!(message(Horizon::new(&drone, usize::MAX, 1.0)).contains("first_stage_only"));
    let models = [drone.clone(), rover.clone()];
    assert!(message(Horizon { models: &models, ..Horizon::new(&drone, 2, 1.0) }).contains("same states"));
    assert!(
        message(Horizon { models: &models, ..Horizon::new(&drone, 3, 1.0) })
            .contains("2 models for 3 stages")
    );
    assert!(
        message(Horizon { terminal_values: Some(&[1.0; 19]), ..Horizon::new(&rover, 2, 1.0) })
            .contains("state done")
    );
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1e308).outcome(0, 1.0);
    let result = Horizon::new(&builder.build().unwrap(), 3, 1.0).solve(&settings);
    assert!(matches!(result, Err(Error::Overflow { .. })));
}

#[test]
fn the_checker_catches_a_wrong_value_beside_a_huge_one() {
    let mdp = example("drone");
    let horizon = Horizon { terminal_values: Some(&[0.0, -1e20]), ..Horizon::new(&mdp, 3, 0.9) };
    let solution = horizon.solve(&Settings::default()).unwrap();
    assert_verified(&mdp, &solution);
    let mut edited = solution.clone();
    let Detail::Stages(tables) = &mut edited.detail else { unreachable!() };
    assert!(tables.values[4].abs() < 100.0 && tables.error_bounds[2] > 1.0);
    tables.values[4] += 1e-9;
    assert!(unsupported(&mdp, &edited).concat().contains("stage 2"));
}

#[test]
fn huge_values_that_cancel_beyond_extended_precision_do_not_converge() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1.0).outcome(1, 0.5).outcome(2, 0.5);
    builder.pair(1, 0).outcome(1, 1.0);
    builder.pair(2, 0).outcome(2, 1.0);
    let mdp = builder.build().unwrap();
    for (size, expected) in [(1e18, Stop::Converged), (1e100, Stop::RoundingFloor)] {
        let horizon = Horizon { terminal_values: Some(&[0.0, size, -size]), ..Horizon::new(&mdp, 2, 0.9) };
        let solution = get_best_solution(horizon.solve(&Settings::default()));
        assert_eq!(solution.stop, expected);
        assert!(solution.certificate.lower[0] <= 1.0 && 1.0 <= solution.certificate.upper[0]);
    }
}
