//! `certmdp-mpi` under `mpiexec`, with all ranks on this machine.
#![cfg(unix)]

use std::fs;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use certmdp::{Claim, Mdp, Objective, Settings, examples, solve, verify};
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_certmdp-mpi");

struct TestDirectory(TempDir);

impl TestDirectory {
    /// Creates a directory with `model.umb`. Returns the model as it is read back.
    fn with_example(example: &str, parameters: &[(&str, &str)]) -> (Self, Mdp) {
        let directory = Self(TempDir::new().unwrap());
        let mdp = directory.save("model.umb", &examples::find(example).unwrap().build(parameters).unwrap());
        (directory, mdp)
    }

    fn save(&self, name: &str, mdp: &Mdp) -> Mdp {
        certmdp_io::save(self.0.path().join(name), mdp, &Default::default()).unwrap();
        certmdp_io::load(self.0.path().join(name), &Default::default()).unwrap().mdp
    }

    /// `PROGRAM` in the line stands for the program.
    fn build_mpiexec_command(&self, line: &str) -> Command {
        let mut command = Command::new("mpiexec");
        command
            .current_dir(&self.0)
            .args(line.split_whitespace().map(|word| if word == "PROGRAM" { PROGRAM } else { word }));
        // Shared memory only: for MPICH over UCX, and for Open MPI, which also needs permission to run as root and on few cores.
        command.envs([
            ("UCX_TLS", "sm,self"),
            ("OMPI_MCA_btl", "self,vader"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ]);
        command.envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("MPIEXEC_TIMEOUT", "300"),
        ]);
        command.stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } =
            self.build_mpiexec_command(line).output().expect("mpiexec is installed");
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{line}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn assert_error(&self, line: &str, message: &str) {
        let (stdout, stderr) = self.run(line, 2);
        assert!(stdout.is_empty() && stderr.matches(message).count() == 1, "{stdout}{stderr}");
        assert!(!self.0.path().join("out.json").exists());
    }

    fn list_files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

#[test]
fn one_two_and_four_ranks_agree_with_one_process() {
    for (example, parameters) in [("scheduler", &[][..]), ("rover", &[]), ("garnet", &[("states", "3000")])] {
        let (directory, mdp) = TestDirectory::with_example(example, parameters);
        let objective = Objective::Discounted(0.999);
        let serial = solve(&mdp, objective, &Settings::default()).unwrap();
        for ranks in [1, 2, 4] {
            let (stdout, _) =
                directory.run(&format!("-n {ranks} PROGRAM solve model.umb --discount 0.999 -o out.json"), 0);
            assert_eq!(stdout.matches("Solved: values are within").count(), 1, "{stdout}");
            let saved = certmdp_io::load_solution(directory.0.path().join("out.json")).unwrap();
            assert_eq!(saved.subject.fingerprint, certmdp_io::Fingerprint::of(&mdp).to_string());
            assert!(
                verify(&mdp, objective, &Claim::from(&saved.solution)).unwrap().confirmed(),
                "{example} on {ranks}"
            );
            let tolerance = saved.solution.certificate.error_bound + serial.certificate.error_bound;
            assert_eq!(saved.solution.values.len(), mdp.n_states());
            assert!(
                saved.solution.values.iter().zip(&serial.values).all(|(a, b)| (a - b).abs() <= tolerance),
                "{example} on {ranks}"
            );
        }
    }
}

#[test]
fn output_files_equal_those_of_serial_solve() {
    let (directory, _) = TestDirectory::with_example("scheduler", &[]);
    let path = |name: &str| directory.0.path().join(name).into_os_string();
    for extension in ["json", "csv"] {
        let [serial, ranks] = ["alone", "ranks"].map(|name| path(&format!("{name}.{extension}")));
        let arguments = [
            "certmdp".into(),
            "solve".into(),
            path("model.umb"),
            "--discount=0.6".into(),
            "-o".into(),
            serial.clone(),
        ];
        assert_eq!(certmdp_cli::run(arguments), 0);
        // At this discount all evaluation is by Richardson iteration, which does not depend on the ranks.
        directory.run(&format!("-n 2 PROGRAM solve model.umb --discount 0.6 -o ranks.{extension}"), 0);
        assert_eq!(fs::read_to_string(serial).unwrap(), fs::read_to_string(ranks).unwrap());
    }
}

