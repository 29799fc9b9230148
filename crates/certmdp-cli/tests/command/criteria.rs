//! Every criterion through solve, evaluate and verify.

use serde_json::json;

use crate::{TestDirectory, assert_bounds_contain, assert_contains};

const HEADER: &str = "state,action,next_state,probability";

fn build_stay_or_go_table(column: &str, stay: i32, go: i32) -> String {
    format!("{HEADER},{column}\ns,stay,s,1,{stay}\ns,go,T,1,{go}\nT\n")
}

#[test]
fn saved_solutions_are_verified_without_repeating_the_options() {
    let directory = TestDirectory::new();
    for (example, options, phrase) in [
        ("rover", "--horizon 5", "(5 stages, discount 0.9)"),
        ("rover", "--horizon 5 --first-stage-only", "(5 stages, discount 0.9)"),
        ("rover", "--until (0,2) --until goal", "periods, until (0, 2), (0, 4))"),
        ("rover", "--discount 1", "(total reward)"),
        ("rover", "--reach goal", "(the highest probability of reaching (0, 4))"),
        ("rover", "--reach goal --minimize", "(the lowest probability of reaching (0, 4))"),
        ("rover", "--method linear-program", "(discount 0.9,"),
        ("scheduler", "--average", "(average cost per period)"),
        ("scheduler", "--temperature 0.5", "(temperature 0.5, discount 0.99,"),
        ("scheduler", "--at-most energy=400", "no feasible policy is better"),
    ] {
        assert_contains(
            &directory.run(&format!("solve --example {example} {options} -o saved.json"), 0).stdout,
            phrase,
        );
        let stdout = directory.run(&format!("verify --example {example} saved.json"), 0).stdout;
        assert_contains(&stdout, "Verified");
        assert_contains(&stdout, phrase);
        let mut altered: serde_json::Value =
            serde_json::from_str(&directory.read_file("saved.json")).unwrap();
        altered["lower"][1] = json!(altered["upper"][1].as_f64().unwrap() + 1e-3);
        std::fs::write(directory.0.path().join("altered.json"), altered.to_string()).unwrap();
        directory.run(&format!("verify --example {example} altered.json"), 3);
    }
}

#[test]
fn staged_and_randomized_saved_policies_are_evaluated() {
    let directory = TestDirectory::new();
    for (solve_options, evaluate_options) in
        [("--horizon 40", "--horizon 40"), ("--at-most energy=400", ""), ("--temperature 9", "")]
    {
        let values = ["saved.json", "saved.csv"].map(|file| {
            directory.run(&format!("solve --example scheduler {solve_options} -o {file}"), 0);
            directory.run_json(&format!("evaluate --example scheduler {file} {evaluate_options}"))["values"]
                [0]
            .as_f64()
            .unwrap()
        });
        let solved = directory.run_json(&format!("solve --example scheduler {solve_options}"))["values"][0]
            .as_f64()
            .unwrap();
        assert!((values[0] - values[1]).abs() < 1e-5, "{values:?}");
        // An evaluation excludes the entropy, but the logit policy costs more than the optimum of 253.86.
        assert!(if solve_options.contains("temp") {
            values[0] > 260.0
        } else {
            (values[0] - solved).abs() < 1e-5
        });
    }
    let measured =
        directory.run_json("evaluate --example scheduler saved.json --measure energy --measure drops");
    assert_eq!(measured["measures"]["drops"]["values"].as_array().unwrap().len(), 49);
    directory.assert_error("evaluate --example scheduler saved.json --measure fuel", "no measure \"fuel\"");
}

