//! Cassandra's grammar, its accepted extensions and its size limits.

use certmdp::Sense;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::pomdps::read_fully_observed;
use crate::{assert_contains_all, read_csv_rows, read_error_message, read_model};

const MDP: &str = "discount: 0.5 values: cost\nstates: a b\nactions: x\n";
pub(crate) const POMDP: &str = "discount: 0.5 values: reward\nstates: a b\nactions: x\nobservations: u v\n";

#[test]
fn every_form_of_an_mdp_statement_is_read() {
    for (body, [reward_to_a, reward_to_b]) in [
        ("T: x 0.5 0.5 0 1  R: x  2 4 0 -1", [2, 4]),
        ("T:*:a uniform T:x:b 0 1. R:x:a 2 4e0 R:0:1 9 - 1", [2, 4]),
        ("start: b T: * uniform T: x : b reset R: * : * : * +3 R: x : b : b -1", [3, 3]),
        ("T: * identity # then exceptions\rT: x : a : * .5 R: x:a:*:* 3 R: x:b:b: -1", [3, 3]),
        (
            "T: x:b:a 1 T: *:*:* 0 T: *:*:b : 1 T: x:a:b 0.5 T: x:a:a 0.5 R: x:a:a 7 R: x:a:* 3 R: x:b:* -1",
            [3, 3],
        ),
    ] {
        let expected = format!("a,x,a,0.5,{reward_to_a}\na,x,b,0.5,{reward_to_b}\nb,x,b,1,-1\n");
        assert_eq!(read_csv_rows(format!("{MDP}{body}")), expected, "{body}");
    }
    let loaded = read_model(format!("# state,action,next_state,probability,reward\n{MDP}T: x identity"));
    assert_eq!(
        (loaded.mdp.sense(), loaded.mdp.labels().discount, loaded.notes.len()),
        (Sense::Minimize, Some(0.5), 0)
    );
}

#[test]
fn rewards_are_averaged_over_rescaled_observations() {
    let observations = "T: x identity O: x : a 0.25 0.75 O: * : b uniform\n";
    for body in ["R: x : a 8 0 0 0 R: x : b : b 2 4", "R: *:*:*:* 4 R: x:a:*:* 8 R: *:a:a:v 0 R: x:b:*:0 2"] {
        let mdp = read_fully_observed(format!("{POMDP}{observations}{body}")).unwrap().mdp;
        assert_eq!([mdp.reward(0), mdp.reward(1)], [2.0, 3.0], "{body}");
    }
    let loaded =
        read_fully_observed(format!("{POMDP}T: x identity O: * : * 0.499996 0.499996 R: *:*:*:u 2")).unwrap();
    assert_eq!(loaded.mdp.reward(0), 1.0);
    assert_contains_all(&loaded.notes[0], &["POMDP", "fully observed"]);
}

#[test]
fn every_form_of_the_initial_distribution_is_read() {
    let both = [(0, 0.5), (1, 0.5)];
    for (start, expected, notes) in [
        ("", &both[..], 1),
        ("start: uniform", &both, 1),
        ("start: 0 1", &[(1, 1.0)], 1),
        ("start: b", &[(1, 1.0)], 1),
        ("start include: 0 b", &both, 1),
        ("start exclude: a", &[(1, 1.0)], 1),
        ("start: 0", &[(0, 1.0)], 2),
        ("start: a b", &both, 2),
    ] {
        let loaded = read_fully_observed(format!("{POMDP}{start} T: x identity O: x uniform")).unwrap();
        assert_eq!((&loaded.mdp.labels().start[..], loaded.notes.len()), (expected, notes), "{start}");
    }
}

/// Compares with a reference that applies random statements to dense arrays.
#[test]
fn later_statements_overwrite_earlier_ones() {
    for seed in 0..200 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let mut text =
            "discount: 1 values: reward states: 2 actions: 2 observations: 2 T: * uniform O: * uniform\n"
                .to_owned();
        let (mut transitions, mut observations, mut rewards) = ([0.5; 8], [0.5; 8], [0.0; 16]);
        for _ in 0..12 {
            let kind = random.random_range(0..3);
            let array = [&mut transitions[..], &mut observations[..], &mut rewards[..]]
                .into_iter()
                .nth(kind)
                .unwrap();
            let pattern: Vec<usize> = (0..array.len().ilog2()).map(|_| random.random_range(0..3)).collect();
            let number = f64::from(random.random_range(1..9)) / 8.0;
            for (position, entry) in array.iter_mut().enumerate() {
                if pattern
                    .iter()
                    .rev()
                    .enumerate()
                    .all(|(bit, &index)| index == 2 || index == (position >> bit) & 1)
                {
                    *entry = number;
                }
            }
            let indices: Vec<_> = pattern.iter().map(|&index| ["0", "1", "*"][index]).collect();
            text += &format!("{}: {} {number}\n", ["T", "O", "R"][kind], indices.join(" : "));
        }
        let options = certmdp_io::LoadOptions { normalize: true, fully_observed: true, ..Default::default() };
        let mdp = certmdp_io::read(text.as_bytes(), &options).unwrap().mdp;
        let normalize_entry = |array: &[f64], index: usize| array[index] / (array[index] + array[index ^ 1]);
        for (state, action) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (pair, row) = (2 * state + action, 4 * action + 2 * state);
            let term = |k| {
                normalize_entry(&transitions, row + k / 2)
                    * normalize_entry(&observations, 4 * action + k)
                    * rewards[2 * row + k]
            };
            assert!((mdp.reward(pair) - (0..4).map(term).sum::<f64>()).abs() < 1e-14, "{text}");
            assert_eq!(mdp.outcomes(pair).next(), Some((0, normalize_entry(&transitions, row))), "{text}");
        }
    }
}

