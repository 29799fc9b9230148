//! Reading a UMB file in parts gives the same model as reading all of it.

use std::path::Path;

use certmdp::{Labels, examples, share_of};
use certmdp_io::{Fingerprint, LoadOptions, SaveOptions, load, load_labels, load_part, save};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::json;

use crate::archives::{build_tar, build_umb_chain, gzip};
use crate::{DRONE, assert_contains_all, corpus, read_error_message};

/// Asserts that the parts match the full model or its error. Returns whether the file is a valid
/// model.
fn assert_parts_match(path: &Path, options: &LoadOptions, parts: usize) -> bool {
    let read: Vec<_> = (0..parts).map(|part| load_part(path, options, part, parts)).collect();
    let full = match load(path, options) {
        Ok(full) => full,
        Err(error) => {
            let first =
                read.into_iter().find_map(Result::err).unwrap_or_else(|| panic!("no part says {error}"));
            assert_contains_all(&error.to_string(), &[&first.to_string()]);
            return false;
        }
    };
    let (mdp, mut digests) = (&full.mdp, Vec::new());
    for (number, part) in read.into_iter().map(Result::unwrap).enumerate() {
        let share = &part.share;
        assert_eq!(share.states(), share_of(mdp.n_states(), number, parts));
        assert_eq!((share.n_states(), share.sense()), (mdp.n_states(), mdp.sense()));
        assert_eq!((&part.notes, part.has_rewards), (&full.notes, full.has_rewards));
        assert_eq!(part.labels, Labels { state_names: None, coordinates: None, ..mdp.labels().clone() });
        for state in share.states() {
            let part_pairs =
                share.pairs(state).map(|(action, reward, row)| (action, reward, Vec::from_iter(row)));
            let get_full_pair =
                |pair| (mdp.action(pair), mdp.reward(pair), Vec::from_iter(mdp.outcomes(pair)));
            assert_eq!(
                Vec::from_iter(part_pairs),
                Vec::from_iter(mdp.available_pairs(state).map(get_full_pair)),
                "state {state}"
            );
        }
        digests.push(Fingerprint::of_share(share, &part.labels));
    }
    assert_eq!(digests.into_iter().sum::<Fingerprint>(), Fingerprint::of(mdp));
    assert_eq!(&load_labels(path).unwrap(), mdp.labels());
    true
}

#[test]
fn parts_of_examples_match_with_and_without_compression() {
    let directory = tempfile::tempdir().unwrap();
    for (example, name) in examples::ALL.iter().zip(["a.umb", "a.umb.gz", "a.umb.xz"].iter().cycle()) {
        let path = directory.path().join(name);
        save(&path, &example.build(&[]).unwrap(), &SaveOptions::default()).unwrap();
        assert!(assert_parts_match(&path, &LoadOptions::default(), 3), "{}", example.name);
    }
    // Its offsets and actions are too large to be buffered, so the reader must seek backwards.
    let large =
        examples::Garnet { states: 9000, actions: 2, successors: 2, ..Default::default() }.build().unwrap();
    for path in ["b.umb", "b.umb.gz"].map(|name| directory.path().join(name)) {
        save(&path, &large, &SaveOptions::default()).unwrap();
        assert!(assert_parts_match(&path, &LoadOptions { minimize: true, ..LoadOptions::default() }, 2));
    }
}

#[test]
fn parts_of_a_file_from_another_tool_match_the_full_model() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, build_umb_chain(|_| {})).unwrap();
    assert!(assert_parts_match(file.path(), &LoadOptions::default(), 5));
}

#[test]
#[ignore = "needs the corpus: set CERTMDP_CORPUS and pass --ignored"]
fn parts_of_corpus_files_match_the_full_model() {
    let directory = corpus::get_directory();
    let mut valid_count = 0;
    for directory in ["umb", "umb/unsupported", "qvbs_exported"].map(|name| directory.join(name)) {
        let paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "umb")) {
            assert_parts_match(&path, &LoadOptions::default(), 1);
            let options = LoadOptions { rewards_optional: true, ..LoadOptions::default() };
            valid_count += usize::from(assert_parts_match(&path, &options, 4));
            for measure in load(&path, &options).iter().flat_map(|loaded| loaded.mdp.measures()) {
                let reward = Some(measure.name.clone());
                assert!(assert_parts_match(
                    &path,
                    &LoadOptions { reward, minimize: true, ..LoadOptions::default() },
                    3
                ));
            }
        }
    }
    assert!(valid_count >= 6);
}

