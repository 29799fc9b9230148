use super::*;

#[track_caller]
fn assert_losses_sum_to_gap(mdp: &Mdp, policy: Policy, objective: Objective) -> Comparison {
    let comparison = compare(mdp, &[policy], objective, &[(0, 1.0)], None, &get_default_settings()).unwrap();
    let [optimal, assessment] = &comparison.assessments[..] else { panic!() };
    assert!(optimal.differences.is_empty() && optimal.largest_gap == 0.0 && assessment.gap > 1e-3);
    assert_close(
        &[assessment.differences.iter().map(|difference| difference.loss).sum()],
        &[assessment.gap],
        1e-5,
    );
    assert!(assessment.differences.is_sorted_by(|a, b| a.loss >= b.loss));
    comparison
}

#[test]
fn losses_add_up_to_the_gap_under_every_criterion() {
    let server = Scheduler::default().build().unwrap();
    let decode_first = priority(&server, &[1, 0, 2]).unwrap();
    let (horizon, until_busy) =
        (|discount| Objective::Horizon { stages: 40, discount }, server.until(&[14, 15]).unwrap());
    for (mdp, objective) in [
        (&server, Objective::Discounted(0.99)),
        (&server, horizon(1.0)),
        (&server, horizon(0.95)),
        (&server, Objective::Average),
        (&until_busy, Objective::Total),
    ] {
        for assessment in
            assert_losses_sum_to_gap(mdp, Policy::Deterministic(&decode_first), objective).assessments
        {
            assert_close(&assessment.totals[..1], &[assessment.value], 1e-5);
        }
    }
}

#[test]
fn losses_of_a_randomized_policy_sum_to_the_gap() {
    let randomized_policy = [(0, 0, 0.5), (0, 1, 0.5), (1, 1, 1.0)];
    let comparison = assert_losses_sum_to_gap(
        &build_drone(),
        Policy::Randomized(&randomized_policy),
        Objective::Discounted(0.9),
    );
    let Assessment { value, differences, .. } = &comparison.assessments[1];
    assert_close(&[*value], &[41.0], 1e-6);
    assert_eq!((differences.len(), differences[0].action, differences[0].optimal_action), (1, 1, 0));
}

#[test]
fn gain_loss_is_attributed_to_the_transient_state() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).outcome(1, 1.0);
    builder.pair(0, 1).reward(100.0).outcome(0, 0.5).outcome(2, 0.5);
    builder.pair(1, 0).reward(3.0).outcome(1, 1.0);
    builder.pair(2, 0).reward(1.0).outcome(2, 1.0);
    let comparison = assert_losses_sum_to_gap(
        &builder.build().unwrap(),
        Policy::Deterministic(&[1, 0, 0]),
        Objective::Average,
    );
    assert_close(&[comparison.assessments[1].gap], &[2.0], 1e-6);
}

#[test]
fn a_priority_list_must_cover_every_state() {
    assert_error(priority(&Scheduler::default().build().unwrap(), &[0, 1]), "state (0, 0): no action");
}

#[test]
fn forecast_propagates_counts() {
    let policy = Policy::Deterministic(&[0, 1]).into();
    let fleet =
        forecast(&build_drone(), policy, &[(0, 200.0), (1, 100.0)], 2, 0.5, true, &get_default_settings())
            .unwrap();
    assert_close(&fleet.states, &[200.0, 100.0, 200.0, 100.0, 200.0, 100.0], 1e-12);
    let fleet =
        forecast(&build_drone(), policy, &[(1, 100.0)], 2, 0.5, true, &get_default_settings()).unwrap();
    assert_close(&fleet.states, &[0.0, 100.0, 80.0, 20.0, 64.0, 36.0], 1e-12);
    assert_close(&fleet.actions, &[0.0, 100.0, 80.0, 20.0], 1e-12);
    assert_close(
        &[fleet.amounts, fleet.totals, fleet.discounted_totals].concat(),
        &[0.0, 800.0, 800.0, 400.0],
        1e-12,
    );
    assert_error(
        forecast(&build_drone(), policy, &[(1, 1.0)], usize::MAX, 1.0, true, &get_default_settings()),
        "fewer periods",
    );
    assert_error(
        forecast(&build_drone(), Rule::Staged(&[0, 1]), &[(1, 1.0)], 2, 1.0, true, &get_default_settings()),
        "ends after 1",
    );
}
