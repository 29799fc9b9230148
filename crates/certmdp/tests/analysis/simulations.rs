use super::*;

const OPTIMAL_RULE: Rule = Rule::Stationary(Policy::Deterministic(&[0, 1]));

fn build_episodes() -> Episodes {
    Episodes { count: 20_003, start: vec![(0, 1.0)], ..Episodes::default() }
}

#[track_caller]
fn assert_estimates(mdp: &Mdp, rule: Rule, episodes: &Episodes, exact: f64) -> Estimate {
    let estimate = simulate(mdp, &[rule], episodes, &get_default_settings()).unwrap()[0].estimates()[0];
    assert!((estimate.mean - exact).abs() < 4.0 * estimate.standard_error, "{estimate:?} for {exact}");
    assert!(estimate.standard_error < 0.01 * exact);
    estimate
}

#[test]
fn discounting_and_geometric_stopping_estimate_the_same_value() {
    let discounted = Episodes { discount: 0.9, ..build_episodes() };
    let weighted = assert_estimates(&build_drone(), OPTIMAL_RULE, &discounted, 4100.0 / 59.0);
    let stopped = assert_estimates(
        &build_drone(),
        OPTIMAL_RULE,
        &Episodes { geometric: true, ..discounted.clone() },
        4100.0 / 59.0,
    );
    assert!(stopped.standard_error > 3.0 * weighted.standard_error);
    assert_estimates(
        &build_drone(),
        Policy::Randomized(&[(0, 0, 0.5), (0, 1, 0.5), (1, 1, 1.0)]).into(),
        &discounted,
        41.0,
    );
}

#[test]
fn simulation_estimates_the_value_of_a_staged_policy() {
    let best = certmdp::solve(
        &build_drone(),
        Objective::Horizon { stages: 70, discount: 1.0 },
        &get_default_settings(),
    )
    .unwrap();
    assert_estimates(
        &build_drone(),
        (&best).into(),
        &Episodes { steps: Some(70), ..build_episodes() },
        best.values[0],
    );
    assert_estimates(
        &build_drone(),
        Rule::Staged(&[1, 1, 0, 0, 0, 0]),
        &Episodes { steps: Some(3), ..build_episodes() },
        13.6,
    );
}

#[test]
fn undiscounted_episodes_must_terminate() {
    let estimate =
        assert_estimates(&build_drone().until(&[1]).unwrap(), OPTIMAL_RULE, &build_episodes(), 25.0);
    assert_close(&[estimate.standard_error * 20_003f64.sqrt()], &[10.0 * 0.6f64.sqrt() / 0.4], 0.6);
    assert_error(
        simulate(&build_drone(), &[OPTIMAL_RULE], &build_episodes(), &get_default_settings()),
        "state High never ends",
    );
}

#[test]
fn episode_depends_only_on_its_seed_and_index() {
    let episodes = Episodes { discount: 0.98, geometric: true, paths: 20, ..build_episodes() };
    let run = |episodes: &Episodes, threads| {
        simulate(&build_drone(), &[OPTIMAL_RULE], episodes, &Settings { threads, ..get_default_settings() })
            .unwrap()
            .remove(0)
    };
    let sample = run(&episodes, None);
    assert_eq!(sample, run(&episodes, Some(1)));
    assert_eq!(sample.totals[0][..3], run(&Episodes { count: 3, ..episodes.clone() }, None).totals[0]);
    assert_ne!(sample.totals, run(&Episodes { seed: 1, ..episodes }, None).totals);
    for (path, total) in sample.paths.iter().zip(&sample.totals[0]) {
        assert_eq!((path.amounts.iter().sum::<f64>(), path.states.len()), (*total, path.actions.len() + 1));
    }
}

#[test]
fn every_policy_of_the_scheduler_sees_the_same_requests() {
    let server = Scheduler { queue_cap: 2, ..Scheduler::default() }.build().unwrap();
    let policies = [[0, 1, 2], [1, 0, 2], [2, 0, 1]].map(|order| priority(&server, &order).unwrap());
    let rules = policies.each_ref().map(|policy| Policy::Deterministic(policy).into());
    let episodes = Episodes { count: 30, steps: Some(300), paths: 30, ..Episodes::default() };
    // Each arrival is queued, replaces a completed request, or is dropped.
    let arrivals = |path: &Path| -> Vec<f64> {
        let present = |state: u32| f64::from(state / 7 + state % 7);
        let periods = path.states.array_windows().zip(path.amounts.chunks(5));
        periods.map(|(&[from, to], amounts)| present(to) - present(from) + amounts[2] + amounts[3]).collect()
    };
    let samples = simulate(&server, &rules, &episodes, &get_default_settings()).unwrap();
    let requests: Vec<Vec<f64>> =
        samples.iter().map(|sample| sample.paths.iter().flat_map(arrivals).collect()).collect();
    assert!(requests[0] == requests[1] && requests[0] == requests[2] && samples[0].paths != samples[1].paths);
    assert_close(&[requests[0].iter().sum::<f64>() / 9000.0], &[0.0706], 0.01);
}

#[test]
fn endless_simulation_is_interrupted_and_invalid_options_are_rejected() {
    let endless = Episodes { steps: Some(usize::MAX), ..build_episodes() };
    assert!(matches!(
        simulate(&build_drone(), &[OPTIMAL_RULE], &endless, &get_interrupting_settings()),
        Err(AnalysisError::Stopped(Stop::Interrupted))
    ));
    for (episodes, message) in [
        (Episodes { count: 0, ..build_episodes() }, "at least one episode"),
        (Episodes { count: usize::MAX, ..build_episodes() }, "fewer episodes"),
        (Episodes { geometric: true, ..build_episodes() }, "needs a discount"),
        (Episodes { discount: 1.5, ..build_episodes() }, "not 1.5"),
    ] {
        assert_error(simulate(&build_drone(), &[OPTIMAL_RULE], &episodes, &get_default_settings()), message);
    }
}

#[test]
fn interleaved_episodes_match_single_paths() {
    let (mut builder, n_states) = (Builder::new(Sense::Maximize), 25_000);
    for state in 0..n_states {
        let mut pair = builder.pair(state, 0);
        pair.reward(state as f64);
        for (factor, p) in [(3, 0.01), (7, 0.02), (11, 0.97)] {
            pair.outcome((factor * state + factor) % n_states, p);
        }
    }
    let (mdp, policy) = (builder.build().unwrap(), vec![0; n_states]);
    let episodes = Episodes { count: 75, paths: 75, discount: 0.99, geometric: true, ..build_episodes() };
    let sample = simulate(&mdp, &[Policy::Deterministic(&policy).into()], &episodes, &get_default_settings())
        .unwrap()
        .remove(0);
    let path_totals: Vec<f64> = sample.paths.iter().map(|path| path.amounts.iter().sum()).collect();
    assert_eq!(sample.totals[0], path_totals);
}
