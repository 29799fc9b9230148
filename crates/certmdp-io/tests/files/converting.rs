//! A model round-trips through every format, except for the losses that the notes report.

use certmdp::{Mdp, examples};
use certmdp_io::{LoadOptions, SaveOptions, Target, load, read, save, write};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use tempfile::TempDir;

use crate::model_checkers::DRN;
use crate::round_trip::random_labelled_model;
use crate::{assert_contains_all, read_model};

fn write_to_bytes(mdp: &Mdp, extension: &str, options: SaveOptions) -> (Vec<u8>, String) {
    let (mut bytes, target) = (Vec::new(), Target::of_ending(extension).unwrap());
    let notes = write(&mut bytes, mdp, &SaveOptions { target: Some(target), ..options }).unwrap();
    (bytes, notes.join("\n"))
}

/// A state's distinct choices. Floats print exactly.
fn list_choices(mdp: &Mdp, state: usize, with_actions: bool, with_measures: usize) -> Vec<String> {
    let choice = |pair: usize| {
        let action = mdp.action(pair).filter(|_| with_actions).map(|action| mdp.labels().action_name(action));
        let measures: Vec<_> =
            mdp.measures()[..with_measures].iter().map(|measure| measure.amounts[pair] + 0.0).collect();
        format!("{:?}", (action, mdp.reward(pair), measures, mdp.outcomes(pair).collect::<Vec<_>>()))
    };
    let mut choices: Vec<_> = mdp.available_pairs(state).map(choice).collect();
    choices.sort();
    choices.dedup();
    choices
}

#[track_caller]
fn assert_same(old: &Mdp, new: &Mdp, notes: &str, context: &str) {
    let keeps = |parts: &[&str]| !parts.iter().any(|part| notes.contains(part));
    let (before, after, states) = (old.labels(), new.labels(), 0..old.n_states());
    assert_eq!((old.n_states(), old.sense()), (new.n_states(), new.sense()), "{context}");
    // PRISM's format cannot distinguish a terminal state from an unnamed self-loop with zero
    // reward.
    let with_actions = keeps(&["actions renamed", "names of the actions", "every action"])
        && (before.action_names.is_some() || !context.contains("tra") && !context.contains("pexp"));
    let with_measures = if keeps(&["the measures"]) { old.measures().len() } else { 0 };
    let with_measures =
        if old.measures().iter().any(|m| ["cost", "reward"].contains(&&*m.name)) { 0 } else { with_measures };
    for state in states.clone() {
        let [old, new] = [old, new].map(|mdp| list_choices(mdp, state, with_actions, with_measures));
        assert_eq!(old, new, "{context}");
    }
    if keeps(&["reward models renamed"]) {
        let names =
            |mdp: &Mdp| mdp.measures()[..with_measures].iter().map(|m| m.name.clone()).collect::<Vec<_>>();
        assert_eq!(names(old), names(new), "{context}");
    }
    if keeps(&["names of the states", "the coordinates"]) {
        assert!(states.clone().all(|state| before.state_name(state) == after.state_name(state)), "{context}");
    }
    if keeps(&["the coordinates"])
        && before.coordinates.as_ref().is_some_and(|grid| states.clone().any(|s| grid.of(s).is_some()))
    {
        let [old, new] = [before, after].map(|labels| labels.coordinates.as_ref().expect(context));
        assert!(old.values == new.values && (old.axes == new.axes || !keeps(&["axes renamed"])), "{context}");
    }
    if keeps(&["the sets"]) {
        let [old, new] = [before, after].map(|labels| {
            let compared_sets = labels
                .sets
                .iter()
                .filter(|set| set.name != "init" && (keeps(&["empty sets"]) || !set.states.is_empty()));
            let mut sets: Vec<_> = compared_sets
                .map(|set| (&set.states, keeps(&["sets renamed"]).then_some(&set.name)))
                .collect();
            sets.sort();
            sets
        });
        assert_eq!(old, new, "{context}");
    }
    // A POMDP without an initial distribution has a uniform one.
    if keeps(&["the initial"]) && !(before.start.is_empty() && context.contains("pomdp")) {
        assert_eq!(before.start, after.start, "{context}");
    }
    if keeps(&["the discount ("]) {
        assert_eq!(before.discount, after.discount, "{context}");
    }
}

