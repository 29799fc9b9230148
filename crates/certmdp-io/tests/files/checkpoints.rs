//! Checkpoint files: round trips, corruption, and files that belong to another problem.

use std::fs;

use certmdp::{Objective, Sense};
use certmdp_io::{CheckpointFile, Fingerprint, Identity, Reached};

use crate::assert_contains_all;

const REACHED: Reached = Reached { iterations: 7, bound: f64::INFINITY };

fn build_identity(n_states: usize) -> Identity {
    Identity {
        n_states,
        sense: Sense::Minimize,
        objective: Objective::Discounted(0.9),
        fingerprint: Some(Fingerprint(5)),
    }
}

#[test]
fn values_round_trip() {
    for n_states in [1, 8191, 8192, 16384, 20_000] {
        let directory = tempfile::tempdir().unwrap();
        let file = CheckpointFile::new(directory.path().join("saved"), build_identity(n_states)).unwrap();
        assert!(file.read().unwrap().is_none());
        let values: Vec<f64> = (0..n_states).map(|state| state as f64 / 3.0).collect();
        file.write(REACHED, &values).unwrap();
        for wrong_length in [&values[1..], &[&values[..], &[0.0]].concat()] {
            assert_contains_all(&file.write(REACHED, wrong_length).unwrap_err().to_string(), &["values for"]);
        }
        assert_eq!(file.read().unwrap(), Some((REACHED, values)));
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }
}

#[test]
fn every_corrupt_or_missing_byte_is_detected() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("saved");
    let file = CheckpointFile::new(&path, build_identity(3)).unwrap();
    file.write(REACHED, &[1.0, 2.0, 3.0]).unwrap();
    let original = fs::read(&path).unwrap();
    assert_eq!(original.len(), 80 + 3 * 8 + 8);
    for position in 0..original.len() {
        let mut flipped = original.clone();
        flipped[position] ^= 4;
        for bytes in [&flipped, &original[..position]] {
            fs::write(&path, bytes).unwrap();
            assert_contains_all(&file.read().unwrap_err().to_string(), &["saved: ", "checkpoint"]);
        }
    }
}

#[test]
fn the_file_of_another_problem_is_neither_read_nor_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let (path, identity) = (directory.path().join("saved"), build_identity(2));
    CheckpointFile::new(&path, identity).unwrap().write(REACHED, &[1.0, 2.0]).unwrap();
    let before = fs::read(&path).unwrap();
    for (other, part) in [
        (build_identity(3), "2 states, not 3"),
        (Identity { sense: Sense::Maximize, ..identity }, "costs, not rewards"),
        (
            Identity { objective: Objective::Discounted(0.5), ..identity },
            "discount 0.9, not the discount 0.5",
        ),
        (Identity { objective: Objective::DiscountRate(0.9), ..identity }, "not the discount rate 0.9"),
        (Identity { fingerprint: Some(Fingerprint(6)), ..identity }, "other transitions"),
    ] {
        let file = CheckpointFile::new(&path, other).unwrap();
        assert_contains_all(&file.read().unwrap_err().to_string(), &[part]);
        assert_contains_all(
            &file.write(REACHED, &vec![0.0; other.n_states]).unwrap_err().to_string(),
            &[part],
        );
    }
    assert_eq!(fs::read(&path).unwrap(), before);
    assert!(
        CheckpointFile::new(&path, Identity { fingerprint: None, ..identity })
            .unwrap()
            .read()
            .unwrap()
            .is_some()
    );
}
