//! The bounds against exact rational answers, on seeded random models.

mod common;

use std::collections::HashMap;

use certmdp::{
    Certificate, Claim, Evaluator, Mdp, Method, Objective, Policy, Settings, StoppingRule, evaluate, solve,
    verify,
};
use common::*;
use num_rational::BigRational as Exact;
use num_traits::Signed;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A model with its exact answers.
struct Case {
    seed: u64,
    mdp: Mdp,
    discount: f64,
    objective: Objective,
    optimum: Vec<Exact>,
    losses: HashMap<Vec<i32>, Exact>,
    random: Pcg64,
}

/// `CERTMDP_SEEDS=50` tries fifty times as many models.
fn generate_cases(count: u64, first_seed: u64) -> impl Iterator<Item = Case> {
    let factor = std::env::var("CERTMDP_SEEDS").map_or(1, |text| text.parse().unwrap());
    (first_seed..first_seed + factor * count).map(|seed| {
        let mut random = Pcg64::seed_from_u64(seed);
        let (mdp, discount) = (generate_small_model(&mut random), DISCOUNTS[seed as usize % DISCOUNTS.len()]);
        let (objective, optimum) = (Objective::Discounted(discount), compute_optimal_values(&mdp, discount));
        Case { seed, mdp, discount, objective, optimum, losses: HashMap::new(), random }
    })
}

fn assert_encloses(expected: &[Exact], values: &[f64], certificate: &Certificate, context: &str) {
    for (state, expected) in expected.iter().enumerate() {
        assert!(exact(certificate.lower[state]) <= *expected, "{context}: lower bound of state {state}");
        assert!(exact(certificate.upper[state]) >= *expected, "{context}: upper bound of state {state}");
        assert!(
            (exact(values[state]) - expected).abs() <= exact(certificate.error_bound),
            "{context}: error bound"
        );
    }
}

fn compute_max_difference(left: &[Exact], right: &[Exact]) -> Exact {
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).max().unwrap()
}

impl Case {
    fn assert_valid(&mut self, values: &[f64], policy: &[i32], certificate: &Certificate, label: &str) {
        let context = format!("seed {}, {label}", self.seed);
        assert_encloses(&self.optimum, values, certificate, &context);
        let loss = self.losses.entry(policy.to_vec()).or_insert_with(|| {
            compute_max_difference(
                &self.optimum,
                &compute_policy_values(&self.mdp, &convert_to_mixture(&self.mdp, policy), self.discount),
            )
        });
        assert!(*loss <= exact(certificate.policy_loss_bound), "{context}: policy loss bound");
    }

    /// Solves, and compares both the solver's bounds and the checker's with the exact values.
    fn solve_and_verify(&mut self, settings: &Settings) -> certmdp::Solution {
        let solution = get_best_solution(solve(&self.mdp, self.objective, settings));
        self.assert_valid(&solution.values, &solution.policy, &solution.certificate, settings.method.name());
        let verdict = verify(&self.mdp, self.objective, &Claim::from(&solution)).unwrap();
        assert!(verdict.confirmed(), "seed {}, {}: {:?}", self.seed, settings.method, verdict.unsupported);
        self.assert_valid(&solution.values, &solution.policy, &verdict.certificate, "checker");
        solution
    }
}

#[test]
fn every_method_has_valid_bounds_wherever_it_stops() {
    for mut case in generate_cases(180, 0) {
        for &method in Method::ALL {
            let mut settings = generate_settings(method, &case.mdp, &mut case.random);
            settings.max_iterations = Some(*[0, 1, 2, 5, 400].choose(&mut case.random).unwrap());
            match case.random.random_range(0..4) {
                0 => {
                    settings.stopping_rule =
                        Some((*StoppingRule::ALL.choose(&mut case.random).unwrap(), 1e-9))
                }
                1 => settings.tolerance = Some(1e-30),
                _ => {}
            }
            if case.random.random_bool(0.3) {
                settings.initial_values =
                    Some((0..case.mdp.n_states()).map(|_| case.random.random_range(-1e4..1e4)).collect());
            }
            case.solve_and_verify(&settings);
        }
    }
}

#[test]
fn auto_and_policy_iteration_reach_the_default_tolerance_in_every_state() {
    for mut case in generate_cases(270, 1_000_000) {
        for method in [Method::Auto, Method::PolicyIteration, Method::SimplePolicyIteration] {
            let solution = case
                .solve_and_verify(&Settings { max_iterations: Some(2000), ..Settings::with_method(method) });
            assert!(solution.converged(), "seed {}, {method}: {}", case.seed, solution.stop);
            let Certificate { lower, upper, error_bound, policy_loss_bound, .. } = &solution.certificate;
            assert!(error_bound.max(*policy_loss_bound) <= solution.tolerance.unwrap());
            for (state, value) in solution.values.iter().enumerate() {
                assert!(
                    upper[state] - lower[state] <= 1e-6 * value.abs().max(1.0),
                    "seed {}, {method}",
                    case.seed
                );
            }
        }
    }
}

#[test]
fn every_method_converges_at_moderate_discounts() {
    for mut case in generate_cases(90, 2_000_000).filter(|case| case.discount <= 0.99) {
        for &method in Method::ALL {
            let settings = generate_settings(method, &case.mdp, &mut case.random);
            let solution = case.solve_and_verify(&Settings { max_iterations: Some(100_000), ..settings });
            assert!(solution.converged(), "seed {}, {method}: {}", case.seed, solution.stop);
        }
    }
}

