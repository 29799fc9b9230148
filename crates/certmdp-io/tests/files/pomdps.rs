//! A POMDP is rejected in every format unless `fully_observed` is set.

use certmdp_io::{Error, LoadOptions, Loaded, load_part, read};
use serde_json::json;

use crate::archives::build_umb_chain;
use crate::assert_contains_all;
use crate::cassandra::POMDP;

pub(crate) fn read_fully_observed(input: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    read(input.as_ref(), &LoadOptions { fully_observed: true, ..LoadOptions::default() })
}

fn build_umb_pomdp() -> Vec<u8> {
    build_umb_chain(|index| index["transition-system"]["#observations"] = json!(1))
}

#[test]
fn every_format_requires_fully_observed() {
    let drn =
        "@type: POMDP\n@nr_states\n2\n@model\nstate 0 {0}\naction go\n0 : 0.25\n1 : 0.75\nstate 1 {0}\n";
    for input in [
        format!("{POMDP}T: x : * 0.25 0.75 O: x uniform").into_bytes(),
        drn.into(),
        b"2 1 2 1\n- - 0 - 0\n0 0 0 0.25 0\n0 0 1 0.75 0\n".into(),
        b"# Transitions (POMDP)\n2 1 2\n0 0 0 0.25\n0 0 1 0.75\n".into(),
        build_umb_pomdp(),
    ] {
        let error = read(&input[..], &LoadOptions::default()).unwrap_err();
        assert_eq!(error.options(), ["fully_observed"], "{error}");
        assert_contains_all(&error.to_string(), &["POMDP"]);
        let mdp = read_fully_observed(&input).unwrap().mdp;
        assert_eq!(mdp.outcomes(0).collect::<Vec<_>>(), [(0, 0.25), (1, 0.75)]);
    }
}

#[test]
fn a_partial_read_requires_fully_observed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, build_umb_pomdp()).unwrap();
    assert_eq!(load_part(&file, &LoadOptions::default(), 0, 2).unwrap_err().options(), ["fully_observed"]);
    load_part(&file, &LoadOptions { fully_observed: true, ..LoadOptions::default() }, 0, 2).unwrap();
}