#[test]
fn bad_input_on_any_rank_fails_with_one_message() {
    let (directory, mdp) = TestDirectory::with_example("garnet", &[("states", "100")]);
    let solve = "PROGRAM solve --discount 0.9 -o out.json";
    let last = mdp.outcomes(mdp.n_pairs() - 1).next().unwrap().1.to_le_bytes();
    let mut bytes = fs::read(directory.0.path().join("model.umb")).unwrap();
    let offset = bytes.windows(8).position(|window| window == last).unwrap();
    bytes[offset..offset + 8].copy_from_slice(&2.0_f64.to_le_bytes());
    fs::write(directory.0.path().join("bad.umb"), bytes).unwrap();
    directory.save("other.umb", &mdp.with_rewards(&vec![1.0; mdp.n_pairs()], mdp.sense()).unwrap());
    directory.save("model.csv", &mdp);

    directory.assert_error(&format!("-n 4 {solve} bad.umb"), "on rank 3: bad.umb: state 99");
    directory.assert_error(&format!("-n 1 {solve} model.umb : -n 1 {solve} missing.umb"), "on rank 1: ");
    directory.assert_error(
        &format!("-n 1 {solve} model.umb : -n 1 {solve} other.umb"),
        "differs between rank 1 and rank 0",
    );
    directory.assert_error(
        &format!("-n 1 {solve} model.umb : -n 1 {solve} --nonsense"),
        "on rank 1: the command line",
    );
    directory.assert_error(&format!("-n 2 {solve} model.csv"), "certmdp convert");
    directory.assert_error(&format!("-n 2 {solve} model.umb --horizon 3"), "--horizon is not available");
    directory.assert_error("-n 2 PROGRAM solve model.umb --discount 1", "below 1");
    directory.assert_error("-n 2 PROGRAM solve model.umb --discount 0.9 -o nowhere/out.json", "nowhere");
}

#[test]
fn unconverged_solve_exits_with_3() {
    let (directory, _) = TestDirectory::with_example("garnet", &[("states", "100")]);
    let (stdout, _) =
        directory.run("-n 2 PROGRAM solve model.umb --discount 0.99 --max-iterations 1 --json", 3);
    assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap()["converged"], false);
    let (help, _) = directory.run("-n 2 PROGRAM solve --help", 0);
    assert!(help.matches("--checkpoint-every").count() == 1 && !help.contains("--horizon"), "{help}");
    assert!(help.contains("--fully-observed"), "{help}");
}

#[test]
fn checkpoint_is_usable_after_rank_is_killed() {
    let (directory, _) = TestDirectory::with_example("garnet", &[]);
    fs::write(directory.0.path().join("record_pid.sh"), format!("echo $$ > pid; exec '{PROGRAM}' \"$@\""))
        .unwrap();
    // No change is ever this small, as rounding keeps perturbing some of the thousand values.
    let non_terminating = "solve model.umb --discount 0.999999 --stopping-rule residual --threshold 1e-320 -o out.json \
        --checkpoint saved --checkpoint-every 0s";
    let mut job = directory.build_mpiexec_command(&format!(
        "-n 2 PROGRAM {non_terminating} : -n 1 sh record_pid.sh {non_terminating}"
    ));
    let mut job = job.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !directory.0.path().join("saved").exists() {
        assert!(job.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    let pid = fs::read_to_string(directory.0.path().join("pid")).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -KILL {pid}")]).status().unwrap().success());
    let Output { status, stdout, stderr } = job.wait_with_output().unwrap();
    let output = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert!(!status.success() && output.contains("signal 9"), "{output}");
    assert!(!directory.list_files().contains(&"out.json".into()));

    let (stdout, stderr) =
        directory.run("-n 2 PROGRAM solve model.umb --discount 0.999999 --checkpoint saved", 0);
    assert!(
        stderr.matches("resuming from saved").count() == 1 && stdout.starts_with("Solved"),
        "{stdout}{stderr}"
    );
}

#[test]
fn checkpoints_are_portable_between_distributed_and_serial_solves() {
    let (directory, mdp) = TestDirectory::with_example("garnet", &[("states", "100")]);
    let path = |name: &str| directory.0.path().join(name).into_os_string().into_string().unwrap();
    let line = |checkpoint: &str, max_iterations: usize| {
        let (model, stdout, checkpoint) = (path("model.umb"), path("out.json"), path(checkpoint));
        format!(
            "solve {model} --discount 0.99 -o {stdout} --checkpoint {checkpoint} --max-iterations {max_iterations} --tolerance 1e-12"
        )
    };
    let serial =
        |line: String| assert_eq!(certmdp_cli::run(["certmdp"].into_iter().chain(line.split(' '))), 3);
    let distributed = |line: String| drop(directory.run(&format!("-n 3 PROGRAM {line}"), 3));
    let read_loss_bound =
        || certmdp_io::load_solution(path("out.json")).unwrap().solution.certificate.policy_loss_bound;
    let programs: [&dyn Fn(String); 2] = [&distributed, &serial];
    for (checkpoint, [first, second]) in [("a", programs), ("b", [programs[1], programs[0]])] {
        second(line(&format!("{checkpoint}-cold"), 1));
        let cold_start_loss = read_loss_bound();
        first(line(checkpoint, 3));
        second(line(checkpoint, 1));
        assert!(
            read_loss_bound() < cold_start_loss / 10.0,
            "{} against {cold_start_loss}",
            read_loss_bound()
        );
        let identity = certmdp_io::Identity::of(&mdp, Objective::Discounted(0.99));
        let saved = certmdp_io::CheckpointFile::new(path(checkpoint), identity).unwrap().read().unwrap();
        assert_eq!(saved.unwrap().0.iterations, 4);
    }
}