#[test]
fn errors_report_the_cause_and_line() {
    for (preamble, body, parts) in [
        (MDP, "T: x : a : a 1\nT: x : b 0.6 0.6", &["line 5: state b, action x", "sum to 1.2"][..]),
        (MDP, "T: x : a : a 1", &["state b, action x", "no T: statement"]),
        (MDP, "T: x identity\nT: x : b : b 0", &["line 5: state b, action x", "no T: statement"]),
        (
            MDP,
            "T: x 1 0 0\nR: x : c : * 1",
            &["line 4", "needs 4 number(s), but has 3", "line 5", "no state \"c\""],
        ),
        (MDP, "T: x 1 0 0 1 0", &["line 4", "has all its numbers"]),
        (MDP, "T: 1 identity", &["no action \"1\"", "0 to 0"]),
        (MDP, "T: x : a : a -1", &["from 0 to 1"]),
        (MDP, "T: x : a : a 0,5", &["\"0,5\""]),
        (MDP, "T: x identity R: x : a : a nan", &["finite"]),
        (MDP, "T: x : * reset", &["needs a \"start:\""]),
        (MDP, "O: x uniform", &["observations:"]),
        (MDP, "states: 3", &["twice"]),
        (MDP, "start: 0.5 0.6", &["line 4", "sum to 1.1"]),
        (MDP, "T: x identity start: a", &["must come before"]),
        (POMDP, "T: x identity\nO: x : * 0.5 0.4", &["line 6", "O: probabilities", "0.9"]),
        (POMDP, "T: x identity O: x uniform R: x 1", &["a colon and a state"]),
        (POMDP, "T: x identity O: x uniform\nOO: x:a:a 0 1 R: x:a:a:u 1", &["line 6", "cannot be ignored"]),
        ("", "discount: 95", &["between 0 and 1"]),
        ("", "states: a a", &["two states"]),
        ("", "states: a, b", &["\"a,\""]),
        ("", "states: 2 actions: 1 T: * identity", &["values: reward"]),
    ] {
        assert_contains_all(
            &read_fully_observed(format!("{preamble}{body}")).unwrap_err().to_string(),
            parts,
        );
    }
}

#[test]
fn size_is_proportional_to_nonzeros_and_limited() {
    let file =
        |states: &str, body: &str| format!("discount: 0.9 values: reward actions: 2 states: {states} {body}");
    let sparse = "observations: 100000 T: * : * : * 0 T: * : * : 0 1 O: * uniform R: * : * : * : * 1";
    assert_eq!(read_fully_observed(file("100000", sparse)).unwrap().mdp.count_nonzeros(), 200_000);
    for (states, body) in [
        ("1000000000000", ""),
        ("99999999999999999999999", ""),
        ("15000000", ""),
        ("1000000", "T: * uniform"),
    ] {
        assert_contains_all(&read_error_message(file(states, body)), &["limit"]);
    }
    assert_contains_all(&read_error_message(file("10000000", "T: 0 1 0")), &["but has 2"]);
}

#[test]
fn chunked_reading_preserves_statements_and_line_numbers() {
    let entries = |k: usize| {
        format!(
            "T: 0 : {k} : 0 0.5\r\n T : 0 : {k} : {k} 0.25\r\nT:0:{k}:{k} 0.5\r\nR: 0 : {k} : {k} {k}\r\n"
        )
    };
    let text = "values: cost states: 20000 actions: 1 R: * : * : 0 2 T: 0 : 0 : 0 1\r\n".to_owned()
        + &(1..20_000).map(entries).collect::<String>();
    let mdp = read_model(&text).mdp;
    assert!((1..20_000).all(|k| mdp.reward(k) == 1.0 + k as f64 / 2.0));
    assert_contains_all(&read_error_message(text + "T: 0 : 0 : 0"), &["line 79998"]);
}

#[test]
fn the_model_is_independent_of_row_order_and_name_length() {
    let names = ["a", "aa", "fifteen_letters", "sixteen_letters_", "fifteen_letterz"];
    let head = format!("discount: 0.5 values: reward states: {} actions: x y start: aa\n", names.join(" "));
    // Some rows grow on expansion, some shrink, and some share their entries.
    let row = |random: &mut Pcg64, pair: usize| {
        let prefix = format!("T: {} : {}", ["x", "y"][pair % 2], names[pair / 2]);
        let [one, other] = [(); 2].map(|()| names[random.random_range(0..5)]);
        match random.random_range(0..12) {
            0 => format!("{prefix} uniform\n"),
            1 => format!("{prefix} reset\n"),
            2..5 => format!("{prefix} 0.25 0 0.5 0 0.25\n"),
            _ => format!("{prefix} : {one} 0.5 {prefix} : {one} 0 {prefix} : {other} 1\n"),
        }
    };
    for seed in 0..100 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let mut rows: Vec<String> = (0..10).map(|pair| row(random, pair)).collect();
        let in_order = read_csv_rows(head.clone() + &rows.concat());
        rows.reverse();
        let numbered = (0..5)
            .rev()
            .fold(rows.concat(), |text, k| text.replace(&format!(" {} ", names[k]), &format!(" {k} ")));
        assert_eq!(in_order, read_csv_rows(head.clone() + &numbered));
    }
}