/// Each pair of `old` has one in `new` with the same row, and the same amounts up to rounding.
#[track_caller]
fn assert_amounts_close(old: &Mdp, new: &Mdp) {
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-14 * a.abs().max(1.0);
    for state in 0..old.n_states() {
        for pair in old.available_pairs(state) {
            let matches = |other| {
                old.outcomes(pair).eq(new.outcomes(other))
                    && old.amounts(pair).zip(new.amounts(other)).all(is_close)
            };
            assert!(new.available_pairs(state).any(matches), "state {state}");
        }
    }
}

#[test]
fn random_models_read_back_from_every_format() {
    for seed in 0..400 {
        let mdp = random_labelled_model(&mut Pcg64::seed_from_u64(seed));
        let extensions =
            ["csv", "tsv", "mdp", "pomdp", "drn", "pexp", "umb", "npz", "drn.gz", "csv.gz", "umb.xz"];
        for extension in &extensions[..if seed < 10 { extensions.len() } else { 8 }] {
            let (bytes, notes) = write_to_bytes(&mdp, extension, SaveOptions::default());
            let context = format!("seed {seed} as {extension}");
            let actual = read(&bytes[..], &LoadOptions::default())
                .unwrap_or_else(|error| panic!("{context}: {error}"));
            assert_same(&mdp, &actual.mdp, &notes, &context);
        }
    }
}

#[test]
fn the_examples_read_back_from_files() {
    let directory = TempDir::new().unwrap();
    for example in examples::ALL {
        let mdp = example.build(&[]).unwrap();
        for extension in ["tra", "mdp", "umb", "npz"] {
            let path = directory.path().join(format!("{}.{extension}", example.name));
            // This format stores amounts by next state instead of their expectation, which the
            // reader recomputes.
            let mdp = if extension == "mdp" && mdp.has_outcome_amounts() {
                save(&path, &mdp, &SaveOptions::default()).unwrap();
                assert_amounts_close(&mdp, &load(&path, &LoadOptions::default()).unwrap().mdp);
                mdp.clone().with_averaged_outcomes()
            } else {
                mdp.clone()
            };
            let notes = save(&path, &mdp, &SaveOptions::default()).unwrap().join("\n");
            assert_same(
                &mdp,
                &load(&path, &LoadOptions::default()).unwrap().mdp,
                &notes,
                &format!("{} as {extension}", example.name),
            );
            assert!(extension != "npz" || notes.is_empty(), "{notes}");
        }
    }
}

#[test]
fn reward_models_convert_without_a_choice_among_them() {
    let without_objective =
        read(DRN.as_bytes(), &LoadOptions { rewards_optional: true, ..LoadOptions::default() }).unwrap();
    for extension in ["drn", "pexp", "umb"] {
        let (bytes, _) = write_to_bytes(
            &without_objective.mdp,
            extension,
            SaveOptions { without_rewards: true, ..SaveOptions::default() },
        );
        assert_contains_all(&crate::read_error_message(bytes), &["2 reward models: \"time\", \"energy\";"]);
    }
}

#[test]
fn stale_companions_or_an_interrupt_prevent_saving() {
    let (directory, drone) = (TempDir::new().unwrap(), read_model(crate::DRONE).mdp);
    let path = directory.path().join("m.tra");
    save(&path, &drone, &SaveOptions::default()).unwrap();
    save(&path, &drone, &SaveOptions::default()).unwrap();
    let before = std::fs::read(&path).unwrap();
    let scheduler = examples::find("scheduler").unwrap().build(&[]).unwrap();
    assert_contains_all(
        &save(&path, &scheduler, &SaveOptions::default()).unwrap_err().to_string(),
        &["m.trew: ", "remove it"],
    );

    let poll_count = std::cell::Cell::new(0);
    let interrupted = || poll_count.replace(poll_count.get() + 1) >= 2;
    let options = SaveOptions { interrupted: Some(&interrupted), ..SaveOptions::default() };
    save(directory.path().join("new.tra"), &drone, &options).unwrap_err();
    assert_eq!((std::fs::read(&path).unwrap(), directory.path().read_dir().unwrap().count()), (before, 3));
}
