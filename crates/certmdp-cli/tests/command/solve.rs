use super::*;

#[test]
fn status_line_precedes_policy() {
    let result = TestDirectory::new().run("solve drone.csv --discount 0.9 --tolerance 1e-9", 0);
    let status_line = result.stdout.lines().next().unwrap();
    assert!(status_line.starts_with("Solved: values are within"), "{status_line}");
    assert!(status_line.ends_with("(discount 0.9, effective horizon about 10 periods)."), "{status_line}");
    assert_contains(
        &result.stdout,
        "state action value High deliver 69.491525 Low charge 61.016949 Method auto",
    );
    assert_eq!(result.stderr, "");
}

#[test]
fn json_has_documented_keys() {
    let object = TestDirectory::new().run_json("solve drone.csv --discount 0.9");
    assert_eq!(object["states"], json!(["High", "Low"]));
    assert_eq!(object["policy"], json!(["deliver", "charge"]));
    assert_eq!((&object["converged"], &object["method"]), (&json!(true), &json!("auto")));
    for key in ["error_bound", "policy_loss_bound", "residual"] {
        assert!(object[key].as_f64().unwrap() <= 1e-6);
    }
    assert!(object["iterations"].is_u64());
    assert!((object["values"][0].as_f64().unwrap() - DRONE_OPTIMAL_VALUES[0]).abs() <= 1e-6);
    assert_bounds_contain(&object, &DRONE_OPTIMAL_VALUES);
}

#[test]
fn settings_reach_the_solver() {
    let directory = TestDirectory::new()
        .with_file("always.csv", "state,action\nHigh,deliver\nLow,deliver\n")
        .with_file("near.txt", "69.49152542\n61.01694915\n")
        .with_file("order.txt", "\u{feff}High\r\nLow\r\n");
    let rule = "--stopping-rule residual --threshold 1e-6";
    for (options, iterations) in [
        (format!("value-iteration {rule} --threads 1 --portable"), 151),
        (format!("value-iteration {rule} --initial-values near.txt"), 1),
        (format!("relaxed-value-iteration --relaxation 1 {rule}"), 151),
        (format!("gauss-seidel {rule}"), 114),
        (format!("asynchronous --order High,Low {rule}"), 114),
        (format!("asynchronous --order @order.txt {rule}"), 114),
        ("policy-iteration --initial-policy always.csv --evaluator dense-lu".into(), 3),
    ] {
        let object = directory.run_json(&format!("solve drone.csv --discount 0.9 --method {options}"));
        assert_eq!(object["iterations"], iterations, "{options}");
        assert_bounds_contain(&object, &DRONE_OPTIMAL_VALUES);
    }
    let reversed = directory
        .run_json(&format!("solve --example hex-world --method asynchronous --order reverse {rule}"));
    assert_eq!(reversed["iterations"], 18);
    let solution =
        directory.run_json("solve --example drone --method modified-policy-iteration --sweeps 3,0");
    assert_eq!(solution["work"]["sweeps"], 3);
    let relative = directory.run_json("solve --example drone --relative-tolerance 1e-3");
    assert!((relative["tolerance"].as_f64().unwrap() - 0.0695).abs() < 1e-3);
}

#[test]
fn order_accepts_state_coordinates() {
    let directory = TestDirectory::new();
    let mut command =
        directory.build_command("solve --example rover --set map=.G --method asynchronous --order");
    let result = CommandOutput::from(command.arg("done, (0, 1),(0, 0)").output().unwrap());
    assert_eq!(result.code, Some(0), "{}", result.stderr);
}

#[test]
fn iteration_and_time_limits_give_exit_3_and_valid_bounds() {
    let directory = TestDirectory::new();
    let line = "solve drone.csv --discount 0.9 --method value-iteration";
    let result = directory.run(&format!("{line} --max-iterations 2"), 3);
    assert!(result.stdout.starts_with("NOT CONVERGED: the iteration limit was reached."));
    assert_contains(&result.stdout, "value estimate at least at most");
    let result = directory.run(&format!("{line} --time-limit 0 --json"), 3);
    assert_eq!(result.parse_json()["converged"], false);
    assert_bounds_contain(&result.parse_json(), &DRONE_OPTIMAL_VALUES);
    assert_contains(&result.stderr, "the time limit was reached");
}