#[test]
fn stage_models_and_terminal_values_are_applied() {
    let directory = TestDirectory::new()
        .with_file("low.csv", &build_stay_or_go_table("reward", 0, 1))
        .with_file("high.csv", &build_stay_or_go_table("reward", 0, 5))
        .with_file("last.csv", "state,value\ns,2\n")
        .with_file("gap.csv", "stage,state,action\n0,s,stay\n7,s,go\n");
    let (models, last) = ("--stage-model high.csv --stage-model low.csv", "--terminal-values last.csv");
    let solved = directory
        .run_json(&format!("solve low.csv --horizon 3 {models} {last} -o saved.json --stage 1 --q-values"));
    assert_eq!(solved["stages"]["policy"], json!([["stay", null], ["go", null], ["stay", null]]));
    assert_eq!(solved["stages"]["values"], json!([[5.0, 0.0], [5.0, 0.0], [2.0, 0.0], [2.0, 0.0]]));
    assert_eq!(solved["q_values"][0], json!({"stay": 2.0, "go": 5.0}));
    directory.run(&format!("verify low.csv saved.json {models}"), 0);
    directory.run("verify low.csv saved.json", 3);
    directory.assert_error("evaluate low.csv saved.json --discount 0.5", "changes by stage");
    directory.assert_error("evaluate low.csv gap.csv --horizon 2", "number the stages from 0");
    directory.assert_error("solve low.csv --horizon 3 --stage 3", "numbered 0 to 2");
    directory.assert_error(
        &format!("solve low.csv --discount 0.5 {last}"),
        "--terminal-values requires --horizon",
    );
    directory.assert_error("solve low.csv --horizon 9999999999", "use --first-stage-only");
}

#[test]
fn undiscounted_totals_are_solved() {
    for (model, options, value, action) in [
        (format!("{HEADER},reward\ns,go,s,0.75,-2\ns,go,T,0.25,-2\nT\n"), "", -8.0, "go"),
        (build_stay_or_go_table("reward", 0, 1), "", 1.0, "go"),
        (build_stay_or_go_table("cost", 0, 3), "", 0.0, "stay"),
        (build_stay_or_go_table("cost", 0, 3), "--until T", 3.0, "go"),
        (build_stay_or_go_table("reward", -1, -1), "", -1.0, "go"),
    ] {
        let solved = TestDirectory::new()
            .with_file("m.csv", &model)
            .run_json(&format!("solve m.csv --discount 1 {options}"));
        assert_bounds_contain(&solved, &[value, 0.0]);
        assert_eq!(solved["policy"], json!([action, null]));
    }
    let directory = TestDirectory::new()
        .with_file("loop.csv", &build_stay_or_go_table("reward", 1, 5))
        .with_file("cycle.csv", &format!("{HEADER},reward\nup,go,down,1,1\ndown,go,up,1,-1\n"))
        .with_file("one.mdp", "discount: 1\nvalues: reward\nstates: 1\nactions: 1\nT: 0\nidentity\n");
    let unbounded = directory.run_json("solve loop.csv --discount 1 --q-values -o saved.json");
    assert_eq!(
        [&unbounded["values"][0], &unbounded["policy"][0], &unbounded["advantages"][0]["go"]],
        ["inf", "stay", "-inf"]
    );
    assert_eq!(directory.run_json("verify loop.csv saved.json")["lower"][0], "inf");
    assert_contains(&directory.run("solve loop.csv --discount 1 -o saved.csv", 0).stdout, "s stay inf");
    assert_eq!(directory.run_json("evaluate loop.csv saved.csv --discount 1")["values"][0], "inf");
    assert_eq!(directory.run_json("solve one.mdp")["criterion"], "total");
    directory.assert_error("solve loop.csv --discount 1 --until T", "state s");
    directory.assert_error("solve cycle.csv --discount 1", "down");
    directory.assert_error("solve loop.csv --discount 1 --until t", "--until names \"t\"");
}

