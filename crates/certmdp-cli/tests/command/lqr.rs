//! `certmdp lqr`.

use serde_json::json;

use crate::{TestDirectory, assert_contains};

const PAGE: &str = include_str!("../../../../docs/lqr.md");
const CART: &str =
    "A = [[1, 1], [0, 1]]\nB = [0.5, 1]\nQ = [[1, 0], [0, 1]]\nR = 0.5\nnoise = [[0.1, 0], [0, 0.1]]\n";

fn create_directory() -> TestDirectory {
    TestDirectory::new().with_file("cart.toml", CART)
}

#[test]
fn json_and_toml_give_same_solution() {
    let problem = json!({
        "A": [[1, 1], [0, 1]], "B": [[0.5], [1]], "state_cost": [[1, 0], [0, 1]], "control_cost": [[0.5]],
        "noise": [[0.1, 0], [0, 0.1]],
    });
    let directory = create_directory().with_file("cart.json", &format!("\u{feff}{problem}"));
    let solution = directory.run_json("lqr cart.toml -o out.json");
    assert_eq!(solution, directory.run_json("lqr cart.json"));
    assert_eq!(
        solution,
        serde_json::from_str::<serde_json::Value>(&directory.read_file("out.json")).unwrap()
    );
    assert!((solution["gain"][0][1].as_f64().unwrap() - 1.124986535795).abs() < 1e-12);
    assert!(solution["residual"].as_f64().unwrap() < 1e-14);
    assert_eq!(solution["constant"], "inf");
}

#[test]
fn options_override_file() {
    let directory =
        create_directory().with_file("short.toml", &format!("{CART}horizon = 9.0\ndiscount = 0.5\n"));
    let solution = directory.run_json("lqr short.toml");
    assert_eq!((&solution["horizon"], &solution["discount"]), (&json!(9), &json!(0.5)));
    let solution = directory.run_json("lqr short.toml --horizon 2 --discount 1");
    assert_eq!(
        (&solution["constant"], &solution["gain"][1]),
        (&json!([0.2, 0.0, 0.0]), &json!([[0.0, 0.0]]))
    );
    assert_eq!(
        directory.run_json("lqr short.toml --interest 25%"),
        directory.run_json("lqr short.toml --discount 0.8")
    );
    directory.assert_error("lqr short.toml --discount 4%", "use --interest");
    assert_contains(&directory.run("lqr cart.toml --horizon 3", 0).stdout, "stage 1, u0 0.285714 0.857143");
}

#[test]
fn simulation_is_determined_by_seed() {
    let directory = create_directory();
    let simulate = |seed| {
        directory.run_json(&format!("lqr cart.toml --start -1,0 --periods 5 --seed {seed}"))["states"].take()
    };
    assert_eq!((simulate(1).as_array().unwrap().len(), &simulate(1)[0]), (6, &json!([-1.0, 0.0])));
    assert_eq!(simulate(1), simulate(1));
    assert_ne!(simulate(1), simulate(2));
    assert_contains(
        &directory.run("lqr cart.toml --start -1,0", 0).stdout,
        "0 -1.000000 0.000000 0.505189 1.127608",
    );
}

#[test]
fn invalid_problems_are_reported() {
    for (text, message) in [
        ("A = 2\nB = 0\nQ = 1\nR = 1", "not stabilizable"),
        ("A = 2\nB = 1\nQ = 1\nR = 1\ndiscont = 0.9", "unknown field `discont`"),
        ("A = 2\nB = 1\nQ = 1", "missing field `control_cost`"),
        ("A = 2\nB = 1\nQ = 1\nR = 1\nhorizon = 2.5", "the horizon is 2.5"),
        ("```toml\nA = 2", "Markdown fence"),
        ("A = 2\nB = [1 2]", "at line 2"),
        ("A = [[1, 2], [3]]\nB = 1\nQ = 1\nR = 1", "row 0 has 2, row 1 has 1"),
        ("A = \"2\"\nB = 1\nQ = 1\nR = 1", "A[0, 0] is \"2\"; give a finite number"),
        ("A = []\nB = 1\nQ = 1\nR = 1", "at least one row"),
        ("{\"A\": 2, \"B\": 1, \"Q\": 1, \"R\": 1, \"state_cost\": 2}", "duplicate field"),
    ] {
        TestDirectory::new().with_file("problem.toml", text).assert_error("lqr problem.toml", message);
    }
    create_directory().assert_error("lqr cart.toml --start 1", "each of the 2 states");
    create_directory().assert_error("lqr cart.toml -o cart.toml", "this is an input");
}

#[test]
fn documented_output_is_printed() {
    let find_block = |prefix: &str| PAGE.split_once(prefix).unwrap().1.split_once("```").unwrap().0;
    let stdout =
        TestDirectory::new().with_file("cart.toml", find_block("```toml\n")).run("lqr cart.toml", 0).stdout;
    find_block("$ certmdp lqr cart.toml\n").split("...").for_each(|part| assert_contains(&stdout, part));
}
