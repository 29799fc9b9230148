//! Small models that expose common solver bugs.

mod common;

use certmdp::{
    Builder, Error, Matrix, Mdp, Method, Model, ModelError, Objective, Options, Pairs, Sense, Settings,
    Solution, Step, Stop, explore, solve,
};
use rand::SeedableRng;

fn build_dense_model(n_actions: usize, rows: &[f64], rewards: &[f64]) -> Result<Mdp, ModelError> {
    Mdp::from_arrays(n_actions, Matrix::Dense(rows), rewards, Options::default())
}

/// Solves with every method, checks each solution against `values`, and returns the solutions.
fn assert_all_methods_solve(mdp: &Mdp, discount: f64, values: &[f64], tolerance: f64) -> Vec<Solution> {
    let check = |&method| {
        let settings = common::generate_settings(method, mdp, &mut rand_pcg::Pcg64::seed_from_u64(0));
        let solution = solve(mdp, Objective::Discounted(discount), &settings)
            .unwrap_or_else(|error| panic!("{method}: {error}"));
        assert!(solution.certificate.error_bound <= 1e-6, "{method}");
        for (state, value) in values.iter().enumerate() {
            assert!(
                (solution.values[state] - value).abs() <= solution.certificate.error_bound + tolerance,
                "{method}: {:?}",
                solution.values
            );
        }
        solution
    };
    Method::ALL.iter().map(check).collect()
}

#[test]
fn span_termination_includes_the_final_shift() {
    assert_all_methods_solve(
        &build_dense_model(1, &[0.75, 0.25, 0.25, 0.75], &[1.0, 2.0]).unwrap(),
        0.99,
        &[149.009901, 150.990099],
        1e-6,
    );
}

#[test]
fn iteration_limit_is_not_reported_as_convergence() {
    assert_all_methods_solve(&build_dense_model(1, &[1.0], &[1.0]).unwrap(), 0.99, &[100.0], 1e-12);
    let disconnected = build_dense_model(1, &[1.0, 0.0, 0.0, 1.0], &[1.0, 0.0]).unwrap();
    let settings = Settings { max_iterations: Some(10), ..Settings::with_method(Method::ValueIteration) };
    let Err(Error::NotConverged(best)) = solve(&disconnected, Objective::Discounted(0.99), &settings) else {
        panic!("converged")
    };
    assert_eq!((best.stop, best.iterations), (Stop::IterationLimit, 10));
    assert!(best.certificate.lower[0] < 100.0 && 99.999 < best.certificate.upper[0]);
}

#[test]
fn rewards_are_in_state_major_order() {
    let self_loops = [1., 0., 0., 1., 0., 0., 0., 1., 0., 0., 1., 0., 0., 0., 1., 0., 0., 1.];
    let solutions = assert_all_methods_solve(
        &build_dense_model(2, &self_loops, &[1., 2., 4., 3., 5., 6.]).unwrap(),
        0.5,
        &[4.0, 8.0, 12.0],
        0.0,
    );
    assert!(solutions.iter().all(|solution| solution.policy == [1, 0, 1]));
}

#[test]
fn zero_span_and_zero_discount() {
    assert_all_methods_solve(
        &build_dense_model(1, &[0.5; 4], &[1.0, 1.0]).unwrap(),
        0.9,
        &[10.0, 10.0],
        1e-14,
    );
    assert_all_methods_solve(
        &build_dense_model(2, &[0.5; 8], &[1.0, 3.0, -2.0, -7.0]).unwrap(),
        0.0,
        &[3.0, -2.0],
        0.0,
    );
    assert_all_methods_solve(
        &build_dense_model(2, &[0.5; 8], &[0.0, -1.0, 0.0, -1.0]).unwrap(),
        0.9,
        &[0.0, 0.0],
        0.0,
    );
}

#[test]
fn ties_do_not_make_policy_iteration_cycle() {
    let mdp = build_dense_model(2, &[0.1, 0.9, 0.2, 0.8, 0.1, 0.9, 0.2, 0.8], &[1.0; 4]).unwrap();
    assert_all_methods_solve(&mdp, 0.9, &[10.0, 10.0], 1e-14);
    let settings =
        Settings { initial_policy: Some(vec![1, 0]), ..Settings::with_method(Method::PolicyIteration) };
    let solution = solve(&mdp, Objective::Discounted(0.9), &settings).unwrap();
    assert_eq!((solution.iterations, solution.policy), (1, vec![1, 0]));
}

