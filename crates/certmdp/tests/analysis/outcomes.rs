use certmdp::examples::{Forest, Garnet};
use certmdp::{Model, Outcomes, Step, explore};

use super::*;

fn list_outcomes(mdp: &Mdp, pair: usize) -> Vec<(usize, f64, Vec<f64>)> {
    let mut outcomes = Vec::new();
    mdp.for_each_outcome(pair, |next, p, amounts| outcomes.push((next, p, amounts.to_vec())));
    outcomes
}

/// Its pairs are given out of order, and only the second has outcomes that differ.
fn build_gamble() -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(1, 0).reward(7.0).outcome(1, 0.5).outcome(0, 0.5);
    let wins = builder.add_measure("wins");
    builder.pair(0, 0).reward(1.0).paid_outcome(1, 0.25, 4.0).outcome_measure(wins, 1.0).outcome(1, 0.75);
    builder.build().unwrap()
}

#[test]
fn outcomes_keep_their_order_and_amounts_through_derived_models() {
    let (mdp, bet) = (build_gamble(), [(1, 0.25, vec![5.0, 1.0]), (1, 0.75, vec![1.0, 0.0])]);
    assert_eq!((mdp.reward(0), mdp.measures()[0].amounts[0], mdp.outcomes(0).count()), (2.0, 0.25, 1));
    assert_eq!(list_outcomes(&mdp, 0), bet);
    assert_eq!(list_outcomes(&mdp, 1), [(1, 0.5, vec![7.0, 0.0]), (0, 0.5, vec![7.0, 0.0])]);
    let stopped = mdp.until(&[1]).unwrap();
    assert_eq!(
        (list_outcomes(&stopped, 0), list_outcomes(&stopped, 1)),
        (bet.to_vec(), vec![(1, 1.0, vec![0.0, 0.0])])
    );
    let repriced = mdp.with_rewards(&[0.0, 9.0], Sense::Minimize).unwrap();
    assert_eq!(list_outcomes(&repriced, 0), [(1, 0.25, vec![9.0, 1.0]), (1, 0.75, vec![9.0, 0.0])]);
}

#[test]
fn models_without_outcome_amounts_store_no_outcomes() {
    assert_eq!(Forest::default().build().unwrap().unmerged_outcomes(), None);
    assert_eq!(Garnet::default().build().unwrap().unmerged_outcomes(), None);
}

#[test]
fn given_outcomes_must_add_up_to_the_model() {
    let (mdp, outcomes) = (build_gamble(), build_gamble().unmerged_outcomes().unwrap());
    assert_eq!(mdp.with_outcomes(outcomes.clone()).unwrap().unmerged_outcomes().as_ref(), Some(&outcomes));
    for (invalid_outcomes, message) in [
        (Outcomes { next_states: vec![1, 0, 1, 0], ..outcomes.clone() }, "state 0, action 0: the unmerged"),
        (Outcomes { next_states: vec![1, 0, 1, 9], ..outcomes.clone() }, "state 0, action 0: the unmerged"),
        (Outcomes { rewards: Some(vec![7.0, 7.0, 5.0, 2.0]), ..outcomes.clone() }, "do not add up"),
        (Outcomes { measures: vec![Some(vec![0.0; 4])], ..outcomes.clone() }, "do not add up"),
        (Outcomes { measures: Vec::new(), ..outcomes.clone() }, "0 lists of amounts"),
        (Outcomes { starts: vec![0, 2, 9], ..outcomes.clone() }, "a start for each pair"),
    ] {
        assert_error(mdp.with_outcomes(invalid_outcomes), message);
    }
}

#[test]
fn measures_of_a_zero_probability_outcome_are_dropped() {
    struct Coin;
    impl Model for Coin {
        type State = u8;
        type Action = u8;
        fn actions(&self, _: &u8) -> impl IntoIterator<Item = u8> {
            [0]
        }
        fn measures(&self) -> Vec<String> {
            vec!["heads".into()]
        }
        fn step(&self, _: &u8, _: &u8, step: &mut Step<u8>) {
            step.outcome(0, 0.5).outcome(1, 0.0).outcome_measure(0, 99.0);
            step.outcome(0, 0.5).outcome_measure(0, 1.0).measure(0, 10.0);
        }
    }
    let mdp = explore(&Coin, [0], 1).unwrap().mdp;
    assert_eq!(list_outcomes(&mdp, 0), [(0, 0.5, vec![0.0, 10.0]), (0, 0.5, vec![0.0, 11.0])]);
}
