//! Invalid input files, output files and conversion.

use super::*;

#[test]
fn model_error_names_location_and_override_flag() {
    for (from, to, message, flag) in [
        ("0.6", "0.59", "model.csv:2: state High, action deliver", "--normalize"),
        ("Low,deliver,Low", "Low,deliver,Crashed", "Crashed", "--implicit-terminals"),
        ("Low,deliver", "Low,Deliver", "Deliver", "--case-sensitive"),
    ] {
        let directory = TestDirectory::new().with_file("model.csv", &DRONE.replace(from, to));
        directory.assert_error("solve model.csv --discount 0.9", message);
        directory.assert_error("inspect model.csv", flag);
        directory.run(&format!("solve model.csv --discount 0.9 {flag}"), 0);
    }
}

#[test]
fn output_files_are_not_truncated() {
    let directory = TestDirectory::new();
    let stdout = directory.run("solve drone.csv --discount 0.9 --json -o saved.json", 0).stdout;
    assert_eq!(directory.read_file("saved.json"), stdout);
    directory.run("solve --example forest --set states=500 -o saved.csv", 0);
    let table = directory.read_file("saved.csv");
    assert!(table.starts_with("state,action,value,lower,upper\n0,wait,"));
    assert_eq!((table.lines().count(), directory.count_files()), (501, 3));
}

#[test]
fn invalid_output_path_is_rejected_before_loading() {
    let directory = TestDirectory::new().with_file("empty.csv", "").with_file("kept.json", "kept");
    for (output_path, message) in [
        ("./empty.csv", "this is an input"),
        ("absent/saved.csv", "absent/saved.csv"),
        (".", "this is a directory"),
        ("saved.ods", "end the name in .json or .csv"),
    ] {
        directory.assert_error(&format!("solve empty.csv --discount 0.9 -o {output_path}"), message);
    }
    directory.assert_error("evaluate drone.csv kept.json -o kept.json", "this is an input");
    directory.assert_error("solve drone.csv --initial-values kept.json -o kept.json", "this is an input");
    directory.assert_error("example drone -o kept.json", "end the name in .csv");
    directory.assert_error("solve drone.csv -o kept.json", "stores no discount");
    assert_eq!((&*directory.read_file("kept.json"), directory.count_files()), ("kept", 3));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let model = DRONE.replace("High", "Hi\u{1b}[2Jgh").replace("charge", "char\u{9b}\u{7}ge");
    let directory = TestDirectory::new()
        .with_file("model.csv", &model)
        .with_file("bad.csv", &model.replace("0.6", "0.1"));
    for (line, code) in [
        ("solve model.csv --discount 0.9 --q-values --ties --iterates -o saved.json", 0),
        ("solve model.csv --discount 0.9 --json", 0),
        ("solve model.csv --discount 0.9 --method asynchronous --order Low", 2),
        ("verify model.csv saved.json --discount 0.5", 3),
        ("inspect model.csv", 0),
        ("inspect model.csv --json", 0),
        ("inspect bad.csv", 2),
    ] {
        let result = directory.run(line, code);
        let text = result.stdout + &result.stderr;
        assert_contains(&text, "[2Jgh");
        assert!(
            !text.contains(|character: char| character.is_control() && character != '\n'),
            "{line}: {text:?}"
        );
    }
    assert_eq!(directory.run_json("solve model.csv --discount 0.9")["policy"][1], "char\u{9b}\u{7}ge");
}

const TWO_REWARDS: &str = "@type: MDP\n@reward_models\ntime energy\n@nr_states\n1\n@model\nstate 0 [0, 0] init\n\
                           action slow [3, 1]\n0 : 1\naction fast [1, 4]\n0 : 1\n";

