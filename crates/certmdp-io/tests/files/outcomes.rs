//! Rewards and measures that depend on the outcome survive loading and saving, or are marked as averaged.

use certmdp::{Builder, Mdp, Sense};
use certmdp_io::{LoadOptions, SaveOptions, Target, choose_reward, read, write};

use crate::archives::build_umb_chain;
use crate::cassandra::POMDP;
use crate::pomdps::read_fully_observed;
use crate::{assert_contains_all, read_model};

/// The next state, the probability and the amount in `column` of each outcome of `pair`.
fn list_outcomes(mdp: &Mdp, pair: usize, column: usize) -> Vec<(usize, f64, f64)> {
    let mut outcomes = Vec::new();
    mdp.for_each_outcome(pair, |next, probability, amounts| {
        outcomes.push((next, probability, amounts[column]))
    });
    outcomes
}

/// A fair bet of 100 in state 1, between two terminal states. Its measures are `idle`, which is 0 like the expected
/// reward, and `wins`.
fn build_bet(losing_state: usize) -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    let [_, wins] = ["idle", "wins"].map(|name| builder.add_measure(name));
    builder.terminal(0).terminal(2);
    builder.pair(1, 0).paid_outcome(0, 0.5, 100.0).outcome_measure(wins, 1.0).paid_outcome(
        losing_state,
        0.5,
        -100.0,
    );
    builder.build().unwrap()
}

fn save_and_load(mdp: &Mdp, extension: &str) -> (Mdp, String) {
    let (mut bytes, target) = (Vec::new(), Target::of_ending(extension).ok());
    let notes = write(&mut bytes, mdp, &SaveOptions { target, ..SaveOptions::default() }).unwrap();
    (read_model(bytes).mdp, notes.join("\n"))
}

#[test]
fn cassandra_keeps_rewards_by_next_state_and_by_observation() {
    let mdp =
        read_model("values: cost states: a b actions: x T: x uniform R: x : * : a 100 R: x : b : b -100").mdp;
    assert_eq!(list_outcomes(&mdp, 0, 0), [(0, 0.5, 100.0), (1, 0.5, 0.0)]);
    assert_eq!(list_outcomes(&mdp, 1, 0), [(0, 0.5, 100.0), (1, 0.5, -100.0)]);
    let mdp = read_fully_observed(format!("{POMDP}T: x uniform O: x : * 0.25 0.75 R: x : a : b : u 8"))
        .unwrap()
        .mdp;
    assert_eq!(list_outcomes(&mdp, 0, 0), [(0, 0.5, 0.0), (1, 0.125, 8.0), (1, 0.375, 0.0)]);
}

#[test]
fn transition_rewards_in_any_order_are_added_to_state_rewards() {
    let prefix = "3 2 4\n0 0 0 0.5\n0 0 1 0.5\n1 0 0 0.5\n1 0 2 0.5\n# State rewards\n3 2\n1 1\n2 7\n\
                   # Transition rewards\n3 2 4\n";
    let mut lines = ["0 0 0 3\n", "0 0 1 3\n", "1 0 0 100\n", "1 0 2 -100\n"];
    for _ in 0..lines.len() {
        let mdp = read_model(format!("{prefix}{}", lines.concat())).mdp;
        assert_eq!(list_outcomes(&mdp, 0, 0), [(0, 0.5, 3.0), (1, 0.5, 3.0)]);
        assert_eq!(list_outcomes(&mdp, 1, 0), [(0, 0.5, 101.0), (2, 0.5, -99.0)]);
        assert_eq!(list_outcomes(&mdp, 2, 0), [(2, 1.0, 7.0)]);
        lines.rotate_left(1);
    }
}

#[test]
fn umb_keeps_branch_rewards_of_repeated_targets() {
    assert_eq!(
        list_outcomes(&read_model(build_umb_chain(|_| {})).mdp, 0, 0),
        [(1, 0.5, 6.5), (0, 0.25, -5.5), (1, 0.25, -1.5)]
    );
}

#[test]
fn rewards_that_are_constant_within_each_pair_take_no_memory() {
    let prism =
        "2 2 3\n0 0 0 0.5\n0 0 1 0.5\n1 0 1 1\n# Transition rewards\n2 2 3\n0 0 0 3\n1 0 1 1\n0 0 1 3\n";
    for text in [prism, "values: cost states: 2 actions: 1 T: 0 uniform R: 0 : 0 3 3"] {
        let mdp = read_model(text).mdp;
        assert_eq!((mdp.reward(0), mdp.unmerged_outcomes()), (3.0, None));
    }
}

#[test]
fn saving_keeps_outcomes_or_reports_that_they_were_averaged() {
    let (by_next_state, by_outcome) = (["mdp", "pomdp", "umb", "npz"], ["umb", "npz"]);
    for (losing_state, lossless_extensions) in [(2, &by_next_state[..]), (0, &by_outcome)] {
        let bet = build_bet(losing_state);
        for extension in by_next_state.into_iter().chain(["drn", "pexp"]) {
            let (copy, notes) = save_and_load(&bet, extension);
            assert_eq!(copy.reward(1), 0.0, "{extension}");
            if lossless_extensions.contains(&extension) {
                for column in 0..=copy.measures().len() {
                    assert_eq!(
                        list_outcomes(&copy, 1, column),
                        list_outcomes(&bet, 1, column),
                        "{extension}"
                    );
                }
                assert!(
                    !copy.has_averaged_outcomes() && !notes.contains("expectations"),
                    "{extension}: {notes}"
                );
            } else {
                assert!(copy.has_averaged_outcomes(), "{extension}");
                assert_contains_all(&notes, &["expectations were written"]);
            }
        }
    }
}

/// PRISM's importer requires the same reward on every transition of a choice.
#[test]
fn prism_rewards_are_constant_within_each_choice() {
    let mdp = read_model("values: reward states: 2 actions: 1 T: 0 uniform R: 0 : 0 : 1 8").mdp;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.tra");
    let notes = certmdp_io::save(&path, &mdp, &SaveOptions::default()).unwrap();
    assert_contains_all(&notes.join("\n"), &["expectations were written"]);
    let rewards = std::fs::read_to_string(path.with_extension("trew")).unwrap();
    let data_lines: Vec<_> = rewards.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(data_lines, ["2 2 2", "0 0 0 4", "0 0 1 4"]);
    assert!(certmdp_io::load(&path, &LoadOptions::default()).unwrap().mdp.has_averaged_outcomes());
}

#[test]
fn every_format_records_that_outcomes_were_averaged_earlier() {
    let averaged = build_bet(2).with_averaged_outcomes();
    for extension in ["mdp", "pomdp", "drn", "pexp", "umb", "npz"] {
        assert!(save_and_load(&averaged, extension).0.has_averaged_outcomes(), "{extension}");
    }
}

#[test]
fn a_measure_that_becomes_the_objective_keeps_its_outcomes() {
    let options = LoadOptions { reward: Some("wins".into()), ..LoadOptions::default() };
    let expected = [(0, 0.5, 1.0), (2, 0.5, 0.0)];
    assert_eq!(list_outcomes(&choose_reward(build_bet(2), &options).unwrap(), 1, 0), expected);
    for extension in ["umb", "npz"] {
        let (mut bytes, target) = (Vec::new(), Target::of_ending(extension).ok());
        write(&mut bytes, &build_bet(2), &SaveOptions { target, ..SaveOptions::default() }).unwrap();
        assert_eq!(list_outcomes(&read(&bytes[..], &options).unwrap().mdp, 1, 0), expected, "{extension}");
    }
}
