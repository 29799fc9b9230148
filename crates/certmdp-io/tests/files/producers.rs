//! What Storm and PRISM write or accept, and what the UMB specification allows.

use certmdp_io::{LoadOptions, Loaded, load, load_part, read};
use serde_json::json;

use crate::archives::{build_tar, build_umb_chain};
use crate::model_checkers::{DRN, PEXP};
use crate::pomdps::read_fully_observed;
use crate::{assert_contains_all, read_error_message, read_model};

fn read_reward_model(input: impl AsRef<[u8]>, name: &str) -> Result<Loaded, String> {
    let options = LoadOptions { reward: Some(name.into()), ..LoadOptions::default() };
    read(input.as_ref(), &options).map_err(|error| error.to_string())
}

fn format_drn(names: &str, rewards: &str) -> String {
    format!(
        "@type: MDP\n@reward_models\n{names}\n@nr_states\n1\n@model\nstate 0\naction a [{rewards}]\n0 : 1\n"
    )
}

#[test]
fn drn_reward_names_match_their_columns_or_are_not_used() {
    for (names, rewards, name) in [
        (" time ", "1, 2, 3", "time"),
        (" time ", "1, 2", "time"),
        ("time ", "2, 1", "time"),
        ("wear  time", "1, 3, 2", "time"),
        ("fuel use ", "2", "fuel use"),
        ("wear fuel use time ", "5, 1, 2", "rew2"),
    ] {
        assert_eq!(
            read_reward_model(format_drn(names, rewards), name).unwrap().mdp.reward(0),
            2.0,
            "{names:?}"
        );
    }
    let error = read_reward_model(format_drn("wear fuel use time ", "5, 1, 2"), "time").unwrap_err();
    assert_contains_all(&error, &["no reward model \"time\""]);
}

#[test]
fn a_true_boolean_may_be_an_empty_item() {
    let text = DRN.replace("[!on\t& x=4]", "[\t& x=4\t& ]").replace("[on\t& x=-1]", "[!on\t& x=-1\t& ]");
    let mdp = read_reward_model(text.replace("[on\t& x=0]", "[\t& x=0\t& ]"), "time").unwrap().mdp;
    let coordinates = mdp.labels().coordinates.as_ref().unwrap();
    assert_eq!(
        (coordinates.axes.join(" "), &coordinates.values[..]),
        ("on x".into(), &[1, 4, 0, -1, 1, 0][..])
    );
}

#[test]
fn only_the_objective_must_be_finite() {
    let prism = format!("{PEXP}# Reward structure \"energy\"\n# State rewards\n3 1\n0 Infinity\n");
    for (text, expected) in [(prism, 7.0), (DRN.replace("[2, 0.5]", "[2, inf]"), 3.0)] {
        let loaded = read_reward_model(&text, "time").unwrap();
        assert_eq!((loaded.mdp.reward(0), loaded.mdp.measures().len()), (expected, 1));
        assert_contains_all(&loaded.notes[0], &["\"energy\" is not finite"]);
        assert_contains_all(
            &read_reward_model(&text, "energy").unwrap_err(),
            &["\"energy\" is inf in state 0"],
        );
    }
}

#[test]
fn two_rewards_for_one_transition_are_rejected() {
    assert_contains_all(
        &read_error_message(PEXP.replace("0 0 1 5", "0 0 0 6")),
        &["second reward for next state 0"],
    );
}

#[test]
fn a_storm_reward_file_may_open_with_the_model_type() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.tra"), "mdp\n0 0 0 1\n").unwrap();
    std::fs::write(directory.path().join("m.trans.rew"), "MDP\n0 0 0 2\n").unwrap();
    assert_eq!(load(directory.path().join("m.tra"), &LoadOptions::default()).unwrap().mdp.reward(0), 2.0);
}

#[test]
fn observation_variables_are_not_state_variables() {
    let text =
        "2 1 1 1\n- - 0 - 0\n0 0 1 1 0 go\n# States\n(x)\n0:(3)\n1:(4)\n# Observations\n(alarm)\n0:(false)\n";
    assert_eq!(read_fully_observed(text).unwrap().mdp.labels().coordinates.as_ref().unwrap().values, [3, 4]);
}

#[test]
fn names_that_are_not_utf8_are_rejected() {
    for (text, name) in [
        (DRN, "goal"),
        (DRN, "go "),
        (DRN, "energy"),
        (PEXP, "goal"),
        (PEXP, "go\n"),
        (PEXP, "time"),
        (PEXP, "x,on"),
    ] {
        let mut bytes = text.as_bytes().to_vec();
        bytes[text.find(name).unwrap()] = 0xe9;
        assert_contains_all(&read_error_message(bytes), &["line ", "UTF-8"]);
    }
}

#[test]
fn absent_umb_targets_are_state_0() {
    let index = json!({"format-version": 1, "transition-system": {"time": "discrete", "#players": 1, "#states": 2,
        "#choices": 2, "#branches": 2, "branch-probability-type": {"type": "double"}}});
    let probabilities = [1_f64.to_le_bytes(); 2].concat();
    let archive =
        build_tar(&[("index.json", index.to_string().into()), ("branch-to-probability.bin", probabilities)]);
    assert_eq!(read_model(&archive).mdp.outcomes(1).collect::<Vec<_>>(), [(0, 1.0)]);

    // Truncation between two members must not look like absent members.
    let (file, truncated) = (tempfile::NamedTempFile::new().unwrap(), &archive[..archive.len() - 1024]);
    std::fs::write(&file, truncated).unwrap();
    assert_contains_all(&read_error_message(truncated), &["truncated"]);
    assert_contains_all(
        &load_part(&file, &LoadOptions::default(), 0, 1).unwrap_err().to_string(),
        &["truncated"],
    );
}

#[test]
fn invalid_or_newer_metadata_is_rejected() {
    for (metadata, expected) in
        [(json!({"minimize": "yes"}), "invalid"), (json!({"version": 99}), "version 99")]
    {
        assert_contains_all(&read_error_message(format!("// certmdp: {metadata}\n{DRN}")), &[expected]);
        assert_contains_all(
            &read_error_message(build_umb_chain(|index| {
                index["file-data"]["parameters"] = json!({"certmdp": metadata})
            })),
            &[expected],
        );
    }
}

#[test]
fn an_empty_companion_or_reward_section_is_rejected() {
    for name in ["m.trew", "m.srew", "m.trans.rew", "m.lab", "m.sta"] {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("m.tra"), "1 1 1\n0 0 0 1\n").unwrap();
        std::fs::write(directory.path().join(name), "").unwrap();
        let error = load(directory.path().join("m.tra"), &LoadOptions::default()).unwrap_err();
        assert_contains_all(&error.to_string(), &[name, "empty"]);
    }
    assert_contains_all(&read_error_message(PEXP.split_once("3 3 2").unwrap().0), &["truncated"]);
}