#[test]
fn converted_model_has_same_solution() {
    let directory = TestDirectory::new();
    for name in
        ["m.tsv", "m.csv.gz", "m.mdp", "m.pomdp", "m.drn", "m.drn.xz", "m.tra", "m.pexp", "m.umb", "m.npz"]
    {
        directory.run(&format!("convert drone.csv {name} --discount 0.9"), 0);
        let solved = directory.run_json(&format!("solve {name} --discount 0.9"));
        assert_bounds_contain(&solved, &DRONE_OPTIMAL_VALUES);
        assert_eq!(solved["policy"], json!(["deliver", "charge"]), "{name}");
    }
    let expected =
        DRONE.replace('\n', ",\n").replacen(",\n", ",model:discount\n", 1).replacen(",\n", ",0.9\n", 1);
    assert_eq!(directory.run("convert m.umb --to csv", 0).stdout, expected);
    let input = fs::File::open(directory.0.path().join("m.npz")).unwrap();
    assert_bounds_contain(
        &CommandOutput::from(directory.build_command("solve - --json").stdin(input).output().unwrap())
            .parse_json(),
        &DRONE_OPTIMAL_VALUES,
    );
}

#[test]
fn convert_reports_losses_and_overwrites_no_input() {
    let directory = TestDirectory::new();
    assert_eq!(directory.run("convert --example rover m.csv", 0).stderr, "");
    assert_eq!(directory.run_json("solve m.csv")["discount"], 0.9);
    assert_contains(
        &directory.run("convert drone.csv -o m.drn", 0).stderr,
        "DRN cannot hold the names of the states",
    );
    directory.assert_error("convert drone.csv drone.csv", "this is an input");
    directory.assert_error("convert drone.csv m.json", "end the name in .csv");
    directory.assert_error("convert drone.csv", "--to drn");
    directory.assert_error("convert drone.csv --to tra", "pexp");
    directory.assert_error("convert drone.csv m.umb --discount 2", "between 0 and 1");
    assert_eq!((&*directory.read_file("drone.csv"), directory.count_files()), (DRONE, 3));
}

#[test]
fn reward_model_is_required_only_where_needed() {
    let directory =
        TestDirectory::new().with_file("two.drn", TWO_REWARDS).with_file("none.tra", "1 1\n0 0 1\n");
    for line in ["solve two.drn --discount 0.5", "convert two.drn two.csv"] {
        directory.assert_error(line, "\"time\", \"energy\"; choose one with --reward");
    }
    directory.assert_error("solve none.tra --discount 0.5", "nothing to optimise");
    assert_contains(&directory.run("inspect two.drn", 0).stdout, "objective none: choose one");
    directory.run("convert two.drn two.umb", 0);
    assert_bounds_contain(
        &directory.run_json("solve two.umb --discount 0.5 --reward time --minimize"),
        &[2.0],
    );
    assert_bounds_contain(&directory.run_json("solve two.umb --discount 0.5 --reward energy"), &[8.0]);
}

#[test]
fn workbook_and_table_give_same_solution() {
    let directory = TestDirectory::new();
    assert_eq!(directory.run("example maintenance -o plan.xlsx", 0).stderr, "");
    directory.run("example maintenance -o plan.csv", 0);
    let (workbook, table) =
        (directory.run_json("solve plan.xlsx"), directory.run_json("solve plan.csv --discount 0.95"));
    for key in ["states", "policy", "values", "fingerprint"] {
        assert_eq!(workbook[key], table[key]);
    }
    directory.run("convert plan.csv again.xlsx --currency € --discount 0.95", 0);
    assert_eq!(directory.run_json("solve again.xlsx")["values"], table["values"]);
    directory.assert_error("solve plan.xlsx -o plan.xlsx", "this is an input");
    directory.assert_error("example forest --set states=20000 -o large.xlsx", "save this model as .csv");
    assert!(!directory.0.path().join("large.xlsx").exists());
}

#[test]
fn evaluation_footer_agrees_with_result() {
    let directory = TestDirectory::new()
        .with_file("cycle.csv", "state,action,next_state,probability,reward\na,go,b,1,5\nb,go,a,1,5\n")
        .with_file("policy.csv", "go\ngo\n");
    let output = directory.run("evaluate cycle.csv policy.csv --discount 0.9", 0).stdout;
    assert!(output.starts_with("Evaluated") && !output.contains("before any policy"), "{output}");
}
