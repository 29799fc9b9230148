//! Continuous-time models, given as tables of rates.

use crate::{TestDirectory, assert_contains};

const MACHINE: &str = "state,action,next_state,rate,cost_rate,cost,energy_rate,energy
up,run,down,1,0,8,2,0
up,run,up,0.5,,2,2,4
down,wait,down,0,20,,,
down,repair,up,3,10,,1,
down,repair,,,,4,,
";

/// `MACHINE`, uniformised manually at the rate 4, with the discount rate 1.
const UNIFORMIZED: &str = "state,action,next_state,probability,cost
up,run,down,0.25,1.8
up,run,up,0.75,1.8
down,wait,down,1,4
down,repair,up,0.75,5.2
down,repair,down,0.25,5.2
";

fn create_directory() -> TestDirectory {
    TestDirectory::new().with_file("machine.csv", MACHINE).with_file("steps.csv", UNIFORMIZED)
}

#[track_caller]
fn assert_near(actual: &serde_json::Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-6, "{actual}, expected {expected}");
}

#[test]
fn rates_match_manually_uniformized_table() {
    let directory = create_directory();
    let actual = directory.run_json("solve machine.csv --discount-rate 1");
    let expected = directory.run_json("solve steps.csv --discount 0.8");
    assert_eq!((&actual["policy"], actual["discount_rate"].as_f64()), (&expected["policy"], Some(1.0)));
    (0..2)
        .for_each(|state| assert_near(&actual["values"][state], expected["values"][state].as_f64().unwrap()));
    // Up for 3/4 of the time at 9, and down for the rest at 10 + 3 * 4.
    assert_near(&directory.run_json("solve machine.csv --average")["gain"][0], 12.25);
    directory.assert_error("solve machine.csv --average --reward energy", "add --minimize or --maximize");
    assert_near(
        &directory.run_json("solve machine.csv --average --reward energy --maximize")["gain"][0],
        3.25,
    );
    assert_near(&directory.run_json("solve machine.csv --discount 1 --until down")["values"][0], 9.0);
    assert_contains(&directory.run("solve machine.csv --average", 0).stdout, "average cost per unit of time");
}

#[test]
fn continuous_time_models_and_solutions_round_trip() {
    let directory = create_directory();
    directory.run("convert machine.csv copy.csv", 0);
    assert_contains(&directory.read_file("copy.csv"), "down,repair,up,3,,10,1");
    for criterion in ["--discount-rate 1e-7", "--average", "--discount-rate 2 --occupancy"] {
        directory.run(&format!("solve machine.csv {criterion} -o saved.json"), 0);
        let checked = directory.run("verify copy.csv saved.json", 0);
        assert!(checked.stdout.starts_with("Verified") && checked.stderr.is_empty(), "{}", checked.stderr);
    }
    directory.run("verify machine.csv saved.json --discount-rate 2.1", 3);
    directory.assert_error("convert machine.csv copy.drn", "rates cannot be written to a .drn file");
}

#[test]
fn time_model_errors_name_their_remedy() {
    let directory = create_directory();
    for options in ["--discount 0.9", "--interest 4%", "--horizon 3", ""] {
        directory.assert_error(&format!("solve machine.csv {options}"), "--discount-rate");
    }
    directory.assert_error("solve drone.csv --discount-rate 0.1", "give --discount or --interest");
    assert_contains(
        &directory.run("solve machine.csv --discount-rate 1e-10 --tolerance 1e-9", 3).stdout,
        "use --average",
    );
    for (old, new, message) in [
        (",rate,", ",probability,", "name a table's column rate"),
        ("0.5,,2", "0.5,3,2", "is 3 per unit of time here, but 0 in line 2"),
        ("up,0.5", "up,-1", "leave a generator's diagonal out"),
        ("repair,,", "repiar,,", "no row gives it a next state"),
        (",cost,", ",reward,", "cost_rate and cost"),
        ("0,20", "0,twenty", "twenty"),
    ] {
        TestDirectory::new()
            .with_file("bad.csv", &MACHINE.replace(old, new))
            .assert_error("solve bad.csv --average", message);
    }
}

#[test]
fn reach_needs_no_rewards() {
    let directory = TestDirectory::new()
        .with_file("race.csv", "state,action,next_state,rate\na,go,b,1\na,go,c,3\nb\nc\n");
    assert_near(&directory.run_json("solve race.csv --reach b -o saved.json")["values"][0], 0.25);
    assert_near(&directory.run_json("evaluate race.csv saved.json --reach c")["values"][0], 0.75);
    directory.run("verify race.csv saved.json --reach b", 0);
}