/// A random UMB file with edge cases: unnamed, repeated and numbered actions; self-loops and
/// deadlocks; unsorted, rounded or invalid rows.
fn generate_umb(random: &mut Pcg32) -> Vec<u8> {
    let (n_states, names) =
        (random.random_range(1..14_u64), [&["", "go", "1", "go#2"], &["7", "3", "", "5"]]);
    let (names, is_wide) = (names[random.random_range(0..2)], random.random_bool(0.3));
    let (mut choices, mut branches, mut targets, mut probabilities) =
        (vec![0], vec![0], Vec::new(), Vec::new());
    let (mut actions, mut state_rewards, mut choice_rewards) = (Vec::new(), Vec::new(), Vec::new());
    for state in 0..n_states {
        for _ in 0..[0, 1, 1, 1, 1, 2, 3][random.random_range(0..7)] {
            let width = if is_wide { 14 } else { [1, 1, 1, 3][random.random_range(0..4)] };
            let error = if random.random_bool(0.01) { 0.01 } else { 1e-7 * f64::from(width - 1) };
            for _ in 0..width {
                targets.push(if random.random_bool(0.4) { state } else { random.random_range(0..n_states) });
                probabilities.push((1.0 + error * random.random::<f64>()) / f64::from(width));
            }
            branches.push(targets.len() as u64);
            actions.push([0, 0, 2, 2, 1, 3_u32][random.random_range(0..6)]);
            choice_rewards.push(f64::from(random.random_bool(0.2)));
        }
        choices.push(actions.len() as u64);
        state_rewards.push(f64::from(random.random_bool(0.2)));
    }
    let index = json!({
        "format-version": 1,
        "transition-system": {"time": "discrete", "#players": 1, "#states": n_states, "#choices": actions.len(),
            "#branches": targets.len(), "#choice-actions": 4, "branch-probability-type": {"type": "double"}},
        "annotations": {"rewards": {"r": {"applies-to": ["states", "choices"], "type": {"type": "double"}}}},
        "valuations": {"states": {"classes": [{"variables": [{"name": "x", "type": {"type": "uint", "size": 8}}]}]}},
    });
    let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let doubles =
        |doubles: &[f64]| doubles.iter().flat_map(|double| double.to_le_bytes()).collect::<Vec<u8>>();
    let name_starts: Vec<_> = (0..=4).map(|end| names[..end].concat().len() as u64).collect();
    let mut members = vec![
        ("index.json", index.to_string().into()),
        ("state-to-choices.bin", words(&choices)),
        ("choice-to-branches.bin", words(&branches)),
        ("branch-to-target.bin", words(&targets)),
        ("branch-to-probability.bin", doubles(&probabilities)),
        ("annotations/rewards/r/states/values.bin", doubles(&state_rewards)),
        ("annotations/rewards/r/choices/values.bin", doubles(&choice_rewards)),
        ("valuations/states/valuations.bin", (100..100 + n_states as u8).collect()),
        ("actions/choices/values.bin", actions.iter().flat_map(|action| action.to_le_bytes()).collect()),
        ("actions/choices/string-mapping.bin", words(&name_starts)),
        ("actions/choices/strings.bin", names.concat().into()),
    ];
    members.truncate([8, 9, 11, 11, 11][random.random_range(0..5)]);
    let rotation = random.random_range(0..members.len());
    members.rotate_left(rotation);
    if random.random_bool(0.2) { gzip(&build_tar(&members)) } else { build_tar(&members) }
}

#[test]
fn actions_terminal_states_and_errors_match_the_full_model() {
    let (file, mut valid_count) = (tempfile::NamedTempFile::new().unwrap(), 0);
    for seed in 0..1000 {
        let mut random = Pcg32::seed_from_u64(seed);
        std::fs::write(&file, generate_umb(&mut random)).unwrap();
        valid_count +=
            usize::from(assert_parts_match(file.path(), &LoadOptions::default(), random.random_range(1..6)));
    }
    assert!((700..990).contains(&valid_count), "{valid_count}");
}

#[test]
fn invalid_partial_reads_are_rejected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let get_part_error = |bytes: &[u8], part| {
        std::fs::write(&file, bytes).unwrap();
        load_part(&file, &LoadOptions::default(), part, 2).unwrap_err().to_string()
    };
    assert_contains_all(&get_part_error(DRONE.as_bytes(), 0), &["only UMB", "certmdp convert"]);
    assert_contains_all(&get_part_error(&build_tar(&[("drone.csv", DRONE.into())]), 0), &["certmdp convert"]);
    assert_contains_all(&get_part_error(&build_umb_chain(|_| {}), 2), &["no part 2 of 2"]);
    assert_contains_all(&get_part_error(&build_umb_chain(|_| {})[..1540], 0), &["truncated"]);
    for (key, part) in
        [("#states", "only 2 choices"), ("#choices", "has 3 entries"), ("#branches", "has 4 entries")]
    {
        let bytes = build_umb_chain(|index| index["transition-system"][key] = json!(2_000_000_000));
        assert_contains_all(&get_part_error(&bytes, 1), &[part]);
    }
    let full = generate_umb(&mut Pcg32::seed_from_u64(1));
    for position in (0..full.len()).filter(|&position| full[position] != 0) {
        let mut corrupted = full.clone();
        corrupted[position] ^= 1 << (position % 8);
        std::fs::write(&file, corrupted).unwrap();
        let parts = [0, 1].map(|part| load_part(&file, &LoadOptions::default(), part, 2).is_ok());
        assert_eq!(load(&file, &LoadOptions::default()).is_ok(), parts == [true; 2], "byte {position}");
    }
}

#[test]
fn an_oversized_model_is_rejected_from_its_header() {
    let index = json!({"format-version": 1, "transition-system": {"time": "discrete", "#players": 1, "#states": 1000,
        "#choices": 2000, "#branches": 1_000_000_000_000_000_u64}});
    for bytes in [
        build_tar(&[("index.json", index.to_string().into())]),
        "1000 2000 1000000000000000\n0 0 0 1\n".into(),
    ] {
        assert_contains_all(
            &read_error_message(bytes),
            &["needs at least 12000000.0 GB of memory", "is available"],
        );
    }
}
