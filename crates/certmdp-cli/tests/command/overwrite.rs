//! No output overwrites an input or another output.

use std::fs;

use crate::{DRONE, TestDirectory};

#[test]
fn companions_are_not_overwritten() {
    let rewards = "stateFrom,action,reward\n0,0,5\n";
    let directory = TestDirectory::new()
        .with_file("transitions.csv", "stateFrom,action,stateTo,probability\n0,0,0,1\n")
        .with_file("rewards.csv", rewards);
    for line in [
        "solve transitions.csv --discount 0.9 -o rewards.csv",
        "solve drone.csv --horizon 2 --stage-model transitions.csv -o rewards.csv",
        "chain transitions.csv --discount 0.9 --matrix rewards.csv",
        "convert transitions.csv rewards.csv",
    ] {
        directory.assert_error(line, "rewards.csv: this is an input");
    }
    assert_eq!(directory.read_file("rewards.csv"), rewards);
}

#[test]
fn companions_of_the_output_overwrite_no_input() {
    let rewards = "1 1 1\n0 0 0 5\n";
    let directory =
        TestDirectory::new().with_file("old.tra", "1 1 1\n0 0 0 1\n").with_file("new.trew", rewards);
    directory.assert_error("convert old.tra new.tra --companions new.trew", "new.trew: this is an input");
    assert_eq!(directory.read_file("new.trew"), rewards);
}

#[test]
fn links_and_other_spellings_are_resolved() {
    let directory = TestDirectory::new();
    let path = directory.0.path();
    fs::create_dir(path.join("nested")).unwrap();
    fs::hard_link(path.join("drone.csv"), path.join("hard.csv")).unwrap();
    std::os::unix::fs::symlink("drone.csv", path.join("symbolic.csv")).unwrap();
    for output in ["hard.csv", "symbolic.csv", "nested/../drone.csv"] {
        directory.assert_error(&format!("solve drone.csv --discount 0.9 -o {output}"), "this is an input");
        directory
            .assert_error(&format!("solve drone.csv --discount 0.9 --checkpoint {output}"), "checkpoint");
    }
    directory.assert_error(
        "solve drone.csv --discount 0.9 --checkpoint new.json -o ./new.json",
        "this is an input",
    );
    directory
        .assert_error("chain drone.csv --discount 0.9 -o new.csv --matrix nested/../new.csv", "two outputs");
    assert_eq!(directory.read_file("drone.csv"), DRONE);
}

#[test]
fn policy_and_start_files_are_not_overwritten() {
    let directory = TestDirectory::new()
        .with_file("policy.csv", "deliver\ncharge\n")
        .with_file("start.csv", "state,count\nLow,3\n");
    directory.assert_error("evaluate drone.csv policy.csv --discount 0.9 -o policy.csv", "this is an input");
    let forecast = "forecast drone.csv --policy policy.csv --periods 2 --start-file start.csv";
    directory.assert_error(&format!("{forecast} -o start.csv"), "this is an input");
    directory.run(forecast, 0);
}
