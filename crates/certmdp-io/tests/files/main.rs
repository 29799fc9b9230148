//! The readers and writers, through their public interface.

mod answers;
mod archives;
mod cassandra;
mod checkpoints;
mod converting;
mod corpus;
mod corruption;
mod formulas;
mod model_checkers;
mod outcomes;
mod parts;
mod pomdps;
mod producers;
mod round_trip;
mod solutions;
mod spreadsheets;
mod table_contents;
mod tables;
mod workbooks;
mod writing;

use certmdp::Mdp;
use certmdp_io::{LoadOptions, Loaded, Separator, read, write_table};

const DRONE: &str = include_str!("../../../../examples/drone.csv");
const HEADER: &str = "state,action,next_state,probability,reward\n";

#[track_caller]
fn read_model(text: impl AsRef<[u8]>) -> Loaded {
    read(text.as_ref(), &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn read_error_message(text: impl AsRef<[u8]>) -> String {
    read(text.as_ref(), &LoadOptions::default()).unwrap_err().to_string()
}

fn format_csv(mdp: &Mdp) -> String {
    let mut bytes = Vec::new();
    write_table(&mut bytes, mdp, Separator::Comma).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The model in `text` as CSV rows, without the header.
#[track_caller]
fn read_csv_rows(text: impl AsRef<[u8]>) -> String {
    format_csv(&read_model(text).mdp).split_once('\n').unwrap().1.into()
}

#[track_caller]
fn assert_contains_all(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
