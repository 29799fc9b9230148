//! What the stopping rules guarantee, and how the methods relate, on every discounted example.

use certmdp::examples::{self, Drone, Factory, Garnet};
use certmdp::{Sense, greedy_policy, q_values};

use super::*;

fn discounted_models() -> impl Iterator<Item = Mdp> {
    let small = |example: &examples::Example| match example.name {
        "garnet" => Garnet { states: 30, successors: 3, discount: 0.95, ..Garnet::default() }.build(),
        "bus-engine" => example.build(&[("discount", "0.95")]),
        _ => example.build(&[]),
    };
    examples::ALL
        .iter()
        .map(move |example| small(example).unwrap())
        .filter(|mdp| mdp.labels().discount < Some(1.0))
}

/// `g / (1 - g)`.
fn error_amplification(mdp: &Mdp) -> f64 {
    let discount = get_objective(mdp).discount().unwrap();
    discount / (1.0 - discount)
}

fn backup(mdp: &Mdp, values: &[f64]) -> Vec<f64> {
    let q = q_values(mdp, values, get_objective(mdp)).unwrap();
    let better = if mdp.sense() == Sense::Maximize { f64::max } else { f64::min };
    (0..mdp.n_states()).map(|state| q[mdp.pairs(state)].iter().copied().reduce(better).unwrap()).collect()
}

/// The minimum and maximum change in the sweep that made `iterates[k]`.
fn compute_change_range(solution: &Solution, k: usize) -> (f64, f64) {
    let pairs = solution.iterates[k].values.iter().zip(&solution.iterates[k - 1].values);
    pairs.map(|(new, old)| new - old).fold((f64::MAX, f64::MIN), |(low, high), d| (low.min(d), high.max(d)))
}

fn compute_policy_loss(mdp: &Mdp, policy: &[i32], best: &Solution) -> f64 {
    max_distance(&evaluate_policy(mdp, policy), &best.values)
}

#[test]
fn each_rule_stops_at_its_threshold_and_meets_its_guarantee() {
    let epsilon = 0.1;
    for mdp in discounted_models() {
        let (best, k) = (solve_tightly(&mdp), error_amplification(&mdp));
        // The threshold on the change, and the guarantees for the values and for the policy.
        for (rule, threshold, error, max_loss) in [
            (StoppingRule::Residual, epsilon, k * epsilon, 2.0 * k * epsilon),
            (StoppingRule::ValueError, epsilon / k, epsilon, 2.0 * epsilon),
            (StoppingRule::PolicyLoss, epsilon / (2.0 * k), epsilon / 2.0, epsilon),
            (StoppingRule::Span, epsilon / k, epsilon / 2.0, epsilon),
        ] {
            let solution = solve(&mdp, &settings_with_rule(Method::ValueIteration, rule, epsilon));
            let passes = |&sweep: &usize| {
                let (low, high) = compute_change_range(&solution, sweep);
                (if rule == StoppingRule::Span { high - low } else { high.max(-low) }) < threshold
            };
            assert_eq!((1..solution.iterations).find(passes), Some(solution.iterations - 1), "{rule}");
            assert_close(&solution.values, &best.values, error);
            assert!(compute_policy_loss(&mdp, &solution.policy, &best) <= max_loss, "{rule}");
        }
    }
}

#[test]
fn a_value_error_of_a_tenth_means_these_residuals() {
    for (discount, threshold) in [(0.9, 1.0 / 90.0), (0.99, 1.0 / 990.0)] {
        let mdp = Drone { discount, ..Drone::default() }.build().unwrap();
        let iterates_with = |rule, threshold| {
            solve(&mdp, &settings_with_rule(Method::ValueIteration, rule, threshold)).iterates
        };
        assert_eq!(
            iterates_with(StoppingRule::ValueError, 0.1),
            iterates_with(StoppingRule::Residual, threshold)
        );
    }
}

#[test]
fn every_sweep_brackets_the_optimum() {
    for mdp in discounted_models() {
        let (best, k) = (solve_tightly(&mdp), error_amplification(&mdp));
        let solution = solve(&mdp, &textbook_settings(Method::ValueIteration));
        for sweep in 1..solution.iterations.min(25) {
            let ((low, high), values) =
                (compute_change_range(&solution, sweep), &solution.iterates[sweep].values);
            let allowed = k * low - 1e-8..=k * high + 1e-8;
            assert!(values.iter().zip(&best.values).all(|(value, best)| allowed.contains(&(best - value))));
            let greedy = greedy_policy(&mdp, values, get_objective(&mdp)).unwrap();
            assert!(compute_policy_loss(&mdp, &greedy, &best) <= k * (high - low) + 1e-8);
        }
    }
}

