//! `inspect`, `example` and the help.

use super::*;

#[test]
fn inspect_finds_dead_ends_and_unreachable_states() {
    let directory = TestDirectory::new().with_file("map.txt", "S . G # .\r\n");
    let line = "inspect --example rover --set map=@map.txt";
    let text = directory.run(line, 0).stdout;
    for part in [
        "states 5:",
        "maximize reward",
        "set goal 1: (0, 2)",
        "terminal states 1: done",
        "dead ends 1: (0, 4)",
    ] {
        assert_contains(&text, part);
    }
    let summary = directory.run_json(line);
    assert_eq!((&summary["n_pairs"], &summary["unreachable_states"]), (&json!(16), &json!(["(0, 4)"])));
    let summary = directory.run_json("inspect --example scheduler");
    assert_eq!(summary["sense"], "minimize");
    assert_eq!(summary["measures"], json!(["requests", "completions", "drops", "energy"]));
}

#[test]
fn examples_are_listed_and_described() {
    let directory = TestDirectory::new();
    let (list, descriptions) =
        (directory.run("example", 0).stdout, directory.run("example --describe", 0).stdout);
    for example in certmdp::examples::ALL {
        assert_contains(&list, &format!("{} {}", example.name, example.summary));
        for parameter in example.parameters() {
            assert_contains(&list, parameter.name);
            assert_contains(
                &descriptions,
                &format!("{} {} {}", parameter.name, parameter.default, parameter.description),
            );
        }
    }
    assert_contains(&directory.run("example drone --describe", 0).stdout, "drain 0.4 The probability");
    directory.assert_error("example dron", "choose from drone");
    directory.assert_error("example --set drain=1", "name the example");
    directory.assert_error("example drone --set drain=2", "from 0 to 1");
}

#[test]
fn written_example_round_trips() {
    let directory = TestDirectory::new();
    let table = directory.run("example drone", 0).stdout;
    assert!(table.starts_with(DRONE.lines().next().unwrap()));
    let [header, first_row] = [0, 1].map(|index| table.lines().nth(index).unwrap());
    assert!(first_row.starts_with("High,deliver,High,0.6,10,"), "{table}");
    let cells: Vec<_> = header.split(',').zip(first_row.split(',')).collect();
    assert!(cells.contains(&("model:discount", "0.9")) && cells.contains(&("model:start", "1")), "{table}");
    for example in certmdp::examples::ALL {
        let expected = directory.run_json(&format!("solve --example {}", example.name));
        assert_eq!(directory.run(&format!("example {} -o model.csv", example.name), 0).stderr, "");
        let actual = directory.run_json("solve model.csv");
        for key in ["states", "fingerprint", "discount"] {
            assert_eq!(actual[key], expected[key], "{}", example.name);
        }
    }
}

#[test]
fn every_command_has_help() {
    let directory = TestDirectory::new();
    for command in ["solve", "evaluate", "verify", "inspect", "convert", "example"] {
        assert_contains(&directory.run("--help", 0).stdout, command);
        assert_contains(
            &directory.run(&format!("{command} --help"), 0).stdout,
            &format!("Usage: certmdp {command}"),
        );
    }
    assert_contains(&directory.run("--version", 0).stdout, env!("CARGO_PKG_VERSION"));
    directory.assert_error("", "Usage:");
}

#[test]
fn cemetery_state_turns_discounted_values_into_totals() {
    let directory = TestDirectory::new();
    directory.assert_error("convert drone.csv cemetery.umb --cemetery", "give --cemetery a --discount");
    for source in ["drone.csv --discount 0.9", "--example drone"] {
        directory.run(&format!("convert {source} -o cemetery.umb --cemetery"), 0);
        let solved = directory.run_json("solve cemetery.umb");
        assert_eq!((&solved["criterion"], &solved["states"][2]), (&json!("total"), &json!("cemetery")));
        assert_bounds_contain(&solved, &DRONE_OPTIMAL_VALUES);
    }
}

#[test]
fn completions_include_commands_and_options() {
    let directory = TestDirectory::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = directory.run(&format!("completions {shell}"), 0).stdout;
        ["forecast", "at-most"].iter().for_each(|word| assert_contains(&script, word));
    }
    directory.assert_error("completions csh", "possible values");
}
