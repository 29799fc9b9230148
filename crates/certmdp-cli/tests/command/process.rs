//! Pipes and signals.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use signal_hook::consts::SIGINT;

use super::*;

fn spawn_command(directory: &TestDirectory, line: &str) -> Child {
    directory
        .build_command(line)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn send_sigint(child: &Child) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
}

#[test]
fn model_is_read_from_stdin() {
    let directory = TestDirectory::new();
    let mut child = spawn_command(&directory, "solve - --discount 0.9 --json");
    child.stdin.take().unwrap().write_all(DRONE.as_bytes()).unwrap();
    assert_bounds_contain(
        &CommandOutput::from(child.wait_with_output().unwrap()).parse_json(),
        &DRONE_OPTIMAL_VALUES,
    );
}

#[test]
#[cfg(target_os = "linux")]
fn file_redirected_to_stdin_is_not_overwritten() {
    let directory = TestDirectory::new();
    let model = fs::File::open(directory.0.path().join("drone.csv")).unwrap();
    let result = CommandOutput::from(
        directory.build_command("solve - --discount 0.9 -o drone.csv").stdin(model).output().unwrap(),
    );
    assert_eq!((result.code, &*directory.read_file("drone.csv")), (Some(2), DRONE));
}

#[test]
fn broken_pipe_is_not_an_error() {
    let directory = TestDirectory::new();
    for line in ["example garnet", "solve --example drone", "solve --example garnet --json -v", "--help"] {
        let (_, closed) = std::io::pipe().unwrap();
        let status = directory
            .build_command(line)
            .stdout(closed.try_clone().unwrap())
            .stderr(closed)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
}

#[test]
fn sigint_returns_current_bounds() {
    let directory = TestDirectory::new();
    let line = "solve --example drone --discount 0.999999999 --method value-iteration \
        --stopping-rule residual --threshold 1e-3 --json -o saved.json";
    // A signal before the solve starts terminates the process, so retry with exponential backoff.
    let run_and_interrupt = |doublings: u32| {
        let child = spawn_command(&directory, line);
        std::thread::sleep(Duration::from_millis(100 << doublings));
        send_sigint(&child);
        CommandOutput::from(child.wait_with_output().unwrap())
    };
    let result = (0..8).map(run_and_interrupt).find(|result| result.code.is_some()).unwrap();
    assert_eq!((result.code, &result.parse_json()["stop"]), (Some(3), &json!("interrupted")));
    directory.run("verify --example drone saved.json", 0);
}

#[test]
fn sigint_terminates_blocked_load() {
    let directory = TestDirectory::new();
    let mut child = spawn_command(&directory, "solve - --discount 0.9");
    // This exceeds the pipe's buffer, so the command is reading when the write returns.
    let mut input = child.stdin.take().unwrap();
    input.write_all((DRONE.to_owned() + &"Low,charge,Low,0,0\n".repeat(20_000)).as_bytes()).unwrap();
    send_sigint(&child);
    assert_eq!(child.wait().unwrap().signal(), Some(SIGINT));
}

#[test]
#[cfg(target_os = "linux")]
fn oversized_table_is_rejected_under_a_tight_address_space_limit() {
    let rows: String = (0..1_000_000).map(|state| format!("s{state},go,s{state},1,1\n")).collect();
    let table = format!("state,action,next_state,probability,reward\n{rows}");
    let directory = TestDirectory::new().with_file("large.csv", &table);
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 120000; exec \"$0\" inspect large.csv", env!("CARGO_BIN_EXE_certmdp")]);
    let result = CommandOutput::from(command.current_dir(&directory.0).output().unwrap());
    assert_eq!(result.code, Some(2), "{}", result.stderr);
    assert_contains(&result.stderr, "is available under `ulimit -v`");
}