#[test]
fn a_relative_tolerance_near_the_last_digit_is_reached() {
    for mut case in generate_cases(90, 3_000_000) {
        let solution =
            case.solve_and_verify(&Settings { relative_tolerance: Some(1e-14), ..Settings::default() });
        assert!(solution.converged(), "seed {}", case.seed);
        let max_magnitude =
            solution.values.iter().fold(0.0, |max_magnitude, value| value.abs().max(max_magnitude));
        assert!(
            max_magnitude < 1e-13 || solution.certificate.error_bound <= 1.01e-14 * max_magnitude,
            "seed {}",
            case.seed
        );
    }
}

#[test]
fn evaluated_policies_have_valid_bounds_under_every_evaluator() {
    for mut case in generate_cases(90, 4_000_000) {
        let (mdp, random) = (&case.mdp, &mut case.random);
        let is_randomized = random.random_bool(0.6);
        let choose = |state: usize| {
            let mut weights: Vec<_> =
                mdp.pairs(state).map(|pair| (pair, random.random_range(0.1..1.0))).collect();
            weights.drain(..if is_randomized { 0 } else { weights.len() - 1 });
            let sum: f64 = weights.iter().map(|(_, weight)| weight).sum();
            weights.into_iter().map(|(pair, weight)| (pair, weight / sum)).collect()
        };
        let mixture: Mixture = (0..mdp.n_states()).map(choose).collect();
        let entry = |state: usize| {
            mixture[state].iter().filter_map(move |&(pair, weight)| Some((state, mdp.action(pair)?, weight)))
        };
        let entries: Vec<_> = (0..mdp.n_states()).flat_map(entry).collect();
        let expected = compute_policy_values(mdp, &mixture, case.discount);
        for &evaluator in Evaluator::ALL {
            let settings = Settings { evaluator, max_iterations: Some(300), ..Settings::default() };
            let solution =
                get_best_solution(evaluate(mdp, Policy::Randomized(&entries), case.objective, &settings));
            let context = format!("seed {}, {evaluator}", case.seed);
            assert!(solution.converged() || evaluator == Evaluator::Sweeps, "{context}");
            let Certificate { lower, upper, .. } = &solution.certificate;
            let is_narrow =
                |state: usize| upper[state] - lower[state] <= 1e-6 * solution.values[state].abs().max(1.0);
            assert!(!solution.converged() || (0..lower.len()).all(is_narrow), "{context}");
            assert_encloses(&expected, &solution.values, &solution.certificate, &context);
            assert!(
                compute_max_difference(&expected, &case.optimum)
                    <= exact(solution.certificate.policy_loss_bound),
                "{context}"
            );
        }
    }
}

#[test]
fn the_checker_bounds_any_values_and_policy() {
    for mut case in generate_cases(90, 5_000_000) {
        let solution = solve(&case.mdp, case.objective, &Settings::default()).unwrap();
        let noise = *[0.0, 1e-9, 1.0].choose(&mut case.random).unwrap();
        let values: Vec<f64> =
            solution.values.iter().map(|value| value + noise * case.random.random_range(-1.0..1.0)).collect();
        let first_actions = vec![0; values.len()];
        for policy in [None, Some(&first_actions[..])] {
            let verdict =
                verify(&case.mdp, case.objective, &Claim { values: &values, policy, ..Claim::default() })
                    .unwrap();
            case.assert_valid(&values, &verdict.policy, &verdict.certificate, "bare values");
        }
    }
}

#[test]
fn the_checker_rejects_bounds_that_exclude_the_exact_values() {
    for case in generate_cases(45, 6_000_000) {
        let solution = solve(&case.mdp, case.objective, &Settings::default()).unwrap();
        let valid_claim = Claim::from(&solution);
        let Certificate { lower, upper, error_bound, .. } = &solution.certificate;
        let shifted_values: Vec<f64> =
            solution.values.iter().map(|value| value + 4.0 * error_bound).collect();
        for false_claim in [
            Claim { lower: Some(upper), ..valid_claim },
            Claim { upper: Some(lower), ..valid_claim },
            Claim { values: &shifted_values, ..valid_claim },
            Claim { policy_loss_bound: Some(f64::NAN), ..valid_claim },
        ] {
            assert!(
                !verify(&case.mdp, case.objective, &false_claim).unwrap().confirmed(),
                "seed {}",
                case.seed
            );
        }
    }
}

#[test]
fn no_optimal_action_is_eliminated() {
    for case in generate_cases(90, 7_000_000) {
        let solution = solve(&case.mdp, case.objective, &Settings::default()).unwrap();
        let candidates = solution.optimal_actions(&case.mdp, 0).unwrap();
        for state in (0..case.mdp.n_states()).filter(|&state| !case.mdp.is_terminal(state)) {
            for pair in case.mdp.pairs(state) {
                let gap =
                    (q_value(&case.mdp, pair, &case.optimum, case.discount) - &case.optimum[state]).abs();
                let is_listed = candidates[state].contains(&case.mdp.action(pair).unwrap());
                assert!(is_listed || gap.is_positive(), "seed {}", case.seed);
                assert!(!is_listed || gap <= exact(50.0 * solution.tolerance.unwrap()), "seed {}", case.seed);
            }
        }
    }
}
