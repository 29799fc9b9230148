//! Solves real files and compares with independent reference values.
//!
//! These tests are ignored by default. `CERTMDP_CORPUS` names a directory with `expected.csv` and
//! the files that it lists. The rows for MATLAB, Arrow and CS747 files are tested in
//! `python/tests/test_corpus.py`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use certmdp::{Mdp, Objective, Sense, Settings};
use certmdp_io::{Format, LoadOptions, load};

use crate::assert_contains_all;

type Row = HashMap<String, String>;

pub(crate) fn get_directory() -> PathBuf {
    let directory = PathBuf::from(std::env::var_os("CERTMDP_CORPUS").expect("CERTMDP_CORPUS is not set"));
    assert!(directory.join("expected.csv").is_file(), "CERTMDP_CORPUS={directory:?} has no expected.csv");
    directory
}

fn build_options(row: &Row, path: &Path) -> LoadOptions {
    let reward = &row["reward_model"];
    let is_name = !reward.is_empty() && !reward.contains([' ', '(']);
    LoadOptions {
        reward: is_name.then(|| reward.clone()),
        minimize: row["sense"] == "min" && !row["file"].starts_with("cassandra/"),
        companions: row["companion_files"].split_whitespace().map(|name| path.with_file_name(name)).collect(),
        outcome: reward.split_once("idoutcome=").map(|(_, outcome)| outcome.parse().unwrap()),
        fully_observed: true,
        ..LoadOptions::default()
    }
}

/// Parses a list of state indices or set names.
fn parse_targets(mdp: &Mdp, text: &str) -> Vec<usize> {
    let set = |name: &str| mdp.labels().sets.iter().find(|set| set.name == name).unwrap().states.clone();
    text.split([' ', '|'])
        .flat_map(|word| word.parse().map_or_else(|_| set(word), |state| vec![state]))
        .collect()
}

/// The exact value at the initial state, from a comment such as "published 22/3 (Storm test
/// suite)".
fn parse_published_value(row: &Row) -> Option<f64> {
    let word = row["checked_by"].split_once("published ")?.1.split(' ').next()?;
    let (numerator, denominator) = word.split_once('/').unwrap_or((word, "1"));
    Some(numerator.parse::<f64>().ok()? / denominator.parse::<f64>().ok()?)
}

/// Returns whether the result was also compared with a published value.
fn check_row(row: &Row, directory: &Path) -> Result<bool, String> {
    let (path, number) = (directory.join(&row["file"]), |column: &str| row[column].parse::<f64>());
    let ensure = |condition: bool, failure: String| if condition { Ok(()) } else { Err(failure) };
    let loaded = load(&path, &build_options(row, &path)).map_err(|error| error.to_string())?;
    let mut mdp = loaded.mdp;
    let counts =
        [mdp.n_states(), mdp.n_available_pairs(), mdp.count_nonzeros()].map(|count| Ok(count as f64));
    ensure(
        counts == ["states", "state_action_pairs", "nonzeros"].map(number),
        format!("the counts are {counts:?}"),
    )?;
    let Ok(discount) = number("discount") else {
        return ensure(!loaded.has_rewards, "it has rewards".into()).map(|()| false);
    };
    ensure((mdp.sense() == Sense::Maximize) == (row["sense"] == "max"), "the sense differs".into())?;
    let is_stored = loaded.format == Format::Cassandra && !row["note"].contains("file discount");
    ensure((mdp.labels().discount == Some(discount)) == is_stored, "the stored discount differs".into())?;
    let initial = row["initial_state"].parse::<usize>().ok().filter(|_| loaded.format != Format::Cassandra);
    let start = mdp.labels().start.first().map(|&(state, _)| state);
    ensure(initial.is_none() || initial == start, format!("the initial state is {start:?}"))?;

    if !row["terminal_states"].is_empty() {
        mdp = mdp.until(&parse_targets(&mdp, &row["terminal_states"])).unwrap();
    }
    let settings = Settings { relative_tolerance: Some(1e-10), ..Settings::default() };
    let solution = certmdp::solve(&mdp, Objective::from_discount(discount).unwrap(), &settings);
    let solution = solution.map_err(|error| format!("the solver failed: {error}"))?;
    let values = &solution.values;
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    for (column, value) in [("v_first", values[0]), ("v_last", values[values.len() - 1]), ("v_mean", mean)] {
        let expected = number(&format!("{column}_renormalised")).or(number(column)).unwrap();
        ensure((value - expected).abs() <= 1e-9 * largest, format!("{column} is {value}, not {expected}"))?;
    }
    let Some((state, exact)) = initial.zip(parse_published_value(row)) else { return Ok(false) };
    let (lower, upper) = (solution.certificate.lower[state], solution.certificate.upper[state]);
    ensure((lower..=upper).contains(&exact), format!("{exact} is outside [{lower}, {upper}]")).map(|()| true)
}

#[test]
#[ignore = "needs the corpus: set CERTMDP_CORPUS and pass --ignored"]
fn files_give_the_expected_counts_and_values() {
    let directory = get_directory();
    let mut expected = csv::Reader::from_path(directory.join("expected.csv")).unwrap();
    let is_for_python =
        |file: &str| file.starts_with("mat/") || file.starts_with("cs747/") || file.ends_with(".arr");
    let (mut failures, mut published_count) = (Vec::new(), 0);
    for row in expected.deserialize::<Row>().map(Result::unwrap).filter(|row| !is_for_python(&row["file"])) {
        match check_row(&row, &directory) {
            Ok(was_published) => published_count += usize::from(was_published),
            Err(failure) => {
                failures.push(format!("{} ({} at {}): {failure}", row["file"], row["sense"], row["discount"]))
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(published_count >= 16, "only {published_count} published values were compared");
}

#[test]
#[ignore = "needs the corpus: set CERTMDP_CORPUS and pass --ignored"]
fn unsupported_model_types_are_rejected_by_name() {
    let directory = get_directory();
    let kinds = HashMap::from([
        ("rsarsop_example.pomdp", "XML"),
        ("cluster2.drn", "CTMC"),
        ("imdp-tiny-02.drn", "interval"),
        ("jobscheduler.drn", "Markov automaton"),
        ("parametric-die.drn", "parametric"),
        ("MAZE_DP_99.mat", "MATLAB"),
        ("irobot.tra", "interval"),
        ("poll2.tra", "CTMC"),
        ("polling2.umb", "CTMC"),
        ("robot.umb", "interval"),
        ("simple2.umb", "CTMC"),
    ]);
    let directories = directory
        .read_dir()
        .unwrap()
        .filter_map(|entry| entry.unwrap().path().join("unsupported").read_dir().ok());
    let files: Vec<_> = directories.flatten().map(Result::unwrap).collect();
    assert_eq!(files.len(), kinds.len());
    for file in files {
        let error = load(file.path(), &LoadOptions::default()).unwrap_err().to_string();
        assert_contains_all(
            error.split_once("this is").unwrap().1,
            &[kinds[file.file_name().to_str().unwrap()]],
        );
    }
}
