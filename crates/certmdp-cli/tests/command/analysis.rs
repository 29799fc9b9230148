//! compare, simulate, forecast, chain and sweep.

mod report;

use super::*;

const PAGES: [&str; 2] =
    [include_str!("../../../../docs/analysis.md"), include_str!("../../../../docs/scheduler.md")];

#[track_caller]
fn assert_column(rows: &Value, key: &str, expected: &[f64], tolerance: f64) {
    let actual: Vec<f64> = rows.as_array().unwrap().iter().map(|row| row[key].as_f64().unwrap()).collect();
    let is_close = actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{key}: {actual:?}");
}

#[test]
fn documented_output_lines_are_printed() {
    let (directory, mut command_count) = (TestDirectory::new(), 0);
    let blocks = PAGES.iter().flat_map(|page| page.split("```").skip(1).step_by(2));
    for step in
        blocks.flat_map(|block| block.split("\n$ certmdp ").skip(1)).map(|step| step.replace("\\\n", ""))
    {
        let (line, expected) = step.split_once('\n').unwrap();
        let stdout = directory.run(line, 0).stdout;
        expected.lines().for_each(|line| assert_contains(&stdout, line.trim_end_matches("...")));
        command_count += 1;
    }
    assert!(command_count >= 5);
}

#[test]
fn compare_writes_scheduler_table_and_certificate() {
    let directory = TestDirectory::new();
    let rules = "--priority prefill,decode,idle --priority decode,prefill,idle";
    let actual = directory
        .run_json(&format!("compare --example scheduler {rules} --periods 300 --certificate proof.csv"));
    assert_column(&actual["policies"], "smallest_gap", &[0.0, 3.017084, 131.819518], 3e-6);
    assert_column(&actual["policies"], "states_that_differ", &[0.0, 8.0, 22.0], 0.0);
    let drops = json!(actual["periods"].as_array().unwrap()[9..12]);
    assert_column(&drops, "total", &[0.199477, 0.136664, 4.458404], 5e-7);
    assert_eq!(actual["differences"].as_array().unwrap().len(), 30);
    assert!(
        directory
            .read_file("proof.csv")
            .starts_with("state,action,value,lower,upper\n\"(0, 0)\",idle,253.85525")
    );
}

#[test]
fn compare_takes_files_and_every_criterion() {
    let directory = TestDirectory::new().with_file("eager.csv", "state,action\nHigh,deliver\nLow,deliver\n");
    for (criterion, values) in [
        ("--discount 0.9", [DRONE_OPTIMAL_VALUES[0], -580.0 / 23.0]),
        ("--horizon 2", [16.0, 13.6]),
        ("--average", [20.0 / 3.0, -6.0]),
        ("--discount 1 --until Low", [25.0, 25.0]),
    ] {
        let actual =
            directory.run_json(&format!("compare drone.csv --policy eager.csv --start High {criterion}"));
        assert_column(&actual["policies"], "value", &values, 1e-6);
    }
    assert_contains(&directory.run("compare drone.csv --discount 0.9", 0).stderr, "the uniform one is used");
}

#[test]
fn simulated_paths_sum_to_estimates() {
    let directory = TestDirectory::new();
    let line =
        "simulate drone.csv --discount 0.9 --optimal --priority deliver --start High --steps 5 --episodes 4";
    let actual = directory.run_json(&format!("{line} --paths paths.csv"));
    let paths = directory.read_file("paths.csv");
    assert!(
        paths.starts_with("policy,episode,period,state,action,next_state,reward\noptimal,0,0,High,deliver,")
    );
    let rewards: Vec<f64> =
        paths.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse().unwrap()).collect();
    let means: Vec<f64> = rewards.chunks(20).map(|chunk| chunk.iter().sum::<f64>() / 4.0).collect();
    assert_column(&actual["estimates"], "mean", &means, 1e-12);
    assert_column(&actual["estimates"], "difference", &[0.0, means[1] - means[0]], 1e-12);
}

