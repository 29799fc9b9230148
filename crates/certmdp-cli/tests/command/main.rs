//! End-to-end tests that run the binary as a subprocess.

mod analysis;
mod checkpoints;
mod criteria;
mod documents;
mod evaluate_verify;
mod files;
mod inspect;
mod lqr;
#[cfg(unix)]
mod overwrite;
#[cfg(unix)]
mod process;
mod rates;
mod solve;

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const DRONE: &str = "state,action,next_state,probability,reward
High,deliver,High,0.6,10
High,deliver,Low,0.4,10
High,charge,High,1,0
Low,deliver,Low,1,-6
Low,charge,High,0.8,0
Low,charge,Low,0.2,0
";
const DRONE_OPTIMAL_VALUES: [f64; 2] = [4100.0 / 59.0, 3600.0 / 59.0];

/// A temporary working directory that contains `drone.csv`.
struct TestDirectory(TempDir);

struct CommandOutput {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl TestDirectory {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with_file("drone.csv", DRONE)
    }

    fn with_file(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn count_files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    fn build_command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_certmdp"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32) -> CommandOutput {
        let result = CommandOutput::from(self.build_command(line).output().unwrap());
        assert_eq!(result.code, Some(code), "{line}\n{}{}", result.stdout, result.stderr);
        result
    }

    #[track_caller]
    fn run_json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json"), 0).parse_json()
    }

    #[track_caller]
    fn assert_error(&self, line: &str, message: &str) {
        let result = self.run(line, 2);
        assert_eq!(result.stdout, "");
        assert_contains(&result.stderr, message);
    }
}

impl From<Output> for CommandOutput {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr }
    }
}

impl CommandOutput {
    fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Asserts that `text` contains `expected`, ignoring column padding.
#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    let normalize_whitespace = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        normalize_whitespace(text).contains(&normalize_whitespace(expected)),
        "no {expected:?} in:\n{text}"
    );
}

#[track_caller]
fn assert_bounds_contain(object: &Value, exact: &[f64]) {
    for (state, exact) in exact.iter().enumerate() {
        let [lower, upper] = ["lower", "upper"].map(|key| object[key][state].as_f64().unwrap());
        assert!(lower - 1e-13 <= *exact && *exact <= upper + 1e-13, "{exact} is outside [{lower}, {upper}]");
    }
}
