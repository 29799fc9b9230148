use certmdp::examples::BridgeDeck;

use super::*;

#[test]
fn base_case() {
    let mdp = BridgeDeck::default().build().unwrap();
    let expected = parse_numbers(
        "1864.442895198078 1993.715034169558 2393.715034169558 2870.565389082465 3330.108355443388 4130.108355443387",
    );
    assert_close(&solve_to_1e_11(&mdp).values, &expected, 2e-11);
    let rounds = run_policy_iteration(&mdp);
    assert_eq!(rounds.iterations, 3);
    assert_close(&rounds.iterates[2].values, &expected, 1e-10);

    // The second threshold is the one that the policy-loss rule derives from the first.
    for (rule, threshold) in [(StoppingRule::PolicyLoss, 1e-6), (StoppingRule::Residual, 1e-6 * 0.03 / 1.94)]
    {
        let solution = solve(&mdp, &settings_with_rule(Method::ValueIteration, rule, threshold));
        assert_eq!(solution.iterations, 728);
        assert_close(&solution.values, &expected, 0.5e-6);
    }
}

#[test]
fn higher_failure_cost_causes_earlier_repair() {
    let policies = [2.0, 5.0, 10.0, 20.0, 40.0].map(|failure_multiple| {
        let mdp = BridgeDeck { failure_multiple, ..BridgeDeck::default() }.build().unwrap();
        format_policy(&solve_tightly(&mdp).policy, "0123")
    });
    assert_eq!(policies, ["000000", "001102", "001112", "001112", "001213"]);
}