#[test]
fn the_span_rule_returns_the_midpoint() {
    let mdp = Factory::default().build().unwrap();
    let solution = solve(&mdp, &settings_with_rule(Method::ValueIteration, StoppingRule::Span, 0.1));
    let last = solution.iterations - 1;
    let (low, high) = compute_change_range(&solution, last);
    let midpoint: Vec<_> =
        solution.iterates[last].values.iter().map(|v| v + 9.0 * (low + high) / 2.0).collect();
    assert_close(&solution.values, &midpoint, 1e-12);
}

#[test]
fn modified_policy_iteration_without_sweeps_is_value_iteration() {
    for mdp in discounted_models() {
        let initial_values = Some(vec![0.0; mdp.n_states()]);
        let settings = Settings {
            sweeps: Some(vec![0]),
            initial_values,
            ..textbook_settings(Method::ModifiedPolicyIteration)
        };
        assert_eq!(
            solve(&mdp, &settings).iterates,
            solve(&mdp, &textbook_settings(Method::ValueIteration)).iterates
        );
    }
}

#[test]
fn modified_policy_iteration_starts_from_the_minimum_reward() {
    let mdp = Drone::default().build().unwrap();
    let solution = solve(
        &mdp,
        &Settings { sweeps: Some(vec![2, 5]), ..textbook_settings(Method::ModifiedPolicyIteration) },
    );
    let mut values = vec![-6.0 / (1.0 - 0.9); 2];
    for (round, iterate) in solution.iterates.iter().enumerate() {
        let policy = greedy_policy(&mdp, &values, get_objective(&mdp)).unwrap();
        let next = backup(&mdp, &values);
        assert_close(&iterate.values, &next, 1e-11);
        assert_eq!(max_distance(&next, &values) < 1e-6, round + 1 == solution.iterations);
        values = next;
        for _ in 0..[2, 5][round.min(1)] {
            let q = q_values(&mdp, &values, get_objective(&mdp)).unwrap();
            values = (0..2).map(|state| q[2 * state + policy[state] as usize]).collect();
        }
    }
}

#[test]
fn a_newton_step_is_a_round_of_policy_iteration() {
    let mdp = Drone::default().build().unwrap();
    let iterates = run_policy_iteration(&mdp).iterates;
    assert_eq!(iterates.len(), 3);
    for [before, after] in iterates.array_windows() {
        let (v, mut jacobian) = (&before.values, [[-1.0, 0.0], [0.0, -1.0]]);
        for (state, action) in greedy_policy(&mdp, v, get_objective(&mdp)).unwrap().into_iter().enumerate() {
            let pair = mdp.find_pair(state, action as usize).unwrap();
            mdp.outcomes(pair).for_each(|(next, p)| jacobian[state][next] += 0.9 * p);
        }
        let ([[a, b], [c, d]], next) = (jacobian, backup(&mdp, v));
        let (f, determinant) = ([next[0] - v[0], next[1] - v[1]], a * d - b * c);
        let newton = [v[0] - (d * f[0] - b * f[1]) / determinant, v[1] - (a * f[1] - c * f[0]) / determinant];
        assert_close(&after.values, &newton, 1e-11);
    }
}

#[test]
fn relaxed_value_iteration_contracts_at_its_slower_rate() {
    for (mdp, alpha) in discounted_models().flat_map(|mdp| [1.0, 1.5, 4.0].map(|alpha| (mdp.clone(), alpha)))
    {
        let (best, rate) =
            (solve_tightly(&mdp), 1.0 - (1.0 - get_objective(&mdp).discount().unwrap()) / alpha);
        let solution = solve(
            &mdp,
            &Settings { relaxation: Some(alpha), ..textbook_settings(Method::RelaxedValueIteration) },
        );
        for [before, after] in solution.iterates.array_windows().take(50) {
            let (old, new) = (&before.values, &after.values);
            let step: Vec<_> =
                backup(&mdp, old).iter().zip(old).map(|(lv, v)| v + (lv - v) / alpha).collect();
            // Above 65,536 a single rounding is more than 1e-11.
            let rounding =
                step.iter().fold(1e-11, |maximum: f64, value| maximum.max(4.0 * f64::EPSILON * value.abs()));
            assert_close(new, &step, rounding);
            assert!(max_distance(new, &best.values) <= rate * max_distance(old, &best.values) + 1e-8);
        }
    }
}

#[test]
fn every_method_finds_the_same_optimum() {
    for mdp in discounted_models() {
        let best = solve_tightly(&mdp);
        for &method in Method::ALL {
            let settings = Settings {
                relaxation: (method == Method::RelaxedValueIteration).then_some(1.5),
                order: (method == Method::Asynchronous).then(|| (0..mdp.n_states()).rev().collect()),
                tolerance: Some(1e-7),
                ..Settings::with_method(method)
            };
            assert_close(&solve(&mdp, &settings).values, &best.values, 1e-7 + best.certificate.error_bound);
        }
    }
}