#[test]
fn forecast_reads_counts_from_options_or_file() {
    let directory = TestDirectory::new().with_file("fleet.csv", "state,value\nLow,100\nHigh,0\n");
    for start in ["--start Low=100", "--start-file fleet.csv"] {
        let actual = directory.run_json(&format!("forecast drone.csv --interest 25% --periods 2 {start}"));
        assert_column(&actual["periods"], "in High", &[0.0, 80.0], 1e-12);
        assert_column(&actual["totals"], "discounted", &[640.0], 1e-9);
    }
}

#[test]
fn stationary_distribution_round_trips_and_escapes_formulas() {
    let directory = TestDirectory::new().with_file("formula.csv", &DRONE.replace("High", "=1+1"));
    directory.run("chain formula.csv --discount 0.9 -o distribution.csv --matrix matrix.csv", 0);
    assert!(directory.read_file("matrix.csv").starts_with("state,next_state,probability\n'=1+1,'=1+1,0.6\n"));
    let actual = directory.run_json("chain formula.csv --discount 0.9 --guess distribution.csv");
    assert_column(&actual["states"], "value", &[2.0 / 3.0, 1.0 / 3.0], 1e-15);
    let actual = directory.run_json("chain drone.csv --discount 0.9 --occupancy --start Low");
    assert_column(&actual["totals"], "amount", &DRONE_OPTIMAL_VALUES[1..], 1e-12);
}

#[test]
fn sweep_varies_discount_or_parameter() {
    let directory = TestDirectory::new().with_file(
        "wait.csv",
        "state,action,next_state,probability,reward\nA,now,End,1,3\nA,wait,B,1,0\nB,now,End,1,4\nEnd\n",
    );
    assert_column(&directory.run_json("sweep wait.csv --from 0.5 --to 1")["flips"], "high", &[0.75], 1e-9);
    let actual = directory.run_json(
        "sweep --example factory --set repair_failure=0 --over repair_cost --from 0 --to 100 --points 2",
    );
    // Repairing stops being optimal where its cost equals the discounted value of a machine that is never repaired.
    assert_column(&actual["flips"], "high", &[0.9 * 5.0 / 0.19], 1e-6);
    assert_column(
        &directory.run_json("sweep --example forest --over states --from 2 --to 4")["points"],
        "states",
        &[2.0, 3.0, 4.0],
        0.0,
    );
}

#[test]
fn invalid_options_are_reported() {
    let directory = TestDirectory::new();
    for (line, message) in [
        ("compare --example drone --priority fly", "not an action; choose from deliver, charge"),
        ("compare --example drone -o a.csv --certificate a.csv", "two outputs"),
        ("compare drone.csv --discount 0.9 --certificate drone.csv", "this is an input"),
        ("simulate drone.csv --discount 0.9", "give a start"),
        ("simulate drone.csv --average --start High", "never ends"),
        ("forecast drone.csv --discount 0.9 --periods 3 --start High=many", "give a number"),
        ("forecast drone.csv --horizon 2 --periods 3 --start High", "ends after 2 periods"),
        ("chain drone.csv --horizon 2", "omit --horizon"),
        ("sweep drone.csv --from 0.9 --to 0.5", "increasing order"),
        ("sweep drone.csv --from 0.5 --to 0.9 --discount 0.7", "is the swept parameter"),
        ("sweep drone.csv --over drain --from 0 --to 1", "belong to an --example"),
        ("sweep --example drone --over rain --from 0 --to 1", "no parameter \"rain\""),
    ] {
        directory.assert_error(line, message);
    }
}

#[test]
fn reach_analyses_need_no_rewards() {
    let directory = TestDirectory::new()
        .with_file("m.csv", "state,action,next_state,probability\na,go,a,0.5\na,go,b,0.5\nb\n");
    for command in ["chain", "simulate", "forecast --periods 2", "compare --priority go"] {
        directory.run(&format!("{command} m.csv --reach b --start a"), 0);
    }
}

