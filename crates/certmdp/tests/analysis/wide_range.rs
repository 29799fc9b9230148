//! A huge value in one state does not affect the analysis of the other states.

use super::*;

const PENALTY: f64 = -1e20;

#[test]
fn sweep_finds_the_values_and_the_flip_beside_a_huge_value() {
    // State 0 earns 1 now, or enters a cycle that pays 3 in every second period: 3 g / (1 - g^2).
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1.0).outcome(4, 1.0);
    builder.pair(0, 1).outcome(1, 1.0);
    builder.pair(1, 0).reward(3.0).outcome(2, 1.0);
    builder.pair(2, 0).outcome(1, 1.0);
    builder.pair(3, 0).reward(PENALTY).outcome(3, 1.0);
    builder.terminal(4);
    let mdp = builder.build().unwrap().with_start(&[(0, 1.0)]).unwrap();
    let result = sweep_discounts(&mdp, &[0.1, 0.9], Refinement::default(), &Settings::default()).unwrap();
    assert_close(&[result.points[0].value, result.points[1].value], &[1.0, 2.7 / 0.19], 2e-5);
    let [flip] = &result.flips[..] else { panic!("{:?}", result.flips) };
    assert_close(&[flip.low, flip.high], &[(13f64.sqrt() - 3.0) / 2.0; 2], 1e-5);
}

#[test]
fn loss_of_gain_is_detected_beside_a_huge_gain() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).outcome(1, 1.0);
    builder.pair(0, 1).reward(100.0).outcome(2, 1.0);
    builder.pair(1, 0).reward(3.0).outcome(1, 1.0);
    builder.pair(2, 0).reward(1.0).outcome(2, 1.0);
    builder.pair(3, 0).reward(PENALTY).outcome(3, 0.3).outcome(4, 0.7);
    builder.pair(4, 0).outcome(3, 1.0);
    let (mdp, policies) = (builder.build().unwrap(), [Policy::Deterministic(&[1, 0, 0, 0, 0])]);
    let comparison =
        compare(&mdp, &policies, Objective::Average, &[(0, 1.0)], None, &Settings::default()).unwrap();
    let assessment = &comparison.assessments[1];
    assert!(assessment.error_bound > 1.0 && assessment.error_bounds[0] < 1e-6);
    assert_close(&[assessment.gap, assessment.differences[0].loss], &[2.0, 2.0], 1e-5);
    assert_eq!(comparison.optimum.advantages(&mdp, 0).unwrap()[..2], [0.0, f64::NEG_INFINITY]);
}
