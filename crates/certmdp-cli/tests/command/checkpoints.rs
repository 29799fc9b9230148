//! Checkpoints, and memory limits.

use std::process::Stdio;
use std::time::Duration;

use super::*;

/// Thousands of iterations, each followed by a checkpoint if checkpoints are enabled.
const SLOW_SOLVE: &str = "solve --example forest --set states=200 --discount 0.999 --method value-iteration \
    --stopping-rule residual --threshold 1e-9 --json";

#[test]
fn killed_solve_resumes() {
    let directory = TestDirectory::new();
    let (path, uninterrupted) = (directory.0.path().join("saved"), directory.run(SLOW_SOLVE, 0).parse_json());
    let read_saved_iterations =
        || fs::read(&path).map_or(0, |bytes| u64::from_le_bytes(bytes[56..64].try_into().unwrap()));
    for _ in 0..5 {
        let (line, before) =
            (format!("{SLOW_SOLVE} --checkpoint saved --checkpoint-every 0s"), read_saved_iterations());
        let mut child =
            directory.build_command(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while read_saved_iterations() < before + 10 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    }
    let (saved_iterations, resumed) = (
        read_saved_iterations(),
        directory.run(&format!("{SLOW_SOLVE} --checkpoint saved --checkpoint-every 2h"), 0),
    );
    assert!(
        resumed
            .stderr
            .contains(&format!("resuming from saved, which was saved after {saved_iterations} iterations")),
        "{}",
        resumed.stderr
    );
    let (resumed, to_f64) = (resumed.parse_json(), |value: &Value| value.as_f64().unwrap());
    assert!(
        (to_f64(&resumed["iterations"]) + saved_iterations as f64 - to_f64(&uninterrupted["iterations"]))
            .abs()
            <= 6.0
    );
    let tolerance = to_f64(&resumed["error_bound"]) + to_f64(&uninterrupted["error_bound"]);
    assert!((to_f64(&resumed["values"][0]) - to_f64(&uninterrupted["values"][0])).abs() <= tolerance);
}

#[test]
fn unusable_checkpoint_is_rejected_before_solving() {
    let directory = TestDirectory::new();
    directory.run(
        "solve drone.csv --discount 0.9 --method value-iteration --max-iterations 2 --checkpoint saved",
        3,
    );
    let before = fs::read(directory.0.path().join("saved")).unwrap();
    for (line, part) in [
        ("drone.csv --discount 0.8 --checkpoint saved", "the discount 0.9, not"),
        ("--example factory --discount 0.9 --checkpoint saved", "left as it is"),
        ("drone.csv --discount 0.9 --checkpoint drone.csv", "no checkpoint"),
        ("drone.csv --discount 0.9 --checkpoint saved -o saved", "would overwrite it"),
        ("missing.csv --discount 0.9 --checkpoint nowhere/saved", "nowhere/saved"),
        ("drone.csv --discount 0.9 --checkpoint .", "regular file"),
        ("drone.csv --average --checkpoint new", "only a discounted solve"),
        ("drone.csv --horizon 3 --checkpoint new", "only a discounted solve"),
        ("drone.csv --discount 0.9 --temperature 1 --checkpoint new", "only a discounted solve"),
        ("drone.csv --discount 0.9 --method linear-program --checkpoint new", "cannot resume"),
        ("drone.csv --discount 0.9 --occupancy --checkpoint new", "cannot resume"),
        ("drone.csv --discount 0.9 --checkpoint-every 5m", "--checkpoint <FILE>"),
        ("drone.csv --discount 0.9 --checkpoint new --checkpoint-every soon", "10m"),
    ] {
        let result = directory.run(&format!("solve {line}"), 2);
        assert!(result.stderr.contains(part), "{line}: {}", result.stderr);
    }
    assert_eq!(
        (fs::read(directory.0.path().join("saved")).unwrap(), directory.read_file("drone.csv")),
        (before, DRONE.into())
    );
    assert_eq!(directory.count_files(), 2);
    assert_bounds_contain(
        &directory.run("solve drone.csv --discount 0.9 --checkpoint saved --json", 0).parse_json(),
        &DRONE_OPTIMAL_VALUES,
    );
}

#[test]
fn oversized_model_reports_required_and_available_memory() {
    let directory = TestDirectory::new();
    let run = |line: &str, gigabytes| {
        CommandOutput::from(
            directory.build_command(line).env("CERTMDP_MEMORY_GB", gigabytes).output().unwrap(),
        )
    };
    let large = "solve --example garnet --set states=10000000 --set successors=20";
    for (gigabytes, parts) in
        [("12", ["needs at least 14.", "but 12.0 GB is available"]), ("lots", ["\"lots\"", "number"])]
    {
        let result = run(large, gigabytes);
        assert!(
            result.code == Some(2) && parts.iter().all(|part| result.stderr.contains(part)),
            "{}",
            result.stderr
        );
    }
    assert_eq!(run("solve drone.csv --discount 0.9", "0").code, Some(0));
}

#[test]
fn memory_limited_solve_uses_only_richardson_iteration() {
    let directory = TestDirectory::new();
    let line = "solve --example forest --set states=250000 --discount 0.99 --max-iterations 3";
    for (gigabytes, is_memory_limited) in [("0", true), ("inf", false)] {
        let result = CommandOutput::from(
            directory.build_command(line).env("CERTMDP_MEMORY_GB", gigabytes).output().unwrap(),
        );
        assert_eq!(
            result.stdout.contains("(too little memory for other solvers)"),
            is_memory_limited,
            "{}{}",
            result.stdout,
            result.stderr
        );
        assert_eq!(result.stdout.contains("Gauss-Seidel"), !is_memory_limited, "{}", result.stdout);
    }
}