#[test]
fn stationary_distribution_round_trips_with_quoted_names() {
    let table =
        "state,action,next_state,probability,reward\n'3.0',go,' x',1,1\n' x',go,=y,1,0\n=y,go,'3.0',1,0\n";
    let directory = TestDirectory::new().with_file("m.csv", table);
    directory.run("chain m.csv --priority go -o distribution.csv", 0);
    assert_contains(&directory.read_file("distribution.csv"), "\n'=y,0.333");
    directory.run("chain m.csv --priority go --guess distribution.csv", 0);
}

#[test]
fn discount_from_interest_rate_is_rounded() {
    for command in
        ["solve", "solve --horizon 3", "simulate", "forecast --periods 2", "chain --occupancy", "compare"]
    {
        let stdout = TestDirectory::new().run(&format!("{command} --example drone --interest 4%"), 0).stdout;
        assert!(stdout.contains("discount 0.961538") && !stdout.contains("0.9615384"), "{stdout}");
    }
}

#[test]
fn saved_finite_horizon_policy_is_applied_by_stage() {
    let directory = TestDirectory::new().with_file("terminal.csv", "state,value\nWorking,9\nBroken,1\n");
    for terminal_option in ["", "--terminal-values terminal.csv"] {
        let problem = format!("--example factory --horizon 3 {terminal_option}");
        let value =
            directory.run_json(&format!("solve {problem} -o plan.json"))["values"][0].as_f64().unwrap();
        directory.run(&format!("solve {problem} -o plan.csv"), 0);
        for policy in ["", "--policy plan.json", "--policy plan.csv"] {
            let expected = directory.run_json(&format!("forecast {problem} {policy} --periods 3"));
            assert_column(&expected["totals"], "discounted", &[value], 1e-9);
            let sampled = directory.run_json(&format!("simulate {problem} {policy} --episodes 20000"));
            assert_column(&sampled["estimates"], "mean", &[value], 0.15);
        }
    }
    directory.run("solve --example factory --horizon 3 -o plan.json", 0);
    directory.assert_error("simulate --example factory --steps 4 --policy plan.json", "ends after 3 periods");
    directory.assert_error("chain --example factory --policy plan.json", "changes by stage");
}

#[test]
fn saved_terminal_values_count_by_default() {
    let directory = TestDirectory::new()
        .with_file("terminal.csv", "state,value\nWorking,90\nBroken,10\n")
        .with_file("zeros.csv", "state,value\nWorking,0\nBroken,0\n");
    let problem = "--example factory --horizon 3";
    let solution =
        directory.run_json(&format!("solve {problem} --terminal-values terminal.csv -o plan.json"));
    let value = solution["values"][0].as_f64().unwrap();
    let forecast = format!("forecast {problem} --policy plan.json --periods 3");
    assert_column(&directory.run_json(&forecast)["totals"], "discounted", &[value], 1e-9);
    let sampled =
        directory.run_json(&format!("simulate {problem} --policy plan.json --optimal --episodes 20000"));
    assert_column(&sampled["estimates"], "mean", &[value, value], 1.0);
    let overridden = directory.run_json(&format!("{forecast} --terminal-values zeros.csv"));
    assert!(overridden["totals"][0]["discounted"].as_f64().unwrap() < value - 10.0 * 0.9_f64.powi(3));

    let result = directory.run("simulate --example factory --steps 3 --policy plan.json", 0);
    assert_contains(&result.stderr, "count only with --horizon 3");
    directory.run(&format!("solve {problem} -o other.json"), 0);
    let line = format!("simulate {problem} --policy plan.json --policy other.json");
    directory.assert_error(&line, "different terminal values");
    directory.run(&format!("{line} --terminal-values terminal.csv"), 0);
}
