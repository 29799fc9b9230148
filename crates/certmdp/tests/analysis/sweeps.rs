use super::*;

/// A reward of 3 after two steps, or of 10 after five. A third action always ties with the first.
fn build_two_path_model() -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    for (action, next) in [1, 3, 1].into_iter().enumerate() {
        builder.pair(0, action).outcome(next, 1.0);
    }
    for (state, next, reward) in
        [(1, 2, 0.0), (2, 8, 3.0), (3, 4, 0.0), (4, 5, 0.0), (5, 6, 0.0), (6, 7, 0.0), (7, 8, 10.0)]
    {
        builder.pair(state, 0).reward(reward).outcome(next, 1.0);
    }
    builder.terminal(8);
    builder.build().unwrap()
}

fn describe_flip(flip: &Flip) -> Vec<String> {
    flip.changes.iter().map(|Change { state, before, after }| format!("{state}: {before} {after}")).collect()
}

/// One decision among `rewards`. With `has_self_loop`, the last action is a self-loop.
fn build_one_decision_model(rewards: &[f64], has_self_loop: bool) -> Result<(Mdp, Objective), AnalysisError> {
    let mut builder = Builder::new(Sense::Maximize);
    for (action, &reward) in rewards.iter().enumerate() {
        builder
            .pair(0, action)
            .reward(reward)
            .outcome(usize::from(!has_self_loop || action + 1 < rewards.len()), 1.0);
    }
    builder.terminal(1);
    Ok((builder.build()?, if has_self_loop { Objective::Total } else { Objective::Discounted(0.5) }))
}

#[test]
fn two_path_model_flips_at_the_cube_root() {
    let result = sweep_discounts(
        &build_two_path_model(),
        &evenly_spaced(0.1, 0.9, 9),
        Refinement::default(),
        &get_default_settings(),
    )
    .unwrap();
    let [flip] = &result.flips[..] else { panic!("{:?}", result.flips) };
    assert_close(&[flip.low, flip.high], &[0.6694329500821695; 2], 1e-9);
    assert_eq!((describe_flip(flip), result.points[2].parameter), (vec!["0: 0 1".into()], 0.3));
}

#[test]
fn flips_between_two_values_are_separated_up_to_the_limit() {
    let build = |x: f64| build_one_decision_model(&[0.0, x - 1.0, 2.0 * x - 3.0], false);
    let flips = sweep(&[0.0, 5.0], Refinement::default(), &get_default_settings(), build).unwrap().flips;
    assert_close(&flips.iter().map(|flip| flip.high).collect::<Vec<_>>(), &[1.0, 2.0], 1e-8);
    let wide = sweep(
        &[0.0, 5.0],
        Refinement { most_flips: 0, ..Refinement::default() },
        &get_default_settings(),
        build,
    )
    .unwrap()
    .flips;
    assert_eq!((wide[0].low, wide[0].high, describe_flip(&wide[0])), (0.0, 5.0, vec!["0: 0 2".into()]));
    assert_error(
        sweep(&[1.0, 0.0], Refinement::default(), &get_default_settings(), build),
        "increasing order",
    );
}

#[test]
fn a_loop_that_ties_in_one_step_is_not_kept() {
    let flips = sweep(&[-1.0, 2.0], Refinement::default(), &get_default_settings(), |x| {
        build_one_decision_model(&[x, 0.0], true)
    })
    .unwrap()
    .flips;
    assert_close(&flips.iter().map(|flip| flip.high).collect::<Vec<_>>(), &[0.0], 1e-6);
}

#[test]
fn models_of_different_sizes_are_matched_by_name() {
    let build = |cap: f64| {
        assert_eq!(cap.fract(), 0.0);
        Ok::<_, AnalysisError>((
            Scheduler { batch_cap: cap as usize, ..Scheduler::default() }.build()?,
            Objective::Discounted(0.99),
        ))
    };
    let flips = sweep(
        &[1.0, 4.0],
        Refinement { whole: true, ..Refinement::default() },
        &get_default_settings(),
        build,
    )
    .unwrap()
    .flips;
    assert_eq!((flips[0].low, flips[0].high), (1.0, 2.0));
    assert!(describe_flip(&flips[0]).contains(&"(1, 1): decode prefill".into()));
}

/// The flips between 0 and 1, and the number of solves that refined them.
fn refine_flips(build: impl Fn(f64) -> Result<(Mdp, Objective), AnalysisError>) -> (Vec<Flip>, usize) {
    let mut solve_count = 0;
    let result = sweep(&[0.0, 1.0], Refinement::default(), &get_default_settings(), |x| {
        solve_count += 1;
        build(x)
    });
    let flips = result.unwrap().flips;
    assert!(flips.iter().all(|flip| flip.high - flip.low <= 1e-9));
    (flips, solve_count - 2)
}

#[test]
fn smooth_flips_take_a_few_solves_each() {
    // Action k is better than action k - 1 above the cube root of k / 10.
    let reward = |x: f64, k: f64| k * x.powi(3) - k * (k + 1.0) / 20.0;
    let (flips, solve_count) =
        refine_flips(|x| build_one_decision_model(&[0.0, 1.0, 2.0, 3.0, 4.0].map(|k| reward(x, k)), false));
    assert_eq!(flips.len(), 4);
    for (flip, k) in flips.iter().zip(1..) {
        assert!((flip.low..=flip.high).contains(&(f64::from(k) / 10.0).cbrt()), "{flip:?}");
    }
    assert!(solve_count <= 4 * 8, "{solve_count}");
}

#[test]
fn jumps_kinks_and_long_ties_cost_little_more_than_bisection() {
    let rewards: [fn(f64) -> f64; 4] = [
        |x| if x > 0.3 { 1e-3 } else { -5.0 },
        |x| (x - 0.3) * if x > 0.3 { 1e6 } else { 1.0 },
        |x| (x - 0.3).max(0.0),
        |x| (x - 0.3).max(0.0) + (x - 0.1).min(0.0),
    ];
    for reward in rewards {
        let (flips, solve_count) = refine_flips(|x| build_one_decision_model(&[0.0, reward(x)], false));
        assert_close(&Vec::from_iter(flips.iter().map(|flip| flip.high)), &[0.3], 1.1e-9);
        assert!(solve_count <= 40, "{solve_count}");
    }
}