#[test]
fn rewards_one_float32_ulp_apart_are_distinguished() {
    let reward = f64::from(1.0 + f32::EPSILON);
    let solutions = assert_all_methods_solve(
        &build_dense_model(2, &[1.0, 1.0], &[1.0, reward]).unwrap(),
        0.99,
        &[100.0 * reward],
        1e-12,
    );
    assert!(solutions.iter().all(|solution| solution.policy == [1]));
}

#[test]
fn nan_and_overflow_are_errors() {
    assert!(
        build_dense_model(1, &[1.0], &[f64::NAN])
            .unwrap_err()
            .message
            .starts_with("state 0, action 0: the reward is NaN")
    );
    assert!(
        build_dense_model(1, &[f64::NAN], &[1.0])
            .unwrap_err()
            .message
            .contains("probability of next state 0 is NaN")
    );
    let huge = build_dense_model(1, &[1.0], &[1e308]).unwrap();
    assert!(matches!(
        solve(&huge, Objective::Discounted(0.9), &Settings::default()),
        Err(Error::Overflow { .. })
    ));
}

#[test]
fn large_penalty_does_not_widen_the_bounds() {
    for penalty in [-1e9, -1e15, -1e300, f64::MIN] {
        assert_all_methods_solve(
            &build_dense_model(2, &[1.0, 1.0], &[1.0, penalty]).unwrap(),
            0.99,
            &[100.0],
            1e-12,
        );
    }
}

#[test]
fn row_sums_within_tolerance_are_normalized() {
    let mdp = build_dense_model(1, &[f64::from(1.0_f32 / 3.0); 9], &[1.0; 3]).unwrap();
    assert_all_methods_solve(&mdp, 0.999999, &[999_999.999_97; 3], 1e-5);
}

#[test]
fn row_sums_outside_tolerance_are_rejected() {
    let error = build_dense_model(1, &[0.5, 0.5, 0.6, 0.6], &[0.0; 2]).unwrap_err();
    assert_eq!((error.state, error.action), (Some(1), Some(0)));
    assert!(
        error.message.contains("sum to 1.2,")
            && error.message.contains("rates")
            && error.message.parameters().next().is_none()
    );
    let rounded = build_dense_model(1, &[0.5, 0.49, 0.5, 0.5], &[0.0; 2]).unwrap_err();
    assert!(rounded.message.parameters().eq([certmdp::Parameter::Normalize]));
}

#[test]
fn a_repeated_pair_and_a_state_without_actions_are_named() {
    let build = |n_states, states: &[usize]| {
        let (actions, rewards, rows) = (
            vec![0; states.len()],
            vec![0.0; states.len()],
            vec![1.0 / n_states as f64; n_states * states.len()],
        );
        let transitions = Matrix::Dense(&rows);
        let pairs = Pairs {
            n_states,
            states: states.into(),
            actions: actions[..].into(),
            rewards: &rewards,
            transitions,
            rows: None,
            available: None,
        };
        Mdp::from_pairs(&pairs, Options::default()).unwrap_err().message
    };
    assert!(build(2, &[1, 0, 1]).starts_with("state 1, action 0: this pair is given twice"));
    assert!(build(3, &[0, 1]).starts_with("state 2: it has no available action"));
}

#[test]
fn unavailable_actions_are_never_chosen() {
    assert_all_methods_solve(&build_dense_model(2, &[0.0, 1.0], &[5.0, -1.0]).unwrap(), 0.9, &[-10.0], 1e-14);
    assert_all_methods_solve(
        &build_dense_model(2, &[1.0, 1.0], &[f64::NEG_INFINITY, -1.0]).unwrap(),
        0.9,
        &[-10.0],
        1e-14,
    );
    assert!(
        build_dense_model(2, &[0.0, 1.0], &[5.0, f64::NEG_INFINITY])
            .unwrap_err()
            .message
            .contains("no available action")
    );
}

