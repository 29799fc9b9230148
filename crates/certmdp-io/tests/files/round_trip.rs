//! A model that is written as a table reads back bit for bit.

use certmdp::{Builder, Coordinates, Mdp, Sense, StateSet};
use certmdp_io::{Fingerprint, Separator, write_table};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{format_csv, read_model};

const FRAGMENTS: &[&str] = &[
    "a",
    "A",
    "é",
    "e\u{301}",
    "0",
    "1",
    "7",
    ".0",
    "-",
    "+",
    "=",
    "@",
    "'",
    "\"",
    ",",
    ";",
    "|",
    " ",
    "\t",
    "\n",
    "\r",
    "#",
    "NA",
    "cost",
    "state",
    "(1, 2)",
    "1000000000000",
    "\u{feff}",
    "\u{a0}",
    "Unnamed: 0",
];

fn random_names(random: &mut Pcg64, count: usize) -> Vec<String> {
    let (mut names, numeric) = (Vec::new(), random.random_bool(0.2));
    while names.len() < count {
        let name = match numeric {
            true => (random.random_range(-9..9_i64) << (40 * random.random_range(0..2))).to_string(),
            false => (0..random.random_range(0..4))
                .map(|_| FRAGMENTS[random.random_range(0..FRAGMENTS.len())])
                .collect(),
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn random_amount(random: &mut Pcg64) -> f64 {
    match random.random_range(0..3) {
        0 => f64::from(random.random_range(-3000..3000)) / 1000.0,
        1 => 0.0,
        _ => (random.random::<f64>() - 0.5) * 10f64.powi(random.random_range(-300..280)),
    }
}

pub(crate) fn random_model(random: &mut Pcg64) -> Mdp {
    random_builder(random).0.build().unwrap()
}

/// A random model that may have sets, coordinates, an initial distribution and a discount factor.
pub(crate) fn random_labelled_model(random: &mut Pcg64) -> Mdp {
    let (mut builder, n_states) = random_builder(random);
    let (labels, n_sets, n_axes) = (builder.labels(), random.random_range(0..3), random.random_range(0..3));
    for name in random_names(random, n_sets) {
        labels.sets.push(StateSet { name, states: (0..n_states).filter(|_| random.random()).collect() });
    }
    let axes = random_names(random, n_axes);
    let random_point = |state: usize| {
        let value = if random.random_bool(0.1) { Coordinates::NOWHERE } else { 3 - state as i64 };
        vec![value; n_axes]
    };
    let values = (0..n_states).flat_map(random_point).collect();
    labels.coordinates = (n_axes > 0).then_some(Coordinates { axes, values });
    labels.discount = random.random_bool(0.7).then(|| random.random());
    labels.start = match random.random_range(0..4) {
        0 => vec![(n_states - 1, 1.0)],
        1 if n_states > 1 => vec![(0, 0.5), (1, 0.5)],
        2 if n_states > 1 => vec![(0, 0.125), (n_states - 1, 0.875)],
        _ => Vec::new(),
    };
    builder.build().unwrap()
}

/// A builder of a random model, and its number of states.
fn random_builder(random: &mut Pcg64) -> (Builder, usize) {
    let (n_states, n_actions) = (random.random_range(1..7), random.random_range(1..4));
    let mut builder = Builder::new(if random.random() { Sense::Maximize } else { Sense::Minimize });
    let n_measures = random.random_range(0..3);
    let measures: Vec<_> =
        random_names(random, n_measures).into_iter().map(|name| builder.add_measure(name)).collect();
    builder.normalize(true).labels().state_names =
        random.random_bool(0.8).then(|| random_names(random, n_states));
    builder.labels().action_names = random.random_bool(0.8).then(|| random_names(random, n_actions));
    let non_terminal_state = random.random_range(0..n_states);
    for state in 0..n_states {
        if state != non_terminal_state && random.random_bool(0.3) {
            builder.terminal(state);
            continue;
        }
        for action in random.random_range(0..n_actions)..n_actions {
            let mut pair = builder.pair(state, action);
            pair.reward(random_amount(random));
            for &measure in &measures {
                pair.measure(measure, random_amount(random));
            }
            for _ in 0..random.random_range(1..5) {
                pair.outcome(random.random_range(0..n_states), random.random_range(1e-9..1.0));
            }
        }
    }
    (builder, n_states)
}

/// Formats everything that a table stores, by state. Floats print exactly.
fn describe_states(mdp: &Mdp) -> Vec<String> {
    let pair = |pair: usize| {
        let action = mdp.action(pair).map(|action| mdp.labels().action_name(action));
        let measures: Vec<_> =
            mdp.measures().iter().map(|measure| (&measure.name, measure.amounts[pair])).collect();
        format!(
            "{:?}",
            (action, mdp.sense(), mdp.reward(pair), measures, mdp.outcomes(pair).collect::<Vec<_>>())
        )
    };
    let state = |state: usize| {
        let mut pairs: Vec<_> = mdp.available_pairs(state).map(pair).collect();
        pairs.sort();
        format!("{:?} {pairs:?}", mdp.labels().state_name(state))
    };
    (0..mdp.n_states()).map(state).collect()
}

#[test]
fn random_models_read_back_exactly_and_hold_no_formula() {
    for seed in 0..1500 {
        let mdp = random_model(&mut Pcg64::seed_from_u64(seed));
        let (separator, byte) = [(Separator::Comma, b','), (Separator::Tab, b'\t')][seed as usize % 2];
        let mut text = Vec::new();
        write_table(&mut text, &mdp, separator).unwrap();
        let actual = read_model(&text).mdp;
        assert_eq!(describe_states(&actual), describe_states(&mdp), "seed {seed}");
        assert_eq!(Fingerprint::of(&actual), Fingerprint::of(&mdp), "seed {seed}");
        for row in
            csv::ReaderBuilder::new().delimiter(byte).has_headers(false).from_reader(&text[..]).records()
        {
            for cell in &row.unwrap() {
                let is_number = cell.starts_with('-') && cell.parse::<f64>().is_ok();
                assert!(
                    is_number || !cell.trim_start().starts_with(['=', '+', '-', '@']),
                    "seed {seed}: {cell:?}"
                );
            }
        }
    }
}

#[test]
fn the_examples_keep_their_coordinates() {
    let mut with_coordinates = 0;
    for example in certmdp::examples::ALL {
        let mdp = example.build(&[]).unwrap();
        let actual = read_model(format_csv(&mdp)).mdp;
        let get_coordinates = |mdp: &Mdp| mdp.labels().coordinates.clone();
        assert_eq!(
            (describe_states(&actual), get_coordinates(&actual)),
            (describe_states(&mdp), get_coordinates(&mdp)),
            "{}",
            example.name
        );
        with_coordinates += usize::from(get_coordinates(&actual).is_some());
    }
    assert!(with_coordinates > 0);
}

#[test]
fn states_that_would_merge_are_not_written() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.terminal(0).terminal(1).labels().coordinates =
        Some(Coordinates { axes: vec!["x".into()], values: vec![4, 4] });
    let error = write_table(Vec::new(), &builder.build().unwrap(), Separator::Comma).unwrap_err();
    assert!(error.to_string().contains("\"(4)\""), "{error}");
}
