//! Saved solutions.

use certmdp::{Error, Method, Objective, Settings, Solution};
use certmdp_io::{Fingerprint, Subject, Wanted, load_answer, load_solution, save_solution};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::round_trip::random_model;
use crate::{DRONE, HEADER, assert_contains_all, read_model};

const OBJECTIVE: Objective = Objective::Discounted(0.9);

fn unwrap_best_effort(result: Result<Solution, Error>) -> Solution {
    match result {
        Err(Error::NotConverged(solution)) => *solution,
        result => result.unwrap(),
    }
}

#[test]
fn solutions_read_back_exactly() {
    let directory = tempfile::tempdir().unwrap();
    let (json, csv) = (directory.path().join("s.json"), directory.path().join("s.csv"));
    for seed in 0..60 {
        let mdp = random_model(&mut Pcg64::seed_from_u64(seed));
        let method = [Method::Auto, Method::QValueIteration, Method::PolicyIteration][seed as usize % 3];
        let settings =
            Settings { keep_iterates: true, max_iterations: Some(3), ..Settings::with_method(method) };
        let solution = unwrap_best_effort(certmdp::solve(&mdp, OBJECTIVE, &settings));
        save_solution(&json, &solution, &Subject::of(&mdp)).unwrap();
        let saved = load_solution(&json).unwrap();
        assert_eq!(
            (&saved.solution, &saved.subject.fingerprint),
            (&solution, &Fingerprint::of(&mdp).to_string()),
            "seed {seed}"
        );

        save_solution(&csv, &saved.solution, &saved.subject).unwrap();
        for path in [&json, &csv] {
            let answer = load_answer(path, &mdp, Wanted::Values).unwrap();
            assert_eq!(answer.values().unwrap(), solution.values, "seed {seed}");
            assert_eq!(answer.actions().unwrap(), solution.policy, "seed {seed}");
            assert!(
                certmdp::verify(&mdp, OBJECTIVE, &answer.claim().unwrap()).unwrap().confirmed(),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn infinities_round_trip_and_corruption_is_reported() {
    let (directory, mdp) = (tempfile::tempdir().unwrap(), read_model(DRONE).mdp);
    let path = directory.path().join("drone.json");
    let mut solution = certmdp::solve(&mdp, OBJECTIVE, &Settings::default()).unwrap();
    (solution.certificate.error_bound, solution.certificate.lower[0]) = (f64::INFINITY, f64::NEG_INFINITY);
    save_solution(&path, &solution, &Subject::of(&mdp)).unwrap();
    assert_eq!(load_solution(&path).unwrap().solution, solution);

    let json = std::fs::read_to_string(&path).unwrap();
    assert_contains_all(
        &json,
        &[r#""states":["High","Low"]"#, r#""policy":["deliver","charge"]"#, r#""lower":["-inf","#],
    );
    for (corrupted, part) in [
        (json.replace(r#""format_version":1"#, r#""format_version":2"#), "format version 2"),
        (json.replace(r#""values":["#, r#""values":[1,"#), "3 entries for 2 states"),
        (json.replace(r#""policy":["deliver""#, r#""policy":["fly""#), "\"fly\""),
        (json[..json.len() / 2].into(), "truncated"),
        (DRONE.into(), "not a solution"),
    ] {
        std::fs::write(&path, corrupted).unwrap();
        assert_contains_all(&load_solution(&path).unwrap_err().to_string(), &["drone.json", part]);
    }
}

#[test]
fn saved_states_are_matched_by_name() {
    let (directory, mdp) = (tempfile::tempdir().unwrap(), read_model(DRONE).mdp);
    let path = directory.path().join("drone.json");
    let solution = certmdp::solve(&mdp, OBJECTIVE, &Settings::default()).unwrap();
    save_solution(&path, &solution, &Subject::of(&mdp)).unwrap();
    assert!(load_answer(&path, &mdp, Wanted::Values).unwrap().notes.is_empty());

    let reversed = HEADER.to_owned() + &DRONE.lines().rev().take(6).collect::<Vec<_>>().join("\n");
    let reversed = read_model(reversed).mdp;
    let claim = load_answer(&path, &reversed, Wanted::Values).unwrap();
    assert_eq!((claim.values().unwrap()[1], claim.objective), (solution.values[0], Some(solution.objective)));
    assert_eq!(claim.claim().unwrap().witness[0].centred[1], solution.certificate.witness[0].centred[0]);

    let changed = read_model(DRONE.replace(",10", ",11")).mdp;
    let answer = load_answer(&path, &changed, Wanted::Values).unwrap();
    assert_contains_all(&answer.notes[0], &["different model"]);
    assert!(!certmdp::verify(&changed, OBJECTIVE, &answer.claim().unwrap()).unwrap().confirmed());
}

#[test]
fn the_fingerprint_depends_on_every_part_of_the_model() {
    let changes = [
        ("reward", "cost"),
        ("-6", "-7"),
        ("charge", "rest"),
        ("0.8,0\n", "0.80000001,0\n"),
        ("deliver,Low,1", "deliver,High,1"),
    ];
    for (from, to) in changes {
        let changed = DRONE.replace('\r', "").replace(from, to);
        assert_ne!(
            Fingerprint::of(&read_model(changed).mdp),
            Fingerprint::of(&read_model(DRONE).mdp),
            "{to}"
        );
    }
}