#[test]
fn periodic_and_multichain_gains_are_solved() {
    for (rows, gains) in [("a,go,b,1,0\nb,go,a,1,2", [1.0, 1.0]), ("a,go,a,1,0\nb,go,b,1,2", [0.0, 2.0])] {
        let directory = TestDirectory::new().with_file("m.csv", &format!("{HEADER},reward\n{rows}\n"));
        assert_bounds_contain(&directory.run_json("solve m.csv --average -o saved.csv"), &gains);
        assert_contains(&directory.read_file("saved.csv"), "state,action,gain,lower,upper,bias");
        assert_bounds_contain(&directory.run_json("evaluate m.csv saved.csv --average"), &gains);
        directory.assert_error("solve m.csv --average --ties", "bias");
    }
}

#[test]
fn constraints_need_initial_distribution_and_feasibility() {
    let directory = TestDirectory::new()
        .with_file("m.csv", &format!("{HEADER},reward,wear\ns,slow,s,1,1,0\ns,fast,s,1,4,1\n"));
    let text = directory.run("solve m.csv --discount 0.5 --at-most wear=0.5 --start s", 0).stdout;
    assert_contains(&text, "s slow (0.75), fast (0.25) 3.500000 2.000000");
    assert_contains(&text, "wear at most 0.5 0.5000000 3.000000");
    directory.assert_error("solve m.csv --discount 0.5 --at-most wear=0.5", "start");
    directory.assert_error(
        "solve m.csv --discount 0.5 --at-least wear=3 --start s=1",
        "wear at least 3.0 (the best on its own is 2)",
    );
    directory.assert_error("solve m.csv --average --at-most wear=0.5 --start s", "discount factor below 1");
}

#[test]
fn every_criterion_accepts_initial_state() {
    for (criterion, line) in [
        ("--average", "Average reward from the start, Low: 6.66"),
        ("--horizon 2", "Expected total reward from the start, Low: 8.0"),
        ("--discount 0.9", "Expected discounted reward from the start, Low: 61.01"),
    ] {
        assert_contains(
            &TestDirectory::new().run(&format!("solve drone.csv {criterion} --start Low"), 0).stdout,
            line,
        );
    }
    let saved = TestDirectory::new().run_json("solve drone.csv --discount 0.9 --start Low");
    assert!(saved["program"].is_null() && saved["start"][0]["state"] == "Low");
}

#[test]
fn fully_observed_applies_to_stage_models() {
    let pomdp = "discount: 1\nvalues: reward\nstates: 1\nactions: 1\nobservations: 2\nT: 0\nidentity\nO: 0\nuniform\n\
                 R: 0 : 0 : * : * 3\n";
    let directory = TestDirectory::new().with_file("m.pomdp", pomdp);
    let line = "solve m.pomdp --horizon 2 --stage-model m.pomdp";
    directory.assert_error(line, "--fully-observed");
    assert_bounds_contain(&directory.run_json(&format!("{line} --fully-observed")), &[6.0]);
}

#[test]
fn outcome_applies_to_stage_models() {
    let table = "idstatefrom,idaction,idoutcome,idstateto,probability,reward\n0,0,0,0,1,1\n0,0,1,0,1,5\n";
    let directory = TestDirectory::new().with_file("m.csv", table);
    assert_bounds_contain(
        &directory.run_json("solve m.csv --horizon 2 --stage-model m.csv --outcome 1"),
        &[10.0],
    );
}

#[test]
fn a_huge_value_leaves_the_digits_of_the_others() {
    let table = format!("{HEADER},reward\nsafe,stay,safe,1,1.25\nruin,stay,ruin,1,-1e20\n");
    let directory = TestDirectory::new().with_file("m.csv", &table);
    for (criterion, expected) in [("--horizon 1", "1.25"), ("--discount 0.5", "2.5")] {
        let output = directory.run(&format!("solve m.csv {criterion} --q-values"), 0).stdout;
        let rows: Vec<&str> = output.lines().filter(|line| line.contains("safe")).collect();
        assert!(rows.len() == 2 && rows.iter().all(|row| row.contains(expected)), "{output}");
    }
}
