//! Chunked building and size estimates for large models.

use std::ops::Range;

use certmdp::{
    Builder, Chunks, Labels, Matrix, Mdp, Measure, Objective, Options, Pairs, Sense, Settings, Size,
    examples, solve,
};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

const STATE_COUNT: usize = 60;

/// A state, an action, a reward and a row.
type Pair = (usize, usize, f64, Vec<(usize, f64)>);

fn with_pairs<T>(pairs: &[Pair], visit: impl FnOnce(&Pairs) -> T) -> T {
    let (states, actions): (Vec<_>, Vec<_>) = pairs.iter().map(|pair| (pair.0, pair.1)).unzip();
    let (columns, values): (Vec<_>, Vec<_>) = pairs.iter().flat_map(|pair| pair.3.clone()).unzip();
    let starts: Vec<usize> =
        (0..=pairs.len()).map(|end| pairs[..end].iter().map(|pair| pair.3.len()).sum()).collect();
    visit(&Pairs {
        n_states: STATE_COUNT,
        states: states[..].into(),
        actions: actions[..].into(),
        rewards: &pairs.iter().map(|pair| pair.2).collect::<Vec<_>>(),
        transitions: Matrix::Sparse {
            starts: starts[..].into(),
            columns: columns[..].into(),
            values: &values,
        },
        rows: None,
        available: None,
    })
}

/// By `kind`: scattered rows, contiguous rows without and with gaps, or duplicates of a few rows.
fn generate_chunk(states: Range<usize>, kind: usize, rng: &mut Pcg32) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (state, action) in states.flat_map(|state| (0..4).map(move |action| (state, action))) {
        let first = if kind == 3 { action % 2 } else { rng.random_range(0..STATE_COUNT - 30) };
        let kept = |next: &usize| next.is_multiple_of(7) || kind > 0;
        let row = (first..first + 30).filter(kept).filter(|next| kind != 2 || next % 5 > 0);
        let row = row.map(|next| (next, if kind == 3 { 1.0 } else { rng.random() })).collect();
        pairs.push((
            state,
            action,
            if action == 1 && state % 9 == 0 { f64::NEG_INFINITY } else { rng.random() },
            row,
        ));
    }
    pairs
}

fn describe_pairs(mdp: &Mdp) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let pair = |state, pair| {
        let (row, amount) = (mdp.outcomes(pair).collect::<Vec<_>>(), mdp.measures()[0].amounts[pair]);
        (state, mdp.action(pair), mdp.reward(pair), mdp.input_position(pair), row, amount)
    };
    (0..mdp.n_states()).flat_map(|state| mdp.pairs(state).map(move |index| pair(state, index))).collect()
}

#[test]
fn chunks_give_the_model_of_their_pairs() {
    let measure = |pairs: &[Pair]| Measure {
        name: "m".into(),
        amounts: pairs.iter().map(|pair| pair.0 as f64).collect(),
    };
    for seed in 0..200 {
        let mut rng = Pcg32::seed_from_u64(seed);
        let terminals = (0..STATE_COUNT).rev().filter(|_| seed % 3 == 0 && rng.random_bool(0.3)).collect();
        let options = Options { normalize: true, terminals, ..Options::default() };
        let (mut chunks, mut all, mut next) =
            (Chunks::new(STATE_COUNT, options.clone()).unwrap(), Vec::new(), 0);
        while next < STATE_COUNT {
            let states = next..STATE_COUNT.min(next + rng.random_range(0..20));
            let kind = if seed % 5 == 4 { rng.random_range(0..4) } else { seed as usize % 5 };
            let mut pairs = generate_chunk(states.clone(), kind, &mut rng);
            pairs.retain(|pair| pair.0 % 2 == 0 || !options.terminals.contains(&pair.0));
            if rng.random_bool(0.2) {
                pairs.shuffle(&mut rng);
            }
            with_pairs(&pairs, |input| chunks.push_measured(input, &[measure(&pairs)])).unwrap();
            all.extend(pairs);
            next = states.end;
        }
        let options = Options { measures: vec![measure(&all)], ..options };
        let (built, expected) =
            (chunks.build().unwrap(), with_pairs(&all, |all| Mdp::from_pairs(all, options)).unwrap());
        assert_eq!(describe_pairs(&built), describe_pairs(&expected), "seed {seed}");
        if seed % 5 == 3 && seed % 3 != 0 {
            assert_eq!(built.n_rows(), 2, "seed {seed}");
        }
        let [chunked, unchunked] = [built, expected]
            .map(|mdp| solve(&mdp, Objective::Discounted(0.9), &Settings::default()).unwrap());
        let tolerance = chunked.certificate.error_bound + unchunked.certificate.error_bound;
        assert!(
            chunked.values.iter().zip(&unchunked.values).all(|(a, b)| (a - b).abs() <= tolerance),
            "seed {seed}"
        );
    }
}