#[test]
fn sparse_input_stays_sparse() {
    let n = 200_000;
    let (numbers, ones): (Vec<usize>, _) = ((0..=n).collect(), vec![1.0; n]);
    let identity = Matrix::Sparse { starts: numbers[..].into(), columns: numbers[..n].into(), values: &ones };
    let mdp = Mdp::from_arrays(1, identity, &ones, Options::default()).unwrap();
    assert!(mdp.bytes() < 50 * n);
    let solution = solve(&mdp, Objective::Discounted(0.9), &Settings::default()).unwrap();
    assert!(solution.values.iter().all(|value| (value - 10.0).abs() < 1e-12));
}

#[test]
fn rewards_may_depend_on_the_next_state() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.terminal(1).pair(0, 0).paid_outcome(1, 0.25, 4.0).paid_outcome(1, 0.75, -2.0);
    assert_all_methods_solve(&builder.build().unwrap(), 0.9, &[-0.5, 0.0], 0.0);
}

#[test]
fn terminal_states_have_zero_value() {
    struct ConstantReward;
    impl Model for ConstantReward {
        type State = bool;
        type Action = ();
        fn actions(&self, _: &bool) -> impl IntoIterator<Item = ()> {
            [()]
        }
        fn step(&self, ended: &bool, (): &(), step: &mut Step<bool>) {
            assert!(!ended);
            step.reward(2.0).outcome(true, 1.0);
        }
        fn is_terminal(&self, ended: &bool) -> bool {
            *ended
        }
    }
    for solution in
        assert_all_methods_solve(&explore(&ConstantReward, [false], 10).unwrap().mdp, 0.9, &[2.0, 0.0], 0.0)
    {
        let certificate = &solution.certificate;
        assert_eq!(
            (solution.values[1], certificate.lower[1], certificate.upper[1], solution.action(1)),
            (0.0, 0.0, 0.0, None)
        );
    }
}

#[test]
fn large_initial_values_do_not_affect_the_solution() {
    let mdp = build_dense_model(2, &[1.0, 1.0], &[1.0, -1e100]).unwrap();
    for &method in Method::ALL {
        let cold = common::generate_settings(method, &mdp, &mut rand_pcg::Pcg64::seed_from_u64(0));
        for settings in [
            Settings { initial_values: Some(vec![1.234e50]), ..cold.clone() },
            Settings { initial_policy: Some(vec![1]), ..cold },
        ] {
            let solution = solve(&mdp, Objective::Discounted(0.99), &settings).unwrap();
            assert!(
                (solution.values[0] - 100.0).abs() <= 1e-6 && solution.certificate.error_bound <= 1e-6,
                "{method}"
            );
        }
    }
}

#[test]
fn randomized_policy_evaluation_loses_no_accuracy() {
    let evaluate = |mdp: &Mdp, policy: &[(usize, usize, f64)], discount| {
        certmdp::evaluate(
            mdp,
            certmdp::Policy::Randomized(policy),
            Objective::Discounted(discount),
            &Settings::default(),
        )
        .unwrap()
        .certificate
    };
    let disconnected =
        build_dense_model(2, &[1., 0., 1., 0., 0., 1., 0., 1.], &[0.0, 0.0, 1.0, 1.0]).unwrap();
    let bounds = evaluate(&disconnected, &[(0, 0, 0.5), (0, 1, 0.5), (1, 0, 1.0)], 1.0 - 1e-9);
    assert!((-1e-6..=0.0).contains(&bounds.lower[0]) && (0.0..=1e-6).contains(&bounds.upper[0]));

    let bounds = evaluate(
        &build_dense_model(2, &[1.0, 1.0], &[0.0, -1e300]).unwrap(),
        &[(0, 0, 0.999995), (0, 1, 1e-320)],
        0.5,
    );
    let exact_value =
        common::exact(2e-320) * common::exact(-1e300) / (common::exact(0.999995) + common::exact(1e-320));
    assert!(common::exact(bounds.lower[0]) <= exact_value && exact_value <= common::exact(bounds.upper[0]));
}
