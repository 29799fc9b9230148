//! The sample sessions of the manual. In their output, `...` stands for the rest of a line, or alone for any lines.

use crate::{DRONE, TestDirectory, assert_contains};

fn matches_pattern(actual: &[&str], expected_output: &[&str]) -> bool {
    match (actual, expected_output) {
        (_, ["...", remaining @ ..]) => {
            (0..=actual.len()).any(|skipped| matches_pattern(&actual[skipped..], remaining))
        }
        ([line, rest @ ..], [expected, remaining @ ..]) => {
            let prefix = expected.strip_suffix("...");
            prefix.map_or(line.trim_end() == *expected, |prefix| line.starts_with(prefix))
                && matches_pattern(rest, remaining)
        }
        _ => actual.is_empty() && expected_output.is_empty(),
    }
}

/// Runs a page's commands in one directory. `cat` creates the file with the content shown.
fn run_documented_commands(page: &str) -> TestDirectory {
    let mut directory = TestDirectory::new();
    std::fs::create_dir(directory.0.path().join("examples")).unwrap();
    directory = directory.with_file("examples/drone.csv", DRONE);
    let (page, mut command_count) = (page.replace("\\\n", ""), 0);
    let blocks = page.split("```").skip(1).step_by(2);
    for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let (line, expected_output) = step.split_once('\n').unwrap_or((step, ""));
        if let Some(name) = line.strip_prefix("cat ") {
            directory = directory.with_file(name, expected_output);
            continue;
        }
        let actual = directory.run(line.strip_prefix("certmdp ").unwrap(), 0).stdout;
        let [actual_lines, expected_output] =
            [&actual, expected_output].map(|text| text.lines().collect::<Vec<_>>());
        assert!(matches_pattern(&actual_lines, &expected_output), "{line}\n{actual}");
        command_count += 1;
    }
    assert_eq!(command_count, page.matches("\n$ certmdp ").count());
    assert!(command_count > 0);
    directory
}

#[test]
fn documented_sessions_print_expected_output() {
    run_documented_commands(include_str!("../../../../README.md"));
    run_documented_commands(include_str!("../../../../docs/command.md"));
}

#[test]
fn maintenance_tutorial_writes_report() {
    let page = run_documented_commands(include_str!("../../../../docs/tutorials/maintenance.md"))
        .read_file("pumps.html");
    ["Pumps", "today.csv", "Overhaul"].iter().for_each(|part| assert_contains(&page, part));
}