#[test]
fn chunk_error_names_the_global_state_and_leaves_the_builder_usable() {
    let labels = Labels {
        state_names: Some((0..STATE_COUNT).map(|state| format!("s{state}")).collect()),
        ..Labels::default()
    };
    let mut chunks = Chunks::new(STATE_COUNT, Options { labels, ..Options::default() }).unwrap();
    let self_loop = |state: usize, action, p| (state, action, 0.0, vec![(state.min(STATE_COUNT - 1), p)]);
    let mut push = |pairs: &[Pair]| with_pairs(pairs, |pairs| chunks.push(pairs));
    push(&[self_loop(0, 0, 1.0), self_loop(1, 0, 1.0)]).unwrap();
    for (pairs, state, text) in [
        (
            vec![self_loop(2, 0, 1.0), self_loop(3, 4, 0.5)],
            Some(3),
            "chunk 1: state s3, action 4: the probabilities sum to 0.5",
        ),
        (vec![self_loop(1, 1, 1.0)], Some(1), "all pairs of a state in one chunk"),
        (vec![self_loop(3, 0, 1.0)], Some(2), "state s2: it has no available action"),
        (
            vec![self_loop(2, 0, 1.0), self_loop(2, 0, 1.0)],
            Some(2),
            "state s2, action 0: this pair is given twice",
        ),
        (vec![self_loop(STATE_COUNT, 0, 1.0)], None, "pair 0 has state 60"),
    ] {
        let error = push(&pairs).unwrap_err();
        assert!(error.state == state && error.message.contains(text), "{error:?}");
    }
    push(&[self_loop(2, 0, 1.0)]).unwrap();
    assert!(chunks.build().unwrap_err().message.starts_with("state s3: it has no available action"));
}

#[test]
fn draining_builder_keeps_all_rows_and_locates_errors() {
    let n_states = 600_000;
    let built = |last: f64| {
        let mut builder = Builder::new(Sense::Maximize);
        for state in 1..n_states {
            let p = if state == n_states - 1 { last } else { 0.75 };
            builder.pair(state, 0).outcome(0, 0.25).outcome(state, p);
        }
        builder.terminal(0);
        builder.build()
    };
    let mdp = built(0.75).unwrap();
    assert!((1..n_states).all(|state| mdp.outcomes(state).eq([(0, 0.25), (state, 0.75)])));
    assert_eq!(built(0.5).unwrap_err().state, Some(n_states - 1));
}

#[test]
fn size_predicts_model_bytes() {
    let mdp = examples::Garnet { states: 2000, successors: 20, ..Default::default() }.build().unwrap();
    let size = Size { states: mdp.n_states(), pairs: mdp.n_pairs(), nonzeros: mdp.count_nonzeros() };
    assert!((mdp.bytes() as f64 - size.model_bytes()).abs() < 100.0);
    assert!(size.check().is_ok());
}
