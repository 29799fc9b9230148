//! Warm starts, limits, the progress callback and tolerances, under every method.

mod common;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use certmdp::{Error, Evaluator, Mdp, Method, Objective, Progress, Settings, Stop, StoppingRule, solve};
use common::shapes::{Shape, generate_shaped_model};
use common::{generate_settings, get_best_solution};
use rand::SeedableRng;
use rand_pcg::Pcg64;

const OBJECTIVE: Objective = Objective::Discounted(0.95);

fn list_methods() -> impl Iterator<Item = (Mdp, Settings)> {
    let mut random = Pcg64::seed_from_u64(1);
    let mdp = certmdp::examples::find("hex-world").unwrap().build(&[]).unwrap();
    Method::ALL.iter().map(move |&method| (mdp.clone(), generate_settings(method, &mdp, &mut random)))
}

#[test]
fn a_warm_start_saves_iterations() {
    for (mdp, settings) in list_methods() {
        let cold = solve(&mdp, OBJECTIVE, &settings).unwrap();
        for warm in [
            Settings { initial_values: Some(cold.values.clone()), ..settings.clone() },
            Settings { initial_policy: Some(cold.policy.clone()), ..settings.clone() },
        ] {
            let warm = solve(&mdp, OBJECTIVE, &warm).unwrap();
            assert!(
                2 * warm.iterations <= cold.iterations,
                "{}: {} against {}",
                cold.method,
                warm.iterations,
                cold.iterations
            );
            assert!(warm.values.iter().zip(&cold.values).all(|(a, b)| (a - b).abs() <= 2e-7));
        }
    }
}

#[test]
fn limits_and_the_callback_stop_a_solve() {
    for (mdp, settings) in list_methods() {
        let reported_iterations = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&reported_iterations);
        let progress = move |progress: &Progress| {
            log.lock().unwrap().push(progress.iterations);
            if progress.iterations == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        for (stop, limited) in [
            (Stop::IterationLimit, Settings { max_iterations: Some(1), ..settings.clone() }),
            (Stop::TimeLimit, Settings { time_limit: Some(Duration::ZERO), ..settings.clone() }),
            (Stop::Interrupted, Settings { progress: Some(Arc::new(progress)), ..settings.clone() }),
        ] {
            let Err(Error::NotConverged(best)) = solve(&mdp, OBJECTIVE, &limited) else {
                panic!("{} ignored {stop:?}", settings.method)
            };
            assert_eq!(best.stop, stop);
            assert!(best.iterations <= 1 && best.certificate.error_bound.is_finite());
        }
        assert_eq!(reported_iterations.lock().unwrap().last(), Some(&1));
    }
}

#[test]
fn a_longer_run_never_has_worse_bounds() {
    let mdp = generate_shaped_model(Shape::Queue, 12, false, &mut Pcg64::seed_from_u64(2));
    for method in [Method::Auto, Method::PolicyIteration, Method::ModifiedPolicyIteration] {
        let bound = |limit| {
            let settings = Settings { max_iterations: Some(limit), ..Settings::with_method(method) };
            get_best_solution(solve(&mdp, Objective::Discounted(0.999), &settings))
                .certificate
                .policy_loss_bound
        };
        let bounds: Vec<f64> = (1..8).map(bound).collect();
        assert!(
            bounds.is_sorted_by(|earlier, later| *later <= earlier * (1.0 + 1e-9)),
            "{method}: {bounds:?}"
        );
    }
}

#[test]
fn an_unattainable_tolerance_is_an_error_with_tight_bounds() {
    for (mdp, settings) in list_methods() {
        let Err(Error::NotConverged(best)) =
            solve(&mdp, OBJECTIVE, &Settings { tolerance: Some(1e-20), ..settings })
        else {
            panic!("converged")
        };
        assert_eq!(best.stop, Stop::RoundingFloor);
        assert!(best.certificate.error_bound < 1e-13, "{}", best.method);
    }
}

#[test]
fn the_default_tolerance_follows_the_largest_value() {
    let (mdp, _) = list_methods().next().unwrap();
    for (scale, expected) in [(1e-6, None), (1.0, None), (1e3, Some(1e-6))] {
        let rewards: Vec<f64> = (0..mdp.n_inputs()).map(|pair| scale * mdp.reward(pair)).collect();
        let solution =
            solve(&mdp.with_rewards(&rewards, mdp.sense()).unwrap(), OBJECTIVE, &Settings::default())
                .unwrap();
        let max_magnitude =
            solution.values.iter().fold(0.0, |max_magnitude, value| value.abs().max(max_magnitude));
        assert!((solution.tolerance.unwrap() / expected.unwrap_or(1e-8 * max_magnitude) - 1.0).abs() < 1e-6);
    }
}

#[test]
fn invalid_settings_are_rejected_with_a_specific_message() {
    let (mdp, defaults) = list_methods().next().unwrap();
    let with = Settings::with_method;
    for (settings, expected) in [
        (Settings { tolerance: Some(f64::NAN), ..defaults.clone() }, "above 0"),
        (
            Settings {
                tolerance: Some(1.0),
                stopping_rule: Some((StoppingRule::Span, 1.0)),
                ..defaults.clone()
            },
            "not both",
        ),
        (Settings { threads: Some(0), ..defaults.clone() }, "at least 1"),
        (Settings { sweeps: Some(vec![3]), ..defaults.clone() }, "`sweeps` requires"),
        (Settings { initial_values: Some(vec![0.0]), ..defaults.clone() }, "1 values for 25 states"),
        (Settings { initial_values: Some(vec![f64::NAN; 25]), ..defaults.clone() }, ": the value is NaN"),
        (Settings { initial_policy: Some(vec![7; 25]), ..defaults.clone() }, "not available"),
        (Settings { relaxation: Some(0.5), ..with(Method::RelaxedValueIteration) }, "can diverge"),
        (with(Method::Asynchronous), "`order` is required"),
        (Settings { order: Some(vec![0]), ..with(Method::Asynchronous) }, ": `order` never visits it"),
        (
            Settings { evaluator: Evaluator::Krylov, ..with(Method::ValueIteration) },
            "`evaluator` is not supported",
        ),
    ] {
        let message = solve(&mdp, OBJECTIVE, &settings).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    for discount in [-0.1, 1.0, f64::NAN] {
        assert!(matches!(solve(&mdp, Objective::Discounted(discount), &defaults), Err(Error::Settings(_))));
    }
}

#[test]
fn auto_meets_a_stopping_rule_finer_than_the_default_tolerance() {
    let mdp = generate_shaped_model(Shape::Grid, 40, false, &mut Pcg64::seed_from_u64(3));
    let settings = Settings {
        stopping_rule: Some((StoppingRule::Span, 1e-8)),
        max_iterations: Some(30),
        ..Settings::default()
    };
    let solution = solve(&mdp, Objective::Discounted(0.99), &settings).unwrap();
    assert!(solution.certificate.policy_loss_bound < 1e-8);
}