#[test]
fn details_are_printed_on_request() {
    let directory = TestDirectory::new();
    let line = "solve --example drone --tolerance 1e-9 --method value-iteration --q-values --iterates";
    let text = directory.run(line, 0).stdout;
    assert_contains(&text, "High charge 62.542373 -6.949153");
    assert_contains(&text, "2 7.200e0 15.400000 deliver 7.200000 charge");
    let object = directory.run_json(line);
    assert!(
        (object["q_values"][1]["deliver"].as_f64().unwrap() - (0.9 * DRONE_OPTIMAL_VALUES[1] - 6.0)).abs()
            < 1e-8
    );
    assert_eq!(object["advantages"][1]["charge"], 0.0);
    assert_eq!(object["iterates"][0]["values"], json!([10.0, 0.0]));

    let line = "solve --example rover --set map=.G --ties";
    assert_contains(&directory.run(line, 0).stdout, "10.000000 north, east, south, west done (terminal)");
    assert_eq!(
        directory.run_json(line)["optimal_actions"],
        json!([["east"], ["north", "east", "south", "west"], []])
    );
}

#[test]
fn start_value_is_printed() {
    let directory = TestDirectory::new();
    let text = directory.run("solve --example scheduler --tolerance 1e-9", 0).stdout;
    assert_contains(&text, "cost from the start, (0, 0): 253.855253");
    let text = directory.run("solve --example rover --set map=SSG --set slip=0", 0).stdout;
    assert_contains(&text, "reward from the start, distributed over 2 states: 8.550000");
}

#[test]
fn loose_stopping_rule_is_not_reported_as_solved() {
    let line = "solve --example drone --method value-iteration --stopping-rule residual --threshold 5";
    let text = TestDirectory::new().run(line, 0).stdout;
    assert!(text.starts_with("Stopping rule met:"));
    assert_contains(&text, "value estimate at least at most");
}

#[test]
fn long_policy_is_truncated() {
    let directory = TestDirectory::new();
    let truncated = directory.run("solve --example forest --set states=500", 0).stdout;
    assert!(truncated.lines().count() < 30);
    assert_contains(&truncated, "480 rows omitted");
    assert_contains(&truncated, "Actions: cut in 489 states, wait in 11 states");
    assert!(directory.run("solve --example forest --set states=500 --all", 0).stdout.lines().count() > 500);
}

#[test]
fn discount_factor_has_no_default() {
    let directory = TestDirectory::new()
        .with_file("one.mdp", "discount: 1\nvalues: reward\nstates: 1\nactions: 1\nT: 0\nidentity\n");
    assert_eq!(directory.run_json("solve --example scheduler")["discount"], 0.99);
    assert_eq!(directory.run_json("solve --example scheduler --discount 0.5")["discount"], 0.5);
    assert_eq!(directory.run_json("solve drone.csv --interest 4%")["discount"], 1.0 / 1.04);
    assert_contains(
        &directory.run("solve drone.csv --interest 4%", 0).stdout,
        "effective horizon about 26 periods",
    );
    let low_discount = directory.run("solve drone.csv --discount 0.04", 0);
    assert_contains(&low_discount.stdout, "effective horizon about 1 period)");
    assert_contains(&low_discount.stderr, "use --interest 4%");
    directory.assert_error("solve drone.csv", "stores no discount");
    directory.assert_error("solve drone.csv --discount 4%", "use --interest");
    directory.assert_error("solve drone.csv --interest 4", "with a percent sign");
    directory.assert_error("solve drone.csv --interest -2%", "above 0%");
    directory.assert_error(
        "solve drone.csv --interest 4% --discount 0.9",
        "give --discount or --interest, not both",
    );
    for discount in ["1.01", "-0.5", "nan"] {
        directory.assert_error(&format!("solve drone.csv --discount {discount}"), "from 0 to 1");
    }
}

#[test]
fn invalid_options_are_rejected() {
    let directory = TestDirectory::new();
    for (line, message) in [
        ("solve --discount 0.9", "give a model file"),
        ("solve drone", "write --example drone"),
        ("solve drone.csv --example drone", "not both"),
        ("solve drone.csv --set drain=0.5", "use it with --example"),
        ("solve --example drone --set drain", "such as states=1000"),
        ("solve --example drone --set drain=1 discount=0.5", "write --set discount=0.5"),
        ("solve --example drone --method newton", "possible values: auto"),
        ("solve --example drone --tolerance 0", "above 0"),
        ("solve --example drone --time-limit -1", "number of seconds"),
        ("solve --example drone --stopping-rule span", "--threshold"),
        ("solve --example drone --method asynchronous --order High,Lo", "\"Lo\", which is not a state"),
        ("solve absent.csv --relaxation 2", "--relaxation requires --method relaxed-value-iteration"),
        ("solve absent.csv", "absent.csv"),
    ] {
        directory.assert_error(line, message);
    }
}
