//! Corrupt input never causes a panic, or a control character in a message.

use certmdp_io::{LoadOptions, Wanted, read};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::DRONE;
use crate::answers::read_answer;
use crate::cassandra::POMDP;
use crate::model_checkers::{DRN, PEXP};

fn mutate(text: &str, random: &mut Pcg64) -> Vec<u8> {
    const FRAGMENTS: &[&str] = &[
        "",
        "",
        ",",
        ";",
        ":",
        "*",
        "\"",
        "'",
        "\n",
        "\r",
        " ",
        "-",
        ".",
        "%",
        "/",
        "0",
        "1",
        "é",
        "\x1b",
        "inf",
        "e308",
        "4294967295",
        "[",
        "}",
        "NA",
        "uniform",
        "reset",
    ];
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..bytes.len());
        let end = bytes.len().min(start + random.random_range(0..5));
        bytes.splice(start..end, FRAGMENTS[random.random_range(0..FRAGMENTS.len())].bytes());
    }
    bytes
}

#[test]
fn mutated_files_are_read_or_rejected() {
    let table = "state;action;next_state;probability;cost;fuel\n0;1;;;2,5;1\n0;1;0;50%;;\n0;1;1;1/2;;\n1\n";
    let pomdp =
        format!("{POMDP}start: 0.5 0.5 T: x 1 0 0.5 0.5 T: * : b reset O: * uniform R: x : a : * 1 2");
    let policy = "state,action,probability,value\nHigh,charge,0.5,1\nHigh,0,0.5,1\nLow,charge,1,2\n";
    let json =
        r#"{"states": ["Low", 0], "values": [1, 2], "policy": [[0.5, 0.5], {"charge": 1}], "lower": [0, 0]}"#;
    let mut rejected_count = 0;
    for seed in 0..4200 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let options = LoadOptions {
            normalize: random.random(),
            implicit_terminals: random.random(),
            rewards_optional: true,
            fully_observed: true,
            ..LoadOptions::default()
        };
        let error = match seed as usize % 7 {
            kind @ 0..5 => read(&mutate([DRONE, table, &pomdp, DRN, PEXP][kind], random)[..], &options).err(),
            kind => read_answer(DRONE, mutate([policy, json][kind - 5], random), Wanted::Policy).err(),
        };
        if let Some(message) = error.map(|error| error.to_string()) {
            assert!(!message.is_empty() && !message.contains(['\x1b', '\r']), "seed {seed}: {message:?}");
            rejected_count += 1;
        }
    }
    assert!((1400..4200).contains(&rejected_count), "{rejected_count}");
}
