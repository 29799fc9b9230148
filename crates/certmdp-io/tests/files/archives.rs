//! Compression, and UMB as other tools write it.

use std::io::{Read, Write};

use certmdp_io::{LoadOptions, load_interruptibly, read};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::{DRONE, HEADER, assert_contains_all, read_csv_rows, read_error_message, read_model};

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn build_tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn text_may_be_compressed_or_alone_in_an_archive() {
    let mut zip = zip::ZipWriter::new_stream(Vec::new());
    zip.start_file("drone.csv", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(DRONE.as_bytes()).unwrap();
    let (drone, (head, tail)) = (("drone.csv", DRONE.into()), DRONE.as_bytes().split_at(50));
    let tar = build_tar(std::slice::from_ref(&drone));
    for bytes in [[gzip(head), gzip(tail)].concat(), gzip(&tar), tar, zip.finish().unwrap().into_inner()] {
        assert_eq!(read_csv_rows(bytes), read_csv_rows(DRONE));
    }
    assert_contains_all(&read_error_message(build_tar(&[drone.clone(), drone])), &["exactly one file"]);
}

#[test]
fn corrupt_compressed_data_is_rejected() {
    for original in [gzip(DRONE.as_bytes()), gzip(&build_tar(&[("drone.csv", DRONE.into())]))] {
        let mut checksum = original.clone();
        checksum[original.len() - 6] ^= 1;
        for bytes in [&original[..original.len() - 12], &checksum] {
            assert_contains_all(&read_error_message(bytes), &["cannot be unpacked"]);
        }
    }
}

#[test]
fn unbounded_expansion_is_rejected() {
    struct RepeatingReader(Vec<u8>, usize);
    impl Read for RepeatingReader {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            (&self.0[self.1 % self.0.len()..]).read(buffer).inspect(|len| self.1 += len)
        }
    }
    let (header, comment) = (gzip(b"@type: MDP\n"), format!("//{}\n", " ".repeat(1 << 20)));
    let error = read(header.chain(RepeatingReader(gzip(comment.as_bytes()), 0)), &LoadOptions::default())
        .unwrap_err();
    assert_contains_all(&error.to_string(), &["inflates past the limit"]);
}

#[test]
fn reading_can_be_interrupted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, HEADER.to_owned() + "a,x,a,1,1\n").unwrap();
    assert!(load_interruptibly(&file, &LoadOptions::default(), &|| false).is_ok());
    assert_contains_all(
        &load_interruptibly(&file, &LoadOptions::default(), &|| true).unwrap_err().to_string(),
        &["interrupted"],
    );
}

/// A UMB Markov chain with rational numbers, state and branch rewards, packed variables, and the
/// index as its last member.
pub(crate) fn build_umb_chain(modify_index: impl FnOnce(&mut Value)) -> Vec<u8> {
    let words = |words: &[i64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let mut index = json!({
        "format-version": 1,
        "file-data": {"parameters": ["-x"]},
        "transition-system": {"time": "discrete", "#players": 0, "#states": 2, "#choices": 2, "#branches": 4,
            "branch-probability-type": {"type": "rational"}},
        "annotations": {"rewards": {"r": {"applies-to": ["states", "branches"], "type": {"type": "rational", "size": 256}}}},
        "valuations": {"states": {"classes": [{"variables": [
            {"name": "on", "type": {"type": "bool"}}, {"name": "x", "type": {"type": "int", "size": 9}, "offset": 10}, {"padding": 6}]}]}},
    });
    modify_index(&mut index);
    build_tar(&[
        ("./choice-to-branches.bin", words(&[0, 3, 4])),
        ("branch-to-target.bin", words(&[1, 0, 1, 1])),
        ("branch-to-probability.bin", words(&[1, 2, 1, 4, 1, 4, 1, 1])),
        ("annotations/rewards/r/states/values.bin", words(&[0, -3, 0, 2, 0, 0, 1, 0])),
        (
            "annotations/rewards/r/branches/values.bin",
            words(&[8, 0, 1, 0, -4, -1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0]),
        ),
        ("valuations/states/valuations.bin", vec![0b1111_1101, 0b11, 0b110, 0]),
        ("index.json", index.to_string().into()),
    ])
}

#[test]
fn umb_may_hold_fractions_branch_rewards_and_packed_variables() {
    let mdp = read_model(build_umb_chain(|_| {})).mdp;
    assert_eq!(mdp.outcomes(0).collect::<Vec<_>>(), [(0, 0.25), (1, 0.75)]);
    assert_eq!((mdp.reward(0), mdp.is_terminal(1)), (-1.5 + 4.0 - 1.0, true));
    assert_eq!(mdp.labels().coordinates.as_ref().unwrap().values, [1, 8, 0, 13]);
}

#[test]
fn an_index_that_contradicts_its_arrays_is_rejected() {
    for (key, value, part) in [
        ("#states", json!(1_000_000_000_000_u64), "limit"),
        ("#states", json!(2_000_000_000), "lacks state-to-choices.bin"),
        ("#states", json!(1), "outside the range of 1"),
        ("#choices", json!(2_000_000_000), "has 3 entries"),
        ("#branches", json!(u64::MAX), "has 4 entries"),
        ("#players", json!(2), "game"),
        ("time", json!("urgent-stochastic"), "Markov automaton"),
        ("branch-probability-type", json!({"type": "double-interval"}), "interval"),
    ] {
        assert_contains_all(
            &read_error_message(build_umb_chain(|index| index["transition-system"][key] = value)),
            &[part],
        );
    }
    assert_contains_all(&read_error_message(&build_umb_chain(|_| {})[..1540]), &["truncated"]);
}
