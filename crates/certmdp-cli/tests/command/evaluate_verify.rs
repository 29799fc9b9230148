//! `evaluate` and `verify`.

use super::*;

const ALWAYS_DELIVER: &str = "state,action\nHigh,deliver\nLow,deliver\n";

#[test]
fn evaluate_bounds_values_and_loss() {
    let directory = TestDirectory::new().with_file("always.csv", ALWAYS_DELIVER);
    let object = directory.run_json("evaluate drone.csv --discount 0.9 always.csv");
    assert_bounds_contain(&object, &[-580.0 / 23.0, -60.0]);
    assert!(object["policy_loss_bound"].as_f64().unwrap() >= DRONE_OPTIMAL_VALUES[1] + 60.0);
    let text = directory.run("evaluate --example drone always.csv --tolerance 1e-9", 0).stdout;
    assert!(text.starts_with("Evaluated:"));
    assert_contains(&text, "High deliver -25.217391 Low deliver -60.000000");
    directory.assert_error("evaluate drone.csv --discount 0.9", "the file that contains the policy");
}

#[test]
fn randomized_policy_is_printed_with_probabilities() {
    let mixed = "state,action,probability\nLow,charge,1\nHigh,deliver,0.5\nHigh,charge,0.5\n";
    let directory = TestDirectory::new().with_file("mixed.csv", mixed);
    let text = directory.run("evaluate --example drone mixed.csv --tolerance 1e-9", 0).stdout;
    assert_contains(&text, "High deliver (0.5), charge (0.5) 41.000000 Low charge 36.000000");
}

#[test]
fn saved_solutions_verify_and_altered_ones_do_not() {
    let directory = TestDirectory::new();
    directory.run("solve drone.csv --discount 0.9 --q-values --ties -o saved.json", 0);
    assert!(directory.run("verify drone.csv saved.json", 0).stdout.starts_with("Verified:"));
    assert_bounds_contain(&directory.run_json("verify drone.csv saved.json"), &DRONE_OPTIMAL_VALUES);
    let result = directory.run("verify drone.csv saved.json --discount 0.8", 3);
    assert_contains(&result.stderr, "found for discount 0.9");

    let saved: Value = serde_json::from_str(&directory.read_file("saved.json")).unwrap();
    for (key, wrong_value) in
        [("values", json!([70, 61])), ("policy", json!(["charge", "charge"])), ("lower", json!([70, 0]))]
    {
        let mut altered = saved.clone();
        altered[key] = wrong_value;
        let result = TestDirectory::new()
            .with_file("altered.json", &altered.to_string())
            .run("verify drone.csv altered.json", 3);
        assert!(result.stdout.starts_with("NOT VERIFIED"), "{key}");
    }
}

#[test]
fn every_example_verifies_from_json_and_csv() {
    let directory = TestDirectory::new();
    for example in certmdp::examples::ALL {
        for file in ["saved.json", "saved.csv"] {
            directory.run(&format!("solve --example {} -o {file}", example.name), 0);
            directory.run(&format!("verify --example {} {file} --tolerance 1e-4", example.name), 0);
        }
    }
}

#[test]
fn values_without_bounds_get_a_computed_bound() {
    let directory = TestDirectory::new()
        .with_file("values.txt", "69.49\n61.02\n")
        .with_file("always.csv", ALWAYS_DELIVER);
    let line = "verify drone.csv values.txt --discount 0.9";
    let text = directory.run(line, 0).stdout;
    assert!(text.starts_with("Checked:"));
    assert_contains(&text, "their greedy policy");
    assert!(directory.run(&format!("{line} --tolerance 0.1"), 0).stdout.starts_with("Verified:"));
    assert_contains(
        &directory.run(&format!("{line} --tolerance 1e-3"), 3).stdout,
        "above the tolerance 1e-3",
    );
    let other = directory.run(&format!("{line} --policy always.csv --tolerance 0.1 --json"), 3).parse_json();
    assert_eq!((&other["confirmed"], &other["policy"]), (&json!(false), &json!(["deliver", "deliver"])));
}

#[test]
fn policy_without_values_is_verified() {
    let directory = TestDirectory::new()
        .with_file("best.csv", "state,action\nLow,charge\nHigh,deliver\n")
        .with_file("always.csv", ALWAYS_DELIVER);
    directory.run("verify --example drone best.csv --tolerance 1e-6", 0);
    directory.run("verify --example drone always.csv --tolerance 1", 3);
}

#[test]
fn solution_workbook_is_read_as_policy() {
    let directory = TestDirectory::new();
    directory.run("solve --example drone -o best.xlsx", 0);
    for line in ["drone.csv best.xlsx --discount 0.9", "--example drone --policy best.xlsx"] {
        assert_bounds_contain(&directory.run_json(&format!("evaluate {line}")), &DRONE_OPTIMAL_VALUES);
    }
}
